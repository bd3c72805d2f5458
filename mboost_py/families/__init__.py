"""The losses, one file per kind of response."""

from ..errors import nearest
from .binary_losses import AUC, AdaExp
from .binomial import Binomial
from .categorical import Multinomial, PropOdds
from .competing_risks import CompetingRisks
from .continuous import ExpectReg, Gaussian, Huber, Laplace, QuantReg
from .counts import Hurdle, NBinomial, Poisson
from .cox import CoxPH, FineGray
from .custom_loss import Family as Family
from .distributions import known_distribution
from .family import BaseFamily
from .glm import StatsmodelsFamily, from_statsmodels
from .lifetimes import Loglog, Lognormal, Weibull
from .positive import RCG, GammaReg
from .ranks import Cindex, Gehan

BUILT_IN: tuple[type[BaseFamily], ...] = (
    *(Gaussian, Laplace, Huber, QuantReg, ExpectReg),
    *(Binomial, AdaExp, AUC, PropOdds, Multinomial),
    *(Poisson, NBinomial, Hurdle, GammaReg, RCG),
    *(CoxPH, CompetingRisks, FineGray, Weibull, Loglog, Lognormal, Gehan, Cindex),
)

FamilyLike = BaseFamily | StatsmodelsFamily | type[BaseFamily] | type[StatsmodelsFamily] | str


def as_family(given: FamilyLike) -> BaseFamily:
    """The family for an instance, a class, a name in any letter case, or a GLM family of statsmodels."""
    if distribution := known_distribution(given):
        raise ValueError(f"{distribution} has a predictor for each parameter. Use gamboostLSS or glmboostLSS.")
    if isinstance(given, str):
        return _named(given)
    if isinstance(given, type) and (given in BUILT_IN or _is_of_statsmodels(given)):
        given = given()
    if isinstance(given, BaseFamily):
        return given
    if isinstance(given, type) or not _is_of_statsmodels(type(given)):
        raise ValueError(f"family must be a family such as Gaussian(), or its name, not {given!r}.")
    return from_statsmodels(given)


def _named(name: str) -> BaseFamily:
    by_name = {family.__name__.lower(): family for family in BUILT_IN}
    if name.lower() == "tweedie":
        raise ValueError(
            f"There is no family {name!r}, but the Tweedie family of statsmodels is supported. Use "
            "family=sm.families.Tweedie(var_power=1.5), after import statsmodels.api as sm."
        )
    if name.lower() not in by_name:
        raise ValueError(f"There is no family {name!r}. {nearest(name.lower(), by_name)}")
    return by_name[name.lower()]()


def _is_of_statsmodels(kind: type) -> bool:
    """Told by name, because statsmodels is slow to import."""
    return any(base.__module__.startswith("statsmodels.genmod.families.family") for base in kind.__mro__)
