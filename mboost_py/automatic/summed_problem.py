"""The bins and smoothers of an automatic fit without its rows, and the steps that sums by cell then give."""

from collections.abc import Mapping
from copy import copy

import numpy as np

from . import sweep_kernels as kernels
from .binned_problem import BinnedProblem
from .ridge import Ridge
from .sweep_kernels import CurveBins, LearnerMix, PairBins, TermStates, WorkingResponse

Variables = tuple[int, ...]  # the position of a curve's variable, or those of a pair's two; or LINES
CellSums = np.ndarray  # (2, 2, cells): in the training rows and in the held-out ones, G and H

LINES: Variables = ()  # the slopes of all lines, as one term that has them in place of cells

_FIRST_STEP, _LONGEST_STEP, _MOST_STEPS, _PATIENCE = 0.1, 0.6, 200, 12
_MIX = LearnerMix(0.5, True, 0.0)


class SummedProblem(BinnedProblem):
    """A `BinnedProblem` whose rows are elsewhere. `unit` is what their weights are divided by."""

    def __init__(self, problem: BinnedProblem, unit: float) -> None:
        problem.allow_pairs()
        self.family, self.unit, self.groups = problem.family, unit, problem.groups
        self.variables, self.explicit_learners = problem.variables, problem.explicit_learners
        self.signs, self.pairable = problem.signs, problem.pairable
        self.binned = copy(problem.binned)
        self.binned.codes = problem.binned.codes[:, :0].copy()
        self.binned.curves = problem.binned.curves._replace(codes=self.binned.codes)
        self.pair_bins = problem.pair_bins._replace(codes=problem.pair_bins.codes[:, :0].copy())
        self.lines = copy(problem.lines)
        self.lines.columns = problem.lines.columns[:, :0].copy()
        self.cell_weights: Mapping[Variables, np.ndarray] = {}

    def weigh(self, cell_weights: Mapping[Variables, np.ndarray]) -> None:
        """Take the weights of all rows, for the cells of every curve and of some pairs."""
        self.cell_weights = cell_weights
        self.binned.weights = [cell_weights[j,] for j in range(len(self.variables))]

    def pair_weights(self, a: int, b: int) -> np.ndarray:
        return self.cell_weights[a, b].reshape(self.pair_bins.counts[[a, b]])

    def size(self, term: Variables) -> int:
        """The number of cells of a curve or a pair, or that of the lines."""
        if term == LINES:
            return len(self.lines.variables)
        return self.binned.axes[term[0]].count if len(term) == 1 else int(self.pair_bins.counts[list(term)].prod())

    def for_sweeps(self, table: np.ndarray) -> np.ndarray:
        """The reverse of `for_model`."""
        return np.concatenate([table, 0 * table[:1]]) if self.has_classes else table

    def best_step(
        self, term: Variables, effect: np.ndarray, sums: CellSums, mean_curvature: float, dispersion: float
    ) -> tuple[np.ndarray, float]:
        """Sweep one term alone, and return the move by which the held-out rows gain most, with that gain.

        While the other terms stand still, the sums of a cell act as one row that stands for all of its own.
        """
        from scipy.optimize import isotonic_regression

        (G, H), (held_out_G, held_out_H) = sums
        working = WorkingResponse(G.copy(), H.copy(), np.zeros(len(G)), mean_curvature, dispersion)
        states = TermStates(np.zeros(len(G)), np.zeros(1), np.zeros(1), np.zeros(1))
        alone, move = self._alone(term), working.predictor
        sign = self.signs.get(term[0])
        best, best_gain, best_sweep = np.zeros(len(G)), 0.0, 0
        for sweep in range(_MOST_STEPS):
            kernels.sweep(*alone, states, working, min(_LONGEST_STEP, _FIRST_STEP * (1 + sweep / 2)), sweep, _MIX)
            if sign:
                weights = H[:-1] + mean_curvature
                move[:-1] = isotonic_regression((effect + move)[:-1], weights=weights, increasing=sign > 0).x
                move[:-1] -= effect[:-1]
                working.gradient[:] = G - H * move
            if (gain := float(move @ (2 * held_out_G - held_out_H * move))) > best_gain:
                best, best_gain, best_sweep = move.copy(), gain, sweep
            elif sweep > 1.4 * best_sweep + _PATIENCE:
                break
        return best, best_gain

    def best_slopes(self, products: np.ndarray) -> tuple[np.ndarray, float]:
        """The ridge step of the slopes by which the held-out rows gain most, with that gain.

        `products` are for the training rows and the held-out ones. They are the cross products of the columns and a
        constant under the curvature, with a last row for their products with the gradient.
        """
        total, level = products[0, -2:, -1]
        centring = np.vstack([np.eye(self.size(LINES)), -products[0, -2, :-1] / total])
        H, held_out_H = centring.T @ products[:, :-1] @ centring
        G, held_out_G = (products[:, -1] - level / total * products[:, -2]) @ centring
        axes, variances, penalties = Ridge.of_components(*np.linalg.eigh(H))
        moves = G @ axes / (variances + penalties[:, None]) @ axes.T
        gains = (moves * (2 * held_out_G - moves @ held_out_H)).sum(axis=1)
        return moves[gains.argmax()], float(gains.max())

    def _alone(self, term: Variables) -> tuple[CurveBins, PairBins, np.ndarray]:
        """What `kernels.sweep` needs for a model of this one term, with a row for each cell."""
        curves, cells = self.binned.curves, np.arange(self.size(term))
        if len(term) == 2:
            sides = PairBins(*(part[list(term)] for part in self.pair_bins))
            sides = sides._replace(codes=np.array(np.divmod(cells, sides.counts[1]), np.uint8))
            return curves._replace(codes=curves.codes[:0], starts=curves.starts[:1]), sides, np.array([[0, 1]])
        own, span = list(term), self.binned.span(*term)
        curve = CurveBins(
            cells.astype(np.uint16)[None],
            np.array([0, len(cells)]),
            curves.ordered[own],
            curves.first_spline[span],
            curves.splines[span],
            curves.smoothers[own],
            curves.df[own],
            curves.gap_smoother[own],
        )
        return curve, self.pair_bins, np.empty((0, 2), np.int64)
