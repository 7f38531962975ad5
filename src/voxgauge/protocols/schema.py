"""The keys of a protocol file. Each metric defines the keys of its own table."""

from collections.abc import Iterable
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from voxgauge.audio.types import Resampler
from voxgauge.errors import InputError

Identifier = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]


def refuse_unknown_keys(known: Iterable[str], table: Any) -> Any:
    """Return the table unchanged. Raise ValueError if it has a key that is not `known`."""
    if isinstance(table, dict):
        for key in table:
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
        """Return the checked table. Raise InputError, with the file and the key, if it is wrong.

        `keys` say where the table is in the file.
        """
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                place = ".".join(map(str, (*keys, *problem["loc"]))) or "top level"
                problems.append(f"{place}: {problem['msg'].removeprefix('Value error, ')}")
            raise InputError(f"{file}: {'; '.join(problems)}") from None


_Table = TypeVar("_Table", bound=Section)


class PublishedResults(Section):
    """The `[report.published]` table: the results that a benchmark's authors give."""

    n_items: int
    systems: dict[str, dict[str, float]]  # by system, and then by column


class ReportSection(Section):
    """The `[report]` table. docs/protocols.md describes each key."""

    groups: tuple[str, ...] = ("subset", "lang")
    table: tuple[str, ...] = ("wer", "wer_literal", "cer", "similarity", "mos", "excess_silence")
    columns: tuple[str, ...] = ()
    missing: str = ""
    mean_of_subsets: bool = False
    published: PublishedResults | None = None


class Protocol(Section):
    """A whole protocol file. Any key that is not listed here is the table of a metric."""

    model_config = ConfigDict(extra="allow")

    name: str
    file: str = Field(default="", exclude=True)  # for messages
    description: str = ""
    # This default never changes, so that a new metric does not appear in an existing protocol.
    metrics: tuple[str, ...] = Field(default=("wer", "similarity", "mos", "silence"), min_length=1)
    resampler: Resampler = "sinc"
    departures: tuple[str, ...] = ()  # how it differs from its published recipe; runs show these
    report: ReportSection = ReportSection()

    @property
    def tables(self) -> dict[str, Any]:
        """The metrics' tables, unchecked, by the name of the metric."""
        return self.model_extra or {}

    def table(self, name: str, schema: type[_Table]) -> _Table:
        """Check a metric's table, and return it with the defaults for the keys that it lacks."""
        return schema.read(self.tables.get(name, {}), self.file or self.name, name)
