"""FunASR's Paraformer, the Mandarin recogniser of seed-tts-eval.

It is put together from FunASR's parts. `AutoModel` would reseed the global generators, change the
thread count and logging, and let a model's config.yaml ask for code to be run.
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.models.interfaces import ModelOptions, Utterance
from voxgauge.models.quiet import ROOT_LOGGER, quiet
from voxgauge.models.runtime import Weights, as_tensor, inference, random_state_kept, read_weights

MIN_SAMPLES = MODEL_RATE // 10
MODULES = {
    "Paraformer": "funasr.models.paraformer.model",
    "SeacoParaformer": "funasr.models.seaco_paraformer.model",
}
# Only these parts are allowed. FunASR has others that download and load models of their own.
PARTS = {
    "encoder": "SANMEncoder",
    "decoder": "ParaformerSANMDecoder",
    "seaco_decoder": "ParaformerSANMDecoder",
}


class Paraformer:
    """Transcribes with a Paraformer checkpoint, one clip at a time and without word times."""

    max_seconds = 30.0

    def __init__(self, folder: Path, options: ModelOptions) -> None:
        with redirect_stdout(io.StringIO()), quiet(ROOT_LOGGER):
            from funasr.register import tables
        try:
            config = yaml.safe_load((folder / "config.yaml").read_bytes())
        except yaml.YAMLError as error:
            raise ValueError(f"config.yaml: {error}") from error
        if config["model"] not in MODULES:
            raise ValueError(f"config.yaml describes a {config['model']}, not a Paraformer")
        for part, usual in PARTS.items():
            if config.get(part, usual) != usual:
                raise ValueError(f"config.yaml has the {part} {config[part]}, not {usual}")
        # FunASR hides the import errors of its parts, so this one is imported directly.
        import_module(MODULES[config["model"]])
        files = {"token_list": str(folder / "tokens.json"), "seg_dict": str(folder / "seg_dict")}
        self._tokenizer = tables.tokenizer_classes["CharTokenizer"](
            **config["tokenizer_conf"] | files
        )
        # FunASR's default dither adds random noise, so that a clip's transcript could vary.
        fixed = {"cmvn_file": str(folder / "am.mvn"), "dither": 0.0}
        self._frontend = tables.frontend_classes["WavFrontend"](**config["frontend_conf"] | fixed)
        sizes = {
            "input_size": self._frontend.output_size(),
            "vocab_size": len(self._tokenizer.token_list),
        }
        self._model = tables.model_classes[config["model"]](**config["model_conf"] | config | sizes)
        report = self._model.load_state_dict(_read_checkpoint(folder / "model.pt"), strict=False)
        if report.missing_keys:
            raise ValueError(f"model.pt has no weights for {report.missing_keys[0]}")
        self._device = options.device
        self._model.eval().to(self._device)

    def transcribe(self, utterances: Iterable[Utterance]) -> Iterator[tuple[int, str]]:
        for position, utterance in enumerate(utterances):
            yield position, self._transcribe(utterance.samples)

    def _transcribe(self, samples: Samples) -> str:
        if len(samples) < MIN_SAMPLES:
            return ""
        with random_state_kept(), quiet(ROOT_LOGGER), inference(self._device):
            results = self._model.inference(
                [as_tensor(samples, "cpu")],
                key=["clip"],
                tokenizer=self._tokenizer,
                frontend=self._frontend,
                device=self._device,
            )
        return str(results[0][0]["text"]) if results and results[0] else ""


def _read_checkpoint(file: Path) -> Weights:
    """Return the tensors in a file, from inside any of the wrappers that FunASR accepts."""
    weights: Any = read_weights(file)
    for key in ("state_dict", "model_state_dict", "model"):
        weights = weights.get(key, weights)
    return {name.removeprefix("module."): tensor for name, tensor in weights.items()}
