"""From the predictors to what each family predicts, as nodes: the response, the class, or a distribution's mean."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from ..families.binary_losses import AUC, AdaExp
from ..families.binomial import Binomial
from ..families.categorical import Multinomial, PropOdds
from ..families.competing_risks import CompetingRisks
from ..families.counts import EarlyHurdle, Hurdle, Poisson
from ..families.cox import PartialLikelihood
from ..families.custom_loss import Family
from ..families.dispersion import Dispersed
from ..families.distributions.amounts import ZAGA, BetaLSS, GammaLSS
from ..families.distributions.box_cox import BCCG
from ..families.distributions.distribution import Distribution, OneParameter
from ..families.distributions.durations import LogLogLSS, LogNormalLSS, WeibullLSS
from ..families.distributions.symmetric import GaussianLSS, StudentTLSS
from ..families.distributions.tallies import ZINBLSS, NBinomialLSS, ZIPoLSS
from ..families.family import BaseFamily
from ..families.glm import GLM
from ..families.positive import RCG
from ..families.votes import Votes
from ..forms.axes import PieceAxis
from ..special import stdtr
from . import elementary as e
from . import nodes as n
from .graph import Operation
from .polynomials import interpolant

# By the names of the links in lower case, which are those of statsmodels where only that has one.
_INVERSE_LINKS: dict[str, Callable[[Operation], Operation]] = {
    "identity": n.as_node,
    "log": n.exp,
    "logc": lambda f: n.subtract(1, n.exp(f)),
    "sqrt": e.square,
    "inversepower": lambda f: n.divide(1, f),
    "inversesquared": lambda f: n.divide(1, n.sqrt(f)),
    "cloglog": lambda f: e.negative(e.expm1(e.negative(n.exp(f)))),
    "loglog": lambda f: n.exp(e.negative(n.exp(e.negative(f)))),
    **dict.fromkeys(("logit", "logis"), e.expit),
    **dict.fromkeys(("probit", "norm"), e.normal_cdf),
    **dict.fromkeys(("cauchit", "cauchy"), lambda f: n.add(n.divide(n.apply("atan", f), np.pi), 0.5)),
}


def responses(family: BaseFamily, f: Sequence[Operation], nuisance: np.ndarray) -> list[Operation]:
    """The columns of `family.mean`."""
    match family:
        case Distribution():
            theta = [_INVERSE_LINKS[link](own) for link, own in zip(family.links.values(), f, strict=True)]
            valid = [n.choose(n.less(0, theta[0]), 0, np.nan)] if isinstance(family, BCCG) else []
            return [n.nan_unless_finite(own, [*f, *valid]) for own in theta]
        case Multinomial():
            return _softmax([*f, n.as_node(0)])
        case Votes():
            return _softmax(f)
        case CompetingRisks():
            return [n.nan_unless_finite(n.exp(own), f) for own in f]
        case PropOdds():
            below = [e.expit(n.subtract(threshold, f[0])) for threshold in nuisance]
            return [n.subtract(high, low) for low, high in pairwise([n.as_node(0), *below, n.as_node(1)])]
    return list(f) if family.quantiles else [_response(family, f[0], nuisance)]


def class_of(family: BaseFamily, f: Sequence[Operation], nuisance: np.ndarray) -> Operation:
    """The position of the class that `family.classify` gives."""
    if isinstance(family, AdaExp | AUC):
        return n.less(0, f[0])
    if isinstance(family, Family):
        raise _own_code(family)
    scores = f if isinstance(family, Votes) else responses(family, f, nuisance)
    if len(scores) == 1:
        return n.less(0.5, scores[0])
    position, best = n.as_node(0), scores[0]
    for k, score in enumerate(scores[1:], 1):
        position, best = n.choose(n.less(best, score), k, position), n.maximum(best, score)
    return position


def mean_of(family: Distribution, theta: Sequence[Operation]) -> Operation:
    """The mean of a distribution with these parameters. It is infinite where the tails are too heavy for one."""
    mu = theta[0]
    match family:
        case GaussianLSS() | GammaLSS() | BetaLSS() | NBinomialLSS():
            return mu
        case StudentTLSS():
            return n.choose(n.less(1, theta[2]), mu, np.inf)
        case ZAGA() | ZIPoLSS() | ZINBLSS():
            return n.multiply(mu, n.subtract(1, theta[-1]))
        case WeibullLSS():
            return n.multiply(n.exp(mu), e.gamma(n.add(theta[1], 1)))
        case LogNormalLSS():
            return n.exp(n.add(mu, n.multiply(e.square(theta[1]), 0.5)))
        case LogLogLSS():
            angle = n.multiply(theta[1], np.pi)
            return n.choose(n.less(theta[1], 1), n.divide(n.multiply(n.exp(mu), angle), n.apply("sin", angle)), np.inf)
    raise ValueError(
        f"The mean of {family} cannot be exported, since no closed form of it is known. Export the parameters with "
        "type='response'."
    )


def _response(family: BaseFamily, f: Operation, nuisance: np.ndarray) -> Operation:
    """The response of a family with one predictor and one column."""
    match family:
        case OneParameter():
            return _INVERSE_LINKS[family.link](f)
        case Binomial() if family.df is not None:
            return _student_cdf(f, family.df)
        case Binomial():
            return _INVERSE_LINKS[family.link](n.minimum(f, 0) if family.link == "log" else f)
        case AdaExp():
            return e.expit(n.multiply(f, 2))
        case GLM(link="Power") if family.link_parameter:
            return n.power(f, 1 / family.link_parameter)
        case GLM(link="NegativeBinomial") if family.link_parameter:
            return n.divide(1 / family.link_parameter, e.expm1(e.negative(f)))
        case GLM():
            return _INVERSE_LINKS[family.link.lower()](f)
        case Hurdle() if not isinstance(family, EarlyHurdle):
            shift = np.log(nuisance[0])
            f = n.maximum(f, -100 - shift)  # below that, the mean is 1 to all digits
            return n.divide(e.negative(n.exp(f)), e.expm1(n.divide(e.softplus(n.add(f, shift)), -nuisance[0])))
        case Poisson() | PartialLikelihood() | Dispersed():
            return n.exp(f)
        case RCG():
            axis = PieceAxis("", np.r_[-750:-50:10, -50:50, 50:751:10].astype(float))
            return interpolant(lambda x: family.mean(x, nuisance), axis, 10, "This RCG()")(e.clip(f, -749, 749))[0]
    if type(family).mean is BaseFamily.mean or (isinstance(family, Family) and not family.has_probabilities):
        return f
    raise _own_code(family)


def _softmax(scores: Sequence[Operation]) -> list[Operation]:
    largest = reduce(n.maximum, scores)
    odds = [n.exp(n.subtract(score, largest)) for score in scores]
    total = n.total(odds)
    return [n.divide(own, total) for own in odds]


def _student_cdf(f: Operation, df: float) -> Operation:
    """Student's distribution function. Its tail is interpolated as a function of log(1 + |f|)."""
    axis = PieceAxis("", np.r_[0:4:0.125, 4:101])
    distance = n.minimum(n.log(n.add(n.absolute(f), 1)), 99)
    (tail,) = interpolant(lambda x: stdtr(df, -np.expm1(x)), axis, 8, f"The link t with df={df:g}")(distance)
    return n.choose(n.less(f, 0), tail, n.subtract(1, tail))


def _own_code(family: BaseFamily) -> ValueError:
    return ValueError(
        f"The response of {family} cannot be exported, since only your own Python code can compute it. Export with "
        "type='link', and apply that function to the result."
    )
