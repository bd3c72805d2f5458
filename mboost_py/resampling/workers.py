"""The one way in which resampled fits are run: through joblib, on threads unless told otherwise."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from .. import checks, defaults
from ..engines.problem import ProgressCallback
from ..errors import DataError
from ..runtime import one_blas_thread, progress_bar, shows_bar
from .time_estimate import TimeEstimate

Answer = TypeVar("Answer")  # something small
Task = Callable[..., Answer]  # of what is shared, a progress callback and a job's arguments
Job = tuple[object, ...]


class Shared(Protocol):
    """What all jobs of one run have in common, such as a `Problem`."""

    @property
    def is_small(self) -> bool:
        """Whether a task is mostly Python, so that threads would only take turns."""


@dataclass(frozen=True)
class Workers:
    """A runner of resampled fits, with the user's number of threads and choice of a progress bar."""

    n_jobs: int | None = defaults.N_JOBS
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and checks.whole("n_jobs", self.n_jobs, -1024) == 0:
            raise ValueError("n_jobs cannot be 0. Use 1 for one thread, or -1 for all cores.")
        if self.progress is not None:
            checks.flag("progress", self.progress)

    def map(self, task: Task[Answer], shared: Shared, jobs: Iterable[Job], count: int) -> list[Answer]:
        """The task's result for every job, in order. A failure ends all of them."""
        cancellation, results = _Cancellation(), []
        at_once = self._at_once(shared)
        time_left = TimeEstimate(count, at_once, wanted=self.progress is None and not shows_bar(None))
        with one_blas_thread(), progress_bar(count, "resample", self.progress) as advance:
            try:
                for result in _results(task, _SharedInput(shared), cancellation, enumerate(jobs), at_once):
                    results.append(result)
                    advance(1)
                    time_left.update(len(results))
            finally:
                cancellation.is_set = True  # threads cannot be interrupted, so they look at this between steps
        return results

    def _at_once(self, shared: Shared) -> int:
        """How many jobs run side by side. Small ones do so only if joblib is configured for several."""
        if self.n_jobs == 1 or (shared.is_small and "joblib" not in sys.modules):  # nobody can have configured it
            return 1
        from joblib import effective_n_jobs, parallel_config

        configured = int(effective_n_jobs(None))
        if self.n_jobs is None or (shared.is_small and configured == 1):
            return max(1, configured)
        with parallel_config(prefer="threads"):
            return max(1, int(effective_n_jobs(self.n_jobs)))


class _SharedInput:
    """What the jobs share. Threads get the thing itself, and other processes a pickle that is made once."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared

    def opened(self) -> Shared:
        return self._shared

    @cached_property
    def _pickle(self) -> np.ndarray:
        return np.frombuffer(pickled(self._shared), np.uint8)  # joblib passes large arrays through shared memory

    def __reduce__(self) -> tuple[Any, ...]:
        return _PickledInput, (self._pickle,)

    def __sizeof__(self) -> int:
        """Large enough for Dask to keep it on the workers, so that it need not travel with each job."""
        return 2**20


class _PickledInput(_SharedInput):
    """What the jobs share, as it arrives in another process.

    Jobs fill its caches, and Dask's tasks must leave their inputs alone, so they get a copy.
    """

    def __init__(self, content: np.ndarray) -> None:
        self._pickle = content

    def opened(self) -> Shared:
        if self not in _copies:
            _copies[self] = pickle.loads(self._pickle.data)
        return _copies[self]

    def __sizeof__(self) -> int:
        return 2 * self._pickle.nbytes  # with the copy


_copies: WeakKeyDictionary[_PickledInput, Shared] = WeakKeyDictionary()


def _results(
    task: Task[Answer],
    shared_input: _SharedInput,
    on_progress: ProgressCallback,
    jobs: Iterable[tuple[int, Job]],
    at_once: int,
) -> Iterator[Answer]:
    if at_once == 1:
        yield from (_attempt(task, shared_input, on_progress, *job) for job in jobs)
        return
    from joblib import Parallel, delayed

    calls = (delayed(_attempt)(task, shared_input, on_progress, *job) for job in jobs)
    try:
        streaming = Parallel(at_once, prefer="threads", return_as="generator")
    except ValueError:  # this back end gives only whole lists. Short ones let the progress be seen
        with Parallel(at_once, prefer="threads") as parallel:
            while batch := list(islice(calls, 4 * at_once)):
                yield from parallel(batch)
    else:
        yield from streaming(calls)


class _Cancellation:
    """A progress callback that interrupts the jobs at their next step once it is set."""

    is_set = False

    def __call__(self, steps: int) -> None:
        if self.is_set:
            raise InterruptedError


def _attempt(
    task: Task[Answer], shared_input: _SharedInput, on_progress: ProgressCallback, number: int, arguments: Job
) -> Answer:
    """Run one job, and name its resample in any error about the data."""
    try:
        with one_blas_thread():
            return task(shared_input.opened(), on_progress, *arguments)
    except DataError as error:
        raise DataError(f"Resample {number} failed: {error} Stratified or larger samples may avoid this.") from error


def pickled(value: object) -> bytes:
    """The pickle of a value that may hold users' lambdas and local functions. `pickle.loads` gives it back."""
    from joblib import wrap_non_picklable_objects

    return pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
