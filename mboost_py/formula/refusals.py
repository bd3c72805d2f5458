"""What can be parsed and computed, but would not mean what was written. Saved models are not held to this."""

import re
from collections.abc import Collection, Iterable, Iterator

from ..errors import FormulaError, listing
from .tree import COMPARISONS, Binary, Call, Constant, Name, Node, Sum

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
    if texts == ["interval2"] and (columns != 2 or "event" in call.kwargs):
        raise call.place.error("type = 'interval2' needs Surv(left, right), where a missing value marks an open end.")
    if texts == ["right"] and columns > 2:
        raise call.place.error("type = 'right' needs Surv(time, event). Leave out the start, or type.")


def interval_columns(node: Node) -> set[str]:
    """The names in a Surv() of the type "interval2", whose gaps and infinities are open ends. None in another node."""
    is_surv = isinstance(node, Call) and node.function == "Surv"
    is_interval = is_surv and any(isinstance(part, Constant) and part.value == "interval2" for part in node.children())
    return _names(node) if is_interval else set()


def surv_arguments(call: Call) -> tuple[Node | None, Node, Node | None]:
    """The start, the time and the status of a valid Surv(), as they were written."""
    given = dict(zip(("time", "time2", "event"), call.args, strict=False)) | call.kwargs
    if "time2" in given and "event" in given:
        return given["time"], given["time2"], given["event"]
    return None, given["time"], given.get("time2", given.get("event"))


def refuse_follow_up_time(response: Node, variables: Iterable[Node | str], columns: Collection[str]) -> None:
    """Refuse a model whose terms use the follow-up time of its Surv() response.

    The variables are expressions or bare columns. They may use an origin, which is known in advance: the start of an
    interval, or b in a time a - b.
    """
    if not (isinstance(response, Call) and response.function == "Surv"):
        return
    start, time, _ = surv_arguments(response)
    ends = {name for name in _added(time) if name in columns} - _names(start)
    used = {name for variable in variables for name in _names(variable)}
    ends = (interval_columns(response) & used & set(columns)) or ends
    if ends and ends <= used:
        raise FormulaError(
            f"{listing(sorted(ends))} gives the follow-up time in {response}, so it cannot be right of the ~ too: "
            "it is not known before the outcome. For an effect that changes with time, write tv(x)."
        )


def _names(variable: Node | str | None) -> set[str]:
    """The names that occur in an expression, or the name of a bare column."""
    if isinstance(variable, Node):
        return {part.id for part in variable.walk() if isinstance(part, Name)}
    return set() if variable is None else {variable}


def _added(node: Node) -> Iterator[str]:
    """The names that are not subtracted."""
    if isinstance(node, Name):
        yield node.id
    signs = node.signs if isinstance(node, Sum) else "+" * len(node.children())
    for sign, child in zip(signs, node.children(), strict=True):
        if sign == "+":
            yield from _added(child)
