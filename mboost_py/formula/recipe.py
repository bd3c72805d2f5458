"""What a model remembers of its formula and data, in order to compute its variables on new rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data.calendar import CalendarPart
from ..data.convert import restore
from ..data.matching import numbers_behind, respelled
from ..data.source import Table, refuse_infinity
from ..data.times import kind_of
from ..data.values import Factor, Level, LongIntegers, Value, as_factor, as_numbers, is_missing
from ..errors import DataError, listing
from .evaluate import CONSTANTS, Evaluator, UsersFunction
from .factors import label_uses
from .functions import FUNCTIONS, MISSINGNESS_TESTS, Surv, ValueOrSurv, parts_of
from .parser import parse_expression
from .refusals import interval_columns
from .time_types import time_type_of
from .transforms import TRANSFORMS
from .tree import Binary, Call, Constant, Name, Node

_CONVERSIONS = {  # by the kind in training, and that in the new data where it matters
    ("number", None): "the same arithmetic that gave those numbers",
    ("duration", None): "pd.to_timedelta, and name the unit of any numbers",
    ("date", None): "pd.to_datetime",
    ("date", "zoned date"): ".dt.tz_localize(None)",
    ("zoned date", None): "pd.to_datetime and .dt.tz_localize(zone)",
    ("zoned date", "date"): ".dt.tz_localize(zone)",
}


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that is needed to compute a model's variables on new rows as they were computed in training.

    A variable is known by its key: a column's name, or the text of an expression.
    """

    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)  # expression -> the columns it reads
    learned: dict[str, object] = field(default_factory=dict)
    functions: dict[str, UsersFunction] = field(default_factory=dict)
    factors: dict[str, tuple[tuple[Level, ...], bool]] = field(default_factory=dict)  # levels, ordered
    time_types: dict[str, str] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)  # of the columns that are matrices
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of the matrices whose columns have names
    calendar: dict[str, CalendarPart] = field(default_factory=dict)  # the columns that are derived from dates

    def columns(self, keys: Iterable[str]) -> list[str]:
        """The names of the data's columns that these variables read, each once."""
        return list(dict.fromkeys(name for key in keys for name in self.sources.get(key, (key,))))

    def time_type(self, key: str) -> str | None:
        """The kind of time that a variable holds."""
        return time_type_of(self._nodes[key], self.time_types) if key in self.sources else self.time_types.get(key)

    def evaluate(self, keys: Iterable[str], table: Table) -> dict[str, Value]:
        """Compute these variables on the rows of a table, which may be new."""
        keys = list(keys)
        columns = {name: self._conformed(name, table) for name in self.columns(keys)}
        evaluator = Evaluator(columns, self.learned, self.functions, {})
        values: dict[str, Any] = {}  # a Surv only if the response is asked for
        for key in keys:
            if key not in self.sources:
                values[key] = columns[key]
                continue
            node = self._nodes[key]
            values[key] = as_variable(node, evaluator(node), table.n)
            refuse_undefined(node, values[key], [columns[name] for name in self.sources[key]])
        return values

    def check(self) -> None:
        """Refuse a recipe from a file if it has expressions that a formula could not have held."""
        functions = {*FUNCTIONS, *TRANSFORMS, *self.functions, "list", "["}
        for key, root in self._nodes.items():
            for node in root.walk():
                if isinstance(node, Call) and node.function not in functions:
                    raise node.place.error(f"{node.function}() cannot be used in a formula.")
                if isinstance(node, Name) and not (
                    node.id in self.sources[key] or node.id in CONSTANTS or node.text in self.learned
                ):
                    raise node.place.error(f"There is no column {node.id!r}.")

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        return {key: parse_expression(key) for key in self.sources}

    @cached_property
    def _labelled(self) -> set[str]:
        return {name for node in self._nodes.values() for name in label_uses(node)}

    def _conformed(self, name: str, table: Table) -> Value:
        """A column in the type, and with the order of levels, that it had in training."""
        value, time_type = table.columns[name], table.time_types.get(name)
        if name in self.factors:
            return _like_factor(value, time_type, *self.factors[name])
        now, then = kind_of(time_type), kind_of(self.time_types.get(name))
        if now != then and not is_missing(value).all():
            raise DataError(
                f"The column {name!r} held {then}s in training, but not in the new data. "
                f"Convert it with {_CONVERSIONS.get((then, now)) or _CONVERSIONS[then, None]}."
            )
        if isinstance(value, Factor) and name in self._labelled:
            value = numbers_behind(value)
        if isinstance(value, Factor) and is_missing(value).all():
            return np.full(table.n, np.nan)
        numbers = as_numbers(value, f"As in training, the column {name!r}")
        width = 1 if numbers.ndim == 1 else numbers.shape[1]
        if width != self.widths.get(name, 1):
            raise DataError(f"{name!r} had {self.widths.get(name, 1)} columns in training, but has {width} now.")
        return numbers


def as_variable(node: Node, value: object, n: int) -> ValueOrSurv:
    """Return the value of an expression as a variable, after checking that it has a value for each of the n rows."""
    if isinstance(value, Surv):
        for part in value.parts():
            as_variable(node, part, n)
        return value
    if isinstance(value, LongIntegers):
        value = as_numbers(value, str(node))
    if isinstance(value, Factor) and len(value) == n:
        return value
    if isinstance(value, np.ndarray) and _has_columns_of_numbers(value) and len(value) == n:
        return np.ascontiguousarray(value[:, 0]) if value.shape[1:] == (1,) else value
    if isinstance(node, Constant):
        cure = "Write a column's name without quotes" if isinstance(value, str) else "Give a setting by its name"
        raise node.place.error(f"{node} is a constant, but must have a value for each of the {n} rows. {cure}.")
    raise node.place.error(f"{node} must have a value for each of the {n} rows, but is {listing([value])}.")


def _has_columns_of_numbers(array: np.ndarray) -> bool:
    return array.dtype == float and array.ndim in (1, 2) and array.shape[1:] != (0,)


def refuse_undefined(node: Node, value: ValueOrSurv, inputs: list[Value]) -> None:
    """Refuse a variable that is infinite, or that is NaN without cause, as log(-1) is.

    Numbers may be missing where an input is, or where the formula says NA.
    """
    for part in parts_of(value):
        refuse_infinity(part, str(node))
        if isinstance(part, Factor) or may_give_missing(node):
            continue
        undefined = is_missing(part)
        for column in inputs:
            undefined &= ~is_missing(column)
        if undefined.any():
            raise DataError(
                f"{node} is undefined (NaN) in {undefined.sum()} rows. Correct or drop them, or change the expression."
            )


def names_that_may_lack(node: Node) -> set[str]:
    """The names at whose gaps an expression may still have a value, since is.na() and %in% are never missing."""
    if any(isinstance(inner, Call) and inner.function in MISSINGNESS_TESTS for inner in node.walk()):
        parts = [node]
    else:
        parts = [inner.left for inner in node.walk() if isinstance(inner, Binary) and inner.operator == "%in%"]
    names = {inner.id for part in parts for inner in part.walk() if isinstance(inner, Name)}
    return names | interval_columns(node)


def may_give_missing(node: Node) -> bool:
    """Whether an expression can have a gap where none of its columns has one, as cut() can."""
    return any(map(_makes_gaps, node.walk()))


def _makes_gaps(node: Node) -> bool:
    if isinstance(node, Call):
        return node.function in ("cut", "factor", "ordered", "C")
    return getattr(node, "text", "") in ("NA", "np.nan")


def _like_factor(value: Value, time_type: str | None, levels: tuple[Level, ...], ordered: bool) -> Factor:
    factor = as_factor(value)
    if time_type:
        factor = replace(factor, levels=tuple(map(str, restore(np.array(factor.levels, float), time_type))))
    factor = respelled(factor, levels)
    unseen = factor.levels_outside(levels)
    return replace(factor.with_levels((*levels, *unseen)), ordered=ordered and not unseen, from_text=False)
