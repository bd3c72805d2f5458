"""The likelihood that is refitted, and how its weights are read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..engines.likelihood.scoring import Point, point_at
from ..families.abilities import Scorable, SquaredError
from ..families.counts import NBinomial
from ..families.cox import CoxPH
from ..families.family import BaseFamily
from ..families.glm import GLM
from ..families.positive import GammaReg
from ..inspection.residuals import Residuals
from ..model.fitted import Model


@dataclass(frozen=True, eq=False)
class Likelihood:
    family: BaseFamily
    y: Any  # as the family's `weighted` gives it
    s: np.ndarray
    w: np.ndarray
    offset: np.ndarray
    counts_cases: bool  # if not, a row is one observation, whatever its weight
    evidence: float  # the cases; for classes and times, as many as the rarer outcome is worth

    @classmethod
    def of(cls, model: Model) -> "Likelihood":
        family, training = model.description.family, model.needs_rows("infer")
        if not isinstance(family, Scorable | NBinomial | GammaReg | CoxPH):
            raise ValueError(
                f"infer cannot serve {family}. It takes Gaussian, Binomial, Poisson, NBinomial, GammaReg, CoxPH and "
                "the GLM families of statsmodels. For others, confint describes the shrunken estimate."
            )
        rows, y = training.rows, training.outcome.y
        observed, trials = (y.event, 1.0) if isinstance(family, CoxPH) else Residuals(model).observed()
        are_rates = family.counts_events and bool((observed % 1).any())
        w = rows.given_weights if are_rates else rows.weights
        counts_cases = not are_rates and (rows.counts_cases or bool(np.isin(w, (0, 1)).all()))
        cases = (w if counts_cases else w > 0) * trials
        evidence = cases @ observed if isinstance(family, CoxPH) else cases.sum()
        if family.has_probabilities:
            evidence = 2 * min(cases @ observed, cases @ (1 - observed))
        s = model.additive.nuisance
        return cls(family, family.weighted(y, w), s, w, training.rows.offset, counts_cases, float(evidence))

    @property
    def cases(self) -> float:
        return float(self.w.sum() if self.counts_cases else np.count_nonzero(self.w))

    @property
    def is_quadratic(self) -> bool:
        return isinstance(self.family, SquaredError)

    @property
    def is_dispersed(self) -> bool:
        return bool(self._scorable[0].dispersed)

    @cached_property
    def start(self) -> float:
        return self.family.start(self.y, self.w, self.offset, self.s)

    def at(self, f: np.ndarray) -> Point:
        return point_at(*self._scorable, self.w, f)

    def misfit(self, point: Point) -> float:
        """Minus the log-likelihood at a dispersion of 1, up to a constant."""
        return point.risk / 2 if self.is_quadratic else point.risk

    def refreshed(self, f: np.ndarray) -> "Likelihood":
        """With the best size, if the counts are negative binomial."""
        if not isinstance(self.family, NBinomial):
            return self
        return replace(self, s=self.family.next_nuisance(self.y, f, self.w, self.s))

    @cached_property
    def _scorable(self) -> tuple[Any, Any]:
        ones = np.ones(len(self.w))
        if isinstance(self.family, NBinomial):
            return GLM("NegativeBinomial", "Log", 1 / float(self.s[0])), (self.y[0], ones)
        if isinstance(self.family, GammaReg):
            return GLM("Gamma", "Log"), (np.exp(self.y), ones)
        return self.family, self.y
