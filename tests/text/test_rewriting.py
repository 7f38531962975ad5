"""The one engine behind the language files' replacements and the sound rules."""

from voxgauge.text.rewriting import RuleRewriter, parse_rules


def test_each_rule_sees_the_result_of_the_one_before():
    rewrite = RuleRewriter([("a", "b"), (r"(b)\1", r"\1"), ("[b-d]", "[xyz]")])
    for word, expected in {"abcd": "xyz", "e": "e"}.items():
        assert rewrite(word) == rewrite.if_needed(word) == expected


def test_rules_may_be_written_as_lines():
    source = "# A comment\nph > f\n(?:a\n  |b)$ >\n"
    assert parse_rules(source) == [("ph", "f"), ("(?:a|b)$", "")]
