"""Links from the predictor f to a probability p, computed so that neither tail is lost to rounding."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..special import betaln, erfcx, expit, exprel, log_expit, log_ndtr, logit, ndtri, stdtr, stdtrit

TwoArrays = tuple[np.ndarray, np.ndarray]
LARGEST_EXPONENT = 300.0  # the square of its exponential is still finite


class Link(Protocol):
    """A link between a probability p and the predictor f."""

    def predictor(self, p: float) -> float: ...

    def logs(self, f: np.ndarray) -> TwoArrays:
        """log p and log(1 - p)."""

    def rates(self, f: np.ndarray) -> TwoArrays:
        """How fast, in f, log p rises and log(1 - p) falls."""


class Logit:
    """The link f = log(p / (1 - p))."""

    def predictor(self, p: float) -> float:
        return float(logit(p))

    def logs(self, f: np.ndarray) -> TwoArrays:
        return log_expit(f), log_expit(-f)

    def rates(self, f: np.ndarray) -> TwoArrays:
        return expit(-f), expit(f)


class Probit:
    """The link whose p is the normal distribution function of f."""

    def predictor(self, p: float) -> float:
        return float(ndtri(p))

    def logs(self, f: np.ndarray) -> TwoArrays:
        return log_ndtr(f), log_ndtr(-f)

    def rates(self, f: np.ndarray) -> TwoArrays:
        return np.sqrt(2 / np.pi) / erfcx(-f / np.sqrt(2)), np.sqrt(2 / np.pi) / erfcx(f / np.sqrt(2))


class CLogLog:
    """The complementary log-log link, f = log(-log(1 - p))."""

    def predictor(self, p: float) -> float:
        return float(np.log(-np.log1p(-p)))

    def logs(self, f: np.ndarray) -> TwoArrays:
        hazard = capped_exp(f)
        return np.where(f < -40, f, _log_complement(-hazard)), -hazard

    def rates(self, f: np.ndarray) -> TwoArrays:
        hazard = capped_exp(f)
        return 1 / exprel(hazard), hazard


class LogLog:
    """The link f = -log(-log(p)), which is the mirror image of `CLogLog`."""

    def predictor(self, p: float) -> float:
        return float(-np.log(-np.log(p)))

    def logs(self, f: np.ndarray) -> TwoArrays:
        return CLogLog().logs(-f)[::-1]

    def rates(self, f: np.ndarray) -> TwoArrays:
        return CLogLog().rates(-f)[::-1]


class Log:
    """The link f = log(p). From f = 0 on p is 1, and a failure has an infinite loss."""

    def predictor(self, p: float) -> float:
        return float(np.log(p))

    def logs(self, f: np.ndarray) -> TwoArrays:
        log_p = np.minimum(f, 0)
        return log_p, _log_complement(log_p)

    def rates(self, f: np.ndarray) -> TwoArrays:
        with np.errstate(divide="ignore", over="ignore"):
            return (f < 0).astype(float), np.where(f < 0, 1 / np.expm1(-f), np.inf)


@dataclass(frozen=True)
class Student:
    """The link whose p is Student's distribution function of f."""

    df: float

    def predictor(self, p: float) -> float:
        return float(stdtrit(self.df, p))

    def logs(self, f: np.ndarray) -> TwoArrays:
        small = self._log_tail(np.abs(f))
        large = np.log1p(-np.exp(small))
        return np.where(f < 0, small, large), np.where(f < 0, large, small)

    def rates(self, f: np.ndarray) -> TwoArrays:
        log_p, log_q = self.logs(f)
        log_density = self._log_density(f)
        return np.exp(log_density - log_p), np.exp(log_density - log_q)

    def _log_density(self, x: np.ndarray) -> np.ndarray:
        df = self.df
        return -(df + 1) / 2 * np.log1p(x**2 / df) - np.log(df) / 2 - betaln(df / 2, 0.5)

    def _log_tail(self, x: np.ndarray) -> np.ndarray:
        df = self.df
        tail = stdtr(self.df, -x)
        logs = np.log(np.maximum(tail, 1e-290))
        far = tail < 1e-290
        if far.any():  # there x > 36, so a few terms of the hypergeometric series are exact
            x = x[far]
            series = 1 + np.cumprod([-(2 * k + 1) * df / (df + 2 * k + 2) / x**2 for k in range(6)], axis=0).sum(axis=0)
            logs[far] = self._log_density(x) + np.log((x / df + 1 / x) * series)
        return logs


LINKS: dict[str, Link] = {
    "logit": Logit(),
    "probit": Probit(),
    "cloglog": CLogLog(),
    "loglog": LogLog(),
    "cauchit": Student(1.0),
    "log": Log(),
    "logis": Logit(),
    "norm": Probit(),
    "cauchy": Student(1.0),
}


def capped_exp(x: np.ndarray) -> np.ndarray:
    """The elementwise exp(x), with x capped so that the square of the result is finite."""
    return np.exp(np.minimum(x, LARGEST_EXPONENT))


def _log_complement(log_p: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.where(log_p < -1, np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p)))
