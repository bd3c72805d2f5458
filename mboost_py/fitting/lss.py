"""gamboostLSS and glmboostLSS."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .. import checks, defaults
from ..engines.stopping import Stop
from ..errors import FormulaError, listing, warn
from ..families.distributions import DistributionLike, GaussianLSS, as_distribution
from ..families.distributions.distribution import Distribution
from ..formula.terms import Formula, key_of
from ..hints import Counts, Data, Env, GivenFolds, Offsets, PerRow, Seed
from ..learners.lists import LearnerList, ParameterLearners
from ..learners.model_matrix import Columns
from ..model.joint import JointDescription, offsets_by_parameter
from ..model.methods import DistributionalMethod
from ..results.lss_result import LSSResult, stop_at
from .column_terms import ColumnTerms
from .learner_terms import AdditiveTerms, read_terms, smooth_or_linear, warn_of_idle_rule
from .options import GivenOffset, Options
from .request import Request, Sample
from .running import boost

GAUSSIAN = GaussianLSS()
StepLengths = float | str | Mapping[str, float]
Formulas = str | Mapping[str, str]


def gamboostLSS(
    formula: Formulas,
    data: Data,
    *,
    family: DistributionLike = GAUSSIAN,
    mstop: Counts | str = defaults.MSTOP,
    max_mstop: int | None = None,
    nu: StepLengths = defaults.NU,
    method: str = defaults.LSS_METHOD,
    stabilization: str = defaults.STABILIZATION,
    weights: PerRow | None = None,
    offset: Offsets | None = None,
    start: Mapping[str, float] | None = None,
    baselearner: str = defaults.BASELEARNER,
    dfbase: float = defaults.DFBASE,
    folds: GivenFolds | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    strata: PerRow | None = None,
    resample: str | None = None,
    oobweights: PerRow | None = None,
    patience: int | None = None,
    na_action: str | None = None,
    env: Env | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> LSSResult:
    """Fit an additive predictor to every parameter of the response's distribution: location, scale and shape.

    Parameters
    ----------
    formula : str or mapping
        One for all parameters, or one for each by name, such as ``{"mu": "y ~ bbs(x)", "sigma": "~ z"}``. A parameter
        that is left out, or given ``"~ 1"``, is a constant, which is boosted too.
    family : family, class or str
        The distribution, such as `GaussianLSS`, `BCCG` or a `FamilyLSS` of your own.
    mstop : "auto", int, mapping, "cv" or "1se"
        The number of updates of all parameters together; with ``method="cyclic"``, of each. "auto" is as in
        `gamboost`, but first gives the location as many updates as improve the predictions of held-out rows.
    nu : "auto", float or mapping
        The step length, in (0, 1], for all parameters or for each. "auto" takes a tenth of each best step. With a
        fixed length, as in R, the path depends on the units of the response.
    method : {"noncyclic", "cyclic"}
        Whether each update goes to the parameter that lowers the risk most, or they take turns.
    stabilization : {"none", "MAD", "L2"}
        At a fixed `nu`, divide each gradient by its median absolute deviation or its root mean square.
    offset : mapping, str or array, optional
        By parameter, on the scale of its link. A plain value belongs to the first parameter, and so does
        ``offset()`` in a single formula.
    start : mapping, optional
        Constants on the scale of the link, for some or all parameters. The others start at their maximum likelihood
        estimates, given those.
    data, max_mstop, weights, baselearner, dfbase, folds, groups, strata, resample, oobweights, patience, na_action, \
env, seed, n_jobs, progress
        As in `gamboost`. `patience` counts updates, and a cyclic fit is evaluated at the end of each round.
    time
        As in `gamboost`.

    Returns
    -------
    LSSResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.gamboostLSS("accel ~ bbs(times, df = 8)", mb.datasets.load("mcycle"))
    >>> early, late = model.interval({"times": [10, 30]}).eval("upper - lower")
    >>> late > 3 * early
    True
    """
    distribution = as_distribution(family)
    settings = _method(distribution, nu, method, stabilization, start)
    options = Options.of(locals(), mstop=_stop(distribution, settings, mstop))
    request = JointRequest("gamboostLSS", formula, data, distribution, options)
    rule = smooth_or_linear(baselearner, dfbase)
    sides = {part.text: AdditiveTerms(request, part, rule) for part in request.formulas}
    with request.cores():
        sample = read_terms(request, *sides.values())
        warn_of_idle_rule(sides.values(), baselearner, dfbase)
        learners = {text: side.learners(sample) or LearnerList.intercept_only() for text, side in sides.items()}
        return _boost(request, sample, settings, learners)


mboostLSS = gamboostLSS


def glmboostLSS(
    formula: Formulas,
    data: Data,
    *,
    family: DistributionLike = GAUSSIAN,
    mstop: Counts | str = defaults.MSTOP,
    max_mstop: int | None = None,
    nu: StepLengths = defaults.NU,
    center: bool = defaults.CENTER,
    method: str = defaults.LSS_METHOD,
    stabilization: str = defaults.STABILIZATION,
    weights: PerRow | None = None,
    offset: Offsets | None = None,
    start: Mapping[str, float] | None = None,
    folds: GivenFolds | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    strata: PerRow | None = None,
    resample: str | None = None,
    oobweights: PerRow | None = None,
    patience: int | None = None,
    na_action: str | None = None,
    env: Env | None = None,
    seed: Seed = defaults.SEED,
    n_jobs: int | None = defaults.N_JOBS,
    progress: bool | None = None,
) -> LSSResult:
    """Fit a linear predictor to every parameter of the response's distribution, with a learner for each column.

    Parameters
    ----------
    center : bool
        As in `glmboost`.
    formula, data, family, mstop, max_mstop, nu, method, stabilization, weights, offset, start, folds, groups, strata, \
time, resample, oobweights, patience, na_action, env, seed, n_jobs, progress
        As in `gamboostLSS`, with the formulas of `glmboost`.

    Returns
    -------
    LSSResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboostLSS("GAG ~ Age", mb.datasets.load("gagurine"))
    >>> model.parameters
    ['mu', 'sigma']
    """
    distribution = as_distribution(family)
    settings = _method(distribution, nu, method, stabilization, start)
    options = Options.of(locals(), mstop=_stop(distribution, settings, mstop))
    request = JointRequest("glmboostLSS", formula, data, distribution, options)
    sides = {part.text: ColumnTerms(request, part) for part in request.formulas}
    with request.cores():
        sample = read_terms(request, *sides.values())
        learners = {text: side.learners(sample) or Columns.intercept_only() for text, side in sides.items()}
        if checks.flag("center", center):
            learners = {
                text: columns.centred(sample.frame.values, sample.frame.weights) for text, columns in learners.items()
            }
            if any(columns.constant is None for columns in learners.values()):
                warn(
                    "The columns are centred and none is an intercept, so the level of the fit cannot move from its "
                    "start. Use center=False."
                )
        return _boost(request, sample, settings, learners)


class JointRequest(Request):
    """A call with a formula and an offset for each parameter of a distribution.

    `parsed` has the terms of all parameters, so that their rows are read together.
    """

    family: Distribution

    def __init__(self, algorithm: str, formula: Formulas, data: Data, family: Distribution, options: Options) -> None:
        self.written = dict(formula) if isinstance(formula, Mapping) else formula
        if isinstance(self.written, dict):
            self.formulas = _by_parameter(self.written, family)
        else:
            first = Formula.parse(self.written)
            self.formulas = [first, *[first.without_offsets()] * (len(family.parameters) - 1)]
        super().__init__(algorithm, self.formulas[0].text, data, family, options)

    def _parsed(self) -> Formula:
        return replace(
            self.formulas[0],
            summands=[summand for part in self.formulas for summand in part.summands],
            offsets=[node for part in self.formulas for node in part.offsets],
            strata=[node for part in self.formulas for node in part.strata],
        )

    @property
    def offsets(self) -> list[GivenOffset]:
        parts = zip(
            self.family.parameters, self.formulas, offsets_by_parameter(self.family, self.options.offset), strict=True
        )
        return [GivenOffset(f"offset of {name}", formula.offsets, given) for name, formula, given in parts]

    def _stacked(self, offsets: list[np.ndarray]) -> np.ndarray:
        return np.array(offsets)


def _by_parameter(written: dict[str, str], family: Distribution) -> list[Formula]:
    family.named("formula", written)
    whole = {name: Formula.parse(text) for name, text in written.items() if not str(text).lstrip().startswith("~")}
    responses = list(dict.fromkeys(key_of(formula.response) for formula in whole.values()))
    if len(responses) != 1:
        found = listing(responses) or "none"
        raise FormulaError(
            f"The formulas need one response, as in {{'mu': 'y ~ x', 'sigma': '~ z'}}, but have {found}."
        )
    response = next(iter(whole.values())).response
    return [whole.get(name) or Formula.parse(f"{response} {written.get(name, '~ 1')}") for name in family.parameters]


def _method(
    family: Distribution, nu: StepLengths, method: str, stabilization: str, start: Mapping[str, float] | None
) -> DistributionalMethod:
    lengths: float | str | dict[str, float]
    if isinstance(nu, Mapping):
        lengths = {name: checks.number("nu", value, 0, 1, "(]") for name, value in family.for_each("nu", nu).items()}
    else:
        lengths = nu if isinstance(nu, str) and nu == "auto" else checks.number("nu", nu, 0, 1, "(]")
    if not isinstance(start, Mapping | None):
        raise ValueError(f"start must map parameters to constants, such as {{{family.parameters[0]!r}: 0}}.")
    family.named("start", start or {})
    starts = {name: checks.number(f"The start of {name!r}", value) for name, value in (start or {}).items()}
    checks.choice("stabilization", stabilization, ("none", "MAD", "L2"))
    cyclic = checks.choice("method", method, ("noncyclic", "cyclic")) == "cyclic"
    return DistributionalMethod(lengths, starts, stabilization, cyclic)


def _stop(family: Distribution, method: DistributionalMethod, mstop: Counts | str) -> Stop | str:
    return mstop if isinstance(mstop, str) else stop_at(family, method.cyclic, mstop, "mstop")


def _boost(
    request: JointRequest, sample: Sample, method: DistributionalMethod, learners: Mapping[str, LearnerList | Columns]
) -> LSSResult:
    texts = tuple(part.text for part in request.formulas)
    whole = sample.description(
        method, ParameterLearners(request.family.parameters, tuple(learners[text] for text in texts))
    )
    description = JointDescription.of(whole, written=request.written, formulas=texts, offsets=sample.offsets)
    return boost(sample, description, LSSResult)
