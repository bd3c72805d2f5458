"""Text to a tree, with R's precedence of operators."""

import re
from typing import NamedTuple

from .. import limits
from ..errors import FormulaError
from .tree import (
    COMPARISONS,
    NAME_PATTERN,
    RESERVED,
    RESERVED_NUMBERS,
    Binary,
    Call,
    Constant,
    Name,
    Node,
    Sum,
    TextRange,
    Unary,
)

_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#[^\n]*|(?:base|stats|splines|mboost|partykit|survival|mgcv|gam|rms)::)
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<name>{NAME_PATTERN})
      | (?P<backticks>`(?:[^`\\]|\\.)*`)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<symbol>%[^%\s]*%|\*\*|\|\||[<>=!]=|[-+*/^:~<>!&|=(),\[\]])
      | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)

# How tightly operators bind.
_NOT = 3
_COMPARISON = 4
_SUM = 5
_SPECIAL = 7  # %in% and its like
_SIGN = 9
_POWER = 10
_BINDING = {"|": 1, "||": 1, "&": 2, "+": _SUM, "-": _SUM, "*": 6, "/": 6, ":": 8, "^": _POWER, "**": _POWER}
_BINDING |= dict.fromkeys(COMPARISONS, _COMPARISON)


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def parse_formula(text: str) -> tuple[Node, Node]:
    """Parse a formula, and return the trees left and right of the tilde."""
    parser = _Parser(text)
    if parser.next.text == "~":
        raise parser.error("The formula needs a response before the ~.")
    response = parser.expression()
    parser.expect("~", "A formula has the form 'response ~ terms'")
    return response, parser.whole()


def evenly_spaced(formula: str) -> str:
    """The text of a formula with its spacing normalised."""
    return " ~ ".join(map(str, parse_formula(formula)))


def parse_expression(text: str) -> Node:
    """Parse text without a tilde into one tree."""
    return _Parser(text).whole()


class _Parser:
    """A parser by precedence climbing, which looks one token ahead."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise FormulaError(
                f"The formula must be text such as 'y ~ x', not {type(text).__name__}. It comes before the data. "
                "Only glmboost takes a matrix."
            )
        self.text = text
        found = (_Token(match.lastgroup or "", match[0], *match.span()) for match in _TOKEN.finditer(text))
        self.tokens = (token for token in found if token.kind != "space")
        self.last = self.next = self.finish = _Token("end", "", len(text), len(text))
        self.depth = 0
        self.advance()

    def whole(self) -> Node:
        node = self.expression()
        if self.next.kind != "end":
            raise self.error(
                f"Expected an operator such as +, but found {self.next.text!r}. "
                "Put a name that has spaces or symbols in `backticks`."
            )
        return node

    def expression(self, binding: int = 0) -> Node:
        """Everything up to the next operator that binds no tighter than `binding`."""
        start = self.next.start
        depth = self.depth
        self.descend()
        node = self.operand()
        while (strength := self.strength()) > binding:
            if strength == _SUM:
                signs = ["+"]
                operands = [node]
                while self.strength() == _SUM:
                    signs.append(self.advance().text)
                    operands.append(self.expression(_SUM))
                node = Sum(self.since(start), tuple(signs), tuple(operands))
            else:
                self.descend()
                operator = self.advance().text
                right = self.expression(strength - 1 if strength == _POWER else strength)
                node = Binary(self.since(start), operator, node, right)
        self.depth = depth
        return node

    def operand(self) -> Node:
        if self.next.kind in ("symbol", "end") and self.next.text not in ("(", "[", "-", "+", "!"):
            raise self.error(f"Expected a name or a number, but found {self.found()}.")
        kind, text, start, end = self.advance()
        place = TextRange(self.text, start, end)
        if kind == "name":
            return self.named(text, place)
        if kind == "backticks":
            return Name(place, _unquoted(text), text)
        if kind == "number":
            return Constant(place, float(text.removesuffix("L")), text)
        if kind == "string":
            return Constant(place, _unquoted(text), text)
        if text == "[":
            return self.call("[", start, "]")
        if text == "(":
            inner = self.expression()
            self.expect(")", "A bracket is not closed")
        else:
            inner = self.expression(_NOT if text == "!" else _SIGN)
        return Unary(self.since(start), text, inner)

    def named(self, text: str, place: TextRange) -> Node:
        if text in RESERVED or text in RESERVED_NUMBERS:
            return Constant(place, RESERVED.get(text, RESERVED_NUMBERS.get(text)), text)
        if self.next.text != "(":
            return Name(place, text, text)
        self.advance()
        match call := self.call(text, place.start, ")"):
            case Call(function="Q", args=(Constant(value=str(name)),)) if not call.kwargs:
                return Name(call.place, name, str(call))
        return call

    def call(self, function: str, start: int, closing: str) -> Call:
        args: list[Node] = []
        kwargs: dict[str, Node] = {}
        while self.next.text != closing:
            node = self.expression()
            if self.next.text == "=" and isinstance(node, Name | Constant):
                keyword = node.id if isinstance(node, Name) else str(node.value)
                if keyword in kwargs:
                    raise node.place.error(f"The argument {keyword!r} is given twice. Remove one.")
                self.advance()
                kwargs[keyword] = self.expression()
            else:
                args.append(node)
            if self.next.text != closing:
                self.expect(",", f"The arguments must end with {closing!r}")
        self.advance()
        return Call(self.since(start), function, tuple(args), kwargs)

    def strength(self) -> int:
        """How tightly the next token binds, or 0 if it is no binary operator."""
        if self.next.kind != "symbol":
            return 0
        return _SPECIAL if self.next.text[0] == "%" else _BINDING.get(self.next.text, 0)

    def advance(self) -> _Token:
        self.last, self.next = self.next, next(self.tokens, self.finish)
        if self.next.kind == "stray":
            if self.next.text in "`'\"":
                raise self.error("This quote is not closed.")
            if self.next.text == "$":
                raise self.error("A formula cannot hold '$'. For d$x, write x. Put a name that has it in `backticks`.")
            raise self.error(f"A formula cannot hold {self.found()}. Put a name that has it in `backticks`.")
        return self.last

    def descend(self) -> None:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise self.error(f"The formula is nested more than the limit of {limits.NESTING} levels. Simplify it.")

    def expect(self, symbol: str, rule: str) -> None:
        if self.next.text != symbol:
            cure = " Put a name that has spaces in `backticks`." if self.next.kind == "name" else ""
            raise self.error(f"{rule}: expected {symbol!r}, but found {self.found()}.{cure}")
        self.advance()

    def found(self) -> str:
        return "the end" if self.next.kind == "end" else repr(self.next.text)

    def since(self, start: int) -> TextRange:
        return TextRange(self.text, start, self.last.end)

    def error(self, message: str) -> FormulaError:
        return TextRange(self.text, self.next.start, self.next.end).error(message)


def _unquoted(text: str) -> str:
    return re.sub(r"\\([\\`'\"])", r"\1", text[1:-1])
