"""Spells integers in words, with CLDR's rule sets and the variants from a language file."""

from functools import cache

import regex
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from voxgauge.text.grammar.schema import NOWHERE, NumberForm, Rewrites
from voxgauge.text.grammar.templates import fixed_reading, words_reading
from voxgauge.text.lattice import Reading, either
from voxgauge.text.normalise import tidy
from voxgauge.text.rewriting import RuleRewriter

_FIRST_CJK_CHARACTER = "\u2e80"


@cache
def rbnf_engine(locale: str) -> RbnfEngine:
    """Return the shared engine for a locale's rule-based number formats (RBNF)."""
    return RbnfEngine.for_language(locale)


class IntegerSpeller:
    """Spells integers in one form, such as the ordinal.

    Each of the `variants` is a pattern for a part of a spelling, and what else may be said for it.
    """

    def __init__(self, form: NumberForm, locale: str, variants: Rewrites) -> None:
        self._form = form
        self._rulesets = []
        for name in form.rulesets:
            own_locale, _, ruleset = name.rpartition("/")
            self._rulesets.append((rbnf_engine(own_locale or locale), f"spellout-{ruleset}"))
        self._rewrite = RuleRewriter(form.rewrite).if_needed
        self._endings = [str.maketrans(endings) for endings in form.endings] or [{}]
        self._variants = [(regex.compile(pattern), template) for pattern, template in variants]
        self._any_variant = regex.compile("|".join(pattern for pattern, _ in variants) or NOWHERE)

    def __call__(self, value: int) -> "Reading | None":
        """Return all the ways to say an integer in this form, or None if there is none."""
        if value >= self._form.below:
            return None
        spellings: dict[str, None] = {}  # an ordered set
        for engine, ruleset in self._rulesets:
            try:
                spelled = "".join(engine.iter_format_number(value, ruleset))
            except (RbnfError, RecursionError):  # Some of CLDR's rule sets have gaps or loops.
                continue
            spelled = self._rewrite(tidy(spelled).lower().replace("-", " "))
            if spelled and not any(map(str.isdigit, spelled)):
                spellings |= {spelled.translate(endings): None for endings in self._endings}
        return either(*map(self._with_variants, spellings)) if spellings else None

    def _with_variants(self, spelled: str) -> Reading:
        """Return the reading of one spelling, with a choice wherever a variant applies."""
        matches = list(self._any_variant.finditer(spelled))
        if not matches:
            return words_reading(spelled)
        parts: list[Reading] = []
        copied_up_to = 0
        for match in matches:
            parts.append(words_reading(spelled[copied_up_to : match.start()]))
            parts.append(either(words_reading(match[0]), self._variant_at(spelled, match.start())))
            copied_up_to = match.end()
        parts.append(words_reading(spelled[copied_up_to:]))
        varied = tuple(part for part in parts if part)
        if any(_cuts_word(spelled, edge) for match in matches for edge in match.span()):
            # The pieces of a compound still match it. But the first reading gives the number of
            # words, so the whole compound comes first.
            return either(words_reading(spelled), varied)
        return varied

    def _variant_at(self, spelled: str, start: int) -> Reading:
        """Return the readings of the first variant whose pattern matches at `start`."""
        for pattern, template in self._variants:
            if match := pattern.match(spelled, start):
                return fixed_reading(match.expand(template))
        raise AssertionError("the joined pattern matched, so one of its parts must")


def _cuts_word(spelled: str, offset: int) -> bool:
    """Tell whether an offset lies inside a word. Each CJK character is a word of its own."""
    if not 0 < offset < len(spelled):
        return False
    return " " not in spelled[offset - 1 : offset + 1] and spelled[offset] < _FIRST_CJK_CHARACTER
