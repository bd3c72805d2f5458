"""gamboost, glmboost and blackboost."""

from typing import Any

import numpy as np

from .. import checks
from ..data.source import matrix_source
from ..engines.gradient import GradientProblem
from ..errors import warn
from ..families import Gaussian
from ..families.abilities import ShiftInvariant, SquaredError
from ..formula.tree import quoted
from ..learners.lists import Learners
from ..results.boost_result import BoostResult
from ..solvers.designs import Designs, LearnerDesigns
from .column_terms import column_designs
from .learner_terms import additive_learners, one_tree, smooth_or_linear
from .request import Request, Sample
from .running import boost

GAUSSIAN = Gaussian()


def gamboost(
    formula: str,
    data: Any,
    *,
    family: Any = GAUSSIAN,
    mstop: int | str = 100,
    nu: float | str = 0.1,
    weights: Any = None,
    offset: Any = None,
    start: float | None = None,
    baselearner: str = "bbs",
    dfbase: float = 4,
    folds: Any = None,
    groups: Any = None,
    strata: Any = None,
    oobweights: Any = None,
    patience: int | None = None,
    na_action: str = "omit",
    env: Any = None,
    seed: Any = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> BoostResult:
    """Fit an additive model by component-wise gradient boosting.

    Parameters
    ----------
    formula : str
        A response and a sum of learners, such as ``"y ~ bols(x) + bbs(z)"``.
    data : DataFrame or mapping
        A pandas or polars frame, or a mapping of arrays. It is never changed.
    family : family, class or str
        The loss.
    mstop : int or "cv"
        The number of steps. "cv" chooses it as `cvrisk` would, on a path that is lengthened until
        its minimum is clearly inside it, or up to 10,000 steps.
    nu : float or "auto"
        The step length, in (0, 1]. "auto" takes a tenth of the step that minimises the risk along the
        chosen fit, so that the path does not depend on the units of the response.
    weights, offset : str or array, optional
        A column's name or a value per row; a Series is aligned on the index. The offset is a
        known part of the predictor. If it is a column, it is looked up again in new data.
    start : float, optional
        The constant to start from; by default the best one, given the offset.
    baselearner : {"bbs", "bols", "btree"}
        What a bare variable becomes. In place of a ``bbs``, a factor or a number with at most
        `dfbase` distinct values gets a ``bols``.
    dfbase : float
        The df of the splines of bare variables.
    folds, groups, strata, seed, n_jobs, progress
        As in `cvrisk`. The model keeps `groups` and `strata` as defaults for later resampling.
    oobweights : str or array, optional
        The weights of held-out rows, whose risk becomes ``oob_risk``. Without `weights`, the model
        is trained on the other rows.
    patience : int, optional
        End after this many steps without a new minimum of ``oob_risk``, and return the model at the
        minimum. Without `oobweights`, the rows of weight 0 are held out.
    na_action : {"omit", "raise"}
        Whether rows with a missing value in a used variable are dropped, with a warning.
    env : mapping, optional
        Further names that the formula may use: constants, knots, matrices and functions.

    Returns
    -------
    BoostResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.gamboost("DEXfat ~ bols(age) + bbs(hipcirc)", mb.datasets.load("bodyfat"))
    >>> model.selected
    ['bols(age)', 'bbs(hipcirc)']
    """
    request = Request.of("gamboost", locals())
    rule = smooth_or_linear(
        checks.choice("baselearner", baselearner, ("bbs", "bols", "btree")), checks.number("dfbase", dfbase, 0)
    )
    with request.cores():
        sample, learners = additive_learners(request, rule)
        return _boost(request, sample, LearnerDesigns.of(learners, sample.frame.values), learners)


mboost = gamboost


def glmboost(
    formula: Any,
    data: Any,
    *,
    family: Any = GAUSSIAN,
    mstop: int | str = 100,
    nu: float | str = 0.1,
    center: bool = True,
    weights: Any = None,
    offset: Any = None,
    start: float | None = None,
    folds: Any = None,
    groups: Any = None,
    strata: Any = None,
    oobweights: Any = None,
    patience: int | None = None,
    na_action: str = "omit",
    env: Any = None,
    seed: Any = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> BoostResult:
    """Fit a linear model by gradient boosting, with a learner for each column of the model matrix.

    Parameters
    ----------
    formula, data
        A formula such as ``"y ~ a * b + log(x)"`` and its data; or a matrix X, which may be sparse, and y.
        The columns of an array are called x0, x1, ... As in R, a matrix gets no intercept, but a
        constant column in it serves as one.
    center : bool
        Subtract its mean from every column but the intercept. Coefficients are reported for the
        columns as they were.
    family, mstop, nu, weights, offset, start, folds, groups, strata, oobweights, patience, na_action, env, \
seed, n_jobs, progress
        As in `gamboost`.

    Returns
    -------
    BoostResult
    """
    from_matrix = not isinstance(formula, str) and np.ndim(formula) > 0
    if from_matrix:
        formula, data = _matrix_call(formula, data)
    request = Request.of("glmboost", locals())
    with request.cores():
        sample, columns, designs = column_designs(request, checks.flag("center", center), from_matrix)
        if center and columns.constant is None and _needs_intercept(sample, start):
            warn(
                "The columns are centred and none is an intercept, so the level of the fit cannot move from "
                "its start. Add an intercept (to a matrix, a column of ones), or use center=False."
            )
        names = tuple(request.source.names) if from_matrix else None
        return _boost(request, sample, designs, columns, matrix_columns=names)


def blackboost(
    formula: str,
    data: Any,
    *,
    family: Any = GAUSSIAN,
    mstop: int | str = 100,
    nu: float | str = 0.1,
    max_depth: int = 2,
    weights: Any = None,
    offset: Any = None,
    start: float | None = None,
    folds: Any = None,
    groups: Any = None,
    strata: Any = None,
    oobweights: Any = None,
    patience: int | None = None,
    na_action: str = "omit",
    env: Any = None,
    seed: Any = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> BoostResult:
    """Boost regression trees on all variables. The model predicts well, but is not additive.

    Parameters
    ----------
    formula : str
        A response and a sum of plain variables.
    max_depth : int
        The most splits on the way to a leaf, and so the highest order of interaction.
    data, family, mstop, nu, weights, offset, start, folds, groups, strata, oobweights, patience, na_action, env, \
seed, n_jobs, progress
        As in `gamboost`.

    Returns
    -------
    BoostResult
        It has one term. The ``partial_effect`` of a variable is its partial dependence.
    """
    request = Request.of("blackboost", locals())
    with request.cores():
        sample, learners = one_tree(request, checks.whole("max_depth", max_depth, 1))
        return _boost(request, sample, LearnerDesigns.of(learners, sample.frame.values), learners)


def _boost(request: Request, sample: Sample, designs: Designs, learners: Learners, **extras: Any) -> BoostResult:
    nu = None if request.nu == "auto" else request.nu
    problem = GradientProblem(designs, sample.family, sample.outcome, sample.offset, nu, request.start)
    return boost(request, sample, problem, learners, **extras)


def _matrix_call(x: Any, y: Any) -> tuple[str, Any]:
    """The formula and data that mean the same."""
    source, name = matrix_source(x), "y"
    while name in source:
        name += "_"
    source.add(name, source.aligned("y", y))
    return f"{quoted(name)} ~ . - 1", source


def _needs_intercept(sample: Sample, start: float | None) -> bool:
    """With equal weights, the mean is the least squares intercept of centred columns."""
    exact = isinstance(sample.family, SquaredError) and start is None and np.ptp(sample.weights) == 0
    return not (exact or isinstance(sample.family, ShiftInvariant))
