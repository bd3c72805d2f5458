"""From the automatic model of a sample to that of all rows, in a few Newton steps on sums by cell.

A round trip gives G and H for the cells of every term. Each term is then swept alone, as far as the held-out rows gain.
Terms that are correlated would each make the same move, so the cross products of the moves share it out among them.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..automatic.fold_model import Snapshot
from ..automatic.method import AutomaticMethod
from ..automatic.purity import pure_tables
from ..automatic.summed_problem import SummedProblem, Variables
from ..automatic.sweep_kernels import SIDE
from ..errors import DataError
from ..families.abilities import SummedNuisance
from ..learners.cells import Cells, binned_learner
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
_STEP_GAIN, _PAIR_GAIN = 2.0, 12.0  # times the dispersion. Noise exceeds c with a chance below that of z > sqrt(c)
_PAIRED_VARIABLES = 32  # only those of largest effect are searched


def refined(model: Model, problem: SummedProblem, draw: Draw, partitions: Cluster) -> Model:
    """The model of a sample, with its curves and pairs fitted further on all rows, and any pairs that those show."""
    cluster = partitions.building([(BinnedShard.of, model, problem, draw, first) for first in draw.firsts])
    with cluster.holding(), np.errstate(all="ignore"):
        return _Refinement(model, problem, cluster).result()


def _coefficients(term: Term, width: int) -> np.ndarray:
    """A term's coefficients, with a row for each predictor."""
    return np.array([sum((length * params for length, params in own), np.zeros(width)) for own in term.updates])


class _Refinement:
    """A fit on partitions, as it grows."""

    def __init__(self, model: Model, problem: SummedProblem, cluster: Cluster) -> None:
        self.model, self.problem, self.cluster = model, problem, cluster
        self.rows, self.weight, self.held_out_weight = cluster.ask(binned_shard.counts)
        if not (self.weight and self.held_out_weight):
            raise DataError(
                "No part of the rows can be held out. Check the weights, and that there are several groups."
            )
        description, predictors = model.description, model.predictors
        place = {key: j for j, key in enumerate(problem.variables.values())}
        self.positions: dict[Variables, int] = {  # among the model's terms
            tuple(place[key] for key in basis.inputs): j
            for j in description.positions
            if isinstance(basis := description.basis(j), Cells | SlopedCells)
        }
        self.sloped = binned_shard.sloped_terms(model)
        effects = {}
        for term, j in self.positions.items():
            table = np.zeros((predictors.count, problem.size(term)))
            if j in predictors.terms and j not in self.sloped:
                table += _coefficients(predictors.terms[j], problem.size(term))
            effects[term] = problem.for_sweeps(table)
        self.fit = CellFit(problem.for_sweeps(predictors.start), effects, predictors.nuisance)
        self.risk = self._held_out_risk(self.fit)
        # Each class moves as if the others stood still. Together they go this much less far.
        self.damping = predictors.count / len(self.fit.start)

    def result(self) -> Model:
        """Run the stages, first with the sample's terms and then with more pairs, and return the model."""
        first_loss = self.risk / self.held_out_weight
        self._run_stage()
        if pairs := self._new_pairs():
            self.fit = self.fit._replace(effects={**self.fit.effects, **pairs})
            self._run_stage()
        loss = float(self.risk / self.held_out_weight)
        self._purify()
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
            before, moves = self.risk, self._moves(self.fit.effects)
            steps = {term: step for term, step, _ in moves if step.any()}
            self._take(self._shared_out(steps) if steps else {})
            if before - self.risk <= _NEGLIGIBLE * abs(before):
                break

    def _moves(
        self, terms: Iterable[Variables], least: float = _STEP_GAIN
    ) -> list[tuple[Variables, np.ndarray, float]]:
        """Each term's own move and its held-out gain, from one round trip. The constant's move is kept in `level`."""
        sizes, count = {term: self.problem.size(term) for term in terms}, len(self.fit.start)
        flat = self.cluster.ask(binned_shard.cell_sums, self.fit, sizes)
        squares, *by_term = np.split(flat, np.cumsum([count, *(4 * count * size for size in sizes.values())])[:-1])
        self.level, moves = np.zeros(count), []
        for term, own in zip(sizes, by_term, strict=True):
            step, total_gain = np.zeros((count, sizes[term])), 0.0
            for k, sums in enumerate(own.reshape(count, 2, 2, -1)):
                G, H = sums[0].sum(axis=1)
                if not (H > 0 and squares[k] > 0):
                    continue
                self.level[k] = G / H
                sums[:, 0] -= G / H * sums[:, 1]
                effect = self.fit.effects.get(term, step)[k]
                move, gain = self.problem.best_step(term, effect, sums, H / self.weight, squares[k] / H)
                if gain > least * squares[k] / H:
                    step[k], total_gain = move - move @ sums[0, 1] / H, total_gain + gain
            moves.append((term, step, total_gain))
        return moves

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
        self._settle_nuisance()
        self.risk = self._held_out_risk(self.fit)

    def _new_pairs(self) -> Effects:
        """The pairs by which the held-out rows gain beyond chance, with effects that are still 0."""
        method = self.model.description.method
        assert isinstance(method, AutomaticMethod)
        room = method.most_pairs - sum(len(term) == 2 for term in self.fit.effects)
        candidates = [pair for pair in self._candidates(method) if pair not in self.fit.effects]
        if not (room and candidates):
            return {}
        moves = sorted(self._moves(candidates, _PAIR_GAIN), key=lambda move: -move[2])[:room]
        return {pair: 0 * step for pair, step, gain in moves if gain > _NEGLIGIBLE * abs(self.risk)}

    def _candidates(self, method: AutomaticMethod) -> Iterator[Variables]:
        problem = self.problem
        if method.pairs is not None:
            names = list(problem.variables)
            return (tuple(sorted(map(names.index, pair))) for pair in method.pairs)
        by_effect = sorted(
            problem.pairable, key=lambda j: -(self.fit.effects[j,] ** 2 @ problem.binned.weights[j]).sum()
        )
        return combinations(sorted(by_effect[:_PAIRED_VARIABLES]), 2)

    def _purify(self) -> None:
        """Move the additive part of each pair into its curves, and centre those, under the weights of all rows."""
        problem, effects = self.problem, self.fit.effects
        sizes = {term: problem.size(term) for term in effects}
        flat = self.cluster.ask(binned_shard.cell_weights, sizes)
        problem.weigh(dict(zip(sizes, np.split(flat, np.cumsum(list(sizes.values()))[:-1]), strict=True)))
        pairs = [term for term in effects if len(term) == 2]
        curves = [effects[j,] for j in range(len(problem.variables))]
        padded = [np.pad(effects[pair], ((0, 0), (0, SIDE * SIDE - sizes[pair]))) for pair in pairs]
        none = np.empty(0)  # lines and mandatory columns
        whole = Snapshot(np.nan, np.hstack(curves + padded), np.array(pairs, np.int64), [], self.fit.s, none, none)
        tables = pure_tables(problem, [whole])
        pure: dict[Variables, np.ndarray] = {(j,): problem.for_sweeps(curve) for j, curve in enumerate(tables.curves)}
        pure |= {pair: table[0].reshape(len(table[0]), -1) for pair, table in tables.pairs.items()}
        self.fit = CellFit(self.fit.start + problem.for_sweeps(tables.level), pure, self.fit.s)

    def _level(self) -> None:
        """Move the constant by Newton's steps, until it is within a hundredth of a standard error of the best."""
        for _ in range(_LEVEL_STEPS):
            G, squares, H = self.cluster.ask(binned_shard.level_sums, self.fit).reshape(3, -1)
            if not (H > 0).all() or (1e-4 * squares >= G**2).all():
                break
            self.fit = self.fit._replace(start=self.fit.start + self.damping * G / H)
        self._settle_nuisance()

    def _settle_nuisance(self) -> None:
        if isinstance(family := self.problem.family, SummedNuisance) and len(self.fit.s):
            s = family.best_nuisance(
                lambda trial: self.cluster.ask(binned_shard.nuisance, self.fit._replace(s=trial)), self.fit.s
            )
            self.fit = self.fit._replace(s=s)

    def _held_out_risk(self, fit: CellFit) -> float:
        return float(self.cluster.ask(binned_shard.held_out_risk, fit)[0])

    def _as_model(self) -> Model:
        """The sample's model with the present tables, and with their importance in all rows."""
        model, problem, effects = self.model, self.problem, self.fit.effects
        names, learners = self._learners(effects)
        more = 0, len(names) - len(model.description.names)
        reduction, frequency = np.pad(model.importance.reduction, more), np.pad(model.importance.frequency, more)
        cells = set(self.positions.values())
        terms = {j: term for j, term in model.predictors.terms.items() if j in self.sloped or j not in cells}
        means = {j: model.training_summary.means[j] for j in terms}
        rises = dict(zip(effects, self.cluster.ask(binned_shard.rises, self.fit, list(effects)), strict=True))
        for term, j in self.positions.items():
            if j in self.sloped:
                table = np.pad(problem.for_model(effects[term]), ((0, 0), (0, 1)))
                table += _coefficients(terms[j], table.shape[1])
                terms[j] = Term(learners[j], tuple([(1.0, row)] for row in table))
                continue
            reduction[j] = max(np.nan_to_num(rises.get(term, 0.0)), 0) / (self.weight + self.held_out_weight)
            if term in effects and (table := problem.for_model(effects[term])).any():
                terms[j] = Term(learners[j], tuple([(1.0, row)] if row.any() else [] for row in table))
                means[j], frequency[j] = np.zeros(len(table)), frequency[j] or 1.0
            else:
                frequency[j] = 0
        return replace(
            model,
            description=replace(model.description, learners=LearnerList(tuple(names), tuple(learners))),
            predictors=Predictors(problem.for_model(self.fit.start), dict(sorted(terms.items())), self.fit.s),
            importance=Importance.of(reduction, frequency),
            training_summary=replace(model.training_summary, means=means),
        )

    def _learners(self, effects: Mapping[Variables, np.ndarray]) -> tuple[list[str], list]:
        """The names and the learners of all terms. New pairs come last, and are given their positions."""
        description, problem = self.model.description, self.problem
        names, learners = list(description.names), list(map(description.learner, description.positions))
        for pair in [term for term in effects if term not in self.positions]:
            name = ":".join(list(problem.variables)[j] for j in pair)
            while name in names:
                name += "_"
            self.positions[pair] = len(names)
            names.append(name)
            learners.append(binned_learner(*(problem.binned.axes[j].merged(problem.groups[j]) for j in pair)))
        return names, learners
