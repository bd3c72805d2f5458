"""bmrf: effects of regions that are shrunk towards their neighbours'."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .. import checks
from ..data.values import Factor, Level, label, plain
from ..errors import DataError, listing, nearest
from ..formula.functions import distinct
from . import settings
from .combined import penalised_part, varying
from .learner import Basis, Linear, Variable
from .linear import Indicators
from .settings import UNSET


def bmrf(
    x: Variable,
    bnd: Any = None,
    *,
    labels: Any = None,
    by: Variable | None = None,
    df: Any = UNSET,
    lambda_: Any = None,
    center: Any = False,
) -> Linear:
    from scipy.sparse.csgraph import connected_components

    if not isinstance(x.value, Factor):
        raise DataError(f"bmrf() needs a factor of regions, but {x.key!r} holds numbers. Write factor({x.key}).")
    regions, matrix = _from_neighbours(bnd) if isinstance(bnd, Mapping) else _from_laplacian(bnd, labels)
    if strangers := x.value[x.value.codes_in(regions) < 0].trimmed().labels:
        raise DataError(
            f"bnd lacks the regions {listing(strangers)} of {x.key!r}. {nearest(strangers[0], map(label, regions))}"
        )
    if not matrix.any():
        raise DataError("In bnd no region has a neighbour. Add them, or use brandom().")
    basis: Basis = Indicators(x.key, regions, random=False)
    nullity = int(connected_components(matrix != 0, directed=False)[0])
    if checks.flag("center", center):
        basis = penalised_part(basis, matrix, nullity)
        matrix, nullity = np.ones(basis.width), 0
    return varying(Linear(basis, settings.penalty(matrix, nullity, df, lambda_, 4, prefer="lambda")), by)


def _from_neighbours(neighbours: Mapping[Any, Any]) -> tuple[tuple[Level, ...], np.ndarray]:
    """A pair of neighbours may be listed from either side, or from both."""
    settings.check_width(len(neighbours))
    regions = distinct("The regions of bnd", list(neighbours))
    place = {label(region): i for i, region in enumerate(regions)}
    adjacent = np.zeros((len(regions),) * 2, bool)
    for i, others in enumerate(neighbours.values()):
        for other in [others] if np.isscalar(others) else others:
            if (name := label(plain(other))) not in place:
                raise DataError(f"In bnd, the neighbour {name!r} has no entry of its own. {nearest(name, place)}")
            adjacent[i, place[name]] = adjacent[place[name], i] = i != place[name]
    return regions, np.diag(adjacent.sum(axis=1, dtype=float)) - adjacent


def _from_laplacian(given: Any, labels: Any) -> tuple[tuple[Level, ...], np.ndarray]:
    if isinstance(given, list) and len(given) == 2 and getattr(given[0], "ndim", 0) == 2 and labels is None:
        given, labels = given
    if isinstance(given, pd.DataFrame) and labels is None:
        labels, rows = given.columns.tolist(), [label(plain(name)) for name in given.index]
        if sorted(rows) == sorted(names := [label(plain(name)) for name in labels]):
            given = given.set_axis(rows).loc[names]
        elif not isinstance(given.index, pd.RangeIndex):
            raise DataError("The rows and the columns of bnd have different labels. Give both those of the regions.")
    if labels is None or np.ndim(given) != 2:
        raise ValueError(
            "bnd must be a DataFrame with a labelled Laplacian, a matrix together with labels = ..., "
            "or a mapping from each region to its neighbours. Pass it in env."
        )
    settings.check_width(max(np.shape(given)))
    matrix = checks.numbers("bnd", given.toarray() if sparse.issparse(given) else given, 2)
    regions = distinct("The regions of bnd", labels)
    if matrix.shape != (len(regions),) * 2:
        raise DataError(
            f"bnd has the shape {matrix.shape}, but there are {len(regions)} labels. Give a row and a column to each."
        )
    noise = 1e-10 * np.abs(matrix).max(initial=0)
    faults = np.abs(matrix - matrix.T), matrix - np.diag(matrix.diagonal()), np.abs(matrix.sum(axis=1))
    if any((fault > noise).any() for fault in faults):
        raise DataError(
            "bnd must be a Laplacian: symmetric, negative between neighbours, with rows that sum to 0. "
            "Convert an adjacency matrix with scipy.sparse.csgraph.laplacian."
        )
    return regions, matrix
