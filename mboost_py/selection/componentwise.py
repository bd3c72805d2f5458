"""The models that select among learners."""

from ..model.boosted import Fit
from ..model.training import Training
from ..results.auto_result import AutoResult
from ..results.boost_result import BoostResult
from ..results.lss_result import LSSResult


def refuse_average(model: object, caller: str) -> None:
    if isinstance(model, AutoResult):
        raise ValueError(f"{caller} needs one path of steps, and autoboost averages several. It has tuned itself.")


def componentwise(model: object, caller: str) -> tuple[Fit, Training]:
    refuse_average(model, caller)
    if not isinstance(model, BoostResult | LSSResult):
        raise ValueError(
            f"{caller} takes a model from gamboost, glmboost, likboost or gamboostLSS, not {type(model).__name__}. "
            "For AdaBoost's loss with single learners, use gamboost with family=AdaExp()."
        )
    return model._fit, model._fit.needs_rows(caller)
