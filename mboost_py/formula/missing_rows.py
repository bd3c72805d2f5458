"""The rows that missing values cost a fit: when that loss is refused, and how it is reported."""

from collections.abc import Mapping

import numpy as np

from ..errors import DataError, warn

_AFFORDABLE = 0.1  # the share of the rows with a response that gaps may cost, unless na_action is stated


def complete_rows(gaps: Mapping[str, np.ndarray], n: int) -> np.ndarray:
    """The mask of the rows in which no variable is missing."""
    keep = np.ones(n, bool)
    for gap in gaps.values():
        keep &= ~gap
    return keep


def missing_counts(gaps: Mapping[str, np.ndarray]) -> dict[str, int]:
    """The number of missing rows of each variable."""
    return {name: int(gap.sum()) for name, gap in gaps.items()}


def require_rows(
    counts: Mapping[str, int], n: int, with_response: int, used: int, na_action: str | None, cure: str
) -> None:
    """Refuse a loss of rows that `na_action` does not allow, or that leaves none.

    A row without a response is no loss, since no model could learn from it.
    """
    if na_action is None and used and with_response - used > _AFFORDABLE * with_response:
        raise DataError(
            f"Missing values in {_counts(counts)} would drop {with_response - used} of the {with_response} rows that "
            f"have a response. {cure}"
        )
    if counts and na_action == "raise":
        raise DataError(f"There are missing values in {_counts(counts)}. Fill them in, or use na_action='omit'.")
    if counts and not used:
        raise DataError(
            f"No rows are left without missing values in {_counts(counts)}. Fill in or leave out those columns. "
            "na_action='omit' cannot help, but 'keep' uses the rows that lack only covariates."
        )
    if n == 0:
        raise DataError("The data have no rows.")


def warn_of_dropped_rows(counts: Mapping[str, int], n: int, used: int, hint: str = "") -> None:
    """Warn that only so many of the n rows are used, if any variable has missing values."""
    if counts:
        warn(f"Dropped {n - used} of {n} rows for missing values in {_counts(counts)}.{hint}")


def _counts(counts: Mapping[str, int]) -> str:
    worst = sorted(counts, key=lambda name: -counts[name])
    return ", ".join(f"{name!r} ({counts[name]})" for name in worst[:10]) + (", ..." if worst[10:] else "")
