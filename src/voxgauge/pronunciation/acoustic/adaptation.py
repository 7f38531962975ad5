"""Adapts a voice's features to the acoustic model, by frequency warping (VTLN) and by MLLR."""

import numpy as np

from voxgauge.pronunciation.acoustic.features import N_CEPSTRA, Floats, features_of, warped
from voxgauge.pronunciation.acoustic.model import AcousticModel, Integers

_PRIOR_FRAMES = 100.0  # a clip with this many frames moves about halfway from no change
_ITERATIONS = 3
_WARPS = (0.92, 1.0, 1.08, 1.16)


def best_warp(model: AcousticModel, power: Floats, frames: Integers, senones: Integers) -> Floats:
    """Return the features under the frequency warp that best fits these frames' senones."""
    means, variances = model.means[:, senones], model.variances[:, senones]

    def log_likelihood(features: Floats) -> float:
        own = features[:, frames]
        # Without this term, the warp that shrinks the features most would win.
        covariances = own.transpose(0, 2, 1) @ own / len(frames) + np.eye(N_CEPSTRA)
        spread = np.linalg.slogdet(covariances)[1].sum()
        return float(spread - ((own - means) ** 2 / variances).sum() / len(frames))

    return max((features_of(warped(power, factor)) for factor in _WARPS), key=log_likelihood)


def adapted(model: AcousticModel, features: Floats, frames: Integers, senones: Integers) -> Floats:
    """Return the features after the affine map of the cepstra that best fits these frames' senones.

    This is constrained MLLR (Gales 1998). The differences of the cepstra follow from the same map,
    so all three streams estimate it.
    """
    offsets = np.zeros((*features.shape[:2], 1), np.float32)
    offsets[0] = 1  # an offset of the cepstra does not change their differences
    extended = np.concatenate([features, offsets], axis=2)
    inputs = extended[:, frames].reshape(-1, N_CEPSTRA + 1).astype(float)
    precisions = 1 / model.variances[:, senones].reshape(-1, N_CEPSTRA)
    means = model.means[:, senones].reshape(-1, N_CEPSTRA)
    quadratic = (precisions.T[:, None, :] * inputs.T) @ inputs
    linear = (precisions * means).T @ inputs

    transform = np.eye(N_CEPSTRA, N_CEPSTRA + 1)
    prior = np.einsum("ijj->ij", quadratic) * _PRIOR_FRAMES / len(frames)
    prior[:, -1] = 0  # The prior does not pull the offset towards zero.
    inverses = np.linalg.inv(quadratic + prior[:, :, None] * np.eye(N_CEPSTRA + 1))
    linear += prior * transform
    count = len(inputs)
    for _ in range(_ITERATIONS):
        for row, inverse in enumerate(inverses):
            cofactors = np.append(np.linalg.inv(transform[:, :-1])[:, row], 0)
            a, b = cofactors @ inverse @ cofactors, cofactors @ inverse @ linear[row]
            scale = (np.sqrt(b * b + 4 * a * count) - b) / (2 * a)
            transform[row] = (scale * cofactors + linear[row]) @ inverse
    return np.asarray(extended @ transform.T, np.float32)
