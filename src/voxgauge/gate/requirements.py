"""Conditions such as `wer<5%`, and whether a run meets them."""

import operator
import re
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from voxgauge.errors import InputError
from voxgauge.records.choices import find_column
from voxgauge.records.setup import CUSTOM, DEFECTIVE, Column, Setup, share_of_clips
from voxgauge.stats.figures import Series, failed, ratio_of_sums
from voxgauge.stats.intervals import Mask
from voxgauge.stats.results import Results
from voxgauge.stats.summary import could_show, defect_series

FAILED = "failed"  # the share of clips that could not be scored
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_REQUIREMENT = re.compile(
    r"\s*(?P<name>\w+)\s*(?P<operator>[<>]=?)\s*"
    r"(?P<number>(?a:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?))\s*(?P<percent>%?)\s*",
    re.IGNORECASE,
)
_DECIMALS = 12  # hides the rounding of sums, so that 1 error in 20 words is exactly 5%


@dataclass(frozen=True, slots=True)
class Requirement:
    """One condition, such as `wer<5%`. `text` is how the user wrote it."""

    text: str
    name: str
    operator: str
    threshold: float
    in_percent: bool

    def holds(self, value: float) -> bool:
        """Whether this value meets the condition."""
        return bool(_OPERATORS[self.operator](round(value, _DECIMALS), self.threshold))


def parse_requirement(text: str) -> Requirement:
    """Read a condition such as `wer<5%`. A percentage becomes a fraction."""
    if not (match := _REQUIREMENT.fullmatch(text)):
        raise InputError(
            f"Cannot read the requirement {text!r}. Write a metric, one of < <= > >=, and a "
            "number, in quotes so that the shell leaves it alone: 'wer<0.05' or 'wer<5%'."
        )
    threshold = Decimal(match["number"]) / (100 if match["percent"] else 1)
    name, percent = match["name"].lower(), bool(match["percent"])
    return Requirement(text.strip(), name, match["operator"], float(threshold), percent)


def required_column(requirement: Requirement, setup: Setup) -> Column:
    """Return the column that a requirement names. Refuse one that the run cannot be checked on."""
    text, threshold = requirement.text, requirement.threshold
    columns = [*setup.columns, *map(share_of_clips, [*setup.flags, DEFECTIVE.name, FAILED])]
    column = find_column(requirement.name, columns)
    if column is None:
        choices = f"The choices are {', '.join(column.heading for column in columns)}."
        unknown = f"The requirement {text!r} names nothing that this run measures."
        # The run's notes say which metrics were left out, and why.
        raise InputError(" ".join([unknown, choices, *setup.notes]))
    if column.unit == "%" and threshold > 1 and not requirement.in_percent:
        raise InputError(
            f"The requirement {text!r} would mean {threshold:.0%}. "
            f"Write {threshold:g}% or {threshold / 100:g}."
        )
    if requirement.in_percent and column.unit != "%":
        raise InputError(f"In the requirement {text!r}, {column.title} is not a percentage.")
    return column


def check_requirement(run: Results, requirement: Requirement) -> tuple[bool, str]:
    """Return whether the run meets the requirement, and a line that says why.

    The figure must also meet it without the clips that could not be measured, and with them at
    their worst, so that a failed or missing clip never helps.
    """
    column, scores = required_column(requirement, run.setup), run.items
    has_failed, n_missing = failed(scores), len(run.setup.missing)
    if column.name == FAILED:
        series, measured = Series.of_values(column, has_failed), np.ones_like(has_failed)
    elif column.name in run.setup.flags:
        series, measured = defect_series(column.name, scores), could_show(column.name, scores)
    else:
        series, measured = Series.of(column, scores), ~has_failed
    value = run.value(column.name) if column.aggregate == CUSTOM else series.value()
    if value is None:
        return False, f"{requirement.text}: not measured in this run"
    line = f"{requirement.text}: {column.title} is {column.format(value)}"
    if not requirement.holds(value) or column.beside or (measured.all() and not n_missing):
        return requirement.holds(value), line
    bad = "failed or missing" if n_missing else "failed"
    has_no_worst = column.worst is None or not (column.per_clip or column.percentile)
    if has_no_worst and (n_missing or has_failed.any()):
        return False, f"{line}, but a {bad} clip cannot meet this"
    alone = series.select(measured).value()
    if alone is None or not requirement.holds(alone):
        return False, f"{line}, but {column.format(alone)} on the clips that could be measured"
    at_worst = _with_bad_clips_at_their_worst(series, has_failed, run)
    if at_worst is not None and not requirement.holds(at_worst):
        return False, f"{line}, but {column.format(at_worst)} with {bad} clips at their worst"
    return True, line


def _with_bad_clips_at_their_worst(series: Series, has_failed: Mask, run: Results) -> float | None:
    """Return the figure that the run would have if each failed or missing clip scored the worst."""
    worst, n_missing = series.column.worst or 0, len(run.setup.missing)
    if not series.column.pooled:
        values = np.append(np.where(has_failed, worst, series.values), [worst] * n_missing)
        column = replace(series.column, counted=False)
        return Series(column, values, values[:, None]).value()
    errors, words = series.ratios(pooled=True)
    words = np.where(has_failed, np.maximum(words, 1), words)
    # The missing clips have as many words as the length of their texts suggests.
    usual_length = sum(len(score.item.text) for score in run.items) / len(run.items)
    missing_words = (run.setup.missing_characters / (usual_length or 1) or n_missing) * words.mean()
    errors = np.append(np.where(has_failed, worst * words, errors), worst * missing_words)
    return ratio_of_sums(errors, np.append(words, missing_words))
