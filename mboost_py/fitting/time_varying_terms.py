"""From the tv() terms of a formula to their constant and their varying learners."""

from dataclasses import replace

from ..data.values import is_constant, is_missing
from ..families.cox import CoxPH
from ..formula.terms import Formula
from ..formula.tree import Call, Node
from ..learners.lists import LearnerList
from ..learners.registry import variable
from ..learners.time_varying import varying_slope
from ..model.description import Description
from .request import Request, Sample


def with_constant_parts(request: Request, as_learners: bool) -> tuple[Formula, list[Call]]:
    """The formula with bols(x) or x in place of each tv(x), and those calls of tv()."""
    formula = request.parsed
    calls, summands = formula.partition(lambda node: _is_tv(node, request))
    varying = []
    for call in calls:
        assert isinstance(call, Call)
        if not isinstance(request.family, CoxPH):
            raise call.place.error(f"tv() needs family=CoxPH(), not {request.family}.")
        if not request.has_all_rows:
            raise call.place.error("tv() cannot be used on partitions. Fit a sample in memory.")
        if len(call.args) != 1 or call.kwargs:
            raise call.place.error("tv() takes one variable, and no settings. Write tv(x).")
        constant = replace(call, function="bols") if as_learners else call.args[0]
        if ("+", str(constant)) not in [(sign, str(node)) for sign, node in summands]:
            summands.append(("+", constant))
        varying.append(call)
    return replace(formula, summands=summands), varying


def with_varying_parts(description: Description, sample: Sample, calls: list[Call]) -> Description:
    """The description with a further learner for each call of tv()."""
    if not calls:
        return description
    y, w, given = sample.outcome.y, sample.rows.weights, description.learners
    events = (y.event > 0) & (w > 0)
    learners = {name: given[j] for j, name in enumerate(given.names)}
    for call in calls:
        x = variable(call.args[0], sample.frame)
        if is_missing(x.value).any():
            raise call.place.error(
                f"tv() cannot handle the missing values of {x.key!r}. Fill them in, or use na_action='omit'."
            )
        if x.is_matrix or is_constant(x.value):
            raise call.place.error(f"tv() takes one number or factor that varies, which {x.key!r} is not.")
        learners[str(call)] = varying_slope(x, y.exit[events], w[events])
    return replace(description, learners=LearnerList.of(learners))


def _is_tv(node: Node, request: Request) -> bool:
    return isinstance(node, Call) and node.function == "tv" and "tv" not in request.env
