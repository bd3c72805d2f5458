"""An expression is given one partition at a time, so a row's value must not depend on the other rows."""

from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..data.values import Factor
from ..formula.evaluate import Evaluator
from ..formula.statistics import STATISTICS
from ..formula.tree import Binary, Call, Name, Node

_PROBES = 8  # rows that are tried by themselves, besides the extreme ones


def users_calls(nodes: Iterable[Node], functions: Mapping[str, object]) -> list[Call]:
    """The calls of the user's own functions anywhere in the expressions."""
    calls = (part for node in nodes for part in node.walk() if isinstance(part, Call))
    return [call for call in calls if callable(functions.get(call.function))]


def refuse_searches_of_columns(nodes: Iterable[Node], columns: Container[str]) -> None:
    """Raise an error for `a %in% b` where b is a column, since that looks at all rows of b."""
    for part in (part for node in nodes for part in node.walk()):
        if isinstance(part, Binary) and part.operator == "%in%" and _has_rows(part.right, columns):
            raise _refusal(part)


def _has_rows(node: Node, columns: Container[str]) -> bool:
    if isinstance(node, Name):
        return node.id in columns
    is_statistic = isinstance(node, Call) and node.function in STATISTICS
    return not is_statistic and any(_has_rows(child, columns) for child in node.children())


def _refusal(node: Node) -> Exception:
    return node.place.error(
        f"{node} depends on other rows than its own, so it cannot be used on partitions. Make it a column."
    )


def refuse_functions_of_other_rows(
    calls: Iterable[Call], columns: Mapping[str, Any], learned: Mapping[str, object], env: Mapping[str, object]
) -> None:
    """Raise an error unless each call gives on subsets of the rows what it gave there on all rows."""
    for call in calls:
        used = {part.id: columns[part.id] for part in call.walk() if isinstance(part, Name) and part.id in columns}
        if not (n := max(map(len, used.values()), default=0)):
            continue
        known = dict(learned)  # the transforms in its arguments learn once, from all these rows
        whole: Any = Evaluator(used, known, {}, env)(call)
        is_per_row = isinstance(whole, np.ndarray | Factor) and len(whole) == n
        for rows in _selections(used.values(), n):
            try:
                part = Evaluator({name: value[rows] for name, value in used.items()}, known, {}, env)(call)
            except ValueError:  # such as bins at quantiles that coincide
                part = None
            if not (_agree(part, whole) or (is_per_row and _agree(part, whole[rows]))):
                raise _refusal(call)


def _selections(columns: Iterable[Any], n: int) -> Iterator[np.ndarray]:
    """The subsets to try: many rows backwards, and single rows twice, since a function may take one for a scalar."""
    yield np.arange(n)[::-1][: 1 + n // 2][:1000]
    keys = [column.codes if isinstance(column, Factor) else np.nan_to_num(column) for column in columns]
    extremes = [pick(key.reshape(n, -1)[:, 0]) for key in keys for pick in (np.argmin, np.argmax)]
    for row in np.unique([*extremes, *np.linspace(0, n - 1, _PROBES).astype(int)]):
        yield np.array([row, row])


def _agree(first: Any, second: Any) -> bool:
    if isinstance(first, Factor) and isinstance(second, Factor):
        return np.array_equal(*(np.array([*each.labels, None], object)[each.codes] for each in (first, second)))
    if isinstance(first, Factor) or isinstance(second, Factor):  # a column of nothing but gaps has no type
        factor, other = (first, second) if isinstance(first, Factor) else (second, first)
        return bool((factor.codes < 0).all() and isinstance(other, np.ndarray) and np.isnan(other).all())
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape or not first.dtype.kind == second.dtype.kind == "f":
        return np.array_equal(first, second)
    return np.allclose(first, second, 1e-6, 1e-12, equal_nan=True)  # room for arithmetic in single precision
