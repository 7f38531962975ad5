"""The sentences that state the result of a comparison."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from voxgauge.comparison.leaderboard import Board, Row, preference
from voxgauge.records.setup import Column
from voxgauge.stats.differences import Difference
from voxgauge.stats.figures import failure_count
from voxgauge.stats.groups import Regression
from voxgauge.stats.intervals import Mask
from voxgauge.wording import are, counted, in_words, mid_sentence

_LISTED = 3  # systems or groups in a sentence


def who_leads(
    board: Board, primary: Column | None, baseline: str | None, too_damaged: Mapping[str, float]
) -> str:
    """Return the verdict's first sentence, without its full stop."""
    deciding = [primary] if primary else [column for column in board.metrics if column.decides]
    scored = [r for r in board.rows if all(r.cells[c.name].value is not None for c in deciding)]
    candidates = board._replace(rows=tuple(scored) or board.rows)
    lead = _lead(candidates, deciding, {} if primary else too_damaged)
    if baseline and (changes := _against(baseline, board, deciding)):
        lead += f" ({changes})"
    return lead


def overall_verdict(
    lead: str,
    behind: Iterable[str],
    board: Board,
    regressions: Sequence[Regression],
    too_damaged: Mapping[str, float],
    partial: Sequence[str],
) -> str:
    """Add to the sentence on who leads a second one, on who is clearly behind and on what.

    `too_damaged` are the systems with too many severely damaged clips. `partial` lack some clips.
    """
    clauses = [*behind, *_losses_in_groups(regressions)]
    for name, count in list(too_damaged.items())[:_LISTED]:
        clauses.append(f"{name} has {count:g} severely damaged clips")
    if failing := [f"{counted(r.n_failed, 'clip')} of {r.name}" for r in board.rows if r.n_failed]:
        clauses.append(f"{in_words(failing, _LISTED)} failed")
    if partial:
        clauses.append(f"clips are missing from {in_words(sorted(partial), _LISTED)}")
    rest = "; ".join(clauses)
    if rest.startswith("clips are"):  # Other clauses start with a name, which keeps its case.
        rest = "C" + rest[1:]
    return f"{lead}. {rest}." if rest else f"{lead}."


def _lead(board: Board, deciding: Sequence[Column], too_damaged: Mapping[str, float]) -> str:
    """Say which system ranks first, whether others are tied with it, and why it leads."""
    first = board.rows[0]
    scope = f"on {_titles(deciding)}" if len(deciding) == 1 else "overall"
    if not board.tested:
        return f"With {counted(board.n, 'item')}, there are too few texts to tell the systems apart"
    tied = [r for r in board.rows if not r.behind_on(deciding) and r.name not in too_damaged]
    if first not in tied:
        reason = _advantage(first, board.rows[1], deciding) if len(board.rows) > 1 else ""
        reason = reason or "the best balance of figures"
        return f"No system is best on everything, but {first.name} ranks first, with {reason}"
    if len(tied) == 1:
        return f"{first.name} is best {scope}"
    if len(tied) == len(board.rows):
        tie = f"No system is clearly better than another {scope}"
    else:
        tie = f"{in_words([row.name for row in tied], _LISTED + 1)} are tied for best {scope}"
    if reason := _advantage(first, tied[1], deciding):
        return f"{tie}, and the tie leans to {first.name}, with {reason}"
    if reason := _advantage(tied[1], first, deciding):
        return f"{tie}. {tied[1].name} ranks just after {first.name}, but has {reason}"
    if all(first.cells[c.name].value == tied[1].cells[c.name].value for c in deciding):
        return tie
    return f"{tie}, and the gaps between the first two are too small to matter"


def _advantage(row: Row, rival: Row, columns: Sequence[Column]) -> str:
    """Name the figure that does most to put a system before its rival.

    An example is "lower WER than old (2% against 5%)". It is empty if no gap is large enough.
    """

    def lead_on(column: Column) -> float:
        own, theirs = row.cells[column.name].value or 0, rival.cells[column.name].value or 0
        return round((theirs - own) * column.sign, 9)

    def importance(column: Column) -> tuple[bool, bool, float]:
        is_clear = column in rival.behind_on(columns)
        gain = preference(row, column) - preference(rival, column)
        return is_clear and column.role == "fault", is_clear, gain

    ahead = [column for column in columns if lead_on(column) > column.smallest_difference]
    if not ahead:
        return ""
    column = max(ahead, key=importance)
    own, theirs = (column.format(one.cells[column.name].value) for one in (row, rival))
    return f"{column.better} {_titles([column])} than {rival.name} ({own} against {theirs})"


def who_is_behind(board: Board) -> Iterator[str]:
    """Say who is clearly behind the best. Systems that lose on the same columns go together."""
    losers: dict[str, list[str]] = defaultdict(list)
    for row in board.rows:
        if behind := row.behind_on(board.metrics):
            losers[_titles(behind)].append(row.name)
    for titles, names in list(losers.items())[: _LISTED + 1]:
        yield f"{are(names, _LISTED)} clearly behind on {titles}"
    if rest := [name for names in list(losers.values())[_LISTED + 1 :] for name in names]:
        yield f"{are(rest, _LISTED)} also clearly behind"


def _losses_in_groups(regressions: Sequence[Regression]) -> Iterator[str]:
    """Yield a clause for each system that clearly loses in one group.

    It says "is worse" if the overall figures hide that loss, and "falls behind mainly" if not.
    """
    for losses in by_system_and_group(regressions)[:_LISTED]:
        first, titles = losses[0], _titles([loss.metric for loss in losses])
        if first.against_overall:
            yield f"{first.system} is worse in {first.group} on {titles}"
        else:
            yield f"{first.system} falls behind mainly in {first.group} on {titles}"


def by_system_and_group(regressions: Sequence[Regression]) -> list[list[Regression]]:
    """Collect the losses that are of the same system in the same group."""
    losses: dict[tuple[str, str], list[Regression]] = defaultdict(list)
    for regression in regressions:
        losses[regression.system, regression.group].append(regression)
    return list(losses.values())


def _against(baseline: str, board: Board, deciding: Sequence[Column]) -> str:
    """Say which systems are clearly better or worse than the baseline; empty if none is."""
    outcomes: dict[str, list[str]] = {"better": [], "worse": [], "mixed": []}
    for row in board.rows:
        if changes := {row.cells[column.name].against_baseline for column in deciding} - {""}:
            outcomes["mixed" if len(changes) > 1 else changes.pop()].append(row.name)
    said = [f"{are(names, _LISTED)} {outcome}" for outcome, names in outcomes.items() if names]
    return f"against {baseline}: {'; '.join(said)}" if said else ""


def _titles(columns: Sequence[Column]) -> str:
    """List the columns' titles in words, for use inside a sentence."""
    return in_words([mid_sentence(column.title) for column in columns])


def pair_verdict(differences: Sequence[Difference], failed: Mapping[str, Mask]) -> str:
    """Say which of two runs is better, which groups go against that, and how many clips failed."""
    pair = differences[0].first, differences[0].second
    wins: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for difference in differences:
        for group in difference.exceptions:
            wins[group.group, group.better].append(difference.metric)
    sentences = [_pair_result(differences, {name: failed[name].mean() for name in pair})]
    for (title, name), columns in list(wins.items())[:_LISTED]:
        sentences.append(f"In {title}, {name} is better on {_titles(columns)}.")
    if len(wins) > _LISTED:
        sentences.append(f"comparison.json has {len(wins) - _LISTED} more such groups.")
    sentences += [
        f"In {name}, {failure_count(failed[name])}." for name in pair if failed[name].any()
    ]
    return " ".join(sentences)


def _pair_result(differences: Sequence[Difference], share_failed: dict[str, float]) -> str:
    """Return one sentence on which of two runs is better, and on which columns."""
    first, second = differences[0].first, differences[0].second
    wins = {name: [d.metric for d in differences if d.better == name] for name in share_failed}
    if wins[first] and wins[second]:
        return (
            f"{first} is better on {_titles(wins[first])}, and {second} on {_titles(wins[second])}."
        )
    for winner, loser in ((first, second), (second, first)):
        if wins[winner]:
            return f"{winner} is better than {loser} on {_titles(wins[winner])}."
    if share_failed[first] != share_failed[second]:
        fewer, more = sorted(share_failed, key=share_failed.__getitem__)
        return f"{more} has more failed clips than {fewer}."
    if any(difference.exceptions for difference in differences):
        return f"{first} and {second} differ by group."
    if all(difference.identical for difference in differences):
        return f"{first} and {second} score the same on every item."
    if all(difference.p_value is None for difference in differences):
        return f"These items are too few to tell {first} from {second}."
    return f"These items show no clear difference between {first} and {second}."
