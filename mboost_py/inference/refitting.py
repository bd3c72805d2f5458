"""The refit behind `infer`: which terms of each predictor take part, and which kind of refit serves the family."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..data.values import Factor
from ..errors import DataError
from ..families.abilities import ShiftInvariant
from ..families.competing_risks import CompetingRisks
from ..families.continuous import QuantReg
from ..families.family import BaseFamily, Outcome
from ..inspection.parameters import split_by_parameter
from ..model.model import Model
from ..model.predictors import Predictors, Term
from ..resampling.workers import Workers
from .confounders import Selection, can_refit_all, needed_terms
from .likelihood import Likelihood, has_refit_likelihood
from .parts import required_linear
from .solutions import LikelihoodSolution, LossSolution, Solution
from .terms import are_too_many, evidence_of, refit_by_loss, refit_terms
from .time_varying import on_episodes
from .weights import RefitWeights


@dataclass(frozen=True, eq=False)
class RefittedPredictor:
    """One predictor of a model after the refit."""

    model: Model  # whose description has its terms
    solution: Solution
    k: int  # its place in the solution
    asked: Sequence[int]

    @property
    def left_out(self) -> list[str]:
        """The names of the model's terms that the refit does not adjust for."""
        description, refitted = self.model.description, self.solution.designs[self.k].spans
        return [description.names[j] for j in description.positions if j not in refitted and description.inputs(j)]


@dataclass(frozen=True, eq=False)
class Refitting:
    """What `infer` has been asked to do."""

    is_named: bool  # whether the user has named the terms to test
    groups: Factor | None
    rng: np.random.Generator
    workers: Workers

    def predictors(self, model: Model, asked: Sequence[int]) -> list[RefittedPredictor]:
        """Refit all predictors of a model. Each of several causes or quantiles is refitted by itself."""
        description, family = model.description, model.description.family
        if not description.method.fits_episodes:
            description.require_constant_effects("infer after autoboost")
        for j in () if description.learners.are_columns else description.positions:
            required_linear(description, j)  # selected or not, no term may be left out untested
        if description.causes:
            return [self._by_cause(model, k, asked) for k in range(len(description.causes))]
        if isinstance(family, QuantReg) and family.quantiles:
            outcome = replace(model.needs_rows("infer").outcome, predictors=1)
            alone = (_of_predictor(model, k, one, outcome) for k, one in enumerate(family.one_by_one()))
            return [refitted for own in alone for refitted in self._by_loss(own, asked)]
        if description.time_varying:
            model, subjects = on_episodes(model)
            groups = None if self.groups is None else self.groups[subjects]
            return [replace(self, groups=groups)._by_likelihood(model, Likelihood.of(model, subjects), asked)]
        if has_refit_likelihood(family):
            return [self._by_likelihood(model, Likelihood.of(model), asked)]
        if isinstance(family, ShiftInvariant):
            raise ValueError(f"infer does not support {family}, which compares pairs of rows. Use Binomial or CoxPH.")
        return self._by_loss(model, asked)

    def _by_cause(self, model: Model, k: int, asked: Sequence[int]) -> RefittedPredictor:
        own = _of_cause(model, k)
        return self._by_likelihood(own, replace(Likelihood.of(own), cause=model.description.causes[k]), asked)

    def _by_likelihood(self, model: Model, likelihood: Likelihood, asked: Sequence[int]) -> RefittedPredictor:
        terms = list(model.description.positions)
        data = "these data" if likelihood.cause is None else f"the {likelihood.events}"
        if not self._takes_all(model, len(asked), likelihood.weights.cases, likelihood.evidence, data):
            model.description.require_constant_effects("The double selection that infer needs for so many terms")
            selection = Selection.by_likelihood(model, likelihood)
            terms = needed_terms(model, asked, selection, self.groups, self.rng, self.workers)
        solution = LikelihoodSolution(refit_terms(model, likelihood, terms, asked), model.description, self.groups)
        return RefittedPredictor(model, solution, 0, asked)

    def _by_loss(self, model: Model, asked: Sequence[int]) -> list[RefittedPredictor]:
        count, cases = model.predictors.count, RefitWeights.of(model.needs_rows("infer").rows).cases
        models = model.parameters or [model]
        by_model = split_by_parameter(model, asked) if model.parameters else [asked]
        terms: list[Sequence[int]] = [own.description.positions for own in models]
        if not self._takes_all(model, len(asked), cases * len(models) / count, evidence_of(model)):
            selections = Selection.by_loss(model)
            terms = [
                needed_terms(own, wanted, selection, self.groups, self.rng, self.workers)
                for own, wanted, selection in zip(models, by_model, selections, strict=True)
            ]
        refit, copies = refit_by_loss(model, terms, by_model), count // len(models)
        if model.parameters and (drifting := refit.drifting[[bool(own) for own in by_model]]).any():
            name = [own.description.response for own, wanted in zip(models, by_model, strict=True) if wanted]
            raise DataError(
                f"Without shrinkage, an estimate for {name[drifting.argmax()]} is infinite: the data do not bound that "
                "parameter. Name terms of the others in which=, or use a simpler family."
            )
        solution = LossSolution(refit, [own.description for own in models] * copies, self.groups)
        pairs = enumerate(zip(models * copies, by_model * copies, strict=True))
        return [RefittedPredictor(own, solution, k, wanted) for k, (own, wanted) in pairs]

    def _takes_all(self, model: Model, asked: int, cases: float, evidence: float, data: str = "these data") -> bool:
        if not self.is_named and are_too_many(model.description, cases, evidence):
            raise DataError(
                f"The model has too many terms, {asked:,}, for {data} to test each. Name a few in which= "
                "that you chose beforehand, or use stabsel()."
            )
        return not self.is_named or can_refit_all(model, evidence)


def _of_cause(model: Model, k: int) -> Model:
    """The Cox model of the hazard of one cause."""
    family, y = model.description.family, model.needs_rows("infer").outcome.y
    assert isinstance(family, CompetingRisks)
    return _of_predictor(model, k, family.of_one_cause, Outcome(y.by_cause()[k]))


def _of_predictor(model: Model, k: int, family: BaseFamily, outcome: Outcome) -> Model:
    """Predictor k as a model of its own, for a loss that has a part for each predictor."""
    training, predictors = model.needs_rows("infer"), model.predictors
    terms = {j: Term(term.learner, (term.updates[k],)) for j, term in predictors.terms.items()}
    return replace(
        model,
        description=replace(model.description, family=family),
        predictors=Predictors(predictors.start[[k]], terms, predictors.nuisance),
        training=replace(training, outcome=outcome),
    )
