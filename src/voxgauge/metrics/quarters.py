"""A figure for each quarter of a long clip, which shows whether a system decays as it goes on."""

from dataclasses import replace

from voxgauge.records.setup import Column

LONG_SECONDS = 20
QUARTERS = (1, 2, 3, 4)


def quarter_columns(whole: Column) -> list[Column]:
    """Return a describing column for each quarter, given the column of the whole clip."""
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
                f"{whole.title} in quarter {n} of the clips that last {LONG_SECONDS} s or more. "
                "Compare the quarters to see whether the system gets worse as it goes on."
            ),
        )
        for n in QUARTERS
    ]
