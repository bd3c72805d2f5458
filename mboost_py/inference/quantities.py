"""What a contrast compares, as a function of the predictors: the link, the response, or what follows from curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError
from ..families.abilities import Baseline, SurvivalCurves
from ..families.distributions.distribution import Distribution
from ..families.distributions.durations import Duration
from ..families.family import NO_NUISANCE, as_columns
from ..inspection.survival import as_in_baseline
from ..model.model import Model

KINDS = ("response", "link", "survival", "rmst", "incidence")
_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Quantity:
    """One of the `KINDS` of prediction, which has one output or one for each class, cause or parameter."""

    model: Model
    kind: str
    time: float | None
    y: Any  # the response of the refit's rows
    nuisance: np.ndarray  # of the refit

    def __post_init__(self) -> None:
        family, has_time = self.model.description.family, self.kind not in ("response", "link")
        if has_time and not isinstance(family, SurvivalCurves | Duration):
            raise ValueError(f"{family} gives no survival curves, and so no {self.kind}. Use of='response'.")
        if has_time != (self.time is not None):
            raise ValueError(f"of={self.kind!r} {'needs a time=' if has_time else 'takes no time'}.")
        if self.time is not None and self.time <= 0:
            raise ValueError(f"time must be positive, but is {self.time:g}.")
        if self.kind == "survival" and family.competing and not self.model.description.causes:
            raise ValueError("With competing risks, one cause has no survival curve. Use of='incidence'.")

    @property
    def depends_on_training(self) -> bool:
        """Whether it takes more from the training rows than the coefficients."""
        return self._has_baseline or (self.kind != "link" and bool(len(self.nuisance)))

    def names(self, count: int) -> pd.Index:
        """The names of so many outputs."""
        return self.model.description.predictor_names(count)

    def fitted(self, f: np.ndarray, w: np.ndarray) -> Baseline | np.ndarray:
        """The baseline hazard, or else the nuisance parameters, that suit these predictors of the refit's rows."""
        family = self.model.description.family
        if self._has_baseline:
            assert isinstance(family, SurvivalCurves)
            return family.baseline(self.y, self.y.exit, as_columns(f), w)
        if not self.depends_on_training:
            return self.nuisance
        return family.next_nuisance(family.weighted(self.y, w), as_columns(f), w, self.nuisance)

    def of(self, f: np.ndarray, strata: np.ndarray, fitted: Any, steps: int) -> np.ndarray:
        """The values in the shape (outputs, rows). A sum over time takes at most about so many steps."""
        family = self.model.description.family
        if self.time is None:
            if self.model.description.time_varying:
                raise ValueError(
                    "A hazard ratio that varies in time is not a single number. Use of='survival' or 'rmst'."
                )
            if self.kind == "link":
                return f
            if isinstance(family, Distribution):
                return family.law(family.natural(f)).mean()[None]
            return np.atleast_2d(family.mean(as_columns(f), fitted).T)
        times = np.array([self.time])
        if isinstance(fitted, Baseline):
            times = as_in_baseline(self.model, fitted, times)
            self._require_follow_up(fitted, times[0], strata)
        if self.kind == "incidence" and self.model.description.causes:
            return fitted.incidences(times, f.T, strata, steps // 2)[:, 0]  # type: ignore[no-any-return]
        if self.kind != "rmst":
            survival = self._curves(times, f, strata, fitted)
            return survival if self.kind == "survival" else 1 - survival
        edges = self._edges(fitted, steps)
        middles, blocks = edges[:-1] + np.diff(edges) / 2, np.arange(f.shape[1])
        parts = np.array_split(blocks, 1 + len(blocks) * len(edges) // _CELLS)
        return np.hstack([np.diff(edges) @ self._curves(middles, f[:, rows], strata[rows], fitted) for rows in parts])[
            None
        ]

    @property
    def _has_baseline(self) -> bool:
        family = self.model.description.family
        return self.time is not None and isinstance(family, SurvivalCurves) and family.stepwise

    def _curves(self, times: np.ndarray, f: np.ndarray, strata: np.ndarray, fitted: Any) -> np.ndarray:
        family: Any = self.model.description.family
        if not isinstance(fitted, Baseline):
            return family.error.survivor(times, f[0], np.exp(f[1]) if isinstance(family, Duration) else fitted[0])  # type: ignore[no-any-return]
        if not self.model.description.time_varying:
            return family.survival(fitted, times, as_columns(f), strata, NO_NUISANCE)  # type: ignore[no-any-return]
        # The refit's rows are episodes, and each interval of a stratum is a stratum.
        return np.exp(-sum(fitted.cumulative_hazard(times, own, strata * len(f) + k) for k, own in enumerate(f)))

    def _edges(self, fitted: Any, steps: int) -> np.ndarray:
        """The ends of steps from 0 to the time, between which a curve is level or nearly straight."""
        assert self.time is not None
        if not isinstance(fitted, Baseline):
            return self.time * np.linspace(0, 1, steps + 1) ** 2
        jumps = np.unique(fitted.times[(fitted.times > 0) & (fitted.times < self.time)])
        return np.r_[0, jumps[:: 1 + len(jumps) // steps], self.time]

    def _require_follow_up(self, baseline: Baseline, time: float, strata: np.ndarray) -> None:
        assert baseline.ends is not None
        count = len(self.model.description.cuts) + 1
        ends = np.maximum.reduceat(baseline.ends, np.arange(0, len(baseline.ends), count))
        if time > (end := ends[strata].min()):
            raise DataError(f"The time {time:g} is past the follow-up, which ends at {end:g}. Choose an earlier one.")
