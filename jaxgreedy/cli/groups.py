"""Groups of options, which commands can share and mypy can check.

Typer wants a function with one parameter for each option. Here a command may take a *group*
instead: a frozen dataclass whose fields are written as typer's parameters are, or are groups
themselves. `--help` lists the options in the order in which they are declared.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any, TypeVar

T = TypeVar("T")


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command that takes groups into one that typer can read.

    Args:
        command: a function whose parameters are groups, ordinary typer parameters, or both.

    Returns:
        A function with one keyword parameter for each option. It builds the groups from its
        arguments, and calls `command` with them.

    Raises:
        ValueError: if two options have the same name.

    >>> from dataclasses import dataclass
    >>> @dataclass(frozen=True)
    ... class Size:
    ...     width: int = 2
    ...     height: int = 3
    >>> def area(size: Size, unit: str = "m2") -> None:
    ...     print(size.width * size.height, unit)
    >>> inspect.signature(expand_groups(area))
    <Signature (*, width: int = 2, height: int = 3, unit: str = 'm2')>
    >>> expand_groups(area)(width=4, height=5, unit="km2")
    20 km2
    """
    options = list(_options_of(command))

    def expanded(**values: Any) -> None:
        _call_with_groups(command, values)

    # Typer reads a command's name, help and options from these four attributes.
    expanded.__name__ = command.__name__
    expanded.__doc__ = command.__doc__
    expanded.__annotations__ = {option.name: option.annotation for option in options}
    expanded.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    return expanded


def _options_of(target: Callable[..., object]) -> Iterator[inspect.Parameter]:
    """List the parameters of a command or a group, with each group replaced by its options."""
    for parameter in inspect.signature(target, eval_str=True).parameters.values():
        if _is_group(parameter):
            yield from _options_of(parameter.annotation)
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _call_with_groups(target: Callable[..., T], values: Mapping[str, Any]) -> T:
    """Call a command, or construct a group, from the values of all the options."""
    arguments = {}
    for name, parameter in inspect.signature(target, eval_str=True).parameters.items():
        if _is_group(parameter):
            arguments[name] = _call_with_groups(parameter.annotation, values)
        else:
            arguments[name] = values[name]
    return target(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return is_dataclass(parameter.annotation)
