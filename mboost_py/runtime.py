"""What long work runs inside: one BLAS thread, and a progress bar."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_limited = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight with ours, and its sums vary with their number.

    The setting is global to the process, and threadpoolctl lets only the thread that made it undo it.
    """
    with ExitStack() as stack:
        if _limited.acquire(blocking=False):
            stack.callback(_limited.release)
            stack.enter_context(_controller().limit(limits=1, user_api="blas"))
        yield


@contextmanager
def progress_bar(total: int, unit: str, progress: bool | None) -> Iterator[Callable[[int], None]]:
    """Gives the function that advances it."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    shown = watched if progress is None else progress
    if not shown:
        yield lambda count: None
        return
    from tqdm import tqdm

    with tqdm(total=total, unit=unit, delay=0 if progress else 1, leave=bool(progress)) as bar:
        yield bar.update


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
