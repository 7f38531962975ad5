"""The keys of a protocol file. Each metric has a table of its own, and says what is in it."""

from collections.abc import Iterable
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from voxgauge.audio.types import Resampler
from voxgauge.errors import InputError

Identifier = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]


def refuse_unknown_keys(known: Iterable[str], table: Any) -> Any:
    for key in table if isinstance(table, dict) else ():
        if key not in known:
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(known)}")
    return table


class Section(BaseModel):
    """A table of a protocol file."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        is_open = cls.model_config.get("extra") == "allow"
        return table if is_open else refuse_unknown_keys(cls.model_fields, table)

    @classmethod
    def read(cls, table: Any, file: object, *keys: str) -> Self:
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            problems = (
                f"{'.'.join(map(str, (*keys, *problem['loc']))) or 'top level'}: "
                + problem["msg"].removeprefix("Value error, ")
                for problem in error.errors()
            )
            raise InputError(f"{file}: {'; '.join(problems)}") from None


_Table = TypeVar("_Table", bound=Section)


class Published(Section):
    n_items: int
    systems: dict[str, dict[str, float]]  # by column


class ReportSection(Section):
    groups: tuple[str, ...] = ("subset", "lang")
    table: tuple[str, ...] = ("wer", "wer_literal", "cer", "similarity", "mos", "excess_silence")
    columns: tuple[str, ...] = ()
    missing: str = ""
    mean_of_subsets: bool = False
    published: Published | None = None


class Protocol(Section):
    model_config = ConfigDict(extra="allow")

    name: str
    file: str = Field(default="", exclude=True)  # for messages
    description: str = ""
    # Fixed, so that a new metric never switches itself on.
    metrics: tuple[str, ...] = Field(default=("wer", "similarity", "mos", "silence"), min_length=1)
    resampler: Resampler = "sinc"
    departures: tuple[str, ...] = ()  # from the recipe that it follows; they label every run
    report: ReportSection = ReportSection()

    @property
    def tables(self) -> dict[str, Any]:
        """By metric."""
        return self.model_extra or {}

    def table(self, name: str, schema: type[_Table]) -> _Table:
        """Check a metric's table, and return it with the defaults for the keys that it lacks."""
        return schema.read(self.tables.get(name, {}), self.file or self.name, name)
