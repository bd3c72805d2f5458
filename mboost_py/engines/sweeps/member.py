"""The model of one fold, as it grows."""

import math
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...families.family import as_columns
from ...learners.learner import Update
from . import sweep_kernels as kernels
from .curvature import Curvature, gradient_rows
from .ground import Ground
from .sweep_kernels import SIDE, Progress, Rows, Taste

_FIRST_STEP, _LONGEST_STEP, _DOUBLING = 0.05, 0.6, 8  # of Newton's. Late steps are small, so they can be bolder
_HALVINGS, _REFRESH = 20, 3  # the curvature changes slowly, so it serves several sweeps
_SEARCHED_ROWS = 50_000


class Snapshot(NamedTuple):
    held_out_risk: float
    effects: np.ndarray  # by predictor: the cells of the curves, and then SIDE * SIDE for each pair
    pairs: np.ndarray
    updates: list[list[list[Update]]]  # by written learner and predictor
    nuisance: np.ndarray


class Member:
    """It holds nothing of the ground, so that it travels light between processes."""

    def __init__(self, ground: Ground, w: np.ndarray, held_out: np.ndarray, number: int) -> None:
        family = ground.family
        self.w, self.held_out, self.turn = w, held_out, number
        self.taste = Taste(0.8 if number % 4 < 2 else 0.3, number % 2 == 0)
        self.y = family.weighted(ground.outcome.y, w)
        self.curvature = Curvature(family, self.y, w)
        s = family.first_nuisance(self.y)
        self.start = family.start(self.y, w, ground.offset, s)
        effects = np.zeros((ground.outcome.predictors, ground.binned.starts[-1]))
        updates: list[list[list[Update]]] = [[[] for _ in effects] for _ in ground.written]
        self.restore(ground, Snapshot(np.nan, effects, np.empty((0, 2), np.int64), updates, s))

    def restore(self, ground: Ground, snapshot: Snapshot) -> None:
        _, effects, self.pairs, updates, self.s = snapshot
        self.effects = effects.copy()
        self.updates = [[list(own) for own in by_predictor] for by_predictor in updates]
        self.f = np.tile(ground.offset + self.start, (len(effects), 1))
        binned, sides = ground.binned, ground.sides
        for k, (f, cells) in enumerate(zip(self.f, effects, strict=True)):
            for j, codes in enumerate(binned.codes):
                f += cells[binned.span(j)][codes]
            for table, (a, b) in zip(cells[binned.starts[-1] :].reshape(-1, SIDE * SIDE), self.pairs, strict=True):
                f += table[sides.cells(a, b)]
            for learner, design, own in zip(ground.written.values(), ground.designs, updates, strict=True):
                for length, params in learner.merged(own[k]) if own[k] else ():
                    learner.add_fit(design, length, params, f)
        self._evaluate(ground, nuisance=True)
        if not np.isfinite(self.risk + np.vdot(self.u, self.u)):
            raise DataError(f"The risk of {ground.family} is not finite at the start. Check the response and offset.")
        self.sweeps = 0

    def best_pairs(self, ground: Ground, candidates: np.ndarray, count: int) -> np.ndarray:
        """By this fold's own rows, so that its held-out rows can judge them."""
        rows = slice(None, None, 1 + len(self.w) // _SEARCHED_ROWS)
        sides = ground.sides._replace(codes=np.ascontiguousarray(ground.sides.codes[:, rows]))
        scores = np.zeros(len(candidates))
        for r, c, f, row in self._rows():
            scores += kernels.pair_scores(sides, candidates, Rows(r[rows].copy(), c[rows].copy(), f, row))
        known = set(map(tuple, self.pairs.tolist()))
        ranked = candidates[np.argsort(-scores.astype(np.float32), kind="stable")].tolist()
        return np.array([pair for pair in ranked if tuple(pair) not in known][:count], np.int64).reshape(-1, 2)

    def add_pairs(self, pairs: np.ndarray) -> None:
        self.pairs = np.vstack([self.pairs, pairs])
        self.effects = np.pad(self.effects, ((0, 0), (0, len(pairs) * SIDE * SIDE)))

    def advance(self, ground: Ground, marks: list[int]) -> list[Snapshot]:
        """A snapshot after each of these numbers of sweeps."""
        judge = ground.family.held_out(ground.outcome.y, self.w, self.held_out)
        fitters = [
            one.fitter(design, self.w) for one, design in zip(ground.written.values(), ground.designs, strict=True)
        ]
        snapshots = []
        for mark in marks:
            while self.sweeps < mark:
                self._sweep(ground, fitters)
            risk = judge(as_columns(self.f), self.s)
            updates = [[list(own) for own in by_predictor] for by_predictor in self.updates]
            snapshots.append(
                Snapshot(math.inf if math.isnan(risk) else risk, self.effects.copy(), self.pairs, updates, self.s)
            )
        return snapshots

    def _sweep(self, ground: Ground, fitters: list) -> None:
        nu = min(_LONGEST_STEP, _FIRST_STEP * (1 + self.sweeps / _DOUBLING))
        f, effects, u, risk = self.f.copy(), self.effects.copy(), self.u, self.risk
        by_predictor = self._rows()
        if not self.sweeps:  # a first look, without steps, so that each term knows how far behind it is
            self.scores, self.waits = np.zeros((2, len(f), len(ground.variables) + len(self.pairs)))
            for k, rows in enumerate(by_predictor):
                self.waits[k] = kernels.LONGEST_WAIT
                self._move_cells(ground, k, rows, 0.0)
        self.sweeps += 1
        self.turn += 1
        for k, rows in enumerate(by_predictor):
            self._move_cells(ground, k, rows, nu)
            self._keep_monotone(ground, k, effects[k])
            self._move_written(ground, fitters, k, rows, nu)
        self._evaluate(ground)
        for _ in range(_HALVINGS if ground.family.smooth else 0):
            if self.risk <= risk + 1e-10 * abs(risk):
                break
            self.f, self.effects = (self.f + f) / 2, (self.effects + effects) / 2
            for own in (own for by_learner in self.updates for own in by_learner):
                own[-1] = own[-1][0] / 2, own[-1][1]
            self._evaluate(ground)
        self.curvature.learn(self.f[0] - f[0], u[0] - self.u[0])
        if len(self.s):
            self._evaluate(ground, nuisance=True)

    def _rows(self) -> list[Rows]:
        if self.sweeps % _REFRESH == 0 or not self.curvature.by_row:
            self.c = [(c, c.sum() / self.w.sum()) for c in self.curvature.at(self.f, self.s, self.u, self.risk)]
        return [Rows(self.w * u, c, f, row) for u, (c, row), f in zip(self.u, self.c, self.f, strict=True)]

    def _move_cells(self, ground: Ground, k: int, rows: Rows, nu: float) -> None:
        progress = Progress(self.effects[k], self.scores[k], self.waits[k])
        if rows.row > 0:
            kernels.sweep(ground.binned.curves, ground.sides, self.pairs, progress, rows, nu, self.turn, self.taste)

    def _keep_monotone(self, ground: Ground, k: int, before: np.ndarray) -> None:
        from scipy.optimize import isotonic_regression

        for j, sign in ground.signs.items():
            span, weights = ground.binned.span(j), ground.binned.weights[j]
            curve = self.effects[k, span]
            wanted = weights @ (curve - before[span]) ** 2
            correction = np.r_[
                isotonic_regression(curve[:-1], weights=weights[:-1], increasing=sign > 0).x - curve[:-1], 0
            ]
            curve += correction
            self.f[k] += correction[ground.binned.codes[j]]
            if wanted:  # or a term that pulls the wrong way would hold back all others
                self.scores[k, j] *= weights @ (curve - before[span]) ** 2 / wanted

    def _move_written(self, ground: Ground, fitters: list, k: int, rows: Rows, nu: float) -> None:
        r, c, f, _ = rows
        for learner, design, fitter, own in zip(
            ground.written.values(), ground.designs, fitters, self.updates, strict=True
        ):
            _, params = fitter.fit(np.divide(r, self.w, out=np.zeros_like(r), where=self.w > 0), r)
            values = np.zeros_like(r)
            learner.add_fit(design, 1.0, params, values)
            curvature = c @ values**2
            length = nu * max(r @ values, 0) / curvature if curvature > 0 else 0.0
            own[k].append((float(length), params))
            f += length * values
            r -= length * c * values

    def _evaluate(self, ground: Ground, nuisance: bool = False) -> None:
        f = as_columns(self.f)
        if nuisance and len(self.s):
            self.s = ground.family.next_nuisance(self.y, f, self.w, self.s)
        self.risk, u = ground.family.evaluate(self.y, f, self.w, self.s)
        self.u = gradient_rows(u, self.w)
