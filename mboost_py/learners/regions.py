"""bmrf: effects of regions that are shrunk towards their neighbours'."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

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

Laplacian: TypeAlias = pd.DataFrame | sparse.sparray | np.ndarray | list  # a list may hold a matrix and its labels


def bmrf(
    x: Variable,
    bnd: Mapping[Level, Level | Iterable[Level]] | Laplacian | None = None,
    *,
    labels: object = None,
    by: Variable | None = None,
    df: object = UNSET,
    lambda_: object = None,
    center: object = False,
) -> Linear:
    """Build the learner of a bmrf() term: a Markov random field, whose penalty is the Laplacian of the neighbours."""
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
        matrix = np.ones(basis.width)
        nullity = 0
    return varying(Linear(basis, settings.penalty(matrix, nullity, df, lambda_, 4, prefer="lambda")), by)


def _from_neighbours(neighbours: Mapping[Level, Level | Iterable[Level]]) -> tuple[tuple[Level, ...], np.ndarray]:
    """The regions and their Laplacian, from each region's neighbours.

    A pair of neighbours may be listed from either side, or from both.
    """
    settings.check_width(len(neighbours))
    regions = distinct("The regions of bnd", list(neighbours))
    place = {label(region): i for i, region in enumerate(regions)}
    adjacent = np.zeros((len(regions),) * 2, bool)
    for i, others in enumerate(neighbours.values()):
        for other in _listed(others):
            name = label(plain(other))
            if name not in place:
                raise DataError(f"In bnd, the neighbour {name!r} has no entry of its own. {nearest(name, place)}")
            j = place[name]
            if j != i:
                adjacent[i, j] = adjacent[j, i] = True
    return regions, np.diag(adjacent.sum(axis=1, dtype=float)) - adjacent


def _listed(regions: Level | Iterable[Level]) -> Iterable[object]:
    return [regions] if isinstance(regions, Level) or np.isscalar(regions) else regions


def _is_matrix_and_labels(given: list[object]) -> bool:
    return len(given) == 2 and isinstance(given[0], settings.ArrayOrTable) and given[0].ndim == 2


def _from_laplacian(given: Laplacian | None, labels: object) -> tuple[tuple[Level, ...], np.ndarray]:
    if labels is None and isinstance(given, list) and _is_matrix_and_labels(given):
        given, labels = given
    if isinstance(given, pd.DataFrame) and labels is None:
        labels = given.columns.tolist()
        rows = [label(plain(name)) for name in given.index]
        names = [label(plain(name)) for name in given.columns.tolist()]
        if sorted(rows) == sorted(names):
            given = given.set_axis(rows).loc[names]
        elif not isinstance(given.index, pd.RangeIndex):
            raise DataError("The rows and the columns of bnd have different labels. Give both those of the regions.")
    if labels is None or given is None or np.ndim(given) != 2:
        raise ValueError(
            "bnd must be a DataFrame with a labelled Laplacian, a matrix together with labels = ..., "
            "or a mapping from each region to its neighbours. Pass it in env."
        )
    settings.check_width(max(np.shape(given)))
    matrix = settings.dense_matrix("bnd", given)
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
