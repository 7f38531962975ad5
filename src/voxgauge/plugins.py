"""Finds the plug-ins that other packages register as entry points under `voxgauge.KIND`."""

from importlib.metadata import entry_points
from typing import Any

from voxgauge.errors import InputError


def plugin_names(kind: str) -> list[str]:
    return sorted(entry_points(group=f"voxgauge.{kind}").names)


def load_plugin(kind: str, name: str, base: type, *, instance: bool = False) -> Any:
    """Import and return the plug-in of this name, or None if there is none.

    It must be a subclass of `base`. With `instance`, it must be an instance of `base`.
    """
    for entry in entry_points(group=f"voxgauge.{kind}", name=name):
        subject = f"The plug-in {name} ({entry.value})"
        try:
            loaded = entry.load()
        except (ImportError, AttributeError) as error:
            raise InputError(f"{subject} cannot be imported: {error}.") from error
        plugin_class = type(loaded) if instance else loaded
        # `issubclass` cannot be used, because `base` may be a `typing.Protocol`.
        if base not in getattr(plugin_class, "__mro__", ()):
            what = "an instance" if instance else "a subclass"
            raise InputError(f"{subject} must be {what} of {base.__module__}.{base.__name__}.")
        return loaded
    return None
