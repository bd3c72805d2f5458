"""The functions that build a graph's nodes, and keep it small while they do.

Equal nodes are one object. What is computed only from constants is a constant, and what is computed only from lookups
at one position is a lookup there. Only `total` changes the order of any arithmetic.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial, reduce
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np

from .graph import Apply, Choose, FindBin, Fixed, Function, IsGap, LookUp, Operation

Operand = Operation | float

_NODES: WeakValueDictionary[Hashable, Operation] = WeakValueDictionary()
_NEUTRAL = {"add": 0, "subtract": 0, "multiply": 1, "divide": 1, "power": 1}  # as the second operand


def shared(kind: Callable[..., Operation], *fields: Any) -> Operation:
    """The one node of this kind with these fields."""
    key = tuple(np.asarray(each).tobytes() if isinstance(each, np.ndarray | float) else each for each in fields)
    return _NODES.setdefault((kind, key), kind(*fields))


def as_node(x: Operand) -> Operation:
    """The node itself, or the constant for a number."""
    return x if isinstance(x, Operation) else shared(Fixed, float(x))


def apply(function: Function, *operands: Operand) -> Operation:
    """One of the graph's functions of one or two operands."""
    nodes = tuple(map(as_node, operands))
    if function in ("add", "multiply") and isinstance(nodes[0], Fixed):
        nodes = nodes[::-1]
    if isinstance(nodes[-1], Fixed) and nodes[-1].value == _NEUTRAL.get(function):
        return nodes[0]

    def computed(*values: np.ndarray) -> np.ndarray:
        return np.where(reduce(np.logical_or, map(np.isnan, values)), np.nan, getattr(np, function)(*values))

    return _folded(computed, nodes) or shared(Apply, function, nodes)


add, subtract = partial(apply, "add"), partial(apply, "subtract")
multiply, divide, power = partial(apply, "multiply"), partial(apply, "divide"), partial(apply, "power")
minimum, maximum = partial(apply, "minimum"), partial(apply, "maximum")
absolute, floor, sqrt = partial(apply, "abs"), partial(apply, "floor"), partial(apply, "sqrt")
exp, log = partial(apply, "exp"), partial(apply, "log")
less, less_equal, equal = partial(apply, "less"), partial(apply, "less_equal"), partial(apply, "equal")


def is_gap(x: Operation) -> Operation:
    """1 where x is NaN, and else 0."""
    if _has_no_gaps(x):
        return as_node(0)
    if isinstance(x, Fixed):
        return as_node(1)
    if isinstance(x, LookUp) and _has_no_gaps(x.position):
        return look_up(x.position, np.isnan(x.table))
    return shared(IsGap, x)


def choose(condition: Operation, then: Operand, otherwise: Operand) -> Operation:
    """`otherwise` where the condition is 0, NaN where it is NaN, and else `then`."""
    nodes = condition, as_node(then), as_node(otherwise)
    if isinstance(condition, Fixed):
        return condition if np.isnan(condition.value) else nodes[1 if condition.value else 2]
    if nodes[1] is nodes[2] and _has_no_gaps(condition):
        return nodes[1]
    folded = _folded(lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no)), nodes)
    return folded or shared(Choose, *nodes)


def filled(x: Operation, value: float) -> Operation:
    """x, with a value in place of NaN."""
    return choose(is_gap(x), value, x)


def find_bin(x: Operation, cuts: np.ndarray, side: Literal["left", "right"]) -> Operation:
    """The number of cuts below x, or with side="right" at most x."""
    if not len(cuts):
        return choose(is_gap(x), np.nan, 0)
    folded = _folded(lambda value: np.where(np.isnan(value), np.nan, np.searchsorted(cuts, value, side)), [x])
    return folded or shared(FindBin, x, np.asarray(cuts, float), side)


def look_up(position: Operation, table: np.ndarray) -> Operation:
    """The entry of a table at a position."""
    table = np.array(table, float)
    if _has_no_gaps(position) and ((table == table[0]).all() or np.isnan(table).all()):
        return as_node(table[0])
    folded = _folded(lambda at: np.r_[table, np.nan][np.where(np.isnan(at), -1, at).astype(int)], [position])
    return folded or shared(LookUp, position, table)


def total(parts: Iterable[Operand]) -> Operation:
    """The sum of any number of parts. Its constants become one, and so do its lookups at each position."""
    one = as_node(1)
    tabulated: dict[tuple[Operation | None, Operation], Operation] = defaultdict(lambda: as_node(0))
    others = []
    for part in (summand for given in parts for summand in _summands(as_node(given))):
        match part:
            case Fixed():
                tabulated[None, one] = add(tabulated[None, one], part)
            case LookUp():
                tabulated[part.position, one] = add(tabulated[part.position, one], part)
            case Apply("multiply", (LookUp() as table, factor)) | Apply("multiply", (factor, LookUp() as table)):
                tabulated[table.position, factor] = add(tabulated[table.position, factor], table)
            case _:
                others.append(part)
    constant = tabulated.pop((None, one), as_node(0))
    nodes = [*others, *(multiply(table, factor) for (_, factor), table in tabulated.items())]
    if constant is not as_node(0) or not nodes:
        nodes.append(constant)
    return reduce(add, nodes) if len(nodes) <= 2 else shared(Apply, "add", tuple(nodes))


def any_of(conditions: Iterable[Operation]) -> Operation:
    """A number that is 0 unless one of these conditions holds."""
    return total(dict.fromkeys(conditions))


def nan_unless_finite(x: Operand, others: Iterable[Operation]) -> Operation:
    """x, but NaN wherever one of the others is not finite."""
    others = list(dict.fromkeys(others))
    tabulated = [multiply(other, 0) for other in others if isinstance(other, LookUp)]
    return total([x, *tabulated, multiply(total(other for other in others if not isinstance(other, LookUp)), 0)])


def _summands(node: Operation) -> Iterable[Operation]:
    """The operands of a sum, or else the node itself."""
    return node.arguments if isinstance(node, Apply) and node.function == "add" else [node]


def _has_no_gaps(node: Operation) -> bool:
    """Whether a node is plainly never NaN."""
    match node:
        case Fixed():
            return not np.isnan(node.value)
        case Choose(IsGap(operand), then, otherwise):
            return operand is otherwise and _has_no_gaps(then)
        case LookUp():
            return _has_no_gaps(node.position) and not np.isnan(node.table).any()
    return isinstance(node, IsGap)


def _folded(function: Callable[..., np.ndarray], nodes: Iterable[Operation]) -> Operation | None:
    """A function of constants and of lookups at one position, as one such node. For any other nodes it is None."""
    positions, values = set(), []
    for node in nodes:
        if isinstance(node, LookUp):
            positions.add(node.position)
            values.append(node.table)
        elif isinstance(node, Fixed):
            values.append(np.array(node.value))
        else:
            return None
    if len(positions) > 1 or len({value.size for value in values if value.ndim}) > 1:
        return None
    with np.errstate(all="ignore"):
        result = function(*values)
    return look_up(positions.pop(), result) if positions else as_node(float(result))
