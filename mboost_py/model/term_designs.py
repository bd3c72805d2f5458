"""The designs of learners on new rows, which may have gaps, unseen levels and values out of range."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data.matching import matched
from ..data.source import Table
from ..data.values import Factor, Level, Values, as_factor, is_missing, label
from ..errors import DataError, folded, listing, nearest, warn
from ..formula.contrasts import Coding
from ..formula.recipe import Recipe
from ..learners.combined import Product, Projected
from ..learners.gaps import WithGap
from ..learners.joined import Concatenation
from ..learners.learner import Basis, Learner, Update
from ..learners.linear import Indicators, LinearBasis
from ..learners.model_matrix import ROWS, Centred
from ..learners.time_varying import INTERVAL
from .predictors import Term


class UnseenLevels(DataError):
    """The error for new rows with a level of a factor that was not in the training data."""

    found = ""  # the levels, and their variable


@dataclass
class TermDesign:
    """A learner's design on those rows of a table for which it has an answer."""

    learner: Learner
    design: Any  # of the learner's own kind; None if there is no such row
    rows: np.ndarray | None  # None for all
    missing: np.ndarray

    def add(self, updates: Sequence[Update], out: np.ndarray, at_gap: float = np.nan) -> None:
        """Add the effect of these updates to `out`, and `at_gap` in the rows with a missing value."""
        part = out if self.rows is None else np.zeros(len(self.rows))
        if len(part):
            for length, params in updates:
                self.learner.add_fit(self.design, length, params, part)
        if self.rows is not None:
            out[self.rows] += part
            out[self.missing] += at_gap


@dataclass
class DesignBuilder:
    """A builder of learners' designs on tables. It collects what needs a warning, and gives that once."""

    recipe: Recipe
    unseen: str = "raise"
    is_quiet: bool = False  # on the training rows, where only those of weight 0 can be new to a learner
    block: int = 0  # the first row of the table at hand, so that a row counts once
    interval: int | None = None  # of the follow-up, for tv() terms; by default they give their average
    outside: dict[str, None] = field(default_factory=dict)
    rows_outside: dict[int, np.ndarray] = field(default_factory=dict)  # a mask for each block of rows
    new_gaps: dict[str, str] = field(default_factory=dict)  # by column, what its terms do there
    # For each factor of a random effect: the levels that it knows, and those that the rows have had.
    random: dict[str, tuple[Sequence[Level], dict[str, None]]] = field(default_factory=dict)
    checks_coding: bool = False  # whether to warn of a factor none of whose levels is known
    recognised: set[str] = field(default_factory=set)  # the factors that have had a known level
    strangers: dict[str, str] = field(default_factory=dict)  # by factor, some unseen levels beside the known ones

    def build(self, learner: Learner, table: Table) -> TermDesign:
        """A learner's design on those rows of the table that are complete and have known levels."""
        values = self.recipe.evaluate(learner.inputs, table)
        random = random_levels(learner.basis_or_none)
        for key, levels in {**learner.levels, **random}.items():
            values[key] = factor = matched(as_factor(values[key]), levels)
            if key in random:
                self.random.setdefault(key, (levels, {}))[1].update(dict.fromkeys(factor.trimmed().labels))
        missing = np.zeros(table.n, bool)
        for key in needed_inputs(learner):
            missing |= is_missing(values[key])
        usable = self._known(learner, values, ~missing)
        values[ROWS] = usable
        if self.interval is not None:
            values[INTERVAL] = np.full(table.n, self.interval)
        elif INTERVAL in table.columns:  # the rows are episodes
            values[INTERVAL] = table.columns[INTERVAL]
        rows = None if usable.all() else np.flatnonzero(usable)
        if not usable.any():
            return TermDesign(learner, None, rows, missing)
        if rows is not None:
            values = {key: value[rows] for key, value in values.items()}
        for key, beyond in learner.outside(values):
            self.outside[key] = None
            self.rows_outside.setdefault(self.block, np.zeros(table.n, bool))[usable] |= beyond
        return TermDesign(learner, learner.design(values), rows, missing)

    def add_term(self, term: Term, table: Table, out: np.ndarray, mean: Callable[[], np.ndarray] | None = None) -> None:
        """Add a term's effect on a table to `out`.

        `out` has a row per predictor. A gap for which the term has no answer gives its `mean`, or else NaN.
        """
        built = self.build(term.learner, table)
        at_gaps = np.full(len(out), np.nan)
        if mean is not None and built.missing.any():
            at_gaps = np.zeros(len(out)) if term.learner.abstains else mean()
            instead = "the trees that split there abstain" if term.learner.abstains else "they contribute their mean"
            self.new_gaps |= dict.fromkeys(self.recipe.columns(term.learner.complete_inputs), instead)
        for updates, row, at_gap in zip(term.updates, out, at_gaps, strict=True):
            if updates:
                built.add(updates, row, at_gap)

    def report(self, n: int) -> None:
        """Warn of the new gaps, extrapolation and suspect levels that were met in all `n` rows."""
        if self.is_quiet:
            return
        if self.new_gaps:
            instead = next(iter(self.new_gaps.values()))
            warn(
                f"The terms of {listing(self.new_gaps)} had no missing values in training. Where a value is missing, "
                f"{instead}."
            )
        if self.outside:
            count = sum(int(mask.sum()) for mask in self.rows_outside.values())
            warn(
                f"Values of {listing(self.outside)} lie outside the range of a spline in {count} of {n} rows. "
                "The spline is extrapolated linearly."
            )
            self.outside, self.rows_outside = {}, {}
        for key, (levels, met) in self.random.items() if self.unseen == "raise" else ():
            _warn_of_mismatch(key, list(map(label, levels)), list(met))
        for key, levels in self.strangers.items() if n > 1 else ():
            if key not in self.recognised:
                warn(
                    f"No level of {key!r} {levels}, so its terms contribute 0 in every row. "
                    "Code the column as in training, or pass unseen='zero' if the levels are new."
                )

    def _known(self, learner: Learner, values: Values, among: np.ndarray) -> np.ndarray:
        """Those of some rows whose levels the learner has seen."""
        for key, levels in learner.levels.items():
            factor = values[key]
            known = factor.codes_in(levels) >= 0
            unknown = ~known & (factor.codes >= 0)
            if unknown.any() and self.unseen == "raise":
                error = UnseenLevels(_unseen_message(key, factor[unknown], levels))
                error.found = f"{listing(factor[unknown].trimmed().labels)} of {key!r}"
                raise error
            if known.any():
                self.recognised.add(key)
            elif self.checks_coding and unknown.any():
                ours, theirs = listing(factor.trimmed().labels, 3), listing(list(map(label, levels)), 3)
                self.strangers[key] = f"({ours}) is among those of the training data ({theirs})"
            among = among & ~unknown
        return among


def needed_inputs(learner: Learner) -> list[str]:
    """The variables without which a term has no answer. A row without a group has the random effect 0."""
    groups = random_levels(learner.basis_or_none)
    return [key for key in learner.complete_inputs if key not in groups]


def random_levels(basis: Basis | None) -> Mapping[str, Sequence[Level]]:
    """The factors whose unseen levels contribute 0, with the levels that are known."""
    match basis:
        case Indicators(random=True):
            return {basis.key: basis.known}
        case LinearBasis(random=True):
            return {key: part.levels for key, part in basis.parts.items() if isinstance(part, Coding)}
        case Product() | Concatenation():
            return {**random_levels(basis.left), **random_levels(basis.right)}
        case Projected() | Centred() | WithGap():
            return random_levels(basis.basis)
    return {}


def _warn_of_mismatch(key: str, known: list[str], met: list[str]) -> None:
    """Warn if the levels of a random effect are all new, or if a new one looks like a known one misspelt."""
    labels = set(known)
    new = [text for text in met if text not in labels]
    if not new:
        return
    spellings = {folded(text): text for text in known}
    cure = "Spell the labels as in training, or pass unseen='zero' to predict if they are new."
    if len(new) == len(met):
        warn(
            f"No level of {key!r} ({listing(new, 3)}) is among those of the training data ({listing(known, 3)}), "
            f"so its random effect is 0 in every row. {cure}"
        )
    elif alike := [text for text in new if folded(text) in spellings]:
        warn(
            f"The level {listing(alike[:1])} of {key!r} is not quite the {listing([spellings[folded(alike[0])]])} of "
            f"the training data, so its random effect is 0. {cure}"
        )


def _unseen_message(key: str, unseen: Factor, levels: Sequence[Level]) -> str:
    labels = unseen.trimmed().labels
    return (
        f"{key!r} has levels that the model has not seen: {listing(labels)}. "
        f"{nearest(labels[0], map(label, levels))} Or let the term contribute 0 with unseen='zero'."
    )
