"""Plain data and listed dataclasses, to and from JSON and one buffer of arrays.

Whatever JSON lacks is an object with one key, which says what it is.
"""

import math
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import numpy as np

from ..families.baseline import Baseline
from ..formula.contrasts import Coding

_DTYPES = ("<f8", "<f4", "<i8", "<i4", "<i2", "|i1", "<u8", "<u4", "<u2", "|u1", "|b1")


class Unsavable(TypeError):
    """A value is neither plain data nor of a listed class."""


@dataclass(frozen=True)
class Supplied:
    """Stands for something of the user's own, which is given again on loading."""

    argument: str  # "env" or "family"
    name: str


class Encoder:
    def __init__(self, kinds: Mapping[str, type]) -> None:
        self.names = {kind: name for name, kind in kinds.items()}
        self.buffer = bytearray()
        self.shared: list[Any] = []  # a factor's coding serves each of its columns
        self._seen: dict[int, tuple[Any, Any]] = {}  # holds on to the value, so that its id stays its own

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.number | np.bool_ | np.str_):
            value = value.item()
        if type(value) is float and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [self(item) for item in value]
        if type(value) is tuple:
            return {"tuple": [self(item) for item in value]}
        if type(value) is dict:
            return {"dict": [[self(key), self(item)] for key, item in value.items()]}
        if type(value) is Supplied:
            return {value.argument: value.name}
        if type(value) not in (np.ndarray, Coding):
            return self._object(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._array(value) if type(value) is np.ndarray else self._share(value)
        return self._seen[id(value)][1]

    def _object(self, value: Any) -> Any:
        if type(value) not in self.names:
            raise Unsavable(type(value).__name__)
        return {self.names[type(value)]: {field.name: self(getattr(value, field.name)) for field in fields(value)}}

    def _share(self, value: Any) -> Any:
        self.shared.append(self._object(value))
        return {"shared": len(self.shared) - 1}

    def _array(self, array: np.ndarray) -> Any:
        if (dtype := array.dtype.newbyteorder("<").str) not in _DTYPES:
            raise Unsavable(f"an array of {array.dtype}")
        order: Any = "F" if np.isfortran(array) else "C"  # the layout decides the order of sums, and so their last bit
        self.buffer += bytes(-len(self.buffer) % 8)
        first = len(self.buffer)
        self.buffer += array.astype(dtype, copy=False).tobytes(order)
        return {"array": [dtype, list(array.shape), order, first]}


class Decoder:
    """Builds nothing but the listed classes, and has `check` look at each before anything uses it."""

    def __init__(
        self, kinds: Mapping[str, type], check: Callable[[Any], None], supply: Callable[[Supplied], Any], buffer: Any
    ) -> None:
        self.kinds, self.check, self.supply, self.buffer = kinds, check, supply, buffer
        self.shared: list[Any] = []
        self._arrays: dict[str, np.ndarray] = {}

    def share(self, entries: list[Any]) -> None:
        self.shared = [self._object("Coding", entry["Coding"]) for entry in entries]

    def __call__(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return [self(item) for item in node] if isinstance(node, list) else node
        ((tag, content),) = node.items()
        match tag:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self(item) for item in content)
            case "dict":
                return {self(key): self(item) for key, item in content}
            case "shared":
                return self.shared[content]
            case "env" | "family":
                return self.supply(Supplied(tag, content))
            case "array":
                dtype, shape, order, first = content
                if dtype not in _DTYPES or first % 8 or first < 0 or max(shape, default=0) > len(self.buffer):
                    raise ValueError("an array has a wrong type or size")
                return self._arrays.setdefault(str(content), np.ndarray(shape, dtype, self.buffer, first, order=order))
        return self._object(tag, content)

    def _object(self, name: str, content: dict[str, Any]) -> Any:
        kind = self.kinds[name]
        values = {field: self(node) for field, node in content.items()}
        for field, value in values.items():
            if not _conforms(value, _hints(kind)[field]):
                raise TypeError(f"{name}.{field} has the wrong type")
        self.check(made := kind(**values))
        return made


@cache
def _hints(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind, localns={"Baseline": Baseline})


def _conforms(value: Any, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, part) for part in parts)
    if origin is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(parts) == len(value) and all(map(_conforms, value, parts))
    if origin in (dict, Mapping) and isinstance(value, dict):
        return all(_conforms(key, parts[0]) and _conforms(item, parts[1]) for key, item in value.items())
    return hint is Any or isinstance(value, (int, float) if hint is float else origin or hint)
