"""The one way in which resampled fits are run: through joblib, on threads unless told otherwise."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .. import checks
from ..engines.problem import Componentwise, Tick
from ..errors import DataError
from ..model.fit import Fit
from ..model.training import Training
from ..results.boost_result import BoostResult
from ..runtime import one_blas_thread, progress_bar

Task = Callable[..., Any]  # (shared, tick, *arguments) -> something small


@dataclass(frozen=True)
class Workers:
    n_jobs: int | None = -1
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None and checks.whole("n_jobs", self.n_jobs, -1024) == 0:
            raise ValueError("n_jobs cannot be 0. Use 1 for one thread, or -1 for all cores.")
        if self.progress is not None:
            checks.flag("progress", self.progress)

    def map(self, task: Task, shared: Any, jobs: Iterable[tuple[Any, ...]], count: int) -> list[Any]:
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

    def _results(self, task: Task, shared: Any, switch: "_Switch", jobs: Any) -> Iterable[Any]:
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


def _attempt(task: Task, shared: Any, tick: Tick, number: int, arguments: tuple[Any, ...]) -> Any:
    try:
        with one_blas_thread():
            return task(shared, tick, *arguments)
    except DataError as error:
        raise DataError(f"Resample {number} failed: {error} Stratified or larger samples may avoid this.") from error


def componentwise(model: Any, caller: str) -> tuple[Fit, Training, Componentwise]:
    """The parts of a model that selects among learners."""
    if not isinstance(model, BoostResult):
        raise ValueError(
            f"{caller} takes a model from gamboost, glmboost or likboost, not {type(model).__name__}. "
            "For AdaBoost's loss with single learners, use gamboost with family=AdaExp()."
        )
    training = model._fit.needs_rows(caller)
    assert isinstance(training.problem, Componentwise)
    return model._fit, training, training.problem
