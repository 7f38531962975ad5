import io

from rich.console import Console

from voxgauge.report.explain import print_explanation


def explained(text, transcript, lang="en"):
    console = Console(file=io.StringIO(), width=80)
    print_explanation(text, transcript, lang, console=console)
    return console.file.getvalue()


def test_shows_spans_readings_and_the_alignment():
    shown = explained("Dinner at 6:30 costs $50.", "dinner at half past six costs $15")
    assert "6:30" in shown
    assert "six thirty" in shown
    assert "text        dinner at half past six costs fifty   dollars" in shown
    assert "transcript  dinner at half past six costs fifteen dollars" in shown
    assert "Misread money: $50" in shown
    assert "WER 14.3%" in shown


def test_text_is_never_markup_or_an_escape_code():
    console = Console(file=io.StringIO())
    print_explanation("[/b] 5", "[red]", "en", text_normalized="[/bold]\x1b[2J", console=console)
    assert "[/bold]" in console.file.getvalue()
    assert "\x1b" not in console.file.getvalue()


def test_says_when_a_language_has_no_grammar():
    assert "has no grammar" in explained("21 böcker", None, "sv")


def test_shows_what_is_markup():
    shown = explained('[S1] Wait <break time="2s"/> now.', "wait now")
    assert "Markup (speaker): [S1]" in shown
    assert 'Markup (break, 2 s): <break time="2s"/>' in shown
    assert "First reading (2 words): wait now" in shown


def test_shows_a_given_pronunciation():
    shown = explained('I <phoneme ph="ɹɛd">read</phoneme> it.', None)
    assert "Pronunciation of read (ipa): ɹɛd" in shown
