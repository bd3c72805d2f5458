"""Which of a model's lines and factors are fitted without shrinkage."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.values import Values
from ..engines.likelihood.candidates import Standardised
from ..errors import DataError, listing, nearest
from ..families.abilities import ShiftInvariant
from ..families.cox import PartialLikelihood
from ..formula.contrasts import Coding
from ..formula.parser import parse_expression
from ..formula.recipe import Recipe
from ..formula.terms import key_of
from ..formula.tree import Name, Node, quoted
from ..inspection.which import normalised
from ..learners.gaps import WithGap
from ..learners.learner import Basis, Learner
from ..learners.linear import LinearBasis
from ..learners.lists import LearnerList
from ..learners.model_matrix import ColumnFactors, Columns, marks_gaps
from ..learners.registry import read_learner
from ..model.description import NO_COLUMNS, Description
from .request import Sample


def names_of(given: str | Sequence[str] | None) -> list[str]:
    """The argument `mandatory` as a list of distinct names."""
    if given is None:
        return []
    names = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"mandatory takes the names of terms, not {listing(names)}.")
    return list(dict.fromkeys(map(str, names)))


def as_line(term: Node, wanted: Collection[str], env: Mapping[str, object]) -> Node:
    """A term of a formula, within ``bols()`` if it is a bare variable that is `wanted`."""
    if key_of(term) not in wanted or read_learner(term, env):
        return term
    return parse_expression(f"bols({quoted(term.id) if isinstance(term, Name) else term})")


@dataclass(frozen=True, eq=False)
class MandatorySplit:
    """A model's terms, split into the mandatory columns and the candidates for selection."""

    block: Columns  # without an intercept, and not centred
    columns: Columns  # this and the next: what is left to select from
    learners: dict[str, Learner]


def split_off(
    wanted: Sequence[str], columns: Columns, learners: Mapping[str, Learner], sample: Sample
) -> MandatorySplit:
    """Split the terms into those that are `wanted` as mandatory and the others.

    A name is that of a term, of a column, or of a variable, which stands for its lines and the mark of its gaps.
    """
    block: dict[str, ColumnFactors] = {}
    frame, recipe = sample.frame, sample.frame.recipe
    lines = {
        name: basis
        for name, learner in learners.items()
        if isinstance(basis := _line_of(learner), LinearBasis) and not basis.random
    }
    taken: set[object] = set()
    for name in wanted:
        spellings = {name, normalised(name)}
        found = [j for j, column in enumerate(columns.names) if spellings & {column, ":".join(columns.inputs(j))}]
        found = found or [j for j in range(len(columns)) if recipe.columns(columns.inputs(j)) == [name]]
        own = [key for key, basis in lines.items() if key in spellings or (not found and _is_of(basis, name, recipe))]
        if not found and not own and not spellings & block.keys():
            cure = nearest(name, [*columns.names, *lines])
            raise ValueError(f"mandatory names {name!r}, which is not a linear term of the formula. {cure}")
        taken.update(found, own)
        block |= {columns.names[j]: columns.parts[j] for j in found if j not in columns.intercepts}
        for key in own:
            block |= _columns_of(lines[key])
    fixed = Columns(tuple(block), tuple(block.values()), np.zeros(len(block)), fills=columns.fills)
    if sample.request.keeps_gaps:
        fixed = fixed.filling_gaps(frame.values, frame.weights)
    taken.update(j for j, name in enumerate(columns.names) if name in fixed.names)
    left = columns.subset([j for j in range(len(columns)) if j not in taken])
    others = {name: learner for name, learner in learners.items() if name not in taken}
    if block and len(left) - len(left.intercepts) + len(others) == 0:
        raise DataError("Every term is mandatory, so there is no candidate to select. Add one to the formula.")
    return MandatorySplit(fixed, left, others)


def as_block(columns: Columns, sample: Sample, has_intercept: bool = True) -> Columns:
    """The mandatory columns as they are fitted: centred and after an intercept, if the model has one."""
    used, sparse = np.flatnonzero(sample.rows.weights), sample.rows.sparse
    own = {} if sparse is None else {name: sparse[name][used] for name in columns.names}
    values, w, family = sample.frame.values | own, sample.frame.weights, sample.family
    if has_intercept:
        columns = columns.centred(values, w)
        strata = sample.outcome.y.stratum if isinstance(family, PartialLikelihood) else None
        columns = _of_full_rank(columns, values, w, None if strata is None else strata[used])
    if not has_intercept or isinstance(family, ShiftInvariant):
        return columns
    return columns.after_intercept()


def with_mandatory(
    description: Description, sample: Sample, wanted: Sequence[str], has_intercept: bool = True
) -> Description:
    """The description of a gradient boosting model, with the `wanted` terms moved to its mandatory block."""
    family, learners = sample.family, description.learners
    if sample.outcome.predictors > 1 or not family.has_best_step:
        raise ValueError(f"With {family}, mandatory terms have no single best fit. Leave them to be selected.")
    if isinstance(learners, Columns):
        split = split_off(wanted, learners, {}, sample)
        learners = split.columns.subset([j for j in range(len(split.columns)) if j not in split.columns.intercepts])
    else:
        split = split_off(wanted, NO_COLUMNS, {name: learners[j] for j, name in enumerate(learners.names)}, sample)
        learners = LearnerList.of(split.learners)
    return replace(description, learners=learners, block=as_block(split.block, sample, has_intercept))


def _of_full_rank(block: Columns, values: Values, w: np.ndarray, strata: np.ndarray | None) -> Columns:
    """Without the marks of gaps that the other columns imply, as when two variables are missing together."""
    while True:
        order = sorted(range(len(block)), key=lambda j: marks_gaps(block.parts[j]))
        dependent = np.flatnonzero(_own_sizes(block.subset(order).matrix(values), w, strata) < 1e-6)
        if not len(dependent):
            return block
        first = order[dependent[0]]
        if not marks_gaps(block.parts[first]):
            raise DataError(
                f"The mandatory column {block.names[first]!r} is a combination of the others and a constant (in each "
                "stratum), so it has no coefficient of its own. Leave it out."
            )
        block = block.subset([j for j in range(len(block)) if j != first])


def _own_sizes(matrix: np.ndarray, w: np.ndarray, strata: np.ndarray | None) -> np.ndarray:
    """Of the part of each standardised column that those before it leave unexplained."""
    x = Standardised.of(matrix, w, True, True).columns
    if strata is not None:  # the baseline hazards absorb each stratum's mean
        for row in x:
            row -= (np.bincount(strata, w * row) / np.maximum(np.bincount(strata, w), 1e-300))[strata]
    kept = np.zeros(len(x))
    kept[: len(w)] = np.abs(np.diagonal(np.linalg.qr((x * np.sqrt(w / w.sum())).T, mode="r")))
    return kept


def _line_of(learner: Learner) -> Basis | None:
    basis = learner.basis_or_none
    return basis.basis if isinstance(basis, WithGap) else basis


def _is_of(basis: LinearBasis, name: str, recipe: Recipe) -> bool:
    return basis.inputs == (normalised(name),) or recipe.columns(basis.inputs) == [name]


def _columns_of(basis: LinearBasis) -> dict[str, ColumnFactors]:
    parts = [
        ((key, part if isinstance(part, Coding) else None, i),)
        for key, part in basis.parts.items()
        for i in range(len(part.suffixes if isinstance(part, Coding) else part.scale))
    ]
    return dict(zip(basis.names[basis.intercept :], parts, strict=True))
