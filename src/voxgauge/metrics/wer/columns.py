"""The columns of the WER metric."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from voxgauge.metrics.quarters import quarter_columns
from voxgauge.metrics.wer.explanation import about_the_cap
from voxgauge.records.setup import WER, Column
from voxgauge.transcription.settings import WerSettings

_ABOUT_WER = (
    "Word error rate: the wrong, missing and added words in a speech recogniser's transcript, "
    "as a share of the words of the text."
)
_ABOUT_CER = "Character error rate: the same as WER, but counted in letters instead of words."
_ABOUT_RULES = {
    "normalized_only": "WER against the normalised text of an item that has one, or else its text.",
    "text": "WER against the text exactly as written, so that “forty-five” for “45” is an error.",
    "normalized": "WER against the text as written, or else against its normalised form.",
    "table": "WER against the nearest of the readings that the benchmark lists.",
    "readings": "WER against the nearest acceptable reading, by voxgauge's own rules.",
}
_SPEAKING_RATE = Column(
    "speaking_rate",
    "Speaking rate",
    "words/s",
    limits=(0, None),
    decimals=1,
    about=(
        "The words of the text that are said in a second, from the first sound to the last. "
        "Where WER counts characters, so does this."
    ),
)


def wer_columns(
    settings: WerSettings,
    recognisers: Sequence[str],
    in_tables: Sequence[str],
    rule_sentences: Iterable[str],
    *,
    has_long_clips: bool,
) -> list[Column]:
    """Return the columns for these text rules and recognisers.

    The headline's rule set repeats `wer`, so it has a column only if `in_tables`, the columns of
    the protocol's tables, names it. Each of `rule_sentences` becomes a line of WER's explanation.
    """
    rate = Column(
        WER,
        "WER",
        unit="%",
        better="lower",
        limits=(0, None),
        worst=1.0,
        aggregate=settings.average,
        counted=True,
    )

    def variant(name: str, title: str, about: str) -> Column:
        return replace(rate, name=name, heading=name, title=title, about=about)

    about = "\n".join([_ABOUT_WER, *rule_sentences])
    columns = [
        replace(
            rate, headline=True, role="fault", smallest_difference=0.002, weight=1.0, about=about
        ),
        replace(variant("cer", "CER", _ABOUT_CER), role="fault", smallest_difference=0.001),
    ]
    for name, rules in settings.all_rules.items():
        column = variant(f"wer_{name}", f"WER {name}", _ABOUT_RULES[rules.accept])
        if name not in settings.rules:
            about = f"{column.about} It is not part of the protocol's result."
            columns.append(replace(column, aggregate="pooled", about=about))
        elif name != settings.headline or column.name in in_tables:
            about = f"{column.about} {about_the_cap(rules)}".strip()
            columns.append(replace(column, about=about))
    if len(recognisers) > 1:
        for label in recognisers:
            for rate_name in ("WER", "CER"):
                about = f"{rate_name} of the transcripts from the recogniser {label} alone."
                column = variant(f"{rate_name.lower()}_{label}", f"{rate_name} {label}", about)
                columns.append(replace(column, better=None))
    columns.append(_SPEAKING_RATE)
    if has_long_clips:
        columns += quarter_columns(rate)
    return columns
