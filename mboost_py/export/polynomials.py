"""Polynomials as nodes: in one piece, in a table of pieces, or interpolating a given function."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from ..forms.axes import PieceAxis
from ..special import comb
from .graph import Operation
from .nodes import Operand, add, as_node, divide, find_bin, floor, look_up, multiply, subtract

_TOLERANCE = 1e-10


def horner(coefficients: Sequence[Operand], x: Operation) -> Operation:
    """The polynomial sum_p coefficients[p] x^p."""
    value = as_node(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = add(multiply(value, x), coefficient)
    return value


def piece_of(x: Operation, axis: PieceAxis) -> tuple[Operation, Operation]:
    """The cell of x on an axis, and its distance from that cell's start."""
    if axis.periodic:
        period = axis.edges[-1] - axis.edges[0]
        x = subtract(x, multiply(floor(divide(subtract(x, axis.edges[0]), period)), period))
        cell = add(find_bin(x, axis.edges[1:-1], "right"), 1)  # rounding must not carry x into an outer cell
    else:
        cell = find_bin(x, axis.edges, "right")
    return cell, subtract(x, look_up(cell, axis.starts))


def in_distances(table: np.ndarray, axis: PieceAxis, cells: int, powers: int) -> np.ndarray:
    """A table of coefficients, for powers of the distance from a cell's start in place of the local coordinate.

    `cells` and `powers` are the two dimensions of the table that belong to the axis.
    """
    p, q = np.indices((table.shape[powers],) * 2)
    binomial = comb(p, q) * (-1.0) ** (p - q) * (2 / axis.widths[:, None, None]) ** q
    changed = np.einsum("...cp,cpq->...cq", np.moveaxis(table, (cells, powers), (-2, -1)), binomial)
    return np.moveaxis(changed, (-2, -1), (cells, powers))


def tabulated(table: np.ndarray, position: Operation, distances: Sequence[Operation]) -> Operation:
    """A polynomial in several variables. Its table has a row for each position, and a dimension for each variable."""
    if not distances:
        return look_up(position, table)
    coefficients = [tabulated(table[:, p], position, distances[1:]) for p in range(table.shape[1])]
    return horner(coefficients, distances[0])


def interpolant(
    function: Callable[[np.ndarray], np.ndarray], axis: PieceAxis, degree: int, name: str
) -> Callable[[Operation], tuple[Operation, ...]]:
    """A function of arrays as one of nodes, which gives a node for each of its columns.

    It must be a polynomial between the edges, or nearly one. Beyond them it is continued by a line.
    """

    def sampled(t: np.ndarray, cell: int) -> np.ndarray:
        side = -1 if cell == 0 else 1
        return function(axis.starts[cell] + side * (t + 1) / 2 * axis.widths[cell]).reshape(len(t), -1)

    pieces = []
    for cell in range(len(axis.edges) + 1):
        own = degree if 0 < cell < len(axis.edges) else min(degree, 1)
        points = chebyshev.chebpts1(own + 1)
        local = -2 - points if cell == 0 else points  # the first cell lies to the left of its start
        piece = np.linalg.solve(polynomial.polyvander(local, own), sampled(points, cell))
        pieces.append(np.pad(piece, ((0, degree - own), (0, 0))))
        if own > 3:
            between = chebyshev.chebpts1(own + 2)
            if not np.allclose(polynomial.polyval(between, piece).T, sampled(between, cell), _TOLERANCE, _TOLERANCE):
                raise ValueError(f"{name} cannot be exported, since no polynomial is close enough. Choose another.")
    tables = np.moveaxis(in_distances(np.array(pieces), axis, 0, 1), -1, 0)

    def columns(x: Operation) -> tuple[Operation, ...]:
        position, distance = piece_of(x, axis)
        return tuple(tabulated(table, position, [distance]) for table in tables)

    return columns
