"""The errors that users see."""

import re

# All control characters but the tab and the line feed, and those that turn the text's direction.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """The input cannot give a right answer. The message names the cause."""


class TooLarge(InputError, MemoryError):
    """The job is past a limit or the memory at hand. The message says what would fit."""


def printable(text: str) -> str:
    r"""Spell out the control characters in users' text, which a terminal would obey.

    >>> print(printable("A\x1b[2J"))
    A\x1b[2J
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
