"""The tables that compare several sets of predictions for the same rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import listing, warn
from ..families.continuous import Huber
from ..model.model import Model
from .observed_and_predicted import ClassPredictions, NumberPredictions, ScoredPredictions, TotalPredictions
from .uncertainty import Deviations

_RANGES = (
    dict.fromkeys(["auc", "accuracy", "c_index", "c_uno", "coverage", "below", "ibs"], (0.0, 1.0))
    | dict.fromkeys(["rmse", "mae", "deviance", "pinball", "log_loss", "brier", "crps", "balance"], (0.0, np.inf))
    | {"r2": (-np.inf, 1.0), "gini": (-1.0, 1.0)}
)


@dataclass(frozen=True, eq=False)
class Entry:
    """One set of predictions. The `rows` of `scored` are positions in the data that all entries share."""

    scored: ScoredPredictions
    model: Model  # that made them, or that lends its response to predictions from another package
    folds: int = 1
    has_loss: bool = True

    def values(self) -> pd.Series:
        """Its scores."""
        scores = pd.Series(self.scored.scores(), dtype=float)
        return scores if self.has_loss else scores.drop("loss")

    def definition(self, score: str) -> object:
        """What a score depends on besides the predictions. Two entries that differ in it have no difference."""
        description, s = self.model.description, self.model.predictors.nuisance
        family, stem = description.family, _stem(score)
        if stem == "loss":
            threshold = s.tolist() if isinstance(family, Huber) else None
            return repr(family), threshold, description.strata, self.folds if family.ranks_times > 0 else None
        if stem == "deviance":
            return type(glm := family.glm(s)), getattr(glm, "alpha", None), getattr(glm, "var_power", None)
        if stem == "gini" and isinstance(self.scored, TotalPredictions):
            _, first = np.unique(np.asarray(self.scored.rows), return_index=True)
            return np.float32(np.mean(self.scored.exposure[first] / self.scored.w[first]))
        if stem == "coverage":
            return (family.quantiles[0], family.quantiles[-1]) if family.quantiles else (0.05, 0.95)
        own = {"c_index": description.strata, "c_uno": description.strata}
        if score == "pinball":  # that of one among several quantiles has it in its name
            return family.quantile or family.quantiles
        return own.get(stem), getattr(family, "cause", None), stem == "ibs" and getattr(self.scored, "times", None)


def _stem(score: str) -> str:
    """A score's name without its time, cause or quantile."""
    return re.split(r"[@\[]", score)[0]


def comparison_table(
    entries: Mapping[str, Entry], values: list[pd.Series], spread: Deviations, level: float
) -> pd.DataFrame:
    """Each entry's scores and their differences from those of the first, with limits."""
    baseline, tables = next(iter(entries.values())), {}
    for (name, entry), value, own in zip(entries.items(), values, spread.tables, strict=True):
        scores = value.index
        margin = spread.margin(own, level)[scores]
        if fragile := scores[margin.isna() & value.notna()].drop("loss", errors="ignore").tolist():
            warn(f"{listing(fragile)} of {name!r} rests on too few rows to have limits. Give more rows.")
        least, most = np.array([_RANGES.get(_stem(score), (-np.inf, np.inf)) for score in scores]).reshape(-1, 2).T
        is_alike = np.array([entry.definition(score) == baseline.definition(score) for score in scores], bool)
        difference = (value - values[0].reindex(scores)).where(is_alike)
        paired = spread.margin(own - spread.tables[0], level)[scores]
        tables[name] = pd.DataFrame(
            {
                "value": value,
                "lower": np.maximum(value - margin, np.minimum(least, value)),
                "upper": np.minimum(value + margin, np.maximum(most, value)),
                "difference": difference,
                "difference_lower": np.maximum(difference - paired, least - most),
                "difference_upper": np.minimum(difference + paired, most - least),
            }
        )
    return pd.concat(tables, names=["model", "score"])


def double_lift(entries: Mapping[str, Entry], bins: int) -> tuple[pd.DataFrame, str, str]:
    """The observed rate and those that two entries predict, in bins of equal exposure, and the names of both axes.

    Rows are ordered by the ratio of the second prediction to the first, or by the difference if some are not positive.
    """
    (old_name, old), (new_name, new) = ((name, _totals(name, entry.scored)) for name, entry in entries.items())
    exposure, observed = old[0], old[1]
    first, second = old[2] / exposure, new[2] / exposure
    is_ratio = min(first.min(), second.min()) > 0
    # Rows that differ only by rounding must share a bin.
    gaps, tie = np.unique((second / first if is_ratio else second - first).astype(np.float32), return_inverse=True)
    mass = np.bincount(tie, exposure)
    bin_of_gap = ((np.cumsum(mass) - mass / 2) / mass.sum() * bins).astype(int)
    bin = np.unique(bin_of_gap, return_inverse=True)[1][tie]
    sums = [np.bincount(bin, total) for total in (gaps[tie] * exposure, observed, old[2], new[2])]
    gap, *rates = np.array(sums) / np.bincount(bin, exposure)
    table = pd.DataFrame(np.transpose(rates), gap, ["observed", old_name, new_name])
    scored, response = entries[old_name].scored, entries[old_name].model.description.response
    if isinstance(scored, TotalPredictions) and not np.allclose(scored.exposure, scored.w):
        response += " per unit of exposure"
    return table, f"{new_name} {'/' if is_ratio else '−'} {old_name}", response


def _totals(name: str, scored: ScoredPredictions) -> np.ndarray:
    """The weighted exposure, response and prediction of each row. One that was held out several times has its mean."""
    if isinstance(scored, TotalPredictions):
        parts = scored.exposure / scored.w, scored.y, scored.predicted
    elif isinstance(scored, NumberPredictions) and scored.tau is None:
        parts = np.ones(len(scored.w)), scored.y, scored.predicted
    elif isinstance(scored, ClassPredictions) and scored.are_probabilities and len(scored.labels) == 2:
        trials = scored.counts.sum(axis=1)
        parts = trials, scored.counts[:, 1], trials * scored.rating[:, 1]
    else:
        raise ValueError(
            f"A double lift chart needs predicted means, or probabilities of two classes, and {name!r} has neither. "
            "Use plot()."
        )
    assert scored.rows is not None
    _, row, repeats = np.unique(scored.rows, return_inverse=True, return_counts=True)
    totals = np.array([np.bincount(row, scored.w * part) / repeats for part in parts])
    return totals[:, totals[0] > 0]
