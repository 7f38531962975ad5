"""Speaker similarity: the cosine between the speaker embeddings of a clip and of its reference.

In this package, a clip's reference is the audio that it is compared with. That is its voice prompt,
unless the protocol compares with the human recording.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Final, Literal

from pydantic import Field

from voxgauge.audio.types import Resampler, Samples
from voxgauge.engine.probes import Request
from voxgauge.engine.session import Ask, Take, bad_reference
from voxgauge.errors import InputError
from voxgauge.manifests.turns import PROMPT
from voxgauge.metrics.base import Context, Extras, ModelMetric, Plan
from voxgauge.metrics.quarters import LONG_SECONDS, quarter_columns
from voxgauge.metrics.similarity.dialogue import DIALOGUE_VERSION, match_dialogue, split_turns
from voxgauge.metrics.similarity.embedding import Embedder
from voxgauge.metrics.similarity.stretches import (
    other_voice_stretches,
    quarter_spans,
    similarity_by_quarter,
    speech_windows,
)
from voxgauge.metrics.similarity.voices import (
    ClipVoice,
    VoicedSpan,
    VoiceMatch,
    VoiceScale,
    match_voices,
)
from voxgauge.protocols.schema import Identifier, Section
from voxgauge.records.files import prompt_names
from voxgauge.records.scores import ItemInfo, Scores, Word
from voxgauge.records.setup import Column
from voxgauge.text import markup_of

_SCALE_TITLES = {"different_speakers": "Different speakers", "same_speaker": "Same speaker"}
_VOICE_DRIFT = Column(
    "voice_drift",
    "Voice drift",
    limits=(0, None),
    about=(
        f"How much the voice changes within a clip of {LONG_SECONDS} s or more: the similarity "
        "of its most similar part minus that of its least similar part. At 0, it does not change."
    ),
)
_SPEAKER_ACCURACY = Column(
    "speaker_accuracy",
    "Speaker accuracy",
    "%",
    "higher",
    (0, 1),
    headline=True,
    role="fault",
    smallest_difference=0.01,
    about="The share of a dialogue's speech that is in the right speaker's voice.",
)
_NO_VOICE: Final = "no voice"  # the evidence for a clip in which the speaker model finds none


@dataclass
class SimilarityInfo:
    """What the metric notes about the whole run."""

    voice_scale: VoiceScale | None = None
    dialogue: bool = False  # Some item is a dialogue.
    long: bool = False  # Some clip is long enough to have quarters.
    # What remarks call the voices that have no `voice_id`, by the digest of the voice prompt.
    prompt_names: dict[str, str] = field(default_factory=dict)


class Similarity(ModelMetric):
    """How much each clip sounds like its reference: as a whole, over time, and in each turn."""

    kind = "speaker"
    option = "speaker"
    rank = 20
    Evidence, RunInfo = VoiceMatch | Literal["no voice"], SimilarityInfo
    run_info: SimilarityInfo

    class Settings(Section):
        model: str = "resemblyzer"
        against: tuple[Literal["ref_audio", "gt_audio"], ...] = Field(("ref_audio",), min_length=1)
        resampler: Resampler | None = None
        column: Identifier = "similarity"
        title: str = "Similarity"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.references = self.settings.against

    @property
    def uses(self) -> tuple[str, ...]:  # type: ignore[override]
        """A dialogue is split into turns by the times of the words in its transcript."""
        return ("wer",) if self.run_info.dialogue else ()

    def columns(self) -> list[Column]:
        reference = "human recording" if self.reference == "gt_audio" else "voice prompt"
        similarity = Column(
            "similarity",
            self.settings.title,
            better="higher",
            limits=(-1, 1),
            worst=0.0,
            headline=True,
            smallest_difference=0.003,
            weight=1.0,
            heading=self.settings.column,
            about=(
                f"How much the voice sounds like that of the {reference}, by a speaker model. "
                "The highest value is 1, and each model has its own usual range."
            ),
        )
        columns = [similarity, _VOICE_DRIFT]
        if self.run_info.long:
            columns += quarter_columns(similarity)
        if self.run_info.dialogue:
            columns.append(_SPEAKER_ACCURACY)
        scale = self.run_info.voice_scale
        if scale and scale.n_voices > 1:
            title = f"Intended voice first of {scale.n_voices}"
            about = (
                f"The run has {scale.n_voices} voices. This is the share of clips that sound more "
                f"like their own {reference} than like any other of those voices."
            )
            columns.append(Column("voice_ranked_first", title, "%", None, (0, 1), 0.0, about=about))
        return columns

    def extras(self) -> Extras:
        scale = self.run_info.voice_scale
        spreads = {key: getattr(scale, key) for key in _SCALE_TITLES if getattr(scale, key, None)}
        in_summary = None
        if scale:
            in_summary = asdict(scale) | {key: spread._asdict() for key, spread in spreads.items()}
        summary = {
            "speaker_model": self.models[0].name if self.models else None,
            "voice_scale": in_summary,
            "voice_ranked_first": None,  # The column's figure replaces this, if the run has it.
        }
        by_title = {_SCALE_TITLES[key]: spread for key, spread in spreads.items()}
        scales = {"similarity": by_title} if by_title else {}
        return Extras(cells=["voice_rank"], summary=summary, scales=scales)

    def measuring_signature(self) -> dict[str, str]:
        fields: dict[str, str] = {"resampler": self.probes[0].resampler}
        if self.run_info.dialogue:
            fields["dialogue"] = f"v{DIALOGUE_VERSION}"
        return fields

    def prepare(self, plan: Plan) -> None:
        resampler = self.settings.resampler or plan.protocol.resampler
        self.probes = [Embedder(resampler=resampler, **self.fetch(plan))]
        has_turns = any(item.turns for item in plan.items)
        self.run_info.dialogue = has_turns and self.reference == "ref_audio"

    def measure(self, takes: Sequence[Take], ask: Ask) -> list[VoiceMatch | str]:
        matches, references = self._match_whole_clips(takes, ask)
        self._name_nearer_voices(takes, matches)
        self._add_long_clip_results(takes, matches, references, ask)
        dialogues = [index for index, take in enumerate(takes) if self._is_dialogue(take)]
        dialogue_matches = self._match_dialogues([takes[index] for index in dialogues], ask)
        for index, match in zip(dialogues, dialogue_matches, strict=True):
            matches[index] = match
        return [match or _NO_VOICE for match in matches]

    def _match_whole_clips(
        self, takes: Sequence[Take], ask: Ask
    ) -> tuple[list[VoiceMatch | None], dict[str, Samples]]:
        """Return each clip's match, and each reference's embedding by its digest.

        This also sets the run's voice scale.
        """
        clips = [take.clips[self.reference] for take in takes] + [take.clip for take in takes]
        answers = ask(self.probes[0], map(Request, clips))
        of_references, of_clips = answers[: len(takes)], answers[len(takes) :]
        references, voices = {}, []
        for take, reference_rows, rows in zip(takes, of_references, of_clips, strict=True):
            digest = take.clips[self.reference].digest
            references[digest] = _reference_embedding(take, self.reference, reference_rows)
            voice = take.item.voice_id or digest
            if rows is None:
                voices.append(ClipVoice(None, [], digest, voice))
            else:
                whole, *windows = map(VoicedSpan.of_row, rows)
                voices.append(ClipVoice(whole.embedding, windows, digest, voice))
        matches, self.run_info.voice_scale = match_voices(voices, references, self._threshold)
        return matches, references

    def _name_nearer_voices(
        self, takes: Sequence[Take], matches: Sequence[VoiceMatch | None]
    ) -> None:
        """Store a name for each unnamed voice that is nearer to some clip than its own voice is."""
        names = prompt_names({take.item.id: take.clips[self.reference].file for take in takes})
        nearer = {match.nearest_other for match in matches if match and (match.rank or 1) > 1}
        if digests := sorted(nearer & names.keys()):
            self.run_info.prompt_names = {digest: names[digest] for digest in digests}

    def _add_long_clip_results(
        self,
        takes: Sequence[Take],
        matches: list[VoiceMatch | None],
        references: dict[str, Samples],
        ask: Ask,
    ) -> None:
        """Add to the match of each long clip its quarters, and its stretches in another voice."""
        long_clips = []
        requests = []
        for index, (take, match) in enumerate(zip(takes, matches, strict=True)):
            if match and take.sound.duration >= LONG_SECONDS and not self._is_dialogue(take):
                long_clips.append((index, take, match))
                requests.append(Request(take.clip, parts=quarter_spans(take.sound)))
                requests.append(Request(take.clip, parts=speech_windows(take.sound)))
        answers = iter(ask(self.probes[0], requests))
        for index, take, match in long_clips:
            quarter_rows, window_rows = next(answers), next(answers)
            if quarter_rows is None or window_rows is None:
                continue
            self.run_info.long = True
            reference = references[take.clips[self.reference].digest]
            quarters = similarity_by_quarter(quarter_rows, reference, take.sound)
            # A text that has several speakers is meant to have other voices than its one prompt.
            strangers = []
            if not _has_several_speakers(take):
                strangers = list(other_voice_stretches(window_rows, reference))
            matches[index] = replace(match, quarters=quarters, strangers=tuple(strangers))

    def _is_dialogue(self, take: Take) -> bool:
        return bool(take.item.turns and self.run_info.dialogue)

    def _match_dialogues(self, takes: Sequence[Take], ask: Ask) -> list[VoiceMatch | None]:
        """Return each dialogue's match, from comparing every turn with its speaker's prompt."""
        (probe,) = self.probes
        prompt_clips = [take.clips[column] for take in takes for column in take.item.prompts]
        prompt_answers = iter(ask(probe, map(Request, prompt_clips)))
        all_parts = [split_turns(t.item.turns, _timed_words(t), t.item.lang) for t in takes]
        requests = (
            Request(take.clip, parts=tuple(part.span for part in parts)) if parts else None
            for take, parts in zip(takes, all_parts, strict=True)
        )
        matches: list[VoiceMatch | None] = []
        for take, parts, rows in zip(takes, all_parts, ask(probe, requests), strict=True):
            prompts = {}
            for column in take.item.prompts:
                speaker = column.removeprefix(PROMPT)
                prompts[speaker] = _reference_embedding(take, column, next(prompt_answers))
            if rows is None:
                matches.append(None)
            else:
                turns, sound = take.item.turns, take.sound
                matches.append(match_dialogue(turns, parts, rows, prompts, sound, self._threshold))
        return matches

    @property
    def _threshold(self) -> float | None:
        """The similarity under which the speaker model takes a voice for another person's."""
        model = self.probes[0].model
        return model.spec.other_voice_below if model else None

    def score(self, item: ItemInfo, evidence: VoiceMatch | str, context: Context) -> Scores:
        if not isinstance(evidence, VoiceMatch):  # The speaker model found no voice in the clip.
            return Scores(values={column.name: column.worst for column in self.columns()})
        values: dict[str, float | None] = {"similarity": evidence.similarity, "voice_drift": None}
        stretches = {}
        if len(evidence.windows) > 1:
            stretches["similarity"] = evidence.windows
            if evidence.speaker_accuracy is None:  # In a dialogue, the voice is meant to change.
                similarities = [window.value for window in evidence.windows]
                values["voice_drift"] = max(similarities) - min(similarities)
        for number, similarity in enumerate(evidence.quarters, 1):
            values[f"similarity_q{number}"] = similarity
        if evidence.speaker_accuracy is not None:
            values["speaker_accuracy"] = evidence.speaker_accuracy
        if evidence.rank is None:
            return Scores(values=values, stretches=stretches)

        values["voice_ranked_first"] = float(evidence.rank == 1)
        remarks = []
        if evidence.rank > 1:
            other = self.run_info.prompt_names.get(evidence.nearest_other, evidence.nearest_other)
            remarks.append(f"sounds more like {other}: the intended voice ranks {evidence.rank}")
        details: dict[str, str | int] = {"voice_rank": evidence.rank}
        return Scores(values=values, stretches=stretches, details=details, remarks=tuple(remarks))


def _reference_embedding(take: Take, column: str, rows: Samples | None) -> Samples:
    """Return the embedding of a whole reference. Raise InputError if it holds no voice."""
    if rows is None:
        raise bad_reference(take, column, "no speech in it")
    return VoicedSpan.of_row(rows[0]).embedding


def _has_several_speakers(take: Take) -> bool:
    tags = markup_of(take.item.text, take.item.lang)
    return len({tag.written for tag in tags if tag.kind == "speaker"}) > 1


def _timed_words(take: Take) -> Sequence[Word]:
    """Return a dialogue's words with their times. There are none if nothing was said in it."""
    if wer := take.evidence.get("wer"):
        for transcription in wer.details.values():
            if transcription.words:
                words: Sequence[Word] = transcription.words
                return words
        if wer.details and not any(wer.transcripts.values()):
            return ()
    if take.sound.status != "ok":
        return ()
    raise InputError(
        f"{take.item.origin or take.item.id}: this item is a dialogue, and similarity needs the "
        "times of its words to find the turns. "
        "Measure wer too, with a Whisper or CTC recogniser, or leave similarity out."
    )


METRIC = Similarity
