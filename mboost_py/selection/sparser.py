"""Sparser models without resampling: deselection and probing."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from .. import checks, defaults
from ..engines.stopping import Stop
from ..errors import warn
from ..hints import Seed
from ..resampling.procedures import Boosting, Deselection, Probing
from ..resampling.stopping_rule import StoppingRule
from ..results.boost_result import BoostResult
from ..results.lss_result import LSSResult
from .componentwise import componentwise

Deselected = TypeVar("Deselected", BoostResult, LSSResult)


def deselect(
    model: Deselected, tau: float = 0.01, *, method: str = "attributable", progress: bool | None = None
) -> Deselected:
    """Refit a tuned model without the terms that lowered its risk least (Stroemer et al. 2022).

    Parameters
    ----------
    model : BoostResult or LSSResult
    tau : float
        The threshold, as a share of the total reduction in risk.
    method : {"attributable", "cumulative"}
        Whether to drop each term that accounts for less than `tau`, or to drop the least useful terms for as long as
        they together account for less than `tau`.
    progress : bool, optional
        As in `cvrisk`.

    Returns
    -------
    BoostResult or LSSResult
        With the same mstop, and only the terms that were kept. An intercept is always kept, and a parameter that loses
        all its terms gets one. If there is no term to keep, it is ``model[0]``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.deselect(mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))).selected
    ['waistcirc', 'hipcirc', 'kneebreadth', 'anthro3a', 'anthro3b']
    """
    fitted, _ = componentwise(model, "deselect")
    cumulative = checks.choice("method", method, ("attributable", "cumulative")) == "cumulative"
    # Once terms are forgotten, their deselection cannot be repeated.
    is_known = model._origin is not None or "Deselection" not in fitted.description.notes
    before = model._procedure() if is_known else Boosting(fitted, StoppingRule(fitted.stop))
    origin = Deselection(before, checks.number("tau", tau, 0, 1, "[)"), cumulative)
    return type(model)(origin.applied(fitted, progress), model._cv, origin if is_known else None)


def probing(
    model: BoostResult, *, max_mstop: int | None = None, seed: Seed = defaults.SEED, progress: bool | None = None
) -> BoostResult:
    """Stop just before a shuffled copy of a term would be selected (Thomas et al. 2017).

    It takes one fit and no tuning. There is no bound on the errors, and the result depends on the seed.

    Parameters
    ----------
    model : BoostResult
    max_mstop : int, optional
        The most steps to take; by default 10,000.
    seed, progress
        As in `cvrisk`.

    Returns
    -------
    BoostResult
        The model at that step. It may have no terms.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> mb.probing(model).mstop < 100
    True
    """
    fitted, training = componentwise(model, "probing")
    if fitted.parameters:
        raise ValueError("probing takes a model with one predictor. For gamboostLSS, use stabsel or deselect.")
    if fitted.description.tuning is not None:  # probing selects among all terms by itself
        fitted = replace(fitted.at(Stop(0)), description=replace(fitted.description, tuning=None))
    origin = Probing(fitted, model._cap(max_mstop).mstop)
    steps = origin.steps(training, np.random.default_rng(seed), progress)
    if steps == origin.length:
        warn(
            f"No shuffled term was selected in {steps} steps, so probing has not reached its stopping point. Raise "
            "max_mstop."
        )
    return BoostResult(fitted.at(Stop(steps)), None if fitted is not model._model else model._cv, origin)
