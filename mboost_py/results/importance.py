"""How much each term or variable lowered the risk."""

import numpy as np
import pandas as pd

from .. import checks
from .fit import Fit


def reductions(fit: Fit) -> np.ndarray:
    """The fall in risk in each learner's steps."""
    return np.bincount(fit.path.selected, -np.diff(fit.path.risk), len(fit.learners))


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
