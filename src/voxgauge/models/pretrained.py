"""Loading a checkpoint of transformers from a folder, and running it in batches where possible.

No code from the checkpoint is run, and a checkpoint that lacks weights is refused.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from transformers import AutoFeatureExtractor, __version__
from transformers.utils import logging as transformers_logging

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.errors import InputError
from voxgauge.models.interfaces import ModelOptions
from voxgauge.models.kernels import Backend
from voxgauge.models.precision import FULL
from voxgauge.models.quiet import quiet
from voxgauge.models.runtime import backend_for, inference, is_out_of_memory
from voxgauge.models.wav2vec import Wav2Vec, Wav2VecConfig, Wav2VecLayerBuilder, samples_for

LOCAL_ONLY = {"local_files_only": True, "trust_remote_code": False}
TRAINING_ONLY = ("masked_spec_embed", "objective.weight", "classifier.weight", "classifier.bias")
BATCHED_TYPES = ("wav2vec2", "wavlm", "hubert", "unispeech", "unispeech-sat")
_DTYPE = "dtype" if tuple(map(int, __version__.split(".")[:2])) >= (4, 56) else "torch_dtype"
# The trial runs on two pieces of noise of these lengths, and checks the result for the second. It
# is the shorter one, so it is padded, and at 0.5 s it is longer than an x-vector model's context.
_TRIAL_SAMPLES = (9_000, 8_000)
# These limit the trial's relative error. Rounding stays far under them, and a wrong layer far over.
_TOLERANCES, _TOLERANCE_IN_16_BITS = {torch.float32: 1e-3}, 0.1
_LOG = logging.getLogger("voxgauge")
_NOT_BATCHED = (
    "The model in %s runs one clip at a time, because voxgauge's batched layers do not give the "
    "result of transformers %s for it. This is slower, and the scores are the same."
)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the warnings, logs and progress bars of transformers in this block."""
    had_bars = transformers_logging.is_progress_bar_enabled()
    with quiet("transformers", "huggingface_hub"):
        transformers_logging.disable_progress_bar()
        try:
            yield
        finally:
            if had_bars:
                transformers_logging.enable_progress_bar()


class Head(Protocol):
    """A batched version of a whole model: a `Wav2Vec` encoder and the layers on top of it."""

    output: str  # This is the name that transformers gives to the same output.

    def __init__(self, encoder: Wav2Vec, builder: Wav2VecLayerBuilder, config: Any) -> None: ...

    def __call__(self, waves: list[Samples]) -> list[Samples]:
        """Return the model's output for each wave of a batch."""


class Pretrained:
    """A model of transformers, with its feature extractor.

    It runs in voxgauge's batched layers if they give the original model's result in a trial on
    noise. Otherwise the original model runs on one clip at a time, because with its masks padding
    would change the results.
    """

    def __init__(
        self, auto_class: Any, head: type[Head], folder: Path, options: ModelOptions
    ) -> None:
        with quiet_transformers():
            self._extractor = AutoFeatureExtractor.from_pretrained(folder, **LOCAL_ONLY)
        if (rate := self._extractor.sampling_rate) != MODEL_RATE:
            raise InputError(
                f"The model in {folder} takes {rate} Hz audio, not {MODEL_RATE} Hz. "
                f"Choose a model that takes {MODEL_RATE} Hz."
            )
        self._backend, self._output = backend_for(options), head.output
        self._original = _load_original(auto_class, folder)
        self.config = self._original.config
        self._batched: Head | None = None
        if self.config.model_type in BATCHED_TYPES:
            self._batched = self._build_batched(head, options)
            if not self._batched:
                _LOG.warning(_NOT_BATCHED, folder, __version__)
        if not self._batched:
            if self._original is None:  # The failed trial has used up its weights.
                self._original = _load_original(auto_class, folder)
            self._original = self._original.to(options.device)

    def __call__(self, waves: list[Samples]) -> list[Samples]:
        """Return the model's output, such as logits or an embedding, for each wave."""
        if self._batched:
            return self._batched([self._extract(wave)["input_values"][0] for wave in waves])
        outputs = (self._run_original(wave, self._backend)[self._output] for wave in waves)
        return [output[0].float().cpu().numpy() for output in outputs]

    def _extract(self, wave: Samples) -> Any:
        """Return the feature extractor's output for one wave, without a mask that hides nothing."""
        inputs = self._extractor(wave, sampling_rate=MODEL_RATE, return_tensors="np")
        if "attention_mask" in inputs and inputs["attention_mask"].all():
            del inputs["attention_mask"]
        return inputs

    def _run_original(self, wave: Samples, backend: Backend, **options: bool) -> Any:
        """Return all outputs of the original model for one wave."""
        inputs = self._extract(wave).items()
        with inference(backend.device, backend.dtype):
            tensors = {name: torch.tensor(x, device=backend.device) for name, x in inputs}
            return self._original(**tensors, **options)

    def _build_batched(self, head: type[Head], options: ModelOptions) -> Head | None:
        """Move the original model's weights into the batched layers, and try them on noise.

        Return the batched model, or None if it cannot be built or gives another result.
        """
        config, rng = self.config, np.random.default_rng(0)
        noises = [rng.standard_normal(size, np.float32) for size in _TRIAL_SAMPLES]
        on_cpu = Backend(torch.device("cpu"), torch.float32)
        encoded: list[Any] = []

        def keep_output(module: object, inputs: object, output: Any) -> None:
            encoded.append(output)

        with self._original.base_model.register_forward_hook(keep_output):
            expected = self._run_original(noises[-1], on_cpu, output_hidden_states=True)
        # transformers 4 gives the last layer's state after the final norm, and newer releases give
        # it before that norm. Our layers do as the installed release does.
        mixes_normed = torch.equal(expected.hidden_states[-1], encoded[0].last_hidden_state)
        prefix, weights = f"{self._original.base_model_prefix}.", self._original.state_dict()
        self._original = None  # Otherwise the weights would be in memory twice.
        names = [name for name in weights if name.startswith(prefix)]
        encoder_weights = {name.removeprefix(prefix): weights.pop(name) for name in names}
        try:
            encoder = Wav2Vec(encoder_weights, _encoder_config(config, mixes_normed), self._backend)
            builder = Wav2VecLayerBuilder(weights, backend_for(options, FULL))
            batched = head(encoder, builder, config)
            waves = [self._extract(noise)["input_values"][0] for noise in noises]
            with inference(options.device):
                # Pooling can hide a difference, so the layers are compared too.
                layers = torch.cat(expected.hidden_states)
                mix = encoder(waves, torch.ones(len(layers), device=options.device)).states
                pairs = (
                    (mix[-1, : layers.shape[1]].cpu(), layers.sum(0)),
                    (torch.from_numpy(batched(waves)[-1]), expected[head.output][0]),
                )
                tolerance = _TOLERANCES.get(self._backend.dtype, _TOLERANCE_IN_16_BITS)
                agrees = all(
                    actual.dist(wanted) < tolerance * wanted.norm() for actual, wanted in pairs
                )
        except (LookupError, ValueError, RuntimeError, AttributeError) as error:
            if is_out_of_memory(error):
                raise
            return None  # The model is built differently from the batched layers.
        return batched if agrees else None

    def samples_for(self, frames: int) -> int:
        """Return the fewest samples from which the model makes this many frames."""
        config = self.config
        if not hasattr(config, "conv_kernel"):  # It takes filter banks, one frame for every 20 ms.
            return (frames + 2) * MODEL_RATE // 50
        frames *= getattr(config, "squeeze_factor", 1)
        return samples_for(frames, config.conv_kernel, config.conv_stride)


def _encoder_config(config: Any, mixes_normed: bool) -> Wav2VecConfig:
    """Return the `Wav2VecConfig` for a configuration of transformers."""
    if {config.hidden_act, config.feat_extract_activation} != {"gelu"}:
        raise ValueError("the batched layers support only the GELU activation")
    return Wav2VecConfig(
        heads=config.num_attention_heads,
        norm_first=config.do_stable_layer_norm,
        group_norm=config.feat_extract_norm == "group",
        mixes_normed=mixes_normed,
        strides=config.conv_stride,
        eps=config.layer_norm_eps,
        farthest_bucket=getattr(config, "max_bucket_distance", 0),
    )


def _load_original(auto_class: Any, folder: Path) -> Any:
    """Return the model as transformers loads it, in float32. Refuse one that lacks weights."""
    with quiet_transformers():
        model, report = auto_class.from_pretrained(
            folder,
            weights_only=True,
            attn_implementation=None,  # The choice in config.json could be code from the Hub.
            output_loading_info=True,
            **{_DTYPE: torch.float32},
            **LOCAL_ONLY,
        )
    if missing := sorted(k for k in report["missing_keys"] if not k.endswith(TRAINING_ONLY)):
        raise InputError(
            f"The checkpoint in {folder} has no weights for {missing[0]}. "
            "Give a complete checkpoint that was fine-tuned for this task."
        )
    return model.eval()
