"""The one way in which resampled fits are run: through joblib, on threads unless told otherwise."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from .. import checks
from ..engines.problem import Tick
from ..errors import DataError
from ..runtime import one_blas_thread, progress_bar

Answer = TypeVar("Answer")  # something small
Task = Callable[..., Answer]  # of what is shared, a tick and a job's arguments
Job = tuple[object, ...]


class Shared(Protocol):
    @property
    def is_small(self) -> bool:
        """Whether a task is mostly Python, so that threads would only take turns."""


@dataclass(frozen=True)
class Workers:
    n_jobs: int | None = -1
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and checks.whole("n_jobs", self.n_jobs, -1024) == 0:
            raise ValueError("n_jobs cannot be 0. Use 1 for one thread, or -1 for all cores.")
        if self.progress is not None:
            checks.flag("progress", self.progress)

    def map(self, task: Task[Answer], shared: Shared, jobs: Iterable[Job], count: int) -> list[Answer]:
        """The task's result for every job, in order. A failure ends all of them."""
        switch, results = _Switch(), []
        with one_blas_thread(), progress_bar(count, "resample", self.progress) as advance:
            try:
                for result in self._results(task, shared, switch, iter(enumerate(jobs))):
                    results.append(result)
                    advance(1)
            finally:
                switch.off = True  # threads cannot be interrupted, so they look at this between steps
        return results

    def _results(
        self, task: Task[Answer], shared: Shared, switch: "_Switch", jobs: Iterable[tuple[int, Job]]
    ) -> Iterable[Answer]:
        if self.n_jobs != 1:
            from joblib import Parallel, delayed

            parallel = Parallel(self.n_jobs, prefer="threads", return_as="generator")
            if client := getattr(parallel._backend, "client", None):  # Dask: each worker gets the data once
                (shared,) = client.scatter([shared], broadcast=True, hash=False)
            if not (getattr(parallel._backend, "uses_threads", False) and shared.is_small):
                return parallel(delayed(_attempt)(task, shared, switch, *job) for job in jobs)
        return (_attempt(task, shared, switch, *job) for job in jobs)


class _Switch:
    off = False

    def __call__(self, steps: int) -> None:
        if self.off:
            raise InterruptedError


def _attempt(task: Task[Answer], shared: Shared, tick: Tick, number: int, arguments: Job) -> Answer:
    try:
        with one_blas_thread():
            return task(shared, tick, *arguments)
    except DataError as error:
        raise DataError(f"Resample {number} failed: {error} Stratified or larger samples may avoid this.") from error
