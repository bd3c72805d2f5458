"""From a term of a formula to a learner."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import nearest
from ..formula.calls import invoke, keywords
from ..formula.frame import ModelFrame
from ..formula.functions import FUNCTIONS, Surv
from ..formula.terms import key_of
from ..formula.transforms import TRANSFORMS
from ..formula.tree import Binary, Call, Constant, Node, unbracketed
from .base import Learner, Variable
from .linear import bols, brandom
from .splines import bbs

LEARNERS: dict[str, Callable[..., Learner]] = {"bols": bols, "brandom": brandom, "bbs": bbs}
_REFUSED = {
    "bkernel": "bkernel() needs objects that exist only in R. Compute the kernel's matrix, and pass it to buser().",
    "%O%": "%O% is not supported. Expand the grid to a row per cell, and use %X%.",
    "index": "index= is not supported, and not needed for speed. Give a value for every row.",
}


@dataclass(frozen=True)
class LearnerCall:
    """A learner as written, with its arguments sorted into those with a value per row and the settings."""

    call: Call
    function: Callable[..., Learner]
    variables: tuple[Node, ...]
    by: Node | None
    settings: dict[str, Node]

    def row_nodes(self) -> Iterator[Node]:
        yield from self.variables
        if self.by:
            yield self.by

    def setting_nodes(self) -> Iterator[Node]:
        yield from self.settings.values()

    def build(self, frame: ModelFrame) -> Learner:
        options = {name: frame.option(node) for name, node in self.settings.items()}
        if self.by:
            options["by"] = variable(self.by, frame)
        return invoke(self.call, self.function, [variable(node, frame) for node in self.variables], options)


def read_learner(node: Node, env: Mapping[str, Any]) -> LearnerCall | None:
    """None if the term is a bare variable."""
    node = unbracketed(node)
    if isinstance(node, Binary) and node.operator in _REFUSED:
        raise node.place.error(_REFUSED[node.operator])
    if not isinstance(node, Call) or node.function in env:
        return None
    for name in _REFUSED.keys() & {node.function, *node.kwargs}:
        raise node.place.error(_REFUSED[name])
    if node.function not in LEARNERS:
        if node.function not in (known := {*LEARNERS, *FUNCTIONS, *TRANSFORMS, *env}):
            raise node.place.error(
                f"There is no learner or function {node.function}(). {nearest(node.function, sorted(known))}"
            )
        return None
    function = LEARNERS[node.function]
    settings = keywords(node, function)
    by = settings.pop("by", None)
    if not node.args or len(set(map(key_of, node.args))) < len(node.args):
        raise node.place.error(f"{node.function}() needs at least one variable, and each of them once.")
    return LearnerCall(
        node, function, node.args, None if isinstance(by, Constant) and by.value is None else by, settings
    )


def variable(node: Node, frame: ModelFrame) -> Variable:
    if isinstance(value := frame.values[key := key_of(node)], Surv):
        raise node.place.error("Surv() is a response. Put it left of the ~.")
    return Variable(key, value)
