"""Several cores for one large fit. Sums are divided in the same way for any number, so the result is the same."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

BLOCK = 32_768  # rows whose arrays stay in a core's cache
LARGE = 2 * BLOCK  # up to so many rows, waking a thread costs more than it saves

_helpers: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("helpers", default=None)


@contextmanager
def sharing_work(n_jobs: int | None, rows: int) -> Iterator[None]:
    """Lets `each` use threads, but only when it is called from this one."""
    if rows <= LARGE or (count := _count(n_jobs)) < 2:
        yield
        return
    with ThreadPoolExecutor(count - 1) as pool:
        token = _helpers.set((pool, count - 1))
        try:
            yield
        finally:
            _helpers.reset(token)


def each(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The function's result for every item. They are begun in order."""
    if (helpers := _helpers.get()) is None or len(items) < 2:
        return [function(item) for item in items]
    results, waiting, errors = [None] * len(items), iter(range(len(items))), np.geterr()

    def work() -> None:
        with np.errstate(**errors):  # type: ignore[arg-type]
            for i in waiting:
                results[i] = function(items[i])

    token, (pool, count) = _helpers.set(None), helpers
    try:
        started = [pool.submit(work) for _ in range(min(count, len(items) - 1))]
        work()
        for helper in started:
            helper.result()
    finally:
        deque(waiting, 0)  # after a failure or Ctrl-C, leave the helpers nothing to do
        _helpers.reset(token)
    return results


def by_blocks(function: Callable[[slice], Any], n: int) -> list[Any]:
    """The function's result for every block of rows."""
    if n <= LARGE:
        return [function(slice(None))]
    return each(function, [slice(first, first + BLOCK) for first in range(0, n, BLOCK)])


def _count(n_jobs: int | None) -> int:
    if n_jobs is None or n_jobs > 0:
        return int(n_jobs or 1)
    from joblib import cpu_count

    return int(cpu_count() + 1 + n_jobs)
