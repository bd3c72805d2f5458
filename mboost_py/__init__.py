"""Statistical boosting: interpretable additive models with built-in variable selection."""

from . import datasets
from .errors import BoostWarning, DataError, FormulaError
from .families import Binomial, Family, Gaussian, Poisson
from .fitting.gradient import gamboost, glmboost, mboost
from .results.cv import CVResult
from .results.model import BoostResult
from .selection.cvrisk import cvrisk
from .selection.folds import cv

__version__ = "0.1.0"

__all__ = [
    "Binomial",
    "BoostResult",
    "BoostWarning",
    "CVResult",
    "DataError",
    "Family",
    "FormulaError",
    "Gaussian",
    "Poisson",
    "cv",
    "cvrisk",
    "datasets",
    "gamboost",
    "glmboost",
    "mboost",
]
