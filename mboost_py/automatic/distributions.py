"""autoboost for a whole distribution: the recipe runs for one parameter at a time.

The other parameters are held at what the folds predict for rows that they have not seen. So the scale is fitted to
errors of the size that new rows have, and not to training residuals, which are too small.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..engines.problem import ProgressCallback
from ..errors import DataError
from ..families.distributions.conditional import ConditionalLoss
from ..families.distributions.starts import joint_starts
from ..families.family import weighted_mean
from ..learners.lists import LearnerList, ParameterLearners
from ..model.history import Importance
from ..model.joint import JointDescription
from ..model.model import Model
from ..model.predictors import Predictors, Term
from ..model.rows import Rows
from ..model.training import Training
from ..resampling.balanced import BalancedSampler
from ..resampling.procedures import IN_TURN, reweighted
from ..resampling.workers import Workers
from ..runtime import progress_bar
from .averaging import Averaging, with_importance
from .binned_problem import AutomaticProblem
from .stages import Average, average
from .trend import rising_with_time

_CLOSE = 0.05  # in the mean log score. Rough fits favour heavy tails by up to about this much


class DistributionFit:
    """The fit of one family, as it grows. `f` has the held-out predictor of each parameter."""

    def __init__(self, description: JointDescription, training: Training, workers: Workers) -> None:
        assert isinstance(training.problem, AutomaticProblem)
        self.description, self.training, self.problem = description, training, training.problem
        self.family, self.y, self.w = description.family, training.outcome.y, training.weights
        self.sampler, self.workers = BalancedSampler.of(description, training), replace(workers, progress=False)
        self.validation_weights = self.w  # the weights of the rows whose held-out loss decides
        if self.sampler.forward:
            self.validation_weights = np.sum([held_out for _, held_out in self.sampler.forward], axis=0)
        self.averages: dict[int, Average] = {}
        self.f = np.array(training.rows.offset)
        self.start = np.zeros(len(self.f))
        self.main = range(len(self.f))[:2]  # as a rule, location and scale
        self._fit_constants()
        self.constant_loss = self.loss

    @property
    def loss(self) -> float:
        """The mean log score of the held-out predictions."""
        loss = weighted_mean(self.validation_weights, self._losses())
        return loss if np.isfinite(loss) else np.inf

    def fit(self, parameters: Iterable[int], rough: bool = False) -> None:
        """Fit these parameters in turn, each from the start."""
        for k in parameters:
            family, offset = ConditionalLoss(self.family, k), self.training.rows.offset[k]
            problem = replace(self.problem, family=family, outcome=family.given(self.y, self.f.copy()), offset=offset)
            if k:
                problem = replace(problem, learners=self._without_time())
            if not problem.learners:
                continue
            fit = average(self.description.parameters[k], problem, self.w, self.sampler, self.workers, rough)
            self.averages[k], self.f[k], self.start[k] = fit, fit.held_out_predictor()[0], fit.start[0]
            self._fit_constants()

    def fit_in_full(self) -> None:
        """Fit the first two parameters again, the first with the rough scale as its weights.

        Where the signal is very many scales, heavy tails take the rows for outliers. The scale then starts constant.
        """
        rough_loss = self.loss
        self.fit(self.main)
        if self.loss > rough_loss + _CLOSE / 2:
            self.averages.clear()
            self._fit_constants()
            self.fit(self.main)

    def fit_shape(self, k: int) -> None:
        """Give a further parameter terms, if they lower the held-out loss by a standard error."""
        before, f, start = self._losses(), self.f.copy(), self.start.copy()
        self.fit([k], rough=True)
        gains = (self.validation_weights * (before - self._losses()))[self.validation_weights > 0]
        if not gains.mean() > gains.std() / np.sqrt(len(gains)):
            self.f, self.start = f, start
            self.averages.pop(k, None)

    def model(self, notes: dict[str, str]) -> Model:
        """The model, in which each parameter has the formula's terms and its own pairs."""
        parts, terms, frequencies = [], [], []
        for k, part in enumerate(self.description.learners.parts):
            assert isinstance(part, LearnerList)
            if k in self.averages:
                own, shares = self.averages[k].terms, self.averages[k].frequencies.tolist()
            else:
                own = {name: Term(one, ([],)) for name, one in part.by_name().items()}
                shares = [0.0] * len(own)
            parts.append(LearnerList.of({name: term.learner for name, term in own.items()}))
            terms += [
                Term(term.learner, tuple(term.updates[0] if other == k else [] for other in range(len(self.f))))
                for term in own.values()
            ]
            frequencies += shares
        learners = ParameterLearners(self.family.parameters, tuple(parts))
        notes |= {"Held-out loss": f"{self.constant_loss:.5g} (constants), {self.loss:.5g} (all terms)"}
        model = Model(
            replace(self.description, learners=learners).noting(notes),
            Predictors(self.start, {j: term for j, term in enumerate(terms) if any(term.updates)}, np.empty(0)),
            Importance.of(np.zeros(len(terms)), np.array(frequencies)),
            training=self.training,
            held_out_loss=self.loss,
        )
        return with_importance(model, np.zeros(len(self.start)))

    def _without_time(self) -> LearnerList:
        """The terms of the parameters after the first. Errors grow within each forward fold, which is no trend."""
        ensemble, given = self.averages[0].ensemble, self.problem.learners
        times = {list(ensemble.problem.variables)[j] for j in rising_with_time(ensemble)}
        return given.subset([j for j, name in enumerate(given.names) if name not in times])

    def _losses(self) -> np.ndarray:
        return self.family.filled(self.y, self.f)[0]

    def _fit_constants(self) -> None:
        """Move the constant of every parameter but the first to where it suits the held-out predictions.

        A scale whose curves are uncertain must be a little larger than its training rows would have it.
        """
        given = np.where([k == 0 and k in self.averages for k in range(len(self.f))], 0.0, np.nan)
        bare = [k for k in range(len(self.f)) if k not in self.averages]
        self.f[bare], self.start[bare] = self.training.rows.offset[bare], 0.0
        constants = joint_starts(self.family, self.y, self.validation_weights, self.f, given)
        self.f += constants[:, None]
        self.start += constants


def best_distribution(candidates: Sequence[tuple[JointDescription, Training]], workers: Workers) -> Model:
    """The model of the family whose held-out log score is least.

    Each family gets rough terms for its first two parameters. The best one, and a close second, then fit both in full,
    as each depends on the other. The winner tries terms for its others.
    """
    fits, failures = [], []
    with np.errstate(all="ignore"), progress_bar(len(candidates) + 1, "family", workers.progress) as on_progress:
        for description, training in candidates:
            try:
                fit = DistributionFit(description, training, workers)
                fit.fit(fit.main, rough=True)
                fits.append(fit)
            except DataError as error:  # a likelihood without a maximum rules out that family alone
                failures.append(error)
            on_progress(1)
        if not fits:
            raise failures[0]
        fits.sort(key=lambda fit: fit.loss)
        finalists = [fit for fit in fits[:2] if fit.loss <= fits[0].loss + _CLOSE]
        for fit in finalists:
            fit.fit_in_full()
        fits[: len(finalists)] = sorted(finalists, key=lambda fit: fit.loss)
        best, scores = fits[0], ", ".join(f"{fit.family} {fit.loss:.5g}" for fit in fits)
        for k in range(2, len(best.f)):
            best.fit_shape(k)
        on_progress(1)
        return best.model({"Families, by held-out log score": scores} if len(candidates) > 1 else {})


class DistributionAveraging(Averaging):
    """The recipe for a distribution as a procedure. It keeps the family."""

    def refit(self, rows: Rows, rng: np.random.Generator, on_progress: ProgressCallback) -> Model:
        assert isinstance(self.model.description, JointDescription)
        return best_distribution([(self.model.description, reweighted(self.model, rows))], IN_TURN)
