"""The model of one fold, as it grows."""

import math
from copy import copy
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..errors import DataError
from ..families.family import as_columns
from ..learners.learner import Update
from . import sweep_kernels as kernels
from .binned_problem import BinnedProblem
from .losses import Curvature, best_start, gradient_rows
from .mandatory_fit import MandatoryFit
from .ridge import Ridge
from .shortlist import shortlisted
from .sweep_kernels import LearnerMix, PairBins, TermStates, WorkingResponse

_FIRST_STEP, _LONGEST_STEP, _DOUBLING = 0.05, 0.6, 20  # as shares of Newton's step, which shrinks as the fit goes on
_ROWS_FOR_SHORT_STEPS = 6000  # in more rows the steps grow sooner, since each has less noise
_HALVINGS = 20
_MOST_REQUIRED_EVIDENCE = 4.0  # standard errors
_SEARCHED_ROWS = 30_000  # in more, a sample of the rows makes a shortlist of pairs
_SHORTLIST = 3  # times as many pairs as are wanted
_TESTED_SHORTLIST = 72  # with several classes, quick tests leave so many pairs to a search
MOST_PAIRED_VARIABLES = 64  # only the variables of largest effect are searched for pairs


class Snapshot(NamedTuple):
    """A copy of a fold's model after some number of sweeps, with its held-out risk."""

    held_out_risk: float
    effects: np.ndarray  # by predictor: the cells of the curves, and then equal room for each pair
    pairs: np.ndarray  # (pairs, 2): the positions of their variables
    updates: list[list[list[Update]]]  # by explicit learner and predictor
    nuisance: np.ndarray
    slopes: np.ndarray  # by predictor: the coefficients of the columns of `Lines`
    block: np.ndarray  # the coefficients of the mandatory columns
    prior_penalty: float = 0.0  # the variance of the terms' sum over the step scale, summed over the predictors

    def pair_tables(self, problem: BinnedProblem) -> np.ndarray:
        """The effects of the pairs, by pair, predictor and cell. Cells past the size of a pair's table are 0."""
        cells = self.effects[:, problem.binned.starts[-1] :]
        return cells.reshape(len(cells), len(self.pairs), cells.shape[1] // max(len(self.pairs), 1)).swapaxes(0, 1)


class FoldModel:
    """The model that one fold grows. It keeps no reference to the binned data, so it is cheap to send to a worker.

    `w` and `held_out` are its training and held-out weights, and `step_scale` scales the steps of each predictor. The
    fold's `number` sets its `LearnerMix`. f is the predictor, u the negative gradient and s the nuisance parameters.
    """

    def __init__(
        self, problem: BinnedProblem, w: np.ndarray, held_out: np.ndarray, step_scale: np.ndarray, number: int
    ) -> None:
        family = problem.family
        self.w, self.held_out, self.step_scale, self.rotation = w, held_out, step_scale, number
        self.total_weight = w.sum()
        # In more rows, a real effect shows more clearly.
        required_evidence = min(_MOST_REQUIRED_EVIDENCE, math.sqrt(np.count_nonzero(w)) / 8)
        self.doubling = _DOUBLING * min(1.0, _ROWS_FOR_SHORT_STEPS / np.count_nonzero(w))
        self.mix = LearnerMix(0.8 if number % 4 < 2 else 0.3, number % 2 == 0, required_evidence)
        self.level_orders: list[np.ndarray] = []  # by predictor, once there may be pairs
        self.y = family.weighted(problem.outcome.y, w)
        self.curvature = Curvature(family, self.y, w)
        s = family.first_nuisance(self.y)
        self.start = best_start(family, self.y, w, problem.offset, s)
        effects = np.zeros((len(problem.offset), problem.binned.starts[-1]))
        updates: list[list[list[Update]]] = [[[] for _ in effects] for _ in problem.explicit_learners]
        self.evidence = np.zeros((len(effects), len(problem.variables)))
        self.pair_evidence = 0.0  # the strongest evidence for any pair that a search has found
        slopes = np.zeros((len(effects), len(problem.lines.columns)))
        self.empty = Snapshot(
            np.nan, effects, np.empty((0, 2), np.int64), updates, s, slopes, np.zeros(len(problem.mandatory))
        )
        self.restore(problem, self.empty)
        if len(self.block):
            self._refit_mandatory(problem, MandatoryFit(problem.mandatory, family, self.y, w))
            self.empty = self.empty._replace(nuisance=self.s, block=self.block)

    def restore(self, problem: BinnedProblem, snapshot: Snapshot, ridge: Ridge | None = None) -> None:
        """Go back to a snapshot, and count sweeps from 0 again. With a `ridge`, the sweeps move only the lines."""
        _, effects, self.pairs, updates, self.s, slopes, self.block, _ = snapshot
        self.effects, self.slopes, self.ridge = effects, slopes, ridge
        self.updates = [[list(own) for own in by_predictor] for by_predictor in updates]
        self.f = self.predictor(problem, snapshot)
        self._evaluate(problem, nuisance=True)
        if not np.isfinite(self.risk + np.vdot(self.u, self.u)):
            raise DataError(f"The risk of {problem.family} is not finite at the start. Check the response and offset.")
        self.sweeps = 0

    def restarted(self, problem: BinnedProblem, snapshot: Snapshot, ridge: Ridge | None = None) -> "FoldModel":
        """A second model of this fold, which goes on from a snapshot and has yet to find evidence for its terms."""
        other = copy(self)
        other.evidence = np.zeros((len(self.evidence), len(problem.variables) + len(snapshot.pairs)))
        other.curvature = Curvature(problem.family, self.y, self.w)
        other.restore(problem, snapshot, ridge)
        return other

    def predictor(self, problem: BinnedProblem, snapshot: Snapshot) -> np.ndarray:
        """The predictor of a snapshot on all rows, with the shape (predictors, rows)."""
        binned, pair_bins = problem.binned, problem.pair_bins
        predictor = problem.offset + self.start[:, None]
        if len(snapshot.block):
            predictor += snapshot.block @ problem.mandatory
        if snapshot.slopes.any():
            predictor += snapshot.slopes @ problem.lines.columns
        for j, codes in enumerate(binned.codes):
            predictor += snapshot.effects[:, binned.span(j)].take(codes, axis=1)
        for table, (a, b) in zip(snapshot.pair_tables(problem), snapshot.pairs, strict=True):
            predictor += table.take(pair_bins.cells(a, b), axis=1)
        for k, f in enumerate(predictor):
            for learner, design, own in zip(
                problem.explicit_learners.values(), problem.designs, snapshot.updates, strict=True
            ):
                for length, params in learner.merged(own[k]) if own[k] else ():
                    learner.add_fit(design, length, params, f)
        return predictor

    def held_out_risk(self, problem: BinnedProblem, snapshot: Snapshot) -> float:
        """The held-out risk of a snapshot whose effects have been changed."""
        risk = problem.family.held_out(problem.outcome.y, self.w, self.held_out)
        return risk(as_columns(self.predictor(problem, snapshot)), snapshot.nuisance)

    def order_levels(self, problem: BinnedProblem) -> None:
        """Sort the levels of factors for the trees of pairs, by this fold's own main effects."""
        self.level_orders = list(map(problem.level_orders, self.effects, self.evidence))

    def best_pairs(self, problem: BinnedProblem, count: int) -> np.ndarray:
        """The `count` new pairs with the highest scores. Only training rows choose, so held-out rows can test them."""
        candidates, rows = self._candidates(problem), np.flatnonzero(self.w)
        sample = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SEARCHED_ROWS), dtype=int)]
        if problem.has_classes and len(candidates) > 2 * _TESTED_SHORTLIST:
            pair_bins, responses = self._on_rows(problem, sample)
            ordered = problem.binned.curves.ordered
            candidates = shortlisted(pair_bins, ordered, candidates, responses, _TESTED_SHORTLIST)
        if len(rows) > _SEARCHED_ROWS and len(candidates) > _SHORTLIST * count:
            candidates = self._ranked(problem, candidates, sample)[0][: _SHORTLIST * count]
        ranked, evidence = self._ranked(problem, candidates, slice(None))
        self.pair_evidence = max(self.pair_evidence, evidence)
        return ranked[:count]

    def line_evidence(self, problem: BinnedProblem, ridge: Ridge) -> np.ndarray:
        """How far lines would gain more than noise on the training rows, by predictor and penalty."""
        return np.nan_to_num([ridge.evidence(problem.lines, working) for working in self._working_responses()])

    def add_pairs(self, problem: BinnedProblem, pairs: np.ndarray) -> None:
        """Add these pairs as terms whose effects are still 0."""
        self.evidence = np.pad(self.evidence, ((0, 0), (0, len(pairs))))
        self.pairs = np.vstack([self.pairs, pairs])
        self.effects = np.pad(self.effects, ((0, 0), (0, len(pairs) * np.sort(problem.pair_bins.counts)[-2:].prod())))

    def advance(self, problem: BinnedProblem, checkpoints: list[int]) -> list[Snapshot]:
        """Sweep on, and return a snapshot at each checkpoint, which is a number of sweeps."""
        held_out_risk = problem.family.held_out(problem.outcome.y, self.w, self.held_out)
        fitters = [
            one.fitter(design, self.w)
            for one, design in zip(problem.explicit_learners.values(), problem.designs, strict=True)
        ]
        mandatory = MandatoryFit(problem.mandatory, problem.family, self.y, self.w) if len(self.block) else None
        snapshots = []
        for checkpoint in checkpoints:
            while self.sweeps < checkpoint:
                self._sweep(problem, fitters)
                if mandatory:
                    self._refit_mandatory(problem, mandatory)
            risk = held_out_risk(as_columns(self.f), self.s)
            updates = [[list(own) for own in by_predictor] for by_predictor in self.updates]
            risk = math.inf if math.isnan(risk) else risk
            prior_penalty = self._prior_penalty(problem) if problem.has_prior else 0.0
            effects, slopes = self.effects, self.slopes  # a sweep changes only its own copies
            snapshots.append(Snapshot(risk, effects, self.pairs, updates, self.s, slopes, self.block, prior_penalty))
        return snapshots

    def _refit_mandatory(self, problem: BinnedProblem, mandatory: MandatoryFit) -> None:
        self.f, self.s, change = mandatory.fitted(self.f, self.s, iterate=not self.sweeps)
        self.block = self.block + change
        self._evaluate(problem)

    def _prior_penalty(self, problem: BinnedProblem) -> float:
        terms, shares = self.f - problem.offset, self.w / self.total_weight
        if len(self.block):
            terms -= self.block @ problem.mandatory
        terms = np.where(shares > 0, terms, 0.0)
        variances = terms**2 @ shares - (terms @ shares) ** 2
        return float(np.divide(variances, self.step_scale, out=np.zeros(len(terms)), where=self.step_scale > 0).sum())

    def _ranked(self, problem: BinnedProblem, pairs: np.ndarray, rows: slice | np.ndarray) -> tuple[np.ndarray, float]:
        """Those of the pairs that are new, the best on these rows first, and the strongest evidence for any."""
        known = set(map(tuple, self.pairs.tolist()))
        pairs = pairs[[tuple(pair) not in known for pair in pairs.tolist()]]
        pair_bins, responses = self._on_rows(problem, rows)
        scores, evidence = np.zeros(len(pairs)), 0.0
        for k, part in enumerate(responses):
            found = kernels.pair_scores(problem.binned.curves, self._sorted(pair_bins, k), pairs, part)
            scores += found.scores
            evidence = found.evidence.max(initial=evidence)
        return pairs[np.argsort(-scores.astype(np.float32), kind="stable")], evidence

    def _sorted(self, pair_bins: PairBins, k: int) -> PairBins:
        """The bins of pairs, with this fold's order of levels for predictor k."""
        return pair_bins._replace(orders=self.level_orders[k]) if self.level_orders else pair_bins

    def _on_rows(self, problem: BinnedProblem, rows: slice | np.ndarray) -> tuple[PairBins, list[WorkingResponse]]:
        """What a search for pairs needs of these rows."""
        pair_bins = problem.pair_bins._replace(codes=np.ascontiguousarray(problem.pair_bins.codes[:, rows]))
        return pair_bins, [
            whole._replace(gradient=whole.gradient[rows], curvature=whole.curvature[rows])
            for whole in self._working_responses()
        ]

    def _candidates(self, problem: BinnedProblem) -> np.ndarray:
        """All pairs of the variables that may interact, or of those with the largest effects if there are many."""
        binned = problem.binned

        def effect_variance(j: int) -> np.float32:
            effects, weights = self.effects[:, binned.span(j)], binned.weights[j]
            return np.float32(sum(np.cov(effect, aweights=weights, ddof=0) for effect in effects))

        free = problem.pairable
        chosen = (
            free
            if len(free) <= MOST_PAIRED_VARIABLES
            else sorted(sorted(free, key=effect_variance, reverse=True)[:MOST_PAIRED_VARIABLES])
        )
        return np.array(list(combinations(chosen, 2)), np.int64)

    def _sweep(self, problem: BinnedProblem, fitters: list) -> None:
        """Move every term once on the quadratic approximation, and halve the whole move while a smooth risk rises."""
        nu = min(_LONGEST_STEP, _FIRST_STEP * (1 + self.sweeps / self.doubling))
        f, effects, slopes, u, risk = self.f.copy(), self.effects, self.slopes, self.u, self.risk
        self.effects, self.slopes = effects if self.ridge else effects.copy(), slopes.copy()
        by_predictor = self._working_responses()
        if not self.sweeps and not self.ridge:  # a first pass without steps gives every term a score
            self.scores, self.waits = np.zeros((2, len(f), len(problem.variables) + len(self.pairs)))
            for k, working in enumerate(by_predictor):
                self.waits[k] = kernels.LONGEST_WAIT
                self._move_cells(problem, k, working, 0.0)
        self.sweeps += 1
        self.rotation += 1
        for k, working in enumerate(by_predictor):
            if self.ridge:
                if working.mean_curvature > 0:
                    self.slopes[k] += self.ridge.step(problem.lines, working, self.sweeps - 1, self.step_scale[k])
                continue
            self._move_cells(problem, k, working, nu * self.step_scale[k])
            self._keep_monotone(problem, k, effects[k])
            if fitters:
                self._move_explicit(problem, fitters, k, working, nu * self.step_scale[k])
        self._evaluate(problem)
        for _ in range(_HALVINGS if problem.family.smooth else 0):
            if self.risk <= risk + 1e-10 * abs(risk):
                break
            self.f, self.effects = (self.f + f) / 2, (self.effects + effects) / 2
            self.slopes = (self.slopes + slopes) / 2
            for own in (own for by_learner in self.updates for own in by_learner if not self.ridge):
                own[-1] = own[-1][0] / 2, own[-1][1]
            self._evaluate(problem)
        if self.curvature.common is not None:
            self.curvature.update_common(self.f - f, u - self.u)
        if len(self.s):
            self._evaluate(problem, nuisance=True)

    def _working_responses(self) -> list[WorkingResponse]:
        """The quadratic approximation of the risk at the present fit, for each predictor."""
        if not self.sweeps or self.curvature.needs_refresh(self.sweeps):
            by_predictor = self.curvature.at(self.f, self.s, self.u, self.risk)
            self.curvatures = [(c, c.sum() / self.total_weight) for c in by_predictor]
        gradient = self.curvature.gradient(self.f, self.u)
        weighted = self.w * gradient
        responses = []
        for k, (curvature, mean_curvature) in enumerate(self.curvatures):
            dispersion = weighted[k].dot(gradient[k]) / (self.total_weight * mean_curvature)
            responses.append(WorkingResponse(weighted[k], curvature, self.f[k], mean_curvature, dispersion))
        return responses

    def _move_cells(self, problem: BinnedProblem, k: int, working: WorkingResponse, nu: float) -> None:
        """Sweep over the curves and pairs of predictor k."""
        states = TermStates(self.effects[k], self.scores[k], self.waits[k], self.evidence[k])
        if working.mean_curvature > 0:
            pair_bins = self._sorted(problem.pair_bins, k)
            kernels.sweep(problem.binned.curves, pair_bins, self.pairs, states, working, nu, self.rotation, self.mix)

    def _keep_monotone(self, problem: BinnedProblem, k: int, before: np.ndarray) -> None:
        """Project each constrained curve on the monotone ones, by isotonic regression."""
        for j, sign in problem.signs.items():
            from scipy.optimize import isotonic_regression

            span, weights = problem.binned.span(j), problem.binned.weights[j]
            curve = self.effects[k, span]
            wanted = weights @ (curve - before[span]) ** 2
            monotone = isotonic_regression(curve[:-1], weights=weights[:-1], increasing=sign > 0).x
            correction = np.r_[monotone - curve[:-1], 0]  # the gap is free
            curve[:-1] = monotone  # adding the correction would round, and a flat stretch could then fall
            self.f[k] += correction[problem.binned.codes[j]]
            if wanted:  # or a term that pulls the wrong way would hold back all others
                self.scores[k, j] *= weights @ (curve - before[span]) ** 2 / wanted

    def _move_explicit(
        self, problem: BinnedProblem, fitters: list, k: int, working: WorkingResponse, nu: float
    ) -> None:
        """Give each learner that the formula wrote out nu times the Newton step along its fit."""
        r, c, f = working.gradient, working.curvature, working.predictor
        for learner, design, fitter, own in zip(
            problem.explicit_learners.values(), problem.designs, fitters, self.updates, strict=True
        ):
            _, params = fitter.fit(np.divide(r, self.w, out=np.zeros_like(r), where=self.w > 0), r)
            values = np.zeros_like(r)
            learner.add_fit(design, 1.0, params, values)
            curvature = c @ values**2
            length = nu * max(r @ values, 0) / curvature if curvature > 0 else 0.0
            own[k].append((float(length), params))
            f += length * values
            r -= length * c * values

    def _evaluate(self, problem: BinnedProblem, nuisance: bool = False) -> None:
        """Compute the risk and the negative gradient, after updating the nuisance parameters if asked to."""
        f = as_columns(self.f)
        if nuisance and len(self.s):
            self.s = problem.family.next_nuisance(self.y, f, self.w, self.s)
        self.risk, u = problem.family.evaluate(self.y, f, self.w, self.s)
        rows = u[None] if u.ndim == 1 else np.ascontiguousarray(u.T)
        self.u = rows if math.isfinite(np.vdot(rows, rows)) else gradient_rows(u, self.w)
