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
    function: Callable[..., np.ndarray]  # of a shard and the arguments
    arguments: tuple[Any, ...]
    is_gathered: bool = False


# Set in the threads whose questions are sent together.
relay: ContextVar[Callable[[ShardCall], np.ndarray] | None] = ContextVar("relay", default=None)


class Cluster:
    def __init__(self, frame: Any, progress: bool | None) -> None:
        self.parts, self.progress = frame.to_delayed(), progress
        self._builders: list[tuple[Any, ...]] = []
        self._held: list[Any] | None = None

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """One pass, with a result for each partition."""
        return self._computed(self._tasks([(function, *arguments)] * len(self.parts)))

    def building(self, builders: list[tuple[Any, ...]]) -> "Cluster":
        """A view whose shards these make of the partitions: each is a function and its further arguments."""
        view = copy(self)
        view._builders, view._held = builders, None
        return view

    def streamed(self, questions: Sequence[ShardCall]) -> list[np.ndarray]:
        """One pass that keeps no shard, so the data need not fit in the cluster's memory."""
        from dask import delayed

        answers = self._tasks([(_built_and_asked, questions, *builder) for builder in self._builders])
        while len(answers) > 1:
            answers = [delayed(_added)(answers[k : k + _FAN_IN]) for k in range(0, len(answers), _FAN_IN)]
        return self._computed(answers)[0]  # type: ignore[no-any-return]

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Within this, the shards that `ask` makes stay on the workers."""
        try:
            yield
        finally:
            held, self._held = self._held, None
            if held and (client := _client()):
                client.cancel(held)

    def ask(self, function: Callable[..., np.ndarray], *arguments: Any, is_gathered: bool = False) -> np.ndarray:
        question = ShardCall(function, arguments, is_gathered)
        return send(question) if (send := relay.get()) else self.exchange([question])[0]

    def exchange(self, questions: Sequence[ShardCall]) -> list[np.ndarray]:
        """One round trip, with a task for each worker."""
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
            calls = (dask.delayed(_answered_by)(share, _Opaque(questions)) for share in shares)
            answers = (
                [_answered_by(shares[0], _Opaque(questions))]
                if count == 1
                else dask.compute(*calls, scheduler="threads")
            )
        else:
            answers = self._from_workers(client, self._held, questions)
        return [_joined(own, question) for question, *own in zip(questions, *answers, strict=True)]

    def _from_workers(self, client: Any, held: list[Any], questions: Sequence[ShardCall]) -> Any:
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
                _Opaque(questions),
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
    """Dask would search arguments for its own objects, and rebuild them."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _client() -> Any:
    """The one that `dask.compute` would use, if any."""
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


def _built_and_asked(frame: Any, questions: Sequence[ShardCall], build: Callable[..., Any], *arguments: Any) -> Any:
    shard = build(frame, *arguments)
    return None if shard is None else [question.function(shard, *question.arguments) for question in questions]


def _added(answers: Sequence[Any]) -> Any:
    present = [each for each in answers if each is not None]
    return [reduce(np.add, own) for own in zip(*present, strict=True)] if present else None


def _answered_by(shards: _Opaque, questions: _Opaque) -> list[list[np.ndarray]]:
    return _answered(shards.value, questions)


def _answered(shards: Sequence[tuple[int, Any]], questions: _Opaque) -> list[list[np.ndarray]]:
    answers: list[list[np.ndarray]] = [[] for _ in questions.value]
    for number, shard in shards:
        for k, question in enumerate(questions.value) if shard is not None else ():
            with naming(number):
                answers[k].append(question.function(shard.working_copy(), *question.arguments))
            answers[k] = answers[k] if question.is_gathered else _exact_sum(answers[k])
    return answers


def _joined(by_worker: Sequence[list[np.ndarray]], question: ShardCall) -> np.ndarray:
    parts = [part for own in by_worker for part in own]
    return np.concatenate(parts) if question.is_gathered else reduce(np.add, _exact_sum(parts))


def _exact_sum(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The sum and its rounding error (Knuth's TwoSum), so that it does not matter which worker had which part."""
    total, error = parts[0], np.zeros(len(parts[0]))
    with np.errstate(all="ignore"):
        for part in parts[1:]:
            more = total + part
            share = more - total
            total, error = more, error + ((total - (more - share)) + (part - share))
    return [total, np.where(np.isfinite(total), error, 0)]
