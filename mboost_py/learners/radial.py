"""brad: low-rank kriging with Matern's correlation (Kammann & Wand 2003)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import Values, as_vector
from ..errors import DataError, listing
from ..forms.form import Form, whole
from ..forms.kernels import KernelSum, matern
from ..linalg.design import Design
from . import settings
from .combined import varying
from .learner import Basis, Linear, Variable
from .settings import UNSET, Numeric

_SMOOTHNESS = {"Matern": 1.5, "Exponential": 0.5}
_OFF_GRID = (3 - 5**0.5) / 2  # irrational, so that the lattice misses points that lie on a grid of their own


@dataclass(frozen=True, eq=False)
class RadialBasis(Basis):
    """The basis of Matern correlations with the knots, at distances in units of `theta`, times `root`."""

    keys: tuple[str, ...]
    knots: np.ndarray  # a row each
    theta: float
    smoothness: float
    root: np.ndarray  # the inverse square root of the knots' correlations

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.keys

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, range(len(self.knots))))

    def design(self, values: Values) -> Design:
        x = np.column_stack([as_vector(values[key], repr(key)) for key in self.keys])
        return Design.of_matrix(matern(distances(x, self.knots) / self.theta, self.smoothness) @ self.root)

    def lowered(self, coefficients: np.ndarray) -> Form:
        """A sum of Matern kernels with the weights root @ b."""
        scales = np.full(len(self.keys), self.theta)
        return KernelSum(whole(self.keys), self.knots, scales, self.root @ coefficients, self.smoothness)


def brad(
    *variables: Variable,
    by: Variable | None = None,
    knots: Numeric | pd.DataFrame = 100,
    df: object = UNSET,
    lambda_: object = None,
    args: object = None,
    seed: object = 0,
) -> Linear:
    """Build the learner of a brad() term."""
    keys = tuple(variable.key for variable in variables)
    points = np.unique(np.column_stack([as_vector(value, repr(key)) for key, value in variables]), axis=0)
    if len(points) < 2:
        raise DataError(f"{listing(keys)} give a single point, and brad() needs variation. Leave it out.")
    if settings.has_entries(knots):
        centres = _given_knots(knots, keys)
    else:
        count = checks.whole("The number of knots", knots, 2)
        settings.check_width(count)
        centres = lattice_knots(points, count, np.random.default_rng(checks.whole("seed", seed)))
    smoothness, theta = _correlation(args)
    theta = theta or _diameter(points) / _effective_range(smoothness)
    values, vectors = np.linalg.eigh(matern(distances(centres, centres) / theta, smoothness))
    seen = values > 1e-13 * values[-1]
    root = (vectors[:, seen] / np.sqrt(values[seen])) @ vectors[:, seen].T
    penalty = settings.penalty(np.ones(len(centres)), 0, df, lambda_, 4, prefer="lambda")
    return varying(Linear(RadialBasis(keys, centres, theta, smoothness, root), penalty), by)


def _given_knots(knots: Sequence[float] | pd.DataFrame, keys: tuple[str, ...]) -> np.ndarray:
    centres = checks.numbers("knots", np.reshape(knots, (len(knots), -1)), 2)
    if centres.shape[1] != len(keys):
        raise ValueError(f"knots must be a number, or a matrix with a column for each of {listing(keys)}.")
    settings.check_width(len(centres))
    return centres


def _correlation(args: object) -> tuple[float, float | None]:
    """The smoothness and the range."""
    if not isinstance(args, dict | None):
        raise ValueError("args must be a list with names, such as list(smoothness = 2.5).")
    given = {
        checks.choice("An entry of args", name, ("Covariance", "smoothness", "theta")): value
        for name, value in (args or {}).items()
    }
    kind = checks.choice("Covariance", given.get("Covariance", "Matern"), _SMOOTHNESS)
    smoothness = given.get("smoothness", _SMOOTHNESS[kind]) if kind == "Matern" else _SMOOTHNESS[kind]
    theta = None if given.get("theta") is None else checks.number("theta", given["theta"], 0)
    return checks.number("smoothness", smoothness, 0.05, 10, "[]"), theta


def _effective_range(smoothness: float) -> float:
    """The scaled distance at which the correlation has fallen to 0.001."""
    from scipy.optimize import brentq

    return brentq(lambda r: matern(np.array(r), smoothness) - 0.001, 1e-3, 100, xtol=1e-14)


def lattice_knots(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """At most `count` knots that cover some distinct points, without being any of them.

    The `farthest_points` are moved to a lattice. It is about as coarse as they are apart, or as half of all points are.
    """
    taken = farthest_points(points, count, rng)
    last = max(2, min(count, len(points) // 2)) - 1
    side = distances(taken[:last], taken[[last]]).min() / np.sqrt(points.shape[1])
    corner = points.min(axis=0) - _OFF_GRID * side
    return corner + side * np.unique(np.round((taken - corner) / side), axis=0)


def farthest_points(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Choose up to `count` points: a random one, and then always the one farthest from all those chosen."""
    taken = [int(rng.integers(len(points)))]
    gaps = np.full(len(points), np.inf)
    for _ in range(min(count, len(points)) - 1):
        gaps = np.minimum(gaps, distances(points, points[taken[-1:]])[:, 0])
        taken.append(int(gaps.argmax()))
    return points[taken]


def _diameter(points: np.ndarray) -> float:
    radii = distances(points, points.mean(axis=0, keepdims=True))[:, 0]
    at_least = distances(points, points[[radii.argmax()]]).max()
    outer = points[radii + radii.max() >= at_least * (1 - 1e-9)]  # no other point can end a longer chord
    return float(max(distances(part, outer).max() for part in np.array_split(outer, 1 + len(outer) // 200)))


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The Euclidean distance between each row of a and each row of b."""
    from scipy.spatial.distance import cdist

    return cdist(a, b)
