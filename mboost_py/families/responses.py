"""Checks of the response that several families share. Their errors name the family and the response."""

import numpy as np

from ..data.values import Factor, as_factor, as_numbers, text_complaint
from ..errors import DataError, listing
from ..formula.functions import Surv
from .family import BaseFamily, Response

_CORRECT = "Correct those values, or choose another family."


def one_column(family: BaseFamily, response: Response, name: str) -> np.ndarray | Factor:
    """The response, checked to be neither a matrix nor a ``Surv()``."""
    if isinstance(response, Surv):
        raise DataError(f"{family} cannot model the survival times {name}. Use a family such as CoxPH() or Weibull().")
    if isinstance(response, np.ndarray) and response.ndim != 1:
        raise DataError(f"{family} needs one response column, not {name}. For successes and failures use Binomial().")
    return response


def numbers(family: BaseFamily, response: Response, name: str) -> np.ndarray:
    """The response as one column of numbers."""
    try:
        return as_numbers(one_column(family, response, name), f"For {family}, the response {name!r}")
    except DataError as error:
        if not isinstance(response, Factor):
            raise
        raise DataError(f"{error} For classes, use Binomial(), Multinomial() or PropOdds().") from None


def counts(family: BaseFamily, y: np.ndarray, name: str, least: int = 0) -> np.ndarray:
    """The response rounded to whole numbers, which it must be, from `least` on."""
    whole = np.round(y)
    what = f"whole numbers from {least}"
    require(family, y, name, whole >= least, what)
    require(family, y, name, np.abs(y - whole) < 1e-8, what, "If they are rates, give the counts and their exposure.")
    return whole


def counts_or_rates(family: BaseFamily, y: np.ndarray, name: str) -> np.ndarray:
    """The response as numbers from 0. A rate, weighted by its exposure, has the Poisson likelihood of its count."""
    whole = np.round(y)
    y = np.where((np.abs(y - whole) < 1e-8) & (whole > 0), whole, y)
    require(family, y, name, y > -1e-8, "counts or rates from 0")
    return np.maximum(y, 0)


def require(family: BaseFamily, y: np.ndarray, name: str, valid: np.ndarray, what: str, cure: str = _CORRECT) -> None:
    """Refuse a response that is not `valid` in every row, and quote the first values at fault."""
    if not valid.all():
        raise DataError(
            f"{family} needs {what}, but the response {name!r} holds {listing(y[~valid].tolist(), 3)}. {cure}"
        )


def classes(family: BaseFamily, response: Response, name: str) -> Factor:
    """The response as a factor of at least two levels."""
    factor = as_factor(one_column(family, response, name))
    if len(factor.levels) < 2:
        raise DataError(f"{family} needs two classes, but the response {name!r} is always {listing(factor.levels)}.")
    if len(factor.levels) > 2 and (complaint := text_complaint(factor, name)):
        raise DataError(f"{family} needs classes. {complaint}")
    return factor


def two_classes(family: BaseFamily, response: Response, name: str) -> Factor:
    """The response as a factor of exactly two levels."""
    factor = classes(family, response, name)
    if len(factor.levels) > 2:
        raise DataError(
            f"{family} needs a response with two values, but {name!r} has {len(factor.levels)}: "
            f"{listing(factor.levels)}. Recode it, or use Multinomial(), PropOdds() or cbind(successes, failures). "
            "Binomial() also takes shares from 0 to 1, with their trials as weights."
        )
    return factor
