"""Reads audio that a manifest holds as bytes or samples, and saves it to files."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from voxgauge.audio.types import Waveform
from voxgauge.errors import InputError
from voxgauge.files import replacing, write_atomically
from voxgauge.manifests.structured import PARQUET_BATCH_ROWS, open_parquet

_SUFFIXES = {b"fLaC": ".flac", b"OggS": ".ogg", b"ID3": ".mp3", b"\xff": ".mp3", b"FORM": ".aiff"}


def read_audio_value(value: Any, rate: object) -> str | bytes | Waveform | None:
    """Return the audio in a cell as a path, a file's content or a waveform.

    `rate` is the row's sample rate, which is used for samples that come without one.
    """
    if value is None or isinstance(value, str | bytes | Waveform):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if hasattr(value, "get_all_samples"):  # Hugging Face data sets give a torchcodec decoder.
        decoded = value.get_all_samples()
        return _waveform(decoded.data, decoded.sample_rate)
    if isinstance(value, Mapping):
        if value.get("array") is not None:
            own_rate = value.get("sampling_rate", value.get("sample_rate", rate))
            return _waveform(value["array"], own_rate)
        if "bytes" in value or "path" in value:
            content = value.get("bytes")
            return read_audio_value(value.get("path") if content is None else content, rate)
    elif isinstance(value, tuple | list) and len(value) == 2 and _is_one_a_number(*value):
        first, second = value
        return _waveform(second, first) if isinstance(first, Real) else _waveform(first, second)
    elif hasattr(value, "__len__"):
        return _waveform(value, rate)
    raise InputError(
        f"{type(value).__name__} is not audio. Give a path, a file's bytes or (samples, rate)."
    )


def _is_one_a_number(first: object, second: object) -> bool:
    """Return whether exactly one is a number, as in (samples, rate) or (rate, samples)."""
    return isinstance(first, Real) != isinstance(second, Real)


def _waveform(samples: Any, rate: Any) -> Waveform:
    from voxgauge.audio.decode import as_waveform

    if rate is None or rate == "":
        raise InputError("samples need their rate. Give (samples, rate) or a `sample_rate` column.")
    try:
        return as_waveform(samples, int(rate) if float(rate).is_integer() else rate)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"these are not samples with a rate ({error}). Give an array and a whole number of Hz."
        ) from error


def _content_name(content: bytes) -> str:
    """Return a file name made of the content's hash and the extension of its format."""
    suffixes = (suffix for start, suffix in _SUFFIXES.items() if content.startswith(start))
    return hashlib.sha256(content).hexdigest()[:32] + next(suffixes, ".wav")


def store_audio(audio: bytes | Waveform, folder: Path) -> Path:
    """Write the audio to a file in the folder, and return its path.

    The name is made from the content, so that a manifest cannot choose where a file is written.
    """
    content = audio if isinstance(audio, bytes) else _as_wav(audio)
    path = folder / _content_name(content)
    if not (path.is_file() and path.read_bytes() == content):
        with replacing(path) as partial:
            partial.write_bytes(content)
    return path


def _as_wav(waveform: Waveform) -> bytes:
    # libsndfile would write the time into the file, so the same audio would get a new name.
    from scipy.io import wavfile

    file = io.BytesIO()
    wavfile.write(file, waveform.rate, waveform.samples)
    return file.getvalue()


def extract_audio(shard: Path, rows: list[int], store: Path) -> list[Path]:
    """Write the `audio` of some rows of a parquet file to `store`, and return the files in order.

    `rows` holds ascending row numbers, counted from 1. An index file lists what was written, so
    that a later run does not read the parquet file again.
    """
    key = ascii((shard, shard.stat().st_size, shard.stat().st_mtime_ns, rows))
    index = store / f".{hashlib.sha256(key.encode()).hexdigest()[:32]}.index"
    names = index.read_text("ascii", "replace").split() if index.is_file() else []
    files = [store / name for name in names]
    if sum(map(_is_intact, files)) != len(rows):
        files = [store_audio(content, store) for content in _audio_of(shard, set(rows))]
        if len(files) != len(rows):
            raise InputError(
                f"{shard} is damaged: it holds fewer clips than texts. Download it again."
            )
        write_atomically(index, "\n".join(file.name for file in files))
    return files


def _is_intact(file: Path) -> bool:
    """Return whether a stored file exists and still has the content that it is named after."""
    return file.is_file() and _content_name(file.read_bytes()) == file.name


def _audio_of(shard: Path, rows: set[int]) -> Iterator[bytes]:
    """Yield the audio of these rows in order. Only the row groups that hold them are read."""
    with open_parquet(shard) as file:
        end = 0
        for group in range(file.num_row_groups):
            start, end = end, end + file.metadata.row_group(group).num_rows
            wanted = rows.intersection(range(start + 1, end + 1))
            if not wanted:
                continue
            batches = file.iter_batches(PARQUET_BATCH_ROWS, row_groups=[group], columns=["audio"])
            cells = (cell for batch in batches for cell in batch.column(0))
            for row, cell in zip(range(start + 1, max(wanted) + 1), cells, strict=False):
                if row not in wanted:
                    continue
                value = cell.as_py()
                content = value.get("bytes") if isinstance(value, dict) else value
                if not isinstance(content, bytes):
                    raise InputError(
                        f"{shard}, row {row}: the audio is not in the file. "
                        "Use a copy of the data set that has its audio embedded."
                    )
                yield content
