"""The model of one fold, as it grows."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..errors import DataError
from ..families.family import as_columns, weighted_sum
from ..learners.learner import Update
from . import sweep_kernels as kernels
from .binned_problem import BinnedProblem
from .losses import Curvature, best_start, gradient_rows
from .sweep_kernels import SIDE, LearnerMix, TermStates, WorkingResponse

_FIRST_STEP, _LONGEST_STEP, _DOUBLING = 0.05, 0.6, 8  # of Newton's. Late steps are small, so they can be bolder
_HALVINGS = 20
_MOST_DOUBT = 4.0  # standard errors
_SEARCHED_ROWS = 50_000
PARTNERS = 64  # only the variables of largest effect are searched for pairs


class Snapshot(NamedTuple):
    held_out_risk: float
    effects: np.ndarray  # by predictor: the cells of the curves, and then SIDE * SIDE for each pair
    pairs: np.ndarray
    updates: list[list[list[Update]]]  # by written learner and predictor
    nuisance: np.ndarray
    spread: float = 0.0  # the variance of the terms' sum over the pace, added up over the predictors


class FoldModel:
    """The model that one fold grows. It keeps no reference to the binned data, so it is cheap to send to a worker.

    `pace` scales the steps of each predictor.
    """

    def __init__(
        self, problem: BinnedProblem, w: np.ndarray, held_out: np.ndarray, pace: np.ndarray, number: int
    ) -> None:
        family = problem.family
        self.w, self.held_out, self.pace, self.turn = w, held_out, pace, number
        self.total = w.sum()
        doubt = min(_MOST_DOUBT, math.sqrt(np.count_nonzero(w)) / 8)  # in more rows, a real effect shows more clearly
        self.mix = LearnerMix(0.8 if number % 4 < 2 else 0.3, number % 2 == 0, doubt)
        self.y = family.weighted(problem.outcome.y, w)
        self.curvature = Curvature(family, self.y, w)
        s = family.first_nuisance(self.y)
        self.start = best_start(family, self.y, w, problem.offset, s)
        effects = np.zeros((len(problem.offset), problem.binned.starts[-1]))
        updates: list[list[list[Update]]] = [[[] for _ in effects] for _ in problem.written]
        self.evidence = np.zeros((len(effects), len(problem.variables)))
        self.pair_evidence = 0.0  # the most that a search has found
        self.restore(problem, Snapshot(np.nan, effects, np.empty((0, 2), np.int64), updates, s))

    def restore(self, problem: BinnedProblem, snapshot: Snapshot) -> None:
        _, effects, self.pairs, updates, self.s, _ = snapshot
        self.effects = effects.copy()
        self.updates = [[list(own) for own in by_predictor] for by_predictor in updates]
        self.f = self.predictor(problem, snapshot)
        self._evaluate(problem, nuisance=True)
        if not np.isfinite(self.risk + np.vdot(self.u, self.u)):
            raise DataError(f"The risk of {problem.family} is not finite at the start. Check the response and offset.")
        self.sweeps = 0

    def predictor(self, problem: BinnedProblem, snapshot: Snapshot) -> np.ndarray:
        """On all rows, with a row per predictor."""
        binned, pair_bins, predictor = problem.binned, problem.pair_bins, problem.offset + self.start[:, None]
        for k, (f, cells) in enumerate(zip(predictor, snapshot.effects, strict=True)):
            for j, codes in enumerate(binned.codes):
                f += cells[binned.span(j)][codes]
            for table, (a, b) in zip(cells[binned.starts[-1] :].reshape(-1, SIDE * SIDE), snapshot.pairs, strict=True):
                f += table[pair_bins.cells(a, b)]
            for learner, design, own in zip(problem.written.values(), problem.designs, snapshot.updates, strict=True):
                for length, params in learner.merged(own[k]) if own[k] else ():
                    learner.add_fit(design, length, params, f)
        return predictor

    def best_pairs(self, problem: BinnedProblem, count: int) -> np.ndarray:
        """By this fold's own rows, so that its held-out rows can judge them."""
        candidates = self._candidates(problem)
        rows = slice(None, None, 1 + len(self.w) // _SEARCHED_ROWS)
        pair_bins = problem.pair_bins._replace(codes=np.ascontiguousarray(problem.pair_bins.codes[:, rows]))
        scores = np.zeros(len(candidates))
        for whole in self._rows():
            part = whole._replace(r=whole.r[rows].copy(), c=whole.c[rows].copy())
            own, evidence = kernels.pair_scores(pair_bins, candidates, part)
            scores += own
            self.pair_evidence = max(self.pair_evidence, evidence.max())
        known = set(map(tuple, self.pairs.tolist()))
        ranked = candidates[np.argsort(-scores.astype(np.float32), kind="stable")].tolist()
        return np.array([pair for pair in ranked if tuple(pair) not in known][:count], np.int64).reshape(-1, 2)

    def add_pairs(self, pairs: np.ndarray) -> None:
        self.evidence = np.pad(self.evidence, ((0, 0), (0, len(pairs))))
        self.pairs = np.vstack([self.pairs, pairs])
        self.effects = np.pad(self.effects, ((0, 0), (0, len(pairs) * SIDE * SIDE)))

    def advance(self, problem: BinnedProblem, marks: list[int]) -> list[Snapshot]:
        """A snapshot after each of these numbers of sweeps."""
        judge = problem.family.held_out(problem.outcome.y, self.w, self.held_out)
        fitters = [
            one.fitter(design, self.w) for one, design in zip(problem.written.values(), problem.designs, strict=True)
        ]
        snapshots = []
        for mark in marks:
            while self.sweeps < mark:
                self._sweep(problem, fitters)
            risk = judge(as_columns(self.f), self.s)
            updates = [[list(own) for own in by_predictor] for by_predictor in self.updates]
            risk, spread = math.inf if math.isnan(risk) else risk, self._spread(problem) if problem.has_prior else 0.0
            snapshots.append(Snapshot(risk, self.effects.copy(), self.pairs, updates, self.s, spread))
        return snapshots

    def _spread(self, problem: BinnedProblem) -> float:
        terms, shares = self.f - problem.offset, self.w / self.total
        variances = [weighted_sum(shares, row**2) - weighted_sum(shares, row) ** 2 for row in terms]
        return float(np.divide(variances, self.pace, out=np.zeros(len(terms)), where=self.pace > 0).sum())

    def _candidates(self, problem: BinnedProblem) -> np.ndarray:
        binned = problem.binned

        def spread(j: int) -> np.float32:
            effects, weights = self.effects[:, binned.span(j)], binned.weights[j]
            return np.float32(sum(np.cov(effect, aweights=weights, ddof=0) for effect in effects))

        free = problem.pairable
        chosen = free if len(free) <= PARTNERS else sorted(sorted(free, key=spread, reverse=True)[:PARTNERS])
        return np.array(list(combinations(chosen, 2)), np.int64)

    def _sweep(self, problem: BinnedProblem, fitters: list) -> None:
        nu = min(_LONGEST_STEP, _FIRST_STEP * (1 + self.sweeps / _DOUBLING))
        f, effects, u, risk = self.f.copy(), self.effects.copy(), self.u, self.risk
        by_predictor = self._rows()
        if not self.sweeps:  # a first look, without steps, so that each term knows how far behind it is
            self.scores, self.waits = np.zeros((2, len(f), len(problem.variables) + len(self.pairs)))
            for k, rows in enumerate(by_predictor):
                self.waits[k] = kernels.LONGEST_WAIT
                self._move_cells(problem, k, rows, 0.0)
        self.sweeps += 1
        self.turn += 1
        for k, rows in enumerate(by_predictor):
            self._move_cells(problem, k, rows, nu * self.pace[k])
            self._keep_monotone(problem, k, effects[k])
            self._move_written(problem, fitters, k, rows, nu * self.pace[k])
        self._evaluate(problem)
        for _ in range(_HALVINGS if problem.family.smooth else 0):
            if self.risk <= risk + 1e-10 * abs(risk):
                break
            self.f, self.effects = (self.f + f) / 2, (self.effects + effects) / 2
            for own in (own for by_learner in self.updates for own in by_learner):
                own[-1] = own[-1][0] / 2, own[-1][1]
            self._evaluate(problem)
        if self.curvature.common:
            self.curvature.learn(self.f[0] - f[0], u[0] - self.u[0])
        if len(self.s):
            self._evaluate(problem, nuisance=True)

    def _rows(self) -> list[WorkingResponse]:
        if not self.sweeps or self.curvature.is_due(self.sweeps):
            self.c = [(c, c.sum() / self.total) for c in self.curvature.at(self.f, self.s, self.u, self.risk)]
        gradient = self.curvature.gradient(self.f, self.u)
        r = self.w * gradient
        return [
            WorkingResponse(r[k], c, self.f[k], row, r[k].dot(gradient[k]) / (self.total * row))
            for k, (c, row) in enumerate(self.c)
        ]

    def _move_cells(self, problem: BinnedProblem, k: int, rows: WorkingResponse, nu: float) -> None:
        progress = TermStates(self.effects[k], self.scores[k], self.waits[k], self.evidence[k])
        if rows.row > 0:
            kernels.sweep(problem.binned.curves, problem.pair_bins, self.pairs, progress, rows, nu, self.turn, self.mix)

    def _keep_monotone(self, problem: BinnedProblem, k: int, before: np.ndarray) -> None:
        for j, sign in problem.signs.items():
            from scipy.optimize import isotonic_regression

            span, weights = problem.binned.span(j), problem.binned.weights[j]
            curve = self.effects[k, span]
            wanted = weights @ (curve - before[span]) ** 2
            correction = np.r_[
                isotonic_regression(curve[:-1], weights=weights[:-1], increasing=sign > 0).x - curve[:-1], 0
            ]
            curve += correction
            self.f[k] += correction[problem.binned.codes[j]]
            if wanted:  # or a term that pulls the wrong way would hold back all others
                self.scores[k, j] *= weights @ (curve - before[span]) ** 2 / wanted

    def _move_written(self, problem: BinnedProblem, fitters: list, k: int, rows: WorkingResponse, nu: float) -> None:
        r, c, f = rows.r, rows.c, rows.f
        for learner, design, fitter, own in zip(
            problem.written.values(), problem.designs, fitters, self.updates, strict=True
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
        f = as_columns(self.f)
        if nuisance and len(self.s):
            self.s = problem.family.next_nuisance(self.y, f, self.w, self.s)
        self.risk, u = problem.family.evaluate(self.y, f, self.w, self.s)
        self.u = u[None] if u.ndim == 1 and math.isfinite(u.dot(u)) else gradient_rows(u, self.w)
