"""Integers in words, from CLDR's rule sets and a language file's variants."""

from functools import cache

import regex
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from voxgauge.text.grammar.schema import Form, Rewrites
from voxgauge.text.grammar.templates import constant, words
from voxgauge.text.lattice import Reading, either
from voxgauge.text.normalise import tidy
from voxgauge.text.rewriting import Rewriter


@cache
def engine(locale: str) -> RbnfEngine:
    return RbnfEngine.for_language(locale)


class Speller:
    def __init__(self, form: Form, locale: str, variants: Rewrites) -> None:
        self._form = form
        self._rulesets = []
        for name in form.rulesets:
            own_locale, _, ruleset = name.rpartition("/")
            self._rulesets.append((engine(own_locale or locale), f"spellout-{ruleset}"))
        self._rewrite = Rewriter(form.rewrite).if_needed
        self._endings = [str.maketrans(endings) for endings in form.endings] or [{}]
        self._variants = [(regex.compile(pattern), say) for pattern, say in variants]
        self._any_variant = regex.compile("|".join(p for p, _ in variants) or "(?!)")

    def __call__(self, value: int) -> "Reading | None":
        if value >= self._form.below:
            return None
        spellings: dict[str, None] = {}
        for rules, ruleset in self._rulesets:
            try:
                spelled = "".join(rules.iter_format_number(value, ruleset))
            except (RbnfError, RecursionError):  # some of CLDR's rule sets have gaps or loops
                continue
            spelled = self._rewrite(tidy(spelled).lower().replace("-", " "))
            if spelled and not any(map(str.isdigit, spelled)):
                spellings |= {spelled.translate(endings): None for endings in self._endings}
        return either(*map(self._with_variants, spellings)) if spellings else None

    def _with_variants(self, spelled: str) -> Reading:
        parts: list[Reading] = []
        at = 0
        for found in self._any_variant.finditer(spelled):
            other = next(
                own.expand(say)
                for pattern, say in self._variants
                if (own := pattern.match(spelled, found.start()))
            )
            parts += [words(spelled[at : found.start()]), either(words(found[0]), constant(other))]
            at = found.end()
        if not parts:
            return words(spelled)
        varied = tuple(filter(None, (*parts, words(spelled[at:]))))
        # A variant inside a compound cuts it up. That is free to match, but is no word count.
        cut = any(
            " " not in spelled[edge - 1 : edge + 1] and spelled[edge] < "\u2e80"
            for found in self._any_variant.finditer(spelled)
            for edge in found.span()
            if 0 < edge < len(spelled)
        )
        return either(words(spelled), varied) if cut else varied
