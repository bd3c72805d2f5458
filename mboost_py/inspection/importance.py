"""How much each term or variable contributed along a path."""

from collections import defaultdict

import numpy as np
import pandas as pd

from .. import checks
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.description import Description
from ..model.votes import AdaFit
from ..trees import flat


def reductions(fit: Fit) -> np.ndarray:
    """The fall in risk in each learner's steps."""
    return np.bincount(fit.path.selected, -np.diff(fit.path.risk), len(fit.description.learners))


def by_column(fit: Fit | AutoFit) -> defaultdict[str, float]:
    """The fall in risk that each column of the data is owed: in a tree by its splits' gains, and otherwise evenly."""
    description = fit.description
    owed: defaultdict[str, float] = defaultdict(float)
    if isinstance(fit, AutoFit):
        for j in fit.active:
            for name in description.columns(j):
                owed[name] += fit.report.reductions[j] / len(description.columns(j))
        return owed
    path = fit.path
    for step, (j, fall) in enumerate(zip(path.selected.tolist(), -np.diff(path.risk), strict=True)):
        learner = description.learner(j)
        parts = [part for k in range(path.predictors) for part in learner.credit(path.update(step, k)[1])]
        total = sum(gain for _, gain in parts) or 1.0
        for keys, gain in parts:
            names = description.recipe.columns(keys)
            for name in names:
                owed[name] += fall * gain / total / len(names)
    return owed


def importance(fit: Fit, by: str = "term", whole: Fit | None = None) -> pd.DataFrame:
    """`whole` is the model that shares and frequencies refer to, if this is one parameter of it."""
    description, path = fit.description, fit.path
    reduction = reductions(fit) / description.nobs
    frequency = np.bincount(path.selected, minlength=len(reduction)) / max(len((whole or fit).path), 1)
    total = None if whole is None else np.abs(reductions(whole)).sum() / description.nobs
    return importance_table(description, reduction, frequency, by, total)


def importance_table(
    description: Description, reduction: np.ndarray, frequency: np.ndarray, by: str, total: float | None = None
) -> pd.DataFrame:
    table = pd.DataFrame({"reduction": reduction, "frequency": frequency}, _labels(description, by))
    if by == "variable":
        table = table.groupby(level=0, sort=False).sum()
    table.insert(1, "share", table["reduction"] / (total or table["reduction"].abs().sum() or 1))
    return table


def falls_by_step(fit: Fit, terms: list[int]) -> pd.DataFrame:
    """The fall in risk per observation that each of some terms has brought so far."""
    description, path = fit.description, fit.path
    falls = np.diff(path.risk, prepend=path.risk[0]) / -description.nobs
    winners = np.r_[-1, path.selected]
    boosted = [j for j in terms if j not in description.block_positions]
    return pd.DataFrame({description.names[j]: np.cumsum(falls * (winners == j)) for j in boosted})


def vote_importance(fit: AdaFit, by: str = "term") -> pd.DataFrame:
    group, labels = _labels(fit.description, by).factorize()
    alpha, trees = np.zeros((2, len(labels)))
    for tree, columns, vote in zip(fit.path.trees, fit.path.columns, fit.path.alpha, strict=True):
        # Splits that all gain nothing share the vote equally.
        gains = np.array([split.gain for split in flat.splits(tree)]) + np.finfo(float).tiny
        np.add.at(alpha, group[columns], vote * (gains / gains.sum()))
        trees[group[columns]] += 1
    table = {"alpha": alpha, "share": alpha / (alpha.sum() or 1), "frequency": trees / max(len(fit.path), 1)}
    return pd.DataFrame(table, labels.rename(by))


def _labels(description: Description, by: str) -> pd.Index:
    """For each learner its name, or the names of its columns."""
    names = list(description.learners.names)
    if checks.choice("by", by, ("term", "variable")) == "variable":
        names = [", ".join(sorted(description.columns(j))) or name for j, name in enumerate(names)]
    return pd.Index(names, name=by)
