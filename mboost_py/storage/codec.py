"""Plain data and the schema's records, to and from JSON and one buffer of arrays.

Whatever JSON lacks is an object with one key, which says what it is.
"""

import math
import types
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from ..formula.contrasts import Coding
from .schema import RECORDS
from .soundness import check
from .upgrades import Json

_DTYPES = ("<f8", "<f4", "<i8", "<i4", "<i2", "|i1", "<u8", "<u4", "<u2", "|u1", "|b1")
_NAMES = {record.kind: name for name, record in RECORDS.items()}
_ATTRIBUTES = {name: record.attributes() for name, record in RECORDS.items()}


class Unsavable(TypeError):
    """The error for a value that is neither plain data nor a record of the schema."""


@dataclass(frozen=True)
class Supplied:
    """A placeholder for a function, learner or family of the user's, which must be given again on loading."""

    argument: str  # "env" or "family"
    name: str


class Encoder:
    """Turns values into JSON when called, and collects their arrays in `buffer` and their codings in `shared`."""

    def __init__(self, supplied: Mapping[int, Supplied]) -> None:
        self.supplied = supplied  # by the id of what each stands for
        self.buffer = bytearray()
        self.shared: list[Json] = []  # a factor's coding serves each of its columns
        self._seen: dict[int, tuple[object, Json]] = {}  # holds on to the value, so that its id stays its own

    def __call__(self, value: Any) -> Json:
        if stand_in := self.supplied.get(id(value)):
            return {stand_in.argument: stand_in.name}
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
        if type(value) not in (np.ndarray, Coding):
            return self._record(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._array(value) if type(value) is np.ndarray else self._share(value)
        return self._seen[id(value)][1]

    def _record(self, value: object) -> Json:
        if type(value) not in _NAMES:
            raise Unsavable(type(value).__name__)
        name = _NAMES[type(value)]
        return {name: {field: self(getattr(value, attribute)) for field, attribute in _ATTRIBUTES[name].items()}}

    def _share(self, value: object) -> Json:
        self.shared.append(self._record(value))
        return {"shared": len(self.shared) - 1}

    def _array(self, array: np.ndarray) -> Json:
        if (dtype := array.dtype.newbyteorder("<").str) not in _DTYPES:
            raise Unsavable(f"an array of {array.dtype}")
        # The layout decides the order of sums, and so their last bit.
        order: Literal["C", "F"] = "F" if np.isfortran(array) else "C"
        self.buffer += bytes(-len(self.buffer) % 8)
        first = len(self.buffer)
        self.buffer += array.astype(dtype, copy=False).tobytes(order)
        return {"array": [dtype, list(array.shape), order, first]}


class Decoder:
    """Rebuilds values from JSON and the buffer of arrays when called.

    It builds no class but the schema's records, and checks each before anything uses it.
    """

    def __init__(self, buffer: bytearray, shared: list[Json], supplied: Mapping[Supplied, object]) -> None:
        self.buffer, self.supplied = buffer, supplied
        self._arrays: dict[str, np.ndarray] = {}
        self.shared: list[object] = []
        for entry in shared:
            self.shared.append(self(entry))

    def __call__(self, node: Json) -> Any:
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
                return self.supplied[Supplied(tag, content)]
            case "array":
                dtype, shape, order, first = content
                if dtype not in _DTYPES or first % 8 or first < 0 or max(shape, default=0) > len(self.buffer):
                    raise ValueError("an array has a wrong type or size")
                return self._arrays.setdefault(str(content), np.ndarray(shape, dtype, self.buffer, first, order=order))
        return self._record(tag, content)

    def _record(self, name: str, content: Json) -> object:
        kind, attributes = RECORDS[name].kind, _ATTRIBUTES[name]
        if content.keys() != attributes.keys():
            raise ValueError(f"a {name} has the wrong fields")
        values = {attribute: self(content[field]) for field, attribute in attributes.items()}
        for field, attribute in attributes.items():
            if not _conforms(values[attribute], _hints(kind)[attribute]):
                raise TypeError(f"the {field} of a {name} has the wrong type")
        check(made := kind(**values))
        return made


def needs(node: Json) -> Iterator[Supplied]:
    """The placeholders in encoded JSON, for which the user must supply objects before it can be decoded."""
    if isinstance(node, dict) and len(node) == 1 and (argument := next(iter(node))) in ("env", "family"):
        yield Supplied(argument, node[argument])
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from needs(item)


_hints = cache(typing.get_type_hints)


def _conforms(value: object, hint: Any) -> bool:
    """Whether a decoded value has the type that a field's annotation states."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_conforms(value, part) for part in parts)
    if origin is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(parts) == len(value) and all(map(_conforms, value, parts))
    if origin in (dict, Mapping) and isinstance(value, dict):
        return all(_conforms(key, parts[0]) and _conforms(item, parts[1]) for key, item in value.items())
    return hint is Any or isinstance(value, (int, float) if hint is float else origin or hint)
