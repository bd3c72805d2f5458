"""Expressions to values, by walking the tree. Only columns, listed functions and `env` can be reached."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import Enum

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import limits
from ..data.convert import convert_array
from ..data.values import Factor, plain
from ..errors import nearest
from . import contrasts, operators
from .calls import arguments, blamed, invoke, keyword_names
from .functions import FUNCTIONS
from .learning import RowWeights, Transform
from .mistakes import refuse_misplaced
from .transforms import TRANSFORMS
from .tree import Binary, Call, Constant, Name, Node, Sum, Unary, unbracketed

UsersFunction = Callable[..., ArrayLike]

CONSTANTS: dict[str, object] = {"T": True, "F": False, "pi": np.pi, "np.pi": np.pi, "np.e": np.e}
CONSTANTS |= {"np.inf": np.inf, "np.nan": np.nan, **contrasts.NAMED}


class Evaluator:
    """Computes the value of an expression on the columns of one table, when called with its tree.

    `learned` and `functions` fill up in training, and are read in prediction. A value can be any object, since `env`
    can hold any. Each operator and function checks what it is given.
    """

    def __init__(
        self,
        columns: Mapping[str, object],
        learned: dict[str, object],
        functions: dict[str, UsersFunction],
        env: Mapping[str, object],
        weights: RowWeights = None,
    ) -> None:
        self.columns = columns
        self.learned = learned
        self.functions = functions
        self.env = env
        self.weights = weights  # of the rows, all positive: transforms learn under them
        self.counted = 0  # the values of all sequences so far

    def __call__(self, node: Node) -> object:
        with np.errstate(all="ignore"):  # the results are checked instead
            return self._value(node)

    def _value(self, node: Node) -> object:
        value = self._computed(node)
        if _is_sequence(node):
            self.counted += np.asarray(value).size
            if self.counted > limits.SEQUENCE:
                raise node.place.error(
                    f"The sequences add up to over the limit of {limits.SEQUENCE:,} values. Use fewer."
                )
        return value

    def _computed(self, node: Node) -> object:
        match node:
            case Constant():
                return node.value
            case Name():
                return self._lookup(node)
            case Call():
                return self._call(node)
            case Unary():
                operand = self._value(node.operand)
                with blamed(node):
                    return operators.unary(node.operator, operand)
            case Binary():
                return self._combine(node, self._value(node.left), node.operator, node.right)
        assert isinstance(node, Sum)
        total = self._value(node.operands[0])
        for sign, operand in zip(node.signs[1:], node.operands[1:], strict=True):
            total = self._combine(node, total, sign, operand)
        return total

    def _combine(self, node: Node, left: object, operator: str, operand: Node) -> object:
        right = self._value(operand)
        with blamed(node):
            return operators.binary(operator, left, right)

    def _lookup(self, name: Name) -> object:
        if name.id in self.columns:
            return self.columns[name.id]
        if name.text not in self.learned and name.id in self.env:
            self.learned[name.text] = _own_copy(self.env[name.id])
        if name.text in self.learned:
            return self.learned[name.text]
        if name.id in CONSTANTS:
            return CONSTANTS[name.id]
        if name.text == ".":
            raise name.place.error("The dot stands for terms, and cannot be inside a call. Name the variables.")
        raise name.place.error(f"There is no column {name.id!r}. {nearest(name.id, [*self.columns, *self.env])}")

    def _call(self, call: Call) -> object:
        name = call.function
        supplied = self.env.get(name)
        if callable(supplied):
            self.functions.setdefault(name, supplied)
        if name in self.functions:
            return self._users_function(call)
        if name in TRANSFORMS:
            return self._transform(call, TRANSFORMS[name])
        if name in ("list", "["):
            if call.args and call.kwargs:
                raise call.place.error("Name all the entries of a list, or none.")
            entries = {key: self._value(node) for key, node in call.kwargs.items()}
            return entries or [self._value(node) for node in call.args]
        if name not in FUNCTIONS:
            refuse_misplaced(call)
            choices = nearest(name, [*FUNCTIONS, *TRANSFORMS, *self.env])
            raise call.place.error(f"{name}() cannot be used here. {choices} Pass your own functions in env.")
        return self._invoke(call, FUNCTIONS[name])

    def _invoke(self, call: Call, function: Callable[..., object], *first: object) -> object:
        unnamed, named = arguments(call, function)
        kwargs = {name: self._argument(call, node) for name, node in named.items()}
        return invoke(call, function, [*first, *(self._argument(call, node) for node in unnamed)], kwargs)

    def _argument(self, call: Call, node: Node) -> object:
        value = self._value(node)
        return _typed_as_written(value, node) if call.function in ("as.numeric", "as.integer") else value

    def _transform(self, call: Call, transform: Transform) -> object:
        if not call.args or keyword_names(transform.learn)[0] in call.kwargs:
            raise call.place.error(f"{call.function}() needs a column as its first argument, without a name.")
        key = str(call)
        if key not in self.learned:
            self.learned[key] = self._invoke(call, transform.learn, *[self.weights] * transform.is_weighted)
        if transform.apply is None:
            return self.learned[key]
        columns = call.args[: getattr(self.learned[key], "arity", 1)]
        return invoke(call, transform.apply, [self.learned[key], *map(self._value, columns)], {})

    def _users_function(self, call: Call) -> object:
        args = [for_users(self._value(node)) for node in call.args]
        kwargs = {name: for_users(self._value(node)) for name, node in call.kwargs.items()}
        result = self.functions[call.function](*args, **kwargs)
        return result if np.ndim(result) == 0 else convert_array(result, str(call))


def _typed_as_written(value: object, node: Node) -> object:
    """The argument of as.numeric(), marked as text or as a declared factor by the call that made it.

    A `Factor` holds logical values, text and factors alike, but R numbers each in its own way.
    """
    node = unbracketed(node)
    if not (isinstance(value, Factor) and isinstance(node, Call)):
        return value
    if node.function in ("ifelse", "where", "np.where"):
        return replace(value, from_text=True)
    if node.function in ("factor", "as.factor", "ordered", "as.ordered", "relevel", "C"):
        return replace(value, levels=tuple(value.labels))
    return value


def _is_sequence(node: Node) -> bool:
    if isinstance(node, Binary):
        return node.operator == ":"
    return isinstance(node, Call) and node.function == "seq"


def for_users(value: object) -> object:
    """A copy of a value for the user's own code, with a factor as a Categorical and a whole float as an int."""
    if isinstance(value, Factor):
        return value.to_pandas()
    return int(value) if isinstance(value, float) and value.is_integer() else copy.copy(value)


def _own_copy(value: object) -> object:
    """A copy of an entry of `env`, so that later changes to that do not reach the model."""
    if isinstance(value, np.generic | Enum):
        return plain(value)
    if isinstance(value, list | tuple | range | pd.Series | pd.Index):
        return [_own_copy(item) for item in value]
    return value if callable(value) else copy.deepcopy(value)
