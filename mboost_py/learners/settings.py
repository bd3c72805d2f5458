"""What all penalised learners do with their df, lambda and size."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeGuard, runtime_checkable

import numpy as np
from scipy import sparse

from .. import checks, limits
from ..errors import warn
from ..linalg.smoothing import Penalty, Smoother

UNSET = object()  # a df that was not written, as distinct from df = NULL

Numeric: TypeAlias = float | Sequence[float] | np.ndarray  # what a setting such as `knots` ought to be


@runtime_checkable
class ArrayOrTable(Protocol):
    """An array or a table of any library."""

    @property
    def ndim(self) -> int: ...


def has_entries(setting: Numeric) -> TypeGuard[Sequence[float]]:
    """Whether it is a vector or a matrix, as against a single value."""
    return np.ndim(setting) > 0


def dense_matrix(name: str, given: object) -> np.ndarray:
    """A matrix of finite numbers, from a dense or a sparse one."""
    if isinstance(given, sparse.sparray | sparse.spmatrix):
        given = given.toarray()
    return checks.numbers(name, given, 2)


def penalty(
    matrix: np.ndarray, nullity: int, df: object, lam: object, default_df: float | None, prefer: str
) -> Penalty:
    """Build a `Penalty` from a learner's df and lambda as they were written.

    A lambda overrides the default df. If both are written, the one named by `prefer` wins, as in R.
    """
    if df is UNSET and lam is None:
        return Penalty(matrix, nullity, default_df, is_default=True)
    if df is not None and df is not UNSET and (lam is None or prefer == "df"):
        return Penalty(matrix, nullity, df=checks.number("df", df, 0))
    return Penalty(matrix, nullity, lam=0.0 if lam is None else checks.number("lambda", lam, 0, ends="[)"))


def check_width(width: float, limit: int = limits.BASIS) -> None:
    """Refuse a learner with more coefficients than the limit."""
    if width > limit:
        raise ValueError(
            f"This learner would have {width:,.0f} coefficients, over the limit of {limit:,}. "
            "Use fewer knots or levels."
        )


def check_df_is_attainable(penalty: Penalty) -> None:
    """Refuse fewer df than the unpenalised polynomial of a spline has, and warn of just as many."""
    if penalty.df is None or penalty.df > penalty.nullity:
        return
    free = f"{penalty.nullity} df of this learner are unpenalised"
    if penalty.df < penalty.nullity:
        raise ValueError(
            f"df = {penalty.df:g} is too small: {free}. The smallest that works is df = {penalty.nullity}, and more "
            "is needed for a curve. Raise df, or use center = TRUE to remove the unpenalised part."
        )
    warn(f"With df = {penalty.df:g} a spline is only a polynomial, since {free}. Raise df, or use center = TRUE.")


def review(name: str, penalty: Penalty, smoother: Smoother) -> None:
    """Warn if the data did not allow the df that was asked for."""
    if penalty.df is None or penalty.is_default or abs(smoother.df - penalty.df) < 1e-4:
        return
    if smoother.df < penalty.df:
        warn(f"{name}: df = {penalty.df:g} is more than the data allow ({smoother.rank}), so it is not penalised.")
    else:
        warn(
            f"{name}: df = {penalty.df:g} is less than its unpenalised part, so it has {smoother.df:.3g} df. Raise df."
        )
