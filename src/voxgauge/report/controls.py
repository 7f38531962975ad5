"""Removing the control characters from users' names and texts before they are shown."""

import re

# These characters set the direction of writing. One can make the rest of a line, with its figures,
# run backwards.
_DIRECTION_CONTROLS = "\u202a-\u202e\u2066-\u2069"
_UNSAFE_IN_A_PAGE = re.compile(f"[{_DIRECTION_CONTROLS}]")
_UNSAFE_IN_A_LINE = re.compile(f"[\0-\x1f\x7f-\x9f\u2028\u2029{_DIRECTION_CONTROLS}]")


def harmless(line: str) -> str:
    """Return the line with a space for each line break, escape code or direction control."""
    return _UNSAFE_IN_A_LINE.sub(" ", line)


def harmless_page(html: str) -> str:
    """Return the page with a space for each direction control."""
    return _UNSAFE_IN_A_PAGE.sub(" ", html)
