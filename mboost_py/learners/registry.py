"""From a term of a formula to a learner."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

from ..errors import nearest
from ..formula.calls import blamed, invoke, keyword_names, keywords
from ..formula.evaluate import for_users
from ..formula.frame import ModelFrame
from ..formula.functions import FUNCTIONS
from ..formula.mistakes import refuse_misplaced
from ..formula.terms import key_of
from ..formula.transforms import TRANSFORMS
from ..formula.tree import Binary, Call, Constant, Name, Node, unbracketed
from . import joined
from .arrays import outer
from .btree import btree
from .corrected import brandom
from .custom_learner import BaseLearner, CustomLearner
from .kernels import bkernel
from .learner import Learner, Variable
from .linear import bols
from .radial import brad
from .regions import bmrf
from .settings import matched_setting
from .shapes import bmono
from .signals import bsignal
from .splines import bbs, bspatial
from .user_matrix import buser

LEARNERS: dict[str, Callable[..., Learner]] = {
    "bols": bols,
    "brandom": brandom,
    "bbs": bbs,
    "bspatial": bspatial,
    "bmono": bmono,
    "bmrf": bmrf,
    "brad": brad,
    "buser": buser,
    "btree": btree,
    "bkernel": bkernel,
    "bsignal": bsignal,
}
OPERATORS: dict[str, Callable[..., Learner]] = {"%+%": joined.add, "%X%": joined.multiply, "%O%": outer}


@dataclass(frozen=True)
class LearnerCall:
    """A learner as written, with its arguments sorted into those with a value per row and the settings."""

    call: Call
    function: Callable[..., Learner]
    variables: tuple[Node, ...]
    by: Node | None
    settings: dict[str, Node]

    def row_nodes(self) -> Iterator[Node]:
        """The expressions that have a value per row: the variables and any `by`."""
        yield from self.variables
        if self.by:
            yield self.by

    def setting_nodes(self) -> Iterator[Node]:
        """The expressions of the other arguments."""
        yield from self.settings.values()

    def build(self, frame: ModelFrame) -> Learner:
        """Evaluate the settings, and build the learner on the variables of the frame."""
        options = {name: frame.option(node) for name, node in self.settings.items()}
        for name, node in self.settings.items():  # so that saving knows a function by its name
            if isinstance(node, Name) and callable(options[name]) and self.function is bkernel:
                frame.recipe.functions[node.id] = options[name]  # type: ignore[assignment]
        if self.function in LEARNERS.values():
            keys = [key_of(node) for node in self.variables]
            with blamed(self.call):
                options = {name: matched_setting(name, given, keys, frame.recipe) for name, given in options.items()}
        if self.by:
            options["by"] = variable(self.by, frame)
        return invoke(self.call, self.function, [variable(node, frame) for node in self.variables], options)


@dataclass(frozen=True)
class Combination:
    """Two learners as written, and the operator between them. It has the methods of `LearnerCall`."""

    node: Binary
    sides: tuple["LearnerCall | Combination", ...]

    def row_nodes(self) -> Iterator[Node]:
        return (node for side in self.sides for node in side.row_nodes())

    def setting_nodes(self) -> Iterator[Node]:
        return (node for side in self.sides for node in side.setting_nodes())

    def build(self, frame: ModelFrame) -> Learner:
        sides = [side.build(frame) for side in self.sides]
        with blamed(self.node):
            return OPERATORS[self.node.operator](*sides)


def read_learner(node: Node, env: Mapping[str, object]) -> LearnerCall | Combination | None:
    """Read a term as the call of a learner or as a combination of learners. A bare variable gives None."""
    node = unbracketed(node)
    if isinstance(node, Binary) and node.operator in OPERATORS:
        return Combination(node, tuple(_operand(side, node.operator, env) for side in node.children()))
    if not isinstance(node, Call):
        return None
    if node.function in env:
        return _users_learner(node, env[node.function])
    if node.function not in LEARNERS:
        known = {*LEARNERS, *FUNCTIONS, *TRANSFORMS, *env}
        if node.function not in known:
            refuse_misplaced(node)
            raise node.place.error(
                f"There is no learner or function {node.function}(). {nearest(node.function, sorted(known))}"
            )
        return None
    function = LEARNERS[node.function]
    if function is not btree:  # the data have been written out by the index
        node = replace(node, kwargs={name: given for name, given in node.kwargs.items() if name != "index"})
    node = _with_named_settings(node, function)
    settings = keywords(node, function)
    by = settings.pop("by", None)
    if isinstance(by, Constant) and by.value is None:
        by = None
    return LearnerCall(node, function, _variables(node), by, settings)


def _operand(node: Node, operator: str, env: Mapping[str, object]) -> LearnerCall | Combination:
    if (learner := read_learner(node, env)) is None:
        raise node.place.error(f"{operator} joins learners. Write bols({node}) or bbs({node}).")
    return learner


def _users_learner(call: Call, kind: object) -> LearnerCall | None:
    if isinstance(kind, type) and issubclass(kind, BaseLearner):

        def build(*variables: Variable, **settings: object) -> Learner:
            written = {name: str(node) for name, node in call.kwargs.items()}
            given = {name: for_users(value) for name, value in settings.items()}
            return CustomLearner.of(call.function, kind, written, *variables, **given)

        return LearnerCall(call, build, _variables(call), None, call.kwargs)
    if hasattr(kind, "fit"):
        raise call.place.error(f"To be a learner, {call.function!r} in env must be a class derived from BaseLearner.")
    return None


def _with_named_settings(call: Call, function: Callable[..., Learner]) -> Call:
    """The call with its settings named, if it is of a learner of one variable.

    Such a learner, as in buser(X, K), may name its variable, and may give a setting by position.
    """
    if not _takes_one_variable(function):
        return call
    first, *others = keyword_names(function)
    named = dict(call.kwargs)
    args = (named.pop(first), *call.args) if first in named else call.args
    if len(args) > 2 or (args[1:] and others[0] in named):
        raise call.place.error(f"{call.function}() takes one variable. Give its other arguments by name, once each.")
    return replace(call, args=args[:1], kwargs=dict(zip(others, args[1:], strict=False)) | named)


@cache
def _takes_one_variable(function: Callable[..., Learner]) -> bool:
    return next(iter(inspect.signature(function).parameters.values())).kind != inspect.Parameter.VAR_POSITIONAL


def _variables(call: Call) -> tuple[Node, ...]:
    if not call.args or len(set(map(key_of, call.args))) < len(call.args):
        raise call.place.error(f"{call.function}() needs at least one variable, and each of them once.")
    return call.args


def variable(node: Node, frame: ModelFrame) -> Variable:
    """The `Variable` of an expression that the frame has evaluated."""
    key = key_of(node)
    return Variable(key, frame.values[key], frame.weights)
