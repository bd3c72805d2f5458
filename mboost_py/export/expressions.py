"""A formula's expressions as nodes. Numbers get arithmetic, and factors a table from the formula's own code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data.matching import numbers_behind
from ..data.values import Factor, Level, Value, as_factor, label
from ..formula.calls import arguments, keyword_names
from ..formula.evaluate import Evaluator
from ..formula.factors import CutIntervals, Labelling
from ..formula.functions import FUNCTIONS, MISSINGNESS_TESTS
from ..formula.operators import elements, numeric
from ..formula.recipe import Recipe
from ..formula.statistics import STATISTICS
from ..formula.transforms import TRANSFORMS
from ..formula.tree import Binary, Call, Name, Node, Sum, Unary
from . import categories
from . import nodes as n
from .calculations import ARITHMETIC, COMPARISONS, ELEMENTWISE, Matrix, transformed
from .categories import Category
from .elementary import negative
from .graph import Operation, ReadNumber

Variable = Operation | Matrix | Category

_OF_FACTORS = ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C", "interaction")


class _Substituting(Evaluator):
    """An evaluator that is given the values of some nodes."""

    def __init__(self, recipe: Recipe, given: Mapping[Node, Value]) -> None:
        super().__init__({}, recipe.learned, recipe.functions, {})
        self.given = given

    def _value(self, node: Node) -> object:
        return self.given[node] if node in self.given else super()._value(node)


@dataclass
class Expression:
    """The lowering of one expression, whose columns are given. A part that reads none is evaluated at once."""

    root: Node
    recipe: Recipe
    columns: Mapping[str, Variable]
    levels: Sequence[Level]  # those that the model knows of its value, if that is a factor
    checks: list[Operation] = field(default_factory=list)  # each is NaN where a function refuses a level, and else 0

    def value(self, node: Node) -> Any:
        """A `Variable`, or a constant as the formula's evaluator has it."""
        if self._is_constant(node):
            return _Substituting(self.recipe, {})(node)
        match node:
            case Name():
                return self.columns[node.id]
            case Unary(operator="("):
                return self.value(node.operand)
            case Unary(operator="!"):
                return categories.of_truth(n.equal(*columns_of(self.value(node.operand)), 0))
            case Unary():
                return _elementwise(negative if node.operator == "-" else n.as_node, self.value(node.operand))
            case Sum():
                total = self.value(node.operands[0])
                for sign, operand in zip(node.signs[1:], node.operands[1:], strict=True):
                    total = _elementwise(ARITHMETIC[sign], total, self.value(operand))
                return total
            case Binary():
                return self._binary(node, self.value(node.left), self.value(node.right))
        assert isinstance(node, Call)
        return self._call(node)

    def _is_constant(self, node: Node) -> bool:
        if isinstance(node, Name):
            return node.id not in self.columns
        is_statistic = isinstance(node, Call) and node.function in STATISTICS.keys() - self.recipe.functions.keys()
        return is_statistic or all(map(self._is_constant, node.children()))

    def _binary(self, node: Binary, left: Any, right: Any) -> Variable:
        operator = node.operator
        if operator in ARITHMETIC:
            return _elementwise(ARITHMETIC[operator], left, right)
        if operator in ("&", "|"):
            return self._tabulated(node, {node.left: _truth(left), node.right: _truth(right)})
        if operator in COMPARISONS and not (_has_labels(left) or _has_labels(right)):
            return categories.of_truth(COMPARISONS[operator](*columns_of(left), *columns_of(right)))
        if isinstance(right, Operation | Category) and operator == "%in%":
            raise _not_of_one_row(node)
        if isinstance(left, Operation):
            left = categories.of_numbers(left, numbers_among(elements(right)), exactly=True)
        return self._tabulated(node, {node.left: left, node.right: right})

    def _call(self, call: Call) -> Variable:
        name = call.function.removeprefix("np.")
        if call.function in self.recipe.functions:
            raise ValueError(
                f"{call} cannot be exported, since {call.function}() is your own Python function. Write it with the "
                "formula's own functions; or make it a column of the data, and fit the model to that."
            )
        learned = self.recipe.learned[str(call)] if name in TRANSFORMS else None
        parts = call.args[: getattr(learned, "arity", 1)] if name in TRANSFORMS else _in_order(call)
        values = [self.value(part) for part in parts]
        if name == "I":
            return values[0]
        if name == "cbind":
            return tuple(column for value in values for column in columns_of(value))
        if name in MISSINGNESS_TESTS:
            return categories.of_truth(n.less(0, gaps_of(values[0])))
        if isinstance(learned, CutIntervals):
            return categories.of_intervals(columns_of(values[0])[0], learned)
        if name in _OF_FACTORS:
            values = [self._as_factor(call, each, learned) if isinstance(each, Operation) else each for each in values]
            return self._tabulated(call, dict(zip(parts, values, strict=True)))
        if name in ("ifelse", "where") and any(map(_has_labels, values[1:])):
            return self._tabulated(call, dict(zip(parts, [_truth(values[0]), *values[1:]], strict=True)))
        if name in ("as.numeric", "as.integer") and isinstance(values[0], Category):
            return self._tabulated(call, {parts[0]: values[0]})
        if name in ELEMENTWISE:
            return _elementwise(ELEMENTWISE[name], *(value for value in values if value is not None))
        if name not in TRANSFORMS:
            raise _not_of_one_row(call)
        columns = transformed(name, learned, [columns_of(value)[0] for value in values])
        return columns if len(columns) > 1 else columns[0]

    def _as_factor(self, call: Call, x: Operation, learned: object) -> Category:
        """A number as a factor. Only factor() remembers its levels; for the others, the model's labels show them."""
        if isinstance(learned, Labelling):
            return categories.of_numbers(x, numbers_among(learned.levels))
        if call is not self.root or not self.levels:  # the labels are those of the whole expression
            raise _unknown_levels(str(call))
        if call.function == "interaction":
            return joined(x, self.levels, str(call))
        constants = [self.value(part) for part in call.children() if self._is_constant(part)]
        declared = [each for value in constants for each in elements(value)]
        return categories.of_numbers(x, numbers_among([*self.levels, *declared]))

    def _tabulated(self, node: Node, operands: Mapping[Node, Any]) -> Category | Operation:
        """The value of a node whose operands are factors or constants."""
        varying = {part: value for part, value in operands.items() if isinstance(value, Category)}

        def evaluated(*factors: Factor) -> Any:
            return _Substituting(self.recipe, dict(zip(varying, factors, strict=True)))(node)

        value, check = categories.computed(evaluated, list(varying.values()), str(node))
        self.checks.append(check)
        return value


def columns_of(value: Any) -> Matrix:
    """The columns of numbers that a variable or a constant stands for."""
    if isinstance(value, tuple):
        return value
    if isinstance(value, Category):
        return (value.numbers("The value"),)
    return (value if isinstance(value, Operation) else n.as_node(numeric(value).item()),)


def gaps_of(value: Variable) -> Operation:
    """A number that is 0 unless the variable has a gap."""
    if isinstance(value, Category):
        return n.look_up(value.cell, value.factor.codes < 0)
    return n.is_gap(n.total(value) if isinstance(value, tuple) else value)


def joined(x: Operation, labels: Sequence[Level], name: str) -> Category:
    """A column of numbers as a factor, from labels that join its levels and those of other factors with dots.

    Its levels are whole numbers, since training has made a factor of any other such column.
    """
    if not isinstance(x, ReadNumber):
        raise _unknown_levels(name)
    return categories.of_numbers(x, numbers_among([*{part for text in labels for part in label(text).split(".")}]))


def _elementwise(function: Callable[..., Operation], *values: Any) -> Variable:
    """A function of numbers, on each column of any matrices among them."""
    matrices = [columns_of(value) for value in values]
    width = max(map(len, matrices))
    columns = tuple(function(*(matrix[k % len(matrix)] for matrix in matrices)) for k in range(width))
    return columns if width > 1 else columns[0]


def _truth(value: Any) -> Any:
    """A number as the logical factor of whether it is not 0. Anything else stays."""
    return categories.of_truth(n.less(0, n.absolute(value))) if isinstance(value, Operation) else value


def _has_labels(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Category) and not value.factor.logical)


def _in_order(call: Call) -> list[Node]:
    """The arguments of a function that learns nothing, in the order of its parameters."""
    if call.function not in FUNCTIONS:
        raise _not_of_one_row(call)
    unnamed, named = arguments(call, function := FUNCTIONS[call.function])
    return [*unnamed, *(named[name] for name in keyword_names(function) if name in named)]


def numbers_among(levels: Sequence[Any]) -> tuple[Level, ...]:
    """The finite numbers that any of these levels are or spell, each once."""
    plain = [level for level in levels if isinstance(level, Level)]
    spelled = [numbers_behind(Factor(np.zeros(1, int), (level,))) for level in plain]
    numbers = np.array([each[0] for each in spelled if isinstance(each, np.ndarray)], float)
    return as_factor(numbers[np.isfinite(numbers)]).levels


def _not_of_one_row(node: Node) -> ValueError:
    return ValueError(
        f"{node} cannot be exported, since its value in a row depends on the other rows. Make it a column of the data, "
        "and fit the model to that."
    )


def _unknown_levels(name: str) -> ValueError:
    return ValueError(f"{name} cannot be exported, since it has not kept its levels. Wrap its numbers in factor().")
