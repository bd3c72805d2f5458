"""The kind of time that an expression gives, since its values are only days."""

from collections.abc import Mapping

from ..data.times import kind_of
from ..errors import DataError
from .tree import COMPARISONS, Binary, Call, Name, Node, Sum, Unary

_DATES = ("date", "zoned date")
_KEEP_THE_KIND = "I Surv c min max mean median pmin pmax minimum maximum clip ifelse where as.numeric abs".split()  # noqa: SIM905


def time_type_of(node: Node, time_types: Mapping[str, str]) -> str | None:
    """The kind of time that an expression gives, from the time types of the columns, or None for numbers.

    It refuses to combine dates with a time zone and dates without one, which would be taken as UTC.
    """
    if isinstance(node, Name):
        return kind_of(time_types[node.id]) if node.id in time_types else None
    kinds = [time_type_of(child, time_types) for child in node.children()]
    compares = isinstance(node, Binary) and node.operator in (*COMPARISONS, "%in%")
    keeps = isinstance(node, Unary) or (isinstance(node, Call) and node.function.removeprefix("np.") in _KEEP_THE_KIND)
    if (compares or keeps or isinstance(node, Sum)) and set(_DATES) <= set(kinds):
        zoned, plain = (node.children()[kinds.index(kind)] for kind in ("zoned date", "date"))
        raise DataError(f"In {node}, {zoned} has a time zone and {plain} has none. Give it one with .dt.tz_localize.")
    date = next((kind for kind in kinds if kind in _DATES), None)
    if isinstance(node, Sum):
        signs = [sign for sign, kind in zip(node.signs, kinds, strict=True) if kind in _DATES]
        date = None if signs.count("+") == signs.count("-") else date
    elif not keeps:
        return None
    return date or ("duration" if any(kinds) else None)
