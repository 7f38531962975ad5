"""The subcommand `voxgauge explain`."""

from pathlib import Path
from typing import Annotated

from voxgauge.cli.flags import MAY_START_WITH_HYPHEN
from voxgauge.cli.shared import app, console
from voxgauge.errors import InputError


@app.command(sort_key=5)
def explain(
    text: Annotated[str, MAY_START_WITH_HYPHEN],
    transcript: Annotated[str | None, MAY_START_WITH_HYPHEN] = None,
    *,
    lang: str | None = None,
    text_normalized: str = "",
    lexicon: Path | None = None,
) -> None:
    """Show a text's accepted readings, and how a transcript aligns with them.

    Args:
        text: What the system was asked to say.
        transcript: A recogniser's transcript of the speech.
        lang: The language of the text, such as en.
        text_normalized: A further accepted reading of the whole text.
        lexicon: A file of your own readings for names and brands.
    """
    from voxgauge.report.explain import print_explanation
    from voxgauge.text import Lexicon

    if not lang:
        raise InputError("Say which language the text is in, for example --lang en.")
    print_explanation(
        text,
        transcript,
        lang,
        text_normalized=text_normalized,
        lexicon=Lexicon.load(lexicon) if lexicon else None,
        console=console(),
    )
