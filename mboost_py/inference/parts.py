"""A term as the refit sees it: columns without a penalty, and then columns whose penalty is the identity."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.source import Table
from ..data.values import is_missing, label
from ..inspection.coefficients import INTERCEPT
from ..inspection.grids import modifiers
from ..learners.cells import Cells, LevelBins
from ..learners.gaps import as_one_design
from ..learners.learner import Learner, Linear
from ..learners.linear import Indicators
from ..learners.shapes import Constrained
from ..learners.sloped_cells import SlopedCells
from ..learners.time_varying import INTERVAL
from ..linalg.design import Design
from ..linalg.smoothing import mixed_form
from ..model.description import Description
from ..model.model import Model
from ..model.term_designs import DesignBuilder
from .binned import FEW_LEVELS, binned_form


@dataclass(frozen=True, eq=False)
class TermColumns:
    """One term's columns in the refit: `fixed` ones without a penalty, and then those whose penalty is the identity."""

    term: int
    design: Design  # the learner's own, on the training rows
    matrix: np.ndarray  # from the refit's coefficients to the learner's
    fixed: int
    names: tuple[str, ...] | None  # of the columns, if they are slopes and contrasts

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.matrix.shape[1]

    def keeping(self, kept: np.ndarray) -> "TermColumns":
        """The term with only the columns in this mask."""
        names = self.names and tuple(name for name, keep in zip(self.names, kept, strict=True) if keep)
        return replace(self, matrix=self.matrix[:, kept], fixed=int(kept[: self.fixed].sum()), names=names)

    def beside(self, spanned: np.ndarray, w: np.ndarray) -> "TermColumns":
        """The term without some combinations of its unpenalised columns, which other terms have.

        `spanned` has one in each row. What stays is orthogonal to those, since any other choice would move an arbitrary
        slope between the terms.
        """
        free = self.matrix[:, : self.fixed]
        gram = free.T @ self.design.gram(w) @ free
        gram += 1e-12 * gram.trace() * np.eye(self.fixed)  # for a combination that is 0 on all rows
        rest = np.linalg.qr(gram @ spanned.T, "complete")[0][:, len(spanned) :]
        return replace(self, matrix=np.hstack([free @ rest, self.matrix[:, self.fixed :]]), fixed=rest.shape[1])


def as_linear(learner: Learner) -> Linear | None:
    """The learner as one design and penalty, without any constraint. None if it has no such form."""
    return learner.linear if isinstance(learner, Constrained) else as_one_design(learner)


def is_random(description: Description, j: int) -> bool:
    """Whether a term is a random effect."""
    return bool((basis := description.basis(j)) and basis.random_factors)


def centre_of(description: Description, part: TermColumns, w: np.ndarray) -> np.ndarray:
    """The mean row of a term's design, from which its effect is measured.

    It is 0 for a varying coefficient, whose level has a meaning.
    """
    return part.design.scores(w / w.sum()) * (not modifiers(description, part.term))


def has_many_levels(description: Description, j: int) -> bool:
    """Whether it is a bare factor that is refitted as a random effect is."""
    basis = description.basis(j)
    if isinstance(basis, Cells):
        return len(basis.axes) == 1 and isinstance(basis.axes[0], LevelBins) and basis.width > FEW_LEVELS + 1
    return isinstance(basis, Indicators) and basis.width > FEW_LEVELS


def required_linear(description: Description, j: int) -> Linear:
    """A term's learner as one design and penalty, or an error if it has no such form."""
    if (linear := as_linear(description.learner(j))) is None:
        raise ValueError(
            f"infer cannot refit {description.names[j]}, which has no design matrix and penalty. Use bbs or bols there."
        )
    return linear


def least_width(description: Description, j: int) -> int:
    """A lower bound on the number of a term's columns in the refit, found without building them."""
    basis = required_linear(description, j).basis
    is_tied = isinstance(basis, Cells | SlopedCells) and not has_many_levels(description, j)
    return 0 if is_tied else basis.width - basis.spans_constant


def moves_only_gaps(description: Description, part: TermColumns, coef: np.ndarray, table: Table, w: np.ndarray) -> bool:
    """Whether these coefficients of its unpenalised columns treat all rows alike that have the term's variables."""
    gaps = np.any([is_missing(table.columns[name]) for name in description.columns(part.term)], axis=0)
    effect = part.design.transformed(part.matrix[:, : part.fixed] @ coef[:, None]).matrix()[:, 0]
    present = effect[(w > 0) & ~gaps]
    return bool(gaps.any()) and (not len(present) or np.ptp(present) < 1e-6 * np.ptp(effect[w > 0]))


def part_of(model: Model, j: int, table: Table, w: np.ndarray) -> TermColumns:
    """The columns with which term j enters the refit, on the training rows."""
    description = model.description
    linear = required_linear(description, j)
    basis, table = (
        linear.basis,
        table.read([*description.columns(j), *[INTERVAL] * (j in description.time_varying)], slice(None)),
    )
    design = DesignBuilder(description.recipe).build(linear, table).design
    values = description.recipe.evaluate(basis.inputs, table)
    if isinstance(basis, Cells):
        return TermColumns(j, design, *binned_form(basis, design.gram_diagonal(w), values))
    if isinstance(basis, SlopedCells):
        matrix, fixed_count, line_names = binned_form(basis.cells, basis.cells.design(values).gram_diagonal(w), values)
        matrix = np.pad(matrix, ((0, 1), (0, 0)))
        if line_names is None:  # the exact line takes the place of the spline's
            matrix[:, 0] = np.arange(basis.width) == basis.cells.width
        return TermColumns(j, design, matrix, fixed_count, line_names)
    if isinstance(basis, Indicators) and not basis.random_factors and basis.width <= FEW_LEVELS:
        seen = np.flatnonzero(design.gram_diagonal(w))[1:]  # its ridge only served a fair selection
        names = tuple(f"{basis.key}[T.{label(basis.levels[basis.key][k])}]" for k in seen)
        return TermColumns(j, design, np.eye(basis.width)[:, seen], len(seen), names)
    is_penalised = linear.penalty.df is not None or linear.penalty.lam > 0
    reads_matrix = any(isinstance(x, np.ndarray) and x.ndim == 2 for x in values.values())
    if basis.straight and not basis.random_factors and not (is_penalised and reads_matrix):
        columns = TermColumns(j, design, basis.scaling, basis.width, basis.names)
        return columns.keeping(np.array(basis.names) != INTERCEPT)
    fixed, penalised = mixed_form(linear.design_penalty.matrix)
    if fixed.size:  # so that any constant comes last, and by itself
        x = design.transformed(fixed).matrix()
        fixed = fixed @ np.linalg.eigh(np.atleast_2d(np.cov(x.T, aweights=w)))[1][:, ::-1]
    return TermColumns(j, design, np.hstack([fixed, penalised]), fixed.shape[1], None)
