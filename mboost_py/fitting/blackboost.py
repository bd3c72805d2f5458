"""blackboost."""

from __future__ import annotations

from .. import checks, defaults
from ..families import FamilyLike, as_family
from ..hints import Data, Env, GivenFolds, PerRow, Seed
from ..results.boost_result import BoostResult
from .gamboost import GAUSSIAN, gradient_method
from .learner_terms import one_tree
from .options import Options
from .request import Request
from .running import boost


def blackboost(
    formula: str,
    data: Data,
    *,
    family: FamilyLike = GAUSSIAN,
    mstop: int | str = defaults.MSTOP,
    max_mstop: int | None = None,
    nu: float | str = defaults.NU,
    max_depth: int = 2,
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
    """Boost regression trees on all variables. The model predicts well, but is not additive.

    Parameters
    ----------
    formula : str
        A response and a sum of plain variables.
    max_depth : int
        The maximum depth of a tree, and so the highest order of interaction.
    data, family, mstop, max_mstop, nu, weights, offset, start, folds, groups, strata, resample, oobweights, \
patience, na_action, env, seed, n_jobs, progress
        As in `gamboost`.
    time
        As in `gamboost`.

    Returns
    -------
    BoostResult
        It has one term. The ``partial_effect`` of a variable is its partial dependence.

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.blackboost("DEXfat ~ age + hipcirc", mb.datasets.load("bodyfat"), mstop=10).terms
    ['btree(age, hipcirc)']
    """
    options = Options.of(locals())
    request = Request("blackboost", formula, data, as_family(family), options)
    method = gradient_method(nu, start)
    with request.cores():
        sample, learners = one_tree(request, checks.whole("max_depth", max_depth, 1))
        return boost(sample, sample.description(method, learners), BoostResult)
