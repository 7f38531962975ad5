"""Clarity: how sure the recogniser is of what it heard. It separates systems whose WER is 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from voxgauge.engine.session import Ask, Take
from voxgauge.metrics.base import Context, Plan
from voxgauge.metrics.transcripts import TranscriptMetric
from voxgauge.models.specs import is_whisper
from voxgauge.records.scores import ItemInfo, Scores
from voxgauge.records.setup import Column
from voxgauge.text import TextRules, match, rules_version
from voxgauge.transcription.letters import letters

_FALLBACK = "openai/whisper-small"  # for a run whose own recognisers give no confidence
_NO_WORDS_ENTROPY = 5.0  # nats; about what Whisper has when it makes words up for noise
# Letters a second. Slower speech may be easier to recognise, but it is no better.
SLOW_PACE = 11.0


@dataclass(frozen=True, slots=True)
class Confidence:
    """The recogniser's uncertainty about one clip, and the words that it recognised."""

    entropy: float  # the mean over the transcript's tokens, in nats
    said: str

    def pace(self, seconds: float) -> float:
        """Return the letters that are said in a second."""
        return letters([self.said]) / seconds if seconds > 0 else 0.0


@dataclass
class ClarityInfo:
    languages: tuple[str, ...] = ()  # of the items that have a text


class Clarity(TranscriptMetric):
    """The metric. Its evidence needs no text, but wrong words lower the score if there is one."""

    rank = 12
    Evidence, RunInfo = Confidence, ClarityInfo

    def columns(self) -> list[Column]:
        column = Column(
            "clarity",
            "Clarity",
            better="higher",
            limits=(None, 1),  # With (0, 1), it would get the wide interval of a share of clips.
            worst=0.0,
            headline=True,
            smallest_difference=0.01,
            weight=0.1,  # Naturalness already holds most of it.
            about=(
                "How sure the recogniser is of the words that it heard, from 0 to 1. "
                "Wrong words and very slow speech lower it."
            ),
        )
        return [column]

    def prepare(self, plan: Plan) -> None:
        """Take the first Whisper model among the run's recognisers for each language."""
        chosen: dict[str, Sequence[str]] = {}
        for lang, names in self.recognisers_by_language(plan).items():
            whispers = (name for name in names if is_whisper(plan.resolver.fetch("asr", name).spec))
            chosen[lang] = [next(whispers, _FALLBACK)]
        self.use_recognisers(chosen, plan)
        with_texts = {item.lang for item in plan.items if item.text and item.lang}
        self.run_info.languages = tuple(sorted(with_texts))

    def scoring_signature(self) -> dict[str, str]:
        """Return the versions of the text rules, which decide what is a wrong word."""
        rules = TextRules()
        fields = {
            f"rules.{lang}": f"v{rules_version(lang, rules)}" for lang in self.run_info.languages
        }
        if self.lexicon:
            fields["lexicon"] = self.lexicon.digest
        return fields

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[Confidence]:
        """Transcribe each clip, and return the mean entropy of its tokens."""
        evidence = []
        for by_label in self.transcribe(takes, ask):
            (transcription,) = by_label.values()
            entropies = [token.entropy for token in transcription.tokens]
            has_words = entropies and letters([transcription.transcript])
            entropy = fmean(entropies) if has_words else _NO_WORDS_ENTROPY
            evidence.append(Confidence(round(entropy, 5), transcription.said))
        return evidence

    def score(self, item: ItemInfo, evidence: Confidence, context: Context) -> Scores:
        """Turn the entropy into a value from 0 to 1. Slow speech and wrong words lower it."""
        slowness = min(evidence.pace(context.measurement.sounding) / SLOW_PACE, 1.0)
        clarity = math.exp(-evidence.entropy) * math.sqrt(slowness)
        if item.text and item.lang:
            matched = match(
                item.text,
                evidence.said,
                item.language_tag,
                text_normalized=item.text_normalized,
                lexicon=self.lexicon,
            )
            clarity *= max(1 - matched.wer, 0.0)
        return Scores(values={"clarity": clarity})


METRIC = Clarity
