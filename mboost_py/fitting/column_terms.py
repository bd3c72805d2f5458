"""The learners of glmboost: the columns of a model matrix, dense or sparse."""

from dataclasses import replace

import numpy as np

from ..data.sparse import SparseColumns
from ..errors import DataError, listing, warn
from ..learners.model_matrix import Columns
from .learner_terms import linear_columns, require_terms
from .request import Request, Sample


def column_learners(request: Request, center: bool, from_matrix: bool) -> tuple[Sample, Columns]:
    """The sample and the learners of glmboost: the columns of a model matrix, dense or sparse."""
    if request.source.sparse is not None:
        return _sparse(request, request.source.sparse, center)
    sample, columns = linear_columns(request, keep_constant=from_matrix)
    return sample, columns.centred(sample.frame.values, sample.frame.weights) if center else columns


def _sparse(request: Request, given: SparseColumns, center: bool) -> tuple[Sample, Columns]:
    """The rules are those of a dense matrix: the first constant column is the intercept, and others are left out."""
    if request.keeps_gaps and np.isnan(given.matrix.data).any():
        raise DataError("na_action='keep' cannot fill the gaps of a sparse matrix. Make it dense.")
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
