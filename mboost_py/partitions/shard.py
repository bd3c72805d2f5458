"""One partition, ready for boosting, and the sums that can be asked of it.

Each function takes the shard, and returns a flat array that adds up over the shards.
"""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..compiled import summing
from ..data.matching import matched
from ..data.values import Factor, as_factor, as_vector
from ..engines.quadratic.sums import FitState, SampledRows
from ..engines.quantile_steps import quantile_sums
from ..families.abilities import LogLikelihood, RowSum
from ..families.family import NO_NUISANCE, BaseFamily, as_columns, take, weighted_sum
from ..learners.model_matrix import ROWS
from ..model.description import Description
from ..model.methods import ProblemInputs
from ..model.observed import Observed, as_in_training
from ..solvers.designs import Designs
from ..solvers.stacks import Stack
from .reading import Reader, Weighting

Coefficients = dict[int, np.ndarray]  # by learner, with a row per predictor
State = tuple[Coefficients, np.ndarray]  # with the nuisance parameters
FEW_GROUPS = 60  # a hash of so few might leave a fold empty


@dataclass(frozen=True)
class Folding:
    """The rule that assigns rows to folds: by the labels in a column, or by a hash of the group or the row's place."""

    count: int = 1
    column: str | None = None
    labels: tuple[str, ...] | None = None
    seed: int = 0


class WeightChoice(NamedTuple):
    """Which weights: the model's own, perhaps without a fold or of that alone; or those of `oobweights`."""

    fold: int | None = None
    is_held_out: bool = False


@dataclass(frozen=True, eq=False)
class ShardPlan:
    """All that a worker needs to turn a partition into a `Shard`."""

    reader: Reader
    description: Description
    weighting: Weighting
    folding: Folding = Folding()

    def values(self, frame: pd.DataFrame) -> tuple[dict[str, Any], np.ndarray]:
        """The variables on the complete rows, and the positions of those."""
        description, (table, rows, _, _) = self.description, self.reader.complete(frame)
        if not len(rows):
            return {}, rows
        keys = [
            description.response,
            *description.offset.keys,
            *(key for j in description.positions for key in description.inputs(j)),
        ]
        values = description.recipe.evaluate(dict.fromkeys(keys), table)
        known = {key: levels for j in description.positions for key, levels in description.learner(j).levels.items()}
        values |= {key: matched(as_factor(values[key]), levels) for key, levels in known.items()}
        return {**table.columns, **values, ROWS: rows}, rows


@dataclass(eq=False)
class Shard:
    """The response, weights, folds and designs of one partition's complete rows.

    Dask may write it to disk or send it at any time, so calls go to its `working_copy`.
    """

    family: BaseFamily
    y: Any
    offset: np.ndarray
    w: np.ndarray
    held_out: np.ndarray | None
    folds: np.ndarray
    designs: Designs
    predictors: int
    # A function of the rows and the coefficients, so losing it costs only time.
    reached: dict[int | None, tuple[float, Coefficients, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame, plan: ShardPlan, first: int) -> "Shard | None":
        """The shard of a partition whose first row has this position, or None if no row is complete."""
        description, (values, rows) = plan.description, plan.values(frame)
        if not (n := len(rows)):
            return None
        w, held_out = plan.weighting.on_rows(values, n)
        response = as_in_training(
            values[description.response], description, w > 0 if held_out is None else w + held_out > 0
        )
        if isinstance(response, Factor):  # the rows of an unknown class count nowhere
            response = replace(response, codes=response.codes.clip(0))
        outcome = Observed(description, rows, np.ones(n), response, {}).outcome()
        offset = sum(
            (as_vector(values[key], key) for key in description.offset.keys), np.full(n, description.offset.constant)
        )
        family = description.family
        inputs = ProblemInputs(
            description.learners, description.block, family, outcome, offset, values, None, not w.all()
        )
        designs = inputs.designs()
        y = take(outcome.y, np.arange(n))  # a copy, so that the table can go
        folds = folds_of(plan.folding, values, first + rows)
        return cls(family, y, offset, w, held_out, folds, designs, outcome.predictors)  # type: ignore[arg-type]

    def working_copy(self) -> "Shard":
        """A copy that shares the arrays, which are only read, and has its own caches. It lasts as long as the shard."""
        if self not in _working_copies:
            arrays: list[pickle.PickleBuffer] = []
            designs = pickle.loads(pickle.dumps(self.designs, 5, buffer_callback=arrays.append), buffers=arrays)
            _working_copies[self] = replace(self, designs=designs, reached={})
        return _working_copies[self]

    @cached_property
    def stack(self) -> Stack:
        return self.designs.all or self.designs.stack(range(self.designs.count))

    def weights(self, choice: WeightChoice) -> np.ndarray:
        if choice.fold is not None:
            return self.w * ((self.folds == choice.fold) == choice.is_held_out)
        if not choice.is_held_out:
            return self.w
        return (self.w == 0).astype(float) if self.held_out is None else self.held_out

    def sampled(self, choices: tuple[WeightChoice, ...]) -> SampledRows:
        """Its rows under these weights: those of some folds, and last those of all of them."""
        held_out = [*(self.weights(choice._replace(is_held_out=True)) for choice in choices[:-1]), None]
        weights = list(zip(map(self.weights, choices), held_out, strict=True))
        family, responses = cast(LogLikelihood, self.family), [self.response(w) for w, _ in weights]
        return SampledRows(family, self.y, self.offset, self.stack, weights, responses)

    def response(self, w: np.ndarray) -> Any:
        return self.y if isinstance(self.family, RowSum) else self.family.weighted(self.y, w)

    def predictor(self, fold: int | None, start: float, coef: Coefficients) -> np.ndarray:
        """The predictor for these coefficients.

        It is updated from this fold's last one, by the learners that differ.
        """
        before, known, f = self.reached.pop(fold, (None, {}, None))
        # Going back from a far trial would leave its rounding behind.
        goes_back = any(np.abs(old).max() > 100 * np.abs(coef.get(j, 0)).max() for j, old in known.items())
        if f is None or before is None or not np.array_equal(before, start) or goes_back:
            known, f = {}, self.offset + np.full(self.predictors, start)[:, None]
        for j in sorted({*coef, *known}):
            change = coef.get(j, 0) - known.get(j, 0)
            for row, values in zip(f, change, strict=True) if np.any(change) else ():  # type: ignore[arg-type]
                self.designs.add_fit(j, 1.0, values, row)
        self.reached[fold] = start, coef, f
        return f

    def __sizeof__(self) -> int:
        """The rough size in bytes, for Dask's scheduler."""
        return 9 * self.designs.size + len(self.w) * (26 + 8 * self.predictors)


_working_copies: WeakKeyDictionary[Shard, Shard] = WeakKeyDictionary()


def folds_of(folding: Folding, values: dict[str, Any], places: np.ndarray) -> np.ndarray:
    """The fold of each row."""
    if folding.column is None:
        hashes = pd.util.hash_array(places.astype(np.uint64))
    else:
        factor: Factor = as_factor(values[folding.column])
        if folding.labels is not None:
            return (factor.codes_in(folding.labels) % folding.count).astype(np.int16)
        hashes = pd.util.hash_array(np.array(factor.labels, object))[factor.codes]
    return (pd.util.hash_array(hashes + np.uint64(folding.seed)) % np.uint64(folding.count)).astype(np.int16)


def total_weight(shard: Shard, choice: WeightChoice) -> np.ndarray:
    """The sum of the chosen weights."""
    return np.array([shard.weights(choice).sum()])


def means(shard: Shard) -> np.ndarray:
    """Under the model's weights, the sums of the offset and of the designs' columns."""
    return np.r_[shard.w @ shard.offset, shard.stack.scores(shard.w)]


def grams(shard: Shard, choice: WeightChoice, diagonals: list[bool]) -> np.ndarray:
    """X_j'WX_j of each learner, or its diagonal where `diagonals` says so, end to end."""
    w, stack = shard.weights(choice), shard.stack
    return np.concatenate([stack.own_gram(j, w, is_diagonal).ravel() for j, is_diagonal in enumerate(diagonals)])


def products(shard: Shard, choice: WeightChoice, centre: float) -> np.ndarray:
    """The Gram matrix of the designs, a column of ones, and the response less the offset and `centre`."""
    w = shard.weights(choice)
    rows = np.flatnonzero(w)
    stack = shard.designs.stack(range(shard.designs.count), slice(None) if len(rows) == len(w) else rows)  # type: ignore[arg-type]
    w, more = w[rows], np.array([np.ones(len(rows)), (shard.y - shard.offset - centre)[rows]])
    scores = np.array([stack.scores(w * column) for column in more])
    return np.block([[stack.gram(w), scores.T], [scores, more * w @ more.T]]).ravel()


def gradient(
    shard: Shard,
    choice: WeightChoice,
    start: float,
    state: State,
    learners: list[int],
    before: State | None,
    held_out_choice: WeightChoice | None,
) -> np.ndarray:
    """The sums that one step needs, end to end.

    They are the risk, that of any held-out rows, the sums of squares of the gradient and of its change since `before`,
    and for each predictor the scores of some learners. The earlier gradient is computed again, since that is less to
    keep.
    """
    w, family = shard.weights(choice), shard.family

    def evaluated(coef: Coefficients, s: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        f = as_columns(shard.predictor(choice.fold, start, coef))
        risk, u = family.evaluate(shard.response(w), f, w, s)
        u = np.ascontiguousarray(np.atleast_2d(u.T))
        return f, risk, u if np.isfinite(np.vdot(u, u)) else np.where(w > 0, u, 0.0)

    earlier = None if before is None else evaluated(*before)[2]
    f, risk, u = evaluated(*state)
    held_out = 0.0
    if held_out_choice is not None:
        held_out = family.held_out(shard.y, w, shard.weights(held_out_choice))(f, state[1])
    squares, change = _weigh(w, u, u if earlier is None else earlier)
    return np.concatenate([[risk, held_out, squares, change], *(shard.stack.scores_of(learners, row) for row in u)])


@summing
def _weigh(w: np.ndarray, u: np.ndarray, earlier: np.ndarray) -> tuple[float, float]:
    """Return sum(w * u^2) and sum(w * (u - earlier)^2), and set u to w * u.

    w has the shape (n,), and u and `earlier` have the shape (predictors, n). It works in place, since on Dask's workers
    new arrays cost the most.
    """
    squares = change = 0.0
    for k in range(len(u)):
        for i in range(len(w)):
            squares += w[i] * u[k, i] ** 2
            change += w[i] * (u[k, i] - earlier[k, i]) ** 2
        for i in range(len(w)):
            u[k, i] *= w[i]
    return squares, change


def slopes(
    shard: Shard, choices: tuple[WeightChoice, ...], states: Mapping[int, FitState], learners: np.ndarray
) -> np.ndarray:
    """`QuadraticSums.slopes` of these samples."""
    return shard.sampled(choices).slopes(states, learners).ravel()


def hessians(
    shard: Shard, choices: tuple[WeightChoice, ...], state: FitState, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """`QuadraticSums.hessians` of these samples."""
    return shard.sampled(choices).hessians(state, first, second).ravel()


def risks(
    shard: Shard,
    choice: WeightChoice,
    start: float,
    coefs: Sequence[Coefficients],
    s: np.ndarray,
    held_out_choice: WeightChoice | None,
) -> np.ndarray:
    """At each of these coefficients, the risk and that of any held-out rows."""
    w, family = shard.weights(choice), shard.family
    y = shard.response(w)
    held_out_risk = held_out_choice and family.held_out(shard.y, w, shard.weights(held_out_choice))
    links = (as_columns(shard.predictor(choice.fold, start, coef)) for coef in coefs)
    return np.ravel([(family.risk(y, f, w, s), held_out_risk(f, s) if held_out_risk else 0.0) for f in links])


def nuisance(shard: Shard, choice: WeightChoice, start: float, coef: Coefficients, s: np.ndarray) -> np.ndarray:
    """The sums from which the family estimates its nuisance parameters."""
    w, f = shard.weights(choice), as_columns(shard.predictor(choice.fold, start, coef))
    return shard.family.nuisance_sums(shard.response(w), f, w, s)  # type: ignore[attr-defined, no-any-return]


def slope(shard: Shard, choice: WeightChoice, family: BaseFamily, constant: float, s: np.ndarray) -> np.ndarray:
    """The weighted sum of the negative gradient at a constant predictor, which is 0 at the best constant."""
    w = shard.weights(choice)
    return np.array([weighted_sum(w, family.ngradient(shard.y, shard.offset + constant, w, s))])


def by_quantile(shard: Shard, choice: WeightChoice, start: float, coef: Coefficients) -> np.ndarray:
    """The `quantile_sums` of several quantiles."""
    w, f = shard.weights(choice), shard.predictor(choice.fold, start, coef)
    return quantile_sums(shard.y - f, shard.family.ngradient(shard.y, f.T, w, NO_NUISANCE).T, w)


def histogram(shard: Shard, choice: WeightChoice, edges: np.ndarray) -> np.ndarray:
    """The weight of the residuals up to each edge, and beyond the last."""
    return np.bincount(np.searchsorted(edges, shard.y - shard.offset), shard.weights(choice), len(edges) + 1)


def residuals(shard: Shard, choice: WeightChoice, low: float, high: float) -> np.ndarray:
    """The distinct residuals in (low, high], each followed by its weight. They are gathered, not added."""
    values = shard.y - shard.offset
    inside = (low < values) & (values <= high)
    distinct, places = np.unique(values[inside], return_inverse=True)
    return np.column_stack([distinct, np.bincount(places, shard.weights(choice)[inside], len(distinct))]).ravel()
