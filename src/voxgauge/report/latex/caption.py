"""The caption of a paper's table. It says all that a reader needs to trust the figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from voxgauge import __version__
from voxgauge.comparison.systems import Comparison
from voxgauge.records.setup import FROM, Column, MetricSetup, ModelUsed
from voxgauge.report.listeners import RATINGS_TEST, has_ratings
from voxgauge.report.tables import columns_of, failure_counts
from voxgauge.report.wording import MOS, NATURALNESS, title_of
from voxgauge.stats.intervals import ALPHA, MIN_TEXTS, sampling_note
from voxgauge.wording import counted, in_words, mid_sentence

BASELINE_MARKS = {"better": "†", "worse": "‡", "": ""}
TEST = "two-sided paired randomisation test over texts, with Holm's correction over the systems"
_MODEL_KINDS = {"asr": "recogniser", "speaker": "speaker model", "mos": "MOS predictor"}
_SYSTEMS_LISTED = 3


def paper_title(column: Column) -> str:
    """Return a column's title. In a paper, a bare "Naturalness" would mean a listening test."""
    if column.name == NATURALNESS:
        return f"Predicted {mid_sentence(column.title)}"
    return title_of(column)


def leaderboard_caption(comparison: Comparison) -> str:
    """Return the caption of the main table as plain text, which is not escaped yet."""
    return " ".join(
        [
            _about_the_data(comparison),
            *_about_the_listeners(comparison),
            *_about_the_models(comparison),
            *_about_the_intervals(comparison),
            *_about_the_marks(comparison),
            *_warnings(comparison),
        ]
    )


def _titles(columns: Sequence[Column]) -> str:
    return in_words([mid_sentence(paper_title(column)) for column in columns])


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _about_the_data(comparison: Comparison) -> str:
    size = counted(comparison.n_texts, "text")
    if comparison.n_items != comparison.n_texts:
        size += f" ({counted(comparison.n_items, 'item')})"
    protocol = comparison.compared[0].setup.protocol_name
    return f"Results on {size}, from voxgauge {__version__} with its {protocol} protocol."


def _about_the_listeners(comparison: Comparison) -> Iterator[str]:
    """Say how many ratings there are and how they were tested, if there are any."""
    if not has_ratings(comparison):
        return
    size, ratings = comparison.size, comparison.ratings
    source = (
        f"{ratings.column.title} comes from {counted(size.ratings, 'rating')} by "
        f"{counted(size.listeners, 'listener')} on {counted(size.texts, 'text')}"
    )
    if ratings.dropped:
        source += f" (we dropped {counted(len(ratings.dropped), 'inattentive listener')})"
    yield f"{source}; its intervals and tests are from a {RATINGS_TEST}."
    if ratings.is_paired:
        yield ratings.column.about


def _about_the_models(comparison: Comparison) -> Iterator[str]:
    """Say which columns are predictions, which models made each, and how errors are averaged."""
    columns = columns_of(comparison)
    predicted = [column for column in columns if column.source in (NATURALNESS, MOS)]
    if predicted:
        verb = "is a model's estimate" if len(predicted) == 1 else "are models' estimates"
        yield _sentence(f"{_titles(predicted)} {verb}, not listeners' ratings")

    metrics = {metric.name: metric for metric in comparison.agreement.metrics}
    metric_of = {column.name: metric for metric in metrics.values() for column in metric.columns}
    columns_by_models = defaultdict(list)
    for column in columns:
        metric = metric_of.get(column.name) or metric_of.get(column.source)
        if metric and (models := _describe_models(metric, metrics)):
            columns_by_models[models].append(column)
    if columns_by_models:
        uses = (f"{models} for {_titles(own)}" for models, own in columns_by_models.items())
        yield f"Models: {'; '.join(uses)}."

    if len(comparison.compared[0].setup.recognisers) > 1 and any(c.counted for c in columns):
        yield "Where several recognisers transcribe a clip, its lowest error rate counts."
    if any(column.counted and column.pooled for column in columns):
        yield "Error rates are pooled over the clips."
    elif any(column.counted for column in columns):
        yield "Error rates are means over the clips."


def _describe_models(metric: MetricSetup, metrics: dict[str, MetricSetup]) -> str:
    """Name a metric's models, and those of the metrics that it is computed from."""
    models = list(metric.models)
    # A metric with flags reads other metrics to find defects, and not to compute its columns.
    if not metric.flags:
        for name, other in metrics.items():
            if FROM + name in metric.signature:
                models += other.models
    names = list(dict.fromkeys(map(_model_name, models)))
    kinds = {_MODEL_KINDS.get(model.kind) for model in models}
    if len(kinds) == 1 and (kind := kinds.pop()):
        return f"the {kind} {names[0]}" if len(names) == 1 else f"the {kind}s {in_words(names)}"
    return in_words(names) if names else ""


def _model_name(model: ModelUsed) -> str:
    """Return a model's name without its revision, or the name of its folder if it is local."""
    path = PurePath(model.name.partition("@")[0])
    return path.name if path.is_absolute() else path.as_posix()


def _about_the_intervals(comparison: Comparison) -> Iterator[str]:
    """Say how the intervals were computed, unless the texts are too few to have any."""
    columns = comparison.automatic_metrics
    if comparison.n_texts < MIN_TEXTS:
        return
    if not columns:
        yield "Brackets hold 95% confidence intervals."
        return
    # `sampling_note` has something to say when the voices are too few to be clusters.
    has_voices = len({item.voice for item in comparison.paired.items if item.voice}) > 1
    by_voice = has_voices and not sampling_note(comparison.paired.items)
    methods = ["jackknife over texts and voices" if by_voice else "jackknife over texts"]
    if any(column.percentile for column in columns):
        methods.append("Woodruff's method for percentiles")
    if bootstrapped := [c for c in columns if not c.per_clip and not c.percentile]:
        methods.append(f"bootstrap for {_titles(bootstrapped)}")
    yield f"Brackets hold 95% confidence intervals ({_scope(comparison)}{'; '.join(methods)})."


def _scope(comparison: Comparison) -> str:
    """Return the words that keep the method of the metrics apart from that of the ratings."""
    return "automatic metrics: " if has_ratings(comparison) else ""


def _about_the_marks(comparison: Comparison) -> Iterator[str]:
    """Say what bold type and the baseline's marks mean, and which test is behind them."""
    if len(comparison.names) < 2:
        return
    if not comparison.leaderboard.tested:
        yield "The texts are too few for a significance test."
        return
    test = f"{_scope(comparison)}{TEST}; " if comparison.automatic_metrics else ""
    yield (
        "Bold marks the best system and any that is not significantly worse "
        f"({test}{ALPHA:.0%} level; negligible differences do not count). "
        "A column in which all systems are tied has no bold."
    )
    if untested := [column for column in columns_of(comparison) if not column.decides]:
        yield _sentence(f"{_titles(untested)} {'is' if len(untested) == 1 else 'are'} not tested")
    if comparison.baseline:
        yield (
            f"{BASELINE_MARKS['better']} marks a figure that is significantly better than that of "
            f"{comparison.baseline}, and {BASELINE_MARKS['worse']} one that is worse."
        )


def _warnings(comparison: Comparison) -> Iterator[str]:
    """Yield what must be said wherever these figures are quoted."""
    board = comparison.leaderboard
    if board.human and board.human.n < board.n:
        yield f"The human recordings cover {board.human.n:,} of the {board.n:,} items."
    failures = [f"{count} in {name}" for name, count in failure_counts(comparison).items()]
    if failures:
        yield f"A failed clip gets the worst score: {in_words(failures, _SYSTEMS_LISTED)}."
    systems_by_label = defaultdict(list)
    for name, run in zip(comparison.names, comparison.compared, strict=True):
        for label in run.labels:
            systems_by_label[label].append(name)
    for label, names in systems_by_label.items():
        is_everyone = len(names) == len(comparison.names)
        whom = "all systems" if is_everyone else in_words(names, _SYSTEMS_LISTED)
        yield f"Note on {whom}: {label}."
