"""What long work runs inside: one BLAS thread, a progress bar, and a notice of compiling."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

if TYPE_CHECKING:
    from threadpoolctl import _ThreadpoolLimiter


class _ProcessLimit:
    """Holds from the start of the first of overlapping fits to the end of the last.

    Some BLAS have one setting for the process and others one per thread, and threadpoolctl may let no other thread
    undo what a living one has set. So threads that end at once set and undo it: they reach only the first kind.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: set[int] = set()
        self._limits: list[_ThreadpoolLimiter] = []  # at most one

    def is_held(self) -> bool:
        """By the calling thread."""
        return threading.get_ident() in self._holders

    def hold(self) -> None:
        with self._lock:
            self._holders.add(threading.get_ident())
            if len(self._holders) == 1 and _blas_has_threads():
                _on_another_thread(lambda: self._limits.append(limit_blas()))

    def release(self) -> None:
        with self._lock:
            self._holders.discard(threading.get_ident())
            if not self._holders and self._limits:
                _on_another_thread(lambda: self._limits.pop().restore_original_limits())


_process_limit = _ProcessLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context in which BLAS has one thread. More would compete with ours, and its sums vary with their number."""
    with ExitStack() as stack:
        if not _process_limit.is_held():
            stack.callback(_process_limit.release)
            _process_limit.hold()
            stack.enter_context(limit_blas())
        yield


def limit_blas() -> "_ThreadpoolLimiter":
    """Limit BLAS to one thread at once. If it has a setting per thread, this holds only in the calling one."""
    return _controller().limit(limits=1, user_api="blas")


def shows_bar(progress: bool | None) -> bool:
    """Whether a progress bar is shown. By default it is, in a terminal or a notebook."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return watched if progress is None else progress


@contextmanager
def progress_bar(total: int, unit: str, progress: bool | None) -> Iterator[Callable[[int], None]]:
    """A context that shows a progress bar, and yields the function that advances it."""
    if not shows_bar(progress):
        yield lambda count: None
        return
    from tqdm import tqdm

    delay = 0 if progress else 1
    with notice_of_compiling(progress), tqdm(total=total, unit=unit, delay=delay, leave=bool(progress)) as bar:
        yield bar.update


@contextmanager
def notice_of_compiling(progress: bool | None) -> Iterator[None]:
    """A context that says when a kernel has to be compiled, wherever a bar would be shown, and once in a process."""
    if not shows_bar(progress):
        yield
        return
    from numba.core import event

    class Notice(event.Listener):
        def on_start(self, compiling: event.Event) -> None:  # Numba compiles one function at a time
            if compiling.data["dispatcher"].py_func.__module__.startswith(f"{__package__}."):
                _say_once("mboost_py: compiling for this kind of model. Later runs reuse the compiled code.")

        def on_end(self, compiling: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@cache
def _say_once(line: str) -> None:
    from tqdm import tqdm

    tqdm.write(line, file=sys.stderr)  # above any bar


def _blas_has_threads() -> bool:
    return any(library.num_threads != 1 for library in _controller().select(user_api="blas").lib_controllers)


def _on_another_thread(action: Callable[[], object]) -> None:
    thread = threading.Thread(target=action)
    thread.start()
    thread.join()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
