"""The one way in which resampled fits are run: through joblib, on threads unless told otherwise."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

from .. import checks
from ..engines.problem import Tick
from ..errors import DataError
from ..runtime import one_blas_thread, progress_bar, shows_bar
from .forecast import Forecast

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
        at_once = self._at_once(shared)
        forecast = Forecast(count, at_once or 1, wanted=self.progress is None and not shows_bar(None))
        with one_blas_thread(), progress_bar(count, "resample", self.progress) as advance:
            try:
                for result in self._results(task, shared, switch, enumerate(jobs), at_once):
                    results.append(result)
                    advance(1)
                    forecast.update(len(results))
            finally:
                switch.off = True  # threads cannot be interrupted, so they look at this between steps
        return results

    def _at_once(self, shared: Shared) -> int:
        """How many jobs run side by side. With 0 they run in turn, without joblib."""
        if self.n_jobs == 1:
            return 0
        from joblib.parallel import get_active_backend

        backend, _ = get_active_backend(prefer="threads")
        if getattr(backend, "uses_threads", False) and shared.is_small:
            return 0
        return max(1, backend.effective_n_jobs(self._asked_for()))

    def _asked_for(self) -> int:
        """Once threads are preferred, joblib itself forgets a configured number that came without a back end."""
        from joblib.parallel import get_active_backend

        backend, configured = get_active_backend()
        return self.n_jobs or configured or backend.default_n_jobs

    def _results(
        self, task: Task[Answer], shared: Shared, switch: "_Switch", jobs: Iterable[tuple[int, Job]], at_once: int
    ) -> Iterator[Answer]:
        if not at_once:
            yield from (_attempt(task, shared, switch, *job) for job in jobs)
            return
        from joblib import Parallel, delayed
        from joblib.parallel import get_active_backend

        backend, _ = get_active_backend(prefer="threads")
        if client := getattr(backend, "client", None):  # Dask: each worker gets the data once
            (shared,) = client.scatter([shared], broadcast=True, hash=False)
        calls = (delayed(_attempt)(task, shared, switch, *job) for job in jobs)
        if backend.supports_return_generator:
            yield from Parallel(self._asked_for(), prefer="threads", return_as="generator")(calls)
            return
        # This back end gives only whole lists. Short ones let the progress be seen.
        with Parallel(self._asked_for(), prefer="threads") as parallel:
            while batch := list(islice(calls, 4 * at_once)):
                yield from parallel(batch)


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
