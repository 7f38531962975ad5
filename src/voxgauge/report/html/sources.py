"""The addresses from which a page plays its audio: a file's relative path, or embedded MP3."""

import base64
import io
import os
from pathlib import Path
from urllib.parse import quote

from voxgauge.records.files import is_replaced
from voxgauge.records.scores import AudioFile

_EMBEDDED_RATE = 24_000  # Hz
_COMPRESSION = 0.7  # on a scale from 0 to 1; it gives about 50 kbit/s


class AudioSources:
    """The addresses of a page's audio. Each file is listed once, however many items use it."""

    def __init__(self, folder: Path) -> None:
        self.addresses: list[str] = []
        self._folder = folder.absolute()
        self._numbers: dict[AudioFile, int | None] = {}
        self._folders: dict[str, str] = {}  # the address of each folder, which is slow to find

    def number(self, file: AudioFile, *, embed: bool = False) -> int | None:
        """Return the file's index in `addresses`, and add the file if it is new.

        Return None if no file holds the audio that was scored. With `embed`, the address holds the
        audio itself.
        """
        if file not in self._numbers:
            self._numbers[file] = self._add(file)
        number = self._numbers[file]
        if embed and number is not None and not self.is_embedded(number):
            self.addresses[number] = _embedded(Path(file.path)) or self.addresses[number]
        return number

    def is_embedded(self, number: int | None) -> bool:
        """Whether the audio with this index is inside the page."""
        return number is not None and self.addresses[number].startswith("data:")

    def _add(self, file: AudioFile) -> int | None:
        if not file.path or is_replaced(file):
            return None
        parent, _, name = file.path.rpartition(os.sep)
        if parent not in self._folders:
            self._folders[parent] = address_of(Path(file.path).parent, self._folder)
        self.addresses.append(f"{self._folders[parent]}/{quote(os.fsencode(name))}")
        return len(self.addresses) - 1


def address_of(path: Path, folder: Path) -> str:
    """Return the URL by which a page in `folder` links to the path."""
    try:
        return quote(os.fsencode(Path(os.path.relpath(path, folder)).as_posix()))
    except ValueError:  # The path is on another drive.
        return path.absolute().as_uri()


def _embedded(path: Path) -> str | None:
    """Return a clip as a data URL of MP3, or None if the clip cannot be decoded."""
    import soundfile
    import soxr

    from voxgauge.audio.decode import BadAudio, decode

    try:
        waveform = decode(path)
    except BadAudio:
        return None
    samples = soxr.resample(waveform.samples, waveform.rate, _EMBEDDED_RATE).clip(-1, 1)
    encoded = io.BytesIO()
    soundfile.write(
        encoded,
        samples,
        _EMBEDDED_RATE,
        format="MP3",
        compression_level=_COMPRESSION,
        bitrate_mode="CONSTANT",
    )
    return "data:audio/mpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
