"""Gradient boosting of several parameters at once (Mayr et al. 2012; Thomas et al. 2018).

Within a parameter a learner is chosen as ever, by squared error. The parameters take turns, or compete by risk.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from typing import Any, Self

import numpy as np

from ..errors import DataError, listing
from ..families.distributions.distribution import Distribution
from ..families.distributions.starts import joint_starts
from ..families.family import Outcome, weighted_mean, weighted_median, weighted_sum
from ..linalg.smoothing import Smoother
from ..solvers.designs import Designs
from .joint_steps import Direction, JointLikelihood, ParameterLine, State, Step
from .line import ROUGH
from .path import JointPath, PathBuilder
from .problem import Problem, ProgressCallback, Run
from .quadratic.joint_sums import JointSampledRows
from .quadratic.sums import WIDEST, FitState, QuadraticSums, SampleStart, is_partition
from .restricted import Restricted
from .step_length_checks import CURE
from .stopping import Stop, StopMonitor, turns

_SHORT = 30  # a best length, where that of least squares is 1
_DIVERGENCE, _COLLAPSE = 15, 7  # from the start, on the scale of a log or logit; and for the spread, which comes second


@dataclass(frozen=True, eq=False)
class JointProblem(Problem[JointPath]):
    """The boosting of all parameters of a distribution: everything about a fit but its weights."""

    designs: tuple[Designs, ...]  # this and the rest: by parameter
    family: Distribution
    outcome: Outcome
    offset: np.ndarray
    nu: tuple[float, ...] | None  # None to search for each step's length
    starts: np.ndarray  # NaN where it is not given
    stabilization: str
    cyclic: bool
    lead: int = 0  # the first steps, which all go to the first parameter
    tolerance: float = 0.0  # of the search for a length

    @property
    def advice_when_slow(self) -> str:
        return "Use learners with more df." if self.nu is None else "Use nu='auto', or raise nu."

    @property
    def is_small(self) -> bool:
        return sum(designs.size for designs in self.designs) < 200_000

    @property
    def counted(self) -> tuple[str, ...]:
        return self.family.parameters if self.cyclic else ()

    @property
    def has_location(self) -> bool:
        return len(self.designs) > 1

    def with_lead(self, steps: int) -> "JointProblem":
        return replace(self, lead=steps)

    def roughly(self) -> Self:
        return replace(self, tolerance=ROUGH)

    def among(self, kept: Sequence[int]) -> Restricted:
        """The same problem with only the learners at these positions. Each parameter must keep a learner."""
        firsts = np.cumsum([0, *(designs.count for designs in self.designs)])
        own = np.split(kept, np.searchsorted(kept, firsts[1:-1]))
        designs = tuple(each.subset((own[k] - firsts[k]).tolist()) for k, each in enumerate(self.designs))
        return Restricted(replace(self, designs=designs), np.array(kept))

    def prepare(self, w: np.ndarray) -> "JointRun":
        return JointRun(self, w)

    def quadratic_sums(self, folds: Iterable[tuple[Any, Any]], w: Any) -> QuadraticSums | None:
        folds, stacks = list(folds), [designs.all for designs in self.designs]
        if self.nu is not None or self.cyclic or not is_partition(w, folds):
            return None
        # The cross products of two parameters need stacks of one kind.
        if not all(stacks) or len(set(map(type, stacks))) > 1 or max(stack.widest for stack in stacks) > WIDEST:
            return None
        weights = [*folds, (w, None)]
        runs = [self.prepare(own) for own, _ in weights]
        responses, starts = [run.likelihood.y for run in runs], [run.sample_start() for run in runs]
        return JointSampledRows(self.family, self.offset, stacks, weights, responses, starts)


class JointRun(Run[JointPath]):
    """The boosting of a distribution's parameters under given weights.

    Learners are numbered through all parameters, and those of parameter k begin at firsts[k].
    """

    def __init__(self, problem: JointProblem, w: np.ndarray) -> None:
        self.problem, self.family, self.w = problem, problem.family, w
        self.likelihood = JointLikelihood(self.family, self.family.weighted(problem.outcome.y, w), w)
        self.solvers = [designs.solver(w) for designs in problem.designs]
        self.firsts = np.cumsum([0, *(designs.count for designs in problem.designs)])
        self.parameters = range(len(self.solvers))
        self.last: State | None = None  # where the last path ended

    def smoother(self, j: int) -> Smoother | None:
        k = self._owner(j)
        return self.solvers[k].smoother(j - self.firsts[k])

    def sample_start(self) -> SampleStart:
        """What stretches of steps begin with."""
        packed = [solver.all_at_once() for solver in self.solvers]
        state = FitState(self._starts, np.zeros(sum(each.stack.starts[-1] for each in packed)), np.empty(0))
        roots, inverses = np.concatenate([(each.roots, each.inverses) for each in packed], axis=1)
        return SampleStart(state, roots, inverses)

    def path(self, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> JointPath:
        return self._path(
            PathBuilder(), self._first, self._steps(self._first, {}, stop, 0), stop, held_out, on_progress
        )

    def continued(
        self, begun: JointPath, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback
    ) -> JointPath:
        if stop.counts is not None:
            return self.path(stop, held_out, on_progress)
        f, earlier = [row.copy() for row in self._first.f], {}
        for step, (j, k) in enumerate(zip(begun.selected.tolist(), self._owner(begun.selected).tolist(), strict=True)):
            if step == len(begun) - 1 >= self.problem.lead and self.problem.nu is not None:
                earlier = {other: self._fit(self.likelihood.at(f), other) for other in self.parameters if other != k}
            self.problem.designs[k].add_fit(j - self.firsts[k], *begun.update(step, 0), f[k])
        state = self.likelihood.at(f)
        return self._path(
            PathBuilder.of(begun), state, self._steps(state, earlier, stop, len(begun)), stop, held_out, on_progress
        )

    def _path(
        self,
        builder: PathBuilder,
        state: State,
        steps: Iterator[Step],
        stop: Stop,
        held_out: np.ndarray | None,
        on_progress: ProgressCallback,
    ) -> JointPath:
        monitor = StopMonitor(stop)
        while True:
            builder.risk.append(state.risk)
            if held_out is not None:
                builder.oob_risk.append(state.risk_under(held_out))
            if (kept := monitor.steps_to_keep(builder.selected, builder.oob_risk)) is not None:
                self.last = state if kept == len(builder.selected) else None
                return builder.path(0.0, 1).with_starts(self._starts).head(kept)
            direction, length, state = next(steps)
            builder.add_step(self.firsts[direction.k] + direction.j, length, [direction.params])
            on_progress(1)

    def held_out_at(self, candidates: np.ndarray, held_out: np.ndarray, on_progress: ProgressCallback) -> np.ndarray:
        """The summed held-out risk at each row of step counts.

        Candidates share their rounds for as long as the same parameters are active in them.
        """
        if self.problem.lead:
            paths = (self.path(Stop.at_counts(counts), held_out, on_progress) for counts in candidates)
            return np.array([path.oob_risk[-1] for path in paths])  # type: ignore[index]
        risks = np.empty(len(candidates))
        pending = [(self._first, 0, np.arange(len(candidates)))]
        while pending:
            origin, rounds, members = pending.pop()
            groups = defaultdict(list)
            for member, active in zip(members, (candidates[members] > rounds).tolist(), strict=True):
                groups[tuple(active)].append(member)
            for active, group in groups.items():
                if not any(active):
                    risks[group] = origin.risk_under(held_out)
                    continue
                until = candidates[np.ix_(group, active)].min()
                for step in self._in_turn(origin, turns(np.multiply(active, until - rounds).tolist())):
                    state = step.state
                    on_progress(1)
                pending.append((state, until, np.array(group)))
        return risks

    def warning_before(self, stop: Stop) -> str | None:
        if self.problem.nu is None:
            return None
        counts = stop.counts or [stop.mstop] * len(self.solvers)
        stuck = [name for k, name in enumerate(self.family.parameters) if counts[k] and self._is_too_slow(k, counts[k])]
        if not stuck:
            return None
        return f"With {self.family}, the steps are far too short for {listing(stuck)}, which can hardly move. {CURE}"

    def warning_after(self, path: JointPath) -> str | None:
        names, nu = self.family.parameters, self.problem.nu
        if diverged := [names[k] for k in self.parameters if self._has_diverged(k)]:
            return (
                f"The fit diverges: in some rows, {listing(diverged)} runs towards the end of its range. "
                "Lower mstop or tune it, or give that parameter fewer or smoother terms."
            )
        if nu is None or not len(path):
            return None
        owners = self._owner(path.selected)
        halved = (path.lengths < np.array(nu)[owners]) & (np.diff(path.risk) < -1e-6 * self.w.sum())
        if overshooting := [
            name for k, name in enumerate(names) if halved[owners == k].sum() > (owners == k).sum() / 4
        ]:
            return (
                f"With {self.family}, the steps are too long for {listing(overshooting)}, and had to be halved. {CURE}"
            )
        return None

    @cached_property
    def _starts(self) -> np.ndarray:
        return joint_starts(self.family, self.likelihood.y, self.w, self.problem.offset, self.problem.starts)

    @cached_property
    def _first(self) -> State:
        state = self.likelihood.at(list(self.problem.offset + self._starts[:, None]))
        if not np.isfinite(state.risk):
            raise DataError(f"The risk of {self.family} is not finite at the start. Check start and offset.")
        return state

    def _steps(self, state: State, earlier: dict[int, Direction], stop: Stop, done: int) -> Iterator[Step]:
        """The steps after the first `done`. Without counts, the parameters of a cyclic fit go on taking turns."""
        lead = self.problem.lead
        if self.problem.cyclic:
            yield from self._in_turn(
                state, islice(turns(stop.counts or [stop.mstop] * len(self.solvers), lead), done, None)
            )
            return
        for step in self._in_turn(state, [0] * (lead - done)):
            state = step.state
            yield step
        yield from self._competing(state, earlier)

    def _in_turn(self, state: State, parameters: Iterable[int]) -> Iterator[Step]:
        for k in parameters:
            step = self._step(state, self._fit(state, k))
            state = step.state
            yield step

    def _competing(self, state: State, earlier: dict[int, Direction]) -> Iterator[Step]:
        """Steps that each go to the parameter whose update lowers the risk most.

        As in R, at a fixed nu a parameter that did not make the last update offers its fit from before that.
        """
        for _ in count():
            fits = [self._fit(state, k) for k in self.parameters]
            offers = [self._stale(state, earlier.get(fit.k)) or self._step(state, fit) for fit in fits]
            k = min(self.parameters, key=lambda k: offers[k].state.risk)
            step = offers[k] if offers[k].direction is fits[k] else self._step(state, fits[k])
            if self.problem.nu is not None:
                earlier = {fit.k: fit for fit in fits if fit.k != k}
            state = step.state
            yield step

    def _stale(self, state: State, direction: Direction | None) -> Step | None:
        if direction is None or self.problem.nu is None:
            return None
        return ParameterLine(self.likelihood, state, direction).tried(self.problem.nu[direction.k])

    def _step(self, state: State, direction: Direction) -> Step:
        nu = self.problem.nu
        return ParameterLine(self.likelihood, state, direction).step(
            None if nu is None else nu[direction.k], self.problem.tolerance
        )

    def _fit(self, state: State, k: int) -> Direction:
        j, (params,) = self.solvers[k].best(self._stabilised(self.likelihood.gradient(state, k))[None])
        values = np.zeros(len(self.w))
        self.problem.designs[k].add_fit(j, 1.0, params, values)
        return Direction(k, j, params, values)

    def _stabilised(self, u: np.ndarray) -> np.ndarray:
        if self.problem.nu is None or self.problem.stabilization == "none":
            return u
        if self.problem.stabilization == "L2":
            return u / np.clip(np.sqrt(weighted_mean(self.w, u * u)), 1e-4, 1e4)
        return u / max(weighted_median(self.w, np.abs(u - weighted_median(self.w, u))), 1e-4)

    def _is_too_slow(self, k: int, steps: int) -> bool:
        """Whether all steps together cover under half the way to the minimum along the first fit."""
        assert self.problem.nu is not None
        line = ParameterLine(self.likelihood, self._first, self._fit(self._first, k))
        if not line.descent(0.0) > 1e-12 * weighted_sum(self.w, np.abs(line.direction.values * line.u)):
            return False
        best = line.best()
        gain = self._first.risk - line.at(best).risk
        matters = gain > (1e-6 if self.family.has_units(k) else 3)  # a shape may well be flat, and then is no loss
        return bool(matters and best > max(_SHORT, 2 * steps * self.problem.nu[k]))

    def _has_diverged(self, k: int) -> bool:
        link = self.likelihood.links[k]
        if self.last is None or link == "identity":
            return False
        farthest = _COLLAPSE if (k, link) == (1, "log") else _DIVERGENCE
        return bool(np.abs(self.last.f[k] - self._first.f[k])[self.w > 0].max() > farthest)

    def _owner(self, j: np.ndarray | int) -> np.ndarray:
        """The parameter that learner j belongs to."""
        return np.searchsorted(self.firsts, j, "right") - 1
