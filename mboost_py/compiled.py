"""How inner loops are compiled.

A kernel may use no name from another of our files: Numba's cache does not notice edits there. One that Python calls
may return no array inside a tuple: Numba would turn Ctrl-C into a SystemError.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import DTypeLike

Returned = TypeVar("Returned")


def kernel(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """Compile on first use, release the GIL, and cache on disk where that is possible."""
    return _compiled(function, False)


def summing(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """A kernel whose sums may be regrouped into vectors, as those of BLAS are. Infinity and NaN keep their meaning."""
    return _compiled(function, {"reassoc", "contract"})


def fusing(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """A kernel that may round a product and a sum as one, and otherwise computes as written."""
    return _compiled(function, {"contract"})


def aligned(shape: tuple[int, ...], dtype: DTypeLike = float) -> np.ndarray:
    """An empty array that begins with a line of the cache. Elsewhere a wide load reads two lines, at twice the cost."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.empty(size + 64, np.uint8)
    first = -space.__array_interface__["data"][0] % 64
    return space[first : first + size].view(dtype).reshape(shape)


def _compiled(function: Callable[..., Returned], freedom: bool | set[str]) -> Callable[..., Returned]:
    compiled = njit(function, nogil=True, error_model="numpy", fastmath=freedom)
    with suppress(RuntimeError):  # nowhere to write
        compiled._cache = _DispensableCache(function)  # as cache=True does, which takes no other class
    return compiled


class _DispensableCache(FunctionCache):
    """Numba's own lets a full disk or a damaged file end the call. Here they cost only a compilation."""

    def load_overload(self, signature: object, context: object) -> object:
        """Numba's own first sets up the whole compiler, which takes longer than a small fit and its imports."""
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            self._forget()
            return None

    def save_overload(self, signature: object, result: object) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:
            self._forget()  # the index is written first, and may now point to the code of an older source

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()
