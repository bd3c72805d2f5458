"""How much each term or variable lowered the risk."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..learners.btree import Tree
from ..model.fit import Fit
from ..trees import flat


def reductions(fit: Fit) -> np.ndarray:
    """The fall in risk in each learner's steps."""
    return np.bincount(fit.path.selected, -np.diff(fit.path.risk), len(fit.learners))


def by_column(fit: Fit) -> Counter[str]:
    """The fall in risk that each column of the data is owed: in a tree by its splits' gains, and otherwise evenly."""
    owed: Any = Counter()
    for step, (j, fall) in enumerate(zip(fit.path.selected.tolist(), -np.diff(fit.path.risk), strict=True)):
        if isinstance(tree := fit.learner(j), Tree):
            splits = [s for k in range(fit.path.predictors) for s in flat.splits(fit.path.update(step, k)[1])]
            parts = [(fit.recipe.columns([tree.keys[split.column]]), split.gain) for split in splits]
        else:
            parts = [(fit.columns(j), 1.0)]
        total = sum(gain for _, gain in parts) or 1.0
        for names, gain in parts:
            owed.update({name: fall * gain / total / len(names) for name in names})
    return owed


def importance(fit: Fit, by: str = "term") -> pd.DataFrame:
    path, count = fit.path, len(fit.learners)
    reduction = reductions(fit) / fit.nobs
    frequency = np.bincount(path.selected, minlength=count) / max(len(path), 1)
    table = pd.DataFrame({"reduction": reduction, "frequency": frequency}, pd.Index(fit.learners.names, name="term"))
    if checks.choice("by", by, ("term", "variable")) == "variable":
        variables = [", ".join(sorted(fit.columns(j))) or fit.names[j] for j in range(count)]
        table = table.groupby(pd.Index(variables, name="variable"), sort=False).sum()
    table.insert(1, "share", table["reduction"] / (table["reduction"].abs().sum() or 1))
    return table
