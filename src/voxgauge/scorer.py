"""Scores audio that is held in memory, and keeps the models loaded between calls."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxgauge.audio.decode import as_waveform
from voxgauge.benchmarks import load_benchmark
from voxgauge.engine.cache import MemoryCache
from voxgauge.engine.runners.local import LocalRunner
from voxgauge.errors import InputError
from voxgauge.manifests.clips import find_clips
from voxgauge.options import Method, Names, Readings
from voxgauge.pipeline import Pipeline
from voxgauge.protocols import load_protocol
from voxgauge.records.scores import ItemScore
from voxgauge.report.progress import silently
from voxgauge.run import Run

_REMEMBERED_MEASUREMENTS = 8192
_CHANNEL_CORRELATION = 0.3  # Two channels of one clip have at least this correlation.


class Scorer:
    """Scores arrays and tensors for validation during training, or as a reward.

    Each model loads at first use and stays loaded until `close`. Nothing is written to disk.
    The options are described in `Method`.
    """

    def __init__(
        self,
        protocol: str | Path = "quick",
        *,
        lang: str | None = None,
        metrics: Names = None,
        column_metric: Names = None,
        asr: Names = None,
        speaker: str | None = None,
        mos: str | None = None,
        skip_utmos: bool = False,
        lexicon: Readings = None,
        human: bool = False,
        cascade: bool = False,
        group_by: Names = None,
        device: str | None = None,
        fast: bool = False,
    ) -> None:
        method = Method.among(locals())
        runner = LocalRunner(method.device, keep_models=True)
        cache = MemoryCache(_REMEMBERED_MEASUREMENTS)
        self._pipeline = Pipeline(load_protocol(protocol), method, cache, runner, silently)

    def score(
        self,
        audio: Any,
        sample_rate: int | None = None,
        *,
        text: str | None = None,
        lang: str | None = None,
        ref_audio: Any = None,
        ref_sample_rate: int | None = None,
        **columns: Any,
    ) -> ItemScore:
        """Score one clip. `audio` and `ref_audio` are each a path, an array or a tensor."""
        if _is_batch(audio, sample_rate):
            raise InputError(
                f"This audio is shaped {tuple(audio.shape)}, and its rows are different clips, "
                "not channels of one. Use score_many for a batch."
            )
        row = _row(audio, sample_rate, text, lang, ref_audio, ref_sample_rate)
        return self._score([row | columns], has_texts=text is not None).items[0]

    def score_many(
        self,
        audios: Iterable[Any],
        sample_rate: int | None = None,
        *,
        text: str | None = None,
        texts: Sequence[str] | None = None,
        lang: str | None = None,
        ref_audio: Any = None,
        ref_audios: Iterable[Any] | None = None,
        ref_sample_rate: int | None = None,
        **columns: Any,
    ) -> Run:
        """Score clips together, which is faster. In a 2-D array, each row is a clip.

        `texts` and `ref_audios` have one entry for each clip. `text`, `ref_audio` and any further
        columns apply to all clips, which suits several candidates for one sentence.
        """
        if isinstance(audios, str | Path) or _is_one_clip(audios):
            raise InputError("score_many takes several clips. For one, use score.")
        clips = list(audios)
        clip_texts = _one_for_each(clips, "text", text, texts)
        prompts = _one_for_each(clips, "ref_audio", ref_audio, ref_audios)
        rows = (
            _row(clip, sample_rate, clip_text, lang, prompt, ref_sample_rate) | columns
            for clip, clip_text, prompt in zip(clips, clip_texts, prompts, strict=True)
        )
        return self._score(rows, has_texts=text is not None or texts is not None)

    def score_items(self, items: Iterable[Mapping[str, Any]], *, name: str = "scorer") -> Run:
        """Score rows with a manifest's columns, such as those of a Hugging Face data set."""
        return self._score(items, name)

    def _score(
        self, rows: Iterable[Mapping[str, Any]], name: str = "scorer", *, has_texts: bool = True
    ) -> Run:
        method = self._pipeline.method
        # Without this check, a forgotten text would silently take WER out of the reward.
        if not (has_texts or method.metrics):
            raise InputError("Give the text, or make the Scorer with metrics that need none.")
        columns = None if has_texts else {"text": ""}
        benchmark, _ = find_clips(load_benchmark(rows, lang=method.lang, columns=columns), None)
        return Run.of(self._pipeline.run(benchmark, name))

    def close(self) -> None:
        """Free the models."""
        self._pipeline.runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _one_for_each(
    clips: Sequence[Any], name: str, shared: Any, separate: Iterable[Any] | None
) -> list[Any]:
    """Return a value for each clip, from the argument for all clips or the one with a list."""
    # A list of numbers is the samples of one voice prompt. Any other list is a mistake here.
    is_a_list = isinstance(shared, list) and not any(isinstance(x, Real) for x in shared[:2])
    if separate is None and not is_a_list:
        return [shared] * len(clips)
    if shared is None and separate is not None and not isinstance(separate, str | Path):
        values = list(separate)
        if len(values) == len(clips):
            return values
    raise InputError(f"Give one {name} for all {len(clips)} clips, or {name}s with one for each.")


def _is_one_clip(audios: Any) -> bool:
    """Return whether this is a 1-D array of samples, and not one of paths or of clips."""
    kind = getattr(getattr(audios, "dtype", None), "kind", "f")  # A tensor's dtype has no kind.
    return getattr(audios, "ndim", 0) == 1 and kind in "fiu"


def _is_batch(audio: Any, rate: int | None) -> bool:
    """Return whether the rows of a 2-D array are different clips, and not channels of one.

    The channels of one clip are correlated, and different clips are not.
    """
    shape = [size for size in getattr(audio, "shape", ()) if size != 1]
    if rate is None or len(shape) != 2 or shape[0] >= shape[1]:
        return False
    first, second = (as_waveform(row, rate).samples for row in audio.reshape(shape)[:2])
    with np.errstate(all="ignore"):  # A silent or broken row gives NaN, and so False.
        return bool(abs(np.corrcoef(first, second)[0, 1]) < _CHANNEL_CORRELATION)


def _row(
    audio: Any, rate: int | None, text: object, lang: object, prompt: Any, ref_rate: int | None
) -> dict[str, Any]:
    """Return one clip as the row of a manifest."""
    return {
        "audio": _with_rate(audio, rate),
        "ref_audio": _with_rate(prompt, ref_rate or rate),
        "text": text,
        "lang": lang,
    }


def _with_rate(audio: Any, rate: int | None) -> Any:
    """Return samples as the pair (samples, rate), and anything else, such as a path, as it is."""
    is_samples = isinstance(audio, list) and all(isinstance(part, Real) for part in audio[:2])
    if not (is_samples or hasattr(audio, "shape")):
        return audio
    if rate is None:
        raise InputError("An array or tensor needs its sample_rate.")
    return audio, rate
