"""What likelihood boosting can update: columns and a penalty that keeps their Newton step short."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, null_space

from ...families.abilities import ShiftInvariant
from ...learners.learner import Linear
from ...linalg.design import Design
from ...linalg.smoothing import GapPenalty, OrthogonalPenalty, Penalty, Smoother, pseudo_inverse, restricted, smoother
from .scoring import Point


class Standardised(NamedTuple):
    """Stored columns x as (x - shift) / scale under given weights. Constant ones become 0."""

    columns: np.ndarray  # as rows
    shift: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, w: np.ndarray, centre: bool, rescale: bool) -> "Standardised":
        n = w.sum()
        means = columns @ (w / n)
        centred = columns - means[:, None]
        spread = np.sqrt(np.einsum("ji,ji,i->j", centred, centred, w) / (n - 1 if n >= 2 else n))
        varies = spread > 1e-13 * np.abs(means)
        scale = np.where(varies & rescale, spread, 1.0)
        if not centre:
            centred[:] = columns
            means[:] = 0
        centred *= (varies / scale)[:, None]
        return cls(centred, means, scale)


class Newton(NamedTuple):
    """A candidate's penalised Newton step (F + P)^-1 U, with the scores U and the information F that gave it."""

    change: np.ndarray  # of the coefficients
    inverse: np.ndarray  # takes the scores there
    scores: np.ndarray
    information: np.ndarray


@dataclass(frozen=True, eq=False)
class Candidate:
    """A term that a step may update: its design, and the penalty P that keeps its Newton step short."""

    design: Design
    penalty: np.ndarray  # P, or its diagonal if the information is diagonal too
    allowed: np.ndarray | None = None  # a basis of the steps that it may take
    shift: np.ndarray | None = None  # as in Standardised
    scale: np.ndarray | float = 1.0
    smoother: Smoother | None = None  # of a full step at the start
    fixed: np.ndarray | None = None  # directions to which its steps are orthogonal

    @classmethod
    def of_columns(cls, x: Standardised, penalty: np.ndarray) -> "Candidate":
        return cls(Design.of_matrix(x.columns.T), penalty, None, x.shift, x.scale)

    def newton(self, point: Point, scores: np.ndarray | None = None) -> Newton:
        """The penalised Newton step at this point."""
        scores = self.design.scores(point.score) if scores is None else scores
        information = point.information(self.design, self.penalty.ndim == 1)
        inverse = self.inverted(information + self.penalty)
        if self.fixed is not None:
            inverse = restricted(inverse, self.fixed)
        return Newton(times(inverse, scores), inverse, scores, information)

    def direction(self, change: np.ndarray) -> np.ndarray:
        """The change in the predictor for this change in the coefficients."""
        out = np.zeros(len(self.design))
        self.design.add_fit(change, out)
        return out

    def inverted(self, matrix: np.ndarray) -> np.ndarray:
        """The inverse of a matrix within the allowed steps, ignoring directions that are not identified."""
        if self.allowed is None:
            return invert(matrix)
        return self.allowed @ invert(self.allowed.T @ matrix @ self.allowed) @ self.allowed.T

    @cached_property
    def penalty_inverse(self) -> np.ndarray | None:
        """P^-1, which bounds the Newton step whatever the information. None if P leaves a direction free."""
        inverse = self.inverted(self.penalty)
        directions = self.design.width if self.allowed is None else self.allowed.shape[1]
        free = directions - np.vdot(inverse, self.penalty)
        return inverse if free < 0.5 else None


def smooth_candidate(learner: Linear, design: Design, start: Point, nu: float, penalty: float | None) -> Candidate:
    """The candidate of a penalised learner whose roughness penalty is K.

    A given `penalty` makes P = penalty * K, as in R. Otherwise P = (1/nu - 1) F + (lambda/nu) K, so that the first step
    is nu times a full one.
    """
    own = learner.design_penalty
    slowness = np.full(design.width, 1 / nu - 1)
    if isinstance(own, GapPenalty):  # its indicator is unpenalised, and takes shorter steps instead
        slowness[-1] = 1 / (nu * own.share) - 1
        own = Penalty(own.matrix, own.nullity + 1, own.df and own.df + 1, own.lam)
    shiftless = isinstance(start.family, ShiftInvariant)
    level = np.ones((1, design.width))
    has_level = own.matrix.ndim == 2 and learner.basis.spans_constant and np.allclose(level @ own.matrix, 0)
    if shiftless:  # any constraint gives the same likelihood, and this one centres the effect
        level = design.scores(start.w / start.w.sum())[None]
    barred = level if has_level and (shiftless or penalty is not None) else level[:0]
    allowed = null_space(barred) if len(barred) else None
    information = start.information(design, own.matrix.ndim == 1)
    roughness = own.matrix if information.ndim == 1 else own.square
    fixed = own.fixed_under(information) if isinstance(own, OrthogonalPenalty) else None
    if penalty is not None:
        return Candidate(design, penalty * roughness, allowed, fixed=fixed)
    if allowed is None:
        full = smoother(information, own)
    else:  # a partial likelihood has no constant to fit, so that df is not spent
        df = own.df and max(own.df - 1, 1e-9)
        reduced = replace(own, matrix=allowed.T @ roughness @ allowed, nullity=own.nullity - 1, df=df)
        full = smoother(allowed.T @ information @ allowed, reduced)
        full = full._replace(df=full.df + 1, rank=full.rank + 1)
    full = full._replace(df=full.df - (own is not learner.design_penalty))
    if np.isinf(full.lam):
        return Candidate(design, slowness * information, null_space(np.vstack([barred, roughness])), smoother=full)
    return Candidate(design, slowness * information + full.lam / nu * roughness, allowed, smoother=full, fixed=fixed)


def invert(matrix: np.ndarray) -> np.ndarray:
    """A generalised inverse that does not depend on the units of the columns."""
    if matrix.size == len(matrix):
        return np.divide(1, matrix, out=np.zeros_like(matrix), where=matrix > 0)
    root, failed = lapack.dpotrf(matrix, lower=True)
    if not failed:
        root = lapack.dtrtri(root, lower=True)[0]
        if (inverse := root.T @ root).diagonal() @ matrix.diagonal() < 1e6:  # far from singular
            return inverse
    diagonal = matrix.diagonal()
    scale = np.where(diagonal > 0, diagonal, np.inf) ** -0.5
    return pseudo_inverse(matrix * scale * scale[:, None]) * scale * scale[:, None]


def times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """matrix @ vector, where a vector in the place of the matrix stands for a diagonal one."""
    return matrix * vector if matrix.ndim == 1 else matrix @ vector
