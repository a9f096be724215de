"""Checks of the options that are words or plain numbers."""

import math
import numbers
from typing import Any


def word(name: str, given: Any, allowed: tuple[str | None, ...]) -> Any:
    """One of the `allowed` words, in any case. Where None is allowed, "none" means it too."""
    if given is None or isinstance(given, str):
        if given in allowed:
            return given
        lower = given and given.lower()
        if lower in allowed or (lower == "none" and None in allowed):
            return None if lower == "none" else lower
    raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, but got {given!r}.")


def reduction_word(given: Any) -> str | None:
    return word("reduction", given, ("mean", "sum", None))


def number(name: str, given: Any, *, zero: bool = False, at_most: float | None = None) -> float:
    """A positive number, or also 0 with `zero`. It is finite, unless `at_most` is inf."""
    if isinstance(given, (float, int, numbers.Real)):
        value = float(given)
        above = value >= 0 if zero else value > 0
        if above and (value < math.inf if at_most is None else value <= at_most):
            return value
    limit = "" if at_most is None else f", up to {at_most}"
    raise ValueError(
        f"{name} must be a {'non-negative' if zero else 'positive'} number{limit}, but got {given!r}."
    )


def integer(name: str, given: Any, least: int | None = None) -> int:
    if isinstance(given, (int, numbers.Integral)) and not isinstance(given, bool):
        value = int(given)
        if least is None or value >= least:
            return value
    limit = "" if least is None else f" of at least {least}"
    raise ValueError(f"{name} must be an integer{limit}, but got {given!r}.")
