"""The failures that voxgauge reports in plain words. Any other exception is a bug."""


class VoxgaugeError(Exception):
    """A failure whose message is written for the user."""


class InputError(VoxgaugeError, ValueError):
    """The manifest, a clip's location, an option or a protocol file is wrong."""


class RunError(VoxgaugeError, RuntimeError):
    """The input is right, but a download, the memory, the disk or a worker failed."""
