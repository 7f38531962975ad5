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
    asr: tuple[str, ...] = ("openai/whisper-small",)
    asr_by_lang: dict[str, tuple[str, ...]] = {}
    labels: dict[str, Identifier] = {}
    resamplers: dict[str, Resampler] = {}  # for recognisers that do not take the protocol's
    max_new_tokens: PositiveInt | dict[str, PositiveInt] | None = None  # for all, or by model
    short_window: bool = False  # see `ModelOptions`
    mend_loops: bool = True  # hear a clip again where the recogniser looped
    rules: dict[Identifier, RuleSet] = {
        "literal": TextRules(accept="text"),
        "readings": TextRules(),
    }
    beside: dict[Identifier, RuleSet] = {}  # shown, pooled, and no part of the signature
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
            raise ValueError(f"headline {self.headline!r} is none of {', '.join(self.rules)}")
        return self

    @property
    def all_rules(self) -> dict[str, TextRules]:
        return self.rules | {n: rules for n, rules in self.beside.items() if n not in self.rules}

    @property
    def reads_aloud(self) -> bool:
        return any(rules.accept == "readings" for rules in self.rules.values())

    def recognisers(self, lang: str) -> tuple[str, ...]:
        return self.asr_by_lang.get(lang, self.asr)
