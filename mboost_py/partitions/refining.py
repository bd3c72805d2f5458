"""From the automatic model of a sample to that of all rows, in a few Newton steps on sums by cell.

A round trip gives G and H for the cells of every term. Each term is then swept alone, as far as the held-out rows gain.
Terms that are correlated would each make the same move, so the cross products of the moves share it out among them.
If the sample's model has lines, their slopes are one more term, which moves by a ridge regression.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from ..automatic.fold_model import Snapshot
from ..automatic.linear_stage import curve_and_slope, curve_with_line
from ..automatic.method import AutomaticMethod
from ..automatic.purity import pure_tables
from ..automatic.summed_problem import LINES, SummedProblem, Variables
from ..automatic.sweep_kernels import SIDE
from ..data.names import unused_name
from ..errors import DataError
from ..families.abilities import SummedNuisance
from ..learners.cells import Cells
from ..learners.learner import Learner
from ..learners.lists import LearnerList
from ..learners.sloped_cells import SlopedCells
from ..model.history import Importance
from ..model.model import Model
from ..model.predictors import Predictors, Term
from . import binned_shard
from .binned_shard import BinnedShard, CellFit, Effects
from .cluster import Cluster
from .drawing import Draw

_MOST_ROUNDS, _HALVINGS, _LEVEL_STEPS = 20, 6, 20
_NEGLIGIBLE = 1e-4  # of the held-out risk
# The least held-out gains, in dispersions. Noise exceeds c with a chance below that of z > sqrt(c).
_STEP_GAIN, _NEW_TERM_GAIN = 2.0, 12.0
_PAIRED_VARIABLES = 32  # only those of largest effect are searched
_CELLS_IN_A_TRIP = 500_000  # of a search. Each has four sums, so a partition answers with at most 16 MB


class _Move(NamedTuple):
    """The step that a term would take if it moved alone, and what the held-out rows would gain."""

    term: Variables
    step: np.ndarray
    gain: float


def refined(model: Model, problem: SummedProblem, draw: Draw, partitions: Cluster) -> Model:
    """The model of a sample, fitted further on all rows, and with any calendar parts and pairs that those show."""
    positions = _positions(model, problem)
    fit = _cell_fit(model, problem, positions)
    has_lines = LINES in fit.effects
    cluster = partitions.building([(BinnedShard.of, model, problem, has_lines, draw, first) for first in draw.firsts])
    with cluster.holding(), np.errstate(all="ignore"):
        return _Refinement(model, problem, positions, fit, cluster).result()


def _positions(model: Model, problem: SummedProblem) -> dict[Variables, int]:
    """The position of each curve and pair among the model's terms."""
    place = {key: j for j, key in enumerate(problem.variables.values())}
    return {
        tuple(place[key] for key in basis.inputs): position
        for position in model.description.positions
        if isinstance(basis := model.description.basis(position), Cells | SlopedCells)
    }


def _cell_fit(model: Model, problem: SummedProblem, positions: dict[Variables, int]) -> CellFit:
    """The curves, pairs and lines of a model."""
    predictors = model.predictors
    tables, slopes = {}, np.zeros((predictors.count, problem.size(LINES)))
    for term, position in positions.items():
        if position not in predictors.terms:
            tables[term] = np.zeros((predictors.count, problem.size(term)))
        elif isinstance(basis := model.description.basis(position), SlopedCells):
            (j,), coefficients = term, _coefficients(predictors.terms[position], basis.width)
            tables[term], slopes[:, problem.lines.variables.index(j)] = curve_and_slope(problem, j, coefficients)
        else:
            tables[term] = _coefficients(predictors.terms[position], problem.size(term))
    if slopes.any():
        tables[LINES] = slopes
    effects = {term: problem.for_sweeps(table) for term, table in tables.items()}
    return CellFit(problem.for_sweeps(predictors.start), effects, predictors.nuisance)


def _coefficients(term: Term, width: int) -> np.ndarray:
    """A term's coefficients, with a row for each predictor."""
    return np.array([sum((length * params for length, params in own), np.zeros(width)) for own in term.updates])


class _Refinement:
    """A fit on partitions, as it grows."""

    def __init__(
        self, model: Model, problem: SummedProblem, positions: dict[Variables, int], fit: CellFit, cluster: Cluster
    ) -> None:
        self.model, self.problem, self.positions, self.fit, self.cluster = model, problem, positions, fit, cluster
        self.rows, self.weight, self.held_out_weight = cluster.ask(binned_shard.counts)
        if not (self.weight and self.held_out_weight):
            raise DataError(
                "No part of the rows can be held out. Check the weights, and that there are several groups."
            )
        self.risk = self._held_out_risk(self.fit)
        # Each class moves as if the others stood still. Together they go this much less far.
        self.damping = model.predictors.count / len(self.fit.start)

    def result(self) -> Model:
        """Run the stages, first without new pairs and then with them, and return the model."""
        first_loss = self.risk / self.held_out_weight
        curves: list[Variables] = [(j,) for j in range(len(self.problem.variables))]
        self._add_terms(curves, len(curves))  # the calendar parts that the sample dropped
        self._run_stage()
        if self._add_pairs():
            self._run_stage()
        loss = float(self.risk / self.held_out_weight)
        self._purify()
        self._centre_lines()
        self._level()
        notes = {
            "Model": f"{self.model.description.notes['Model']} in a sample, and then steps on all rows",
            "Held-out loss": f"{first_loss:.5g} (sample), {loss:.5g} (all rows)",
        }
        model = self._as_model()
        description = replace(model.description, nobs=int(self.rows)).noting(notes)
        return replace(model, description=description, held_out_loss=loss)

    def _run_stage(self) -> None:
        """Take rounds of steps until the held-out rows gain next to nothing."""
        for _ in range(_MOST_ROUNDS):
            before = self.risk
            moves = self._moves([term for term in self.fit.effects if term != LINES])
            steps = {move.term: move.step for move in moves}
            if LINES in self.fit.effects:
                steps[LINES] = self._step_of_slopes()
            steps = {term: step for term, step in steps.items() if step.any()}
            self._take(self._shared_out(steps) if steps else {})
            if before - self.risk <= _NEGLIGIBLE * abs(before):
                break

    def _moves(self, terms: Iterable[Variables], least: float = _STEP_GAIN) -> list[_Move]:
        """The move of each of these curves and pairs, from one round trip.

        The constant's move is kept in `level`, and each predictor's dispersion in `dispersions`.
        """
        sizes, count = {term: self.problem.size(term) for term in terms}, len(self.fit.start)
        flat = self.cluster.ask(binned_shard.cell_sums, self.fit, sizes)
        squares, *by_term = np.split(flat, np.cumsum([count, *(4 * count * size for size in sizes.values())])[:-1])
        self.level, self.dispersions, moves = np.zeros(count), np.zeros(count), []
        for term, own in zip(sizes, by_term, strict=True):
            step, total_gain = np.zeros((count, sizes[term])), 0.0
            for k, sums in enumerate(own.reshape(count, 2, 2, -1)):
                G, H = sums[0].sum(axis=1)
                if not (H > 0 and squares[k] > 0):
                    continue
                self.level[k], self.dispersions[k] = G / H, squares[k] / H
                sums[:, 0] -= G / H * sums[:, 1]
                effect = self.fit.effects.get(term, step)[k]
                move, gain = self.problem.best_step(term, effect, sums, H / self.weight, self.dispersions[k])
                if gain > least * self.dispersions[k]:
                    step[k], total_gain = move - move @ sums[0, 1] / H, total_gain + gain
            moves.append(_Move(term, step, total_gain))
        return moves

    def _step_of_slopes(self) -> np.ndarray:
        """The step of all slopes at once, from one round trip."""
        step, width = np.zeros_like(self.fit.effects[LINES]), self.problem.size(LINES) + 1
        sums = self.cluster.ask(binned_shard.line_products, self.fit).reshape(len(step), 2, width + 1, width)
        for k in np.flatnonzero(self.dispersions):
            slopes, gain = self.problem.best_slopes(sums[k])
            if gain > _STEP_GAIN * self.dispersions[k]:
                step[k] = slopes
        return step

    def _shared_out(self, steps: Effects) -> Effects:
        """The steps, each shortened so that all together go as far along it as it would have gone alone."""
        from scipy.optimize import lsq_linear

        products = self.cluster.ask(binned_shard.products, self.fit, steps).reshape(-1, len(steps), len(steps))
        lengths = []
        for gram in products:
            sizes = np.sqrt(gram.diagonal())
            sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0) / (sizes.max() or 1.0)
            correlations = gram / np.outer(sizes, sizes) / (gram.max() or 1.0)
            root = np.linalg.cholesky(correlations + 1e-6 * np.eye(len(gram)))
            lengths.append(lsq_linear(root.T, np.linalg.solve(root, sizes), (0, sizes), "bvls").x / sizes)
        return {
            term: own[:, None] * step for (term, step), own in zip(steps.items(), np.transpose(lengths), strict=True)
        }

    def _take(self, steps: Effects) -> None:
        """Move by these steps, or by the longest half, quarter and so on of them that lowers the held-out risk."""
        for length in self.damping / 2.0 ** np.arange(_HALVINGS if steps else 1):
            moved = {term: self.fit.effects[term] + length * step for term, step in steps.items()}
            fit = CellFit(self.fit.start + length * self.level, {**self.fit.effects, **moved}, self.fit.s)
            if self._held_out_risk(fit) < self.risk:
                self.fit = fit
                break
        self._fit_nuisance()
        self.risk = self._held_out_risk(self.fit)

    def _add_terms(self, candidates: Iterable[Variables], most: int) -> bool:
        """Add the new terms by which the held-out rows gain beyond chance, with effects of 0. Say if there are any."""
        new = [term for term in candidates if term not in self.fit.effects]
        if not (most and new):
            return False
        batch = max(1, _CELLS_IN_A_TRIP // (len(self.fit.start) * max(map(self.problem.size, new))))
        trips = (self._moves(new[first : first + batch], _NEW_TERM_GAIN) for first in range(0, len(new), batch))
        moves = sorted(chain.from_iterable(trips), key=lambda move: -move.gain)[:most]
        added = {move.term: 0 * move.step for move in moves if move.gain > _NEGLIGIBLE * abs(self.risk)}
        self.fit = self.fit._replace(effects={**self.fit.effects, **added})
        return bool(added)

    def _add_pairs(self) -> bool:
        method = self.model.description.method
        assert isinstance(method, AutomaticMethod)
        room = method.most_pairs - sum(len(term) == 2 for term in self.fit.effects)
        return self._add_terms(self._candidates(method), room)

    def _candidates(self, method: AutomaticMethod) -> Iterator[Variables]:
        """The pairs that the user named, or else those of the variables whose curves are largest."""
        problem = self.problem
        if method.pairs is not None:
            names = list(problem.variables)
            return (tuple(sorted(map(names.index, pair))) for pair in method.pairs)

        def variance(j: int) -> float:
            effects, weights = self._with_line((j,)), problem.binned.weights[j]
            return float((effects[j,] ** 2 @ weights).sum() / weights.sum() + np.square(effects.get(LINES, 0)).sum())

        by_effect = sorted((j for j in problem.pairable if (j,) in self.fit.effects), key=variance, reverse=True)
        return combinations(sorted(by_effect[:_PAIRED_VARIABLES]), 2)

    def _with_line(self, term: Variables) -> Effects:
        """The part of the fit that is one term of the model: the cells of a curve or a pair, and a curve's line."""
        effects = self.fit.effects
        is_own = np.array([(j,) == term for j in self.problem.lines.variables])
        line = {LINES: effects[LINES] * is_own} if LINES in effects and is_own.any() else {}
        return {term: effects[term], **line}

    def _purify(self) -> None:
        """Move the additive part of each pair into its curves, and centre those, under the weights of all rows."""
        problem, effects = self.problem, self.fit.effects
        variables, pairs = range(len(problem.variables)), [term for term in effects if len(term) == 2]
        sizes = {term: problem.size(term) for term in [*((j,) for j in variables), *pairs]}
        flat = self.cluster.ask(binned_shard.cell_weights, sizes)
        problem.weigh(dict(zip(sizes, np.split(flat, np.cumsum(list(sizes.values()))[:-1]), strict=True)))
        curves = [effects.get((j,), np.zeros((len(self.fit.start), sizes[j,]))).copy() for j in variables]
        for j, sign in problem.signs.items():  # steps are rounded, so a flat stretch may have come to fall
            curves[j][:, :-1] = sign * np.maximum.accumulate(sign * curves[j][:, :-1], axis=1)
        padded = [np.pad(effects[pair], ((0, 0), (0, SIDE * SIDE - sizes[pair]))) for pair in pairs]
        none = np.empty(0)  # lines and mandatory columns
        whole = Snapshot(np.nan, np.hstack(curves + padded), np.array(pairs, np.int64), [], self.fit.s, none, none)
        tables = pure_tables(problem, [whole])
        pure: dict[Variables, np.ndarray] = {(j,): problem.for_sweeps(curve) for j, curve in enumerate(tables.curves)}
        pure |= {pair: table[0].reshape(len(table[0]), -1) for pair, table in tables.pairs.items()}
        pure = {term: table for term, table in pure.items() if term in effects}
        if LINES in effects:
            pure[LINES] = effects[LINES]
        self.fit = CellFit(self.fit.start + problem.for_sweeps(tables.level), pure, self.fit.s)

    def _centre_lines(self) -> None:
        """Move the mean of each line from its curve to the constant. The columns are centred only in the sample."""
        if LINES not in self.fit.effects:
            return
        problem, start, effects = self.problem, self.fit.start, dict(self.fit.effects)
        means = self.cluster.ask(binned_shard.line_totals) / (self.weight + self.held_out_weight)
        for j, mean in zip(problem.lines.variables, (effects[LINES] * means).T, strict=True):
            if (j,) in effects:
                effects[j,] = effects[j,] - np.outer(mean, problem.binned.weights[j] > 0)
                start = start + mean
        self.fit = CellFit(start, effects, self.fit.s)

    def _level(self) -> None:
        """Move the constant by Newton's steps, until it is within a hundredth of a standard error of the best."""
        for _ in range(_LEVEL_STEPS):
            G, squares, H = self.cluster.ask(binned_shard.level_sums, self.fit).reshape(3, -1)
            if not (H > 0).all() or (1e-4 * squares >= G**2).all():
                break
            self.fit = self.fit._replace(start=self.fit.start + self.damping * G / H)
        self._fit_nuisance()

    def _fit_nuisance(self) -> None:
        """Fit the nuisance parameters, if the family has any, to all rows."""
        if isinstance(family := self.problem.family, SummedNuisance) and len(self.fit.s):
            s = family.best_nuisance(
                lambda trial: self.cluster.ask(binned_shard.nuisance, self.fit._replace(s=trial)), self.fit.s
            )
            self.fit = self.fit._replace(s=s)

    def _held_out_risk(self, fit: CellFit) -> float:
        return float(self.cluster.ask(binned_shard.held_out_risk, fit)[0])

    def _as_model(self) -> Model:
        """The sample's model with the present tables, and with their importance in all rows."""
        model, problem = self.model, self.problem
        names, learners, tables = self._terms()
        more = 0, len(names) - len(model.description.names)
        reduction, frequency = np.pad(model.importance.reduction, more), np.pad(model.importance.frequency, more)
        cells = list(self.positions.values())
        terms = {j: term for j, term in model.predictors.terms.items() if j not in cells}
        means = {j: model.training_summary.means[j] for j in terms}
        rises = self.cluster.ask(binned_shard.rises, self.fit, list(map(self._with_line, tables)))
        reduction[cells] = 0
        for (term, table), rise in zip(tables.items(), rises, strict=True):
            if table.any():
                j = self.positions[term]
                terms[j] = Term(learners[j], tuple([(1.0, row)] if row.any() else [] for row in table))
                reduction[j] = max(np.nan_to_num(rise), 0) / (self.weight + self.held_out_weight)
                means[j], frequency[j] = np.zeros(len(table)), frequency[j] or 1.0
        frequency[[j for j in cells if j not in terms]] = 0
        return replace(
            model,
            description=replace(model.description, learners=LearnerList(tuple(names), tuple(learners))),
            predictors=Predictors(problem.for_model(self.fit.start), dict(sorted(terms.items())), self.fit.s),
            importance=Importance.of(reduction, frequency),
            training_summary=replace(model.training_summary, means=means),
        )

    def _terms(self) -> tuple[list[str], list[Learner], dict[Variables, np.ndarray]]:
        """The names and the learners of all terms, and the coefficients of the curves and pairs.

        New terms come last, and are given their positions.
        """
        description, problem = self.model.description, self.problem
        names, learners = list(description.names), list(map(description.learner, description.positions))
        tables = {term: problem.for_model(effect) for term, effect in self.fit.effects.items()}
        slopes = tables.pop(LINES, np.zeros((1, problem.size(LINES))))
        for term in sorted(tables, key=len):
            if len(term) == 1:
                learner, tables[term] = curve_with_line(problem, term[0], tables[term], slopes)
            else:
                learner = problem.pair_learner(term)
            if term in self.positions:
                learners[self.positions[term]] = learner
                continue
            self.positions[term] = len(names)
            names.append(unused_name(":".join(list(problem.variables)[j] for j in term), names))
            learners.append(learner)
        return names, learners, tables
