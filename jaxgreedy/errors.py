"""The errors that users see."""

import re

# All control characters but the tab and the line feed, and those that turn the text's direction.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """The input cannot give a right answer. The message names the cause.

    It is a `ValueError`. The command prints it as one line, and exits with status 1.

    >>> import jaxgreedy as jg
    >>> try:
    ...     jg.place([[1.0, 0.5], [0.5, 1.0]], k=0)
    ... except jg.InputError as error:
    ...     print(error)
    k must be a whole number of at least 1, not 0
    """


class TooLarge(InputError, MemoryError):
    """The job is past a limit or the memory at hand. The message says what would fit.

    It is raised before the memory is taken, so a program can catch it and try a smaller job. It is
    both an `InputError` and a `MemoryError`.

    >>> import jaxgreedy as jg
    >>> try:
    ...     jg.Grid(range(10**5), range(10**5), range(10**5))
    ... except jg.TooLarge:
    ...     print("too many sites")
    too many sites
    """


def printable(text: str) -> str:
    r"""Spell out the control characters in users' text, which a terminal would obey.

    >>> print(printable("A\x1b[2J"))
    A\x1b[2J
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
