"""The plainest term that has the values of some forms. Where that is a basis, the term has coefficients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.values import Factor, label
from ..forms.axes import BinAxis, LevelAxis
from ..forms.form import Form
from ..forms.structure import common_axis
from ..forms.tables import Lookup
from ..formula.contrasts import Coding
from ..learners.cells import Cells, LevelBins, NumericBins
from ..learners.edited import FormLearner
from ..learners.gaps import WithGap
from ..learners.learner import Basis, Learner, Linear
from ..learners.linear import Indicators, LinearBasis
from ..model.predictors import Term

_MOST_DUMMIES = 100  # with more levels, a matrix for their coding is to be avoided


def plainest_term(learner: FormLearner, replaced: Sequence[Learner]) -> Term:
    """A term with the learner's values and an update for each of its forms. It is shown like the `replaced` ones."""
    if len(learner.keys) == 1 and (axis := common_axis(learner.forms, learner.keys[0])):
        learner = replace(learner, forms=tuple(_tabulated(form, axis) for form in learner.forms))
    lookups = [form for form in learner.forms if isinstance(form, Lookup)]
    if len(lookups) == len(learner.forms) and not learner.abstains:
        basis = _cells(learner, lookups[0]) if learner.stands_alone else _indicators(learner, lookups[0], replaced)
        if basis and all(tables := [_coefficients(basis, lookup) for lookup in lookups]):
            return Term(Linear.unpenalised(basis), tuple(tables))
    return Term(learner, tuple([(1.0, np.array([i]))] for i in range(len(learner.forms))))


def _tabulated(form: Form, axis: LevelAxis | BinAxis) -> Lookup:
    """A form of one variable as one table, from its value in each cell."""
    if isinstance(axis, BinAxis):
        return Lookup((axis,), form.evaluate({axis.key: np.r_[axis.cuts, np.inf, np.nan]}))
    count = len(axis.levels)
    codes = np.r_[np.arange(count), -1, count].astype(np.int32)
    return Lookup((axis,), form.evaluate({axis.key: Factor(codes, (*axis.levels, "\0unseen"))}))


def _cells(learner: FormLearner, lookup: Lookup) -> Basis | None:
    """The basis of autoboost's terms, which has a cell for gaps and none for unseen levels."""
    basis = Cells(
        tuple(
            LevelBins(axis.key, axis.levels, axis.level_cells)
            if isinstance(axis, LevelAxis)
            else NumericBins(axis.key, axis.cuts)
            for axis in lookup.axes
        )
    )
    return basis if learner.takes_gaps and basis.levels.keys() == learner.levels.keys() else None


def _indicators(learner: FormLearner, lookup: Lookup, replaced: Sequence[Learner]) -> Basis | None:
    """The basis with a column for each level of one factor, and one for gaps if the learner has an answer there."""
    if len(learner.keys) > 1 or not isinstance(axis := lookup.axes[0], LevelAxis):
        return None
    bases = [each.basis_or_none for each in replaced if each.basis_or_none]
    is_random = not learner.levels
    if is_random and not any(each.random_factors for each in bases):
        return None
    basis: Basis = Indicators(axis.key, axis.levels, is_random)
    if not (is_random or len(axis.levels) > _MOST_DUMMIES or any(each.unordered_levels for each in bases)):
        coding = Coding(axis.levels, np.eye(len(axis.levels)), tuple(f"[{label(level)}]" for level in axis.levels))
        basis = LinearBasis(False, {axis.key: coding}, np.ones(len(axis.levels)))
    return WithGap(basis) if learner.takes_gaps else basis


def _coefficients(basis: Basis, lookup: Lookup) -> list[tuple[float, np.ndarray]]:
    """The update that gives a basis the values of a table. The list is empty if a cell has no value."""
    if isinstance(basis, Cells):
        values = lookup.table[tuple(slice(count) for count in basis.shape)].ravel()
    else:
        values = lookup.table[: basis.width].copy()
    return [(1.0, values)] if np.isfinite(values).all() else []
