"""The follow-up time of a survival response, which no term may use."""

from collections.abc import Collection, Iterable, Iterator

from ..errors import FormulaError, listing
from .tree import Call, Name, Node, Sum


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
    if ends and ends <= {name for variable in variables for name in _names(variable)}:
        raise FormulaError(
            f"{listing(sorted(ends))} gives the follow-up time in {response}, so it cannot be right of the ~ too: "
            "it is not known before the outcome. For an effect that changes with time, split each row into intervals, "
            "write Surv(start, stop, event), and use start in the term."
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
