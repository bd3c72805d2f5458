"""The distributional families that autoboost tries, and the description of each."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import DataError
from ..families import Gaussian, Weibull
from ..families import distributions as lss
from ..families.distributions import Distribution, known_distribution
from ..families.family import BaseFamily, Response
from ..formula.functions import Surv
from ..learners.lists import LearnerList, ParameterLearners
from ..model.description import Description, Offset
from ..model.joint import JointDescription
from ..model.training import Training
from .request import Sample

_MOST_COUNT = 1000  # larger whole numbers are amounts, such as prices


@dataclass(frozen=True, repr=False)
class AnyDistribution(Gaussian):
    """What reads the response until a distribution has been chosen. If one is `stated`, it is the only one to try."""

    stated: Distribution | None = None

    def __repr__(self) -> str:
        return "A distributional family"

    def for_response(self, response: Response) -> BaseFamily:
        return Weibull() if isinstance(response, Surv) else self


def any_distribution(family: object) -> AnyDistribution | None:
    """The reader of the response, if `family` is a distributional one or asks for the choice of one."""
    stated = known_distribution(family)
    is_open = isinstance(family, str) and family.lower() == "distribution"
    return AnyDistribution(stated) if stated or is_open else None


def refuse_for_distribution(**used: bool) -> None:
    """Refuse those of these features that are used."""
    for name in (name for name, is_used in used.items() if is_used):
        raise ValueError(
            f"autoboost cannot fit a whole distribution with {name}. For intervals, use family=QuantReg([0.05, 0.95]), "
            "or fit one table in memory without constraints."
        )


def candidates(
    sample: Sample, description: Description, stated: Distribution | None
) -> list[tuple[JointDescription, Training]]:
    """The stated family, or else those that suit the response, each with its description and its rows."""
    return [_under_family(sample, description, family) for family in ([stated] if stated else _suitable(sample))]


def _suitable(sample: Sample) -> list[Distribution]:
    """The families for a response. All have a density or all have probabilities, so that their scores compare."""
    if isinstance(sample.family, Weibull):
        return _without_offset(sample, [lss.WeibullLSS(), lss.LogNormalLSS(), lss.LogLogLSS()])
    y = sample.outcome.y[sample.rows.weights > 0]
    if len(np.unique(y)) < 3:
        raise DataError(
            "The response has at most two values, so one probability already describes its whole distribution. Leave "
            "out family."
        )
    if y.min() >= 0 and (y == y.round()).all() and (_are_counts(y) or sample.rows.offset.any()):
        return [lss.NBinomialLSS(), lss.ZINBLSS()] if y.min() == 0 else [lss.NBinomialLSS()]
    if y.min() == 0 and np.count_nonzero(y == 0) > 1:
        return _without_offset(sample, [lss.ZAGA()])
    families: list[Distribution] = [lss.GaussianLSS(), lss.StudentTLSS()]
    if y.min() > 0:
        families += [lss.BCT(mu_link="log"), lss.BetaLSS() if y.max() < 1 else lss.GammaLSS()]
    return _without_offset(sample, families)


def _are_counts(y: np.ndarray) -> bool:
    """Whether whole numbers are counts, and not rounded measurements, which lie far from 0 and may vary little."""
    return bool(y.min() == 0 or (y.min() == 1 and y.max() < _MOST_COUNT and y.var() >= y.mean()))


def _without_offset(sample: Sample, families: list[Distribution]) -> list[Distribution]:
    if sample.rows.offset.any() and len(families) > 1:
        raise DataError(
            "An offset is on the scale of a link, and the families for this response have different links. State the "
            f"family, such as family={families[0]}."
        )
    return families


def _under_family(sample: Sample, single: Description, family: Distribution) -> tuple[JointDescription, Training]:
    """The description and the rows under one family. The offset belongs to its first parameter."""
    assert isinstance(single.learners, LearnerList)
    others = len(family.parameters) - 1
    description = JointDescription.of(
        single,
        family=family,
        learners=ParameterLearners(family.parameters, (single.learners,) * (1 + others)),
        written=single.formula,
        formulas=(single.formula, *[sample.request.parsed.without_offsets().text] * others),
        offsets=(single.offset, *[Offset()] * others),
    )
    rows = replace(sample.rows, offset=np.pad(sample.rows.offset[None], ((0, others), (0, 0))))
    return description, Training.of(description, rows)
