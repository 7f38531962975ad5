"""A figure for each quarter of a long clip, to show whether a system gets worse over time."""

from dataclasses import replace

from voxgauge.records.setup import Column

LONG_SECONDS = 20  # A clip of this length or more is a long clip.
QUARTERS = (1, 2, 3, 4)
_ORDINALS = ("first", "second", "third", "last")


def quarter_columns(whole: Column) -> list[Column]:
    """Return a column for each quarter, from the whole clip's column. None decides a verdict."""
    return [
        replace(
            whole,
            name=f"{whole.name}_q{n}",
            heading=f"{whole.heading}_q{n}",
            title=f"{whole.title}, quarter {n}",
            better=None,
            worst=None,
            headline=False,
            role="description",
            weight=0.0,
            about=(
                f"{whole.title} in the {ordinal} quarter of each clip that lasts {LONG_SECONDS} s "
                "or more. Compare the four quarters to see whether the system gets worse over time."
            ),
        )
        for n, ordinal in zip(QUARTERS, _ORDINALS, strict=True)
    ]
