"""The sums of gradient boosting, over partitions."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from ..engines import row_sums
from ..engines.path import Path
from ..engines.quadratic.sums import FitState, GivenStep, QuadraticSums, SampleStart, has_quadratic_model
from ..engines.quantile_steps import relative_lengths
from ..engines.row_sums import FitLine, RowSums
from ..families.abilities import Kinked, LogLikelihood, SummedNuisance
from ..families.continuous import QuantReg
from ..families.family import BaseFamily
from ..families.lifetimes import Lifetime
from ..families.log_time_errors import has_entry
from ..families.roots import falling_root
from ..learners.learner import LeastSquares, Linear
from ..linalg.design import Design
from ..linalg.smoothing import Smoother, smoother
from ..solvers.search import AllAtOnce
from ..solvers.set_kernels import SLACK, first_best
from ..solvers.stacks import DenseStack, starts_of
from . import shard
from .cluster import Cluster
from .shard import Coefficients, State, WeightChoice

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class ClientState:
    """What the client knows of a model, whatever the weights."""

    cluster: Cluster
    family: BaseFamily
    learners: Sequence[Linear]
    designs: Sequence[Design]  # of the few rows that the client has; this and the next serve only for their form
    y: Any
    guess: Any  # near the start, and of its shape
    start: float | None
    has_offset: bool
    predictors: int

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(design.width for design in self.designs)


def _cached_without_lock(method: Callable[[Any], Value]) -> Value:
    """A cached property without a lock.

    Before Python 3.12, cached_property has one lock for all instances, on which the folds would deadlock.
    """

    def value(self: Any) -> Value:
        if method.__name__ not in vars(self):
            vars(self)[method.__name__] = method(self)
        return cast(Value, vars(self)[method.__name__])

    return cast(Value, property(value))


class _RemotePoint(NamedTuple):
    """The state of a fit as the client has it: the coefficients, and sums over the rows."""

    coef: Coefficients
    s: np.ndarray
    risk: float
    held_out: float
    squares: float
    scores: dict[int, np.ndarray]  # of the learners that were asked, with a row per predictor
    bounds: np.ndarray  # on the root of each learner's gain, as in `OneByOne`
    moved: float  # the norm of the change in the gradient since the last point
    block: np.ndarray = np.empty(0)


class PartitionSums(RowSums[_RemotePoint]):
    """The `RowSums` of rows on a cluster.

    If `products` is given, it returns the matrix of `shard.products`, and the model is fitted from that without the
    rows.
    """

    def __init__(
        self,
        setting: ClientState,
        choice: WeightChoice,
        products: Callable[[WeightChoice], np.ndarray] | None,
        kept: Sequence[int] | None,
    ) -> None:
        self.setting, self.choice, self.products = setting, choice, products
        self.family, self.predictors = setting.family, setting.predictors
        self.spans = [slice(*ends) for ends in zip(setting.starts, setting.starts[1:], strict=False)]
        self.kept = kept
        self.held_out_choice: WeightChoice | None = None

    def smoother(self, j: int) -> Smoother:
        return self._smoothers[j]

    @_cached_without_lock
    def start(self) -> Any:
        setting = self.setting
        if setting.start is not None:
            return setting.start
        if self.products:
            total, residuals = self.products(self.choice)[-2, -2:]
            return float(setting.guess + residuals / total)
        if isinstance(self.family, QuantReg) and self.family.quantiles:
            return np.array(list(map(self._quantile_start, self.family.one_by_one(), setting.guess)))
        if isinstance(self.family, Kinked):
            return self._quantile_start(self.family, setting.guess)
        if isinstance(rule := self.family.start_as(setting.has_offset), float):
            return rule
        if isinstance(rule, Lifetime) and has_entry(setting.y):
            return rule.joint_start(
                lambda c, s: self._ask(shard.slope, rule, c, s)[0],
                lambda c, s: self._ask(shard.nuisance, c, {}, s),
                setting.guess,
            )
        s = rule.first_nuisance(setting.y)
        return falling_root(lambda c: self._ask(shard.slope, rule, c, s)[0], setting.guess)

    def point(self, begun: Path | None) -> _RemotePoint:
        if begun is None:
            return self.at(({}, self._first_nuisance))
        coef = {
            j: np.array([self.setting.learners[j].merged(begun.updates(j, k))[0][1] for k in range(self.predictors)])
            for j in begun.steps_of
        }
        return self.at((coef, begun.nuisance[-1]))

    def line(self, point: _RemotePoint, step: int, is_searched: bool = False) -> "_RemoteLine":
        if not math.isfinite(point.risk + point.squares):
            raise self.not_finite(step)
        if is_searched and self.family.quantiles:
            return self._line_of_quantiles(point)
        lead = point.bounds[list(point.scores)].max()
        if rivals := [j for j in np.flatnonzero(point.bounds >= lead * (1 - SLACK)).tolist() if j not in point.scores]:
            scores = self.scores((point.coef, point.s), rivals)[1]
            point.scores.update(scores)
            point.bounds[rivals] = self._roots(scores)
        asked = sorted(point.scores)
        j = asked[first_best(point.bounds[asked] ** 2)]
        return _RemoteLine(self, point, j, [self._fitters[j].from_scores(row)[1] for row in point.scores[j]])

    def profiled(self, point: _RemotePoint) -> _RemotePoint:
        return self.at((point.coef, self._best_nuisance(point.coef, point.s)), point) if len(point.s) else point

    def held_out_risk(self, held_out: "RemoteWeights") -> Callable[[_RemotePoint], float]:
        self.held_out_choice = held_out.choice
        return lambda point: point.held_out

    def least_squares(self, held_out: "RemoteWeights | None") -> row_sums.SquaredErrorRows | None:
        if self.products is None:
            return None
        own = _root(self.products(self.choice))
        rows = own if held_out is None else np.hstack([own, _root(self.products(held_out.choice))])
        w = (np.arange(rows.shape[1]) < own.shape[1]).astype(float)
        stack = DenseStack(np.ascontiguousarray(rows[:-2]), self.setting.starts)
        runner = AllAtOnce.of(stack, self._smoothers, w).squared_steps()
        residual = rows[-1] - (self.start - self.setting.guess) * rows[-2]
        return row_sums.SquaredErrorRows(runner, residual, w, None if held_out is None else 1 - w)

    def quadratic(self, folds: Sequence[tuple[Self, "RemoteWeights"]] = ()) -> QuadraticSums | None:
        setting, widest = self.setting, int(np.diff(self.setting.starts).max())
        if self.products or any(learner.is_by_level for learner in setting.learners):
            return None
        if not has_quadratic_model(self.family, setting.y, self.predictors, widest):
            return None
        return _RemoteQuadraticSums([*(fold for fold, _ in folds), self])

    def along(self, point: _RemotePoint, steps: Sequence[GivenStep]) -> Iterator[_RemotePoint]:
        """One round trip, unless the nuisance parameters have to follow each step."""
        coefs = [point.coef]
        for j, length, params, _ in steps:
            coefs.append(coefs[-1] | {j: coefs[-1].get(j, 0) + length * params[None]})
        for some in [[coef] for coef in coefs[1:]] if len(point.s) else [coefs[1:]]:
            s = self._best_nuisance(some[0], point.s) if len(point.s) else point.s
            risks = self._ask(shard.risks, self.start, some, s, self.held_out_choice).reshape(-1, 2)
            for coef, (risk, held_out) in zip(some, risks, strict=True):
                yield (point := point._replace(coef=coef, s=s, risk=risk, held_out=held_out))

    def at(self, state: State, last: _RemotePoint | None = None) -> _RemotePoint:
        """The point at this state, with the scores of the learners that may win next.

        Those are the ones within reach of the best, if the gradient moves as far as it last did.
        """
        bounds = np.full(len(self.spans), np.inf) if last is None else last.bounds
        floor = 0.0 if last is None else bounds[list(last.scores)].max() - 2 * last.moved
        likely = np.flatnonzero(~(bounds < floor)).tolist()
        sums, scores = self.scores(state, likely, last and (last.coef, last.s), self.held_out_choice)
        risk, held_out, squares, change = sums
        bounds = bounds + np.sqrt(change) + SLACK * np.sqrt(squares)
        bounds[likely] = self._roots(scores)
        bounds = np.where(np.isnan(bounds), np.inf, bounds)
        return _RemotePoint(*state, risk, held_out, squares, scores, bounds, np.sqrt(change))

    def scores(
        self,
        state: State,
        learners: list[int],
        before: State | None = None,
        held_out_choice: WeightChoice | None = None,
    ) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """One round trip: the first four sums of `shard.gradient`, and its scores by learner."""
        sums = self._ask(shard.gradient, self.start, state, learners, before, held_out_choice)
        ends = np.diff(self.setting.starts)[learners].cumsum()
        return sums[:4], dict(zip(learners, np.hsplit(sums[4:].reshape(self.predictors, -1), ends[:-1]), strict=True))

    def _line_of_quantiles(self, point: _RemotePoint) -> "_RemoteLine":
        """All learners are asked, since the bounds on their gains do not hold for a scaled gradient."""
        lengths = relative_lengths(self._ask(shard.by_quantile, self.start, point.coef))
        point.scores.update(self.scores((point.coef, point.s), list(range(len(self.spans))))[1])
        scaled = {j: lengths * point.scores[j] for j in range(len(self.spans))}
        j = first_best(self._roots(scaled) ** 2)
        return _RemoteLine(self, point, j, [self._fitters[j].from_scores(row)[1] for row in scaled[j]])

    def _roots(self, scores: dict[int, np.ndarray]) -> np.ndarray:
        return np.sqrt([sum(self._fitters[j].from_scores(row)[0] for row in own) for j, own in scores.items()])

    def _ask(self, function: Callable[..., np.ndarray], *arguments: object) -> np.ndarray:
        return self.setting.cluster.ask(function, self.choice, *arguments)

    @_cached_without_lock
    def _smoothers(self) -> list[Smoother]:
        pairs = list(zip(self.setting.learners, self.setting.designs, strict=True))
        if self.products:
            whole = self.products(self.choice)
            grams = [np.ascontiguousarray(whole[span, span]) for span in self.spans]
        else:
            diagonals = [
                bool(learner.design_penalty.matrix.ndim == 1 and design.orthogonal) for learner, design in pairs
            ]
            shapes = [
                (design.width,) * (2 - is_diagonal) for (_, design), is_diagonal in zip(pairs, diagonals, strict=True)
            ]
            flat = np.split(self._ask(shard.grams, diagonals), np.cumsum(list(map(math.prod, shapes)))[:-1])
            grams = list(map(np.reshape, flat, shapes))
        if self.kept is not None:  # a learner that sees no rows fits nothing
            grams = [gram * (j in self.kept) for j, gram in enumerate(grams)]
        return [smoother(gram, learner.design_penalty) for gram, (learner, _) in zip(grams, pairs, strict=True)]

    @_cached_without_lock
    def _fitters(self) -> list[LeastSquares]:
        return list(map(LeastSquares, self.setting.designs, self._smoothers))

    @_cached_without_lock
    def _first_nuisance(self) -> np.ndarray:
        s = self.family.first_nuisance(self.setting.y)
        return self._best_nuisance({}, s) if len(s) else s

    def _best_nuisance(self, coef: Coefficients, s: np.ndarray) -> np.ndarray:
        assert isinstance(self.family, SummedNuisance)
        return self.family.best_nuisance(lambda trial: self._ask(shard.nuisance, self.start, coef, trial), s)

    def _quantile_start(self, family: Kinked, guess: float) -> float:
        """The start of a quantile loss.

        Histograms close in on the quantile. The values near it and the weights of the two tails then give it exactly.
        """
        reach = np.geomspace(1e-12, 1e12, 400) * (np.ptp(self.setting.y) or 1)
        edges = np.unique(np.r_[-1e300, guess - reach, guess + reach, 1e300])
        for _ in range(4):
            mass = np.cumsum(self._ask(shard.histogram, edges))
            first, last = np.searchsorted(mass, family.first_quantile * mass[-1] + np.array([-2, 2]))
            low, high = max(first - 1, 0), min(last, len(edges) - 1)
            ends, tails = edges[[low, high]], [mass[low], mass[-1] - mass[high]]
            edges = np.unique(np.linspace(ends[0], ends[1], 1000))
        values, w = self.setting.cluster.ask(shard.residuals, self.choice, *ends, is_gathered=True).reshape(-1, 2).T
        order = np.lexsort([w, values])
        values = np.r_[values.min(), values[order], values.max()]
        return family.start(values, np.r_[tails[0], w[order], tails[1]], 0 * values, np.empty(0))


class _RemoteQuadraticSums(QuadraticSums):
    """Each is one round trip for all samples."""

    def __init__(self, sums: Sequence[PartitionSums]) -> None:
        self.sums, self.cluster, self.starts = sums, sums[0].setting.cluster, sums[0].setting.starts
        self.family, self.choices = cast(LogLikelihood, sums[0].family), tuple(own.choice for own in sums)
        self.samples = [self._sample_start(own) for own in sums]

    def slopes(self, states: Mapping[int, FitState], learners: np.ndarray) -> np.ndarray:
        return self.cluster.ask(shard.slopes, self.choices, states, learners).reshape(len(states), 2, -1)

    def hessians(self, state: FitState, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        flat = self.cluster.ask(shard.hessians, self.choices, state, first, second)
        return flat.reshape(max(len(self.sums) - 1, 1), np.diff(self.starts)[first].sum(), -1)

    def best_nuisance(self, sample: int, state: FitState) -> np.ndarray:
        sums = self.sums[sample]
        coef = {j: state.coef[None, span] for j, span in enumerate(sums.spans) if state.coef[span].any()}
        return sums._best_nuisance(coef, state.nuisance)

    def _sample_start(self, sums: PartitionSums) -> SampleStart:
        packed = AllAtOnce.of(DenseStack(np.empty((0, 0)), self.starts), sums._smoothers, np.empty(0))
        state = FitState(sums.start, np.zeros(self.starts[-1]), sums._first_nuisance)
        return SampleStart(state, packed.roots, packed.inverses)


class RemoteWeights(NamedTuple):
    """What stands on the client for an array of weights."""

    choice: WeightChoice
    total: float

    def sum(self) -> float:
        return self.total


class _RemoteLine(FitLine[_RemotePoint]):
    """The points along one learner's fit. Each costs a round trip to the cluster."""

    def __init__(self, sums: PartitionSums, origin: _RemotePoint, j: int, params: list[np.ndarray]) -> None:
        self.sums, self.origin, self.family, self.j, self.params = sums, origin, sums.family, j, params

    @property
    def squares(self) -> float:
        return self.origin.squares

    def at(self, length: float) -> _RemotePoint:
        return self.sums.at(self._state(length), self.origin)

    def descent(self, length: float) -> float:
        risk, scores = self.origin.risk, self.origin.scores
        if length:
            (risk, *_), scores = self.sums.scores(self._state(length), [self.j])
        return float(np.vdot(scores[self.j], self.params)) if math.isfinite(risk) else -math.inf

    def _state(self, length: float) -> State:
        moved = self.origin.coef.get(self.j, 0) + length * np.array(self.params)
        return self.origin.coef | {self.j: moved}, self.origin.s


def _root(products: np.ndarray) -> np.ndarray:
    """A matrix R with RR' = products, whose rows can stand for columns that have these cross products."""
    sizes = np.sqrt(products.diagonal())
    sizes = np.where(sizes > 0, sizes, 1)
    values, vectors = np.linalg.eigh(products / sizes / sizes[:, None])
    return sizes[:, None] * vectors * np.sqrt(values.clip(0))
