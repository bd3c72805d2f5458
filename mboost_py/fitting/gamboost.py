"""gamboost and glmboost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, defaults
from ..data.containers import is_partitioned
from ..data.names import unused_name
from ..data.source import Source, matrix_source
from ..errors import DataError, warn
from ..families import FamilyLike, Gaussian, as_family
from ..families.abilities import ShiftInvariant, SquaredError
from ..formula.tree import quoted
from ..hints import Data, Env, GivenFolds, PerRow, Seed
from ..model.description import Description
from ..model.methods import GradientMethod
from ..results.boost_result import BoostResult
from .column_terms import column_learners
from .constant_terms import require_terms
from .learner_terms import AdditiveTerms, read_terms, smooth_or_linear, warn_of_idle_rule
from .mandatory_terms import names_of, with_mandatory
from .options import Options
from .random_terms import with_random_learners
from .request import Request, Sample
from .running import boost
from .time_varying_terms import with_constant_parts, with_varying_parts

GAUSSIAN = Gaussian()


def gamboost(
    formula: str,
    data: Data,
    *,
    family: FamilyLike = GAUSSIAN,
    mstop: int | str = defaults.MSTOP,
    max_mstop: int | None = None,
    nu: float | str = defaults.NU,
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    start: float | None = None,
    baselearner: str = defaults.BASELEARNER,
    dfbase: float = defaults.DFBASE,
    mandatory: str | Sequence[str] = (),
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
) -> BoostResult:
    """Fit an additive model by component-wise gradient boosting.

    Parameters
    ----------
    formula : str
        A response and a sum of learners, such as ``"y ~ bols(x) + bbs(z)"``.
    data : DataFrame or mapping
        A pandas or polars frame, or a mapping of arrays. It is never changed. The rows of a Dask DataFrame stay on
        the workers, and arguments with a value per row are then names of its columns.
    family : family, class or str
        The loss.
    mstop : "auto", int, "cv" or "1se"
        The number of steps. "auto" chooses it by cross-validation, and drops the terms that do not improve the
        predictions of held-out rows. "cv" chooses it as `cvrisk` would, on 25 bootstrap samples, and drops nothing.
        "1se" takes the fewest steps within a standard error of that minimum. For R's numbers, state
        ``mstop=100, nu=0.1``.
    max_mstop : int, optional
        The most steps that tuning tries; by default 100,000 for "auto", and otherwise 10,000.
    nu : "auto" or float
        The step length, in (0, 1]. "auto" takes a tenth of the step that minimises the risk along the
        chosen fit, so that the path does not depend on the units of the response.
    weights, offset : str or array, optional
        A column's name or a value per row; a Series is aligned on the index. The offset is a
        known part of the predictor. If it is a column, it is looked up again in new data.
        Weights are relative: the positive ones are scaled to a mean of 1. A row of weight 0 changes nothing.
    start : float, optional
        The constant to start from; by default the best one, given the offset.
    baselearner : {"bbs", "bols", "btree"}
        The learner for a bare variable, which is one written without a learner around it. In place of a ``bbs``, a
        factor or a number with at most `dfbase` distinct values gets a ``bols``.
    dfbase : float
        The degrees of freedom of the splines of bare variables.
    mandatory : str or sequence of str
        Linear terms, or their variables, that are refitted without shrinkage after every step, together with an
        intercept. A bare variable among them is a line. lme4's ``(1 | g)`` and ``(x | g)`` are corrected random
        effects, whose intercept and slope are mandatory.
    folds, groups, strata, seed, n_jobs, progress
        As in `cvrisk`. The model keeps `groups` and `strata` as defaults for later resampling.
        Neither changes the model: for that, use ``brandom(g)`` or Cox's ``strata(g)`` in the formula.
    time : str or array, optional
        Dates or numbers that order the rows. The folds then run forward in time: each is validated on rows later than
        those that it was fitted to. The model keeps it for `cvrisk` and `evaluate`.
    resample : {"rows", "cases"}, optional
        What the weights mean. By default they are relative, as exposures and survey weights are, and resampling draws
        whole rows. With "cases", they count independent cases, and the fit is that of the repeated rows.
    oobweights : str or array, optional
        The weights of held-out rows, whose risk becomes ``oob_risk``. Without `weights`, the model
        is trained on the other rows. They are scaled as `weights` are.
    patience : int, optional
        End after this many steps without a new minimum of ``oob_risk``, and return the model at the
        minimum. Without `oobweights`, the rows of weight 0 are held out.
    na_action : {"omit", "raise", "keep"}, optional
        What becomes of a row with a missing value in a used variable: it is dropped with a warning, or is an error.
        "keep" drops it only if it lacks its response, weight or offset, and lets each term learn an effect for its
        missing values. By default such rows are dropped, unless they are more than a tenth of those with a response:
        that raises `DataError`.
    env : mapping, optional
        Further names that the formula may use: constants, knots, matrices and functions.

    Returns
    -------
    BoostResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.gamboost("DEXfat ~ bols(age) + bbs(hipcirc)", mb.datasets.load("bodyfat"))
    >>> model.selected  # cross-validation has dropped age
    ['bbs(hipcirc)']
    """
    options = Options.of(locals())
    request = _request("gamboost", formula, data, family, options, names_of(mandatory))
    method = gradient_method(nu, start)
    request.parsed, varying = with_constant_parts(request, as_learners=True)
    request.parsed, slopes = with_random_learners(request.parsed, request.source)
    wanted = [*names_of(mandatory), *(slopes or ())]
    if baselearner == "btree" and is_partitioned(data):
        raise ValueError("baselearner='btree' cannot be used on partitions. Use 'bbs'.")
    terms = AdditiveTerms(request, request.parsed, smooth_or_linear(baselearner, dfbase, lines=wanted))
    with request.cores():
        sample = read_terms(request, terms)
        learners = terms.learners(sample)
        require_terms(len(learners), bool(request.parsed.strata))
        warn_of_idle_rule([terms], baselearner, dfbase)
        description = sample.description(method, learners)
        if wanted or slopes is not None:
            description = with_mandatory(description, sample, wanted)
        return _boost(sample, with_varying_parts(description, sample, varying))


mboost = gamboost


def glmboost(
    formula: str | ArrayLike,
    data: Data | ArrayLike,
    *,
    family: FamilyLike = GAUSSIAN,
    mstop: int | str = defaults.MSTOP,
    max_mstop: int | None = None,
    nu: float | str = defaults.NU,
    center: bool = defaults.CENTER,
    mandatory: str | Sequence[str] = (),
    weights: PerRow | None = None,
    offset: PerRow | None = None,
    start: float | None = None,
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
) -> BoostResult:
    """Fit a linear model by gradient boosting, with a learner for each column of the model matrix.

    Parameters
    ----------
    formula, data
        A formula such as ``"y ~ a * b + log(x)"`` and its data; or a matrix X, which may be sparse, and y.
        The columns of an array are called x0, x1, ... A matrix gets an intercept, unless a
        constant column in it acts as one.
    center : bool
        Subtract its mean from every column but the intercept. Coefficients are reported for the
        columns as they were.
    family, mstop, max_mstop, nu, mandatory, weights, offset, start, folds, groups, strata, resample, oobweights, \
patience, na_action, env, seed, n_jobs, progress
        As in `gamboost`.
    time
        As in `gamboost`.

    Returns
    -------
    BoostResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> model[3].selected
    ['waistcirc', 'hipcirc']
    """
    options = Options.of(locals())
    from_matrix = not isinstance(formula, str) and np.ndim(formula) > 0
    text, source = _matrix_call(formula, data) if from_matrix else (formula, data)
    request = _request("glmboost", text, source, family, options, names_of(mandatory), center)  # type: ignore[arg-type]
    method = gradient_method(nu, start)
    request.parsed, varying = with_constant_parts(request, as_learners=False)
    with request.cores():
        sample, columns = column_learners(request, checks.flag("center", center), from_matrix)
        wanted = names_of(mandatory)
        if center and columns.constant is None and not wanted and _needs_intercept(sample, start):
            warn(
                "The formula has no intercept and the columns are centred, so the level of the fit cannot move from "
                "its start. Leave out - 1 or + 0, or use center=False."
            )
        names = tuple(request.source.names) if from_matrix else None
        description = replace(sample.description(method, columns), matrix_columns=names)
        if wanted:
            has_intercept = center or columns.constant is not None
            description = with_mandatory(description, sample, wanted, has_intercept)
        return _boost(sample, with_varying_parts(description, sample, varying))


def _request(
    algorithm: str,
    formula: str,
    data: Data,
    family: FamilyLike,
    options: Options,
    mandatory: list[str],
    centres: bool = False,
) -> Request:
    if not is_partitioned(data):
        return Request(algorithm, formula, data, as_family(family), options)
    if mandatory:
        raise ValueError("mandatory cannot be used on partitions. Leave it out, or fit a sample in memory.")
    from .partitioned import PartitionedRequest

    return PartitionedRequest(algorithm, formula, data, as_family(family), options, centres)


def _boost(sample: Sample, description: Description) -> BoostResult:
    if on_partitions := getattr(sample.request, "boost", None):
        return on_partitions(sample, description)  # type: ignore[no-any-return]
    return boost(sample, description, BoostResult)


def gradient_method(nu: float | str, start: float | None) -> GradientMethod:
    """The checked settings of gradient boosting."""
    if not (isinstance(nu, str) and nu == "auto"):
        nu = checks.number("nu", nu, 0, 1, "(]")
    return GradientMethod(nu, None if start is None else checks.number("start", start))


def _matrix_call(x: ArrayLike, y: Data | ArrayLike) -> tuple[str, Source]:
    """The formula and data that mean the same."""
    if isinstance(y, str):
        raise DataError(
            f"With a matrix as the first argument, the second must be a value of y for each row, not the text {y!r}. "
            "A formula goes first: glmboost('y ~ x', data)."
        )
    source = matrix_source(x)
    name = unused_name("y", source)
    source.add(name, source.aligned("y", y))
    return f"{quoted(name)} ~ .", source


def _needs_intercept(sample: Sample, start: float | None) -> bool:
    """The mean is the least squares intercept of centred columns."""
    exact = isinstance(sample.family, SquaredError) and start is None
    return not (exact or isinstance(sample.family, ShiftInvariant))
