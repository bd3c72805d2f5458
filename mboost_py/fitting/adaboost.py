"""adaboost."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import checks, defaults
from ..data.values import Factor, Values
from ..errors import DataError
from ..families.votes import Votes
from ..formula.contrasts import DUMMY
from ..formula.terms import key_of
from ..hints import Data, Env, GivenFolds, PerRow, Seed
from ..learners.model_matrix import Columns, model_columns
from ..learners.voting_trees import VotingTrees
from ..model.voting import VotingMethod
from ..results.adaboost_result import AdaBoostResult
from .column_terms import linear_columns
from .constant_terms import require_terms
from .options import Options
from .request import Request
from .running import boost


def adaboost(
    formula: str,
    data: Data,
    *,
    mstop: int | str = defaults.MSTOP,
    max_mstop: int | None = None,
    nu: float = 1.0,
    max_depth: int = 1,
    weights: PerRow | None = None,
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
) -> AdaBoostResult:
    """Classify by a weighted vote of trees: discrete AdaBoost, or SAMME for more than two classes.

    Each tree is grown by Gini impurity, with more weight on the rows that the one before it got wrong.

    Parameters
    ----------
    formula : str
        The classes and plain variables or expressions, such as ``"y ~ a + log(x)"``. A factor enters
        as a 0/1 column for each level.
    data : DataFrame or mapping
        A pandas or polars frame, or a mapping of arrays. It is never changed.
    mstop : "auto", int, "cv" or "1se"
        The number of trees, which tuning chooses by the held-out misclassification rate. There are fewer
        if a tree makes no error, or if the next one would be no better than chance.
    nu : float
        Shrinks each tree's vote; in (0, 1].
    max_depth : int
        The maximum depth of a tree. 1 gives stumps.
    max_mstop, weights, folds, groups, strata, resample, oobweights, patience, na_action, env, seed, n_jobs, progress
        As in `gamboost`. The risk is the weight of the misclassified rows.
    time
        As in `gamboost`.

    Returns
    -------
    AdaBoostResult

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.adaboost("Species ~ .", mb.datasets.load("iris"), mstop=3)
    >>> model.selected
    ['Petal.Length', 'Petal.Width']
    """
    method = VotingMethod(checks.number("nu", nu, 0, 1, "(]"), checks.whole("max_depth", max_depth, 1))
    options = Options.of(locals(), offset=None)
    request = Request("adaboost", formula, data, Votes(), options)
    for name, nodes in (("offset", request.parsed.offsets), ("strata", request.parsed.strata)):
        if nodes:
            raise nodes[0].place.error(f"adaboost cannot use {name}(). Leave it out, or make it an ordinary term.")
    with request.cores():
        sample, contrasts = linear_columns(request)
        response, y = key_of(request.parsed.response), sample.outcome.y
        if np.ptp(y[sample.rows.weights > 0]) == 0:
            raise DataError(f"adaboost needs two classes, but the weights leave only one of {response!r}. Change them.")
        columns = _with_every_level(contrasts, sample.frame.values)
        if request.keeps_gaps:
            columns = columns.with_gaps_at_both_ends(sample.frame.values)
        return boost(sample, sample.description(method, VotingTrees(columns)), AdaBoostResult)


def _with_every_level(columns: Columns, values: Values) -> Columns:
    """The same terms without an intercept or reference levels, so that one split can set any level apart."""
    own = [j for j, name in enumerate(columns.names) if name in columns.fills or not columns[j].takes_gaps]
    terms = list(dict.fromkeys(filter(None, map(columns.inputs, own))))
    require_terms(len(terms))
    values = {key: replace(x, contrast=DUMMY) if isinstance(x, Factor) else x for key, x in values.items()}
    return model_columns(terms, False, values)
