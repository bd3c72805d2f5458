"""The whole recipe of autoboost, for given weights: folds, curves, pairs, and their average as one model."""

from dataclasses import replace

import numpy as np

from ..data.values import Factor
from ..engines.sweeps.ground import Ground, SweepProblem
from ..engines.sweeps.member import Snapshot
from ..engines.sweeps.purity import Tables, pure_tables
from ..errors import DataError
from ..families.abilities import ShiftInvariant
from ..families.family import as_columns
from ..learners.cells import binned_learner
from ..learners.learner import Learner, Update
from ..learners.lists import LearnerList
from ..model.additive import Term
from ..model.averaged import AutoFit, Report
from ..model.description import Description
from ..model.methods import Automatic
from ..model.prediction import Predictor
from ..model.training import Training
from ..runtime import progress_bar
from .ensemble import Ensemble
from .folds import Folds
from .sampler import Sampler
from .workers import Workers

FEWEST_ROWS = 10
_LEAST_SHARE = 0.0005  # of the pairs' variance. Ten times as much already costs accuracy


def averaged(description: Description, training: Training, w: np.ndarray, workers: Workers) -> AutoFit:
    """Any pairs that the description has are dropped, and searched for again."""
    method, problem = description.method, training.problem
    assert isinstance(method, Automatic) and isinstance(problem, SweepProblem)
    folds, repeats = _folds(training, w, np.random.default_rng(method.seed))
    with np.errstate(all="ignore"), progress_bar(3, "stage", workers.progress) as tick:
        description.family.weighted(training.outcome.y, w)  # its errors are about the data, not about a fold
        ground = Ground(problem, w, method.monotone)
        ensemble = Ensemble.of(ground, folds, repeats, replace(workers, progress=False))
        stages = [ensemble.grown()]
        tick(1)
        if method.most_pairs:
            place = {name: j for j, name in enumerate(ground.variables)}
            given = (
                None
                if method.pairs is None
                else np.array([sorted(map(place.__getitem__, pair)) for pair in method.pairs])
            )
            stages += ensemble.with_pairs(stages[0], given, method.most_pairs, tick)
    snapshots = stages[-1].later
    tables = pure_tables(ground, snapshots, _LEAST_SHARE if method.pairs is None else 0.0)
    terms, frequencies = _terms(description, ground, tables, snapshots, method.most_pairs)
    start = np.mean([member.start for member in ensemble.members]) + tables.level
    held_out = sum(member.held_out.sum() for member in ensemble.members)
    risk = [stages[0].first.sum(), stages[0].risks.sum(), *(stage.risks.sum() for stage in stages[1:][-1:])]
    sweeps = sum(stage.sweeps for stage in stages)
    fit = AutoFit(
        replace(description, learners=LearnerList(tuple(terms), tuple(term.learner for term in terms.values()))),
        0 * start if isinstance(description.family, ShiftInvariant) else start,
        {j: term.updates for j, term in enumerate(terms.values()) if any(term.updates)},
        np.mean([snapshot.nuisance for snapshot in snapshots], axis=0),
        Report(tuple(float(each / held_out) for each in risk), sweeps, len(folds), np.zeros(len(terms)), frequencies),
        training,
    )
    with np.errstate(all="ignore"):
        return _measured(fit, training, w)


def _folds(training: Training, w: np.ndarray, rng: np.random.Generator) -> tuple[Folds, int]:
    """Small tables get repeated folds, since averaging helps them most, and large ones fewer."""
    rows, codes = training.rows, training.outcome.codes
    n = np.count_nonzero(w)
    if n < FEWEST_ROWS:
        raise DataError(f"autoboost needs at least {FEWEST_ROWS} rows to tune itself, but has {n}. Use glmboost.")
    classes = None if codes is None else Factor(codes.astype(np.int32), tuple(range(codes.max() + 1)))
    sampler = Sampler(w, rows.groups, rows.strata or classes)
    repeats = 3 if n < 500 else 2 if n < 2000 else 1
    count = max(2, min(8 if n <= 200_000 else 4, sampler.count))
    samples = np.vstack([sampler.draw("kfold", count, rng) for _ in range(repeats)])
    if codes is not None and rows.groups is None:  # the only row of its class cannot be spared
        alone = np.bincount(codes, w > 0)[codes] == 1
        samples[:, alone] = w[alone]
    return Folds(samples, w), repeats


def _terms(
    description: Description, ground: Ground, tables: Tables, snapshots: list[Snapshot], most_pairs: int
) -> tuple[dict[str, Term], np.ndarray]:
    """By name: those of the formula in its order, and then the pairs. With the share of the folds that have each."""

    def of_table(learner: Learner, table: np.ndarray) -> Term:
        return Term(learner, tuple([(1.0, row.ravel())] if table.any() else [] for row in table))

    axes, names = ground.binned.axes, list(ground.variables)
    terms = {
        name: of_table(binned_learner(axis), curve)
        for name, axis, curve in zip(names, axes, tables.curves, strict=True)
    }
    for j, (name, learner) in enumerate(ground.written.items()):
        updates: list[list[Update]] = [
            [(length / len(snapshots), params) for snapshot in snapshots for length, params in snapshot.updates[j][k]]
            for k in range(len(tables.level))
        ]
        terms[name] = Term.of(learner, updates)
    terms = {name: terms[name] for name in description.learners.names if name in terms}
    frequencies = [float(any(term.updates)) for term in terms.values()]
    for pair, table in list(tables.pairs.items())[:most_pairs]:
        name = ":".join(names[j] for j in pair)
        while name in terms:
            name += "_"
        terms[name] = of_table(binned_learner(*(axes[j].merged(ground.groups[j]) for j in pair)), table)
        frequencies.append(tables.frequencies[pair])
    return terms, np.array(frequencies)


def _measured(fit: AutoFit, training: Training, w: np.ndarray) -> AutoFit:
    """With the nuisance parameters that suit the average, and each term's importance."""
    family, predictor = fit.description.family, Predictor(fit.model)
    y, f, s = family.weighted(training.outcome.y, w), predictor.link(), fit.nuisance
    if len(s):
        s = family.next_nuisance(y, as_columns(f), w, s)
    risk, rises = family.risk(y, as_columns(f), w, s), np.zeros(len(fit.description.learners))
    for j in fit.active:
        (effect,) = predictor.terms([j])
        flat = f - effect + np.average(effect, axis=1, weights=w, keepdims=True)
        rises[j] = np.nan_to_num(family.risk(y, as_columns(flat), w, s) - risk) / w.sum()
    return replace(fit, nuisance=s, report=replace(fit.report, reductions=rises.clip(0)))
