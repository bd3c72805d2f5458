"""The GLM families of statsmodels. A response is encoded as its values and their numbers of trials."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .. import checks
from ..errors import DataError, warn
from . import responses
from .abilities import Scorable
from .binomial import Binomial, has_trials, read_trials
from .continuous import Gaussian
from .counts import Poisson
from .family import BaseFamily, Outcome, Parts, Response, weighted_mean, weighted_sum
from .roots import falling_root

# The classes of statsmodels, each with the name of its parameter. A subclass comes before its parent.
FAMILIES = dict.fromkeys(("Gaussian", "Binomial", "Poisson", "Gamma", "InverseGaussian"), "")
FAMILIES |= {"NegativeBinomial": "alpha", "Tweedie": "var_power"}
LINKS = dict.fromkeys(("Identity", "Log", "LogC", "Sqrt", "InversePower", "InverseSquared"), "")
LINKS |= dict.fromkeys(("Probit", "Cauchy", "CLogLog", "LogLog", "Logit"), "")
LINKS |= {"Power": "power", "NegativeBinomial": "alpha"}

BINOMIAL_LINKS = {name: name.lower() for name in ("Logit", "Probit", "CLogLog", "LogLog", "Log")} | {
    "Cauchy": "cauchit"
}
CURE = "Write its loss and gradient as a Family()."


class StatsmodelsFamily(Protocol):
    """The part of a GLM family of statsmodels that is read here."""

    @property
    def link(self) -> Any: ...

    def variance(self, mu: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True, repr=False)
class GLM(Scorable[Parts]):
    """The family whose loss is half the deviance of one of statsmodels. It is infinite where no mean is valid.

    Parameters
    ----------
    family, link : str
        The names of the classes in statsmodels.
    family_parameter, link_parameter : float, optional
        Their ``alpha``, ``var_power`` or ``power``, if they have one.
    """

    family: str
    link: str
    family_parameter: float | None = None
    link_parameter: float | None = None

    def __post_init__(self) -> None:
        checks.choice("family", self.family, FAMILIES)
        checks.choice("link", self.link, LINKS)
        for name, value in ((FAMILIES[self.family], self.family_parameter), (LINKS[self.link], self.link_parameter)):
            if name:
                checks.number(name, value, low=0 if name == "alpha" else -np.inf)
        if self.link == "Power" and self.link_parameter == 0:
            raise ValueError("The link Power cannot have power 0. Use the link Log.")

    def __repr__(self) -> str:
        link = f"{self.link}({self.link_parameter:g})" if LINKS[self.link] else self.link
        parameter = f", {FAMILIES[self.family]}={self.family_parameter:g}" if FAMILIES[self.family] else ""
        return f"GLM({self.family}, link={link}{parameter})"

    @property
    def dispersed(self) -> bool:
        return self.family not in ("Binomial", "Poisson", "NegativeBinomial")

    @property
    def _model(self) -> Any:
        from statsmodels.genmod.families import family, links

        link = getattr(links, self.link)(**_argument(LINKS[self.link], self.link_parameter))
        argument = _argument(FAMILIES[self.family], self.family_parameter)
        return getattr(family, self.family)(link=link, check_link=False, **argument)

    @property
    def _is_real(self) -> bool:
        """Whether the response and its mean may have either sign."""
        return self.family == "Gaussian" or (self.family == "Tweedie" and self.family_parameter == 0)

    def read(self, response: Response, name: str) -> Outcome:
        if self.family == "Binomial" and has_trials(response):
            hits, misses = read_trials(self, response, name)
            return Outcome((hits / np.maximum(hits + misses, 1), hits + misses))
        if self.family == "Binomial":
            factor = responses.two_classes(self, response, name)
            return Outcome((factor.codes.astype(float), np.ones(len(factor.codes))), factor.levels, factor.codes)
        y = responses.numbers(self, response, name)
        if self.family in ("Poisson", "NegativeBinomial"):
            y = responses.counts_or_rates(self, y, name)
        elif self.family in ("Gamma", "InverseGaussian") or (self.family_parameter or 0) >= 2:
            responses.require(self, y, name, y > 0, "positive numbers")
        elif not self._is_real:
            responses.require(self, y, name, y >= 0, "numbers from 0")
        return Outcome((y, np.ones(len(y))))

    def deviance(self, y: Parts, f: np.ndarray) -> np.ndarray:
        values, trials = y
        mu, valid = self._means(f)
        with np.errstate(all="ignore"):
            deviance = trials * self._model.resid_dev(values, mu) ** 2
        return np.where(valid & ~np.isnan(deviance), deviance, np.inf)

    def scoring(self, y: Parts, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, trials = y
        mu, valid = self._means(f)
        model = self._model
        with np.errstate(all="ignore"):
            slope = np.where(valid, model.link.inverse_deriv(f), np.nan)
            rate = trials * slope / model.variance(mu)
            return rate * (values - mu), rate * slope

    def loss(self, y: Parts, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.deviance(y, f) / 2

    def ngradient(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return self.scoring(y, f)[0]

    def curvature(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.scoring(y, f)[1])

    def start(self, y: Parts, w: np.ndarray, offset: np.ndarray, s: np.ndarray) -> float:
        guess = self.first_guess(y, w)
        used = offset[w > 0]
        if not used.any():
            return guess
        guesses = guess - np.array([weighted_mean(w, offset), used.min(), used.max()])
        risks = [self.risk(y, offset + c, w, s) for c in guesses]
        if min(risks) == np.inf:
            raise DataError(f"With this offset, no start gives {self} a valid mean in every row. Use another link.")
        return falling_root(lambda c: weighted_sum(w, self.ngradient(y, offset + c, w, s)), guesses[np.argmin(risks)])

    def first_guess(self, y: Parts, w: np.ndarray) -> float:
        values, trials = y
        with np.errstate(all="ignore"):
            mean = np.array([(w * trials) @ values / (w @ trials)])
            f = self._model.link(mean)
        mu, valid = self._means(f)
        if not (valid[0] and np.isclose(mu[0], mean[0], rtol=1e-6, atol=0)):  # statsmodels clips what it cannot link
            raise DataError(
                f"{self} cannot start from the mean of the response, {mean[0]:g}. "
                "Check the response on the rows of positive weight, or use another link."
            )
        return float(f[0])

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        mu, valid = self._means(f)
        if not valid.all():
            count = np.count_nonzero(~valid)
            warn(f"{count} predictions lie where {self} has no valid mean. A link such as Log or Logit avoids that.")
        return mu

    def working_residuals(self, y: Parts, f: np.ndarray, w: np.ndarray, s: np.ndarray) -> np.ndarray:
        score, information = self.scoring(y, f)
        return np.divide(score, information, out=np.zeros(len(f)), where=information > 0)

    def _means(self, f: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse link, and where it is a valid mean."""
        link = self._model.link
        with np.errstate(all="ignore"):
            mu = np.array(link.inverse(f))
        valid = np.isfinite(mu) & np.isfinite(f)
        if abs(getattr(link, "power", 1)) != 1:
            valid &= f > 0
        if not self._is_real:
            valid &= (mu > 0) & (mu < (1 if self.family == "Binomial" else np.inf))
        return mu, valid

    def glm(self, s: np.ndarray) -> Any:
        return self._model

    @property
    def has_probabilities(self) -> bool:
        return self.family == "Binomial"

    @property
    def counts_events(self) -> bool:
        return self.family in ("Poisson", "NegativeBinomial")

    @property
    def has_totals(self) -> bool:
        return self.family not in ("Gaussian", "Binomial")

    def exposure(self, offset: np.ndarray) -> np.ndarray:
        return np.exp(offset) if self.link == "Log" and not self.has_probabilities else np.ones(len(offset))

    @property
    def least(self) -> float:
        return -np.inf if self._is_real else 0.0

    @property
    def ratio(self) -> str | None:
        return None if self.link != "Log" else "rate ratio" if self.counts_events else "ratio of means"


def from_statsmodels(family: StatsmodelsFamily) -> BaseFamily:
    """The family of this package with the same likelihood if there is one, else a GLM."""
    from statsmodels.genmod import families

    name = type(family).__name__
    if name not in FAMILIES or type(family) is not getattr(families, name):
        raise ValueError(f"{name} is not one of the GLM families that come with statsmodels. {CURE}")
    if name == "Binomial" and type(family.link) is families.links.CDFLink:
        return _from_distribution(family.link.dbn)
    link = _link_name(family.link)
    glm = GLM(name, link, _parameter(family, FAMILIES[name]), _parameter(family.link, LINKS[link]))
    probe = np.array([0.2, 0.7])
    if not np.allclose(family.variance(probe), glm._model.variance(probe)):
        raise ValueError(f"This {name} family has a variance function of its own. {CURE}")
    if name == "Binomial" and link in BINOMIAL_LINKS:
        return Binomial(type="glm", link=BINOMIAL_LINKS[link])
    if (name, link) == ("Gaussian", "Identity"):
        return Gaussian()
    if (name, link) == ("Poisson", "Log"):
        return Poisson()
    return glm


def _link_name(link: Any) -> str:
    from statsmodels.genmod.families import links

    kind = type(link)
    if kind is not getattr(links, kind.__name__, None) or kind in (links.Link, links.CDFLink):
        raise ValueError(f"The link {kind.__name__} is not one of the named links of statsmodels. {CURE}")
    name = next(name for name in LINKS if isinstance(link, getattr(links, name)))  # old names are subclasses
    return "Identity" if name == "Power" and link.power == 1 else name


def _from_distribution(given: object) -> Binomial:
    """For a CDFLink with a distribution of SciPy in its standard form."""
    name = getattr(getattr(given, "dist", given), "name", None)
    arguments = [*getattr(given, "args", ()), *getattr(given, "kwds", {}).values()]
    if name in ("norm", "cauchy", "logistic") and not arguments:
        return Binomial(type="glm", link={"norm": "probit", "cauchy": "cauchit", "logistic": "logit"}[name])
    if name == "t" and len(arguments) == 1:
        return Binomial(type="glm", link="t", df=arguments[0])
    raise ValueError(f"A CDFLink needs SciPy's norm, logistic, cauchy or t(df), without location or scale. {CURE}")


def _parameter(owner: object, name: str) -> float | None:
    return float(getattr(owner, name)) if name else None


def _argument(name: str, value: float | None) -> dict[str, float | None]:
    return {name: value} if name else {}
