"""The distributions of some rows. Arguments broadcast against the rows, which are the last axis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import DataError
from ...special import log_expit

# A rule for integrals over (0, 1) whose nodes crowd at both ends (Takahasi & Mori 1974), so poles there do no harm.
_SPACING = 1 / 8
_T = np.arange(-28, 29)[:, None] * _SPACING
NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_T)))
NODE_WEIGHTS = _SPACING * np.pi * np.cosh(_T) * NODES * NODES[::-1]


class Law(ABC):
    """The fitted distributions of the rows' responses, with the methods of a frozen distribution of SciPy."""

    on_integers = False

    @abstractmethod
    def logpdf(self, x: np.ndarray) -> np.ndarray:
        """At an atom, the log of its probability."""

    @abstractmethod
    def cdf(self, x: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def sf(self, x: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def ppf(self, q: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def mean(self) -> np.ndarray: ...

    @abstractmethod
    def variance(self) -> np.ndarray: ...

    def logsf(self, x: np.ndarray) -> np.ndarray:
        return np.log(self.sf(x))

    def atom(self, x: np.ndarray) -> np.ndarray:
        """The probability of exactly x."""
        return np.exp(self.logpdf(x)) if self.on_integers else np.zeros(np.shape(x))


class Frozen(Law):
    """A frozen distribution of SciPy. That gives NaN for some moments that do not exist, which are infinite here."""

    def __init__(self, frozen: Any) -> None:
        self.frozen = frozen
        self.on_integers = hasattr(frozen, "logpmf") and not hasattr(frozen.dist, "pdf")

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        return self.frozen.logpmf(x) if self.on_integers else self.frozen.logpdf(x)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self.frozen.cdf(x)

    def sf(self, x: np.ndarray) -> np.ndarray:
        return self.frozen.sf(x)

    def logsf(self, x: np.ndarray) -> np.ndarray:
        return self.frozen.logsf(x)

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return np.maximum(self.frozen.ppf(q), self.frozen.support()[0])  # for counts, SciPy's is -1 at q = 0

    def mean(self) -> np.ndarray:
        return self._moment(self.frozen.mean())

    def variance(self) -> np.ndarray:
        return self._moment(self.frozen.var())

    def _moment(self, values: np.ndarray) -> np.ndarray:
        is_valid = ~np.isnan(self.frozen.support()[0])
        return np.where(np.isnan(values) & is_valid, np.inf, values)


class LogLogistic(Frozen):
    """The log-logistic distribution. It is SciPy's, but for the tails, which that rounds to 0."""

    def __init__(self, mu: np.ndarray, sigma: np.ndarray) -> None:
        from scipy import stats

        super().__init__(stats.fisk(1 / sigma, scale=np.exp(mu)))
        self.mu, self.sigma = mu, sigma

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        inside, z = (x > 0) & (x < np.inf), self._z(x)
        return np.where(inside, log_expit(z) + log_expit(-z) - np.log(self.sigma * np.where(inside, x, 1)), -np.inf)

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return np.exp(log_expit(self._z(x)))

    def sf(self, x: np.ndarray) -> np.ndarray:
        return np.exp(self.logsf(x))

    def logsf(self, x: np.ndarray) -> np.ndarray:
        return log_expit(-self._z(x))

    def _z(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return (np.log(np.maximum(x, 0)) - self.mu) / self.sigma


@dataclass(frozen=True)
class ExtraZeros(Law):
    """The mixture that is 0 with probability `p`, and otherwise follows the distribution `base`."""

    p: np.ndarray
    base: Law

    @property
    def on_integers(self) -> bool:  # type: ignore[override]
        return self.base.on_integers

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        return np.where(x == 0, np.log(self.atom(x)), np.log1p(-self.p) + self.base.logpdf(x))

    def cdf(self, x: np.ndarray) -> np.ndarray:
        return self.p * (x >= 0) + (1 - self.p) * self.base.cdf(x)

    def sf(self, x: np.ndarray) -> np.ndarray:
        return self.p * (x < 0) + (1 - self.p) * self.base.sf(x)

    def ppf(self, q: np.ndarray) -> np.ndarray:
        return self.base.ppf(np.maximum(q - self.p, 0) / (1 - self.p))

    def mean(self) -> np.ndarray:
        return (1 - self.p) * self.base.mean()

    def variance(self) -> np.ndarray:
        return (1 - self.p) * (self.base.variance() + self.p * self.base.mean() ** 2)

    def atom(self, x: np.ndarray) -> np.ndarray:
        return self.p * (x == 0) + (1 - self.p) * self.base.atom(x)


class DensityOnly(Law):
    """The distribution of a user's family that gives nothing but its log-density."""

    def __init__(self, logpdf: Any, family: object) -> None:
        self._logpdf, self._family = logpdf, family

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        return self._logpdf(x)

    def _refuse(self, *x: np.ndarray) -> np.ndarray:
        raise DataError(
            f"{self._family} has only a logpdf, but this method needs the whole distribution. Pass distribution= to "
            "FamilyLSS."
        )

    cdf = sf = ppf = mean = variance = _refuse  # type: ignore[assignment]
