"""How much each term or variable contributed to a model."""

from collections import defaultdict

import numpy as np
import pandas as pd

from .. import checks
from ..model.model import Model


def importance_table(model: Model, by: str = "term") -> pd.DataFrame:
    """The reduction in risk, its share and the frequency of selection, for each learner or each variable."""
    importance = model.importance
    table = pd.DataFrame(
        {"reduction": importance.reduction, "frequency": importance.frequency}, importance_labels(model, by)
    )
    if by == "variable":
        table = table.groupby(level=0, sort=False).sum()
    table.insert(1, "share", table["reduction"] / (importance.total or 1))
    return table


def importance_labels(model: Model, by: str) -> pd.Index:
    """For each learner that has an importance, its name or the names of its columns."""
    names = list(model.description.names[: len(model.importance.reduction)])
    if checks.choice("by", by, ("term", "variable")) == "variable":
        names = [", ".join(sorted(model.description.columns(j))) or name for j, name in enumerate(names)]
    return pd.Index(names, name=by)


def reductions_by_column(model: Model) -> defaultdict[str, float]:
    """The reduction in risk by column of the data.

    A tree's is divided by its splits' gains, and any other term's evenly.
    """
    owed: defaultdict[str, float] = defaultdict(float)
    for j in model.selected:
        term = model.predictors.terms[j]
        credits = [credit for own in term.updates for _, params in own for credit in term.learner.credit(params)]
        total = sum(gain for _, gain in credits) or 1.0
        for keys, gain in credits:
            names = model.description.recipe.columns(keys)
            for name in names:
                owed[name] += model.importance.reduction[j] * gain / total / len(names)
    return owed


def falls_by_step(model: Model, terms: list[int]) -> pd.DataFrame:
    """The fall in risk per observation that each of some terms has brought so far."""
    description, path = model.description, model.path
    falls = np.diff(path.risk, prepend=path.risk[0]) / -description.nobs
    winners = np.r_[-1, path.selected]
    boosted = [j for j in terms if j not in description.block_positions]
    return pd.DataFrame({description.names[j]: np.cumsum(falls * (winners == j)) for j in boosted})
