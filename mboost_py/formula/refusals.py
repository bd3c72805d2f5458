"""What can be parsed and computed, but would not mean what was written. Saved models are not held to this."""

import re

from .tree import COMPARISONS, Binary, Call, Constant, Node

_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*(\\[abfnrtvxuU0-7])")


def refuse_misleading(node: Node) -> None:
    """Refuse a node that would not mean what it seems to, such as the chained comparison a < x < b."""
    match node:
        case Binary(left=Binary() as left) if node.operator in COMPARISONS and left.operator in COMPARISONS:
            raise node.place.error(
                f"Comparisons cannot be chained. Write {left} & {left.right} {node.operator} {node.right}."
            )
        case Constant(value=str()) if escape := _ESCAPE.search(node.text):
            raise node.place.error(
                f"{escape[1]} is not read here. Write the character itself, or \\\\ for a backslash."
            )
        case Call(function="seq") if len(node.children()) > 3:
            raise node.place.error("seq() takes from, to, and one of by and length.out.")
        case Call(function="Surv"):
            _check_censoring(node)


def _check_censoring(call: Call) -> None:
    texts = [node.value for node in call.children() if isinstance(node, Constant) and isinstance(node.value, str)]
    columns = len(call.children()) - len(texts)
    if texts == ["counting"] and columns < 3:
        raise call.place.error("type = 'counting' needs Surv(start, stop, event). Add the start, or leave out type.")
    if texts == ["right"] and columns > 2:
        raise call.place.error("type = 'right' needs Surv(time, event). Leave out the start, or type.")
