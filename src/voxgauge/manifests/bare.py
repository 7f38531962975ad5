"""Makes items of clips that have no manifest: one clip with its text, or a folder of clips."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from voxgauge.errors import InputError
from voxgauge.manifests.folders import clips_under, failures_under
from voxgauge.manifests.item import Benchmark, Item
from voxgauge.manifests.paths import absolute, is_file, stem_of
from voxgauge.manifests.rows import read_items
from voxgauge.manifests.synth_log import as_failed
from voxgauge.manifests.table import ManifestRow, ManifestTable, read_lines, some

_TEXT_FILE_NAME = re.compile(r"[\w~./\\:-]+\.(txt|lab|md|ssml)", re.IGNORECASE | re.ASCII)
_NOTE_ON_ENGLISH = "The text was read as English. For another language, pass --lang."


def given_text(text: str | None, text_file: str | Path | None) -> str | None:
    """Return the text of a single clip, from whichever of the two options was given."""
    if text_file is None:
        if text is not None and _names_a_file(text):
            raise InputError(
                f"--text takes the words themselves, but {text} is the name of a file. "
                f"To read the words from it, pass --text-file {text} (text_file= in Python)."
            )
        return text
    if text is not None:
        raise InputError("Both --text and --text-file were given. Give only one of them.")
    path = absolute(text_file)
    if not is_file(path):
        raise InputError(f"--text-file {text_file} is not a file that exists. Check the path.")
    try:
        content = "\n".join(read_lines(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if not content.strip():
        raise InputError(f"{path} is empty. Put the words that the clip should say in it.")
    return content


def _names_a_file(text: str | Path) -> bool:
    """Return whether the text is the name of a file, or looks like one (chapter.txt)."""
    if isinstance(text, Path) or _TEXT_FILE_NAME.fullmatch(text):
        return True
    return "\0" not in text and is_file(os.path.expanduser(text))  # noqa: PTH111 (Path may raise)


def read_clip(clip: Path, text: str | None, prompt: Path | None, lang: str) -> Benchmark:
    """Return a benchmark of one item. `text` and the voice prompt are both optional."""
    if not is_file(clip):
        raise InputError(f"{clip} does not exist. Check the path of the clip.")
    name = _printable(clip.stem)
    if text is None:
        item = Item(name, "", lang, clip, prompt, origin=_printable(clip.name))
        return Benchmark(name, (item,), 1, path=clip)
    if not text.strip():
        raise InputError("--text is empty. Give the words that the clip should say.")
    if not (lang or all(letter.isascii() for letter in text if letter.isalpha())):
        raise InputError(
            "The text has letters that English does not use. "
            "Say which language it is in, for example --lang de."
        )
    table = ManifestTable(
        [ManifestRow(_printable(clip.name), {"id": name, "text": text})], (), clip
    )
    benchmark = read_items(table, lang or "en", None)
    item = replace(benchmark.items[0], audio=clip, ref_audio=prompt)
    return replace(benchmark, items=(item,), notes=() if lang else (_NOTE_ON_ENGLISH,))


def read_clips(folder: Path, prompt: Path | None, lang: str, subsets: Sequence[str]) -> Benchmark:
    """Return an item without a text for every clip under the folder, except the voice prompt.

    Subfolders become subsets. A clip that `synth` failed to make becomes an item with empty audio.
    """
    clips = clips_under(folder)
    if prompt:
        clips = [clip for clip in clips if not (is_file(clip) and clip.samefile(prompt))]
    if not clips:
        raise InputError(
            f"{folder} holds no clip but the voice prompt. Give the folder of the clips to score."
        )
    failures = failures_under(folder)
    clips += failures
    paths = [_printable(clip.relative_to(folder).as_posix()) for clip in clips]
    stem_counts = Counter(map(stem_of, paths))
    items = []
    for clip, path in zip(clips, paths, strict=True):
        # The id keeps the extension only if it is needed, as with a.wav beside a.mp3.
        item_id = stem_of(path) if stem_counts[stem_of(path)] == 1 else path
        item = Item(item_id, "", lang, clip, prompt, subset=path.rpartition("/")[0], origin=path)
        items.append(as_failed(item, failures[clip]) if clip in failures else item)
    known = sorted({item.subset for item in items} - {""})
    if unknown := sorted(set(subsets) - set(known)):
        raise InputError(
            f"Unknown subset {some(unknown)}. The subsets are the subfolders of {folder} that "
            f"hold clips: {some(known) or 'there are none'}."
        )
    chosen = tuple(item for item in items if not subsets or item.subset in subsets)
    return Benchmark(folder.name, chosen, len(items), path=folder)


def _printable(name: str) -> str:
    """Return a file's name with any bytes that are not UTF-8 written as escapes."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
