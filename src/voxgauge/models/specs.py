"""The specs of built-in models and of checkpoints of transformers.

A spec checks, downloads and loads one model. See `ModelSpec` for the methods that all specs have.
"""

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
    """Weights that are several files of a repository on the Hugging Face Hub."""

    repo: str
    layout: FileLayout
    member_sha256: str | None = None  # It is the digest of the layout's last file, the weights.


@dataclass(frozen=True)
class CTranslate2Layout(NamedFiles):
    """The files of a faster-whisper model: the `needed` ones, and some that it may have."""

    def select(self, names: Collection[str]) -> list[str]:
        varying = {"preprocessor_config.json", "vocabulary.json", "vocabulary.txt"}
        return [*sorted(varying.intersection(names)), *self.needed]


@dataclass(frozen=True)
class ModelDescription:
    """Where a model's weights are and which class runs them. A plug-in may register one too."""

    kind: Kind
    implementation: str  # It is "module:Class". The class gets the weights' path and the options.
    weights: WheelFile | HubFile | WebFile | HubFolder
    download_mb: int
    other_voice_below: float | None = None  # See `ModelSpec.other_voice_below`.
    packages: tuple[str, ...] = ()  # These are the optional modules that it imports.
    versions: tuple[str, ...] = ()  # These are requirements, such as "funasr>=1.4".
    install: str = ""  # This sentence tells the user how to install the packages.
    # A model that does not use torch's CUDA gives a function that raises if the GPU is unusable.
    check_gpu: Callable[[], None] | None = None
    languages: frozenset[str] | None = None  # None means every language.
    builds_on: tuple[HubFolder, ...] = ()  # Its own package opens these Hub models by name.
    precision: Precision = FULL
    revision_suffix: str = ""  # It marks scores that the same weights give by another method.


@dataclass
class BuiltInSpec(ModelSpec[Any]):
    """Checks, downloads and loads the model of a `ModelDescription`."""

    name: str
    listed_as: str  # It is the name in the catalogue, or that of the entry point.
    model: ModelDescription
    path: Path | None = None  # It is set if the user gave their own copy of the weights.

    def __post_init__(self) -> None:
        self.download_mb = None if self.path else self.model.download_mb
        self.other_voice_below = self.model.other_voice_below

    def check_packages(self) -> None:
        requirements.check_modules(self.name, self.model.packages, self.model.install)
        requirements.check_versions(self.name, self.model.versions, self.model.install)

    def check_before_download(self, device_kind: str, languages: frozenset[str]) -> None:
        """Raise InputError if the model cannot use these languages, or this machine's GPU."""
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
        """Return whether `name` means this model. A known digest of its weights must match."""
        if name.lower() != self.listed_as:
            return name == self.name
        weights = self.model.weights
        if weights.member_sha256 is None:
            return True
        path = self._locate()[0]
        file = model_files(path, weights.layout)[-1] if isinstance(weights, HubFolder) else path
        return sha256(file) == weights.member_sha256

    def is_downloaded(self) -> bool:
        """Return whether the weights are on disk already."""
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
        return _load_model(self.model.implementation, self._locate()[0], options)

    def _locate(self) -> tuple[Path, str]:
        """Return the path of the weights and their revision. Download them if needed."""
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
    """The files of a recogniser or an x-vector model that transformers saved."""

    kind: Kind
    name: str = field(repr=False)

    def select(self, names: Collection[str]) -> list[str]:
        templates = sorted({"chat_template.jinja", "chat_template.json"}.intersection(names))
        return templates + super().select(names)

    def check_file(self, file: Path) -> None:
        """Raise InputError if config.json describes a model that cannot be loaded."""
        # Whisper runs in voxgauge's own layers, so it works with any release of transformers.
        if file.name == "config.json" and self.implementation(file.parent) != WHISPER:
            requirements.check_transformers_can_load(self.name, model_type_in(file.parent))

    def implementation(self, folder: Path) -> str:
        """Return the "module:Class" that runs the checkpoint in a folder, or raise InputError."""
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
        raise InputError(
            f"{self.name} is not {wanted}: its config.json names "
            f"{architecture or 'no architecture'}. Choose another model."
        )


@dataclass
class CheckpointSpec(ModelSpec[Any]):
    """Checks, downloads and loads a recogniser or an x-vector model that transformers saved."""

    name: str
    kind: Kind
    source: Path | str  # It is a folder, or a Hub id with an optional @revision.
    download_mb: int | None = None
    similar_name: str = ""  # This known model is suggested if the download fails.

    def check_packages(self) -> None:
        requirements.check_transformers_version(self.name, self._known_model_type())

    def check_before_download(self, device_kind: str, languages: frozenset[str]) -> None:
        """Raise InputError if the model is already known to lack one of the languages."""
        if self._known_model_type() == "qwen3_asr":
            _check_languages(self.name, languages, _QWEN_LANGUAGES)

    def check(self, languages: frozenset[str]) -> None:
        """Raise InputError if the fetched model lacks a language, or is of an unsupported sort."""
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
        """Download the model if needed, check its kind, and return its revision."""
        try:
            folder, revision = self._locate()
        except RunError as error:
            if self.similar_name:
                raise RunError(f"{error}\nDid you mean {self.similar_name}?") from error
            raise
        self.layout.implementation(folder)  # It raises if this is another kind of model.
        return revision

    def precision(self, device_kind: str, fast: bool) -> str:
        if (implementation := self.implementation()) == QWEN:
            return qwen_precision(device_kind)
        precision = HALF_ON_CUDA_OR_IF_FAST if implementation == WHISPER else HALF_IF_FAST
        return precision.on(device_kind, fast)

    def is_downloaded(self) -> bool:
        """Return whether the weights are on disk already."""
        return isinstance(self.source, Path) or _is_cached(self.source, self.layout)

    def is_copy_of(self, name: str) -> bool:
        """Return whether this is the Hub model `name`, in any revision or as a local copy."""
        if name == self.name:
            return True
        if isinstance(self.source, str):
            return self.source.partition("@")[0].lower() == name.lower()
        config = read_json(self.source / "config.json")
        return is_copy(self.source, model_files(self.source, self.layout), config, name)

    def load(self, options: ModelOptions) -> Any:
        folder = self._locate()[0]
        self.layout.check_file(folder / "config.json")
        return _load_model(self.layout.implementation(folder), folder, options)

    def implementation(self) -> str:
        """Return the "module:Class" that runs this model."""
        return self.layout.implementation(self._locate()[0])

    @property
    def layout(self) -> CheckpointLayout:
        return CheckpointLayout(has_vocabulary=self.kind == "asr", kind=self.kind, name=self.name)

    def _locate(self) -> tuple[Path, str]:
        """Return the model's folder and its revision. Download it if needed."""
        return _locate_folder(self.source, self.layout)

    def _known_model_type(self) -> str:
        """Return the `model_type` in its config.json, or "" if only a download could tell."""
        if isinstance(self.source, str):
            return str(CHECKPOINTS.get(self.source.partition("@")[0], {}).get("model_type", ""))
        return model_type_in(self.source) if (self.source / "config.json").is_file() else ""


def is_whisper(spec: ModelSpec[Any]) -> bool:
    """Return whether the fetched model runs in voxgauge's own Whisper engine.

    Only that engine reports its confidence.
    """
    return isinstance(spec, CheckpointSpec) and spec.implementation() == WHISPER


def model_type_in(folder: Path) -> str:
    return str(read_json(folder / "config.json").get("model_type") or "")


def qwen_precision(device: str) -> str:
    return "bfloat16" if device.startswith("cuda") else "float32"


def _is_cached(source: str, layout: FileLayout) -> bool:
    """Return whether the Hub's cache has all files of any revision of this model."""
    home = cache_folder(source.partition("@")[0])
    return any(
        not layout.missing_files(
            [file.relative_to(folder).as_posix() for file in folder.rglob("*")]
        )
        for folder in home.glob("snapshots/*")
    )


def _locate_folder(source: Path | str, layout: FileLayout) -> tuple[Path, str]:
    """Return the folder and the revision of a local model, or of a Hub model after fetching it."""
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
    """Return the files in a folder that make up the model. Raise InputError if some are missing."""
    names = [file.name for file in folder.glob("*") if file.is_file()]
    if missing := layout.missing_files(names):
        raise InputError(
            f"The model folder {folder} has no {', no '.join(missing)}. "
            "Copy the missing files into it, or give another folder."
        )
    return [folder / name for name in layout.select(names)]


def _load_model(implementation: str, weights: Path, options: ModelOptions) -> Any:
    """Import the class named "module:Class", and return its instance for these weights."""
    from voxgauge.models.runtime import loading

    with loading(weights):
        return pkgutil.resolve_name(implementation)(weights, options)


def _check_languages(name: str, wanted: frozenset[str], known: frozenset[str] | None) -> None:
    """Raise InputError if a wanted language is not known. With None, all are known."""
    if known is not None and (unknown := wanted - known):
        raise InputError(
            f"{name} cannot transcribe {', '.join(sorted(unknown))}. "
            f"It takes {', '.join(sorted(known))}. Choose another recogniser with --asr."
        )
