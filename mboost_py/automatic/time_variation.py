"""The last stage for a Cox model: effects that vary in time, beside curves and pairs that stay as they are.

A score test names the variable whose effect drifts most. Each fold fits that drift on episodes, in Newton steps whose
penalty falls, and it stays if the held-out rows clearly gain. Then the next variable is sought.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.names import unused_name
from ..data.values import Factor, Value
from ..engines.episodes import Episodes
from ..families.cox import CoxPH
from ..families.family import NO_NUISANCE, weighted_quantile
from ..families.risk_sets import RiskSets, Times
from ..learners.cells import Cells, ScoredBins
from ..learners.learner import Linear
from ..learners.lists import LearnerList
from ..learners.time_varying import TimeSplines, TimeVarying
from ..linalg.smoothing import Penalty
from ..model.history import Importance
from ..model.model import Model
from ..model.prediction import Prediction
from ..model.predictors import Term
from ..special import chdtrc
from .binning import BinnedVariables
from .ensemble import Ensemble
from .method import AutomaticMethod

_MOST_TERMS = 5
_FEWEST_EVENTS = 30
_SCREENING_LEVEL = 0.01  # for all variables together. Folds share any drift that chance has put into the table
_LEAST_GAIN = 2  # standard errors
_PENALTIES = 30 / 2.0 ** np.arange(14)  # relative to the information
_MOST_LEVELS = 12  # the rarer ones vary together
_MOST_SHOWN = 6


def may_vary(model: Model) -> bool:
    """Whether it is a Cox model that searches for its interactions, and has events enough to compare early and late."""
    description, training = model.description, model.needs_rows("autoboost")
    method, y = description.method, training.outcome.y
    assert isinstance(method, AutomaticMethod)
    if not isinstance(description.family, CoxPH) or method.pairs is not None or not method.most_pairs:
        return False
    events = training.weights * y.event
    return bool(max(events.sum(), np.count_nonzero(events)) >= _FEWEST_EVENTS and np.ptp(y.exit[events > 0]))


def with_time_variation(model: Model, ensemble: Ensemble, held_out_predictor: np.ndarray) -> Model:
    """The model with a term tv(x) for each variable whose effect the held-out rows want to vary in time."""
    recipe, binned = model.description.recipe, ensemble.problem.binned
    follow_up = _FollowUp.of(ensemble.problem.outcome.y, ensemble.problem.w)
    candidates = [
        _Candidate(follow_up, j, binned.codes[j], scores, varying)
        for j in ensemble.problem.pairable
        if len(columns := recipe.columns([binned.axes[j].key])) == 1 and columns[0] not in recipe.calendar
        for scores, varying in _scores(binned, j)
    ]
    level, kept = _SCREENING_LEVEL / max(len(candidates), 1), list[_Variation]()
    # Until an effect varies, the test needs no episodes, which are several times as many as the subjects.
    sets, subjects, f = RiskSets(follow_up.y, follow_up.w), np.arange(len(follow_up.w)), held_out_predictor
    while candidates and len(kept) < _MOST_TERMS:
        moments = _moments(sets, f, subjects, follow_up)
        p_values = [candidate.p_value(moments) for candidate in candidates]
        if not min(p_values) < level:
            break
        sets, subjects = follow_up.sets, follow_up.episodes.subjects
        f = held_out_predictor[subjects] + sum(variation.effect for variation in kept)
        if not (found := _fitted(candidates[np.argmin(p_values)], ensemble, f)):
            break
        kept.append(found)
        f = f + found.effect
        candidates = [candidate for candidate in candidates if candidate.variable != found.candidate.variable]
    return _with_terms(model, ensemble, follow_up, kept) if kept else model


@dataclass(frozen=True, eq=False)
class _FollowUp:
    """The response and its weights, with the splines in time, and as episodes."""

    y: Times
    w: np.ndarray
    time: TimeSplines  # with a constant as the first spline
    dispersion: float  # by which unequal weights widen a score's variance

    @classmethod
    def of(cls, y: Times, w: np.ndarray) -> "_FollowUp":
        events = w * y.event > 0
        time = TimeSplines.of(y.exit[events], w[events])
        with_constant = np.c_[np.ones(len(time.times)), time.splines]
        time = time._replace(splines=with_constant, roughness=np.pad(time.roughness, (1, 0)))
        return cls(y, w, time, 1.0 if y.counts_cases else np.average(w[events], weights=w[events]))

    @cached_property
    def episodes(self) -> Episodes:
        return Episodes.of(self.y, self.time.cuts)

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets(self.episodes.y, self.w[self.episodes.subjects])


def _moments(sets: RiskSets, f: np.ndarray, subjects: np.ndarray, follow_up: _FollowUp) -> list[np.ndarray]:
    """Five sums over each subject's follow-up, in which k is the number of the interval.

    They are of its observed less its expected events times 1 and k, and of its expected events times 1, k and k^2.
    """
    sums, cuts = sets.at(f), follow_up.time.cuts
    expected = [sets.shared_out(sums, np.searchsorted(cuts, sets.term_times) ** power) for power in range(3)]
    observed = [sets.times.event * np.searchsorted(cuts, sets.times.exit) ** power for power in range(2)]
    parts = [observed[0] - expected[0], observed[1] - expected[1], *expected]
    return [np.bincount(subjects, sets.w * part, len(follow_up.w)) for part in parts]


@dataclass(frozen=True, eq=False)
class _Candidate:
    """The scores of a variable's bins, whose effects may vary in time."""

    follow_up: _FollowUp
    variable: int
    codes: np.ndarray  # the bin of each subject
    scores: np.ndarray  # a row for each bin
    varying: int  # so many of the first scores vary, and the others have only the constant

    def p_value(self, moments: list[np.ndarray]) -> float:
        """That of the score test for a trend over the intervals, which allows for any error in the average effect."""
        x = np.c_[np.ones(len(self.scores)), self.scores[:, : self.varying]]  # the constant stands for the baseline
        by_bin = [np.bincount(self.codes, moment, len(x)) for moment in moments]
        score = np.r_[by_bin[0] @ x, by_bin[1] @ x]
        average, mixed, trend = (x.T * expected @ x for expected in by_bin[2:])
        information = np.block([[average, mixed], [mixed, trend]])
        others, own = slice(-self.varying), slice(-self.varying, None)
        explained = information[own, others] @ np.linalg.pinv(information[others, others], 1e-10, hermitian=True)
        values, vectors = np.linalg.eigh(information[own, own] - explained @ information[others, own])
        informed = values > 1e-8 * average[0, 0]
        parts = (score[own] - explained @ score[others]) @ vectors[:, informed]
        statistic = np.sum(parts**2 / values[informed]) / self.follow_up.dispersion
        return float(chdtrc(informed.sum(), statistic)) if informed.any() else 1.0

    def sums(self, observed: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each interval's score and information, from the weighted events of the episodes.

        One mean stands in for those of an interval's risk sets, so the information errs on the high side.
        """
        episodes, shape = self.follow_up.episodes, (len(self.follow_up.time.times), len(self.scores))
        cells = episodes.intervals * shape[1] + self.codes[episodes.subjects]
        events, due = (np.bincount(cells, each, np.prod(shape)).reshape(shape) for each in (observed, expected))
        centred = self.scores - (due @ self.scores / due.sum(axis=1, keepdims=True).clip(1e-300))[:, None]
        return (events - due) @ self.scores, (centred * due[:, :, None]).transpose(0, 2, 1) @ centred

    def effect(self, coefficients: np.ndarray) -> np.ndarray:
        """What these coefficients add to each episode."""
        episodes = self.follow_up.episodes
        table = self.scores @ coefficients.reshape(self.scores.shape[1], -1) @ self.follow_up.time.splines.T
        return table[self.codes[episodes.subjects], episodes.intervals]

    @property
    def roughness(self) -> np.ndarray:
        return np.kron(np.eye(self.scores.shape[1]), self.follow_up.time.roughness)


@dataclass(frozen=True, eq=False)
class _Variation:
    """A candidate that stays, with the folds' average coefficients."""

    candidate: _Candidate
    coefficients: np.ndarray
    gain: float  # in the held-out loss

    @property
    def effect(self) -> np.ndarray:
        return self.candidate.effect(self.coefficients)


def _scores(binned: BinnedVariables, j: int) -> Iterator[tuple[np.ndarray, int]]:
    """Centred and bounded functions on a variable's bins, which are 0 at a gap, and how many of them may vary.

    Ordered bins have powers of their position, of which one or two vary. Others have the indicators of their levels.
    """
    weights, position = binned.weights[j][:-1], binned.positions[j]
    if np.count_nonzero(weights) < 2:
        return
    if position is None:
        rank = np.argsort(np.argsort(-weights, kind="stable")).clip(max=_MOST_LEVELS)
        columns, counts = np.eye(rank.max() + 1)[rank], [rank.max() + 1]
    else:
        line = position - np.average(position, weights=weights)
        columns, counts = np.c_[line, 2 * line**2, 4 * line**3][:, : len(weights) - 1], [1, 2][: len(weights) - 1]
    scores = np.pad(columns - np.average(columns, axis=0, weights=weights), ((0, 1), (0, 0)))
    yield from ((scores, count) for count in counts)


def _fitted(candidate: _Candidate, ensemble: Ensemble, f: np.ndarray) -> _Variation | None:
    """The candidate at the penalty that the held-out rows choose, or None if they gain too little."""
    folds = ensemble.fold_models
    paths = ensemble.by_fold([(_path, candidate, f, fold.w, fold.held_out) for fold in folds])
    coefficients, risks = (np.array(part) for part in zip(*paths, strict=True))
    risks = np.where(np.isfinite(risks), risks, np.inf)
    falls = risks[ensemble.validation_folds, 0] - ensemble.nested_risks(risks.T)
    if not (best := risks.sum(axis=0).argmin()) or not ensemble.is_clear(falls, _LEAST_GAIN):
        return None
    gain = falls.sum() / sum(fold.held_out.sum() for fold in folds[ensemble.validation_folds])
    return _Variation(candidate, coefficients[: len(ensemble.averaged.fold_models), best].mean(axis=0), gain)


def _path(
    _: object, candidate: _Candidate, f: np.ndarray, w: np.ndarray, held_out: np.ndarray
) -> tuple[list[np.ndarray], list[float]]:
    """A fold's coefficients and held-out risk at the start, and after a Newton step under each penalty.

    The curve of a value whose subjects fail early is that of the early intervals. So a variation that averages 0 would
    spoil it. The constants make up for that: they keep the score of the average effect at what the curve left it.
    """
    episodes, splines, roughness = candidate.follow_up.episodes, candidate.follow_up.time.splines, candidate.roughness
    w = w[episodes.subjects]
    sets, risk = RiskSets(episodes.y, w), CoxPH().held_out(episodes.y, w, held_out[episodes.subjects])
    path, risks, link = [np.zeros(len(roughness))], [risk(f, NO_NUISANCE)], f
    column, spline = np.divmod(np.arange(len(roughness)), splines.shape[1])
    free = np.flatnonzero((column < candidate.varying) | (spline == 0))
    varies = (column < candidate.varying) & (spline > 0)
    left = candidate.sums(w * episodes.y.event, w * sets.at(f).expected)[0].sum(axis=0)[column] * (spline == 0)
    for relative in _PENALTIES:
        score, information = candidate.sums(w * episodes.y.event, w * sets.at(link).expected)
        hessian = np.einsum("kab,ks,kt->asbt", information, splines, splines).reshape(roughness.shape)
        penalty = roughness * (relative * (hessian.diagonal() @ varies) / (roughness.diagonal() @ varies))
        gradient = (score.T @ splines).ravel() - left - penalty @ path[-1]
        step = np.zeros(len(gradient))
        step[free] = np.linalg.lstsq((hessian + penalty)[np.ix_(free, free)], gradient[free], rcond=1e-10)[0]
        # Where a level has no events in an interval, a full step could overshoot without bound.
        path.append(path[-1] + step / max(1, np.abs(candidate.effect(step)).max()))
        link = f + candidate.effect(path[-1])
        risks.append(risk(link, NO_NUISANCE))
    return path, risks


def _with_terms(model: Model, ensemble: Ensemble, follow_up: _FollowUp, kept: list[_Variation]) -> Model:
    """The model with these terms after its other learners, with their importance, and with its new held-out loss."""
    description, old, w = model.description, model.description.learners, ensemble.problem.w
    assert isinstance(old, LearnerList) and model.held_out_loss is not None
    names, terms, time = list(old.names), [], follow_up.time
    for variation in kept:
        candidate = variation.candidate
        axis = ensemble.problem.binned.axes[candidate.variable]
        (column,) = description.recipe.columns([axis.key])
        shown = _representative_values(model.needs_rows("autoboost").rows.table.columns[column], w)
        basis = TimeVarying(ScoredBins(Cells((axis,)), candidate.scores, shown), time.cuts, time.times, time.splines)
        learner = Linear(basis, Penalty(candidate.roughness, 0, basis.width))
        terms.append(Term(learner, ([(1.0, variation.coefficients)],)))
        names.append(unused_name(f"tv({axis.key})", names))

    f = Prediction(model).link()[0][follow_up.episodes.subjects] + sum(variation.effect for variation in kept)
    rises = np.array([follow_up.sets.at(f - variation.effect).risk for variation in kept]) - follow_up.sets.at(f).risk
    reduction = np.r_[model.importance.reduction, rises.clip(0) / w.sum()]
    loss = model.held_out_loss - sum(variation.gain for variation in kept)
    notes = {"Held-out loss": f"{description.notes['Held-out loss']}, {loss:.5g} (varying in time)"}
    # The mandatory columns come after all learners, and so move up.
    placed = {j + len(kept) * (j >= len(old)): term for j, term in model.predictors.terms.items()}
    placed |= dict(enumerate(terms, len(old)))
    learners = LearnerList(tuple(names), (*old.learners, *(term.learner for term in terms)))
    return replace(
        model,
        description=replace(description, learners=learners).noting(notes),
        predictors=replace(model.predictors, terms=dict(sorted(placed.items()))),
        importance=Importance.of(reduction, np.r_[model.importance.frequency, np.ones(len(kept))]),
        held_out_loss=float(loss),
    )


def _representative_values(column: Value, w: np.ndarray) -> Value:
    """The values at which to show a column: its commonest levels, its few numbers, or a low, middle and high one."""
    if isinstance(column, Factor):
        weights = np.bincount(column.codes + 1, w)[1:]
        commonest = np.argsort(-weights, kind="stable")[: min(_MOST_SHOWN, np.count_nonzero(weights))]
        return replace(column, codes=np.sort(commonest).astype(np.int32)).trimmed()
    seen = np.isfinite(column) & (w > 0)
    x, w = column[seen], w[seen]
    if len(distinct := np.unique(x)) <= _MOST_SHOWN:
        return distinct
    quantiles = np.unique([weighted_quantile(w, x, share) for share in (0.1, 0.5, 0.9)])
    return quantiles if len(quantiles) > 1 else np.union1d(quantiles, distinct[[0, -1]])
