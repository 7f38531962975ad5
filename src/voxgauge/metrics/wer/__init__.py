"""The word error rate: how far a clip's transcript is from the nearest reading of its text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from voxgauge.alignment import ErrorCounts, Step
from voxgauge.engine.probes import Request
from voxgauge.engine.session import Ask, Take
from voxgauge.manifests.item import Item
from voxgauge.metrics.base import Context, Extras, Plan, checksum
from voxgauge.metrics.quarters import LONG_SECONDS, QUARTERS
from voxgauge.metrics.transcripts import TranscriptMetric
from voxgauge.metrics.wer.blame import word_errors
from voxgauge.metrics.wer.columns import wer_columns
from voxgauge.metrics.wer.explanation import wer_rules
from voxgauge.metrics.wer.misreadings import MISREADINGS_VERSION, with_misreadings
from voxgauge.options import Method
from voxgauge.records.scores import ItemInfo, Scores, Stretch, Word
from voxgauge.records.setup import Column, ModelUsed
from voxgauge.text import Match, language_note, markup_of, match, rules_version
from voxgauge.transcription import Transcription
from voxgauge.transcription.probe import Transcriber
from voxgauge.transcription.settings import WerSettings
from voxgauge.transcription.spoken import in_words_of
from voxgauge.transcription.times import timed
from voxgauge.transcription.written import written_spans

_ONE_WINDOW_SECONDS = 30  # Published scorers transcribe no more of a clip than this.
_LISTED_TAGS = 8
_COUNTS = ("substitutions", "deletions", "insertions", "reference_words")


@dataclass(slots=True)
class WerEvidence:
    """Each recogniser's transcript of one clip, by the recogniser's label."""

    transcripts: dict[str, str] = field(default_factory=dict)
    # The rest of each transcription, such as word times. A transcript from the manifest has none.
    details: dict[str, Transcription] = field(default_factory=dict)
    prompt: str = ""  # a transcript of the voice prompt, if the clip may repeat words from it

    def __getitem__(self, label: str) -> Transcription:
        """Return one recogniser's whole transcription."""
        details = self.details.get(label) or Transcription()
        return replace(details, transcript=self.transcripts[label])


@dataclass
class WerInfo:
    """What the metric stores about the run as a whole."""

    languages: tuple[str, ...] = ()
    long: bool = False  # whether some clip is long enough to be scored in quarters


@dataclass(frozen=True, slots=True, kw_only=True)
class WerScores(Scores):
    """The scores of a clip, with what later metrics read from the alignment."""

    matches: dict[str, Match] = field(default_factory=dict)  # by recogniser
    transcription: Transcription = field(default_factory=Transcription)  # the one that counts
    # That transcription, aligned under voxgauge's own rules even if the protocol has others.
    said: tuple[Step, ...] = ()


class Wer(TranscriptMetric):
    """Transcribes each clip, and scores each transcript under each of the protocol's rule sets.

    A rule set says how texts are normalised and which readings are accepted. One of them is the
    headline, which gives the column `wer`. A clip's transcript with the lowest WER counts.
    """

    needs = ("text",)
    rank = 10
    scores_failures = True  # A failed clip is scored as an empty transcript.
    Settings = WerSettings
    Evidence = WerEvidence
    RunInfo = WerInfo
    settings: WerSettings
    run_info: WerInfo

    def columns(self) -> list[Column]:
        settings, languages = self.settings, self.run_info.languages
        return wer_columns(
            settings,
            [model.label for model in self.models],
            self.protocol.report.table,
            wer_rules(settings, self.models, languages, has_lexicon=bool(self.lexicon)),
            has_long_clips=self.run_info.long,
        )

    def extras(self) -> Extras:
        rates = [f"{unit}_{model.label}" for model in self.models for unit in ("wer", "cer")]
        summary = {
            "asr_models": [model.name for model in self.models],
            "wer_policies": list(self.settings.rules),
            "headline_wer_policy": self.settings.headline,
            "headline_wer_average": self.settings.average,
        }
        return Extras([*_COUNTS, *rates, "wer_matched_reference", "wer_matched_asr"], summary)

    def measuring_signature(self) -> dict[str, str]:
        fields = super().measuring_signature()
        if "spoken" in fields:
            fields["misreadings"] = f"v{MISREADINGS_VERSION}"
        return fields

    def scoring_signature(self) -> dict[str, str]:
        settings = self.settings
        details = settings.model_dump_json(include={"rules", "max_new_tokens", "resamplers"})
        fields = {"text": f"{settings.headline}.{checksum(details)}", "average": settings.average}
        for lang in self.run_info.languages:
            versions = {rules_version(lang, rules) for rules in settings.rules.values()}
            fields[f"rules.{lang}"] = "v" + "+".join(sorted(versions))
        if self.lexicon:
            fields["lexicon"] = self.lexicon.digest
        if settings.reads_aloud and len(self.models) > 1:
            fields["witnesses"] = "v2"  # the version of `in_words_of`
        return fields

    def is_transcribed(self, item: Item, method: Method) -> bool:
        """Whether to transcribe the item. One with a transcript needs none, except with `--asr`."""
        return item.audio is not None and (bool(method.asr) or not item.transcripts)

    def prepare(self, plan: Plan) -> None:
        super().prepare(plan)
        taken = {*self.settings.all_rules, *(probe.label for probe in self.probes)}
        supplied = dict.fromkeys(name for item in plan.items for name in item.transcripts)
        # Transcripts from the manifest count as those of one more recogniser, with its own label.
        self._supplied_labels = {
            name: f"{name}_supplied" if name in taken else name for name in supplied
        }
        labels = list(self._supplied_labels.values())
        self.models = (*(ModelUsed("asr", label, label) for label in labels), *self.models)
        if supplied:
            plan.departures.append(f"transcripts supplied in the manifest: {', '.join(labels)}")
        self.run_info.languages = tuple(sorted({item.lang for item in plan.items}))
        plan.notes += self._notes(plan)

    def _notes(self, plan: Plan) -> Iterator[str]:
        """Yield what the user should know about how these texts are scored."""
        if self.settings.reads_aloud:
            yield from filter(None, map(language_note, self.run_info.languages))
            marks = (tag for item in plan.items for tag in markup_of(item.text, item.lang))
            tags = Counter(tag.written for tag in marks if tag.kind != "pronunciation")
            listed = " ".join(tag for tag, _ in tags.most_common(_LISTED_TAGS))
            if len(tags) > _LISTED_TAGS:
                listed += f" and {len(tags) - _LISTED_TAGS} more"
            if listed:
                yield f"Treated as markup, and not to be said: {listed}."
        elif self.lexicon:
            yield f"The lexicon is not used: {plan.protocol.name} fixes its own readings."
        if plan.method.cascade and len(self.probes) > 1:
            yield "Later recognisers transcribed only the items whose scores they could change."

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[WerEvidence]:
        self.run_info.long = any(take.sound.duration >= LONG_SECONDS for take in takes)
        pairs = [(take, WerEvidence(self._supplied_transcripts(take))) for take in takes]
        for probe in self.probes:
            assigned = [
                (take, evidence)
                for take, evidence in pairs
                if self.is_for(probe, take)
                and not (self._plan.method.cascade and self._is_settled(take.item, evidence))
            ]
            answers = self.transcribe_with(probe, [take for take, _ in assigned], ask)
            if probe.spoken_form:
                answers = with_misreadings([take for take, _ in assigned], answers, ask)
            for (_, evidence), answer in zip(assigned, answers, strict=True):
                evidence.transcripts[probe.label] = answer.transcript
                evidence.details[probe.label] = replace(answer, transcript="", tokens=())
            self._transcribe_prompts(probe, assigned, ask)
        return [evidence for _, evidence in pairs]

    def _supplied_transcripts(self, take: Take) -> dict[str, str]:
        if take.human:
            return {}
        return {self._supplied_labels[name]: text for name, text in take.item.transcripts.items()}

    def _transcribe_prompts(
        self, probe: Transcriber, pairs: Sequence[tuple[Take, WerEvidence]], ask: Ask
    ) -> None:
        """Transcribe the voice prompt of each clip that has two added words in a row.

        The added words may come from the prompt, which the defect `prompt_leak` checks.
        """
        suspects = []
        for take, evidence in pairs:
            if "ref_audio" in take.clips and not (take.human or evidence.prompt):
                matched = self._match(self.settings.headline, take.item, evidence[probe.label].said)
                operations = (step.operation for step in matched.alignment)
                if ("insertion", "insertion") in pairwise(operations):
                    suspects.append((take, evidence))
        requests = (Request(take.clips["ref_audio"], lang=take.item.lang) for take, _ in suspects)
        answers = ask(replace(probe, label=f"{probe.label} prompts"), requests)
        for (_, evidence), answer in zip(suspects, answers, strict=True):
            evidence.prompt = answer.transcript if answer else ""

    def _is_settled(self, item: Item, evidence: WerEvidence) -> bool:
        """Whether no further transcript could change any of the item's error rates.

        This needs a transcript without an error. The transcript must also have no digits, because
        another recogniser may write the number in words, which can show that it was misread.
        """
        can_be_overruled = not language_note(item.lang) and any(
            rules.accept == "readings" for rules in self.settings.all_rules.values()
        )
        for label in evidence.transcripts:
            if can_be_overruled and written_spans(evidence[label].said, item.lang):
                continue
            matches = (
                self._match(name, item, self._hypothesis(name, item, evidence, label))
                for name in self.settings.all_rules
            )
            if not any(one.words.errors or one.characters.errors for one in matches):
                return True
        return False

    def _hypothesis(
        self, rule_set: str, item: Item | ItemInfo, evidence: WerEvidence, label: str
    ) -> str:
        """Return the text to score for a recogniser. Published rules take its plain transcript."""
        if self.settings.all_rules[rule_set].accept != "readings":
            return evidence.transcripts[label]
        said = evidence[label].said
        if not language_note(item.lang):
            # Digits do not show how a number was said. Another recogniser's words for it do.
            for other in evidence.transcripts:
                if other != label:
                    said = in_words_of(said, evidence[other].said, item.lang)
        return said

    def _match(self, rule_set: str, item: Item | ItemInfo, hypothesis: str) -> Match:
        return match(
            item.text,
            hypothesis,
            item.language_tag,
            self.settings.all_rules[rule_set],
            text_normalized=item.text_normalized,
            lexicon=self.lexicon,
        )

    def score(self, item: ItemInfo, evidence: WerEvidence, context: Context) -> Scores:
        if not evidence.transcripts:
            return Scores()
        measurement = context.measurement
        is_ok = measurement.status == "ok"
        by_rule_set = {
            name: {
                label: self._match(
                    name, item, self._hypothesis(name, item, evidence, label) if is_ok else ""
                )
                for label in evidence.transcripts
            }
            for name in self.settings.all_rules
        }
        matches = by_rule_set[self.settings.headline]
        best = min(matches, key=lambda label: matches[label].wer)
        best_match, transcription = matches[best], evidence[best]
        values, counts = _error_rates(by_rule_set, self.settings.headline)

        # Insertions are left out: a recogniser stuck in a loop writes hundreds that nobody said.
        n_spoken = best_match.words.length - best_match.words.deletions
        has_rate = n_spoken > 0 and measurement.sounding > 0
        values["speaking_rate"] = n_spoken / measurement.sounding if has_rate else None

        # Any recogniser's word times can be used, because all transcribed the same clip.
        other_words = (details.words for details in evidence.details.values() if details.words)
        words = transcription.words or next(other_words, ())
        alignment = timed(best_match.alignment, words, measurement.duration)
        said = alignment
        if is_ok and self.settings.rules[self.settings.headline].accept != "readings":
            said = _aligned_by_our_rules(item, transcription, words, measurement.duration)

        quarters = []
        if is_ok and measurement.duration >= LONG_SECONDS:
            for number, edits, stretch in _quarters(alignment):
                values[f"wer_q{number}"], counts[f"wer_q{number}"] = stretch.value, edits
                quarters.append(stretch)
        human = context.human.matches.values() if isinstance(context.human, WerScores) else ()
        return WerScores(
            values=values,
            counts=counts,
            stretches={"wer": tuple(quarters)} if quarters else {},
            details=dict(zip(_COUNTS, counts["wer"], strict=True))
            | {"wer_matched_reference": best_match.reference, "wer_matched_asr": best},
            remarks=tuple(self._remarks(evidence, measurement.duration)),
            words=transcription.words,
            alignment=alignment,
            spans=tuple(best_match.spans),
            word_errors=word_errors(alignment, matches, list(human)),
            matches=matches,
            transcription=transcription,
            said=said,
        )

    def _remarks(self, evidence: WerEvidence, duration: float) -> Iterator[str]:
        """Yield what was unusual in the way this clip was transcribed."""
        if duration > _ONE_WINDOW_SECONDS:
            yield f"longer than {_ONE_WINDOW_SECONDS} s: all of it was transcribed, in pieces"
        for label, details in evidence.details.items():
            if details.looped and self.settings.mend_loops:
                yield f"{label} looped, so the clip was transcribed again in pieces"
            elif details.looped:
                yield f"{label} may have looped: its transcript was scored as it is"


def _aligned_by_our_rules(
    item: ItemInfo, transcription: Transcription, words: Sequence[Word], duration: float
) -> tuple[Step, ...]:
    """Align a transcription under voxgauge's own rules, and give each step its times."""
    matched = match(
        item.text, transcription.said, item.language_tag, text_normalized=item.text_normalized
    )
    return timed(matched.alignment, words, duration)


def _error_rates(
    by_rule_set: dict[str, dict[str, Match]], headline: str
) -> tuple[dict[str, float | None], dict[str, ErrorCounts]]:
    """Return a clip's error rates and their counts by column, given each recogniser's matches."""
    values: dict[str, float | None] = {}
    counts: dict[str, ErrorCounts] = {}
    for name, matches in by_rule_set.items():
        best = min(matches.values(), key=lambda one: one.wer)
        values[f"wer_{name}"], counts[f"wer_{name}"] = best.wer, best.words
        values |= {f"wer_{name}_{label}": one.wer for label, one in matches.items()}
    values["wer"], counts["wer"] = values[f"wer_{headline}"], counts[f"wer_{headline}"]
    matches = by_rule_set[headline]
    characters = min((one.characters for one in matches.values()), key=lambda edits: edits.rate)
    values["cer"], counts["cer"] = characters.rate, characters
    for label, one in matches.items():
        values[f"wer_{label}"], counts[f"wer_{label}"] = one.wer, one.words
        values[f"cer_{label}"], counts[f"cer_{label}"] = one.characters.rate, one.characters
    return values, counts


def _quarters(steps: Sequence[Step]) -> Iterator[tuple[int, ErrorCounts, Stretch]]:
    """Yield the errors in each quarter of the text. An insertion goes with the word before it."""
    text_words = [index for index, step in enumerate(steps) if step.expected]
    if len(text_words) < len(QUARTERS):
        return
    inner_cuts = [text_words[n * len(text_words) // len(QUARTERS)] for n in QUARTERS[:-1]]
    cuts = [0, *inner_cuts, len(steps)]
    for number, (start, stop) in zip(QUARTERS, pairwise(cuts), strict=True):
        part = steps[start:stop]
        count = Counter(step.operation for step in part)
        length = len(part) - count["insertion"]
        edits = ErrorCounts(count["substitution"], count["deletion"], count["insertion"], length)
        yield number, edits, Stretch(edits.rate, part[0].start, part[-1].end, f"quarter {number}")


METRIC = Wer
