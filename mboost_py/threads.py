"""Several cores for one large fit. Sums are divided in the same way for any number, so the result is the same."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np

from .runtime import limit_blas, one_blas_thread

LARGE = 65_536  # up to so many rows, waking a thread costs more than it saves
_BLOCK = 131_072  # rows at most, so that several passes over them find them in the cache

Item = TypeVar("Item")
Returned = TypeVar("Returned")


class _Helpers(NamedTuple):
    pool: ThreadPoolExecutor
    threads: int  # with the one that hands out the work


_helpers: ContextVar[_Helpers | None] = ContextVar("helpers", default=None)


@contextmanager
def sharing_work(n_jobs: int | None, rows: int) -> Iterator[None]:
    """A context in which `each` may use threads, but only when it is called from this one."""
    threads = _count(n_jobs) if rows > LARGE else 1
    if threads < 2:
        yield
        return
    with one_blas_thread(), ThreadPoolExecutor(threads - 1, initializer=limit_blas) as pool:
        token = _helpers.set(_Helpers(pool, threads))
        try:
            yield
        finally:
            _helpers.reset(token)


def each(function: Callable[[Item], Returned], items: Sequence[Item]) -> list[Returned]:
    """The function's result for every item.

    A thread has its own run of items, so that it finds them in its cache the next time. When that is done, it helps
    with the others from their far ends, since cores seldom keep the same pace.
    """
    helpers = _helpers.get()
    n = len(items)
    if helpers is None or n < 2:
        return [function(item) for item in items]
    count = min(helpers.threads, n)
    runs = [deque(range(n * k // count, n * (k + 1) // count)) for k in range(count)]
    errors = np.geterr()  # each thread has its own
    results: dict[int, Returned] = {}

    def work(own: deque[int]) -> None:
        with np.errstate(**errors):  # type: ignore[arg-type]
            for i in chain(_drained(own.popleft), *(_drained(run.pop) for run in runs)):
                results[i] = function(items[i])

    token = _helpers.set(None)
    try:
        started = [helpers.pool.submit(work, run) for run in runs[1:]]
        work(runs[0])
        for helper in started:
            helper.result()
    finally:
        for run in runs:
            run.clear()  # after a failure or Ctrl-C, leave the helpers nothing to do
        _helpers.reset(token)
    return [results[i] for i in range(n)]


def by_blocks(function: Callable[[slice], Returned], n: int) -> list[Returned]:
    """The function's result for every block of rows."""
    if n <= LARGE:
        return [function(slice(None))]
    count = 2 * ceil(n / (2 * _BLOCK))
    return each(function, [slice(n * i // count, n * (i + 1) // count) for i in range(count)])


def _drained(pop: Callable[[], int]) -> Iterator[int]:
    with suppress(IndexError):
        while True:
            yield pop()


def _count(n_jobs: int | None) -> int:
    from joblib import effective_n_jobs, parallel_config

    with parallel_config(backend="threading"):  # the cores of this machine, even if a cluster does the resampling
        return int(effective_n_jobs(n_jobs))
