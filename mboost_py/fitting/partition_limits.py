"""What cannot be done on partitions. It is refused before any pass."""

from collections.abc import Iterable, Mapping, Sequence

from ..families.abilities import RowSum, SummedNuisance
from ..families.continuous import Huber
from ..families.family import BaseFamily
from ..families.positive import RCG
from ..formula.functions import MISSINGNESS_TESTS
from ..formula.recipe import names_that_may_lack
from ..formula.refusals import interval_columns
from ..formula.terms import Formula, key_of
from ..formula.transforms import TRANSFORMS
from ..formula.tree import Binary, Call, Constant, Name, Node
from ..partitions.describing import EXTREMES, MOMENTS, RANKS, calls_of
from .options import Options
from .request import Request

IN_MEMORY = "Fit a sample in memory: frame.sample(frac=...).compute()."
_BY_LEVEL = ("factor", "as.factor", "ordered", "as.ordered")
_LEARNERS = {
    **dict.fromkeys(
        ("btree", "bmono", "brad", "bkernel"), "It is not a linear smoother with known knots. Use bbs or bspatial."
    ),
    **dict.fromkeys(("bsignal", "buser"), "It reads a matrix. " + IN_MEMORY),
}


def refuse_unfit(request: Request) -> None:
    """Refuse a family, an argument or a term that cannot be fitted on partitions."""
    refuse_family(request.family)
    refuse_options(request.options)
    formula = request.parsed
    refuse_intervals(formula)
    for _, summand in formula.summands:
        if isinstance(summand, Binary) and summand.operator in ("|", "||", "%O%"):
            raise summand.place.error(
                f"On partitions, {summand.operator} is not supported as a term. Use brandom(g), I(a | b) or %X%."
            )
    for root in (formula.response, *formula.offsets, *(node for _, node in formula.summands)):
        for call in (node for node in root.walk() if isinstance(node, Call)):
            if reason := _fault_of(call, request):
                raise call.place.error(f"{call} cannot be used on partitions. {reason}")


def refuse_intervals(formula: Formula) -> None:
    """Refuse a response that is censored in intervals."""
    if interval_columns(formula.response):
        raise formula.response.place.error(f"Times within intervals cannot be fitted on partitions. {IN_MEMORY}")


def learning_calls(nodes: Iterable[Node]) -> list[Call]:
    """The calls in these expressions that learn moments or extremes from all rows, such as ``scale(x)``."""
    return calls_of((*MOMENTS, *EXTREMES), nodes)


def refuse_kept_gaps(nodes: Sequence[Node], columns: Iterable[str], gaps: Mapping[str, int]) -> None:
    """Refuse an expression such as %in% that would keep a row with a gap, since partitions drop every such row.

    `columns` must be complete anyway.
    """
    strict = set(columns)
    for node in nodes:
        strict |= {part.id for part in node.walk() if isinstance(part, Name)} - names_that_may_lack(node)
    for node in nodes:
        if kept := sorted(name for name in names_that_may_lack(node) - strict if gaps.get(name)):
            raise node.place.error(
                f"{node} keeps the rows that lack {kept[0]!r}, which partitions cannot do. Make it a column."
            )


def cyclic_keys(formula: Formula) -> frozenset[str]:
    """The keys of the variables in the learners that have the argument ``cyclic``."""
    calls = (part for _, node in formula.summands for part in node.walk() if isinstance(part, Call))
    return frozenset(key_of(node) for call in calls if "cyclic" in call.kwargs for node in call.args)


def _fault_of(call: Call, request: Request) -> str | None:
    name, given = call.function, request.env.get(call.function)
    if name in request.env:
        return "A learner of your own needs all rows. " + IN_MEMORY if isinstance(given, type) else None
    shape = call.kwargs.get("constraint")
    if name in _LEARNERS or (shape and str(shape).strip("'\"") != "none"):
        return _LEARNERS.get(name, _LEARNERS["btree"])
    if "index" in call.kwargs or name in MISSINGNESS_TESTS:
        return "Make that column in the Dask frame first."
    if name in _BY_LEVEL and "labels" in call.kwargs and "levels" not in call.kwargs and not call.args[1:]:
        return "A partition may lack a level. Give levels = too."
    if name not in TRANSFORMS or name in (*_BY_LEVEL, *RANKS):
        return None
    if name == "poly" and isinstance(raw := call.kwargs.get("raw"), Constant) and raw.value is True:
        return None
    is_plain = name == "cut" or (len(call.args) == 1 and not call.kwargs)
    is_plain &= not calls_of(RANKS, _arguments(call))  # a level's rank needs all levels
    if name not in (*MOMENTS, *EXTREMES) or not is_plain or learning_calls(_arguments(call)):
        return "It learns from all rows at once. Give numbers, or make that column in the Dask frame first."
    return None


def _arguments(call: Call) -> Sequence[Node]:
    return [*call.args, *call.kwargs.values()]


def refuse_columns_in(settings: Iterable[Node], request: Request) -> None:
    """Refuse settings of learners that use more of a column than its minimum and maximum."""
    for node in settings:
        if isinstance(node, Call) and node.function in EXTREMES and isinstance(node.args[0], Name):
            continue
        if isinstance(node, Name) and node.id in request.source and node.text not in ("T", "F"):
            raise node.place.error("On partitions, a setting can use only a column's min() and max(). Give numbers.")
        refuse_columns_in(node.children(), request)


def refuse_family(family: BaseFamily) -> None:
    """Refuse a family whose risk is no sum over rows."""
    is_sum = isinstance(family, RowSum | SummedNuisance) or (isinstance(family, Huber) and family.d)
    if not is_sum or isinstance(family, RCG):
        raise ValueError(
            f"{family} cannot be fitted on partitions, which give only sums over rows. For survival use Weibull(), "
            f"and give Huber() its d. {IN_MEMORY}"
        )


def refuse_options(options: Options) -> None:
    """Refuse arrays with a value for each row, and the options that need all rows at once."""
    for name, given in options.per_row.items():
        if not isinstance(given, str):
            raise ValueError(f"With a Dask DataFrame, {name} is the name of a column. Add it to the frame.")
    if not isinstance(options.offset, str | int | float | None):
        raise ValueError("With a Dask DataFrame, offset is the name of a column. Add it to the frame.")
    refused = {
        "strata": options.strata,
        "time": options.time,
        "resample": options.resample == "cases",
        "na_action='keep'": options.na_action == "keep",
    }
    for name, is_given in refused.items():
        if is_given:
            raise ValueError(
                f"{name} cannot be used on partitions. Leave it out, or prepare the Dask frame with such columns."
            )
