"""The `[wer]` table of a protocol file: how clips are transcribed, and how WER is scored."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, PositiveInt, field_validator, model_validator

from voxgauge.audio.types import Resampler
from voxgauge.protocols.schema import Identifier, Section, refuse_unknown_keys
from voxgauge.text import TextRules, language_code

RuleSet = Annotated[
    TextRules, BeforeValidator(lambda keys: refuse_unknown_keys(TextRules.model_fields, keys))
]


class WerSettings(Section):
    """The keys of the `[wer]` table. docs/protocols.md describes each of them."""

    asr: tuple[str, ...] = ("openai/whisper-small",)
    asr_by_lang: dict[str, tuple[str, ...]] = {}
    labels: dict[str, Identifier] = {}
    resamplers: dict[str, Resampler] = {}  # A recogniser named here has its own resampler.
    # It is one limit for all recognisers, or a limit for each by name.
    max_new_tokens: PositiveInt | dict[str, PositiveInt] | None = None
    short_window: bool = False  # See `ModelOptions.short_window`.
    mend_loops: bool = True  # If true, a clip is decoded again where the recogniser looped.
    rules: dict[Identifier, RuleSet] = {
        "literal": TextRules(accept="text"),
        "readings": TextRules(),
    }
    # These rule sets are only shown. They are always pooled, and are not in the signature.
    beside: dict[Identifier, RuleSet] = {}
    headline: str = "readings"
    average: Literal["pooled", "mean"] = "pooled"

    @field_validator("asr", mode="before")
    @classmethod
    def _accept_one_name(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("asr_by_lang")
    @classmethod
    def _use_base_codes(cls, table: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        return {language_code(lang): models for lang, models in table.items()}

    @model_validator(mode="after")
    def _headline_is_a_rule_set(self) -> Self:
        if self.headline not in self.rules:
            raise ValueError(
                f"headline must name a rule set, and {self.headline!r} is none of "
                + ", ".join(self.rules)
            )
        return self

    @property
    def all_rules(self) -> dict[str, TextRules]:
        """The rule sets of both `rules` and `beside`. If a name is in both, `rules` decides."""
        only_shown = {name: rules for name, rules in self.beside.items() if name not in self.rules}
        return self.rules | only_shown

    @property
    def reads_aloud(self) -> bool:
        """Whether any of `rules` accepts every correct reading of a text, and not only the text."""
        return any(rules.accept == "readings" for rules in self.rules.values())

    def recognisers(self, lang: str) -> tuple[str, ...]:
        """Return the names of the recognisers for this language."""
        return self.asr_by_lang.get(lang, self.asr)
