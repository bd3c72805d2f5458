"""A term's columns, in the units of its coefficients."""

import numpy as np

from ..data.source import Table
from ..model.description import Description
from ..model.term_designs import DesignBuilder
from .coefficients import required_basis


def design_at(description: Description, j: int, table: Table) -> np.ndarray:
    """A term's design matrix on a table, as the learner sees it. Rows with a missing value are NaN."""
    x = np.full((table.n, required_basis(description, j).width), np.nan)
    built = DesignBuilder(description.recipe).build(description.learner(j), table)
    if built.design is not None:
        x[slice(None) if built.rows is None else built.rows] = built.design.matrix()
    return x


def columns_at(description: Description, j: int, table: Table) -> np.ndarray:
    """A term's design matrix on a table, in the units of its reported coefficients."""
    x = design_at(description, j, table.read(description.columns(j), slice(None)))
    unscaling = required_basis(description, j).unscaling
    return x if unscaling is None else x @ np.linalg.inv(unscaling)


def column_sds(description: Description, j: int, table: Table, w: np.ndarray) -> np.ndarray:
    """The weighted standard deviation of each of a term's columns."""
    x = columns_at(description, j, table)
    return np.sqrt(np.average((x - np.average(x, 0, w)) ** 2, 0, w))
