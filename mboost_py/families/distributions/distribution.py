"""What the engine and the results ask of a distributional family.

f has a row per parameter, on the scale of its link, and theta the same on the parameter's own scale.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, NoReturn

import numpy as np

from ...errors import DataError, listing, warn
from ...special import expit, logit
from .. import responses
from ..abilities import RowSum
from ..exponentials import exp
from ..family import BaseFamily, Outcome, Parts, Response, weighted_mean
from .laws import Law

ByParameter = Sequence[np.ndarray] | np.ndarray  # one for each parameter
Bounds = Mapping[str, tuple[float, float]]  # on the scale of the link
ZEROS = (-math.log(99), math.log(99))
DEGREES = (-np.inf, float(np.log(50)))
LOG_SIZE = float(np.log(1e4))


class ParameterLink(NamedTuple):
    """The link function of one parameter, with its inverse."""

    forward: Callable[[np.ndarray], np.ndarray]
    inverse: Callable[[np.ndarray], np.ndarray]


LINKS = {
    "identity": ParameterLink(np.asarray, np.asarray),
    "log": ParameterLink(np.log, exp),
    "logit": ParameterLink(logit, expit),
}


@dataclass(frozen=True, repr=False)
class Distribution(RowSum[Parts]):
    """The base of the distributional families, in which each parameter has a link and a predictor of its own."""

    bounds: ClassVar[Bounds] = {}  # of the starts: at infinity there would be no gradient to move on

    @property
    @abstractmethod
    def links(self) -> Mapping[str, str]:
        """By parameter, in order."""

    @abstractmethod
    def fill(self, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        """Write each row's loss to out[0] and, if `out` has room for it, u of each parameter below."""

    @abstractmethod
    def guess(self, y: Parts, w: np.ndarray) -> Sequence[float]:
        """Where the search for the starts begins, on the scale of the links."""

    @abstractmethod
    def law(self, theta: ByParameter) -> Law:
        """The distribution of each row's response."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.links)

    def has_units(self, k: int) -> bool:
        """Whether parameter k is a location in the units of the response."""
        name = self.parameters[k]
        return self.links[name] == "identity" and (k == 0 or name == "mu")

    def named(self, argument: str, names: Iterable[object]) -> None:
        if unknown := [name for name in names if name not in self.parameters]:
            raise ValueError(
                f"{argument} names {listing(unknown)}, but the parameters of {self} are {listing(self.parameters)}."
            )

    def for_each(self, argument: str, given: object) -> dict[str, object]:
        """From one value for all parameters, or from a mapping that names them all."""
        if not isinstance(given, Mapping):
            return dict.fromkeys(self.parameters, given)
        self.named(argument, given)
        if absent := [name for name in self.parameters if name not in given]:
            raise ValueError(f"{argument} must name every parameter of {self}. Add {listing(absent)}.")
        return {name: given[name] for name in self.parameters}

    def natural(self, f: ByParameter) -> list[np.ndarray]:
        return [LINKS[link].inverse(row) for link, row in zip(self.links.values(), f, strict=True)]

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        """The parameters on their own scales, a column each, and NaN where they give no distribution."""
        theta = np.array(self.natural(np.atleast_2d(f.T)))
        return np.where(self.defined(theta), theta, np.nan).T

    def defined(self, theta: ByParameter) -> np.ndarray:
        """The rows whose parameters give a distribution. It warns of any others."""
        undefined, cure = self.undefined(theta) or (np.zeros(len(theta[0]), bool), "")
        if undefined.any():
            warn(f"{undefined.sum()} rows have no distribution, and get NaN. {cure}")
        return ~undefined

    def start_bounds(self, guess: np.ndarray) -> np.ndarray:
        """The lower ones, and the upper ones."""
        return np.array([self.bounds.get(name, (-np.inf, np.inf)) for name in self.parameters]).T

    def start_correction(self, w: np.ndarray) -> np.ndarray:
        """What is added to the maximum likelihood constants."""
        return np.zeros(len(self.parameters))

    def undefined(self, theta: ByParameter) -> tuple[np.ndarray, str] | None:
        """The rows whose parameters are outside their range, and the cure, if a link allows that."""
        return None

    def rows_for(self, k: int) -> int:
        """How many rows the `out` of `fill` needs at least, to get u of parameter k."""
        return 1 + len(self.parameters)

    def fill_for(self, k: int, y: Parts, f: ByParameter, theta: ByParameter, out: np.ndarray) -> None:
        """As `fill`, while only parameter k moves. The loss may lack a part that does not depend on that parameter."""
        self.fill(y, f, theta, out)

    def filled(self, y: Parts, f: ByParameter) -> np.ndarray:
        f = np.ascontiguousarray(f)
        out = np.empty((1 + len(f), f.shape[1]))
        self.fill(y, f, self.natural(f), out)
        return out

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.filled(y, np.atleast_2d(f.T))[0]

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.filled(y, np.atleast_2d(f.T))[1:].T

    def _numbers(self, response: Response, name: str) -> np.ndarray:
        return np.ascontiguousarray(responses.numbers(self, response, name))

    def _outcome(self, *y: np.ndarray) -> Outcome:
        return Outcome(y, predictors=len(self.parameters))

    def _require(self, y: np.ndarray, name: str, valid: np.ndarray, what: str, cure: str = "") -> None:
        rows = np.flatnonzero(~valid).tolist()
        where = f"They are at the positions {listing(rows)} of the complete rows, {len(rows)} in all."
        responses.require(self, y, name, valid, what, f"{where} {cure or 'Correct them, or choose another family.'}")

    def _moments(self, x: np.ndarray, w: np.ndarray) -> tuple[float, float]:
        """The mean and the standard deviation, which must not be 0."""
        if not np.ptp(x[w > 0]):
            raise DataError(f"{self} has no spread to fit: the response is the same in all rows of positive weight.")
        mean = weighted_mean(w, x)
        return mean, float(np.sqrt(weighted_mean(w, (x - mean) ** 2)))


@dataclass(frozen=True, repr=False)
class OneParameter(BaseFamily[np.ndarray]):
    """What stands for the family where one parameter of a distribution is looked at by itself: its name and link."""

    name: str
    link: str

    def __repr__(self) -> str:
        return f"The predictor of {self.name}"

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return LINKS[self.link].inverse(f)

    def _refuse(self, *arguments: object) -> NoReturn:
        raise ValueError(f"{self} has no loss or residuals of its own. Use the whole model's resid() or plot_worm().")

    read = ngradient = risk = _refuse  # type: ignore[assignment]

    @property
    def ratio(self) -> str | None:
        return {"log": f"ratio of {self.name}", "logit": f"odds ratio of {self.name}"}.get(self.link)
