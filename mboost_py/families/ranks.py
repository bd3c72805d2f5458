"""Losses that compare survival times in pairs, and so assume no distribution."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import checks
from ..compiled import kernel
from ..errors import DataError, listing
from .abilities import ShiftInvariant
from .censoring import censoring_weights
from .events import right_censored
from .family import BaseFamily, HeldOutRisk, Outcome, Parts, Response
from .log_time_errors import log_times, require_event

_LARGER_FOLDS = "Hold out more rows at a time, or stratify the folds by the event."


@dataclass(frozen=True, repr=False)
class Gehan(ShiftInvariant[Parts]):
    """Gehan's rank loss for an accelerated failure time model (Johnson & Long 2011).

    The response is ``Surv(time, event)``. The predictor is log time up to a constant, which the loss
    cannot identify: only differences between predictions have a meaning. It starts at the largest
    log time, or at 0 if there is an offset. A time of 0 counts as a tenth of the smallest positive one.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboost("Surv(time, cens) ~ horTh", rows, family=mb.Gehan(), mstop=10)
    >>> model.selected
    ['horTh[T.yes]']
    """

    smooth = False
    ranks_times = -1
    ratio = "time ratio"

    def read(self, response: Response, name: str) -> Outcome:
        right_censored(self, response, name)  # which refuses any other kind
        return log_times(self, response, name)

    def weighted(self, y: Parts, w: np.ndarray) -> Parts:
        require_event(self, y[1], w)
        return y

    def start(self, y: Parts, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        return 0.0 if offset.any() else float(y[0][w > 0].max())

    def risk(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        return self.evaluate(y, f, w, s)[0]

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.evaluate(y, f, w, s)[1]

    def evaluate(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        log_time, event = y
        residuals, place = np.unique(log_time - f, return_inverse=True)
        events_below = np.cumsum(np.bincount(place, w * event))
        rows_above = np.cumsum(np.bincount(place, w)[::-1])[::-1]
        total = rows_above[0]
        risk = np.diff(residuals) @ (events_below[:-1] * rows_above[1:])  # each gap, times the pairs that span it
        return float(risk / total), (events_below[place] - event * rows_above[place]) * (w > 0) / total

    def held_out(self, y: Parts, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        if np.count_nonzero(v) < 2 or not v @ y[1] > 0:
            raise DataError(f"{self} needs an event and another row among those held out. {_LARGER_FOLDS}")
        return super().held_out(y, w, v)


class _Pairs(NamedTuple):
    """The rows in use, in order of time. Each is compared with the others from `first` on."""

    rows: np.ndarray
    first: np.ndarray  # where the rows with its own time begin
    later: np.ndarray  # and where they end
    weight: np.ndarray  # of each pair in which it is the earlier row


@dataclass(frozen=True, repr=False)
class Cindex(ShiftInvariant[_Pairs]):
    """Minus a smoothed version of Uno's concordance index (Mayr & Schmid 2014).

    The response is ``Surv(time, event)``, and a larger predictor means longer survival. Weights must be
    0 or 1, so resampling uses subsamples. A step takes time in proportion to events times rows.

    Parameters
    ----------
    sigma : float
        The width of the logistic curve that stands in for "is ranked higher".
    ipcw : 1 or array_like
        Censoring weights, one for each row used. By default `ipc_weights` of the rows in hand: they are
        estimated afresh for each fold's training rows, and for those that it holds out.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("gbsg2")
    >>> model = mb.glmboost("Surv(time, cens) ~ pnodes", rows, family=mb.Cindex(), mstop=10)
    >>> model.selected
    ['pnodes']
    """

    sigma: float = 0.1
    ipcw: Any = 1

    smooth = False
    has_best_step = False
    ranks_times = -1
    risk_is_mean = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "sigma", checks.number("sigma", self.sigma, 0))
        ipcw = checks.numbers("ipcw", self.ipcw)
        if (ipcw < 0).any() or not ipcw.any():
            raise ValueError("ipcw must be 1, or a weight of 0 or more for each row, not all of them 0.")
        object.__setattr__(self, "ipcw", 1 if (ipcw == 1).all() else tuple(ipcw.tolist()))

    @property
    def usual_move(self) -> float:
        return 10 * self.sigma

    @property
    def resampling(self) -> Literal["subsampling"]:
        return "subsampling"

    def without_rows(self) -> tuple[BaseFamily, dict[str, str]]:
        if self.ipcw == 1:
            return self, {}
        return replace(self, ipcw=1), {"ipcw": "given, and not saved"}

    def __repr__(self) -> str:
        return super().__repr__() if self.ipcw == 1 else f"Cindex(sigma={self.sigma}, ipcw=<{len(self.ipcw)} values>)"

    def read(self, response: Response, name: str) -> Outcome:
        time, event = right_censored(self, response, name)
        if self.ipcw != 1 and len(self.ipcw) != len(time):
            raise DataError(
                f"{self} needs one value of ipcw for each of the {len(time)} rows used. "
                "Drop rows with missing values first, or leave ipcw out."
            )
        return Outcome((time, event), codes=event.astype(int))

    def weighted(self, y: Parts, w: np.ndarray) -> _Pairs:
        return self._pairs(y, w, "of positive weight. Check the weights, or stratify the folds.")

    def held_out(self, y: Parts, w: np.ndarray, v: np.ndarray) -> HeldOutRisk:
        pairs = self._pairs(y, v, f"held out. {_LARGER_FOLDS}")
        return lambda f, s: self.risk(pairs, f, v, s)

    def risk(self, y: _Pairs, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> float:
        return self.evaluate(y, f, w, s)[0]

    def ngradient(self, y: _Pairs, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.evaluate(y, f, w, s)[1]

    def evaluate(self, y: _Pairs, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> tuple[float, np.ndarray]:
        slope = np.zeros(len(y.rows))
        u = np.zeros(len(f))
        concordance = _concordance(f[y.rows] / self.sigma, y.first, y.later, y.weight, slope)
        u[y.rows] = slope / self.sigma
        return -concordance, u

    def working_residuals(self, y: _Pairs, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return len(y.rows) * self.sigma**2 * self.ngradient(y, f, w, s)  # u is in units of 1 / (n sigma)

    def _pairs(self, y: Parts, w: np.ndarray, which: str) -> _Pairs:
        other = np.setdiff1d(w, (0, 1))
        if other.size:
            raise DataError(
                f"{self} needs weights of 0 or 1, not {listing(other.tolist(), 3)}. "
                "Leave the weights out, and resample with 'subsampling' or 'kfold'."
            )
        rows = np.flatnonzero(w)
        rows = rows[np.argsort(y[0][rows], kind="stable")]
        time = y[0][rows]
        event = y[1][rows]
        ipcw = censoring_weights(time, event) if self.ipcw == 1 else np.array(self.ipcw)[rows]
        first, later = np.searchsorted(time, time, "left"), np.searchsorted(time, time, "right")
        total = ipcw**2 @ (len(rows) - later + (later - first - 1) / 2)
        if not total > 0:
            raise DataError(f"{self} needs an event and a row that lasts as long among the rows {which}")
        return _Pairs(rows, first, later, ipcw**2 / total)


@kernel
def _concordance(g: np.ndarray, first: np.ndarray, later: np.ndarray, weight: np.ndarray, slope: np.ndarray) -> float:
    """The sum of weight[i] expit(g[j] - g[i]) over the pairs in which j lasts at least as long as i. Ties count half.

    All arrays have the shape (n,), in order of time: see `_Pairs`. The derivatives in g are added to `slope`.
    """
    total, low, high = 0.0, g.min(), g.max()
    narrow = high - low < 600  # then an exponential per row serves all its pairs
    powers = np.empty(len(g))
    for i in range(len(g)):
        powers[i] = np.exp(g[i] - (low + high) / 2)
    for i in range(len(g)):
        if weight[i] == 0:
            continue
        agreement = pull = 0.0
        for j in range(first[i], len(g)):
            if j == i:
                continue
            share = weight[i] if j >= later[i] else weight[i] / 2
            if narrow:
                own, other = powers[i], powers[j]
            else:
                e = np.exp(-abs(g[j] - g[i]))
                own, other = (e, 1.0) if g[j] > g[i] else (1.0, e)
            inverse = 1 / (own + other)
            agreement += share * other * inverse
            change = share * (other * inverse) * (own * inverse)
            slope[j] += change
            pull += change
        slope[i] -= pull
        total += agreement
    return total
