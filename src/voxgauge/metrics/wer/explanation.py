"""The rules by which a run's WER is counted, as sentences for the reader of its report."""

from collections.abc import Iterator, Sequence

from voxgauge.records.setup import ModelUsed
from voxgauge.text import TextRules, language_note, match
from voxgauge.text.codes import language_name
from voxgauge.text.sounds.accent import sound_data
from voxgauge.transcription.settings import WerSettings
from voxgauge.wording import in_words

_MOST_LANGUAGES = 6  # named in one sentence
# One word in each language that some text rules count by character. Scoring the word shows whether
# the run's rules do so.
_SAMPLE_WORDS = {
    "bo": "བོད",
    "fa": "فارسی",
    "ja": "日本",
    "km": "ខ្មែរ",
    "ko": "한국",
    "lo": "ລາວ",
    "my": "မြန်မာ",
    "th": "ไทย",
    "yue": "粵語",
    "zh": "中文",
}
_REFERENCES = {
    "text": "The text counts exactly as written, so “forty-five” for “45” is an error.",
    "normalized_only": "An item's normalised text counts if it has one, and else its text.",
    "normalized": "Either the text as written or its normalised form is accepted.",
    "table": "Each reading that the benchmark lists for a number or a name is accepted.",
}


def wer_rules(
    settings: WerSettings,
    recognisers: Sequence[ModelUsed],
    languages: Sequence[str],
    *,
    has_lexicon: bool,
) -> Iterator[str]:
    """Yield one sentence for each rule that applies to the headline WER of this run."""
    rules = settings.rules[settings.headline]
    if recognisers:
        yield _which_transcript_counts(settings, recognisers, languages)
    if by_character := [lang for lang in languages if _counts_characters(lang, rules)]:
        yield f"In {_named(by_character)}, each character counts as a word."
    if rules.accept == "readings":
        yield from _accepted_readings(languages)
        if has_lexicon:
            yield "The readings in this run's lexicon are accepted."
    else:
        yield _REFERENCES[rules.accept]
    if rules.normalise == "voxgauge":
        yield "Capital letters, punctuation and markup are ignored."
    else:
        yield f"Text and transcript are first normalised as the {rules.normalise} scorer does it."
    if rules.cap:
        yield about_the_cap(rules)


def about_the_cap(rules: TextRules) -> str:
    """Return a sentence on the limit to an item's WER, or "" if the rules have no limit."""
    if not rules.cap:
        return ""
    return f"In the mean, an item counts as at most {rules.cap:.0%}; in the pooled rate, in full."


def _which_transcript_counts(
    settings: WerSettings, recognisers: Sequence[ModelUsed], languages: Sequence[str]
) -> str:
    """Return a sentence that names the recognisers, and says which one counts for a clip."""
    labels = in_words([recogniser.label for recogniser in recognisers])
    if len(recognisers) == 1:
        return f"The transcripts are from {labels}."
    listed = [settings.recognisers(lang) for lang in languages]
    is_one_for_each_language = all(len(names) == 1 for names in listed)
    used = {recogniser.name for recogniser in recognisers}
    if is_one_for_each_language and used == {names[0] for names in listed}:
        return f"The transcripts are from {labels}: one recogniser for each language."
    best = "better" if len(recognisers) == 2 else "best"
    return (
        f"The {best} of {len(recognisers)} recognisers ({labels}) counts: "
        "for each clip, the one with the lowest WER."
    )


def _counts_characters(lang: str, rules: TextRules) -> bool:
    """Whether these rules count each character of the language as a word."""
    if lang not in _SAMPLE_WORDS:
        return False
    literal = TextRules(normalise=rules.normalise, accept="text")
    return match(_SAMPLE_WORDS[lang], "", lang, literal).words.length > 1


def _accepted_readings(languages: Sequence[str]) -> Iterator[str]:
    """Yield what our own rules accept. They do not cover every language in full."""

    def where(covered: Sequence[str]) -> str:
        """Return a phrase such as " in English", or "" if all the run's languages are covered."""
        return "" if len(covered) == len(languages) else f" in {_named(covered)}"

    if with_grammar := [lang for lang in languages if not language_note(lang)]:
        yield (
            f"Every usual way to say a number, date or abbreviation is accepted"
            f"{where(with_grammar)}, such as “forty-five” for “45”."
        )
    # Cantonese has a dictionary of sounds, and no file of rules.
    if with_sounds := [lang for lang in languages if lang == "yue" or sound_data(lang)]:
        yield (
            f"Homophones (words that sound the same) are accepted{where(with_sounds)}, "
            "such as “there” for “their”."
        )


def _named(languages: Sequence[str]) -> str:
    return in_words([language_name(lang) for lang in languages], _MOST_LANGUAGES)
