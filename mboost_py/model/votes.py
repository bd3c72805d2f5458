"""An AdaBoost model as plain data, and its votes on rows. `AdaBoostResult` is its public face."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import Level, Value, as_factor, as_vector, checked_weights, is_missing
from ..engines.adaboost import CHANCE, Poll, VotePath, among
from ..engines.stopping import Stop
from ..errors import DataError, listing, warn
from ..hints import Data, PerRow
from ..learners.model_matrix import ROWS, Columns
from ..trees import flat
from .description import Description
from .methods import Voting
from .prediction import new_source
from .training import Training, required


@dataclass(frozen=True, eq=False)
class AdaFit:
    description: Description
    path: VotePath
    training: Training | None = None

    def __post_init__(self) -> None:
        if self.path.ending == CHANCE and not len(self.path):
            raise DataError(
                f"The first tree predicts {self.description.response!r} no better than chance, so there is nothing to "
                "boost. Raise max_depth, or add other terms."
            )

    @property
    def method(self) -> Voting:
        assert isinstance(self.description.method, Voting)
        return self.description.method

    @property
    def columns(self) -> Columns:
        assert isinstance(self.description.learners, Columns)
        return self.description.learners

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.description.levels or ()

    @property
    def classes(self) -> list[Level]:
        """The levels that had weight."""
        return [self.levels[k] for k in self.path.classes]

    def needs_rows(self, purpose: str) -> Training:
        return required(self.training, purpose)

    @property
    def stop(self) -> Stop:
        return Stop(len(self.path))

    def at(self, stop: Stop) -> "AdaFit":
        """The same model after other steps, or after as many as there can be."""
        if stop.mstop <= len(self.path) or self.path.ending:
            return replace(self, path=self.path.head(min(stop.mstop, len(self.path))))
        return replace(self, path=self.needs_rows("Taking more steps").solve(stop, begun=self.path))


class Voter:
    """Lets the trees vote on new data, or on the training rows."""

    def __init__(self, fit: AdaFit, newdata: Data | None, unseen: str | None = None) -> None:
        unseen = checks.choice("unseen", "raise" if unseen is None else unseen, ("raise", "zero"))
        self.fit = fit
        self.source = None if newdata is None else new_source(newdata, fit.description)
        self.index = (self.source or fit.needs_rows("Prediction without new data").rows).index
        active = fit.path.active
        used = fit.columns.subset(active)
        values = self._values(key for j in range(len(used)) for key in used.inputs(j))
        filled = {key for j, name in enumerate(used.names) if name in used.fills for key in used.inputs(j)}
        self.missing = {key: is_missing(value) & (key not in filled) for key, value in values.items()}
        self.strange = dict(self.missing)
        if (fit.description.keeps_gaps or self.source is None) and (
            new_gaps := [key for key, gaps in self.missing.items() if gaps.any()]
        ):
            if self.source is not None:
                warn(f"{listing(new_gaps)} had no gaps in training. At a gap, the trees that split there abstain.")
            self.missing = {key: np.zeros_like(gaps) for key, gaps in self.missing.items()}
        for key, coding in {key: coding for parts in used.parts for key, coding, _ in parts if coding}.items():
            factor = as_factor(values[key])
            new = (factor.codes_in(coding.levels) < 0) & (factor.codes >= 0)
            self.strange[key] = self.strange[key] | new
            if unseen == "raise" and new.any() and self.source is not None:
                raise DataError(
                    f"{key!r} has levels that the model has not seen: {listing(factor[new].trimmed().labels)}. "
                    f"It knows {listing(coding.levels)}. Correct them, or let its trees abstain with unseen='zero'."
                )
        self.matrix = used.matrix(values | {ROWS: np.empty(len(self.index), bool)})
        self.places = np.zeros(len(fit.columns), int)
        self.places[active] = range(len(active))

    def stages(self) -> Iterator[tuple[Poll, np.ndarray]]:
        """From step 0: the poll, and the rows that lack a value which a tree so far uses. Both change in place."""
        path = self.fit.path
        poll = Poll(len(self.index), len(path.classes))
        missing = np.zeros(len(self.index), bool)
        yield poll, missing
        for tree, columns, alpha in zip(path.trees, path.columns, path.alpha, strict=True):
            choices = flat.predict(tree, self.matrix, self.places)
            for key in {key for j in columns for key in self.fit.columns.inputs(j)}:
                choices[self.strange[key]] = np.nan
                missing |= self.missing[key]
            poll.add(choices, alpha)
            yield poll, missing

    def present(self, poll: Poll, missing: np.ndarray, type: str) -> pd.Series | pd.DataFrame:
        if checks.choice("type", type, ("class", "link", "response")) == "class":
            classes = pd.Categorical.from_codes(np.where(missing, -1, poll.leader), self.fit.classes)
            return pd.Series(classes, self.index, name=self.fit.description.response)
        values = np.where(missing[:, None], np.nan, poll.votes)
        if type == "response":
            values = np.exp(values - values.max(axis=1, keepdims=True))
            values /= values.sum(axis=1, keepdims=True)
        return pd.DataFrame(values, self.index, pd.Index(self.fit.classes, name="class"))

    def truth(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's position among the classes, or -1 for one that had no weight; and where it is missing."""
        response, levels = self.fit.description.response, self.fit.levels
        factor = as_factor(self._values([response])[response])
        codes = factor.codes_in(levels)
        missing = is_missing(factor)
        if self.source is not None and (new := (codes < 0) & ~missing).any():
            raise DataError(
                f"The response {response!r} has classes that the model has not seen: "
                f"{listing(factor[new].trimmed().labels)}. It knows {listing(levels)}. Correct or drop those rows."
            )
        return among(self.fit.path.classes, codes), missing

    def weights(self, given: PerRow | None = None) -> np.ndarray:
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
        y, unknown = self.truth()
        totals = np.r_[1, self.fit.path.alpha.cumsum()]
        own = y[:, None] == np.arange(len(self.fit.classes))
        margins = {}
        for step, (poll, missing) in enumerate(self.stages()):
            if step in steps:
                lead = (poll.votes * own).sum(axis=1) - (poll.votes * ~own).max(axis=1)
                margins[step] = np.where(missing | unknown, np.nan, lead / totals[step])
        return margins

    def _values(self, keys: Iterable[str]) -> dict[str, Value]:
        keys = dict.fromkeys(keys)
        recipe = self.fit.description.recipe
        rows = self.source or self.fit.needs_rows("Prediction without new data").rows.table
        return recipe.evaluate(keys, rows.read(recipe.columns(keys), slice(None)))
