"""How inner loops are compiled.

A kernel may use no name from another of our files: Numba's cache does not notice edits there. One that Python calls
may return no array inside a tuple: Numba would turn Ctrl-C into a SystemError.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numba import config, njit
from numba.extending import intrinsic
from numpy.typing import DTypeLike

Returned = TypeVar("Returned")

# What Numba hands to an intrinsic. Their classes are no part of its interface.
Context: TypeAlias = Any
Signature: TypeAlias = Any
Typed: TypeAlias = tuple[Signature, Callable[..., Any]]  # a signature, and the function that emits the code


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


def vectorised(plain: Callable[..., Any]) -> Callable[[Callable[..., Typed]], Callable[..., Any]]:
    """Makes an intrinsic of a function that emits LLVM. With NUMBA_DISABLE_JIT=1, `plain` does the same in Python."""
    return lambda typing: plain if config.DISABLE_JIT else intrinsic(typing)


def _compiled(function: Callable[..., Returned], freedom: bool | set[str]) -> Callable[..., Returned]:
    compile = partial(njit, function, nogil=True, error_model="numpy", fastmath=freedom)
    try:
        return compile(cache=True)
    except RuntimeError:  # nowhere to write
        return compile()
