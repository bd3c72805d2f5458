"""The families of distributional regression, in which every parameter has a predictor of its own."""

from ...errors import nearest
from .amounts import ZAGA, BetaLSS, GammaLSS
from .box_cox import BCCG, BCT
from .distribution import Distribution
from .durations import LogLogLSS, LogNormalLSS, WeibullLSS
from .own import FamilyLSS as FamilyLSS
from .symmetric import GaussianLSS, StudentTLSS
from .tallies import ZINBLSS, NBinomialLSS, ZIPoLSS

DISTRIBUTIONS: tuple[type[Distribution], ...] = (
    *(GaussianLSS, StudentTLSS, GammaLSS, BetaLSS, ZAGA, BCCG, BCT),
    *(NBinomialLSS, ZIPoLSS, ZINBLSS),
    *(WeibullLSS, LogLogLSS, LogNormalLSS),
)
_BY_NAME = {kind.__name__.lower(): kind for kind in DISTRIBUTIONS}

DistributionLike = Distribution | type[Distribution] | str


def known_distribution(given: object) -> Distribution | None:
    """The distributional family for an instance, a class or a name in any letter case, or None if it is none."""
    if isinstance(given, str):
        given = _BY_NAME.get(given.lower())
    if isinstance(given, type) and given in DISTRIBUTIONS:
        return given()
    return given if isinstance(given, Distribution) else None


def as_distribution(given: DistributionLike) -> Distribution:
    """The distributional family for an instance, a class or a name. Anything else is refused."""
    if distribution := known_distribution(given):
        return distribution
    name = given.__name__ if isinstance(given, type) else str(given)
    raise ValueError(
        f"{name} is not a family of distributional regression. {nearest(name, (k.__name__ for k in DISTRIBUTIONS))} "
        "For a family with one predictor, use gamboost or glmboost."
    )
