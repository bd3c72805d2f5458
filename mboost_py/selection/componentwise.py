"""The models that select among learners."""

from ..model.boosted import Fit
from ..model.training import Training
from ..results.boost_result import BoostResult
from ..results.lss_result import LSSResult


def componentwise(model: object, caller: str) -> tuple[Fit, Training]:
    if not isinstance(model, BoostResult | LSSResult):
        raise ValueError(
            f"{caller} takes a model from gamboost, glmboost, likboost or gamboostLSS, not {type(model).__name__}. "
            "For AdaBoost's loss with single learners, use gamboost with family=AdaExp()."
        )
    return model._fit, model._fit.needs_rows(caller)
