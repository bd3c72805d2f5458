"""Several cores for one large fit. Sums are divided in the same way for any number, so the result is the same."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from math import ceil
from typing import Any

import numpy as np

LARGE = 65_536  # up to so many rows, waking a thread costs more than it saves
_BLOCK = 131_072  # rows at most, so that several passes over them find them in the cache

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
    (pool, count), errors = helpers, np.geterr()
    count = min(count + 1, len(items))
    results, waiting = [None] * len(items), iter(range(count, len(items)))

    def work(first: int) -> None:
        with np.errstate(**errors):  # type: ignore[arg-type]
            for i in chain([first], waiting):
                results[i] = function(items[i])

    token = _helpers.set(None)
    try:
        started = [pool.submit(work, first) for first in range(1, count)]
        work(0)
        for helper in started:
            helper.result()
    finally:
        deque(waiting, 0)  # after a failure or Ctrl-C, leave the helpers nothing to do
        _helpers.reset(token)
    return results


def by_blocks(function: Callable[[slice], Any], n: int) -> list[Any]:
    """The function's result for every block of rows. Each thread gets a run of neighbouring ones."""
    if n <= LARGE:
        return [function(slice(None))]
    count, helpers = 2 * ceil(n / (2 * _BLOCK)), _helpers.get()
    blocks = [slice(n * i // count, n * (i + 1) // count) for i in range(count)]
    threads = 1 if helpers is None else helpers[1] + 1
    shares = [blocks[count * k // threads : count * (k + 1) // threads] for k in range(threads)]
    return list(chain(*each(lambda share: [function(rows) for rows in share], shares)))


def _count(n_jobs: int | None) -> int:
    if n_jobs is None or n_jobs > 0:
        return int(n_jobs or 1)
    from joblib import cpu_count

    return int(cpu_count() + 1 + n_jobs)
