"""The losses, one file per kind of response."""

from typing import Any

from ..errors import nearest
from .binary_losses import AUC, AdaExp
from .binomial import Binomial
from .categorical import Multinomial, PropOdds
from .continuous import ExpectReg, Gaussian, Huber, Laplace, QuantReg
from .counts import Hurdle, NBinomial, Poisson
from .cox import CoxPH, FineGray
from .custom_loss import Family as Family
from .family import BaseFamily
from .glm import from_statsmodels
from .lifetimes import Loglog, Lognormal, Weibull
from .positive import RCG, GammaReg
from .ranks import Cindex, Gehan

BUILT_IN: tuple[type[BaseFamily], ...] = (
    *(Gaussian, Laplace, Huber, QuantReg, ExpectReg),
    *(Binomial, AdaExp, AUC, PropOdds, Multinomial),
    *(Poisson, NBinomial, Hurdle, GammaReg, RCG),
    *(CoxPH, FineGray, Weibull, Loglog, Lognormal, Gehan, Cindex),
)


def as_family(given: Any) -> BaseFamily:
    """From an instance, a class, a name in any letter case, or a GLM family of statsmodels."""
    if isinstance(given, str):
        by_name = {family.__name__.lower(): family for family in BUILT_IN}
        if given.lower() not in by_name:
            raise ValueError(f"There is no family {given!r}. {nearest(given.lower(), by_name)}")
        given = by_name[given.lower()]
    kind = given if isinstance(given, type) else type(given)
    if any(base.__module__.startswith("statsmodels.genmod.families.family") for base in kind.__mro__):
        return from_statsmodels(given() if given is kind else given)
    if given is kind and kind in BUILT_IN:
        given = given()
    if not isinstance(given, BaseFamily):
        raise ValueError(f"family must be a family such as Gaussian(), or its name, not {given!r}.")
    return given
