"""The function `cv`, which draws the samples of resampled fits."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks, defaults
from ..data.source import Source
from ..data.values import Factor, as_factor, checked_weights, is_missing
from ..errors import DataError
from ..hints import PerRow, Seed
from ..resampling.sampler import Sampler, multiples
from ..results.result import Result


def cv(
    model_or_weights_or_n: Result | ArrayLike,
    type: str = "bootstrap",
    B: int | None = None,
    *,
    prob: float = 0.5,
    groups: PerRow | None = None,
    strata: PerRow | None = None,
    seed: Seed = defaults.SEED,
) -> np.ndarray:
    """Draw samples for resampling, as counts of how often each row is in each sample. A count of 0 holds it out.

    Parameters
    ----------
    model_or_weights_or_n : model, array or int
        The rows and their weights. Rows of weight 0 stay out of every sample.
    type : {"bootstrap", "kfold", "subsampling"}
    B : int, optional
        The number of samples: by default 10 for "kfold" and otherwise 25.
    prob : float
        The share of the rows in a subsample.
    groups, strata : array or str, optional
        The rows of a group stay together, and each stratum is sampled by itself. With a model
        these can be column names, and default to those that it was fitted with.
    seed : int, Generator or None

    Returns
    -------
    ndarray
        A row per observation and a column per sample. As ``folds``, each column multiplies the model's weights. If
        those count cases, an entry is the share of the row's cases that the sample has.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> mb.cv(model, "kfold", B=5).shape
    (71, 5)
    """
    given = model_or_weights_or_n
    if isinstance(given, Result):
        training = given._model.needs_rows("Resampling")
        if training.rows.resample == "cases" and type == "bootstrap":
            raise ValueError(
                "A matrix cannot say which cases a bootstrap sample leaves out. Pass folds='bootstrap' in its place."
            )
        sampler = Sampler.for_training(training, groups, strata)
    else:
        w = (
            checks.numbers("weights", given)
            if np.ndim(given)
            else np.ones(checks.whole("The number of rows", given, 2))
        )
        source = Source(pd.DataFrame(index=given.index if isinstance(given, pd.Series) else range(len(w))))
        units = _factor(source, "groups", groups), _factor(source, "strata", strata)
        sampler = Sampler(checked_weights("weights", w), *units)
    samples = sampler.draw(type, B, np.random.default_rng(seed), checks.number("prob", prob, 0, 1))
    return multiples(samples, sampler.w).T


def _factor(source: Source, argument: str, given: PerRow | None) -> Factor | None:
    if given is None:
        return None
    factor = as_factor(source.per_row(argument, given))
    if is_missing(factor).any():
        raise DataError("groups and strata cannot have missing values. Fill them in.")
    return factor
