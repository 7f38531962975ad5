"""The base class of the metrics that read a recogniser's transcripts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from voxgauge.engine.session import Ask, Take
from voxgauge.errors import InputError
from voxgauge.manifests.item import Item
from voxgauge.metrics.base import ModelMetric, Plan, label_of
from voxgauge.options import Method, names
from voxgauge.records.setup import WER, ModelUsed
from voxgauge.transcription import Transcription
from voxgauge.transcription.probe import Transcriber
from voxgauge.transcription.settings import WerSettings
from voxgauge.transcription.spoken import SPOKEN_VERSION


class TranscriptMetric(ModelMetric):
    """A metric that asks for transcripts, with each word's time and the recogniser's confidence.

    By default it uses the run's recognisers, and each clip is transcribed once for all metrics.
    A subclass that sets `recognisers` uses those instead, and `--asr` does not replace them.
    """

    kind, option = "asr", "asr"
    recognisers: ClassVar[Sequence[str]] = ()
    probes: Sequence[Transcriber]

    def chosen_models(self, method: Method) -> list[str]:
        return list(self.recognisers) or super().chosen_models(method)

    def listed_models(self, languages: Sequence[str]) -> dict[str, str]:
        if self.recognisers:
            return dict.fromkeys(self.recognisers, "")
        settings = self._shared_settings()
        languages_of: dict[str, list[str]] = {}
        # Here "" stands for all the languages that have no recogniser of their own.
        for lang in languages or ["", *settings.asr_by_lang]:
            for name in settings.recognisers(lang):
                languages_of.setdefault(name, []).append(lang)
        return {name: "" if "" in own else ", ".join(own) for name, own in languages_of.items()}

    def model_names(self, plan: Plan) -> list[str]:
        return _all_recognisers(self.recognisers_by_language(plan))

    def is_transcribed(self, item: Item, method: Method) -> bool:
        """Return whether this metric needs a recogniser for the item."""
        return item.audio is not None

    def recognisers_by_language(self, plan: Plan) -> dict[str, Sequence[str]]:
        """Return the names of the recognisers for each language of the run's items."""
        settings, chosen = self._shared_settings(), self.chosen_models(plan.method)
        by_language: dict[str, Sequence[str]] = {}
        for item in plan.items:
            if not item.lang and "text" in self.needs:
                raise InputError(
                    f"{item.origin or item.id}: no language. Add a lang column, or pass --lang "
                    "(for example --lang en)."
                )
            if item.lang in by_language or not self.is_transcribed(item, plan.method):
                continue
            by_language[item.lang] = chosen or settings.recognisers(item.lang)
            if not by_language[item.lang]:
                raise InputError(
                    f"{item.origin or item.id}: the {plan.protocol.name} protocol has no "
                    f"recogniser for {item.lang!r}, only for {', '.join(settings.asr_by_lang)}. "
                    f"Name one with --asr, or leave {self.name} out of --metrics."
                )
        return by_language

    def prepare(self, plan: Plan) -> None:
        self.use_recognisers(self.recognisers_by_language(plan), plan)

    def use_recognisers(self, by_language: Mapping[str, Sequence[str]], plan: Plan) -> None:
        """Fetch the recognisers that are named for each language, and set `probes`."""
        settings = self._shared_settings()
        taken = set(settings.all_rules)  # Rule sets have columns named wer_LABEL too.
        self._plan = plan
        # By probe label, this maps an item's language to the language to request of the probe.
        self._languages: dict[str, dict[str, str]] = {}
        probes, models = [], []
        for name in _all_recognisers(by_language):
            languages = {lang: lang for lang, chosen in by_language.items() if name in chosen}
            if "text" not in self.needs:
                languages = {lang: _known_language(name, lang, plan) for lang in languages}
            model = plan.resolver.fetch("asr", name, filter(None, languages.values()))
            # The protocol's settings for a model also apply to a local or pinned copy of it.
            listed = filter(model.spec.is_copy_of, [*settings.labels, *settings.resamplers])
            listed_as = next(listed, "")
            limit = settings.max_new_tokens
            if isinstance(limit, dict):
                own_limits = (n for other, n in limit.items() if model.spec.is_copy_of(other))
                limit = next(own_limits, None)
            probe = Transcriber(
                label=_unique(settings.labels.get(listed_as) or label_of(name), taken),
                model=replace(model, max_new_tokens=limit, short_window=settings.short_window),
                resampler=settings.resamplers.get(listed_as, plan.protocol.resampler),
                mend_loops=settings.mend_loops,
                trim=settings.short_window,
                spoken_form=any(r.accept == "readings" for r in settings.all_rules.values()),
            )
            probes.append(probe)
            models.append(ModelUsed("asr", probe.label, name, model.revision))
            self._languages[probe.label] = languages
        self.probes, self.models = probes, tuple(models)
        for lang, chosen in by_language.items():
            if not self.recognisers and not _are_copies(chosen, settings.recognisers(lang), plan):
                plan.other_models += chosen

    def transcribe(self, takes: Sequence[Take], ask: Ask) -> list[dict[str, Transcription]]:
        """Return each take's transcriptions, by the label of the recogniser."""
        transcriptions: list[dict[str, Transcription]] = [{} for _ in takes]
        for probe in self.probes:
            rows = [row for row, take in enumerate(takes) if self.is_for(probe, take)]
            answers = self.transcribe_with(probe, [takes[row] for row in rows], ask)
            for row, answer in zip(rows, answers, strict=True):
                transcriptions[row][probe.label] = answer
        return transcriptions

    def transcribe_with(
        self, probe: Transcriber, takes: Sequence[Take], ask: Ask
    ) -> list[Transcription]:
        """Return one recogniser's transcription of each take. That of a failed clip is empty."""
        requests = [
            probe.request(take, self._languages[probe.label][take.item.lang]) for take in takes
        ]
        return [answer or Transcription() for answer in self._plan.ask_once(probe, requests, ask)]

    def is_for(self, probe: Transcriber, take: Take) -> bool:
        """Return whether this recogniser should transcribe this take."""
        knows_language = take.item.lang in self._languages[probe.label]
        return knows_language and self.is_transcribed(take.item, self._plan.method)

    def measuring_signature(self) -> dict[str, str]:
        fields = {} if self.name == WER else super().measuring_signature()
        settings = self._shared_settings()
        if self.probes and settings.short_window:
            fields["window"] = "short"
        if self.probes and settings.mend_loops:
            fields["loops"] = "mended"  # A clip is decoded again where the recogniser loops.
        if self.probes and settings.reads_aloud:
            fields["spoken"] = f"v{SPOKEN_VERSION}"
        return fields

    def _shared_settings(self) -> WerSettings:
        """Return the protocol's `[wer]` table, which says how clips are transcribed."""
        return self.protocol.table(WER, WerSettings)


def _all_recognisers(by_language: Mapping[str, Sequence[str]]) -> list[str]:
    """Return each recogniser once, in the alphabetical order of the languages."""
    return names([name for _, used in sorted(by_language.items()) for name in used])


def _known_language(recogniser: str, lang: str, plan: Plan) -> str:
    """Return the language, or "" if the recogniser lacks it and must choose the nearest itself."""
    try:
        plan.resolver.fetch("asr", recogniser, [lang])
    except InputError:
        return ""
    return lang


def _are_copies(chosen: Sequence[str], listed: Sequence[str], plan: Plan) -> bool:
    """Return whether the chosen recognisers are the listed ones, or copies of them."""
    specs = [plan.resolver.find("asr", name) for name in chosen]
    has_each = all(any(spec.is_copy_of(name) for spec in specs) for name in listed)
    return has_each and len(specs) == len(listed)


def _unique(label: str, taken: set[str]) -> str:
    """Add a number to the label if it is taken, and then mark it as taken."""
    unique, number = label, 1
    while unique in taken:
        number += 1
        unique = f"{label}_{number}"
    taken.add(unique)
    return unique
