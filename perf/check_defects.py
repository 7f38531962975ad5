"""Damage clean clips in known ways, and count how often voxgauge gives the right flag.

    python perf/check_defects.py clean.csv --asr openai/whisper-base

The CSV has `audio`, `text`, `lang` and `voice_id`, with two or more voices of three or more clips
each. A clip's voice prompt is the next clip in its voice. The place and the strength of each
damage are drawn at random.
"""

import argparse
import csv
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

import voxgauge
from voxgauge.audio.decode import decode
from voxgauge.audio.pauses import position_in_clip, speech_spans, total_length
from voxgauge.audio.resample import resample
from voxgauge.audio.spectrum import spectrum_of
from voxgauge.audio.types import MODEL_RATE, Samples
from voxgauge.metrics.defects import DEFECTS

UNDAMAGED = "undamaged"


class Clip(NamedTuple):
    """A clean clip, at 16 kHz."""

    path: Path
    text: str
    lang: str
    voice: str
    samples: Samples

    def at(self, share: float) -> int:
        """Return the index of the sample at which this share of the speech has passed."""
        spans = speech_spans(spectrum_of(self.samples))
        return int(position_in_clip(spans, np.array([int(share * total_length(spans))]))[0])

    def part(self, start: float = 0, stop: float = 1) -> Samples:
        """Return the samples between two shares of the speech."""
        return self.samples[self.at(start) : self.at(stop)]


def damage(
    clip: Clip, prompt: Clip, other: Clip, rng: np.random.Generator
) -> Iterator[tuple[str, list[Samples]]]:
    """Yield the name of each defect, with the parts that join into a clip that has it.

    `other` is another sentence in the same voice.
    """
    clean, at, draw = clip.samples, clip.at, rng.uniform

    def random_length(low: float, high: float) -> int:
        """Return a number of samples that lasts between `low` and `high` seconds."""
        return int(draw(low, high) * MODEL_RATE)

    def silence(low: float, high: float) -> Samples:
        return np.zeros(random_length(low, high), np.float32)

    breath = silence(0.1, 0.3)
    yield UNDAMAGED, [clean]
    for low, high in ((0.15, 0.3), (0.3, 0.45)):
        yield "truncated", [clean[: at(1 - draw(low, high))]]
        share = draw(low, high)
        start = draw(0.2, 0.8 - share)
        yield "skipped", [clean[: at(start)], clean[at(start + share) :]]

    start = draw(0.1, 0.5)
    stop = start + draw(0.25, 0.5)
    again = soxr.resample(clip.part(start, stop), MODEL_RATE, MODEL_RATE * draw(0.96, 1.04))
    yield "repeated", [clean[: at(stop)], again, clean[at(stop) :]]
    ending = clip.part(draw(0, 0.7))
    n_repeats = int(rng.integers(1, 3))
    yield "repeated", [clean] + [breath, ending] * n_repeats

    yield "babble", [clean, breath, other.part()[: random_length(2, 5)]]
    yield "babble", [clean, breath, other.part()[: random_length(2, 5)][::-1]]
    start = draw(0, 0.3)
    yield (
        "garbled",
        [clean[: at(start)], clip.part(start, start + 0.7)[::-1], clean[at(start + 0.7) :]],
    )
    yield "babble", [other.part()[: random_length(2, 3)], breath, clean]
    yield "repeated", [clean, breath, clean, breath, clean]
    yield "prompt_leak", [prompt.part()[-random_length(1.5, 3) :], breath, clean]
    yield "prompt_leak", [prompt.part(), breath, clean]

    hiss = rng.normal(0, 10 ** (-45 / 20), random_length(1.5, 4)).astype(np.float32)
    yield "dead_air", [clean[: at(0.5)], hiss, clean[at(0.5) :]]
    padding = silence(1.5, 4)
    is_at_end = rng.choice([True, False])
    yield "dead_air", [clean, padding] if is_at_end else [padding, clean]

    full = clean / np.abs(clean).max()
    yield "clipping", [np.clip(full * draw(2, 5), -1, 1)]
    flat = np.clip(full * draw(5, 12), -1, 1) / 4
    yield "clipping", [soxr.resample(flat, MODEL_RATE, MODEL_RATE * 1.02)]

    yield "too_quiet", [clean * 10 ** (-draw(50, 60) / 20)]
    start = draw(0, 0.5)
    faint = clip.part(start, start + 0.5) * 10 ** (-draw(35, 50) / 20)
    yield "too_quiet", [clean[: at(start)], faint, clean[at(start + 0.5) :]]


def read(manifest: Path) -> list[Clip]:
    """Return the clean clips that the CSV file lists."""
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        rows = [(manifest.parent / row["audio"], row) for row in csv.DictReader(file)]
    return [
        Clip(path, row["text"], row["lang"], row["voice_id"], resample(decode(path), "sinc"))
        for path, row in rows
    ]


def cases(clips: list[Clip], seed: int) -> Iterator[tuple[str, Samples, Clip, Clip]]:
    """Yield each case: its defect, its samples, the clip it is made from, and its voice prompt."""
    rng = np.random.default_rng(seed)
    for clip in clips:
        same_voice = [other for other in clips if other.voice == clip.voice]
        index = [other.path for other in same_voice].index(clip.path)
        prompt = same_voice[(index + 1) % len(same_voice)]
        other = same_voice[(index + 2) % len(same_voice)]
        for defect, parts in damage(clip, prompt, other, rng):
            yield defect, np.concatenate(parts), clip, prompt
        yield "copied", prompt.samples, prompt, prompt
        if foreign := [other for other in clips if other.lang != clip.lang]:
            other = foreign[rng.integers(len(foreign))]
            yield "wrong_language", other.samples, clip, prompt
        other_voices = [other for other in clips if other.voice != clip.voice]
        for choice in rng.choice(len(other_voices), 2, replace=False):
            yield "wrong_voice", clip.samples, clip, other_voices[choice]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--asr", default="openai/whisper-small")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        items = []
        for defect, samples, clip, prompt in cases(read(options.manifest), options.seed):
            path = Path(folder) / f"{len(items)}-{clip.path.stem}.wav"
            soundfile.write(path, samples, MODEL_RATE, "PCM_32")
            item = {"id": path.stem, "audio": str(path), "text": clip.text, "lang": clip.lang}
            voice = {"ref_audio": str(prompt.path), "ref_text": prompt.text}
            items.append(item | voice | {"voice_id": prompt.voice, "subset": defect})
        run = voxgauge.score(items, asr=options.asr, metrics="wer,similarity,silence")

    total, right, other_flags = Counter[str](), Counter[str](), Counter[str]()
    for score in run.items:
        defect = score.item.subset
        is_right = defect in score.flags or (defect == UNDAMAGED and not score.flags)
        total[defect] += 1
        right[defect] += is_right
        other_flags[defect] += bool(set(score.flags) - {defect})
        if not is_right:
            print(f"{score.item.id}: {defect}, flagged {', '.join(score.flags) or 'nothing'}")
            print(f"    transcript: {' '.join(word.text for word in score.words)}")
    print(f"\n{'damage':12} clips right other flags")
    for defect in (*DEFECTS, UNDAMAGED):
        if total[defect]:
            print(f"{defect:12} {total[defect]:5} {right[defect]:5} {other_flags[defect]:5}")


if __name__ == "__main__":
    main()
