"""Standard errors of any scores, from the way in which they vary between random parts of the rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import special
from ..errors import BoostWarning, DataError
from .observed_and_predicted import ScoredPredictions
from .survival_scores import SurvivalPredictions

_MANY_ROWS, _MANY_UNITS = 20_000, 1000  # from here on, a batch is large enough to be scored by itself
_PARTS, _PARTS_OF_MANY_ROWS, _BATCHES = 50, 20, 40


@dataclass(frozen=True, eq=False)
class Deviations:
    """For each entry, a table with a row per part and a column per score, whose squares sum to the score's variance.

    All entries have the same parts, so the difference of two tables is that of the paired differences.
    """

    tables: list[pd.DataFrame]
    method: str

    def margin(self, deviations: pd.DataFrame, level: float) -> pd.Series:
        """Half the width of the interval of each score."""
        return special.stdtrit(len(deviations) - 1, (1 + level) / 2) * (deviations**2).sum(skipna=False) ** 0.5


def deviations_of(
    entries: Sequence[ScoredPredictions],
    units: Sequence[np.ndarray],
    values: Sequence[pd.Series],
    rng: np.random.Generator,
) -> Deviations:
    """Split the independent units at random, and score the parts.

    For each entry, `units` numbers the unit of each row from 0, and `values` has its scores on all rows.
    """
    count = int(units[0].max()) + 1
    if count < 2:
        raise DataError("An interval needs at least two independent rows or groups. Give more.")
    order, has_many_rows = rng.permutation(count), len(units[0]) >= _MANY_ROWS
    drawn = [(scored, order[own]) for scored, own in zip(entries, units, strict=True)]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", BoostWarning)
        if has_many_rows and count >= _MANY_UNITS and not any(map(_has_small_strata, entries)):
            tables = [_of_batches(scored, own % _BATCHES) for scored, own in drawn]
            lost = (table.isna().any() & own.notna() for table, own in zip(tables, values, strict=True))
            if not any(names.drop("loss", errors="ignore").any() for names in lost):  # as with a rare class
                return Deviations(tables, f"spread of {_BATCHES} batches")
        parts = min(count, _PARTS_OF_MANY_ROWS if has_many_rows else _PARTS)
        tables = [_of_jackknife(scored, own % parts, parts) for scored, own in drawn]
        return Deviations(tables, f"jackknife over {parts} parts")


def _of_jackknife(scored: ScoredPredictions, part: np.ndarray, parts: int) -> pd.DataFrame:
    """The delete-a-group jackknife (Kott 2001)."""
    scores = pd.DataFrame([scored.taken(np.flatnonzero(part != k)).scores() for k in range(parts)], dtype=float)
    return (scores - scores.mean()) * np.sqrt((parts - 1) / parts)


def _of_batches(scored: ScoredPredictions, batch: np.ndarray) -> pd.DataFrame:
    """The score of all rows is nearly the weighted mean of those of independent batches."""
    scores = pd.DataFrame([scored.taken(np.flatnonzero(batch == k)).scores() for k in range(_BATCHES)], dtype=float)
    shares = np.bincount(batch, scored.w) / scored.w.sum()
    return (scores - shares @ scores).mul(shares, axis=0) * np.sqrt(_BATCHES / (_BATCHES - 1))


def _has_small_strata(scored: ScoredPredictions) -> bool:
    """Whether a batch would leave too few pairs of rows within a stratum."""
    return isinstance(scored, SurvivalPredictions) and len(scored.w) < _MANY_UNITS * (scored.stratum.max() + 1)
