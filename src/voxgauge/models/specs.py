"""Models by name, before they are loaded: transformers checkpoints and the built-in ones."""

import pkgutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError, RunError
from voxgauge.models import requirements
from voxgauge.models.devices import gpu_count
from voxgauge.models.interfaces import Kind, ModelOptions, ModelSpec
from voxgauge.models.precision import FULL, HALF_IF_FAST, HALF_ON_CUDA_OR_IF_FAST, Precision
from voxgauge.models.weights.copies import CHECKPOINTS, is_copy
from voxgauge.models.weights.files import HubFile, WheelFile
from voxgauge.models.weights.hub import cache_folder, snapshot
from voxgauge.models.weights.layouts import FileLayout, NamedFiles, TransformersLayout
from voxgauge.models.weights.local import (
    REVISION_LENGTH,
    content_revision,
    models_dir,
    read_json,
    sha256,
)
from voxgauge.models.weights.web import WebFile
from voxgauge.models.whisper.checkpoint import read_decoding_config

WHISPER = "voxgauge.models.whisper.recogniser:WhisperRecogniser"
CTC = "voxgauge.models.ctc:CtcRecogniser"
XVECTOR = "voxgauge.models.xvector:XVectorEncoder"
QWEN = "voxgauge.models.qwen:QwenRecogniser"
_QWEN_CODES = (
    "ar cs da de el en es fa fi fr hi hu id it ja ko mk ms nl pl pt ro ru sv th tl tr vi yue zh"
)
_QWEN_LANGUAGES = frozenset(_QWEN_CODES.split())


@dataclass(frozen=True)
class HubFolder:
    repo: str
    layout: FileLayout
    member_sha256: str | None = None  # of its weights, the last of the layout's files


@dataclass(frozen=True)
class CTranslate2Layout(NamedFiles):
    def select(self, names: Collection[str]) -> list[str]:
        varying = {"preprocessor_config.json", "vocabulary.json", "vocabulary.txt"}
        return [*sorted(varying.intersection(names)), *self.needed]


@dataclass(frozen=True)
class ModelDescription:
    """Where a model's weights are and which class runs them. A plug-in may register one too."""

    kind: Kind
    implementation: str  # "module:Class", called with the weights' path and the options
    weights: WheelFile | HubFile | WebFile | HubFolder
    download_mb: int
    other_voice_below: float | None = None
    packages: tuple[str, ...] = ()  # optional ones that it imports
    versions: tuple[str, ...] = ()  # requirements, such as "funasr>=1.4"
    install: str = ""  # how to get them
    check_gpu: Callable[[], None] | None = None  # for a library that does not use torch's CUDA
    languages: frozenset[str] | None = None  # None is any
    builds_on: tuple[HubFolder, ...] = ()  # Hub models that its own package opens by name
    precision: Precision = FULL
    revision_suffix: str = ""  # sets apart scores that the same weights give by another method


@dataclass
class BuiltInSpec(ModelSpec[Any]):
    """Checks, downloads and loads the model of a `ModelDescription`."""

    name: str
    listed_as: str  # its name in the catalogue, or that of its entry point
    model: ModelDescription
    path: Path | None = None  # the user's own copy of the weights

    def __post_init__(self) -> None:
        self.download_mb = None if self.path else self.model.download_mb
        self.other_voice_below = self.model.other_voice_below

    def check_packages(self) -> None:
        requirements.check_modules(self.name, self.model.packages, self.model.install)
        requirements.check_versions(self.name, self.model.versions, self.model.install)

    def check_before_download(self, device_kind: str, languages: frozenset[str]) -> None:
        self.check(languages)
        # The GPUs of a cluster may all be on other machines, and each worker checks its own.
        if self.model.check_gpu and device_kind == "cuda" and gpu_count():
            self.model.check_gpu()

    def check(self, languages: frozenset[str]) -> None:
        _check_languages(self.name, languages, self.model.languages)

    def fetch(self) -> str:
        return self._locate()[1] + self.model.revision_suffix

    def precision(self, device_kind: str, fast: bool) -> str:
        return self.model.precision.on(device_kind, fast)

    def is_copy_of(self, name: str) -> bool:
        if name.lower() != self.listed_as:
            return name == self.name
        if (published := (weights := self.model.weights).member_sha256) is None:
            return True
        path = self._locate()[0]
        file = model_files(path, weights.layout)[-1] if isinstance(weights, HubFolder) else path
        return sha256(file) == published

    def is_downloaded(self) -> bool:
        weights = self.model.weights
        if self.path:
            return True
        if isinstance(weights, HubFolder):
            return _is_cached(weights.repo, weights.layout)
        if isinstance(weights, HubFile) and _is_cached(weights.repo, NamedFiles((weights.member,))):
            return True
        return any((models_dir() / name).is_file() for name in weights.file_names)

    def load(self, options: ModelOptions) -> Any:
        self.check_packages()
        return _build(self.model.implementation, self._locate()[0], options)

    def _locate(self) -> tuple[Path, str]:
        weights = self.model.weights
        if isinstance(weights, HubFolder):
            return _locate_folder(self.path or weights.repo, weights.layout)
        file = weights.locate(self.path)
        for base in self.model.builds_on:
            manual_advice = (
                f"run `hf download {base.repo}` on another machine and copy its Hub cache"
            )
            snapshot(base.repo, base.layout, manual_advice)
        return file, sha256(file)[:REVISION_LENGTH]


@dataclass(frozen=True)
class CheckpointLayout(TransformersLayout):
    kind: Kind
    name: str = field(repr=False)

    def select(self, names: Collection[str]) -> list[str]:
        templates = sorted({"chat_template.jinja", "chat_template.json"}.intersection(names))
        return templates + super().select(names)

    def check_file(self, file: Path) -> None:
        # Whisper runs in our own layers, whatever the release of transformers.
        if file.name == "config.json" and self.implementation(file.parent) != WHISPER:
            requirements.check_transformers_can_load(self.name, model_type_in(file.parent))

    def implementation(self, folder: Path) -> str:
        config = read_json(folder / "config.json")
        # Such weights mean nothing without their scales, and transformers fetches code for some.
        if config.get("quantization_config"):
            raise InputError(f"{self.name} is quantised. Give the checkpoint it was made from.")
        architecture = " ".join(config.get("architectures") or ())
        if self.kind == "asr" and config.get("model_type") == "whisper":
            return WHISPER
        if self.kind == "asr" and "Qwen3ASRForConditional" in architecture:
            return QWEN
        if self.kind == "asr" and "ForCTC" in architecture:
            return CTC
        if self.kind == "speaker" and "ForXVector" in architecture:
            return XVECTOR
        wanted = (
            "a Whisper, Qwen3-ASR or CTC recogniser" if self.kind == "asr" else "an x-vector model"
        )
        found = architecture or "no architecture"
        raise InputError(f"{self.name} is not {wanted}: its config.json names {found}.")


@dataclass
class CheckpointSpec(ModelSpec[Any]):
    """A recogniser or x-vector model saved by transformers."""

    name: str
    kind: Kind
    source: Path | str  # a folder, or a Hub id with an optional @revision
    download_mb: int | None = None
    similar_name: str = ""  # a known model's, in case this one is mistyped

    def check_packages(self) -> None:
        requirements.check_transformers_version(self.name, self._known_model_type())

    def check_before_download(self, device_kind: str, languages: frozenset[str]) -> None:
        if self._known_model_type() == "qwen3_asr":
            _check_languages(self.name, languages, _QWEN_LANGUAGES)

    def check(self, languages: frozenset[str]) -> None:
        folder = self._locate()[0]
        if (implementation := self.layout.implementation(folder)) == WHISPER:
            _check_languages(self.name, languages, frozenset(read_decoding_config(folder).prompts))
        elif implementation == QWEN:
            requirements.check_transformers_version(self.name, model_type_in(folder))
            _check_languages(self.name, languages, _QWEN_LANGUAGES)
        elif (folder / "vocab.json").is_file():
            entries = read_json(folder / "vocab.json").values()
            if any(isinstance(entry, dict) for entry in entries):
                raise InputError(
                    f"{self.name} has an adapter and a vocabulary for each language. Save it "
                    "with one language's adapter and vocabulary, and give that folder."
                )

    def fetch(self) -> str:
        try:
            folder, revision = self._locate()
        except RunError as error:
            if self.similar_name:
                raise RunError(f"{error}\nDid you mean {self.similar_name}?") from error
            raise
        self.layout.implementation(folder)
        return revision

    def precision(self, device_kind: str, fast: bool) -> str:
        if (implementation := self.implementation()) == QWEN:
            return qwen_precision(device_kind)
        precision = HALF_ON_CUDA_OR_IF_FAST if implementation == WHISPER else HALF_IF_FAST
        return precision.on(device_kind, fast)

    def is_downloaded(self) -> bool:
        return isinstance(self.source, Path) or _is_cached(self.source, self.layout)

    def is_copy_of(self, name: str) -> bool:
        if name == self.name:
            return True
        if isinstance(self.source, str):
            return self.source.partition("@")[0].lower() == name.lower()
        config = read_json(self.source / "config.json")
        return is_copy(self.source, model_files(self.source, self.layout), config, name)

    def load(self, options: ModelOptions) -> Any:
        folder = self._locate()[0]
        self.layout.check_file(folder / "config.json")
        return _build(self.layout.implementation(folder), folder, options)

    def implementation(self) -> str:
        return self.layout.implementation(self._locate()[0])

    @property
    def layout(self) -> CheckpointLayout:
        return CheckpointLayout(self.kind == "asr", self.kind, self.name)

    def _locate(self) -> tuple[Path, str]:
        return _locate_folder(self.source, self.layout)

    def _known_model_type(self) -> str:
        """Return the `model_type` in its config.json, or "" if only a download could tell."""
        if isinstance(self.source, str):
            return str(CHECKPOINTS.get(self.source.partition("@")[0], {}).get("model_type", ""))
        return model_type_in(self.source) if (self.source / "config.json").is_file() else ""


def is_whisper(spec: ModelSpec[Any]) -> bool:
    """Whether the fetched model runs in our own Whisper engine, which reports its confidence."""
    return isinstance(spec, CheckpointSpec) and spec.implementation() == WHISPER


def model_type_in(folder: Path) -> str:
    return str(read_json(folder / "config.json").get("model_type") or "")


def qwen_precision(device: str) -> str:
    return "bfloat16" if device.startswith("cuda") else "float32"


def _is_cached(source: str, layout: FileLayout) -> bool:
    """Whether any revision of it is whole in the Hub's cache."""
    home = cache_folder(source.partition("@")[0])
    return any(
        not layout.missing_files(
            [file.relative_to(folder).as_posix() for file in folder.rglob("*")]
        )
        for folder in home.glob("snapshots/*")
    )


def _locate_folder(source: Path | str, layout: FileLayout) -> tuple[Path, str]:
    """The model's folder and its revision."""
    if isinstance(source, Path):
        return source, content_revision(model_files(source, layout))
    repo, _, revision = source.partition("@")
    manual_advice = (
        f"run `hf download {repo} --local-dir FOLDER` on another machine and give that folder as "
        "the model, or choose another model"
    )
    revision = revision or CHECKPOINTS.get(repo, {}).get("revision", "main")
    folder = snapshot(repo, layout, manual_advice, revision)
    return folder, folder.name[:REVISION_LENGTH]


def model_files(folder: Path, layout: FileLayout) -> list[Path]:
    names = [file.name for file in folder.glob("*") if file.is_file()]
    if missing := layout.missing_files(names):
        raise InputError(f"The model folder {folder} has no {', no '.join(missing)}.")
    return [folder / name for name in layout.select(names)]


def _build(implementation: str, weights: Path, options: ModelOptions) -> Any:
    from voxgauge.models.runtime import loading

    with loading(weights):
        return pkgutil.resolve_name(implementation)(weights, options)


def _check_languages(name: str, wanted: frozenset[str], known: frozenset[str] | None) -> None:
    if known is not None and (unknown := wanted - known):
        raise InputError(
            f"{name} cannot transcribe {', '.join(sorted(unknown))}. "
            f"It takes {', '.join(sorted(known))}. Choose another recogniser with --asr."
        )
