"""From a formula's terms to the columns of a model matrix, dense or sparse, each of which is a learner."""

from dataclasses import replace

import numpy as np

from ..data.sparse import SparseColumns
from ..data.values import is_constant
from ..errors import DataError, listing, warn
from ..formula.terms import Formula, LinearTerms
from ..formula.tree import Node
from ..learners.model_matrix import Columns, model_columns
from .constant_terms import require_terms, varying_terms
from .learner_terms import read_terms, refuse_learner
from .request import Request, Sample
from .stratum_slopes import with_stratum_slopes, without_stratum_slopes


class ColumnTerms:
    """The terms of a model matrix. It lists the variables to read, and then builds the columns from them."""

    def __init__(self, request: Request, formula: Formula) -> None:
        formula, self.slopes = without_stratum_slopes(formula)
        self.expansion = LinearTerms(formula, request.dot)
        self.keys = dict.fromkeys(key for term in self.expansion.terms for key in term)
        self.columns = [key for key in self.keys if key not in self.expansion.nodes]
        self.nodes = [node for key, node in self.expansion.nodes.items() if key in self.keys]
        self.nodes += [node for each in self.slopes for node in each.nodes]
        self.settings: list[Node] = []
        for node in self.nodes:
            refuse_learner(node, request)

    def learners(self, sample: Sample, keep_constant: bool = False) -> Columns:
        """With `keep_constant`, a constant column serves as the intercept."""
        values = sample.frame.values
        ones = next((key for key in self.keys if keep_constant and _can_be_intercept(values[key])), None)
        terms = varying_terms(sample, self.expansion.terms, ones)
        columns = model_columns(terms, self.expansion.intercept and ones is None, values)
        columns = with_stratum_slopes(columns, self.slopes, sample)
        if sample.request.keeps_gaps:
            columns = columns.filling_gaps(values, sample.frame.weights)
        if ones is None:
            return columns
        return replace(columns, constant=(columns.names.index(ones), float(values[ones][0])))


def linear_columns(request: Request, keep_constant: bool = False) -> tuple[Sample, Columns]:
    """The sample, and the columns of the formula's model matrix, not centred."""
    terms = ColumnTerms(request, request.parsed)
    sample = read_terms(request, terms)
    columns = terms.learners(sample, keep_constant)
    require_terms(len(columns))
    return sample, columns


def column_learners(request: Request, center: bool, from_matrix: bool) -> tuple[Sample, Columns]:
    """The sample and the learners of glmboost: the columns of a model matrix, dense or sparse."""
    if request.source.sparse is not None:
        return _sparse_columns(request, request.source.sparse, center)
    sample, columns = linear_columns(request, keep_constant=from_matrix)
    return sample, columns.centred(sample.frame.values, sample.frame.weights) if center else columns


def _sparse_columns(request: Request, given: SparseColumns, center: bool) -> tuple[Sample, Columns]:
    """The rules are those of a dense matrix: the first constant column is the intercept, and others are left out."""
    if request.keeps_gaps and np.isnan(given.matrix.data).any():
        raise DataError("na_action='keep' cannot handle missing values in a sparse matrix. Convert it to a dense one.")
    sample = request.read([], [])
    matrix = given.matrix if sample.rows.keep.all() else given.matrix[:, np.flatnonzero(sample.rows.keep)]
    w = sample.rows.weights
    weighted = matrix if w.all() else matrix[:, np.flatnonzero(w)]
    low, high = weighted.min(axis=1).toarray().ravel(), weighted.max(axis=1).toarray().ravel()
    useless, ones = low == high, np.flatnonzero((low == high) & (low != 0))[:1]
    useless[ones] = False
    if useless.any():
        warn(f"Left out {listing(given.names[j] for j in np.flatnonzero(useless))}: constant on the rows used.")
    kept = np.flatnonzero(~useless)
    require_terms(len(kept))

    matrix, names = matrix[kept] if useless.any() else matrix, tuple(given.names[j] for j in kept)
    means = np.where(center & (low < high)[kept], matrix @ w / w.sum(), 0.0)
    constant = (int(np.searchsorted(kept, ones[0])), float(low[ones[0]])) if len(ones) else None
    columns = Columns(names, tuple(((name, None, 0),) for name in names), means, constant)
    if constant is None:
        columns = columns.after_intercept()
    return replace(sample, rows=replace(sample.rows, sparse=SparseColumns(names, matrix))), columns


def _can_be_intercept(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value[0] != 0 and is_constant(value)
