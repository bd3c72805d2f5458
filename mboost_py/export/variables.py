"""The variables of a model's formula as nodes, with the checks by which `predict` refuses a row."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..data.matching import synonyms
from ..data.source import Table
from ..data.times import kind_of
from ..data.values import Factor, Level, is_long, label
from ..formula.evaluate import Evaluator
from ..formula.operators import elements
from ..formula.parser import parse_expression
from ..formula.recipe import may_give_missing
from ..formula.tree import Binary, Name, unbracketed
from ..model.description import Description
from . import categories
from . import nodes as n
from .calendar import lowered_part
from .categories import Category
from .expressions import Expression, Variable, columns_of, gaps_of
from .graph import ColumnKind, Operation, ReadNumber

_TIME_KINDS: dict[str, ColumnKind] = {"date": "datetime", "zoned date": "datetime", "duration": "duration"}


class Variables:
    """A formula's variables by key, each lowered when it is first asked for.

    `levels` has those that the model knows of each variable that it takes as a factor.
    """

    def __init__(self, description: Description, levels: Mapping[str, Sequence[Level]]) -> None:
        self.recipe, self.unbounded, self.levels = description.recipe, description.unbounded_columns, levels
        self.kinds: dict[str, ColumnKind] = {}  # of the columns that were read
        self.checks: dict[Operation, None] = {}  # each is NaN in the rows that are refused, and else 0
        self._values: dict[str, Variable] = {}
        self._positions: dict[tuple[str, tuple[Level, ...]], tuple[Operation, np.ndarray]] = {}

    def __getitem__(self, key: str) -> Variable:
        if key not in self._values:
            self._values[key] = self._expression(key) if key in self.recipe.sources else self._column(key)
        return self._values[key]

    def category(self, key: str, levels: Sequence[Level]) -> Category:
        """A variable as a factor. If it is a number, these are the levels that it can have."""
        value = self[key]
        return value if isinstance(value, Category) else categories.of_numbers(columns_of(value)[0], levels)

    def by_level(self, key: str, levels: Sequence[Level], table: np.ndarray) -> Operation:
        """A table's entry for a variable's level. Its last two entries are for a gap, and for any other level."""
        if (which := (key, tuple(levels))) not in self._positions:
            category = self.category(key, levels)
            self._positions[which] = category.cell, category.positions(levels)
        cell, positions = self._positions[which]
        return n.look_up(cell, table[positions])

    def refusals(self, complete: Collection[str]) -> Operation:
        """A node that is NaN in the rows that `predict` refuses for their values of the variables so far, and else 0.

        A gap in one of the variables `complete` may give NaN as well, which makes their check shorter.
        """
        finite = []
        for key, value in self._values.items():
            if isinstance(value, Category) or key in self.unbounded:
                continue
            for x in columns_of(value):
                if key in complete:
                    finite.append(x)
                elif key not in self.recipe.sources or may_give_missing(parse_expression(key)):
                    finite.append(n.filled(x, 0))
                else:
                    has_cause = n.any_of(gaps_of(self[name]) for name in self.recipe.sources[key])
                    finite.append(n.choose(has_cause, n.filled(x, 0), x))
        return n.nan_unless_finite(n.total(self.checks), finite)

    def _expression(self, key: str) -> Variable:
        columns = {name: self[name] for name in self.recipe.sources[key]}
        expression = Expression(parse_expression(key), self.recipe, columns, self.levels.get(key, ()))
        value = expression.value(expression.root)
        self.checks |= dict.fromkeys(expression.checks)
        return value if isinstance(value, Category | tuple) else columns_of(value)[0]

    def _column(self, name: str) -> Variable:
        if part := self.recipe.calendar.get(name):
            return lowered_part(part, columns_of(self[part.column])[0])
        if name in self.recipe.widths:
            raise ValueError(
                f"The column {name!r} cannot be exported, since it is a matrix. Give its columns one by one, as in "
                "bols(a, b) or cbind(a, b), and fit the model to those."
            )
        number = n.shared(ReadNumber, name)
        if name not in self.recipe.factors:
            self.kinds[name] = _TIME_KINDS.get(kind_of(self.recipe.time_types.get(name)), "number")
            return number
        levels, ordered = self.recipe.factors[name]
        if all(isinstance(level, bool) for level in levels):
            self.kinds[name], truth = "logical", categories.of_truth(is_true := n.less(0, number))
            is_truth = n.equal(is_true, number)  # it may come as a number, and then as another than 0 or 1
            self.checks[n.choose(n.filled(is_truth, 1), 0, np.nan)] = None
            factor = self.recipe.evaluate([name], Table(len(truth.factor), {name: truth.factor}, {}))[name]
            assert isinstance(factor, Factor)
            return Category(truth.cell, factor)
        if any(isinstance(level, str) for level in levels) or is_long(np.array(levels, float)):
            self.kinds[name] = "text"
            return categories.of_text(name, levels, ordered, self._named_labels(name, levels))
        self.kinds[name] = "number"
        self.checks[n.multiply(n.filled(number, 0), 0)] = None
        return categories.of_numbers(number, levels, ordered)

    def _named_labels(self, name: str, levels: Sequence[Level]) -> list[str]:
        """The labels that the formula compares a column with, although training did not have them."""
        recipe, named = self.recipe, []
        uses = {key: columns for key, columns in recipe.sources.items() if name in columns}
        for columns, node in ((own, part) for key, own in uses.items() for part in parse_expression(key).walk()):
            if isinstance(node, Binary) and node.operator in ("==", "!=", "%in%"):
                for side, other in ((node.left, node.right), (node.right, node.left)):
                    names = {part.id for part in other.walk() if isinstance(part, Name)}
                    if getattr(unbracketed(side), "id", None) == name and names.isdisjoint(columns):
                        named += elements(Evaluator({}, recipe.learned, recipe.functions, {})(other))
        known = {label(level).strip().casefold() for level in levels} | synonyms(levels).keys()
        return [text for text in dict.fromkeys(named) if isinstance(text, str) and text.strip().casefold() not in known]
