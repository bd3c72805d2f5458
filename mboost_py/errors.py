"""The package's errors and warnings, and the wording that they share."""

import difflib
import inspect
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

import numpy as np


class FormulaError(ValueError):
    """A formula cannot be read, or asks for something that does not exist."""


class DataError(ValueError):
    """The data cannot be used as they are."""


class BoostWarning(UserWarning):
    """The call gave a result, but it may not be the one that was intended."""


_withheld: ContextVar[list[str] | None] = ContextVar("withheld", default=None)


@contextmanager
def silenced() -> Iterator[list[str]]:
    """A context in which this thread issues no BoostWarning. It gives a list that collects their messages."""
    messages: list[str] = []
    token = _withheld.set(messages)
    try:
        yield messages
    finally:
        _withheld.reset(token)


def warn(message: str) -> None:
    """Issue a BoostWarning that points at the caller's own line."""
    if (messages := _withheld.get()) is not None:
        messages.append(message)
        return
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("mboost_py.", "contextlib")):
        frame = frame.f_back
        level += 1
    warnings.warn(message, BoostWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 6) -> str:
    """The first few items, quoted and joined by commas, for a message."""
    shown = [_clip(repr(_as_typed(item))) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def nearest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices closest to a name that was not found."""
    choices = list(choices)
    if alike := [choice for choice in choices if folded(choice) == folded(name)]:
        return f"Did you mean {listing(alike)}? It differs only in spaces or letter case, or in how it is typed."
    is_number = re.fullmatch(r"-?\d*\.?\d+", name[:200])  # a number with like digits is no misspelling
    if not is_number and (close := difflib.get_close_matches(name[:200], choices)):
        return f"Did you mean {listing(close)}?"
    return f"Choose from {listing(choices, 12)}." if choices else "There is nothing to choose from."


def folded(text: str) -> str:
    """The text without the differences that people overlook: spaces, letter case and Unicode forms."""
    return "".join(unicodedata.normalize("NFKC", text).split()).strip("\ufeff").rstrip(".").casefold()


def _as_typed(item: object) -> object:
    return item.item() if isinstance(item, np.number | np.bool_ | np.str_) else item


def _clip(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
