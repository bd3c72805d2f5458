"""A model whose training rows lie in a Dask DataFrame."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from ..hints import Counts, Data, Seed
from ..model.auto_tuning import AutoTuning
from ..model.model import Model
from ..partitions.answers import training_rows
from ..partitions.problem import PartitionedProblem
from ..partitions.remote import PartitionedRows
from ..resampling.workers import pickled
from ..runtime import one_blas_thread
from .auto_result import AutoResult
from .boost_result import BoostResult
from .cv_result import CVResult


class PartitionedResult(BoostResult):
    """A `BoostResult` whose training rows lie in the partitions of a Dask DataFrame."""

    _remote: PartitionedRows

    def __init__(self, model: Model, cv: CVResult | None, remote: PartitionedRows) -> None:
        super().__init__(model, cv)
        vars(self).update(_remote=remote)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the partitioned rows apart, since the graph of a Dask frame often holds lambdas."""
        return _unpickled, (self._model, self._cv, pickled(self._remote))

    def __getitem__(self, m: Counts) -> "PartitionedResult":
        stop, path, remote = self._stop_at(m, "In model[m], the number of steps"), self._model.path, self._remote
        if stop.mstop > len(path):
            problem = remote.problem
            tuned = (remote.tuning or AutoTuning()).applied(problem)
            with one_blas_thread(), problem.cluster.holding():
                path = tuned.solve(problem.own, stop, problem.held_out if remote.holds_out else None, begun=path)  # type: ignore[arg-type]
        history = replace(self._model.needs_history("model[m]"), record=path.head(stop.mstop))
        return PartitionedResult(remote.model(history), self._cv, remote)

    def predict(self, newdata: Data | None = None, *arguments: Any, **options: Any) -> pd.Series | pd.DataFrame:
        """Predict as any model does. By default it gives a lazy Dask Series for all rows of the training frame."""
        return BoostResult(self._model).predict(
            self._remote.frame if newdata is None else newdata, *arguments, **options
        )

    def score(self, newdata: Data | None = None, **options: Any) -> pd.Series:  # type: ignore[override]
        """Score as any model does. By default it takes the training frame, with its weights."""
        if newdata is None:
            newdata = training_rows(self._remote.problem.plan, self._remote.frame)
        return BoostResult(self._model).score(newdata, **options)

    def _edited(self, model: Model) -> BoostResult:  # type: ignore[override]
        """An edited model is never fitted again, so it lets go of the partitions."""
        return BoostResult(model)

    @contextmanager
    def _folded(self, folds: object, groups: object, seed: Seed) -> Iterator[PartitionedProblem]:
        """The model's problem with these folds, while the workers hold its rows."""
        if groups is not None and not (isinstance(groups, str) and groups == self._remote.groups):
            raise ValueError(
                "On partitions, groups can be set only when the model is fitted. Pass it to the fitting function."
            )
        problem = self._remote.problem.folded(self._remote.folding(folds, seed))
        with one_blas_thread(), problem.cluster.holding():
            yield problem


class PartitionedAutoResult(AutoResult):
    """An `AutoResult` whose training rows lie in the partitions of a Dask DataFrame."""

    _frame: Any

    def __init__(self, model: Model, frame: Any) -> None:
        super().__init__(model)
        vars(self).update(_frame=frame)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled_auto, (self._model, pickled(self._frame))

    def predict(self, newdata: Data | None = None, *arguments: Any, **options: Any) -> pd.Series | pd.DataFrame:
        """Predict as any model does. By default it gives a lazy Dask Series for all rows of the training frame."""
        return super().predict(self._frame if newdata is None else newdata, *arguments, **options)

    def score(self, newdata: Data | None = None, **options: Any) -> pd.Series:  # type: ignore[override]
        """Score as any model does. By default it takes the training frame, with its weights."""
        return super().score(self._frame if newdata is None else newdata, **options)

    def _edited(self, model: Model) -> AutoResult:  # type: ignore[override]
        return AutoResult(model)


def _unpickled_auto(model: Model, frame: bytes) -> PartitionedAutoResult:
    return PartitionedAutoResult(model, pickle.loads(frame))


def _unpickled(model: Model, cv: CVResult | None, remote: bytes) -> PartitionedResult:
    return PartitionedResult(model, cv, pickle.loads(remote))
