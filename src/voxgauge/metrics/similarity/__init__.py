"""Likeness to the reference voice: the cosine of speaker embeddings."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Final, Literal

from pydantic import Field

from voxgauge.audio.types import Resampler
from voxgauge.engine.probes import Request
from voxgauge.engine.session import Ask, Take, bad_reference
from voxgauge.errors import InputError
from voxgauge.manifests.turns import PROMPT
from voxgauge.metrics.base import Context, Extras, ModelMetric, Plan
from voxgauge.metrics.quarters import LONG_SECONDS, quarter_columns
from voxgauge.metrics.similarity.dialogue import DIALOGUE_VERSION, cut, judge
from voxgauge.metrics.similarity.embedding import Embedder
from voxgauge.metrics.similarity.stretches import by_quarter, quarters_of, strangers, windows_over
from voxgauge.metrics.similarity.voices import ClipVoice, VoiceMatch, VoiceScale, place_voices
from voxgauge.protocols.schema import Identifier, Section
from voxgauge.records.files import prompt_names
from voxgauge.records.scores import ItemInfo, Scores, Word
from voxgauge.records.setup import Column
from voxgauge.text import markup_of

_SCALE = {"different_speakers": "Different speakers", "same_speaker": "Same speaker"}
_VOICE_DRIFT = Column(
    "voice_drift",
    "Voice drift",
    limits=(0, None),
    about=(
        "How much the voice changes within a long clip: the similarity of its most similar part "
        "minus that of its least similar part."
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
    voice_scale: VoiceScale | None = None
    dialogue: bool = False  # some item is one
    long: bool = False  # some clip is long enough to have quarters
    prompt_names: dict[str, str] = field(default_factory=dict)  # for remarks, by digest


class Similarity(ModelMetric):
    kind, option, rank = "speaker", "speaker", 20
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
        return ("wer",) if self.run_info.dialogue else ()

    def columns(self) -> list[Column]:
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
            about="How like the voice prompt it sounds. Each speaker model has its own range.",
        )
        columns = [similarity, _VOICE_DRIFT]
        if self.run_info.long:
            columns += quarter_columns(similarity)
        if self.run_info.dialogue:
            columns.append(_SPEAKER_ACCURACY)
        if (scale := self.run_info.voice_scale) and scale.n_voices > 1:
            title = f"Intended voice first of {scale.n_voices}"
            about = (
                "The share of clips that sound more like their own voice prompt than like any of "
                f"the run's other {scale.n_voices - 1} voices."
            )
            columns.append(Column("voice_ranked_first", title, "%", None, (0, 1), 0.0, about=about))
        return columns

    def extras(self) -> Extras:
        scale = self.run_info.voice_scale
        spreads = {key: spread for key in _SCALE if (spread := getattr(scale, key, None))}
        in_summary = None
        if scale:
            in_summary = asdict(scale) | {key: spread._asdict() for key, spread in spreads.items()}
        summary = {
            "speaker_model": self.models[0].name if self.models else None,
            "voice_scale": in_summary,
            "voice_ranked_first": None,  # unless the run has that column
        }
        titled = {_SCALE[key]: spread for key, spread in spreads.items()}
        return Extras(["voice_rank"], summary, {"similarity": titled} if titled else {})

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
        (probe,) = self.probes
        clips = [take.clips[self.reference] for take in takes] + [take.clip for take in takes]
        found = ask(probe, map(Request, clips))
        references, voices = {}, []
        for take, reference, rows in zip(takes, found, found[len(takes) :], strict=False):
            if reference is None:
                raise bad_reference(take, self.reference, "no speech in it")
            digest = take.clips[self.reference].digest
            references[digest] = reference[0, 2:]
            whole, parts = (None, []) if rows is None else (rows[0, 2:], rows[1:])
            windows = [(row[2:], float(row[0]), float(row[1])) for row in parts]
            voices.append(ClipVoice(whole, windows, digest, take.item.voice_id or digest))
        threshold = probe.model.spec.other_voice_below if probe.model else None
        matches, self.run_info.voice_scale = place_voices(voices, references, threshold)
        named = prompt_names({t.item.id: t.clips[self.reference].file for t in takes})
        nearer = {match.nearest_other for match in matches if match and (match.rank or 1) > 1}
        if shown := sorted(nearer & named.keys()):
            self.run_info.prompt_names = {digest: named[digest] for digest in shown}
        long = [
            at
            for at, take in enumerate(takes)
            if take.sound.duration >= LONG_SECONDS and matches[at] and not self._is_dialogue(take)
        ]
        requests = (
            Request(takes[at].clip, parts=parts(takes[at].sound))
            for at in long
            for parts in (quarters_of, windows_over)
        )
        answers = ask(probe, requests)
        for at, quarters, windows in zip(long, answers[::2], answers[1::2], strict=True):
            if (whole := matches[at]) and quarters is not None and windows is not None:
                own, self.run_info.long = references[voices[at].reference], True
                # A text with speaker tags and one prompt holds other voices by design.
                tags = markup_of(takes[at].item.text, takes[at].item.lang)
                has_speakers = len({tag.written for tag in tags if tag.kind == "speaker"}) > 1
                others = () if has_speakers else tuple(strangers(windows, own))
                quarters = by_quarter(quarters, own, takes[at].sound)
                matches[at] = replace(whole, quarters=quarters, strangers=others)
        dialogues = [at for at, take in enumerate(takes) if self._is_dialogue(take)]
        for at, judged in zip(
            dialogues, self._hear_turns([takes[at] for at in dialogues], ask), strict=True
        ):
            matches[at] = judged
        return [match or _NO_VOICE for match in matches]

    def _is_dialogue(self, take: Take) -> bool:
        return bool(take.item.turns and self.run_info.dialogue)

    def _hear_turns(self, takes: Sequence[Take], ask: Ask) -> Iterator[VoiceMatch | None]:
        (probe,) = self.probes
        columns = [(take, column) for take in takes for column in take.item.prompts]
        answers = iter(ask(probe, (Request(take.clips[column]) for take, column in columns)))
        pieces = [cut(take.item.turns, _timed_words(take), take.item.lang) for take in takes]
        requests = (
            Request(take.clip, parts=tuple(piece.span for piece in own)) if own else None
            for take, own in zip(takes, pieces, strict=True)
        )
        for take, own, rows in zip(takes, pieces, ask(probe, requests), strict=True):
            prompts = {}
            for column, found in zip(take.item.prompts, answers, strict=False):
                if found is None:
                    raise bad_reference(take, column, "no speech in it")
                prompts[column.removeprefix(PROMPT)] = found[0, 2:]
            if rows is None:
                yield None
            else:
                limit = probe.model.spec.other_voice_below if probe.model else None
                yield judge(take.item.turns, own, rows, prompts, take.sound, limit)

    def score(self, item: ItemInfo, evidence: VoiceMatch | str, context: Context) -> Scores:
        if not isinstance(evidence, VoiceMatch):
            return Scores(values={column.name: column.worst for column in self.columns()})
        windows, rank = [window.value for window in evidence.windows], evidence.rank
        values = {
            "similarity": evidence.similarity,
            "voice_drift": max(windows) - min(windows) if len(windows) > 1 else None,
        }
        values |= {f"similarity_q{n}": one for n, one in enumerate(evidence.quarters, 1)}
        if evidence.speaker_accuracy is not None:
            values |= {"speaker_accuracy": evidence.speaker_accuracy, "voice_drift": None}
        names, other = self.run_info.prompt_names, evidence.nearest_other
        nearer = f"sounds more like {names.get(other, other)}: the intended voice ranks {rank}"
        return Scores(
            values=values | ({"voice_ranked_first": float(rank == 1)} if rank else {}),
            stretches={"similarity": evidence.windows} if len(windows) > 1 else {},
            details={"voice_rank": rank} if rank else {},
            remarks=(nearer,) if (rank or 1) > 1 else (),
        )


def _timed_words(take: Take) -> Sequence[Word]:
    details = take.evidence["wer"].details.values() if "wer" in take.evidence else ()
    words = next((hearing.words for hearing in details if hearing.words), ())
    was_heard = details and not any(take.evidence["wer"].transcripts.values())
    if not (words or was_heard or take.sound.status != "ok"):
        raise InputError(
            f"{take.item.origin or take.item.id}: a dialogue is cut by its words' times. "
            "Measure wer too, with a Whisper or CTC recogniser, or leave similarity out."
        )
    return words


METRIC = Similarity
