"""The nodes of a graph as SQL expressions that no row can make fail.

Every number is a double. NULL stands for NaN, but DuckDB and PostgreSQL also have a NaN of their own, which is greater
than all numbers. It may pass through arithmetic, and becomes NULL before anything else sees it.
"""

import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from sqlglot import exp, parse_one

from ..data.matching import TRUTH_OF
from ..data.text import MARKER_SIGNS, MARKER_WORDS
from . import graph as g
from .labels import SPACES, other_cases, plain_positions

_LARGEST = sys.float_info.max
_LARGEST_TERM = 1e305
_TERMS = 32  # of a sum, in one expression
_BRANCHES = 8  # of each CASE in a search

# In a template, a, b, c and d are the operands, and inf is infinity.
_COMPARISONS = {"less": "a < b", "less_equal": "a <= b", "equal": "a = b"}
_AS_NUMBER = "CAST(CAST({} AS INT) AS DOUBLE)"
_POWER = """CASE WHEN a IS NULL OR b IS NULL THEN NULL WHEN b = 0 THEN 1.0 WHEN a = 0 AND b < 0 THEN inf
    WHEN a < 0 AND b <> FLOOR(b) THEN CASE WHEN a > -inf THEN NULL WHEN b > 0 THEN inf ELSE 0.0 END
    {} ELSE POWER(a, b) END"""
_FUNCTIONS = {
    "subtract": "a - b",
    "multiply": "a * b",
    "divide": "CASE WHEN b = 0 THEN a * inf ELSE a / b END",
    "power": _POWER.format(""),
    "minimum": "CASE WHEN a <= b THEN a WHEN a > b THEN b END",
    "maximum": "CASE WHEN a >= b THEN a WHEN a < b THEN b END",
    "abs": "ABS(a)",
    "floor": "FLOOR(a)",
    "sqrt": "CASE WHEN a >= 0 THEN SQRT(a) END",
    "exp": "EXP(a)",
    "log": "CASE WHEN a > 0 THEN LN(a) WHEN a = 0 THEN -inf END",
    "sin": "CASE WHEN ABS(a) < inf THEN SIN(a) END",
    "cos": "CASE WHEN ABS(a) < inf THEN COS(a) END",
    "atan": "ATAN(a)",
    **{name: _AS_NUMBER.format(test) for name, test in _COMPARISONS.items()},
}

# PostgreSQL raises an error at overflow and underflow, so the logarithm of the result is looked at first.
_EXTREMES = "WHEN {0} > 709.7827 THEN {1} * inf WHEN {0} < -745 THEN 0.0"
_LOG_A, _LOG_B, _SIGN = "LN(NULLIF(ABS(a), 0))", "LN(NULLIF(ABS(b), 0))", "SIGN(a) * SIGN(b)"
_LOG_POWER = f"LEAST(GREATEST(ABS(b), 1e-100), 1e100) * SIGN(b) * {_LOG_A}"
_IN_POSTGRES = _FUNCTIONS | {
    "multiply": f"CASE {_EXTREMES.format(f'{_LOG_A} + {_LOG_B}', _SIGN)} ELSE a * b END",
    "divide": f"CASE WHEN b = 0 THEN a * inf WHEN ABS(b) = inf THEN a / b "
    f"{_EXTREMES.format(f'{_LOG_A} - {_LOG_B}', _SIGN)} ELSE a / b END",
    "power": _POWER.format(_EXTREMES.format(_LOG_POWER, "POWER(SIGN(a), b)")),
    "exp": f"CASE {_EXTREMES.format('a', '1')} ELSE EXP(a) END",
}

_PLAIN = "LOWER(TRIM(CAST(a AS TEXT)))"
_TRUE, _FALSE = (tuple(text for text in TRUTH_OF if TRUTH_OF[text] is truth) for truth in (True, False))
_LOGICAL = f"CAST(CASE WHEN {_PLAIN} IN {_TRUE} THEN 1 WHEN {_PLAIN} IN {_FALSE} THEN 0 END AS DOUBLE)"
_MARKERS = ", ".join(f"'{word}'" for word in MARKER_WORDS)
_UNREADABLE = f"b IS NULL AND TRIM({_PLAIN}, '{MARKER_SIGNS}') <> '' AND {_PLAIN} NOT IN ({_MARKERS})"
_SQLITE_NUMBER = "CASE WHEN b = a THEN CAST(a AS DOUBLE) END"  # a bare cast would make 0 of any text
# Whole microseconds are divided once, as in Python, so that a date on a cut falls to the same side.
_FRACTION = "CASE WHEN SUBSTRING(a, 20, 1) = '.' THEN CAST(SUBSTRING(a, 20) AS DOUBLE) ELSE 0.0 END"
_TIMES = {
    "sqlite": f"""CASE WHEN a LIKE '____-__-__%' THEN
        (ROUND((JULIANDAY(a) - 2440587.5) * 86400 - {_FRACTION}) * 1e6 + ROUND({_FRACTION} * 1e6)) / 864e8 END""",
    "duckdb": "CASE WHEN ISFINITE(a) THEN CAST(EPOCH_US(a) AS DOUBLE) / 864e8 END",
    "postgres": "CAST(EXTRACT(EPOCH FROM a) * 1000000 AS DOUBLE) / 864e8",
}


@dataclass(frozen=True, eq=False)
class SqlStep(g.Operation):
    """An SQL expression of the values of other steps."""

    write: Callable[..., exp.Expression]
    arguments: tuple["SqlStep", ...] = ()
    repeated: tuple["SqlStep", ...] = ()  # the arguments that it writes more than once
    nesting: int = 0  # how many brackets and CASEs it puts within each other
    is_stored: bool = False  # whether it gets a column however it is used. Without arguments, it reads the table
    may_be_nan: bool = False
    bound: float = _LARGEST  # of its size, where it is finite

    @property
    def operands(self) -> tuple["SqlStep", ...]:
        return self.arguments


class Translator:
    """The steps that compute a graph in one dialect."""

    def __init__(self, graph: g.Graph, dialect: str) -> None:
        self.graph, self.dialect = graph, dialect
        self.steps: dict[g.Operation, SqlStep] = {}
        self._cleaned: dict[SqlStep, SqlStep] = {}
        self._from_text: dict[str, SqlStep] = {}  # by column, the readings that give NULL for text they cannot read
        self._infinity = self._number(math.inf)
        for node in g.in_order(graph.outputs.values()):
            self.steps[node] = self._step(node)

    def outputs(self) -> dict[str, SqlStep]:
        """The step of each output. It is NULL in a row with text that cannot be read."""
        steps = {name: self._clean(node) for name, node in self.graph.outputs.items()}
        if self._from_text:
            is_readable = SqlStep(self._is_readable, is_stored=True)
            steps = {name: self._fill("CASE WHEN a = 1 THEN b END", is_readable, step) for name, step in steps.items()}
        for name, labels in self.graph.labels.items():
            steps[name] = _entry(steps[name], [exp.Literal.string(label) for label in labels])
        return steps

    def column(self, name: str) -> SqlStep:
        """A column of the table, as it is."""
        # Without its table, SQLite would take the name of a missing column for text.
        return SqlStep(lambda: exp.column(exp.to_identifier(name, True), "source"), is_stored=True)

    def _step(self, node: g.Operation) -> SqlStep:
        match node:
            case g.Fixed():
                return SqlStep(lambda: self._number(node.value), bound=_bound([node.value]))
            case g.ReadNumber():
                return self._read_number(node.column)
            case g.ReadLabel():
                return self._read_label(node)
            case g.Apply():
                return self._apply(node)
            case g.IsGap():
                return self._fill(_AS_NUMBER.format("a IS NULL"), self._clean(node.operand), bound=1.0)
            case g.Choose():
                return self._choose(node)
            case g.FindBin():
                cuts, bins = [*map(self._number, node.cuts)], [*map(self._number, range(len(node.cuts) + 1))]
                step = _search(self._clean(node.operand), exp.LTE if node.side == "left" else exp.LT, cuts, bins)
                return replace(step, bound=len(bins))
            case g.LookUp():
                return replace(self._look_up(self._clean(node.position), node.table), bound=_bound(node.table))
        raise TypeError(f"{type(node).__name__} is no operation of a graph.")

    def _number(self, value: float) -> exp.Expression:
        """A constant that the engine reads as exactly this double, and not as an integer or a decimal."""
        value = float(value)
        if math.isnan(value):
            return _cast(exp.Null(), "DOUBLE")
        if self.dialect == "sqlite":  # which may misread the shortest digits by one bit
            digits = f"{value:.17g}".replace("inf", "9e999")
        elif math.isinf(value):
            return _cast(exp.Literal.string(json.dumps(value)), "DOUBLE")
        else:
            digits = repr(value)
        literal = exp.Literal(this=digits if "e" in digits else digits + "e0", is_string=False)
        return _cast(literal, "DOUBLE") if self.dialect == "postgres" else literal

    def _fill(self, template: str, *arguments: SqlStep, **traits: Any) -> SqlStep:
        """The step that puts its arguments into a template."""
        tree, uses, nesting = _parsed(template, self.dialect)

        def write(*operands: exp.Expression) -> exp.Expression:
            return _filled(tree, dict(zip("abcd", map(_enclosed, operands), strict=False), inf=self._infinity))

        repeated = tuple(step for letter, step in zip("abcd", arguments, strict=False) if uses[letter] > 1)
        return SqlStep(write, arguments, repeated, nesting, **traits)

    def _clean(self, node: g.Operation) -> SqlStep:
        """A node's value, with NULL for NaN."""
        step = self.steps[node]
        if not step.may_be_nan or self.dialect == "sqlite":
            return step
        if step not in self._cleaned:
            self._cleaned[step] = self._fill("CASE WHEN a <= inf THEN a END", step, bound=step.bound)
        return self._cleaned[step]

    def _read_number(self, name: str) -> SqlStep:
        kind, column = self.graph.columns[name], self.column(name)
        operands = [column.write]
        if kind == "logical":
            step = self._fill(_LOGICAL, column)
        elif kind == "duration" and self.dialect == "duckdb":
            step = self._fill("CAST(EPOCH_US(a) AS DOUBLE) / 864e8", column)
        elif kind == "datetime" or (kind == "duration" and self.dialect == "postgres"):
            step = self._fill(_TIMES[self.dialect], column)
        elif self.dialect == "sqlite":
            # sqlglot would write REAL for NUMERIC, and then a long integer would differ from its own cast.
            numeric = exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC")
            step = self._fill(_SQLITE_NUMBER, column)
            operands.append(lambda: exp.Cast(this=column.write(), to=numeric))
        else:
            step = self._fill("NULLIF(CAST(a AS DOUBLE), CAST('NaN' AS DOUBLE))", column)
        reading = SqlStep(lambda: step.write(*(operand() for operand in operands)), is_stored=True)
        if kind == "logical" or self.dialect == "sqlite":
            self._from_text[name] = reading
        return reading

    def _is_readable(self) -> exp.Expression:
        """1 if only NULL and markers such as 'n/a' have been read as gaps, and else 0."""
        branches = []
        for name, reading in self._from_text.items():
            column = self.column(name)
            is_unreadable = self._fill(_UNREADABLE, column, reading).write(column.write(), reading.write())
            branches.append(exp.If(this=is_unreadable, true=exp.Literal.number(0)))
        return exp.Case(ifs=branches, default=exp.Literal.number(1))

    def _read_label(self, node: g.ReadLabel) -> SqlStep:
        column = self.column(node.column)
        collation = exp.to_identifier("BINARY" if self.dialect == "sqlite" else "C", True)
        text = SqlStep(lambda: exp.Collate(this=_cast(column.write(), "TEXT"), expression=collation), is_stored=True)
        codes = [exp.Literal.number(ord(space)) for space in SPACES]
        if self.dialect == "sqlite":
            spaces = _call("CHAR", *codes)
        else:
            spaces = _call("CONCAT", *(_call("CHR", code) for code in codes))
        plain = SqlStep(lambda a: _call("TRIM", a, spaces), (text,), nesting=2)
        for pair in other_cases(node).items():
            if not pair[0].isascii():  # LOWER may know only ASCII
                old, new = map(exp.Literal.string, pair)
                plain = SqlStep(lambda a, old=old, new=new: _call("REPLACE", a, old, new), (plain,), nesting=1)
        return self._fill(
            "CAST(CASE WHEN a IS NOT NULL THEN COALESCE(b, c, -1) END AS DOUBLE)",
            text,
            self._position(text, {label: position for position, label in enumerate(node.labels)}),
            self._position(self._fill("LOWER(a)", plain), plain_positions(node)),
            bound=len(node.labels) + 1,
        )

    def _position(self, text: SqlStep, positions: dict[str, int]) -> SqlStep:
        """The integer that belongs to a text, or NULL."""
        if not positions:
            return SqlStep(lambda: _cast(exp.Null(), "INT"))
        if self.dialect == "postgres":
            mapping = _cast(exp.Literal.string(json.dumps(positions, ensure_ascii=False)), "JSONB")
            return SqlStep(lambda a: _cast(_call("JSONB_EXTRACT_PATH_TEXT", mapping, a), "INT"), (text,), nesting=3)
        if self.dialect == "duckdb":
            keys = exp.Array(expressions=[exp.Literal.string(label) for label in positions])
            values = _cast(exp.Literal.string(str(list(positions.values()))), "INT[]")
            return SqlStep(lambda a: _call("LIST_EXTRACT", values, _call("LIST_POSITION", keys, a)), (text,), nesting=3)
        pairs = [(exp.Literal.string(label), exp.Literal.number(positions[label])) for label in sorted(positions)]
        groups = [pairs[start : start + _BRANCHES] for start in range(0, len(pairs), _BRANCHES)]
        cuts = [group[0][0] for group in groups[1:]]

        def write(a: exp.Expression) -> exp.Expression:
            cases = [exp.Case(this=a, ifs=[exp.If(this=label, true=k) for label, k in group]) for group in groups]
            return _branches(a, exp.LT, cuts, cases)

        return SqlStep(write, (text,), (text,), 1 + _levels(len(groups)))

    def _apply(self, node: g.Apply) -> SqlStep:
        if node.function == "add":
            return self._add([self.steps[operand] for operand in node.arguments])
        template = (_IN_POSTGRES if self.dialect == "postgres" else _FUNCTIONS)[node.function]
        if node.function in ("subtract", "multiply", "divide"):
            operands = [self.steps[operand] for operand in node.arguments]
            operands = self._summable(operands) if node.function == "subtract" else operands
            return self._fill(template, *operands, may_be_nan=True)
        bound = 1.0 if node.function in _COMPARISONS else _LARGEST
        return self._fill(template, *map(self._clean, node.arguments), bound=bound)

    def _add(self, terms: list[SqlStep]) -> SqlStep:
        if len(terms) > _TERMS:
            parts = [self._add(terms[start : start + _TERMS]) for start in range(0, len(terms), _TERMS)]
            return self._add([replace(part, is_stored=True) for part in parts])

        def write(first: exp.Expression, *others: exp.Expression) -> exp.Expression:
            for other in others:
                first = exp.Add(this=first, expression=_enclosed(other))
            return first

        terms = self._summable(terms)
        bound = min(sum(term.bound for term in terms), _LARGEST)
        return SqlStep(write, tuple(terms), nesting=1, may_be_nan=True, bound=bound)

    def _summable(self, terms: list[SqlStep]) -> list[SqlStep]:
        """The terms, with huge values made infinite if their sum could overflow in PostgreSQL."""
        if self.dialect != "postgres" or math.isfinite(sum(term.bound for term in terms)):
            return terms
        template = f"CASE WHEN ABS(a) > {_LARGEST_TERM} THEN a * inf ELSE a END"
        return [self._fill(template, t, bound=_LARGEST_TERM) if t.bound > _LARGEST_TERM else t for t in terms]

    def _choose(self, node: g.Choose) -> SqlStep:
        match node.condition:
            case g.Apply(function=function, arguments=operands) if function in _COMPARISONS:
                template = f"CASE {_COMPARISONS[function]} WHEN TRUE THEN c WHEN FALSE THEN d END"
            case g.IsGap(operands=operands):
                template = "CASE WHEN a IS NULL THEN b ELSE c END"
            case _:
                template, operands = "CASE a <> 0 WHEN TRUE THEN b WHEN FALSE THEN c END", (node.condition,)
        branches = self.steps[node.then], self.steps[node.otherwise]
        return self._fill(
            template,
            *map(self._clean, operands),
            *branches,
            may_be_nan=any(branch.may_be_nan for branch in branches),
            bound=max(branch.bound for branch in branches),
        )

    def _look_up(self, position: SqlStep, table: np.ndarray) -> SqlStep:
        if self.dialect == "sqlite":  # which has no arrays
            return _entry(position, [*map(self._number, table)])
        text = json.dumps(table.astype(float).tolist()).replace("NaN", "NULL")
        array = _cast(exp.Literal.string(text if self.dialect == "duckdb" else f"{{{text[1:-1]}}}"), "DOUBLE[]")

        def write(a: exp.Expression) -> exp.Expression:
            index = exp.Add(this=_cast(a, "INT"), expression=exp.Literal.number(1))
            return exp.Bracket(this=exp.Paren(this=array), expressions=[index], offset=1)

        return SqlStep(write, (position,), nesting=2)


def _entry(position: SqlStep, entries: Sequence[exp.Expression]) -> SqlStep:
    return _search(position, exp.LT, [exp.Literal.number(k) for k in range(1, len(entries))], entries)


def _search(step: SqlStep, below: type, cuts: Sequence[exp.Expression], results: Sequence[exp.Expression]) -> SqlStep:
    """The result for the first cut that a value is below, the last result if there is none, and NULL at a gap."""

    def write(a: exp.Expression) -> exp.Expression:
        gap = exp.If(this=exp.Is(this=a, expression=exp.Null()), true=exp.Null())
        return exp.Case(ifs=[gap], default=_branches(a, below, cuts, results))

    return SqlStep(write, (step,), (step,), 1 + _levels(len(results)))


def _branches(
    value: exp.Expression, below: type, cuts: Sequence[exp.Expression], results: Sequence[exp.Expression]
) -> exp.Expression:
    """A balanced tree of CASEs."""
    if len(results) == 1:
        return results[0]
    size = math.ceil(len(results) / _BRANCHES)
    *parts, last = (
        _branches(value, below, cuts[start : start + size - 1], results[start : start + size])
        for start in range(0, len(results), size)
    )
    tests = [below(this=value, expression=cut) for cut in cuts[size - 1 :: size]]
    return exp.Case(ifs=[exp.If(this=test, true=part) for test, part in zip(tests, parts, strict=True)], default=last)


def _levels(results: int) -> int:
    return math.ceil(math.log(results, _BRANCHES))


def _bound(values: Sequence[float] | np.ndarray) -> float:
    return max((abs(float(value)) for value in values if math.isfinite(value)), default=0.0)


@cache
def _parsed(template: str, dialect: str) -> tuple[Any, Counter[str], int]:
    """A template's tree, how often it uses each operand, and its nesting."""
    if dialect == "sqlite":  # which would take these words for columns, if the table has any of that name
        template = template.replace("TRUE", "1").replace("FALSE", "0")
    tree = parse_one(template, dialect=dialect)

    def nesting(node: Any) -> int:
        opens = isinstance(node, exp.Func | exp.Paren) and not isinstance(node, exp.If | exp.Connector)
        return opens + max(map(nesting, node.iter_expressions()), default=0)

    return tree, Counter(column.name for column in tree.find_all(exp.Column)), max(1, nesting(tree))


def _filled(part: Any, operands: dict[str, exp.Expression]) -> Any:
    """A copy of a template with the operands in place. They are not copied, which would take quadratic time."""
    if isinstance(part, exp.Column):
        return operands[part.name]
    if isinstance(part, list):
        return [_filled(item, operands) for item in part]
    if isinstance(part, exp.Expression) and not isinstance(part, exp.Literal | exp.DataType):
        return type(part)(**{key: _filled(value, operands) for key, value in part.args.items()})
    return part


def _enclosed(operand: exp.Expression) -> exp.Expression:
    return exp.Paren(this=operand) if isinstance(operand, exp.Binary) else operand


def _call(function: str, *operands: exp.Expression) -> exp.Expression:
    return exp.Anonymous(this=function, expressions=list(operands))


def _cast(operand: exp.Expression, name: str) -> exp.Expression:
    return exp.Cast(this=operand, to=_type(name))


@cache
def _type(name: str) -> exp.DataType:
    return exp.DataType.build(name)
