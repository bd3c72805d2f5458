"""What learners do with their settings: df, lambda and size, and those that must suit their variables."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeGuard, runtime_checkable

import numpy as np
import pandas as pd
from scipy import sparse

from .. import checks, limits
from ..data.arguments import require_time_type
from ..data.containers import header_of, positional, positions_by_name, shape_of
from ..errors import warn
from ..formula.recipe import Recipe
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


def warn_of_df(name: str, penalty: Penalty, smoother: Smoother) -> None:
    """Warn if the data did not allow the df that was asked for."""
    if penalty.df is None or penalty.is_default or abs(smoother.df - penalty.df) < 1e-4:
        return
    if smoother.df < penalty.df:
        warn(f"{name}: df = {penalty.df:g} is more than the data allow ({smoother.rank}), so it is not penalised.")
    else:
        warn(
            f"{name}: df = {penalty.df:g} is less than its unpenalised part, so it has {smoother.df:.3g} df. Raise df."
        )


def matched_setting(name: str, given: Any, keys: Sequence[str], recipe: Recipe) -> object:
    """A learner's setting, matched to its variables `keys`.

    A frame of knots or a penalty K is put in their order by its column names. Knots that are times must be of their
    variable's kind.
    """
    if name in ("knots", "K") and len(shape_of(given)) == 2 and header_of(given):
        return _by_name(name, given, keys, recipe)
    for key in keys if name in ("knots", "boundary_knots") else ():
        if time_type := recipe.time_type(key):
            own = given.get(key) if isinstance(given, dict) else given
            require_time_type(name.replace("_", "."), own, repr(key), time_type)
    return given


def _by_name(name: str, frame: Any, keys: Sequence[str], recipe: Recipe) -> object:
    """A frame of knots or a penalty as a matrix, in the order of the variables' columns.

    Knots have a column for each of those. The penalty K has a row for each too.
    """
    if any(key not in recipe.headers and (name == "K" or key in recipe.widths) for key in keys):
        return frame
    wanted = [column for key in keys for column in recipe.headers.get(key, (key,))]
    columns = positions_by_name(name, header_of(frame), wanted)
    matrix = np.asarray(positional(frame))[:, columns]
    if name == "knots" or len(matrix) != len(header_of(frame)):
        return matrix
    labels = header_of(frame.T) if isinstance(frame, pd.DataFrame) else ()
    return matrix[positions_by_name("K.T", labels, wanted) if labels else columns]
