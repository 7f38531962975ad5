"""Two ways to pass on a stream of results: with a progress bar, and without one."""

import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import TypeVar

_T = TypeVar("_T")


def silently(results: Iterable[_T], total: int, description: str) -> Iterable[_T]:
    return results


def with_bar(results: Iterable[_T], total: int, description: str) -> Iterator[_T]:
    """Yield the results and show a bar. A log gets one line, when the step has finished."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<22}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        for result in results:
            yield result
            bar.advance(task)


def someone_is_watching() -> bool:
    """Return whether this runs in a terminal or a notebook that can show a progress bar."""
    if "ipykernel" in sys.modules:
        return find_spec("ipywidgets") is not None  # In a notebook, rich draws with this package.
    return sys.stderr is not None and sys.stderr.isatty()
