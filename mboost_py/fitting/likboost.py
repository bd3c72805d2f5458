"""likboost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import checks, defaults
from ..errors import listing, warn
from ..families import FamilyLike, as_family
from ..families.abilities import Scorable
from ..families.cox import CoxPH, PartialLikelihood
from ..hints import Data, Env, GivenFolds, PerRow, Seed
from ..model.methods import LikelihoodMethod
from ..results.boost_result import BoostResult
from .gamboost import GAUSSIAN
from .likelihood_terms import LikelihoodTerms
from .mandatory_terms import names_of
from .options import Options
from .request import Request
from .running import boost


def likboost(
    formula: str,
    data: Data,
    *,
    family: FamilyLike = GAUSSIAN,
    mstop: int | str = defaults.MSTOP,
    max_mstop: int | None = None,
    nu: float = defaults.LIKELIHOOD_NU,
    penalty: float | Sequence[float] | None = None,
    mandatory: str | Sequence[str] = (),
    criterion: str | None = None,
    standardize: bool = True,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    folds: GivenFolds | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    strata: PerRow | None = None,
    resample: str | None = None,
    oobweights: PerRow | None = None,
    patience: int | None = None,
    na_action: str | None = None,
    env: Env | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> BoostResult:
    """Fit a model by likelihood-based boosting, the method of R's GAMBoost and CoxBoost.

    In each step every candidate takes one penalised Newton step, and the best is kept. The intercept and
    the mandatory terms are refitted throughout, without a penalty. As in CoxBoost, those of a Cox model begin
    one Newton step from 0, and reach their estimates in the first few steps.

    Parameters
    ----------
    formula : str
        A bare number is a linear candidate, and a bare factor gives one for each dummy. Any learner that consists of a
        design matrix and a penalty, such as ``bols`` or ``bbs``, is one candidate.
    family : family, class or str
        `Gaussian`, `Binomial`, `Poisson`, `CoxPH`, `FineGray` or a GLM family of statsmodels.
    nu : float
        Without `penalty`, the first step is about this share of a full one.
    penalty : float or sequence of float, optional
        For all candidates, or for each. It takes the place of `nu` and of the terms' df and lambda.
    mandatory : str or sequence of str
        Linear terms of the formula that are always in the model, unpenalised.
    criterion : {"deviance", "pscore", "score"}, optional
        How the best candidate is chosen: by the smallest deviance (the default), the largest penalised score
        statistic (the default for `CoxPH` and `FineGray`), or the largest plain one.
    standardize : bool
        Centre and scale the linear candidates. Coefficients are reported in the data's units either way.
    data, mstop, max_mstop, weights, offset, folds, groups, strata, resample, oobweights, patience, na_action, env, \
seed, n_jobs, progress
        As in `gamboost`.
    time
        As in `gamboost`.

    Returns
    -------
    BoostResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> data = mb.datasets.load("gbsg2")
    >>> mb.likboost("Surv(time, cens) ~ .", data, family=mb.CoxPH(), mandatory="horTh", mstop=10).mandatory
    ['horTh[T.yes]']
    """
    nu, standardize = checks.number("nu", nu, 0, 1, "(]"), checks.flag("standardize", standardize)
    options = Options.of(locals())
    if (chosen := as_family(family)) == CoxPH("breslow"):
        warn("likboost follows Efron's rule for ties, as CoxBoost does. For Breslow's, use glmboost or gamboost.")
        chosen = CoxPH()
    request = Request("likboost", formula, data, chosen, options)
    cox = isinstance(request.family, PartialLikelihood)
    if not cox and not isinstance(request.family, Scorable):
        raise ValueError(
            f"likboost cannot fit {request.family}. It takes Gaussian, Binomial, Poisson, CoxPH, FineGray and the "
            "GLM families of statsmodels; for other losses use gamboost or glmboost."
        )
    if penalty is not None and nu != defaults.LIKELIHOOD_NU:
        warn("penalty takes the place of nu, which is not used. Leave out one of them.")
    default = "pscore" if cox else "deviance"
    criterion = checks.choice("criterion", default if criterion is None else criterion, ("deviance", "pscore", "score"))
    with request.cores():
        terms = LikelihoodTerms(request)
        sample, block = terms.sample, terms.take_mandatory(names_of(mandatory))
        learners = terms.candidates(centre=standardize or cox, keep_ridge=penalty is None)
        penalties = None if penalty is None else _penalties(penalty, learners.names)
        notes = {"Criterion": criterion}
        if penalties is not None:
            notes["Penalty"] = " to ".join(f"{p:g}" for p in np.unique([penalties.min(), penalties.max()]))
        description = sample.description(LikelihoodMethod(nu, penalties, criterion, standardize), learners)
        return boost(sample, replace(description, block=block, notes=description.notes | notes), BoostResult)


def _penalties(given: float | Sequence[float], names: Sequence[str]) -> np.ndarray:
    penalties = checks.numbers("penalty", given)
    if (penalties <= 0).any() or len(penalties) not in (1, len(names)):
        raise ValueError(
            f"penalty must be one positive number, or one for each of the {len(names)} candidates ({listing(names)})."
        )
    return np.resize(penalties, len(names))
