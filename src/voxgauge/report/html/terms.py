"""The sentences with which a page explains its figures, its protocol and its labels."""

from collections.abc import Iterable, Iterator

from voxgauge.records.setup import Column, Setup
from voxgauge.wording import in_words

FAILED_CLIP = "The clip could not be scored. It stays in the figures, with the worst values."
# What each tag on a wrong word means. These follow the rules in metrics/wer/blame.py.
BLAME_RULES = {
    "all": "missed by every recogniser",
    "some": "missed by several recognisers, but not by all",
    "one": "missed by only one of the recognisers",
    "human": "missed by every recogniser in the human recording too",
}
# What the rows mean that a similarity is shown against, by their titles.
SCALE_MEANINGS = {
    "Different speakers": "what the voice prompts of two different people score",
    "Same speaker": "what two voice prompts of the same person score",
}
_NO_EXPLANATION = (
    "No explanation is stored for this figure. "
    "If the run is from an older voxgauge, “voxgauge rescore” adds one."
)
_MODEL_JOBS = {
    "asr": "the transcripts",
    "speaker": "speaker similarity",
    "mos": "predicted MOS",
    "aesthetics": "predicted ratings of the sound",
}
_OTHER_MODELS = "other models than the protocol's: "


def meaning(column: Column) -> str:
    """Return what a column measures, which is the first line of its `about`."""
    return column.about.partition("\n")[0] or _NO_EXPLANATION


def rules(column: Column) -> list[str]:
    """Return the rules by which a column is counted, which are the other lines of its `about`."""
    return column.about.splitlines()[1:]


def models(setup: Setup) -> str:
    """Return a phrase that names the run's models and their jobs, or "" if it has none."""
    labels_by_kind: dict[str, list[str]] = {}
    for metric in setup.metrics:
        for model in metric.models:
            labels = labels_by_kind.setdefault(model.kind, [])
            if model.label not in labels:
                labels.append(model.label)
    uses = [
        f"{in_words(labels)} for {_MODEL_JOBS.get(kind, kind)}"
        for kind, labels in labels_by_kind.items()
    ]
    return "; ".join(uses)


def spelled_out(labels: Iterable[str]) -> Iterator[str]:
    """Yield the labels of a run, with the short one about other models as a fuller phrase."""
    for label in labels:
        before, is_about_models, names = label.partition(_OTHER_MODELS)
        if is_about_models:
            yield f"{before}scored with {names}, which the protocol does not use"
        else:
            yield label
