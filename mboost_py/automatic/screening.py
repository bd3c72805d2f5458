"""Which columns of a raw frame are of use to a model."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from ..data.source import Source
from ..data.values import Factor, Value, Values, is_missing, refuse_ambiguous_text, text_complaint
from ..errors import DataError, listing, warn

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|key|uuid|rowid|rownames|index|row)$|^unnamed: |^id[\W_])|[a-z](Id|ID)$")
_AMOUNT = re.compile(r"(?i)^.$|\)$|time|year|month|week|day|age|period|step|^x\d")
_LEAK, _LEAK_ROWS = 0.98, 20_000


def readable(source: Source, names: list[str]) -> list[str]:
    """The names of the columns that can be read, with a warning about each of the others."""
    with suppress(DataError):  # usually all can be, and one pass is quicker
        source.read(names, slice(None))
        return names
    kept = []
    for name in names:
        try:
            source.read([name], slice(None))
            kept.append(name)
        except DataError as error:
            warn(f"Left out {name!r}. {error}")
    return kept


def usable(keys: Iterable[str], values: Values) -> tuple[list[str], dict[str, str]]:
    """The variables to keep, and a line for the summary about the others."""
    kept: list[str] = []
    by_reason: dict[str, list[str]] = {}
    for key in keys:
        value = values[key]
        refuse_ambiguous_text(value, key)
        if reason := _why_useless(key, value):
            by_reason.setdefault(reason, []).append(key)
            continue
        kept.append(key)
        if complaint := text_complaint(value, key):
            warn(f"autoboost takes {key!r} as a factor. {complaint}")
    for reason, names in by_reason.items():
        warn(f"Left out {listing(names)}: {reason}.")
    left_out = [name for names in by_reason.values() for name in names]
    return kept, {"Left out": ", ".join(left_out)} if left_out else {}


def warn_of_leaks(keys: Iterable[str], values: Values, u: np.ndarray) -> None:
    """Warn of each variable that alone almost determines the response.

    u is the gradient at the start. Sorted by such a variable, each row has almost the u of the one before.
    """
    rows = np.random.default_rng(0).permutation(u.shape[1])[:_LEAK_ROWS]
    ranks = pd.DataFrame(u[:, rows].T).rank().to_numpy().T
    spread = 2 * len(rows) * ranks.var(axis=1).sum()
    for key in keys:
        value = values[key][rows]
        order = np.argsort(value.codes if isinstance(value, Factor) else value, kind="stable")
        if np.sum(np.diff(ranks[:, order]) ** 2) < (1 - _LEAK) * spread:
            warn(
                f"{key!r} alone almost determines the response. If it is derived from the response, or will not be "
                "known when you predict, leave it out."
            )


def counts_rows(key: str, numbers: np.ndarray) -> bool:
    """Whether a variable is the row's number, and its name does not say that it is an amount."""
    return bool(not _AMOUNT.search(key) and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _why_useless(key: str, value: Value) -> str | None:
    """The reason to leave a variable out, or None if it is of use."""
    if not isinstance(value, Factor) and value.ndim > 1:
        return "a matrix. Give its columns one by one, or write a learner such as bols() for it"
    present = value[~is_missing(value)]
    sample = present.codes if isinstance(present, Factor) else present[np.isfinite(present)]
    if not len(sample) or (len(present) == len(value) and sample.min() == sample.max()):
        return "constant or empty"
    if len(sample) < 10:
        return None
    if isinstance(value, Factor):
        is_unique = np.count_nonzero(np.bincount(sample)) > 0.9 * len(sample)
        return (
            "it differs in nearly every row, like an identifier or free text. Convert any dates or numbers"
            if is_unique
            else None
        )
    is_identifier = _IDENTIFIER.search(key) and not (sample % 1).any() and len(np.unique(sample)) == len(sample)
    if is_identifier or counts_rows(key, sample):
        return "it looks like an identifier or the row's number. If it is an amount, write I() around it"
    return None
