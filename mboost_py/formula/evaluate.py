"""Expressions to values, by walking the tree. Only columns, listed functions and `env` can be reached."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..data.convert import convert_array
from ..data.values import Factor, plain
from ..errors import nearest
from . import contrasts, operators
from .calls import blamed, invoke, keywords
from .functions import FUNCTIONS
from .transforms import TRANSFORMS, Transform
from .tree import Binary, Call, Constant, Name, Node, Sum, Unary

CONSTANTS: dict[str, Any] = {"T": True, "F": False, "pi": np.pi, "np.pi": np.pi, "np.e": np.e}
CONSTANTS |= {"np.inf": np.inf, "np.nan": np.nan, **contrasts.NAMED}


class Evaluator:
    """Evaluates on one table. `learned` and `functions` fill up in training, and are read in prediction."""

    def __init__(
        self,
        columns: Mapping[str, Any],
        learned: dict[str, Any],
        functions: dict[str, Callable[..., Any]],
        env: Mapping[str, Any],
    ) -> None:
        self.columns, self.learned, self.functions, self.env = columns, learned, functions, env
        self.counted = 0  # the values of all sequences so far

    def __call__(self, node: Node) -> Any:
        with np.errstate(all="ignore"):  # the results are checked instead
            return self._value(node)

    def _value(self, node: Node) -> Any:
        value = self._computed(node)
        if getattr(node, "operator", None) == ":" or getattr(node, "function", None) == "seq":
            self.counted += np.size(value)
            if self.counted > limits.SEQUENCE:
                raise node.place.error(
                    f"The sequences add up to over the limit of {limits.SEQUENCE:,} values. Use fewer."
                )
        return value

    def _computed(self, node: Node) -> Any:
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

    def _combine(self, node: Node, left: Any, operator: str, operand: Node) -> Any:
        right = self._value(operand)
        with blamed(node):
            return operators.binary(operator, left, right)

    def _lookup(self, name: Name) -> Any:
        if name.id in self.columns:
            return self.columns[name.id]
        if name.text not in self.learned and name.id in self.env:
            self.learned[name.text] = _own_copy(self.env[name.id])
        if name.text in self.learned:
            return self.learned[name.text]
        if name.id in CONSTANTS:
            return CONSTANTS[name.id]
        raise name.place.error(f"There is no column {name.id!r}. {nearest(name.id, [*self.columns, *self.env])}")

    def _call(self, call: Call) -> Any:
        name = call.function
        if name in self.functions or callable(self.env.get(name)):
            return self._users_function(call)
        if name in TRANSFORMS:
            return self._transform(call, TRANSFORMS[name])
        if name in ("list", "["):
            if call.args and call.kwargs:
                raise call.place.error("Name all the entries of a list, or none.")
            entries = {key: self._value(node) for key, node in call.kwargs.items()}
            return entries or [self._value(node) for node in call.args]
        if name not in FUNCTIONS:
            choices = nearest(name, [*FUNCTIONS, *TRANSFORMS, *self.env])
            raise call.place.error(f"{name}() cannot be used here. {choices} Pass your own functions in env.")
        return self._invoke(call, FUNCTIONS[name])

    def _invoke(self, call: Call, function: Callable[..., Any]) -> Any:
        kwargs = {name: self._value(node) for name, node in keywords(call, function).items()}
        return invoke(call, function, [self._value(node) for node in call.args], kwargs)

    def _transform(self, call: Call, transform: Transform) -> Any:
        if not call.args:
            raise call.place.error(f"{call.function}() needs a column as its first argument.")
        if (key := str(call)) not in self.learned:
            self.learned[key] = self._invoke(call, transform.learn)
        if transform.apply is None:
            return self.learned[key]
        return invoke(call, transform.apply, [self._value(call.args[0]), self.learned[key]], {})

    def _users_function(self, call: Call) -> Any:
        if call.function not in self.functions:
            self.functions[call.function] = self.env[call.function]
        args = [for_users(self._value(node)) for node in call.args]
        kwargs = {name: for_users(self._value(node)) for name, node in call.kwargs.items()}
        result = self.functions[call.function](*args, **kwargs)
        return result if np.ndim(result) == 0 else convert_array(result, str(call))


def for_users(value: Any) -> Any:
    """A value as users' code gets it: a copy, with whole numbers as they were typed."""
    if isinstance(value, Factor):
        return value.to_pandas()
    return int(value) if isinstance(value, float) and value.is_integer() else copy.copy(value)


def _own_copy(value: Any) -> Any:
    """Later changes to `env` must not reach the model."""
    if isinstance(value, np.generic):
        return plain(value)
    if isinstance(value, tuple | range | pd.Series | pd.Index):
        return [_own_copy(item) for item in value]
    return value if callable(value) else copy.deepcopy(value)
