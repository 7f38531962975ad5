"""Finding a model's spec from its name. Nothing here downloads, or imports torch.

A name is tried as each of these in turn: a built-in model, a plug-in, a local path, `NAME=PATH`,
and a Hub id with an optional `@revision`.

Any word can be a kind of model. The models of a kind are those in the catalogue, and those in the
entry point group `voxgauge.KIND`.
"""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from voxgauge.errors import InputError
from voxgauge.models.catalogue import BUILT_IN
from voxgauge.models.interfaces import Kind, ModelSpec
from voxgauge.models.specs import BuiltInSpec, CheckpointSpec, HubFolder, ModelDescription
from voxgauge.models.weights.copies import CHECKPOINTS
from voxgauge.plugins import load_plugin, plugin_names

HUB_ID = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(@\w[\w./-]*)?", re.ASCII)
# Messages use these nouns. For another kind they say "KIND model".
NOUNS: dict[Kind, str] = {"asr": "recogniser", "mos": "MOS predictor"}
# A model of these kinds can be any checkpoint of transformers. Messages give these examples.
EXAMPLE_IDS: dict[Kind, str] = {
    "asr": "openai/whisper-small",
    "speaker": "microsoft/wavlm-base-plus-sv",
}


def model_names(kind: Kind) -> list[str]:
    """Return the names of the built-in models and the installed plug-ins of this kind."""
    return sorted({*_built_in(kind), *plugin_names(kind)})


def _built_in(kind: Kind) -> dict[str, ModelDescription]:
    return {name: model for name, model in BUILT_IN.items() if model.kind == kind}


def find(kind: Kind, name: str) -> ModelSpec[Any]:
    """Return the spec of the model that has this name, among the models of one kind."""
    if model := _built_in(kind).get(name.lower()):
        return BuiltInSpec(name, name.lower(), model)
    plugin = _plugin(kind, name)
    if isinstance(plugin, ModelDescription):
        return BuiltInSpec(name, name, plugin)
    if plugin is not None:
        spec = plugin()
        spec.name = name
        return spec
    if path := _existing_path(name):
        return _spec_for_path(kind, name, path)
    prefix, _, location = name.partition("=")
    described = _built_in(kind).get(prefix) or _plugin(kind, prefix)
    if isinstance(described, ModelDescription):
        if not (path := _existing_path(location)):
            raise InputError(f"Cannot find the weights for {prefix}: {location} does not exist.")
        return BuiltInSpec(name, prefix, described, path)
    if kind in EXAMPLE_IDS and (hub_id := HUB_ID.fullmatch(name)):
        facts = CHECKPOINTS.get(hub_id["repo"], {})
        close = [] if facts else get_close_matches(name, CHECKPOINTS, 1, 0.92)
        similar_name = close[0] if close else ""
        return CheckpointSpec(name, kind, name, facts.get("download_mb"), similar_name)
    raise InputError(_unknown_model_message(kind, name))


def check_before_download(
    spec: ModelSpec[Any], device_kind: str, languages: frozenset[str] = frozenset()
) -> None:
    """Raise InputError for anything that is known to stop the model, without a download."""
    spec.check_packages()
    if isinstance(spec, BuiltInSpec | CheckpointSpec):
        spec.check_before_download(device_kind, languages)


def _plugin(kind: Kind, name: str) -> ModelDescription | type[ModelSpec[Any]] | None:
    """Return what is registered under this name in the entry point group `voxgauge.KIND`."""
    if "/" in name:  # It is a path or a Hub id, so the entry points need not be read.
        return None
    plugin = load_plugin(kind, name, object, instance=True)
    if plugin is None or isinstance(plugin, ModelDescription):
        return plugin
    spec_class: type[ModelSpec[Any]] = load_plugin(kind, name, ModelSpec)
    return spec_class


def _noun(kind: Kind) -> str:
    return NOUNS.get(kind, f"{kind} model")


def _existing_path(location: str) -> Path | None:
    """Return the absolute path of a file or folder, or None if it does not exist."""
    try:
        path = Path(location).expanduser().absolute()
        return path if location and path.exists() else None
    except (OSError, RuntimeError):  # It is too long for a path, or `~name` names no user.
        return None


def _spec_for_path(kind: Kind, name: str, path: Path) -> ModelSpec[Any]:
    """Return the spec for a local file or folder. The names of its files say which model it is."""
    built_in = _built_in(kind)
    for listed_as, model in built_in.items():
        if isinstance(model.weights, HubFolder):
            if not model.weights.layout.missing_files([file.name for file in path.glob("*")]):
                return BuiltInSpec(name, listed_as, model, path)
        elif Path(name).name.lower() in map(str.lower, model.weights.file_names):
            return BuiltInSpec(name, listed_as, model, path)
    if path.is_dir() and kind in EXAMPLE_IDS:
        return CheckpointSpec(name, kind, path)
    sentences = [f"Cannot tell which {_noun(kind)} {name} holds."]
    if kind in EXAMPLE_IDS:
        sentences.append("For a transformers checkpoint, give its folder.")
    if choices := model_names(kind):
        sentences.append(
            f"For your own copy of a model's weights, write NAME={name}, "
            f"where NAME is {' or '.join(choices)}."
        )
    else:
        sentences.append(_how_to_register(kind))
    raise InputError(" ".join(sentences))


def _unknown_model_message(kind: Kind, name: str) -> str:
    """Return the message for a name that no model has, with the names that would work."""
    choices = model_names(kind)
    sentences = [f"There is no {_noun(kind)} named {name!r}, and no such file or folder."]
    candidates = [*choices, *CHECKPOINTS] if kind in EXAMPLE_IDS else choices
    by_last_part = {full.rpartition("/")[2].lower(): full for full in candidates}
    if close := get_close_matches(name.lower(), by_last_part, 1, 0.75):
        sentences.append(f"Did you mean {by_last_part[close[0]]}?")
    if kind in EXAMPLE_IDS:
        choices.append(f"a Hub id such as {EXAMPLE_IDS[kind]}")
    if choices:
        sentences.append(f"Choose {', '.join(choices)} or a local path.")
    else:
        sentences.append(_how_to_register(kind))
    return " ".join(sentences)


def _how_to_register(kind: Kind) -> str:
    return f"Install a package that registers one in the entry point group voxgauge.{kind}."
