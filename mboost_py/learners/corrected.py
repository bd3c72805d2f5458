"""brandom, and its correction: random effects that leave the fixed ones alone (Griesbach et al. 2021)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import checks
from ..data.values import Factor, Level, Values, is_missing
from ..errors import DataError
from ..linalg.design import Design
from ..linalg.pieces import Rows
from .combined import Varying
from .learner import Basis, Fitter, Learner, Linear, Update, Variable, values_of
from .linear import Indicators, random_ridge
from .settings import UNSET


@dataclass(frozen=True, eq=False)
class Corrected(Learner[Design]):
    """A ridge on a factor's levels, whose coefficients stay orthogonal to the columns of `fixed`."""

    linear: Linear
    fixed: np.ndarray  # a row per coefficient

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.linear.inputs

    @property
    def basis_or_none(self) -> Basis:
        return self.linear.basis

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.linear.levels

    def beside(self, keys: Iterable[str], values: Values) -> "Corrected":
        """Orthogonal also to those of these variables that are constant within each level."""
        if len(self.inputs) > 1:
            return self
        group, columns = values[self.inputs[0]], [self.fixed]
        for key in keys:
            x = values[key]
            rows = np.flatnonzero((group.codes >= 0) & ~is_missing(x))
            numbers = (x.codes if isinstance(x, Factor) else x)[rows].reshape(len(rows), -1)
            by_level = np.zeros((len(self.fixed), numbers.shape[1]))
            by_level[group.codes[rows]] = numbers
            if (by_level[group.codes[rows]] == numbers).all():
                columns.append(
                    by_level == np.unique(by_level) if isinstance(x, Factor) else by_level - by_level.mean(axis=0)
                )
        fixed = _orthonormal(np.hstack(columns))
        if fixed.shape[1] >= len(fixed):
            raise DataError(
                f"The other terms already tell all levels of {self.inputs[0]!r} apart. Leave out its random effect."
            )
        return replace(self, fixed=fixed)

    def design(self, values: Values) -> Design:
        return self.linear.design(values)

    def on_rows(self, design: Design, rows: Rows) -> Design:
        return design[rows]

    def add_fit(self, design: Design, length: float, params: np.ndarray, out: np.ndarray) -> None:
        self.linear.add_fit(design, length, params, out)

    def merged(self, updates: list[Update]) -> list[Update]:
        return self.linear.merged(updates)

    def fitter(self, design: Design, w: np.ndarray) -> Fitter:
        gram, penalty = design.gram_diagonal(w), self.linear.penalty
        fixed = _orthonormal(self.fixed * (gram > 0)[:, None])  # a level without weight must not take up the slack
        lam = penalty.lam if penalty.df is None else _lambda_for(penalty.df, gram, fixed)
        return _Fitter(design, gram, np.divide(1, gram + lam, out=np.zeros(len(gram)), where=gram > 0), fixed)


def brandom(
    *variables: Variable,
    by: Variable | None = None,
    intercept: object = True,
    df: object = UNSET,
    lambda_: object = None,
    contrasts_arg: object = "contr.dummy",
    corrected: object = False,
) -> Learner:
    ridge = random_ridge(variables, by, intercept, df, lambda_, contrasts_arg)
    if not checks.flag("corrected", corrected):
        return ridge
    levels = ridge.basis.right if isinstance(ridge.basis, Varying) else ridge.basis
    values = values_of(variables if by is None else (*variables, by))
    if not (isinstance(levels, Indicators) and ridge.penalty.matrix.ndim == 1 and ridge.design(values).orthogonal):
        raise ValueError(
            "corrected = TRUE is for the levels of one unordered factor, by a number or an unordered factor."
        )
    if levels.width < 2:
        raise DataError(f"A random effect needs two levels, but {levels.key!r} has one. Leave it out.")
    return Corrected(ridge, np.kron(np.eye(ridge.basis.width // levels.width), np.ones((levels.width, 1))))


@dataclass(eq=False)
class _Fitter(Fitter):
    design: Design
    gram: np.ndarray
    inverse: np.ndarray
    fixed: np.ndarray

    def fit(self, u: np.ndarray, wu: np.ndarray) -> tuple[float, np.ndarray]:
        scores, spread = self.design.scores(wu), self.fixed * self.inverse[:, None]
        params = self.inverse * scores - spread @ np.linalg.solve(self.fixed.T @ spread, scores @ spread)
        return float(params @ (2 * scores - self.gram * params)), params


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    sizes = np.linalg.norm(columns, axis=0)
    vectors, values, _ = np.linalg.svd(columns / np.where(sizes > 0, sizes, 1), full_matrices=False)
    return vectors[:, values > 1e-9]


def _lambda_for(df: float, gram: np.ndarray, fixed: np.ndarray) -> float:
    """The smoother is diagonal but for a low rank, so its df take a time in proportion to the levels."""
    from scipy.optimize import brentq

    def excess(log_ratio: float) -> float:
        inverse = 1 / (gram + gram.mean() * np.exp(log_ratio))
        s = gram * inverse
        both = np.linalg.solve(
            fixed.T * inverse @ fixed, np.array([fixed.T * (inverse * s**k) @ fixed for k in (1, 2)])
        )
        return 2 * (s.sum() - both[0].trace()) - (s @ s - 2 * both[1].trace() + np.vdot(both[0], both[0].T)) - df

    return 0.0 if excess(-20) <= 0 else float(gram.mean() * np.exp(brentq(excess, -20, 60)))
