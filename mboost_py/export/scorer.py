"""A graph as a Python function of one row.

The function is generated as source without loops. That source holds only numbers and names made here: the names of
columns and their labels are objects that it refers to.
"""

import math
import operator
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from ..data.matching import TRUTH_OF
from ..errors import DataError
from . import graph as g
from .labels import plain, plain_positions

_DEEPEST = 20  # operations within one statement, since Python's parser has a limit
_LONGEST_SUM = 8  # that is written with plus signs, which the compiler nests
_DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)

# {0} and {1} compute an operand. {a} and {b} use it again.
_FUNCTIONS = {
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "minimum": "({a} if {0} <= {1} else {b} if {a} > {b} else nan)",
    "maximum": "({a} if {0} >= {1} else {b} if {a} < {b} else nan)",
    "less": "(1.0 if {0} < {1} else 0.0 if {a} >= {b} else nan)",
    "less_equal": "(1.0 if {0} <= {1} else 0.0 if {a} > {b} else nan)",
    "equal": "(1.0 if {0} == {1} else 0.0 if {a} == {a} and {b} == {b} else nan)",
    "divide": "divide({0}, {1})",
    "power": "power({0}, {1})",
    **{name: name + "({0})" for name in ("abs", "floor", "sqrt", "exp", "log", "sin", "cos", "atan")},
}


class Scorer:
    """A model's prediction for one row, which is a mapping from the names of columns to values.

    None, NaN, ``pd.NA`` and NaT are gaps. The result is a number or a label, or a dict of them if there are several.
    Where there is no prediction, a number is NaN and a label is None.
    """

    def __init__(self, source: str, constants: dict[str, Any], columns: tuple[str, ...]) -> None:
        self._parts = source, constants, columns
        self._columns = columns
        names = _NAMES | constants
        exec(compile(source, "<scorer>", "exec"), names)
        self._score = names["score"]

    def __call__(self, row: Mapping[str, Any]) -> Any:
        try:
            values = [row[column] for column in self._columns]
        except KeyError:
            absent = ", ".join(repr(column) for column in self._columns if column not in row)
            raise DataError(f"The row lacks {absent}. Give a value for each, or None for a missing value.") from None
        except (TypeError, IndexError):
            raise TypeError(f"A row is a mapping from names to values, not a {type(row).__name__}.") from None
        return self._score(*values)

    def __reduce__(self) -> tuple[type, tuple]:
        return Scorer, self._parts

    def __repr__(self) -> str:
        return f"<scorer of a row with {', '.join(map(repr, self._columns)) or 'any columns'}>"


def scorer(graph: g.Graph) -> Callable[[Mapping[str, Any]], Any]:
    """The function that computes a graph's outputs for one row."""
    writer = _Writer(graph)
    results = {
        name: f"label({writer.refer(graph.labels[name])}, {writer.code[node]})"
        if name in graph.labels
        else f"float({writer.code[node]})"
        for name, node in graph.outputs.items()
    }
    if len(results) == 1:
        (result,) = results.values()
    else:
        result = "{" + ", ".join(f"{writer.refer(name)}: {code}" for name, code in results.items()) + "}"
    lines = [f"def score({', '.join(writer.arguments.values())}):", *writer.statements, f"return {result}"]
    return Scorer("\n    ".join(lines), writer.constants, tuple(writer.arguments))


class _Writer:
    """The source of a graph's nodes. One that is used once is written in place, so a tree takes only one branch."""

    def __init__(self, graph: g.Graph) -> None:
        self.kinds = graph.columns
        self.arguments: dict[str, str] = {}
        self.constants: dict[str, Any] = {}
        self.statements: list[str] = []
        self.code: dict[g.Operation, str] = {}
        nodes = g.in_order(graph.outputs.values())
        uses = Counter([*graph.outputs.values(), *(operand for node in nodes for operand in node.operands)])
        depths: dict[g.Operation, int] = {}
        for number, node in enumerate(nodes):
            name = f"v{number}"
            code, depth = self._expression(node, name), 1 + max(map(depths.__getitem__, node.operands), default=0)
            # A column is always read, so that a bad value is refused whichever branch is taken.
            if not isinstance(node, g.Fixed) and (uses[node] > 1 or depth > _DEEPEST or not node.operands):
                self.statements.append(f"{name} = {code}")
                code, depth = name, 0
            self.code[node], depths[node] = code, depth

    def refer(self, constant: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = constant
        return name

    def _expression(self, node: g.Operation, name: str) -> str:
        operands = [self.code[operand] for operand in node.operands]
        match node:
            case g.Fixed():
                return repr(float(node.value))
            case g.ReadNumber():
                value, kind = self._argument(node.column), self.kinds[node.column]
                if kind != "number":
                    return f"read_{kind}({value}, {self.refer(node.column)})"
                return f"{value} if type({value}) is float else read_number({value}, {self.refer(node.column)})"
            case g.ReadLabel():
                exact = self.refer({label: position for position, label in enumerate(node.labels)})
                return f"read_label({self._argument(node.column)}, {exact}, {self.refer(plain_positions(node))})"
            case g.Apply(function="add"):
                is_long = len(operands) > _LONGEST_SUM
                return f"sum(({', '.join(operands)}))" if is_long else f"({' + '.join(operands)})"
            case g.Apply():
                template = _FUNCTIONS[node.function]
            case g.IsGap():
                template = "(0.0 if {0} == {a} else 1.0)"
            case g.Choose():
                template = "({2} if {0} == 0.0 else {1} if {a} == {a} else nan)"
            case g.FindBin():
                template = f"(bisect_{node.side}({self.refer(node.cuts.tolist())}, {{a}}) if {{0}} == {{a}} else nan)"
            case g.LookUp():
                position = "{a}" if isinstance(node.position, g.FindBin | g.ReadLabel) else "int({a})"
                template = f"({self.refer(node.table.astype(float).tolist())}[{position}] if {{0}} == {{a}} else nan)"
        again = dict(zip("ab", operands, strict=False))
        for k, (letter, code) in enumerate(again.items()):
            if f"{{{letter}}}" in template and "(" in code:
                operands[k], again[letter] = f"({name}{letter} := {code})", name + letter
        return template.format(*operands, **again)

    def _argument(self, column: str) -> str:
        return self.arguments.setdefault(column, f"x{len(self.arguments)}")


def _is_gap(value: Any) -> bool:
    return pd.isna(value) is True


def _read_number(value: Any, column: str) -> float:
    try:
        if not isinstance(value, np.datetime64 | np.timedelta64):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    return _gap(value, column, "a number")


def _read_logical(value: Any, column: str) -> float:
    return _read_number(TRUTH_OF.get(plain(value), value) if isinstance(value, str) else value, column)


def _read_datetime(value: Any, column: str) -> float:
    moment = value.start_time if isinstance(value, pd.Period) else value
    try:
        if isinstance(moment, np.datetime64):
            return float((moment.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
        if isinstance(moment, str):
            moment = datetime.fromisoformat(moment.strip())
        elif isinstance(moment, pd.Timestamp):  # in nanoseconds, the division would round differently from predict's
            moment = moment.to_pydatetime(warn=False)
    except ValueError:
        pass
    if isinstance(moment, datetime) and moment is not pd.NaT:
        return (moment - (_EPOCH if moment.tzinfo is None else _EPOCH_IN_UTC)) / _DAY
    if type(moment) is date:
        return float((moment - _EPOCH.date()).days)
    return _gap(value, column, "a date, or its text in ISO form")


def _read_duration(value: Any, column: str) -> float:
    if isinstance(value, np.timedelta64) and not np.isnat(value):
        return float(value / np.timedelta64(1, "D"))
    return value / _DAY if isinstance(value, timedelta) else _gap(value, column, "a duration")


def _gap(value: Any, column: str, wanted: str) -> float:
    if not _is_gap(value):
        raise DataError(f"{column!r} is {value!r}. Give {wanted}, or None for a missing value.")
    return math.nan


def _read_label(value: Any, exact: dict[str, int], by_plain_text: dict[str, int]) -> float:
    if not isinstance(value, str):
        if _is_gap(value):
            return math.nan
        value = str(value)
    return exact[value] if value in exact else by_plain_text.get(plain(value), -1)


def _label(labels: tuple[str, ...], position: float) -> str | None:
    return None if math.isnan(position) else labels[int(position)]


def _as_in_numpy(quick: Callable[..., float], complete: np.ufunc) -> Callable[..., float]:
    """A function of floats that gives NumPy's NaN or infinity where Python raises an error."""

    def function(*operands: float) -> float:
        try:
            return quick(*operands)
        except (ArithmeticError, ValueError):
            with np.errstate(all="ignore"):
                return float(complete(*operands))

    return function


_NAMES: dict[str, Any] = {
    "nan": math.nan,
    "inf": math.inf,
    "bisect_left": bisect_left,
    "bisect_right": bisect_right,
    "read_number": _read_number,
    "read_logical": _read_logical,
    "read_datetime": _read_datetime,
    "read_duration": _read_duration,
    "read_label": _read_label,
    "label": _label,
    "atan": math.atan,
    "divide": _as_in_numpy(operator.truediv, np.divide),
    "floor": _as_in_numpy(lambda a: float(math.floor(a)), np.floor),
    "power": _as_in_numpy(lambda a, b: math.pow(a, b) if a == a and b == b else math.nan, np.float_power),
    **{name: _as_in_numpy(getattr(math, name), getattr(np, name)) for name in ("sqrt", "exp", "log", "sin", "cos")},
}
