"""A distribution of the user's own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import checks
from ...errors import DataError
from ..family import Outcome, Parts, Response, weighted_sum
from .distribution import LINKS, ByParameter, Distribution
from .laws import DensityOnly, Frozen, Law

_STEP = 1e-5  # of a central difference, in units over which the log-density changes by about 1
_REACH = 10  # of a start from its first guess, with a log or logit link


@dataclass(frozen=True, init=False, repr=False)
class FamilyLSS(Distribution):
    """Any distribution, for `gamboostLSS` and `glmboostLSS`.

    The functions get the parameters by name, each with a value per row. Several threads may call them at once.

    Parameters
    ----------
    links : mapping
        From each parameter's name, in order, to "identity", "log" or "logit".
    distribution : callable, optional
        ``distribution(**parameters)`` gives a frozen distribution of ``scipy.stats``, continuous or discrete.
    logpdf : callable, optional
        ``logpdf(y, **parameters)``. Without `distribution` it is enough to fit, and for log scores. Beside it, it
        is what the fit uses, which is faster.
    ngradient : mapping, optional
        For some or all parameters, a function of the same arguments that gives the derivative of the log-density on
        the scale of the link. By default that is a central difference.
    start : callable, optional
        ``start(y, w)`` gives a dict of first guesses on the parameters' own scale. The starts are searched from there.
    name : str, optional

    Examples
    --------
    >>> from scipy import stats
    >>> logistic = FamilyLSS({"mu": "identity", "sigma": "log"}, lambda mu, sigma: stats.logistic(mu, sigma))
    """

    name: str
    _links: dict[str, str]
    _distribution: Callable[..., Any] | None
    _logpdf: Callable[..., ArrayLike] | None
    _ngradient: dict[str, Callable[..., ArrayLike]]
    _start: Callable[..., Mapping[str, float]] | None

    def __init__(
        self,
        links: Mapping[str, str],
        distribution: Callable[..., Any] | None = None,
        *,
        logpdf: Callable[..., ArrayLike] | None = None,
        ngradient: Mapping[str, Callable[..., ArrayLike]] | None = None,
        start: Callable[..., Mapping[str, float]] | None = None,
        name: str | None = None,
    ) -> None:
        if not (isinstance(links, Mapping) and links and all(isinstance(key, str) for key in links)):
            raise ValueError("links must map each parameter's name to its link, such as {'mu': 'identity'}.")
        if distribution is None and logpdf is None:
            raise ValueError("A FamilyLSS needs distribution(**parameters) or logpdf(y, **parameters).")
        if not isinstance(ngradient, Mapping | None):
            raise ValueError("ngradient must map parameters' names to functions.")
        gradients = dict(ngradient or {})
        if not all(callable(one) for one in (distribution, logpdf, start, *gradients.values()) if one is not None):
            raise ValueError("distribution, logpdf, start and the entries of ngradient must be functions.")
        links = {key: checks.choice(f"The link of {key!r}", link, LINKS) for key, link in links.items()}
        vars(self).update(name=name or "user-specified", _links=links, _distribution=distribution, _logpdf=logpdf)
        vars(self).update(_ngradient=gradients, _start=start)
        self.named("ngradient", gradients)

    def __repr__(self) -> str:
        return f"FamilyLSS({self.name!r})"

    @property
    def links(self) -> Mapping[str, str]:
        return dict(self._links)

    def read(self, response: Response, name: str) -> Outcome:
        y = self._numbers(response, name)
        with np.errstate(all="ignore"):
            possible = np.isfinite([self._density(y, self._constants(f, len(y))) for f in self._guesses(y, y * 0 + 1)])
        cure = "If they are in its support, give the family a start."
        self._require(y, name, np.asarray(possible.any(axis=0)), "a response that has a density", cure)
        return self._outcome(y)

    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        out[0] = -self._density(y[0], theta)
        for k, name in enumerate(self.parameters[: len(out) - 1]):
            if name in self._ngradient:
                out[1 + k] = self._call(f"ngradient of {name!r}", self._ngradient[name], y[0], theta)
            else:
                out[1 + k] = self._difference(y[0], f[k], theta, k)

    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        def risk(f: Sequence[float]) -> float:
            return np.nan_to_num(-weighted_sum(w, self._density(y[0], self._constants(f, len(w)))), nan=np.inf)

        return min(self._guesses(y[0], w), key=risk)

    def start_bounds(self, guess: np.ndarray) -> np.ndarray:
        reach = np.array([np.inf if link == "identity" else _REACH for link in self._links.values()])
        return np.array([guess - reach, guess + reach])

    def law(self, theta: ByParameter) -> Law:
        if self._distribution is None:
            return DensityOnly(lambda x: self._density(x, theta), self)
        frozen = self._distribution(**self._named(theta))
        if not hasattr(frozen, "dist"):
            raise DataError(f"The distribution of {self} must be a frozen one, such as stats.norm(mu, sigma).")
        return Frozen(frozen)

    def _guesses(self, y: np.ndarray, w: np.ndarray) -> list[tuple[float, ...]]:
        """What a parameter means is unknown, so these cross the usual meanings of each link."""
        mean, spread = self._moments(y, w)
        sizes = [np.log(spread), 0.0, *([np.log(mean)] if mean > 0 else [])]
        shares = [0.0, *([np.log(mean / (1 - mean))] if 0 < mean < 1 else [])]
        usual = {"identity": [mean, 0.0, 1.0], "log": sizes, "logit": shares}
        given = {} if self._start is None else self._start(np.broadcast_to(y, y.shape), np.broadcast_to(w, w.shape))
        self.named("start", given)
        known = {name: [float(LINKS[self._links[name]].forward(np.array(value)))] for name, value in given.items()}
        return list(product(*(known.get(name, usual[link]) for name, link in self._links.items())))

    def _constants(self, f: Sequence[float], n: int) -> ByParameter:
        return self.natural(np.tile(np.array(f, float)[:, None], n))

    def _density(self, y: np.ndarray, theta: ByParameter) -> np.ndarray:
        return self.law(theta).logpdf(y) if self._logpdf is None else self._call("logpdf", self._logpdf, y, theta)

    def _difference(self, y: np.ndarray, f: np.ndarray, theta: ByParameter, k: int) -> np.ndarray:
        """With the identity link the units are unknown, so the step is tried until it has the right size."""
        link, step = self._links[self.parameters[k]], _STEP
        for _ in range(8):
            ends = f - step, f + step
            low, high = (self._density(y, [*theta[:k], LINKS[link].inverse(end), *theta[k + 1 :]]) for end in ends)
            changes = np.abs(high - low)
            size = changes[np.isfinite(changes)].mean() if np.isfinite(changes).any() else np.inf
            if link != "identity" or _STEP / 10 < size < 10 * _STEP:
                break
            step *= np.clip(_STEP / size, 1e-6, 1e6)
        return (high - low) / (ends[1] - ends[0])

    def _named(self, theta: ByParameter) -> dict[str, np.ndarray]:
        return {name: np.broadcast_to(row, row.shape) for name, row in zip(self._links, theta, strict=True)}

    def _call(self, role: str, function: Callable[..., ArrayLike], y: np.ndarray, theta: ByParameter) -> np.ndarray:
        values = np.asarray(function(np.broadcast_to(y, y.shape), **self._named(theta)), float)
        if values.shape != y.shape:
            raise ValueError(f"The {role} of {self} must return one value per row, not the shape {values.shape}.")
        return values
