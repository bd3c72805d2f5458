"""The nodes of a parsed formula. str() gives a node's text with its spacing normalised."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import FormulaError

NAME_PATTERN = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
RESERVED = {"TRUE": True, "True": True, "FALSE": False, "False": False, "NULL": None, "None": None}
RESERVED_NUMBERS = {"NA": float("nan"), "Inf": float("inf")}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_NAME = re.compile(NAME_PATTERN)


@dataclass(frozen=True, slots=True)
class TextRange:
    """The stretch of a formula's text from which a node was parsed."""

    formula: str
    start: int
    end: int

    def error(self, message: str) -> FormulaError:
        """An error that shows the message, and below it the formula with this stretch marked."""
        left = max(0, self.start - 40)
        shown = re.sub(r"\s", " ", self.formula[left : self.start + 60])
        marks = "^" * max(1, min(self.end - self.start, 60))
        return FormulaError(f"{message}\n    {shown}\n    {' ' * (self.start - left)}{marks}")


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A part of a parsed formula, which knows its place in the text."""

    place: TextRange

    def children(self) -> tuple["Node", ...]:
        return ()

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, depth first and from left to right."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children()))


@dataclass(frozen=True, slots=True, eq=False)
class Name(Node):
    """The name of a column or of an entry in `env`. `text` is as written, and `id` is without any quoting."""

    id: str
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Node):
    """A literal number, text, logical value or NULL."""

    value: str | float | bool | None
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True, eq=False)
class Call(Node):
    """A call of a function or a learner, with its positional and its named arguments."""

    function: str  # "[" for a list in Python's spelling
    args: tuple[Node, ...]
    kwargs: dict[str, Node]

    def children(self) -> tuple[Node, ...]:
        return (*self.args, *self.kwargs.values())

    def __str__(self) -> str:
        keywords = (f"{quoted(name)} = {value}" for name, value in self.kwargs.items())
        inside = ", ".join([*map(str, self.args), *keywords])
        return f"[{inside}]" if self.function == "[" else f"{self.function}({inside})"


@dataclass(frozen=True, slots=True, eq=False)
class Unary(Node):
    """A sign, a negation or a pair of brackets, with its operand."""

    operator: str  # "(" for brackets
    operand: Node

    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def __str__(self) -> str:
        return f"({self.operand})" if self.operator == "(" else f"{self.operator}{self.operand}"


@dataclass(frozen=True, slots=True, eq=False)
class Binary(Node):
    """An operator between two operands. + and - make a `Sum` instead."""

    operator: str
    left: Node
    right: Node

    def children(self) -> tuple[Node, ...]:
        return self.left, self.right

    def __str__(self) -> str:
        space = "" if self.operator in ("^", "**", ":", "/") else " "
        return f"{self.left}{space}{self.operator}{space}{self.right}"


@dataclass(frozen=True, slots=True, eq=False)
class Sum(Node):
    """A chain of + and -, kept flat so that its length costs no recursion."""

    signs: tuple[str, ...]  # the first is "+"
    operands: tuple[Node, ...]

    def children(self) -> tuple[Node, ...]:
        return self.operands

    def __str__(self) -> str:
        return " ".join(f"{sign} {node}" for sign, node in zip(self.signs, self.operands, strict=True))[2:]


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    if _NAME.fullmatch(name) and name != "." and name not in RESERVED and name not in RESERVED_NUMBERS:
        return name
    return "`" + re.sub(r"[`\\]", r"\\\g<0>", name) + "`"


def unbracketed(node: Node) -> Node:
    """The node inside any brackets."""
    while isinstance(node, Unary) and node.operator == "(":
        node = node.operand
    return node
