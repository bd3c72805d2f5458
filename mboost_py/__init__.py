"""Statistical boosting: interpretable additive models with built-in variable selection."""

from . import datasets
from .errors import BoostWarning, DataError, FormulaError
from .families import (
    AUC,
    RCG,
    AdaExp,
    Binomial,
    Cindex,
    CoxPH,
    ExpectReg,
    Family,
    FineGray,
    GammaReg,
    Gaussian,
    Gehan,
    Huber,
    Hurdle,
    Laplace,
    Loglog,
    Lognormal,
    Multinomial,
    NBinomial,
    Poisson,
    PropOdds,
    QuantReg,
    Weibull,
)
from .families.censoring import ipc_weights
from .fitting.adaboost import adaboost
from .fitting.gamboost import blackboost, gamboost, glmboost, mboost
from .fitting.likboost import likboost
from .learners.custom_learner import BaseLearner
from .results.adaboost_result import AdaBoostResult
from .results.aic_result import AICResult
from .results.boost_result import BoostResult
from .results.confint_result import ConfintResult
from .results.cv_result import CVResult
from .results.loading import load
from .results.stabsel_result import StabselResult
from .selection.confint import confint
from .selection.cvrisk import cvrisk
from .selection.samples import cv
from .selection.sparser import deselect, probing
from .selection.stabsel import stabsel

__version__ = "0.1.0"

__all__ = [
    "AICResult",
    "AUC",
    "AdaBoostResult",
    "AdaExp",
    "BaseLearner",
    "Binomial",
    "BoostResult",
    "BoostWarning",
    "CVResult",
    "Cindex",
    "ConfintResult",
    "CoxPH",
    "DataError",
    "ExpectReg",
    "Family",
    "FineGray",
    "FormulaError",
    "GammaReg",
    "Gaussian",
    "Gehan",
    "Huber",
    "Hurdle",
    "Laplace",
    "Loglog",
    "Lognormal",
    "Multinomial",
    "NBinomial",
    "Poisson",
    "PropOdds",
    "QuantReg",
    "RCG",
    "StabselResult",
    "Weibull",
    "adaboost",
    "blackboost",
    "confint",
    "cv",
    "cvrisk",
    "datasets",
    "deselect",
    "gamboost",
    "glmboost",
    "ipc_weights",
    "likboost",
    "load",
    "mboost",
    "probing",
    "stabsel",
]
