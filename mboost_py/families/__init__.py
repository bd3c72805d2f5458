"""The losses, one file per kind of response."""

from typing import Any

from ..errors import nearest
from .base import BaseFamily
from .binomial import Binomial
from .continuous import Gaussian
from .counts import Poisson
from .custom import Family

BUILT_IN: tuple[type[BaseFamily], ...] = (Gaussian, Binomial, Poisson)
__all__ = ["Binomial", "Family", "Gaussian", "Poisson"]


def as_family(given: Any) -> BaseFamily:
    """From an instance, a class, or a name in any letter case."""
    if isinstance(given, str):
        by_name = {family.__name__.lower(): family for family in BUILT_IN}
        if given.lower() not in by_name:
            raise ValueError(f"There is no family {given!r}. {nearest(given.lower(), by_name)}")
        given = by_name[given.lower()]
    if given in BUILT_IN:
        given = given()
    if not isinstance(given, BaseFamily):
        raise ValueError(f"family must be a family such as Gaussian(), or its name, not {given!r}.")
    return given
