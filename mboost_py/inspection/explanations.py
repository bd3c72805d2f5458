"""Each row's prediction, as a base and a share for each term."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..hints import Data, Offsets
from ..model.model import Model
from ..model.prediction import Prediction, term_mean

BASE = "base"
SORTING = "(sorting)"  # in brackets, as no term is


def explanation(model: Model, newdata: Data | None, offset: Offsets | None, unseen: str | None) -> pd.DataFrame:
    """A table of each row's base and its terms' contributions, which add up to the link.

    The contributions are centred on the training rows. The base holds their means, the start and the offset.
    Several quantiles have one more share, which is what sorting them has changed.
    """
    description, prediction = model.description, Prediction(model, newdata, unseen)
    constants = [j for j in model.predictors.terms if not description.columns(j)]
    terms = [j for j in model.predictors.terms if j not in constants]
    means = np.array([term_mean(model, j) for j in terms]).reshape(len(terms), model.predictors.count, 1)
    base = (
        prediction.offset(offset)
        + model.predictors.start[:, None]
        + means.sum(axis=0)
        + prediction.terms(constants).sum(axis=0)
    )
    classes = None if model.predictors.count == 1 else description.predictor_names(model.predictors.count)
    names = [description.names[j] for j in terms]
    shares = prediction.terms(terms) - means
    if description.family.quantiles:
        totals = base + shares.sum(axis=0)
        shares, names = np.concatenate([shares, [description.family.rearranged(totals) - totals]]), [*names, SORTING]
    return _table(base, shares, names, classes, prediction.index)


def _table(
    base: np.ndarray, shares: np.ndarray, names: Sequence[str], classes: pd.Index | None, index: pd.Index
) -> pd.DataFrame:
    terms = pd.Index([BASE, *(name + "_" * (name == BASE) for name in names)], name="term")
    values = np.concatenate([base[None], shares]).transpose(2, 1, 0).reshape(len(index), -1)
    return pd.DataFrame(values, index, terms if classes is None else pd.MultiIndex.from_product([classes, terms]))
