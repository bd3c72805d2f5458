"""What all edits share: turning a fitted model into an edited one, and exchanging its terms."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..families.abilities import SurvivalCurves
from ..inspection.survival import baseline_of
from ..learners.lists import LearnerList, ParameterLearners
from ..model.description import Description
from ..model.history import Importance
from ..model.model import Model
from ..model.prediction import term_mean
from ..model.predictors import Term


class Replacement(NamedTuple):
    """A term that takes the place of those at some positions, and inherits their means and their importance."""

    positions: Sequence[int]
    name: str
    term: Term | None  # None if it contributes nothing


def editable(model: Model) -> Model:
    """The same predictions, without what only holds for the fit, and with all that an edit must not move fixed."""
    description, summary = model.description, model.training_summary
    description.require_constant_effects("An edit")
    with np.errstate(all="ignore"):
        means = {j: term_mean(model, j) for j in model.predictors.terms}
        baseline = baseline_of(model) if isinstance(description.family, SurvivalCurves) else None
    notes = {name: text for name, text in description.notes.items() if name != "Held-out loss"}
    unranked = (0, len(description.learners) - len(model.importance.frequency))
    return replace(
        model,
        description=replace(description, method=description.method.for_edits(), notes=notes, tuning=None),
        importance=Importance.of(
            np.pad(model.importance.reduction, unranked), np.pad(model.importance.frequency, unranked)
        ),
        history=None,
        training_summary=replace(summary, means=means, baseline=baseline, dispersion=None),
        held_out_loss=None,
    )


def noted(model: Model, sentence: str) -> Model:
    """The model with one more entry in its list of edits."""
    return replace(model, edits=(*model.edits, sentence))


def with_start_moved(model: Model, shift: np.ndarray) -> Model:
    """The model with a constant added to each predictor."""
    return replace(model, predictors=replace(model.predictors, start=model.predictors.start + shift))


def own_name(description: Description, j: int) -> str:
    """The name of a term, without that of its parameter."""
    return description.names[j].partition(": ")[2] if description.parameters else description.names[j]


def with_terms(model: Model, replacements: Sequence[Replacement]) -> Model:
    """An `editable` model with some of its terms exchanged. Its learners become a plain list, whatever they were."""
    description, terms, summary = model.description, model.predictors.terms, model.training_summary
    # The intercept of a model matrix goes into the start, since a list has no place for it.
    constants = [
        j for j in range(len(description.learners)) if description.learners.are_columns and not description.inputs(j)
    ]
    gone = {*constants, *(j for each in replacements for j in each.positions)}
    firsts = {min(each.positions): each for each in replacements}
    entries = [
        firsts.get(j) or Replacement([j], own_name(description, j), terms.get(j))
        for j in description.positions
        if j in firsts or not (j in gone or j in description.block_positions)
    ]
    block = [j for j in description.block_positions if j not in gone]
    origins = [entry.positions for entry in entries] + [[j] for j in block]
    own_terms = [entry.term for entry in entries] + [terms.get(j) for j in block]
    active = {j: term for j, term in enumerate(own_terms) if term}
    unchanged = {old[0]: j for j, old in enumerate(origins) if old[0] not in gone}

    def inherited(values: np.ndarray) -> np.ndarray:
        padded = np.pad(values, (0, len(description.block)))
        return np.array([padded[list(entry.positions)].sum() for entry in entries])

    no_mean = np.zeros(model.predictors.count)
    return replace(
        model,
        description=replace(
            description,
            learners=_listed(description, entries),
            block=description.block.subset([j - len(description.learners) for j in block]),
        ),
        predictors=replace(
            model.predictors,
            start=model.predictors.start + sum(summary.means.get(j, no_mean) for j in constants),
            terms=active,
        ),
        importance=Importance.of(
            inherited(model.importance.reduction), inherited(model.importance.frequency).clip(0, 1)
        ),
        training_summary=replace(
            summary,
            means={j: np.sum([summary.means.get(old, no_mean) for old in origins[j]], axis=0) for j in active},
            dependence={
                (unchanged[j], varied, n): values
                for (j, varied, n), values in summary.dependence.items()
                if j in unchanged
            },
        ),
    )


def _listed(description: Description, entries: Sequence[Replacement]) -> LearnerList | ParameterLearners:
    """The learners of these entries, by parameter if the model has several."""

    def listed(own: Sequence[Replacement]) -> LearnerList:
        learners = (term.learner if term else description.learner(positions[0]) for positions, _, term in own)
        return LearnerList(tuple(entry.name for entry in own), tuple(learners))

    if not isinstance(pool := description.learners, ParameterLearners):
        return listed(entries)
    parts = ([entry for entry in entries if pool.owners[entry.positions[0]] == k] for k in range(len(pool.parts)))
    return replace(pool, parts=tuple(map(listed, parts)))
