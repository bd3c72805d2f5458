"""Statistical boosting: interpretable additive models with built-in variable selection."""

from . import base_learners, datasets
from .comparing.compare import compare
from .errors import BoostWarning, DataError, FormulaError
from .families import (
    AUC,
    RCG,
    AdaExp,
    Binomial,
    Cindex,
    CompetingRisks,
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
from .families.distributions import (
    BCCG,
    BCT,
    ZAGA,
    ZINBLSS,
    BetaLSS,
    FamilyLSS,
    GammaLSS,
    GaussianLSS,
    LogLogLSS,
    LogNormalLSS,
    NBinomialLSS,
    StudentTLSS,
    WeibullLSS,
    ZIPoLSS,
)
from .fitting.adaboost import adaboost
from .fitting.autoboost import autoboost
from .fitting.blackboost import blackboost
from .fitting.gamboost import gamboost, glmboost, mboost
from .fitting.likboost import likboost
from .fitting.lss import gamboostLSS, glmboostLSS, mboostLSS
from .learners.custom_learner import BaseLearner
from .results.adaboost_result import AdaBoostResult
from .results.aic_result import AICResult
from .results.auto_result import AutoLSSResult, AutoResult
from .results.boost_result import BoostResult
from .results.comparison import Comparison
from .results.confint_result import ConfintResult
from .results.cv_result import CVResult, CyclicCVResult
from .results.evaluation import Evaluation
from .results.inference_result import Inference
from .results.loading import load
from .results.lss_result import LSSResult
from .results.parameter_view import ParameterView
from .results.stabsel_result import StabselResult
from .selection.confint import confint
from .selection.cvrisk import cvrisk
from .selection.evaluate import evaluate
from .selection.infer import infer
from .selection.samples import cv
from .selection.sparser import deselect, probing
from .selection.stabsel import stabsel

__version__ = "0.1.0"

__all__ = [
    "AICResult",
    "AUC",
    "AdaBoostResult",
    "AdaExp",
    "AutoLSSResult",
    "AutoResult",
    "BCCG",
    "BCT",
    "BaseLearner",
    "BetaLSS",
    "Binomial",
    "BoostResult",
    "BoostWarning",
    "CVResult",
    "Cindex",
    "Comparison",
    "ConfintResult",
    "CompetingRisks",
    "CoxPH",
    "CyclicCVResult",
    "DataError",
    "Evaluation",
    "ExpectReg",
    "Family",
    "FamilyLSS",
    "FineGray",
    "FormulaError",
    "GammaLSS",
    "GammaReg",
    "Gaussian",
    "GaussianLSS",
    "Gehan",
    "Huber",
    "Hurdle",
    "Inference",
    "LSSResult",
    "Laplace",
    "LogLogLSS",
    "LogNormalLSS",
    "Loglog",
    "Lognormal",
    "Multinomial",
    "NBinomial",
    "NBinomialLSS",
    "ParameterView",
    "Poisson",
    "PropOdds",
    "QuantReg",
    "RCG",
    "StabselResult",
    "StudentTLSS",
    "Weibull",
    "WeibullLSS",
    "ZAGA",
    "ZINBLSS",
    "ZIPoLSS",
    "adaboost",
    "autoboost",
    "base_learners",
    "blackboost",
    "compare",
    "confint",
    "cv",
    "cvrisk",
    "datasets",
    "deselect",
    "evaluate",
    "gamboost",
    "gamboostLSS",
    "glmboost",
    "glmboostLSS",
    "infer",
    "ipc_weights",
    "likboost",
    "load",
    "mboost",
    "mboostLSS",
    "probing",
    "stabsel",
]
