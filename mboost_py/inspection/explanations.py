"""Each row's prediction, as a base and a share for each term."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..hints import Data, Offsets
from ..model.fitted import Model
from ..model.prediction import Predictor, term_mean
from ..model.votes import AdaFit, Voter

BASE = "base"


def explanation(model: Model, newdata: Data | None, offset: Offsets | None, unseen: str | None) -> pd.DataFrame:
    about, predictor = model.description, Predictor(model, newdata, unseen)
    constants = [j for j in model.additive.terms if not about.columns(j)]
    terms = [j for j in model.additive.terms if j not in constants]
    means = np.array([term_mean(model, j) for j in terms]).reshape(len(terms), model.additive.predictors, 1)
    base = (
        predictor.offset(offset)
        + model.additive.start[:, None]
        + means.sum(axis=0)
        + predictor.terms(constants).sum(axis=0)
    )
    classes = None if model.additive.predictors == 1 else about.class_labels(model.additive.predictors)
    return _table(base, predictor.terms(terms) - means, [about.names[j] for j in terms], classes, predictor.index)


def vote_explanation(fit: AdaFit, newdata: Data | None, unseen: str | None) -> pd.DataFrame:
    """The trees that split the same columns are one term."""
    (names, votes, index), w = _votes_by_term(fit, newdata, unseen), fit.needs_rows("Centring the shares").weights
    means = np.average(votes if newdata is None else _votes_by_term(fit, None, unseen)[1], 2, w, keepdims=True)
    base = np.broadcast_to(means.sum(axis=0), votes.shape[1:])
    return _table(base, votes - means, names, pd.Index(fit.classes, name="class"), index)


def _votes_by_term(fit: AdaFit, newdata: Data | None, unseen: str | None) -> tuple[list[str], np.ndarray, pd.Index]:
    voter = Voter(fit, newdata, unseen)
    shape = len(fit.classes), len(voter.index)
    votes: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(shape))
    stages, before = voter.stages(), np.zeros(shape)
    next(stages)
    for columns, (poll, missing) in zip(fit.path.columns, stages, strict=True):
        name = ":".join(fit.columns.names[j] for j in sorted(set(columns))) or "no split"
        votes[name] += np.where(missing, np.nan, poll.votes.T - before)
        before = poll.votes.T.copy()
    return list(votes), np.reshape(list(votes.values()), (len(votes), *shape)), voter.index


def _table(
    base: np.ndarray, shares: np.ndarray, names: Sequence[str], classes: pd.Index | None, index: pd.Index
) -> pd.DataFrame:
    terms = pd.Index([BASE, *(name + "_" * (name == BASE) for name in names)], name="term")
    values = np.concatenate([base[None], shares]).transpose(2, 1, 0).reshape(len(index), -1)
    return pd.DataFrame(values, index, terms if classes is None else pd.MultiIndex.from_product([classes, terms]))
