"""The check of the functions that refit a model one learner at a time."""

from ..model.model import Model
from ..model.training import Training
from ..results.parameter_view import ParameterView
from ..results.result import Result


def model_of(result: object, caller: str) -> Model:
    """The model behind a result, which must be a whole one as it was fitted, and no single parameter."""
    if not isinstance(result, Result) or isinstance(result, ParameterView):
        raise ValueError(
            f"{caller} takes a fitted model, not {type(result).__name__}. Fit one first, for example with gamboost."
        )
    result._model.needs_no_edits(caller)
    return result._model


def componentwise(result: object, caller: str) -> tuple[Model, Training]:
    """The model behind a result and its rows, if each of its steps has chosen one of its terms."""
    model = model_of(result, caller)
    model.needs_history(caller)
    if not model.description.method.selects_terms:
        raise ValueError(
            f"{caller} takes a model from gamboost, glmboost, likboost or gamboostLSS, not {type(result).__name__}. "
            "For AdaBoost's loss with single learners, use gamboost with family=AdaExp()."
        )
    return model, model.needs_rows(caller)
