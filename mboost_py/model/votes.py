"""An AdaBoost model as plain data, and its votes on rows. `AdaBoostResult` is its public face."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import checks
from ..data.source import Source
from ..data.values import Level, as_factor, as_vector, checked_weights, is_missing
from ..engines.adaboost import CHANCE, Poll, VotePath, among
from ..engines.stopping import Stop
from ..errors import DataError, listing, warn
from ..families.family import BaseFamily
from ..formula.recipe import Recipe
from ..learners.model_matrix import ROWS, Columns
from ..trees import flat
from .training import Training


@dataclass(frozen=True, eq=False)
class AdaFit:
    formula: str
    response: str
    levels: tuple[Level, ...]
    family: BaseFamily
    nu: float
    max_depth: int
    recipe: Recipe
    columns: Columns
    path: VotePath
    nobs: int
    dropped: int
    training: Training | None

    def __post_init__(self) -> None:
        if self.path.ending == CHANCE and not len(self.path):
            raise DataError(
                f"The first tree predicts {self.response!r} no better than chance, so there is nothing to boost. "
                "Raise max_depth, or add other terms."
            )

    @property
    def classes(self) -> list[Level]:
        return [self.levels[k] for k in self.path.classes]

    def needs_rows(self, what: str) -> Training:
        if self.training is None:
            raise DataError(f"{what} needs the training rows, which this file lacks. Save the model with data=True.")
        return self.training

    def at(self, m: int) -> "AdaFit":
        """The same model after m steps, or after as many as there can be."""
        if m <= len(self.path) or self.path.ending:
            return replace(self, path=self.path.head(min(m, len(self.path))))
        return replace(self, path=self.needs_rows("Taking more steps").solve(Stop(m)))

    def importance(self, by: str) -> pd.DataFrame:
        names = list(self.columns.names)
        if checks.choice("by", by, ("term", "variable")) == "variable":
            names = [", ".join(sorted(self.recipe.columns(self.columns.inputs(j)))) for j in range(len(names))]
        group, labels = pd.Index(names).factorize()
        alpha, trees = np.zeros(len(labels)), np.zeros(len(labels))
        for tree, columns, vote in zip(self.path.trees, self.path.columns, self.path.alpha, strict=True):
            # Splits that all gain nothing share the vote equally.
            gains = np.array([split.gain for split in flat.splits(tree)]) + np.finfo(float).tiny
            np.add.at(alpha, group[columns], vote * (gains / gains.sum()))
            trees[group[columns]] += 1
        table = {"alpha": alpha, "share": alpha / (alpha.sum() or 1), "frequency": trees / max(len(self.path), 1)}
        return pd.DataFrame(table, labels.rename(by))


class Voter:
    """Lets the trees vote on new data, or on the training rows."""

    def __init__(self, fit: AdaFit, newdata: Any, unseen: str = "raise") -> None:
        checks.choice("unseen", unseen, ("raise", "zero"))
        self.fit, self.source = fit, None if newdata is None else Source(newdata)
        self.index = (self.source or fit.needs_rows("Prediction without new data").rows).index
        active, n = fit.path.active, len(self.index)
        used = fit.columns.subset(active)
        values = self._values([key for j in range(len(used)) for key in used.inputs(j)])
        self.missing = {key: is_missing(value) for key, value in values.items()}
        self.strange = dict(self.missing)
        for key, coding in {key: coding for parts in used.parts for key, coding, _ in parts if coding}.items():
            self.strange[key] = values[key].codes_in(coding.levels) < 0
            if unseen == "raise" and (new := self.strange[key] & ~self.missing[key]).any():
                raise DataError(
                    f"{key!r} has levels that the model has not seen: {listing(values[key][new].trimmed().labels)}. "
                    f"It knows {listing(coding.levels)}. Correct them, or let its trees abstain with unseen='zero'."
                )
        self.matrix = used.matrix(values | {ROWS: np.empty(n, bool)})
        self.places = np.zeros(len(fit.columns), int)
        self.places[active] = range(len(active))

    def stages(self) -> Iterator[tuple[Poll, np.ndarray]]:
        """From step 0: the poll, and the rows that lack a value which a tree so far uses. Both change in place."""
        path, n = self.fit.path, len(self.index)
        poll, missing = Poll(n, len(path.classes)), np.zeros(n, bool)
        yield poll, missing
        for tree, columns, alpha in zip(path.trees, path.columns, path.alpha, strict=True):
            choices = flat.predict(tree, self.matrix, self.places)
            for key in {key for j in columns for key in self.fit.columns.inputs(j)}:
                choices[self.strange[key]] = np.nan
                missing |= self.missing[key]
            poll.add(choices, alpha)
            yield poll, missing

    def present(self, poll: Poll, missing: np.ndarray, type: str) -> pd.Series | pd.DataFrame:
        fit = self.fit
        if checks.choice("type", type, ("class", "link", "response")) == "class":
            classes = pd.Categorical.from_codes(np.where(missing, -1, poll.leader), fit.classes)
            return pd.Series(classes, self.index, name=fit.response)
        values = np.where(missing[:, None], np.nan, poll.votes)
        if type == "response":
            values = np.exp(values - values.max(axis=1, keepdims=True))
            values /= values.sum(axis=1, keepdims=True)
        return pd.DataFrame(values, self.index, pd.Index(fit.classes, name="class"))

    def truth(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position among the classes, or -1 for one that had no weight; and where it is missing."""
        fit = self.fit
        factor = as_factor(self._values([fit.response])[fit.response])
        codes, missing = factor.codes_in(fit.levels), is_missing(factor)
        if (new := (codes < 0) & ~missing).any():
            raise DataError(
                f"The response {fit.response!r} has classes that the model has not seen: "
                f"{listing(factor[new].trimmed().labels)}. It knows {listing(fit.levels)}. Correct or drop those rows."
            )
        return among(fit.path.classes, codes), missing

    def weights(self, given: Any = None) -> np.ndarray:
        """For summaries over the rows. Incomplete rows get 0, so that every step is judged on the same ones."""
        if self.source is None:
            return self.fit.needs_rows("Reading the weights").weights
        w = np.ones(len(self.index)) if given is None else as_vector(self.source.per_row("weights", given), "weights")
        incomplete = np.any([self.truth()[1], np.isnan(w), *self.missing.values()], axis=0)
        if incomplete.all():
            raise DataError("The new data have no complete row. Fill in the response and the selected variables.")
        if incomplete.any():
            warn(f"Left out {incomplete.sum()} of the {len(w)} new rows, which lack a value that is needed.")
        return checked_weights("weights", np.where(incomplete, 0, w))

    def margins(self, steps: list[int]) -> dict[int, np.ndarray]:
        (y, unknown), totals = self.truth(), np.r_[1, self.fit.path.alpha.cumsum()]
        own, margins = y[:, None] == np.arange(len(self.fit.classes)), {}
        for step, (poll, missing) in enumerate(self.stages()):
            if step in steps:
                lead = (poll.votes * own).sum(axis=1) - (poll.votes * ~own).max(axis=1)
                margins[step] = np.where(missing | unknown, np.nan, lead / totals[step])
        return margins

    def _values(self, keys: list[str]) -> dict[str, Any]:
        keys, recipe = list(dict.fromkeys(keys)), self.fit.recipe
        rows = self.source or self.fit.needs_rows("Prediction without new data").rows.table
        return recipe.evaluate(keys, rows.read(recipe.columns(keys), slice(None)))
