"""Checking that the installed libraries can run a model, before its weights are downloaded."""

from collections.abc import Iterable
from importlib import metadata
from importlib.util import find_spec

from packaging.requirements import Requirement

from voxgauge.errors import InputError

_UPGRADE_TRANSFORMERS = "Run `pip install --upgrade transformers`."
# This names the first release that has each type of model. It can be checked without an import.
_TRANSFORMERS_FOR = {"qwen3_asr": "transformers>=5.13"}


def check_modules(model: str, modules: Iterable[str], advice: str) -> None:
    """Raise InputError if one of the modules is not installed. None of them is imported."""
    for module in modules:
        if not find_spec(module):
            raise InputError(
                f"The model {model} needs the package {module}, which is not installed. {advice}"
            )


def check_versions(model: str, requirements: Iterable[str], advice: str) -> None:
    """Raise InputError if an installed package fails a requirement such as "funasr>=1.4"."""
    for requirement in map(Requirement, requirements):
        try:
            installed = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            continue  # The module comes from a package of another name, such as onnxruntime-gpu.
        if not requirement.specifier.contains(installed, prereleases=True):
            raise InputError(
                f"The model {model} needs {requirement}, and version {installed} is installed. "
                + advice
            )


def check_transformers_version(model: str, model_type: str) -> None:
    """Raise InputError if transformers is known to be too old for this type of model."""
    if model_type in _TRANSFORMERS_FOR:
        check_versions(model, [_TRANSFORMERS_FOR[model_type]], _UPGRADE_TRANSFORMERS)


def check_transformers_can_load(model: str, model_type: str) -> None:
    """Raise InputError unless transformers has this type of model. This imports transformers."""
    check_transformers_version(model, model_type)
    from transformers import CONFIG_MAPPING, __version__

    is_unknown = bool(model_type) and model_type not in CONFIG_MAPPING
    # That release loads no model at all without accelerate.
    is_broken = __version__ == "4.51.0" and not find_spec("accelerate")
    if is_unknown or is_broken:
        raise InputError(
            f"Cannot load the model {model}, of the type {model_type!r}, with transformers "
            f"{__version__}. It may need a newer release. {_UPGRADE_TRANSFORMERS}"
        )
