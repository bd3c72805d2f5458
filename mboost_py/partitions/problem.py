"""A model's problem on partitions: the weights that can be chosen, and the passes that their fits share."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..engines.descent import GradientRun
from ..engines.gradient import advice_when_slow
from ..engines.line import ROUGH
from ..engines.path import Path
from ..engines.problem import Problem
from ..engines.quadratic.sums import QuadraticSums
from ..errors import DataError
from ..families.abilities import SquaredError
from . import shard
from .cluster import Cluster, ShardCall
from .shard import Folding, Shard, ShardPlan, WeightChoice
from .sums import ClientState, PartitionSums, RemoteWeights

_MOST_COLUMNS = 1000  # up to here, all cross products are taken in one pass


class PartitionedProblem(Problem[Path]):
    """Gradient boosting on partitioned rows. Its weights are `RemoteWeights`, which name weights on the workers."""

    is_small = False
    tolerance = 0.0  # of the search for a length
    kept: Sequence[int] | None = None  # the learners that compete, unless all do

    def __init__(self, plan: ShardPlan, setting: ClientState, sizes: Sequence[int], nu: float | None) -> None:
        self.plan, self.sizes, self.nu = plan, sizes, nu
        self.cluster: Cluster = setting.cluster.building(
            [(Shard.of, plan, first) for first in np.cumsum([0, *sizes[:-1]]).tolist()]
        )
        self.setting = replace(setting, cluster=self.cluster)
        self.needs_no_rows = isinstance(setting.family, SquaredError) and setting.starts[-1] <= _MOST_COLUMNS

    def folded(self, folding: Folding) -> "PartitionedProblem":
        """The same problem, with its rows assigned to folds in this way."""
        if folding == self.plan.folding:
            return self
        return PartitionedProblem(replace(self.plan, folding=folding), self.setting, self.sizes, self.nu)

    def roughly(self) -> "PartitionedProblem":
        rough = copy(self)
        rough.tolerance = ROUGH
        return rough

    def among(self, kept: Sequence[int]) -> "PartitionedProblem":
        restricted = copy(self)  # it shares the shards, and the sums that are known
        restricted.kept = kept
        return restricted

    @property
    def advice_when_slow(self) -> str:
        return advice_when_slow(self.setting.family, self.nu)

    def prepare(self, w: Any) -> GradientRun:
        products = self._products if self.needs_no_rows else None
        return GradientRun(PartitionSums(self.setting, w.choice, products, self.kept), self.nu, self.tolerance)

    def quadratic_sums(self, folds: Iterable[tuple[Any, Any]], w: Any) -> QuadraticSums | None:
        if self.nu is not None:
            return None
        return self.prepare(w).sums.quadratic([(self.prepare(own).sums, held_out) for own, held_out in folds])

    @property
    def own(self) -> RemoteWeights:
        """The model's own training weights."""
        return self._weights(WeightChoice())

    @property
    def held_out(self) -> RemoteWeights:
        """The weights of the rows that the model itself holds out."""
        return self._weights(WeightChoice(None, True))

    @property
    def folds(self) -> list[tuple[RemoteWeights, RemoteWeights]]:
        """The training and the held-out weights of each fold."""
        return [
            (self._weights(WeightChoice(k)), self._weights(WeightChoice(k, True)))
            for k in range(self.plan.folding.count)
        ]

    @property
    def means(self) -> tuple[float, np.ndarray]:
        """The weighted means of the offset and of the designs' columns."""
        means = self._sums[shard.means, None] / self.own.total
        return float(means[0]), means[1:]

    def _weights(self, choice: WeightChoice) -> RemoteWeights:
        (total,) = self._total(shard.total_weight, choice)
        if not (total or choice.is_held_out):
            raise DataError("No row to train on has a positive weight. Check the weights and the folds.")
        return RemoteWeights(choice, total)

    def _products(self, choice: WeightChoice) -> np.ndarray:
        return self._total(shard.products, choice).reshape(self.setting.starts[-1] + 2, -1)

    def _total(self, function: Any, choice: WeightChoice) -> np.ndarray:
        if choice.is_held_out:
            return self._sums[function, choice]
        others = [k for k in range(self.plan.folding.count) if k != choice.fold]
        return reduce(np.add, (self._sums[function, WeightChoice(k, True)] for k in others))

    @cached_property
    def _sums(self) -> dict[tuple[Any, WeightChoice | None], np.ndarray]:
        """The sums of each fold by itself, from one pass. Those under any training weights are totals of these."""
        choices = [WeightChoice(k, True) for k in range(self.plan.folding.count)] + [WeightChoice(None, True)]
        calls: dict[tuple[Any, WeightChoice | None], ShardCall] = {(shard.means, None): ShardCall(shard.means, ())}
        calls |= {(shard.total_weight, choice): ShardCall(shard.total_weight, (choice,)) for choice in choices}
        if self.needs_no_rows:
            calls |= {
                (shard.products, choice): ShardCall(shard.products, (choice, self.setting.guess)) for choice in choices
            }
        run = self.cluster.streamed if self.needs_no_rows else self.cluster.exchange
        return dict(zip(calls, run(list(calls.values())), strict=True))
