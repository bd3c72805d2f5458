"""The family that autoboost takes if none is stated."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Factor, as_factor
from ..errors import DataError
from ..families import Binomial, CompetingRisks, CoxPH, Gaussian, Multinomial, PropOdds, Weibull
from ..families.family import BaseFamily, Response
from ..formula.functions import Surv
from ..formula.tree import Call, unbracketed
from .request import Sample


@dataclass(frozen=True, repr=False)
class AnyFamily(Gaussian):
    """A placeholder for the family, which the kind of response replaces."""

    def for_response(self, response: Response) -> BaseFamily:
        if isinstance(response, Surv):
            return _of_times(response)
        if isinstance(response, Factor) and len(response.trimmed().levels) > 2:
            return PropOdds() if response.ordered else Multinomial()
        if isinstance(response, Factor) or response.ndim == 2 or np.isin(response, (0, 1)).all():
            return Binomial().for_response(response)
        if not np.ptp(response):
            raise DataError(f"There is nothing to fit: the response is {response[0]:g} in every row.")
        return Gaussian()


def _of_times(response: Surv) -> BaseFamily:
    """The family that suits a survival response. Numbers without a 0 do not say which of them is censoring."""
    if response.end is not None:
        return Weibull()
    status = as_factor(response.status).trimmed()
    has_censoring = isinstance(response.status, Factor) or 0 in status.levels
    return CompetingRisks() if len(status.levels) > 2 and has_censoring else CoxPH()


def has_exposure(sample: Sample) -> bool:
    """Whether the response is a count, and the offset is on the log scale and not on that of the response."""
    y, offset, w = sample.outcome.y, sample.rows.offset, sample.rows.weights
    if not isinstance(sample.family, Gaussian) or (y < 0).any() or (np.abs(y - y.round()) > 1e-8).any():
        return False
    written = map(unbracketed, sample.request.parsed.offsets)
    if any(isinstance(node, Call) and node.function in ("log", "np.log") for node in written):
        return True
    exposure = np.exp(offset - offset.max())
    scaled = exposure * (w @ y) / (w @ exposure)
    return bool(np.ptp(offset) and np.cov(y - scaled, aweights=w, ddof=0) < np.cov(y - offset, aweights=w, ddof=0))
