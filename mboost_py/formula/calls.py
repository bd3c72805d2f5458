"""Calling a Python function on behalf of a formula, with errors that mark the place."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from ..errors import DataError, FormulaError, nearest
from .tree import Call, Node

Returned = TypeVar("Returned")


def python_name(keyword: str) -> str:
    """The Python name of an argument that is written in R's spelling, such as lambda_ for lambda."""
    return {"lambda": "lambda_", "from": "from_"}.get(keyword, keyword.replace(".", "_"))


def keywords(call: Call, function: Callable[..., object]) -> dict[str, Node]:
    """The call's keyword arguments under the function's own names."""
    known = keyword_names(function)
    found: dict[str, Node] = {}
    for keyword, node in call.kwargs.items():
        name = python_name(keyword)
        if name in found:
            raise node.place.error(f"The argument {keyword!r} is given twice. Remove one.")
        if name not in known:
            separator = "_" if "_" in keyword else "."
            spelt = [choice.rstrip("_").replace("_", separator) for choice in known]
            raise call.place.error(f"{call.function}() has no argument {keyword!r}. {nearest(keyword, spelt)}")
        found[name] = node
    return found


def arguments(call: Call, function: Callable[..., object]) -> tuple[tuple[Node, ...], dict[str, Node]]:
    """Match a call's arguments to a function's parameters, and return the positional and the named ones.

    As in R, the arguments without a name fill the places that those with one leave free.
    """
    named = keywords(call, function)
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters):
        return call.args, named
    free = [name for name in keyword_names(function) if name not in named]
    if len(call.args) > len(free):
        spelt = ", ".join(name.rstrip("_") for name in keyword_names(function)) or "no argument"
        surplus = call.args[len(free)]
        raise surplus.place.error(f"{call.function}() has no place for the argument {surplus}. It takes {spelt}.")
    named |= dict(zip(free, call.args, strict=False))
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name in free and parameter.name not in named:
            raise call.place.error(f"{call.function}() needs the argument {parameter.name.rstrip('_')!r}.")
    return (), named


def invoke(
    call: Call, function: Callable[..., Returned], args: Sequence[object], kwargs: Mapping[str, object]
) -> Returned:
    """Call the function, and report any refusal of its arguments at the place of `call` in the formula."""
    with blamed(call):
        return function(*args, **kwargs)


@contextmanager
def blamed(node: Node) -> Iterator[None]:
    """Turn a refusal of arguments into an error at this place in the formula."""
    try:
        yield
    except FormulaError:
        raise
    except DataError as error:
        raise DataError(f"In {node}: {error}") from None
    except (ValueError, TypeError) as error:
        raise node.place.error(str(error)) from error


@cache
def keyword_names(function: Callable[..., object]) -> tuple[str, ...]:
    """The names of the function's parameters that can be given by keyword."""
    parameters = inspect.signature(function).parameters.values()
    kinds = (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return tuple(parameter.name for parameter in parameters if parameter.kind in kinds)
