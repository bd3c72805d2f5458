"""Plain words for what a model predicts, and for its scores."""

import re
from collections.abc import Mapping

import numpy as np

from ..data.values import label
from ..families.abilities import SurvivalCurves
from ..families.continuous import ExpectReg
from ..families.cox import FineGray
from ..families.distributions.durations import Duration
from ..model.model import Model
from .rounding import number, percent

# The name of each score for a reader, and what it means.
SCORES = {
    "rmse": ("Root mean squared error", "The size of an error, with more weight on large ones. Lower is better."),
    "mae": ("Mean absolute error", "How far a prediction is off, on average. Lower is better."),
    "r2": (
        "R²",
        "The proportion of the variation explained. 1 is perfect, and 0 is no better than the average.",
    ),
    "deviance": ("Deviance", "A measure of error that suits this kind of outcome. Lower is better."),
    "balance": ("Balance", "The total of the outcomes over the total that was predicted. It should be near 1."),
    "gini": ("Gini index", "How well the predicted rates sort low outcomes from high. 0 is chance. Higher is better."),
    "pinball": ("Pinball loss", "The error of a predicted quantile. Lower is better."),
    "below": ("Share below", "The proportion of the outcomes that lie below their predicted quantile."),
    "accuracy": ("Accuracy", "The proportion of the cases whose predicted class is right."),
    "auc": ("AUC", "How often a case of a class is rated above a case outside it. 0.5 is chance, and 1 is perfect."),
    "brier": ("Brier score", "The mean squared error of the probabilities. Lower is better."),
    "log_loss": ("Log loss", "The error of the probabilities, which punishes confident mistakes. Lower is better."),
    "c_index": ("Concordance", "How often the model tells which of two cases has the event first. 0.5 is chance."),
    "c_uno": ("Uno's concordance", "The concordance, corrected for cases whose follow-up ended early."),
    "log_score": ("Log score", "How surprising the outcomes are to the model. Lower is better."),
    "crps": ("CRPS", "How far the predicted distribution lies from the outcome, in its units. Lower is better."),
    "coverage": ("Coverage", "The proportion of the outcomes within their predicted 90% range. It should be near 0.9."),
    "loss": ("Loss", "The measure of error that the model was fitted by. Lower is better."),
}
_OF_QUANTILES = {
    "pinball": "The error of the predicted quantiles, on average. Lower is better.",
    "coverage": "The proportion of the outcomes between the lowest and the highest of their predicted quantiles.",
}
_AUC_AT_A_TIME = "How often a case that has had the event by then is rated above one that has not. 0.5 is chance."


def is_survival(model: Model) -> bool:
    """Whether the response is a time until an event."""
    family = model.description.family
    return bool(family.ranks_times) or isinstance(family, SurvivalCurves | Duration)


def is_on_response_scale(model: Model) -> bool:
    """Whether the one predictor of a model is its prediction, with no link between them."""
    description, probe = model.description, np.array([-1.5, 0.5])
    if description.levels is not None or is_survival(model):
        return False
    with np.errstate(all="ignore"):
        return np.array_equal(description.family.mean(probe, model.predictors.nuisance), probe)


def event_name(model: Model) -> str:
    """What to call the event of a survival model. Among competing causes, it is named by its status."""
    family = model.description.family
    return f"the event with status “{label(family.cause)}”" if isinstance(family, FineGray) else "the event"


def expectile_of(model: Model) -> float | None:
    """The level of the expectile that a model predicts, unless that is the mean."""
    family = model.description.family
    return family.tau if isinstance(family, ExpectReg) and family.tau != 0.5 else None


def is_logical(model: Model) -> bool:
    """Whether the response is true or false, as a comparison is."""
    return list(map(label, model.description.levels or ())) == ["False", "True"]


def response_name(model: Model) -> str:
    """What a reader would call the response. That of classes is their column, without a factor() around it."""
    description = model.description
    if is_survival(model):
        return f"the time until {event_name(model) if isinstance(description.family, FineGray) else 'an event'}"
    match = re.fullmatch(r"(?:as\.)?(?:factor|ordered|C)\(([\w.]+)\)", description.response)
    return match[1] if match else description.response


def what_is_predicted(model: Model) -> str:
    """The words that complete "This model predicts"."""
    description = model.description
    family, response, levels = description.family, response_name(model), description.levels
    if description.causes:
        return f"how soon each of {len(description.causes)} competing events occurs, from {description.response}"
    if isinstance(family, FineGray):
        return (
            f"the probability of {event_name(model)} by a given time, where other events may come first and prevent "
            f"it. The times and events were recorded as {description.response}"
        )
    if is_survival(model):
        return f"how soon an event occurs, from times and events that were recorded as {description.response}"
    if model.parameters:
        names = ", ".join(part.description.response for part in model.parameters)
        return f"the whole distribution of {response}, and not only its average, through the parameters {names}"
    if levels is not None and len(levels) == 2:
        what = "the probability that" if family.has_probabilities else "whether"
        outcome = "true" if is_logical(model) else f"“{label(levels[1])}” and not “{label(levels[0])}”"
        return f"{what} {response} is {outcome}"
    if levels is not None:
        return f"which of {len(levels):,} classes {response} falls in"
    if family.quantiles:
        *shares, last = map(percent, family.quantiles)
        return f"the values that {response} stays below in {', '.join(shares)} and {last} of cases"
    if family.quantile is not None:
        return f"the value that {response} stays below in {percent(family.quantile)} of cases"
    if tau := expectile_of(model):
        return (
            f"the {tau:g} expectile of {response}, which lies {'above' if tau > 0.5 else 'below'} its mean. That is "
            f"an average in which the values above it have the weight {tau:g}, and those below it {1 - tau:g}"
        )
    return f"the expected value of {response} for a case" if family.has_mean else f"a score for {response}"


def scale_words(model: Model) -> str:
    """A sentence on what the effects of a model, or of one parameter, are measured in."""
    family = model.description.family
    logged = f"The effects are on a logarithmic scale. A number after × is the {family.ratio}."
    if model.description.causes:
        return f"A higher effect means a higher hazard of that cause. {logged}"
    if isinstance(family, FineGray):
        return f"A higher effect means a higher probability of {event_name(model)} by any given time. {logged}"
    if is_survival(model):
        direction = f"A higher effect means {'an earlier' if family.ranks_times > 0 else 'a later'} event."
        return direction if family.ratio is None else f"{direction} {logged}"
    if family.ratio is not None:
        return logged
    if model.predictors.count > 1 and not family.quantiles:
        return "The effects add to a score for each class. A higher score makes its class more likely."
    if is_on_response_scale(model):
        return f"The effects are in the units of {model.description.response}."
    return "The effects add to a score, which the model then turns into its prediction."


def accuracy_sentence(accuracy: float, class_weights: np.ndarray | None) -> str:
    """An accuracy beside that of always choosing the most common class, which is high if the others are rare."""
    said = f"It chose the right class in {percent(accuracy)} of cases"
    if class_weights is None:
        return f"{said}. Always choosing the most common class may do as well, and this report cannot check that."
    baseline = class_weights.max() / class_weights.sum()
    return f"{said}, against {percent(baseline)} for always choosing the most common class."


def score_sentences(model: Model, scores: Mapping[str, float], class_weights: np.ndarray | None) -> list[str]:
    """What the main scores say, for those that are defined. `class_weights` are the totals of the scored rows."""
    response, event = model.description.response, event_name(model)
    known = {name: value for name, value in scores.items() if np.isfinite(value)}
    is_quantile = "below" in known
    span = "between the outer quantiles" if "pinball" in known else "within the predicted 90% range"
    sentences = {
        "mae": lambda value: f"Its predictions of {response} were off by {number(value)} on average.",
        "r2": lambda value: (
            f"It explained {percent(value)} of the variation between cases."
            if value > 0
            else "It did no better than the average of those rows."
        ),
        "below": lambda value: f"The outcome lay below the prediction in {percent(value)} of cases.",
        "accuracy": lambda value: accuracy_sentence(value, class_weights),
        "auc": lambda value: (
            f"It told apart two cases of different classes {percent(value)} of the time, where chance gives 50%."
        ),
        "c_index": lambda value: (
            f"Of two cases, it told which has {event} first {percent(value)} of the time, where chance gives 50%."
        ),
        "coverage": lambda value: f"The outcome lay {span} in {percent(value)} of cases.",
    }
    said = [say(known[name]) for name, say in sentences.items() if name in known and not (is_quantile and name == "r2")]
    return said or [f"Its loss, a measure of error, was {number(scores['loss'])}. Lower is better."]


def score_rows(scores: Mapping[str, float]) -> list[tuple[str, str, str]]:
    """The name, the value and the meaning of each score. A score such as brier@5 is named with its time."""
    rows, of_quantiles = [], "pinball" in scores and "coverage" in scores
    parts_are = "quantile" if of_quantiles else "cause"
    for key in sorted(scores, key=lambda key: key == "loss"):
        score, _, part = key.removesuffix("]").partition("[")
        kind, _, time = score.partition("@")
        if kind != "ibs":  # at one time, it repeats the Brier score
            name, meaning = SCORES[kind]
            name += f" at time {time}" * bool(time) + f", {parts_are} {part}" * bool(part)
            meaning = _OF_QUANTILES.get(key, meaning) if of_quantiles else meaning
            rows.append((name, number(scores[key]), _AUC_AT_A_TIME if kind == "auc" and time else meaning))
    return rows
