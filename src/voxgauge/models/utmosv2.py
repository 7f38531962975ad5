"""UTMOSv2, run by its own package and seeded for each clip as the published scorer seeds it."""

import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import constants

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.errors import InputError
from voxgauge.models.catalogue import BUILT_IN
from voxgauge.models.interfaces import ModelOptions
from voxgauge.models.pretrained import quiet_transformers
from voxgauge.models.quiet import quiet
from voxgauge.models.runtime import inference, random_state_kept, read_weights, with_weights
from voxgauge.models.windows import repeated_to

SEED = 42


class UtmosV2:
    """Predicts MOS with the utmosv2 package, one clip at a time."""

    def __init__(self, file: Path, options: ModelOptions) -> None:
        try:
            import utmosv2
        except (ImportError, OSError) as error:  # A torchaudio for another torch gives OSError.
            raise InputError(
                f"utmosv2 is installed but cannot be imported: {error}. Its torchaudio and "
                f"torchvision must match this torch. {BUILT_IN['utmosv2'].install}"
            ) from error
        self._device = options.device
        # The package opens two Hub models. They were fetched already, so it needs no network.
        was_offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
        try:
            with quiet_transformers():
                model = utmosv2.create_model(pretrained=False)
        finally:
            constants.HF_HUB_OFFLINE = was_offline
        self._model: Any = with_weights(model, read_weights(file), self._device)

    def predict(self, samples: Samples) -> float:
        """Return the clip's MOS. The same clip always gets the same random crops."""
        # The package chooses its crops with the global generators, which are restored afterwards.
        with random_state_kept(), quiet(), inference(self._device):
            random.seed(SEED)
            np.random.seed(SEED)
            torch.default_generator.manual_seed(SEED)
            scores = self._model.predict(
                data=repeated_to(1, samples),
                sr=MODEL_RATE,
                device=self._device,
                num_workers=0,  # Workers would use other random numbers.
                # The package ignores this option. If that is ever fixed, scores must not change.
                remove_silent_section=False,
                verbose=False,
            )
        return float(scores[0])
