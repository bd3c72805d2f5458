"""The forms of fitted terms as nodes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from math import prod

import numpy as np

from ..forms.axes import BinAxis, LevelAxis, PieceAxis
from ..forms.combined import GapGuard, ProductForm, SumForm
from ..forms.form import Form, Input
from ..forms.kernels import KernelSum, matern
from ..forms.linear import LinearForm, line
from ..forms.tables import Lookup, PiecewisePolynomial
from ..forms.trees import Branch, TreeSum
from . import nodes as n
from .elementary import negative, square
from .expressions import Variable, columns_of, gaps_of
from .graph import Apply, LookUp, Operation, in_order
from .polynomials import in_distances, interpolant, piece_of, tabulated
from .variables import Variables

_NEAREST = 1e-25  # within this distance, `matern` is 1
_INEXACT = ("exp", "log", "power", "sin", "cos", "atan")  # their last digit differs between libraries


def node_of(form: Form, variables: Variables) -> Operation:
    """The node that has a form's value."""
    match form:
        case Lookup() | PiecewisePolynomial():
            return _table(form, variables)
        case LinearForm():
            each = zip(_columns(form.inputs, variables), form.centres, form.slopes, strict=True)
            return n.total([form.intercept, *(n.multiply(n.subtract(x, centre), slope) for x, centre, slope in each)])
        case KernelSum():
            return _kernels(form, _columns(form.inputs, variables))
        case TreeSum():
            return _trees(form.trees, [node_of(feature, variables) for feature in form.features])
        case SumForm():
            return n.total(node_of(part, variables) for part in form.parts)
        case ProductForm():
            return reduce(n.multiply, (node_of(part, variables) for part in form.parts))
    assert isinstance(form, GapGuard)
    unseen = [variables.by_level(key, own, np.r_[np.zeros(len(own) + 1), np.nan]) for key, own in form.levels.items()]
    has_gap = n.any_of(gaps_of(_read(each, variables)) for each in form.inputs)
    return n.choose(has_gap, n.total([form.at_gap, *unseen]), node_of(form.form, variables))


def _read(which: Input, variables: Variables) -> Variable:
    value = variables[which.key]
    return value[which.column] if isinstance(value, tuple) and which.column is not None else value


def _columns(inputs: Sequence[Input], variables: Variables) -> list[Operation]:
    return [column for each in inputs for column in columns_of(_read(each, variables))]


def _table(form: Lookup | PiecewisePolynomial, variables: Variables) -> Operation:
    """A table of values or of polynomials, with one position for the cells of all its axes."""
    table, shape = form.table, form.table.shape[: len(form.axes)]
    cells: list[Operation] = []
    distances: list[Operation] = []
    for k, axis in enumerate(form.axes):
        if isinstance(axis, LevelAxis):
            gap = axis.level_cells.max() + 1
            cells.append(variables.by_level(axis.key, axis.levels, np.r_[axis.level_cells, gap, gap + 1]))
            continue
        (x,) = columns_of(variables[axis.key])
        if isinstance(axis, BinAxis):
            cells.append(n.filled(n.find_bin(x, axis.cuts * _slack(x, axis.cuts), "left"), len(axis.cuts) + 1))
        else:
            cell, distance = piece_of(x, axis)
            if isinstance(form, PiecewisePolynomial) and form.is_flat_outside:
                distance = n.maximum(n.minimum(distance, axis.widths[0]), 0)
            table = in_distances(table, axis, k, len(shape) + len(distances))
            cells.append(cell)
            distances.append(distance)
    position = n.total(n.multiply(cell, prod(shape[k + 1 :])) for k, cell in enumerate(cells))
    return tabulated(table.reshape(prod(shape), *table.shape[len(shape) :]), position, distances)


def _slack(x: Operation, cuts: np.ndarray) -> np.ndarray:
    """The factors that raise cuts just enough for a value at one to stay below it, whichever library computes x.

    That is no rare case, since cuts are values of the training rows.
    """
    is_inexact = any(isinstance(node, Apply) and node.function in _INEXACT for node in in_order([x]))
    return 1 + is_inexact * 1e-12 * np.sign(cuts)


def _kernels(form: KernelSum, columns: list[Operation]) -> Operation:
    kernel, parts = _kernel(form.smoothness), []
    for knot, weight in zip(form.knots, form.weights, strict=True):
        each = zip(columns, knot, form.scales, strict=True)
        squares = n.total(square(n.divide(n.subtract(x, centre), scale)) for x, centre, scale in each)
        parts.append(n.multiply(kernel(squares), weight))
    return n.total(parts)


def _kernel(smoothness: float | None) -> Callable[[Operation], Operation]:
    """A kernel as a function of the squared distance. Most of Matern's are interpolated in its logarithm."""
    if smoothness is None:
        return lambda squares: n.exp(n.multiply(squares, -0.5))
    if smoothness == 1.5:
        return lambda squares: n.multiply(n.add(r := n.sqrt(squares), 1), n.exp(negative(r)))
    axis = PieceAxis("", np.r_[np.log(_NEAREST), -56:-8:2, -8:7.5:0.25])
    name = f"A Matern kernel of smoothness {smoothness:g}"
    of_log = interpolant(lambda log_r: matern(np.exp(log_r), smoothness), axis, 9, name)
    return lambda squares: n.choose(
        n.less_equal(squares, _NEAREST**2), 1, of_log(n.minimum(n.multiply(n.log(squares), 0.5), 7))[0]
    )


def _trees(trees: Sequence[Branch | float], features: list[Operation]) -> Operation:
    """A sum of trees. All those that split only one feature, and the same, are one table of its bins."""
    by_feature, parts = defaultdict(list), []
    for tree in trees:
        used = {branch.feature for branch in _branches(tree)}
        if len(used) == 1 and not isinstance(features[k := used.pop()], LookUp) and _has_only_thresholds(tree):
            by_feature[k].append(tree)
        else:
            parts.append(_tree(tree, features))
    for k, own in by_feature.items():
        cuts = np.unique([branch.threshold for tree in own for branch in _branches(tree)])
        cuts = cuts[np.isfinite(cuts)]
        form = TreeSum((line(Input("x")),) * len(features), tuple(own))
        table = form.evaluate({"x": np.r_[cuts, np.finfo(float).max]})
        parts.append(n.look_up(n.find_bin(features[k], cuts * _slack(features[k], cuts), "left"), table))
    return n.nan_unless_finite(n.total(parts), features)


def _tree(tree: Branch | float, features: list[Operation]) -> Operation:
    if not isinstance(tree, Branch):
        return n.as_node(tree)
    x = features[tree.feature]
    if tree.left_codes is None:
        goes_left = n.less_equal(x, tree.threshold * float(_slack(x, np.array(tree.threshold))))
    else:
        goes_left = n.any_of(n.equal(x, code) for code in tree.left_codes)
    return n.choose(goes_left, _tree(tree.left, features), _tree(tree.right, features))


def _branches(tree: Branch | float) -> Iterator[Branch]:
    if isinstance(tree, Branch):
        yield tree
        yield from _branches(tree.left)
        yield from _branches(tree.right)


def _has_only_thresholds(tree: Branch | float) -> bool:
    return all(branch.left_codes is None for branch in _branches(tree))
