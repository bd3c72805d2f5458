"""What a family's predictor says about the response. Scores, residuals and tables ask this; no engine does."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class ResponseScale(ABC):
    """The part of a family that relates its predictor to the response, for scores, residuals and tables."""

    @abstractmethod
    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray: ...

    def expected(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """What the observed response is compared with."""
        return self.mean(f, s)

    def log_probabilities(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """A column per class. A family that can keeps them apart where the probabilities round to 0 and 1."""
        p = self.mean(f, s)
        return np.log(np.maximum(p if p.ndim == 2 else np.column_stack([1 - p, p]), np.finfo(float).tiny))

    def glm(self, s: np.ndarray) -> Any:
        """The family of statsmodels that has the same variance and deviance, if there is one."""
        return None

    @property
    def ratio(self) -> str | None:
        """What the exponential of a difference in f is called, if it has a meaning."""
        return None

    @property
    def quantile(self) -> float | None:
        """Which quantile f is, if it is one."""
        return None

    @property
    def quantiles(self) -> tuple[float, ...]:
        """Which quantile each predictor is, if there are several."""
        return ()

    def rearranged(self, f: np.ndarray) -> np.ndarray:
        """The predictors as they are reported, given a row for each. Quantiles are sorted, so that they never cross."""
        return np.where(np.isnan(f).any(axis=0), np.nan, np.sort(f, axis=0)) if self.quantiles else f

    @property
    def ranks_times(self) -> int:
        """1 if a larger f means an earlier event, and -1 if a later one."""
        return 0

    @property
    def competing(self) -> bool:
        """Whether the status of a survival response names one among several causes of failure."""
        return False

    @property
    def has_mean(self) -> bool:
        """Whether `mean` is on the scale of the response, and no mere score."""
        return True

    @property
    def estimates_mean(self) -> bool:
        """Whether the loss is least at the expected response, and not at a quantile or an expectile."""
        return self.has_mean and not (self.quantile or self.quantiles)

    @property
    def has_probabilities(self) -> bool:
        return False

    @property
    def counts_events(self) -> bool:
        """Whether the response is a count, so that an offset is the log of an exposure."""
        return False

    @property
    def has_totals(self) -> bool:
        """Whether the response is a count or an amount whose mean is predicted, so that totals can be compared."""
        return False

    def exposure(self, offset: np.ndarray) -> np.ndarray:
        """The exposure for each unit of weight, from the offset of the first predictor."""
        return np.exp(offset) if self.has_totals else np.ones(len(offset))

    @property
    def risk_is_mean(self) -> bool:
        """Whether the risk is divided by the weights already."""
        return False

    @property
    def takes_offset(self) -> bool:
        return True

    @property
    def least(self) -> float:
        """A lower bound of the response."""
        return -np.inf


def statsmodels_family(name: str, **arguments: float) -> Any:
    """The GLM family of statsmodels that has this name. statsmodels is imported only now, since that is slow."""
    from statsmodels.genmod import families

    return getattr(families, name)(**arguments)
