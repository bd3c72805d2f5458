"""The functions of scipy.special, which loads only at their first call, since that takes longer than a small fit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import scipy


def __getattr__(name: str) -> Callable[..., Any]:
    if name.startswith("_"):
        raise AttributeError(name)
    return partial(_call, name)


def _call(name: str, *arguments: object, **settings: object) -> Any:
    return getattr(scipy.special, name)(*arguments, **settings)
