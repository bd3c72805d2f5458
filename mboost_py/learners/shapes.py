"""bmono: effects with a shape (Hofner, Mueller & Hothorn 2011). Every step has the shape, and so has their sum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from .. import checks
from ..data.values import Factor, Level, Values
from ..errors import DataError, warn
from ..forms.form import Form
from ..linalg.design import Design
from ..linalg.pieces import RowIndex
from ..linalg.smoothing import smoother
from . import settings
from .bsplines import SplineBasis
from .combined import varying
from .learner import Basis, Fitter, Learner, Linear, Update, Variable
from .linear import bols
from .psplines import PerVariable, difference_matrix, pspline, with_attainable_df
from .settings import UNSET

# The order of the differences that a shape restricts, and their sign.
_SHAPES = {"positive": (0, 1), "increasing": (1, 1), "convex": (2, 1), "none": (2, 0)}
_SHAPES |= {"negative": (0, -1), "decreasing": (1, -1), "concave": (2, -1)}


@dataclass(frozen=True, eq=False)
class Constrained(Learner[Design]):
    """A linear learner whose coefficients b obey rows @ b >= 0."""

    linear: Linear
    rows: np.ndarray
    boundary: np.ndarray  # a further penalty is its square
    softness: tuple[float, int] | None  # if violations are only penalised: by how much, in how many rounds

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.linear.inputs

    @property
    def basis_or_none(self) -> Basis:
        return self.linear.basis

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.linear.levels

    def outside(self, values: Values) -> list[tuple[str, np.ndarray]]:
        return self.linear.outside(values)

    def design(self, values: Values) -> Design:
        return self.linear.design(values)

    def on_rows(self, design: Design, rows: RowIndex) -> Design:
        return design[rows]

    def fitter(self, design: Design, w: np.ndarray) -> Fitter:
        return _ConstrainedFitter(self, design, w)

    def add_fit(self, design: Design, length: float, params: np.ndarray, out: np.ndarray) -> None:
        self.linear.add_fit(design, length, params, out)

    def merged(self, updates: list[Update]) -> list[Update]:
        return self.linear.merged(updates)

    def lowered(self, updates: list[Update]) -> Form:
        """The form of the linear learner, since the constraints only bear on fitting."""
        return self.linear.lowered(updates)


class _ConstrainedFitter(Fitter):
    """Fits penalised least squares under a shape constraint.

    It works in the coordinates z = L'b, with LL' the penalised Gram matrix, where the fit is a projection on a cone.
    """

    def __init__(self, learner: Constrained, design: Design, w: np.ndarray) -> None:
        self.design = design
        self.softness = learner.softness
        self.gram = design.gram(w)
        penalty = learner.linear.penalty
        size = self.gram.trace() or 1.0
        # Coefficients that no row sees must stay free to follow their neighbours, so lambda is never quite 0.
        least, most = size / penalty.size * np.array([1e-10, 1e9])
        lam = np.clip(smoother(self.gram, penalty).lam, least, most)
        matrix = self.gram + lam * penalty.square + learner.boundary.T @ learner.boundary
        matrix += np.diag(1e-14 * matrix.diagonal())
        self.whiten = solve_triangular(np.linalg.cholesky(matrix), np.eye(len(matrix)), lower=True)
        self.normals = self.whiten @ learner.rows.T

    def fit(self, u: np.ndarray, wu: np.ndarray) -> tuple[float, np.ndarray]:
        scores = self.design.scores(wu)
        z = self.whiten @ scores
        if (z @ self.normals < 0).any():
            z = self._projected(z) if self.softness is None else self._pushed(z, *self.softness)
        coef = z @ self.whiten
        return float(coef @ (2 * scores - self.gram @ coef)), coef

    def _projected(self, z: np.ndarray) -> np.ndarray:
        from scipy.optimize import nnls

        normals = self.normals / np.linalg.norm(self.normals, axis=0)
        size = np.linalg.norm(z)
        return z + size * normals @ nnls(normals, -z / size, maxiter=100 * normals.shape[1])[0]

    def _pushed(self, z: np.ndarray, strength: float, rounds: int) -> np.ndarray:
        """The fit under Eilers' (2005) asymmetric penalty, which penalises only the violated constraints."""
        moved = z
        violated = z @ self.normals <= 0
        for _ in range(rounds - 1):
            active = self.normals[:, violated]
            moved = np.linalg.lstsq(np.eye(len(z)) + strength * active @ active.T, z, rcond=None)[0]
            before = violated
            violated = moved @ self.normals <= 0
            if np.array_equal(before, violated):
                return moved
        warn(f"bmono(type = 'iterative') did not converge in {rounds} rounds. Raise niter, or use type = 'quad.prog'.")
        return moved


def bmono(
    *variables: Variable,
    by: Variable | None = None,
    constraint: object = "increasing",
    type: object = "quad.prog",
    knots: PerVariable = 20,
    boundary_knots: object = None,
    degree: object = 3,
    differences: object = 2,
    df: object = UNSET,
    lambda_: object = None,
    lambda2: object = 1e6,
    niter: object = 10,
    intercept: object = True,
    contrasts_arg: object = None,
    boundary_constraints: object = False,
    cons_arg: object = None,
) -> Constrained:
    """Build the learner of a bmono() term: a spline or an ordered factor with a shape constraint."""
    shapes = _shapes(constraint, variables)
    key, value = variables[0]
    strengths = _strengths(lambda2, variables)
    bounded = checks.flag("boundary.constraints", boundary_constraints)
    if bounded and (len(variables) > 1 or isinstance(value, Factor)):
        raise ValueError("boundary.constraints are for a spline of one variable. Leave them out.")
    if len(variables) == 1 and isinstance(value, Factor):
        if not (value.ordered or len(value.levels) == 2):
            raise DataError(f"A shape needs an order, but {key!r} has none. Write ordered({key}, levels = c(...)).")
        plain = bols(*variables, intercept=intercept, contrasts_arg=contrasts_arg)
        levels = Factor(np.arange(len(value.levels), dtype=np.int32), value.levels)
        basis = plain.basis
        matrix = plain.penalty.square
        nullity = 0
        rows = _rows(shapes[0], np.ones(len(levels) - 1)) @ plain.design({key: levels}).matrix()
    else:
        margins, basis, matrix, nullity = pspline(variables, knots, boundary_knots, degree, differences)
        each = [_spline_rows(shape, margin) for shape, margin in zip(shapes, margins, strict=True)]
        each = [own * np.sqrt(strength / (max(strengths) or 1)) for own, strength in zip(each, strengths, strict=True)]
        rows = each[0]
        if len(margins) == 2:
            rows = np.vstack([np.kron(rows, np.eye(margins[1].width)), np.kron(np.eye(margins[0].width), each[1])])
    boundary = _boundary(margins[0], _SHAPES[shapes[0]][0], cons_arg) if bounded else rows[:0]
    linear = varying(Linear(basis, settings.penalty(matrix, nullity, df, lambda_, 4, prefer="lambda")), by)
    linear = with_attainable_df(linear, basis)
    softness = max(strengths), checks.whole("niter", niter, 1, 1000)
    exact = checks.choice("type", type, ("quad.prog", "iterative")) == "quad.prog"
    copies = np.eye(linear.basis.width // basis.width)
    return Constrained(
        linear, np.kron(copies, rows[rows.any(axis=1)]), np.kron(copies, boundary), None if exact else softness
    )


def _strengths(given: object, variables: Sequence[Variable]) -> list[float]:
    """The lambda2 of each variable. A 0 frees a variable of its constraint."""
    if not isinstance(given, dict | list):
        return [checks.number("lambda2", given, 0)] * len(variables)
    if isinstance(given, dict) and set(given) == {key for key, _ in variables}:
        given = [given[key] for key, _ in variables]
    if not isinstance(given, list) or len(given) != len(variables) or not any(given):
        raise ValueError("lambda2 must be a positive number, or a list with one for each variable, not all of them 0.")
    return [checks.number("lambda2", each, 0, ends="[)") for each in given]


def _shapes(given: object, variables: Sequence[Variable]) -> list[str]:
    keys = [variable.key for variable in variables]
    if isinstance(given, dict) and set(given) == set(keys):
        given = [given[key] for key in keys]
    shapes = given if isinstance(given, list) else [given] * len(keys)
    if len(shapes) != len(keys):
        raise ValueError(f"constraint must be one shape, or a list with one for each of the {len(keys)} variables.")
    return [checks.choice("constraint", shape, _SHAPES) for shape in shapes]


def _spline_rows(shape: str, spline: SplineBasis) -> np.ndarray:
    if spline.degree == 0 and shape in ("convex", "concave"):
        raise ValueError(f"A step function cannot be {shape}. Raise degree.")
    return _rows(shape, spline.spacing)


def _rows(shape: str, spacing: np.ndarray) -> np.ndarray:
    """The matrix C for which C @ b >= 0 gives the coefficients b this shape.

    Curvature compares slopes, so with uneven knots it must allow for the distances between the coefficients.
    """
    order, sign = _SHAPES[shape]
    differences = difference_matrix(len(spacing) + 1, min(order, 1))
    return sign * (np.diff(differences / spacing[:, None], axis=0) if order == 2 else differences)


def _boundary(spline: SplineBasis, order: int, given: object) -> np.ndarray:
    if not isinstance(given, dict | None):
        raise ValueError("cons.arg must be a list with names, such as list(n = c(2, 2)).")
    options = {"lambda": 1e6, "n": max(1, (spline.width - spline.degree - 1) // 10), "diff_order": order}
    for name, value in (given or {}).items():
        name = checks.choice("An entry of cons.arg", name.rstrip("_"), options)
        if value is not None:
            options[name] = value
    order = checks.whole("diff_order", options["diff_order"], 0, spline.width - 1)
    differences = difference_matrix(spline.width, order)
    counts = checks.numbers("n", options["n"])
    if len(counts) not in (1, 2):
        raise ValueError("In cons.arg, n must be one or two numbers.")
    first, last = (checks.whole("n", count, 0, len(differences)) for count in counts[[0, -1]])
    rows = np.vstack([differences[:first], differences[max(first, len(differences) - last) :]])
    return np.sqrt(checks.number("lambda", options["lambda"], 0)) * rows
