"""A parsed formula's terms: R's algebra for linear models, and plain sums for additive ones."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from .. import limits
from .mistakes import refuse_misplaced
from .parser import parse_expression, parse_formula
from .refusals import refuse_misleading
from .tree import Binary, Call, Constant, Name, Node, Sum, TextRange, Unary, quoted, unbracketed

Interaction = tuple[str, ...]  # the keys of the variables that are multiplied
_ALGEBRA = ("*", ":", "/", "^", "**", "%in%")


@dataclass(frozen=True)
class Formula:
    """A parsed formula: its response, and its right side sorted into terms, offsets and strata."""

    text: str
    response: Node
    summands: list[tuple[str, Node]]  # signed, without offset() and strata()
    offsets: list[Node]
    strata: list[Node]

    @classmethod
    def parse(cls, text: str) -> "Formula":
        """Parse the text, and refuse a misplaced Surv(), offset() or strata()."""
        response, right = parse_formula(text)
        formula = cls(text, unbracketed(response), [], [], [])
        for node in chain(formula.response.walk(), right.walk()):
            refuse_misleading(node)
            if isinstance(node, Call) and node.function == "Surv" and node is not formula.response:
                raise node.place.error("Surv() is a response. Put it left of the ~, by itself.")
        for sign, node in summands_of(right):
            if not (isinstance(node, Call) and node.function in ("offset", "strata")):
                formula.summands.append((sign, node))
                if sign == "+" and (product := strata_product(node)):
                    formula.strata.extend(product.strata.args)
            elif sign == "-" or node.kwargs or not node.args or (node.function == "offset" and node.args[1:]):
                raise node.place.error(f"Write this as + {node.function}(expression).")
            elif node.function == "offset":
                formula.offsets.extend(node.args)
            else:
                formula.strata.extend(node.args)
        formula.strata[:] = {key_of(node): node for node in formula.strata}.values()
        return formula

    def partition(self, is_wanted: Callable[[Node], bool]) -> tuple[list[Node], list[tuple[str, Node]]]:
        """The added terms that pass a test, and all other summands with their signs."""
        wanted = [node for sign, node in self.summands if sign == "+" and is_wanted(node)]
        return wanted, [(sign, node) for sign, node in self.summands if not any(node is each for each in wanted)]

    def without_offsets(self) -> "Formula":
        """The formula without its offset() terms. If it has any, its strata() terms are left out too."""
        if not self.offsets:
            return self
        terms = " ".join(f"{sign} ({node})" if _is_sum(node) else f"{sign} {node}" for sign, node in self.summands)
        return Formula.parse(f"{self.response} ~ {terms.removeprefix('+ ') or 1}")

    def names(self) -> Iterator[Name]:
        """Every name in the formula but the dot."""
        for root in (self.response, *(node for _, node in self.summands), *self.offsets, *self.strata):
            yield from (node for node in root.walk() if isinstance(node, Name) and not is_dot(node))

    def dot(self, columns: Iterable[str], reserved: Collection[str]) -> list[str]:
        """The columns that `.` stands for."""
        roots = (self.response, *self.offsets, *self.strata)
        taken = {node.id for root in roots for node in root.walk() if isinstance(node, Name)}.union(reserved)
        return [name for name in columns if name not in taken]


class StrataProduct(NamedTuple):
    """A term such as x:strata(g), or if it `is_crossed`, x * strata(g)."""

    variables: Node
    strata: Call
    is_crossed: bool


def strata_product(node: Node) -> StrataProduct | None:
    """The parts of a product of variables with strata(), in either order. None for any other node."""
    if isinstance(node, Binary) and node.operator in (":", "*"):
        for variables, other in ((node.left, node.right), (node.right, node.left)):
            is_plain = not any(isinstance(each, Binary) or is_dot(each) for _, each in summands_of(variables))
            if is_plain and isinstance(other, Call) and other.function == "strata" and other.args and not other.kwargs:
                return StrataProduct(variables, other, node.operator == "*")
    return None


def key_of(node: Node) -> str:
    """The key of a variable: the name of a column, or the text of an expression."""
    node = unbracketed(node)
    return node.id if isinstance(node, Name) else str(node)


def is_dot(node: Node) -> bool:
    """Whether the node is the `.` that stands for all other columns."""
    return isinstance(node, Name) and node.text == "."


def additive_terms(summands: Iterable[tuple[str, Node]], dot: list[str], of_trees: bool = False) -> list[Node]:
    """Expand the summands of an additive formula into one node for each learner, or each variable of a tree.

    `dot` has the columns that `.` stands for.
    """
    terms: dict[str, Node] = {}
    written = set()
    for sign, node in summands:
        if _intercept(node) is not None:
            continue
        if isinstance(node, Binary) and node.operator in _ALGEBRA:
            for part in node.walk():
                if isinstance(part, Call) and part.function in ("offset", "strata"):
                    refuse_misplaced(part)
            if of_trees:
                raise node.place.error(
                    f"Trees find interactions themselves, so their formula has no {node.operator} between terms. "
                    "Join the variables with +, and put arithmetic in I()."
                )
            raise node.place.error(
                f"An additive formula cannot have {node.operator} between terms. "
                "Use by= or %X% for an interaction, and I() for arithmetic."
            )
        if is_dot(node):
            members: list[Node] = [Name(node.place, name, quoted(name)) for name in dot]
        else:
            members = additive_terms(summands_of(node), dot, of_trees) if _is_sum(node) else [node]
        if sign == "-":
            for member in members:
                if terms.pop(key_of(member), None) is None and not isinstance(member, Name):
                    raise node.place.error(f"{member} is not among the terms before it, so it cannot be removed.")
            written.discard(key_of(node))
        elif key_of(node) in written:
            raise node.place.error(f"The learner {node} is in the formula twice. Remove one.")
        else:
            written.add(key_of(node))
            terms |= {key_of(member): member for member in members}
    return list(terms.values())


class LinearTerms:
    """The terms of a linear formula, with + - * : / ^ %in% and `.` expanded, in R's order."""

    def __init__(self, formula: Formula, dot: list[str]) -> None:
        self.intercept = True
        self.nodes: dict[str, Node] = {}  # the variables that are written out
        self._dot = dot
        self._removing = False  # inside what is subtracted, - 1 adds the intercept
        self._rank: dict[str, int] = {}  # order of first appearance, which orders an interaction
        self.terms = sorted(self._sum(formula.summands), key=len)

    def _sum(self, summands: Iterable[tuple[str, Node]]) -> list[Interaction]:
        terms: dict[Interaction, None] = {}
        for sign, node in summands:
            intercept = _intercept(node)
            if intercept is not None:
                subtracted = (sign == "-") != self._removing
                self.intercept = not intercept if subtracted else intercept
            elif sign == "+":
                terms |= dict.fromkeys(self._expand(node))
                self._limit(len(terms), node.place)
            else:
                self._removing = not self._removing
                for term in self._expand(node):
                    terms.pop(term, None)
                self._removing = not self._removing
        return list(terms)

    def _expand(self, node: Node) -> list[Interaction]:
        node = unbracketed(node)
        if _is_sum(node):
            return self._sum(summands_of(node))
        if isinstance(node, Binary) and node.operator in _ALGEBRA:
            return self._operation(node)
        if isinstance(node, Constant):
            raise node.place.error(f"{node} is not a term. Put arithmetic in I(), and a name in `backticks`.")
        if is_dot(node):
            keys = self._dot
        else:
            keys = [key_of(node)]
            self.nodes[keys[0]] = node
        for key in keys:
            self._rank.setdefault(key, len(self._rank))
        return [(key,) for key in keys]

    def _operation(self, node: Binary) -> list[Interaction]:
        left = self._expand(node.left)
        if node.operator in ("^", "**"):
            return self._power(left, node)
        right = self._expand(node.right)
        if node.operator == "%in%":
            return self._product(left, [tuple(chain(*right))], node)
        if node.operator == "/":
            return left + self._product([tuple(chain(*left))], right, node)
        product = self._product(left, right, node)
        return left + right + product if node.operator == "*" else product

    def _power(self, base: list[Interaction], node: Binary) -> list[Interaction]:
        match unbracketed(node.right):
            case Constant(value=float(power)) if power >= 1 and power.is_integer():
                terms = base
                for _ in range(min(int(power), len(base)) - 1):
                    terms = self._product(base, terms, node)
                return terms
        raise node.right.place.error("The power of terms must be a whole number. Put arithmetic in I().")

    def _product(self, left: list[Interaction], right: list[Interaction], node: Node) -> list[Interaction]:
        self._limit(len(left) * len(right) // 2, node.place)  # a square has each pair twice
        rank = self._rank.__getitem__
        return list(dict.fromkeys(tuple(sorted({*first, *second}, key=rank)) for first in left for second in right))

    def _limit(self, count: int, place: TextRange) -> None:
        if count > limits.COLUMNS + len(self._dot):
            raise place.error(f"This expands past the limit of {limits.COLUMNS:,} terms. Use fewer interactions.")


def summands_of(node: Node) -> Iterator[tuple[str, Node]]:
    """The summands of a sum. Brackets are opened unless they hold a minus, which acts inside them only."""
    node = unbracketed(node)
    pairs = zip(node.signs, node.operands, strict=True) if isinstance(node, Sum) else [("+", node)]
    for sign, operand in pairs:
        if sign == "+" and isinstance(operand, Unary) and operand.operator in "+-":
            sign, operand = operand.operator, operand.operand
        operand = unbracketed(operand)
        inner = list(summands_of(operand)) if _is_sum(operand) else []
        if _is_joined(operand) and (parts := _distributed(operand))[1:]:
            yield from ((sign, parse_expression(text)) for text in parts)
        elif inner and all(inner_sign == "+" for inner_sign, _ in inner):
            yield from ((sign, member) for _, member in inner)
        else:
            yield sign, operand


def _is_joined(node: Node) -> bool:
    return isinstance(node, Binary) and node.operator in ("%X%", "%O%", "%+%")


def _distributed(node: Node) -> list[str]:
    """The texts of the learners that a term expands to: (a + b) %X% c gives a %X% c and b %X% c."""
    inner = unbracketed(node)
    if isinstance(inner, Sum) and set(inner.signs) == {"+"}:
        return [text for operand in inner.operands for text in _distributed(operand)]
    if not (isinstance(inner, Binary) and _is_joined(inner)):
        return [str(node)]
    lefts, rights = _distributed(inner.left), _distributed(inner.right)
    if len(lefts) * len(rights) > limits.BASIS:
        raise node.place.error(f"This expands past the limit of {limits.BASIS:,} learners. Use fewer.")
    form = "{} {} {}" if inner is node else "({} {} {})"
    return [form.format(left, inner.operator, right) for left in lefts for right in rights]


def _is_sum(node: Node) -> bool:
    return isinstance(node, Sum) or (isinstance(node, Unary) and node.operator in "+-")


def _intercept(node: Node) -> bool | None:
    """True for the constant 1, False for 0, and None for any other node."""
    if isinstance(node, Constant) and isinstance(node.value, float) and node.value in (0, 1):
        return node.value == 1
    return None
