"""Sparser models without resampling: deselection and probing."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from .. import checks
from ..engines.stopping import Stop
from ..errors import warn
from ..hints import Seed
from ..inspection.importance import reductions
from ..learners.lists import Learners
from ..model.training import Training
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
        A share of the whole fall in risk.
    method : {"attributable", "cumulative"}
        Drop each term that is owed less than `tau`; or the least useful ones while they add up to less.
    progress : bool, optional
        As in `cvrisk`.

    Returns
    -------
    BoostResult or LSSResult
        With the same mstop, and only the terms that were kept. An intercept always is, and a parameter that loses
        all its terms gets one. If there is no term to keep, it is ``model[0]``.

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.deselect(mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))).selected
    ['waistcirc', 'hipcirc', 'kneebreadth', 'anthro3a', 'anthro3b']
    """
    fit, training = componentwise(model, "deselect")
    tau, owed = checks.number("tau", tau, 0, 1, "[)"), reductions(fit)
    threshold = tau * owed.sum()
    if checks.choice("method", method, ("attributable", "cumulative")) == "cumulative":
        order = np.argsort(owed, kind="stable")
        owed[order] = owed[order].cumsum()
    kept: list[int] = [j for j in fit.path.steps_of if owed[j] >= threshold]
    if not kept:
        return model[0]
    learners: Learners = fit.description.learners
    kept = sorted({*kept, *learners.intercepts})
    note = {"Deselection": f"kept {len(kept)} of {len(learners)} terms at tau = {tau:g}"}
    description = fit.description.keeping(kept).noting(note)
    training = Training.of(description, training.rows)
    known = dict(zip(learners.names, fit.df, strict=True))
    df = np.array([known.get(name, 1.0) for name in description.learners.names])  # a new intercept has 1
    path = training.solve(fit.stop, progress)
    return type(model)(type(fit)(description, path, df, training), model.cv)  # type: ignore[arg-type]


def probing(
    model: BoostResult, *, max_mstop: int | None = None, seed: Seed = 0, progress: bool | None = None
) -> BoostResult:
    """Stop just before a shuffled copy of a term would be selected (Thomas et al. 2017).

    It takes one fit and no tuning. There is no bound on the errors, and the result depends on the seed.

    Parameters
    ----------
    model : BoostResult
    max_mstop, seed, progress
        As in `cvrisk`.

    Returns
    -------
    BoostResult
        The model at that step. It may have no terms.
    """
    if isinstance(model, LSSResult):
        raise ValueError("probing takes a model with one predictor. For gamboostLSS, use stabsel or deselect.")
    fit, training = componentwise(model, "probing")
    count, length, rng = len(fit.description.learners), model._longest(max_mstop).mstop, np.random.default_rng(seed)
    used = np.flatnonzero(training.weights)

    def shuffle() -> np.ndarray:
        rows = np.arange(model.nobs)
        rows[used] = rng.permutation(used)
        return rows

    # The shadow of an intercept is the intercept again, and loses every tie to it.
    shadowed = fit.problem("probing").with_shadows(shuffle)
    path = replace(training, problem=shadowed).solve(Stop(length, barrier=count), progress)
    if len(path) == length:
        warn(f"No shuffled term was selected in {length} steps, so probing has not found its end. Raise max_mstop.")
    return model[len(path)]
