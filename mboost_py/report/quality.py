"""How well a model predicts rows that it was not fitted to, as far as that is known."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..data.source import Source
from ..data.values import Factor, as_factor
from ..errors import BoostWarning
from ..families.abilities import SquaredError
from ..families.cox import FineGray
from ..families.votes import Votes
from ..formula.parser import parse_expression
from ..formula.refusals import interval_columns
from ..model.model import Model
from ..model.prediction import new_source
from ..resampling.candidates import Candidates
from ..resampling.tuning import Risks
from ..scoring.diagnostics import calibration
from ..scoring.observed_and_predicted import ClassPredictions
from ..scoring.scored_rows import TestRows, observed_and_predicted
from .axes import publishable
from .charts import Chart, draw_calibration
from .rounding import number, percent
from .wording import accuracy_sentence, event_name, is_survival, score_rows, score_sentences

_MOST_CLASSES = 24


@dataclass(frozen=True)
class Quality:
    """Sentences and scores on a model's accuracy."""

    is_held_out: bool
    sentences: list[str]
    caveat: str = ""
    scores: list[tuple[str, str, str]] = field(default_factory=list)


def quality_of(model: Model, test: TestRows, risks: Risks | None) -> Quality:
    """The accuracy on the test rows; or without any, the estimate that tuning has left."""
    if test.newdata is not None:
        return _on_test_rows(model, test)
    if model.edits:
        return Quality(False, ["It has not been tested on held-out rows since it was edited."])
    tuned = "The same rows helped to tune the model, so this may be slightly optimistic."
    if model.held_out_loss is not None:
        constant = float(model.description.notes["Held-out loss"].split()[0])
        how = "It was tested by cross-validation, in which each fit is evaluated on rows that it has not seen."
        return Quality(True, [how, *_loss_sentences(model, model.held_out_loss, constant)], tuned)
    if losses := _fold_losses(model, risks):
        how = "It was tested by resampling, in which each refit is evaluated on rows that it has not seen."
        return Quality(True, [how, *_loss_sentences(model, *losses)], tuned)
    if model.history and (risk := model.path.oob_risk) is not None:
        said = f"On the rows that were held out of the fit, its total loss fell from {number(risk[0], 4)} to "
        return Quality(True, [f"{said}{number(risk[-1], 4)}. The loss is a measure of error."], tuned)
    return Quality(False, ["It has not been tested on held-out rows, so this report cannot say how well it predicts."])


def calibration_charts(model: Model, test: TestRows) -> tuple[list[Chart], str]:
    """The charts of observed against predicted values, or else the reason why there are none."""
    if test.newdata is None and model.training is None:
        return [], "There is no chart, since the report was given no test rows and the model does not keep its own."
    if is_survival(model) and test.times is None:
        return [], "There is no chart, since that needs survival curves, and the times of the events."
    try:
        with warnings.catch_warnings(action="ignore", category=BoostWarning):  # the fit or the scores have said them
            tables, quantity = calibration(model, test)
    except ValueError as error:
        return [], f"There is no chart. {error}"
    charts, kind = [], str(model.description.predictor_names(0).name)
    only_title = f"For {event_name(model)}" if isinstance(model.description.family, FineGray) else ""
    for name, table in list(tables.items())[:_MOST_CLASSES]:
        bins = publishable(table)
        if len(bins):
            charts.append(Chart(f"{kind.capitalize()} {name}" if len(tables) > 1 else only_title))
            draw_calibration(charts[-1], bins, quantity)
    if len(tables) > _MOST_CLASSES:
        plural = "classes" if kind == "class" else kind + "s"
        return (
            charts,
            f"Only the first {_MOST_CLASSES} of {len(tables):,} {plural} are shown.",
        )
    return charts, "" if charts else "There is no chart, since there are too few rows."


def has_intervals(model: Model) -> bool:
    """Whether the times of the events are known only within intervals, so that there are no scores at a time."""
    description = model.description
    return bool(description.statuses and interval_columns(parse_expression(description.response)))


def _on_test_rows(model: Model, test: TestRows) -> Quality:
    scored = observed_and_predicted(model, test)
    scores, count = scored.scores(), len(scored.w)
    class_weights = scored.w @ scored.counts if isinstance(scored, ClassPredictions) else None
    sentences = score_sentences(model, scores, class_weights)
    source = new_source(test.newdata, model.description)
    weights = model.description.argument_for("weights", test.weights, source)
    weighted = f", weighted by {weights}" if isinstance(weights, str) else "" if weights is None else ", with weights"
    opening = f"It was tested on {count:,} held-out rows{weighted}."
    quality = Quality(True, [opening, *sentences], "", score_rows(scores))
    if model.training is None:
        return replace(
            quality, caveat="The model does not keep its own rows, so it was not checked that these are new."
        )
    if repeats := _training_rows_among(model, source):
        opening = (
            f"It was scored on {count:,} rows that are not held out: {repeats:,} of those given are training rows."
        )
        caveat = "A model does better on its own rows than on new ones, so these scores are too optimistic."
        return Quality(False, [opening, *sentences], caveat, quality.scores)
    if known := _rows_of_known_groups(model, source):
        caveat = f"{known:,} of these rows belong to groups that were in training, so new groups may do worse."
        return replace(quality, caveat=caveat)
    return quality


def _rows_of_known_groups(model: Model, source: Source) -> int:
    """The number of test rows whose group, such as a person, has training rows too."""
    name, rows = model.description.argument_for("groups", None, source), model.needs_rows("Comparing groups").rows
    if name is None or rows.groups is None:
        return 0
    known = rows.groups[rows.weights > 0].trimmed().levels
    return int(np.count_nonzero(as_factor(source.per_row("groups", name)).codes_in(known) >= 0))


def _training_rows_among(model: Model, source: Source) -> int:
    """The number of test rows that equal a training row, or 0 if chance explains it.

    Where values are coarse, new rows equal a training row about as often as training rows equal each other.
    """
    description, training = model.description, model.needs_rows("Comparing rows")
    used = [*description.recipe.columns([description.response]), *description.columns_of(description.positions)]
    names = [name for name in dict.fromkeys(used) if name in source and name in training.rows.dense.columns]
    old, new = np.zeros(training.rows.dense.n, np.uint64), np.zeros(source.n, np.uint64)
    for name in names:
        own, given = training.rows.dense.columns[name], source.read([name]).columns[name]
        if isinstance(own, Factor) and isinstance(given, Factor):
            old, new = _hashed(old, own.codes), _hashed(new, given.codes_in(own.levels))
        elif not isinstance(own, Factor) and not isinstance(given, Factor):
            old, new = _hashed(old, own), _hashed(new, given)
    old = old[training.weights > 0]
    repeats = int(np.isin(new, old).sum())
    chance = (pd.Series(old).duplicated(keep=False).sum() + 1) / (len(old) + 2)  # by Laplace's rule, so never 0
    is_same_table = len(old) == len(new) and np.array_equal(np.sort(old), np.sort(new))
    beyond_chance = repeats - chance * len(new) > 4 * np.sqrt(2 * chance * (1 - chance) * len(new)) + 0.02 * len(new)
    return repeats if is_same_table or beyond_chance else 0


def _hashed(before: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A hash of each row's values and of its hash so far. Single precision forgives a passage through a text file."""
    with np.errstate(over="ignore"):
        table = pd.DataFrame(values.astype(np.float32)).assign(before=before)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _fold_losses(model: Model, risks: Risks | None) -> tuple[float, float | None] | None:
    """The folds' mean loss at the model's steps and at none, if they were taken that far."""
    if risks is None or model.history is None:
        return None
    if isinstance(risks, Candidates):
        tried = dict(zip(map(tuple, risks.counts.tolist()), risks.risk.mean(axis=0), strict=True))
        own, start = tried.get(tuple(model.stop.counts or ())), tried.get((0,) * risks.counts.shape[1])
    else:
        by_step = dict(enumerate(risks.mean(axis=0)))
        own, start = by_step.get(len(model.path)), by_step[0]
    return None if own is None else (own, start)


def _class_weights(model: Model) -> np.ndarray | None:
    """The training weight of each class, if the model keeps its rows."""
    training = model.training
    if training is None or training.outcome.codes is None:
        return None
    return np.bincount(training.outcome.codes, training.weights)


def _loss_sentences(model: Model, loss: float, constant: float | None) -> list[str]:
    """What a held-out loss says, beside that of a model without terms."""
    family, other = model.description.family, "a model that gives every case the same prediction"
    if isinstance(family, Votes):
        return [accuracy_sentence(1 - loss, _class_weights(model))]
    if not constant:
        return [f"Its loss, a measure of error, was {number(loss, 4)}. Lower is better."]
    if isinstance(family, SquaredError):
        errors = f"Its typical error (root mean square) was {number(np.sqrt(loss))}"
        gain = [f"So it explains about {percent(1 - loss / constant)} of the variation."] if loss < constant else []
        return [f"{errors}, against {number(np.sqrt(constant))} for {other}.", *gain]
    conclusion = "Lower is better." if loss < constant else "So it is no better than that."
    if model.description.levels and 0 < loss < constant:  # other losses need not be 0 for a perfect model
        conclusion = f"That is {percent(1 - loss / constant)} less error."
    return [
        f"Its loss, a measure of error, was {number(loss, 4)}, against {number(constant, 4)} for {other}.",
        conclusion,
    ]
