"""Random effects of one factor that are correlated, as in lme4's (x | g).

Their covariance is M D M'. The refit sees independent effects with the variances D, and each level's intercept and
slopes are M times those. REML chooses M too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Protocol, TypeVar

import numpy as np
from scipy import sparse

from ..formula.terms import Formula, LinearTerms, summands_of
from ..formula.tree import Binary, Name
from ..learners.combined import Modifier, Varying
from ..learners.linear import Indicators
from ..model.model import Model
from .joint_design import JointDesign, Mixing
from .reml import Smoothing

_ROUNDS, _TOLERANCE = 12, 2e-3


class _Fit(Protocol):
    @property
    def smoothing(self) -> Smoothing: ...


Fit = TypeVar("Fit", bound=_Fit)


@dataclass(frozen=True, eq=False)
class RandomBlock:
    """The random intercept and slopes that one bar of the formula gives one factor."""

    factor: str
    terms: tuple[int, ...]
    slopes: tuple[Modifier | None, ...]  # None for the intercept, which comes first
    are_correlated: bool

    def moved(self, origins: Sequence[float]) -> np.ndarray:
        """The matrix from the learners' coefficients to those for slopes that are measured from these origins."""
        matrix = np.eye(len(self.terms))
        if self.slopes[0] is None:
            matrix[0, 1:] = [origin - by.origin for origin, by in zip(origins[1:], self.slopes[1:], strict=True) if by]
        return matrix

    def spreads(self, mixing: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
        """The standard deviations and the correlations. As in lme4, the intercept is that where the slopes' x are 0."""
        root = self.moved([0.0] * len(self.terms)) @ mixing * np.sqrt(variances)
        sd, names = np.linalg.norm(root, axis=1), ["Intercept" if by is None else by.key for by in self.slopes]
        pairs = combinations(range(len(sd)), 2) if self.are_correlated else ()
        return sd, {
            f"correlation of {names[a]} and {names[b]} in {self.factor}": float(root[a] @ root[b] / sd[a] / sd[b])
            for a, b in pairs
        }


def random_blocks(model: Model, design: JointDesign) -> Iterator[RandomBlock]:
    """The blocks of two or more refitted random effects. A slope must have one column for each level."""
    description = model.description
    taken: set[int] = set()
    effects: dict[str, dict[str, tuple[int, Modifier | None]]] = {}
    for j in design.penalised:
        match description.basis(j):
            case Indicators(random=True) as levels:
                effects.setdefault(levels.key, {})[""] = j, None
            case Varying(left=Modifier(width=1) as by, right=Indicators(random=True) as levels):
                effects.setdefault(levels.key, {})[by.key] = j, by
    formula = Formula.parse(description.formula) if effects else None
    for _, bar in formula.summands if formula else ():
        if formula and isinstance(bar, Binary) and bar.operator in ("|", "||"):
            left = LinearTerms(replace(formula, summands=list(summands_of(bar.left))), [])
            groups = {node.id for node in bar.right.walk() if isinstance(node, Name)}
            for factor, own in effects.items():
                found = [own[key] for key in [""] * left.intercept + list(left.nodes) if key in own]
                terms, slopes = tuple(j for j, _ in found), tuple(by for _, by in found)
                if (
                    len(found) > 1
                    and groups.issuperset(description.recipe.columns([factor]))
                    and taken.isdisjoint(terms)
                ):
                    taken.update(terms)
                    yield RandomBlock(factor, terms, slopes, bar.operator == "|")


def with_correlations(model: Model, design: JointDesign, fit_of: Callable[[JointDesign], Fit]) -> Fit:
    """The fit of a design whose random effects have the correlations that REML chooses."""
    blocks = list(random_blocks(model, design))
    matrices = [_first_mixing(model, block, design.w) for block in blocks]
    entries = [
        (k, row, column)
        for k, block in enumerate(blocks)
        for column, row in combinations(range(len(block.terms) * block.are_correlated), 2)
    ]
    for _ in range(_ROUNDS):
        mixings = [Mixing(block.terms, matrix) for block, matrix in zip(blocks, matrices, strict=True)]
        fit = fit_of(design.mixed(mixings))
        places = [(design.spans[blocks[k].terms[row]], design.spans[blocks[k].terms[col]]) for k, row, col in entries]
        if not entries or np.abs(changes := _best_changes(fit.smoothing, places)).max() < _TOLERANCE:
            break
        factors = [np.eye(len(matrix)) for matrix in matrices]
        for (k, row, column), change in zip(entries, changes, strict=True):
            factors[k][row, column] = change
        matrices = [matrix @ factor for matrix, factor in zip(matrices, factors, strict=True)]
    return fit


def _first_mixing(model: Model, block: RandomBlock, w: np.ndarray) -> np.ndarray:
    """Correlated effects begin as independent at the mean of x, in its standard deviations. Others are so at 0."""
    table, origins, units = model.needs_rows("infer").rows.table, [], []
    for by in block.slopes:
        origin, unit = 0.0, 1.0
        if by and block.are_correlated:
            x = by.design(model.description.recipe.evaluate([by.key], table)).matrix()[w > 0, 0] + by.origin
            origin, unit = np.average(x, weights=w[w > 0]), x.std() or 1.0
        origins.append(origin)
        units.append(unit)
    return np.linalg.inv(block.moved(origins)) / units


def _best_changes(smoothing: Smoothing, places: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """For each pair of spans, the multiple of the second's effects that REML adds to those of the first."""
    from scipy.optimize import minimize

    information, z, size, last = smoothing.information, smoothing.z, len(smoothing.z), smoothing

    def criterion(changes: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal last
        mixing = sparse.eye_array(size, format="csr")
        for change, place in zip(changes, places, strict=True):
            mixing = mixing + sparse.csr_array((np.full(len(place[0]), change), place), (size, size))
        half = mixing.T @ information
        last = replace(last, information=(mixing.T @ half.T).T, z=mixing.T @ z).searched()
        scores = (z - half.T @ last.coef) / last.dispersion
        slopes = [np.vdot(last.inverse[of], half.T[to]) - scores[to] @ last.coef[of] for to, of in places]
        return last.criterion, 2 * np.array(slopes)

    return np.asarray(minimize(criterion, np.zeros(len(places)), jac=True, method="BFGS", options={"gtol": 1e-3}).x)
