"""Folds that advance together: each is an ordinary run in a thread, and their calls share a round trip."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any

from ..engines.problem import ignore_progress
from ..errors import DataError
from ..resampling.workers import Answer, Job, Task, Workers
from ..runtime import progress_bar
from .cluster import ShardCall, relay


@dataclass(frozen=True)
class Lockstep(Workers):
    """Workers that run each fold in a thread, and send the calls of all folds to the cluster in one round trip."""

    def map(self, task: Task[Answer], shared: Any, jobs: Iterable[Job], count: int) -> list[Answer]:
        inbox: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        replies: list[SimpleQueue[Any]] = [SimpleQueue() for _ in range(count)]
        results: dict[int, Answer] = {}

        def send(number: int, call: ShardCall) -> Any:
            inbox.put((number, call))
            if (answer := replies[number].get()) is None:
                raise InterruptedError
            return answer

        def run(number: int, job: Job) -> None:
            relay.set(partial(send, number))
            try:
                results[number] = task(shared, ignore_progress, *job)
                inbox.put((number, None))
            except BaseException as error:
                failure = DataError(f"Fold {number} failed: {error}") if isinstance(error, DataError) else error
                inbox.put((number, failure))

        for number, job in enumerate(jobs):
            threading.Thread(target=run, args=(number, job), daemon=True).start()
        try:
            with progress_bar(0, "pass", self.progress) as advance:
                running = count
                while running:
                    messages = dict(sorted((inbox.get() for _ in range(running)), key=lambda message: message[0]))
                    for error in (message for message in messages.values() if isinstance(message, BaseException)):
                        raise error
                    asked = {number: message for number, message in messages.items() if message is not None}
                    answers = shared.cluster.exchange(list(asked.values())) if asked else ()
                    for number, answer in zip(asked, answers, strict=True):
                        replies[number].put(answer)
                    running = len(asked)
                    advance(1)
        finally:
            for reply in replies:
                reply.put(None)
        return [results[number] for number in range(count)]
