"""Runs a function on every partition. Dask schedules, moves and recovers; this only says what to run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..runtime import progress_bar
from ..threads import LARGE
from .reading import in_partition, naming

_FAN_IN = 4  # partial sums that one task adds


class ShardCall(NamedTuple):
    """A function to run on every shard. Its results are added up, or put end to end if it `is_gathered`."""

    function: Callable[..., np.ndarray]  # of a shard and the arguments
    arguments: tuple[Any, ...]
    is_gathered: bool = False


# Set in the threads whose calls are sent together.
relay: ContextVar[Callable[[ShardCall], np.ndarray] | None] = ContextVar("relay", default=None)


class Cluster:
    """The partitions of a Dask frame, with the ways to run a function on all of them."""

    def __init__(self, frame: Any, progress: bool | None) -> None:
        self.parts, self.progress = frame.to_delayed(), progress
        self._builders: list[tuple[Any, ...]] = []
        self._held: list[Any] | None = None

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """The result of a function on each partition, from one pass."""
        return self._computed(self._tasks([(function, *arguments)] * len(self.parts)))

    def building(self, builders: list[tuple[Any, ...]]) -> "Cluster":
        """A view of the cluster that makes a shard of each partition.

        `builders` has, for each partition, the function that does so and its further arguments.
        """
        view = copy(self)
        view._builders, view._held = builders, None
        return view

    def streamed(self, calls: Sequence[ShardCall]) -> list[np.ndarray]:
        """The summed results of these calls, from one pass that keeps no shard, so the data need not fit in memory."""
        from dask import delayed

        answers = self._tasks([(_built_and_called, calls, *builder) for builder in self._builders])
        while len(answers) > 1:
            answers = [delayed(_added)(answers[k : k + _FAN_IN]) for k in range(0, len(answers), _FAN_IN)]
        return self._computed(answers)[0]  # type: ignore[no-any-return]

    def reduced(
        self, jobs: Sequence[tuple[Any, ...]], join: Callable[[list[Any]], Any], finish: Callable[[Any], Any]
    ) -> Any:
        """The result of `finish`, on a worker, for the joined results of a job on each partition. It takes one pass."""
        from dask import delayed

        parts = self._tasks(jobs)
        while len(parts) > 1:
            parts = [delayed(_applied)(_Opaque(join), parts[k : k + _FAN_IN]) for k in range(0, len(parts), _FAN_IN)]
        return self._computed([delayed(_applied)(_Opaque(finish), parts[0])])[0]

    @contextmanager
    def holding(self) -> Iterator[None]:
        """A context within which the shards that `ask` makes stay on the workers."""
        try:
            yield
        finally:
            held, self._held = self._held, None
            if held and (client := _client()):
                client.cancel(held)

    def ask(self, function: Callable[..., np.ndarray], *arguments: Any, is_gathered: bool = False) -> np.ndarray:
        """The combined result of a function on all shards. Folds that run in lockstep share the round trip."""
        call = ShardCall(function, arguments, is_gathered)
        return send(call) if (send := relay.get()) else self.exchange([call])[0]

    def exchange(self, calls: Sequence[ShardCall]) -> list[np.ndarray]:
        """The combined results of these calls, from one round trip with a task for each worker."""
        import dask
        from joblib import cpu_count

        client = _client()
        if self._held is None:
            tasks = self._tasks(self._builders)
            self._held = client.compute(tasks) if client else self._computed(tasks)
        if client is None:
            is_small = sum(len(shard.w) for shard in self._held if shard) <= LARGE
            count = 1 if is_small else min(len(self._held), cpu_count())
            shares = [_Opaque(list(enumerate(self._held))[k::count]) for k in range(count)]
            jobs = (dask.delayed(_answered_by)(share, _Opaque(calls)) for share in shares)
            if count == 1:
                answers: Any = [_answered_by(shares[0], _Opaque(calls))]
            else:
                answers = dask.compute(*jobs, scheduler="threads")
        else:
            answers = self._from_workers(client, self._held, calls)
        return [_joined(own, call) for call, *own in zip(calls, *answers, strict=True)]

    def _from_workers(self, client: Any, held: list[Any], calls: Sequence[ShardCall]) -> Any:
        from dask.distributed import wait

        if not all(future.done() for future in held):
            wait(held)
        places, by_worker = client.who_has(held), defaultdict(list)
        for number, future in enumerate(held):
            by_worker[tuple(places.get(future.key, ())[:1])].append((number, future))
        futures = [
            client.submit(
                _answered,
                shards,
                _Opaque(calls),
                pure=False,
                workers=list(worker) or None,
                allow_other_workers=bool(worker),
            )
            for worker, shards in by_worker.items()
        ]
        try:
            return client.gather(futures)
        except BaseException:
            client.cancel(futures)
            raise

    def _tasks(self, jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        from dask import delayed

        return [
            delayed(_run, pure=False)(part, _Opaque((k, *job)))
            for k, (part, job) in enumerate(zip(self.parts, jobs, strict=True))
        ]

    def _computed(self, tasks: list[Any]) -> list[Any]:
        import dask

        with progress_bar(1, "pass", self.progress) as advance:
            results = dask.compute(*tasks)
            advance(1)
        return list(results)


def empty_like(frame: Any) -> pd.DataFrame:
    """A pandas frame with the columns of a Dask frame, and no rows."""
    from dask.dataframe.utils import make_meta

    return make_meta(frame)


class _Opaque:
    """A wrapper that hides a value from Dask, which would search arguments for its own objects and rebuild them."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _client() -> Any:
    """The distributed client that `dask.compute` would use, or None."""
    import dask
    from dask.distributed import Client, get_client

    scheduler = dask.config.get("scheduler", None)
    if scheduler not in (None, "distributed", "dask.distributed"):
        return scheduler if isinstance(scheduler, Client) else None
    try:
        return get_client()
    except ValueError:
        return None


def _run(frame: Any, job: _Opaque) -> Any:
    number, function, *arguments = job.value
    return in_partition(function, number, frame, *arguments)


def _applied(function: _Opaque, argument: Any) -> Any:
    return function.value(argument)


def _built_and_called(frame: Any, calls: Sequence[ShardCall], build: Callable[..., Any], *arguments: Any) -> Any:
    shard = build(frame, *arguments)
    return None if shard is None else [call.function(shard, *call.arguments) for call in calls]


def _added(answers: Sequence[Any]) -> Any:
    """For each call, the sum of its results on the partitions that have rows."""
    present = [each for each in answers if each is not None]
    return [reduce(np.add, own) for own in zip(*present, strict=True)] if present else None


def _answered_by(shards: _Opaque, calls: _Opaque) -> list[list[np.ndarray]]:
    return _answered(shards.value, calls)


def _answered(shards: Sequence[tuple[int, Any]], calls: _Opaque) -> list[list[np.ndarray]]:
    """For each call, its results on one worker's shards: their exact sum, or all of them if they are gathered."""
    answers: list[list[np.ndarray]] = [[] for _ in calls.value]
    for number, shard in shards:
        for k, call in enumerate(calls.value) if shard is not None else ():
            with naming(number):
                answers[k].append(call.function(shard.working_copy(), *call.arguments))
            answers[k] = answers[k] if call.is_gathered else _exact_sum(answers[k])
    return answers


def _joined(by_worker: Sequence[list[np.ndarray]], call: ShardCall) -> np.ndarray:
    """One call's result, from those of all workers."""
    parts = [part for own in by_worker for part in own]
    return np.concatenate(parts) if call.is_gathered else reduce(np.add, _exact_sum(parts))


def _exact_sum(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The sum and its rounding error (Knuth's TwoSum), so that it does not matter which worker had which part."""
    total, error = parts[0], np.zeros(len(parts[0]))
    with np.errstate(all="ignore"):
        for part in parts[1:]:
            more = total + part
            share = more - total
            total, error = more, error + ((total - (more - share)) + (part - share))
    return [total, np.where(np.isfinite(total), error, 0)]
