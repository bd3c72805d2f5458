"""How inner loops are compiled.

Kernels that call each other must share a file: Numba's cache does not notice edits in other files.
"""

from collections.abc import Callable
from typing import TypeVar

from numba import njit

Returned = TypeVar("Returned")


def kernel(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """Compile on first use, release the GIL, and cache on disk where that is possible."""
    try:
        return njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:  # nowhere to write
        return njit(function, nogil=True, error_model="numpy")
