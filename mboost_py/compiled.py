"""How inner loops are compiled.

A kernel may use no name from another of our files: Numba's cache does not notice edits there. One that Python calls
may return no array inside a tuple: Numba would turn Ctrl-C into a SystemError.

Numba is slow to import, so a file's kernels are placeholders until the first call of one of them. Code that emits LLVM
takes `ir`, `types` and `cgutils` from here, and may use them only inside its functions.
"""

import math
import threading
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

Returned = TypeVar("Returned")

# What Numba hands to an intrinsic. Their classes are no part of its interface.
Context: TypeAlias = Any
Signature: TypeAlias = Any
Typed: TypeAlias = tuple[Signature, Callable[..., Any]]  # a signature, and the function that emits the code

_replacing = threading.Lock()


class _Placeholder:
    """A global name of a file of kernels, whose real value needs Numba."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    @cached_property
    def real(self) -> Any:
        return self._make()

    def belongs_to(self, names: dict[str, Any]) -> bool:
        """Whether the real value may take its place among these globals."""
        return True


class _Kernel(_Placeholder):
    """A kernel whose first call replaces all placeholders of its file, since Numba looks up what it calls there."""

    def __init__(self, function: Callable[..., Any], freedom: bool | set[str]) -> None:
        update_wrapper(self, function)
        super().__init__(partial(_compiled, function, freedom))
        self._function = function
        self._call = self._first_call

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._call(*arguments, **named)

    def belongs_to(self, names: dict[str, Any]) -> bool:
        return self._function.__globals__ is names

    def _first_call(self, *arguments: Any, **named: Any) -> Any:
        names = self._function.__globals__
        with _replacing:
            waiting = {name: value for name, value in names.copy().items() if isinstance(value, _Placeholder)}
            # All at once, since another thread may call a real kernel as soon as it is there.
            names.update({name: value.real for name, value in waiting.items() if value.belongs_to(names)})
            self._call = self.real
        return self._call(*arguments, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (f"{self._function.__module__}:{self._function.__name__}",)


ir: Any = _Placeholder(partial(import_module, "llvmlite.ir"))
types: Any = _Placeholder(partial(import_module, "numba.types"))
cgutils: Any = _Placeholder(partial(import_module, "numba.core.cgutils"))


def kernel(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """Compile on first use, release the GIL, and cache on disk where that is possible."""
    return _Kernel(function, False)


def subroutine(function: Callable[..., Returned]) -> Any:
    """A function that only the kernels of its file call. It has no entry for Python, which is slow to compile."""
    return _Placeholder(partial(_jitable, function))


def summing(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """A kernel whose sums may be regrouped into vectors, as those of BLAS are. Infinity and NaN keep their meaning."""
    return _Kernel(function, {"reassoc", "contract"})


def fusing(function: Callable[..., Returned]) -> Callable[..., Returned]:
    """A kernel that may round a product and a sum as one, and otherwise computes as written."""
    return _Kernel(function, {"contract"})


def aligned(shape: tuple[int, ...], dtype: DTypeLike = float) -> np.ndarray:
    """An empty array that begins with a line of the cache. Elsewhere a wide load reads two lines, at twice the cost."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.empty(size + 64, np.uint8)
    first = -space.__array_interface__["data"][0] % 64
    return space[first : first + size].view(dtype).reshape(shape)


def vectorised(plain: Callable[..., Any]) -> Callable[[Callable[..., Typed]], Any]:
    """Makes an intrinsic of a function that emits LLVM. With NUMBA_DISABLE_JIT=1, `plain` does the same in Python."""
    return lambda typing: _Placeholder(partial(_intrinsic, typing, plain))


def _intrinsic(typing: Callable[..., Typed], plain: Callable[..., Any]) -> Callable[..., Any]:
    from numba import config
    from numba.extending import intrinsic

    return plain if config.DISABLE_JIT else intrinsic(typing)


def _jitable(function: Callable[..., Returned]) -> Callable[..., Returned]:
    from numba.extending import register_jitable

    return register_jitable(error_model="numpy")(function)


def _compiled(function: Callable[..., Returned], freedom: bool | set[str]) -> Callable[..., Returned]:
    from numba import njit

    compile = partial(njit, function, nogil=True, error_model="numpy", fastmath=freedom)
    try:
        return compile(cache=True)
    except RuntimeError:  # nowhere to write
        return compile()
