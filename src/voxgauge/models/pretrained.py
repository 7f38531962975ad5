"""Loading a transformers checkpoint from a folder: no remote code, no chatter, no random layers."""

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
FAMILY = ("wav2vec2", "wavlm", "hubert", "unispeech", "unispeech-sat")
_DTYPE = "dtype" if tuple(map(int, __version__.split(".")[:2])) >= (4, 56) else "torch_dtype"
_TRIAL_SAMPLES = (9_000, 8_000)  # the second is padded, and longer than an x-vector's context
# Relative errors. Rounding stays far under them, and a wrong layer far over.
_TOLERANCES, _HALF_TOLERANCE = {torch.float32: 1e-3}, 0.1
_LOG = logging.getLogger("voxgauge")
_NOT_BATCHED = (
    "The model in %s runs one clip at a time, because voxgauge's batched layers do not give the "
    "result of transformers %s for it. This is slower, and the scores are the same."
)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    had_bars = transformers_logging.is_progress_bar_enabled()
    with quiet("transformers", "huggingface_hub"):
        transformers_logging.disable_progress_bar()
        try:
            yield
        finally:
            if had_bars:
                transformers_logging.enable_progress_bar()


class Head(Protocol):
    """Our own form of a model, from the weights that its encoder leaves."""

    output: str  # the name that transformers gives to what it returns

    def __init__(self, encoder: Wav2Vec, parts: Wav2VecLayerBuilder, config: Any) -> None: ...

    def __call__(self, waves: list[Samples]) -> list[Samples]: ...


class Pretrained:
    """A model and its feature extractor.

    It runs in our batched layers if they give transformers' own result on a trial. Any other
    model takes one clip a pass, because transformers' masks let padding change results.
    """

    def __init__(
        self, auto_class: Any, head: type[Head], folder: Path, options: ModelOptions
    ) -> None:
        with quiet_transformers():
            self._extractor = AutoFeatureExtractor.from_pretrained(folder, **LOCAL_ONLY)
        if (rate := self._extractor.sampling_rate) != MODEL_RATE:
            raise InputError(f"The model in {folder} takes {rate} Hz audio, not {MODEL_RATE} Hz.")
        self._backend, self._output = backend_for(options), head.output
        self._stock = _stock(auto_class, folder)
        self.config = self._stock.config
        self._ours: Head | None = None
        if self.config.model_type in FAMILY:
            self._ours = self._rebuilt(head, options)
            if not self._ours:
                _LOG.warning(_NOT_BATCHED, folder, __version__)
        if not self._ours:
            self._stock = (self._stock or _stock(auto_class, folder)).to(options.device)

    def __call__(self, waves: list[Samples]) -> list[Samples]:
        if self._ours:
            return self._ours([self._inputs(wave)["input_values"][0] for wave in waves])
        outputs = (self._by_stock(wave, self._backend)[self._output] for wave in waves)
        return [output[0].float().cpu().numpy() for output in outputs]

    def _inputs(self, wave: Samples) -> Any:
        inputs = self._extractor(wave, sampling_rate=MODEL_RATE, return_tensors="np")
        if "attention_mask" in inputs and inputs["attention_mask"].all():
            del inputs["attention_mask"]
        return inputs

    def _by_stock(self, wave: Samples, backend: Backend, **options: bool) -> Any:
        inputs = self._inputs(wave).items()
        with inference(backend.device, backend.dtype):
            tensors = {name: torch.tensor(x, device=backend.device) for name, x in inputs}
            return self._stock(**tensors, **options)

    def _rebuilt(self, head: type[Head], options: ModelOptions) -> Head | None:
        config, rng = self.config, np.random.default_rng(0)
        noises = [rng.standard_normal(size, np.float32) for size in _TRIAL_SAMPLES]
        plain = Backend(torch.device("cpu"), torch.float32)
        encoded: list[Any] = []
        with self._stock.base_model.register_forward_hook(lambda *call: encoded.append(call[-1])):
            expected = self._by_stock(noises[-1], plain, output_hidden_states=True)
        # transformers 4 gives the last layer's state after the final norm, and newer releases give
        # it before that norm. Our layers do as the installed release does.
        mixes_normed = torch.equal(expected.hidden_states[-1], encoded[0].last_hidden_state)
        prefix, weights = f"{self._stock.base_model_prefix}.", self._stock.state_dict()
        self._stock = None  # or the weights would be in memory twice
        names = [name for name in weights if name.startswith(prefix)]
        own = {name.removeprefix(prefix): weights.pop(name) for name in names}
        try:
            encoder = Wav2Vec(own, _design(config, mixes_normed), self._backend)
            ours = head(encoder, Wav2VecLayerBuilder(weights, backend_for(options, FULL)), config)
            waves = [self._inputs(noise)["input_values"][0] for noise in noises]
            with inference(options.device):
                # Pooling can hide a difference, so the layers are compared too.
                layers = torch.cat(expected.hidden_states)
                mix = encoder(waves, torch.ones(len(layers), device=options.device)).states
                pairs = (
                    (mix[-1, : layers.shape[1]].cpu(), layers.sum(0)),
                    (torch.from_numpy(ours(waves)[-1]), expected[head.output][0]),
                )
                tolerance = _TOLERANCES.get(self._backend.dtype, _HALF_TOLERANCE)
                agrees = all(one.dist(its) < tolerance * its.norm() for one, its in pairs)
        except (LookupError, ValueError, RuntimeError, AttributeError) as error:  # other insides
            if is_out_of_memory(error):
                raise
            return None
        return ours if agrees else None

    def samples_for(self, frames: int) -> int:
        """The fewest samples from which the model's front end makes so many frames."""
        config = self.config
        if not hasattr(config, "conv_kernel"):  # it takes filter banks, stacked to one every 20 ms
            return (frames + 2) * MODEL_RATE // 50
        frames *= getattr(config, "squeeze_factor", 1)
        return samples_for(frames, config.conv_kernel, config.conv_stride)


def _design(config: Any, mixes_normed: bool) -> Wav2VecConfig:
    if {config.hidden_act, config.feat_extract_activation} != {"gelu"}:
        raise ValueError("another activation")
    return Wav2VecConfig(
        heads=config.num_attention_heads,
        norm_first=config.do_stable_layer_norm,
        group_norm=config.feat_extract_norm == "group",
        mixes_normed=mixes_normed,
        strides=config.conv_stride,
        eps=config.layer_norm_eps,
        farthest_bucket=getattr(config, "max_bucket_distance", 0),
    )


def _stock(auto_class: Any, folder: Path) -> Any:
    with quiet_transformers():
        model, report = auto_class.from_pretrained(
            folder,
            weights_only=True,
            attn_implementation=None,  # config.json's choice could be code from the Hub
            output_loading_info=True,
            **{_DTYPE: torch.float32},
            **LOCAL_ONLY,
        )
    if missing := sorted(k for k in report["missing_keys"] if not k.endswith(TRAINING_ONLY)):
        raise InputError(f"The checkpoint in {folder} has no weights for {missing[0]}.")
    return model.eval()
