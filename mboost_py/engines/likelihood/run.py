"""Likelihood-based boosting (Tutz & Binder 2006): the best of many penalised Newton steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...errors import DataError
from ...families.abilities import Scorable, ShiftInvariant
from ...families.family import NO_NUISANCE, weighted_sum
from ...linalg.design import Design
from ...linalg.smoothing import Smoother
from ...solvers.stacks import DesignStack
from ..hat import Hat
from ..line import HALVINGS, RISE
from ..path import Path, PathBuilder
from ..problem import Componentwise, ProgressCallback, Run
from ..restricted import Restricted
from ..stopping import Stop, StopMonitor
from .candidates import Candidate, Newton, Standardised, smooth_candidate
from .scoring import IndependentRows, Point, point_at
from .search import CandidateSearch

_NEWTON_STEPS = 100


@dataclass(frozen=True, eq=False)
class LikelihoodProblem(Componentwise):
    """Likelihood-based boosting: everything about a fit but its weights."""

    mandatory: np.ndarray  # the unpenalised columns but the intercept, as rows
    nu: float
    penalties: np.ndarray | None  # per candidate
    criterion: str
    standardize: bool

    @property
    def advice_when_slow(self) -> str:
        return "Raise nu." if self.penalties is None else "Lower the penalty."

    def with_shadows(self, shuffle: Callable[[], np.ndarray]) -> Self:
        penalties = None if self.penalties is None else np.tile(self.penalties, 2)
        return replace(super().with_shadows(shuffle), penalties=penalties)

    def among(self, kept: Sequence[int]) -> Restricted:
        penalties = None if self.penalties is None else self.penalties[list(kept)]
        return Restricted(replace(self, designs=self.designs.subset(kept), penalties=penalties), np.array(kept))

    def prepare(self, w: np.ndarray) -> "LikelihoodRun":
        return LikelihoodRun(self, w)

    def trace(self, w: np.ndarray, path: Path) -> np.ndarray:
        if not isinstance(self.family, Scorable):
            raise ValueError(
                f"With {self.family} the trace of the hat matrix is not a valid measure of the degrees of freedom. "
                "Use cvrisk()."
            )
        return self.prepare(w).trace(path)

    def saturated_risk(self, w: np.ndarray) -> float:
        if not isinstance(self.family, Scorable) or self.family.dispersed:
            return 0.0
        y = self.family.weighted(self.outcome.y, w)
        f = self.offset + self.family.start(y, w, self.offset, NO_NUISANCE)
        return self.family.risk(y, f, w, NO_NUISANCE) - weighted_sum(w, self.family.deviance(y, f)) / 2


class _State(NamedTuple):
    """The likelihood at the present predictor, and the unpenalised coefficients."""

    point: Point
    block: np.ndarray  # the coefficients of the intercept, if there is one, and of the stored mandatory columns

    @property
    def rows(self) -> IndependentRows:
        """The point, where only a likelihood of independent rows will do."""
        assert isinstance(self.point, IndependentRows)
        return self.point


class LikelihoodRun(Run[Path]):
    """Likelihood-based boosting under given weights. The unpenalised `block` is updated between the steps."""

    def __init__(self, problem: LikelihoodProblem, w: np.ndarray) -> None:
        self.problem = problem
        self.w = w
        family = problem.family
        self.has_intercept = not isinstance(problem.family, ShiftInvariant)
        y = family.weighted(problem.outcome.y, w)
        x = Standardised.of(problem.mandatory, w, centre=True, rescale=True)
        if self.has_intercept:
            x = Standardised(np.vstack([np.ones(len(w)), x.columns]), np.r_[0, x.shift], np.r_[1, x.scale])
        self.block = Candidate.of_columns(x, np.zeros((len(x.scale),) * 2)) if len(x.scale) else None
        self.start = family.start(y, w, problem.offset, NO_NUISANCE)
        point = point_at(family, y, w, problem.offset + self.start)
        self.first = self._started(_State(point, np.zeros(len(x.scale))))
        self.search = self._search()

    def smoother(self, j: int) -> Smoother | None:
        return self.search[j].smoother

    def path(self, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> Path:
        return self._path(PathBuilder(), self.first, stop, held_out, on_progress)

    def continued(self, begun: Path, stop: Stop, held_out: np.ndarray | None, on_progress: ProgressCallback) -> Path:
        problem, block = self.problem, begun.block[-1]
        intercept, slopes = block[: self.has_intercept].sum(), block[self.has_intercept :]
        f = problem.offset + self.start + slopes @ problem.mandatory + intercept
        problem.add_steps(begun, f[None])
        point = point_at(problem.family, self.first.point.y, self.w, f)
        return self._path(PathBuilder.of(begun), _State(point, block), stop, held_out, on_progress)

    def _path(
        self,
        builder: PathBuilder,
        state: _State,
        stop: Stop,
        held_out: np.ndarray | None,
        on_progress: ProgressCallback,
    ) -> Path:
        oob_risk = None if held_out is None else self.first.point.held_out(self.problem.outcome.y, held_out)
        monitor = StopMonitor(stop)
        while True:
            builder.risk.append(state.point.risk)
            if self.block:
                builder.block.append(state.block)
            if oob_risk:
                builder.oob_risk.append(oob_risk(state.point.f, NO_NUISANCE))
            kept = monitor.steps_to_keep(builder.selected, builder.oob_risk)
            if kept is not None:
                return builder.path(self.start, 1).head(kept)
            if builder.selected and self.block:
                state = self._take(state, self.block, self.block.newton(state.point))[1]
            j, step = self.search.best(state.point)
            length, state = self._take(state, self.search[j], step)
            builder.add_step(j, length, [step.change / self.search[j].scale])
            on_progress(1)

    def trace(self, path: Path) -> np.ndarray:
        """The df at each step."""
        assert self.block is not None
        state = self.first
        chosen = list(path.steps_of)
        parts = [*(self.search[j] for j in chosen), self.block]
        hat = Hat(DesignStack([part.design for part in parts]), self.w)
        hat.update(len(chosen), self.block.newton(state.point).inverse, state.rows.per_row[1])
        df = [hat.df]
        for m, j in enumerate(path.selected.tolist()):
            places = [len(chosen), chosen.index(j)] if m else [chosen.index(j)]  # the block is refitted between steps
            for place in places:
                step = parts[place].newton(state.point)
                v = state.rows.per_row[1]
                length, state = self._take(state, parts[place], step)
                hat.update(place, length * step.inverse, v)
            df.append(hat.df)
        return np.array(df)

    def _started(self, state: _State) -> _State:
        """The maximum of the likelihood in the unpenalised block; or for Cox, as in CoxBoost, one step towards it."""
        if self.block is None:
            return state
        rank = 0.0
        for _ in range(_NEWTON_STEPS):
            step = self.block.newton(state.point)
            before = state.point.f
            if np.vdot(step.inverse, step.information) < rank - 0.5:  # some probabilities have reached 0 or 1
                break
            rank = np.vdot(step.inverse, step.information)
            state = self._take(state, self.block, step)[1]
            f = state.point.f[self.w > 0]
            if not self.has_intercept or np.abs(f - before[self.w > 0]).max() < 1e-10 * (1 + np.abs(f).max()):
                return state
        raise DataError(
            "The fit of the mandatory terms does not converge: they may separate the classes, or mark rows whose "
            "counts are all 0. Make them ordinary candidates."
        )

    def _take(self, state: _State, candidate: Candidate, step: Newton) -> tuple[float, _State]:
        """Take a Newton step, halved for as long as it would raise the risk. Return its length and the new state."""
        point = state.point
        direction = candidate.direction(step.change)
        if not np.isfinite(point.risk + step.change.sum()):
            raise DataError(
                f"The likelihood of {point.family} is not finite. Check the response's scale and the offset."
            )
        for halvings in range(HALVINGS + 1):
            length = 0.5**halvings
            moved = point.moved(length * direction)
            if moved.risk <= point.risk + RISE * (0.5 + abs(point.risk)):
                break
        else:
            return 0.0, state  # converged, as far as the risk's rounding can tell
        change = length * step.change / candidate.scale
        block = state.block.copy()
        if candidate is self.block:
            block += change
        if self.has_intercept and candidate.shift is not None:
            block[0] -= candidate.shift @ change
        return length, _State(moved, block)

    def _search(self) -> CandidateSearch:
        """Build the candidates with their penalties, and the search among them."""
        problem = self.problem
        point = self.first.point
        shrink = 1 / self.problem.nu - 1
        given = problem.penalties
        usual = point.usual_information()
        if given is None and usual is not None:
            given = np.full(problem.designs.count, shrink * usual)

        def standardised(columns: np.ndarray) -> Standardised:
            return Standardised.of(columns, self.w, problem.standardize or not self.has_intercept, problem.standardize)

        places, columns, others = problem.designs.single_columns()
        groups = {}
        for j, (learner, design) in others.items():
            if learner.basis.centre is None:
                own = None if problem.penalties is None else problem.penalties[j]
                groups[j] = smooth_candidate(learner, design, point, problem.nu, own)
            else:
                x = standardised(design.matrix().T)
                information = point.information(Design.of_matrix(x.columns.T))
                penalty = shrink * information if given is None else given[j] * np.eye(design.width)
                groups[j] = Candidate.of_columns(x, penalty)
        x = standardised(columns)
        penalties = shrink * point.column_information(x.columns) if given is None else given[places]
        return CandidateSearch(x, penalties, places, groups, problem.criterion)
