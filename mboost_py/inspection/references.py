"""Effects as contrasts with a reference, and as ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from .. import checks
from ..data.matching import respelled
from ..data.source import Source, Table
from ..data.times import kind_of
from ..data.values import Factor, Value, as_factor, as_numbers, is_missing, label
from ..errors import DataError, folded, listing, nearest
from ..hints import Reference
from ..model.model import Model
from .grids import Grid
from .rating_axes import RatingBlock


@dataclass(frozen=True, eq=False)
class EffectScale:
    """The scale on which a model's effects are shown: against which reference, and whether as ratios."""

    model: Model
    given: dict[str, Value] = field(default_factory=dict)
    defaults: bool = False  # whether variables that are not given are set against `Model.reference`
    ratio: str | None = None

    @classmethod
    def of(cls, model: Model, reference: Reference, scale: str | None, whole: Model | None = None) -> "EffectScale":
        """Check the user's `reference` and `scale`. If the model is one parameter's, `whole` has all variables."""
        family, ratio = model.description.family, None
        if checks.choice("scale", scale or "link", ("link", "ratio")) == "ratio":
            if (ratio := family.ratio) is None:
                raise ValueError(f"The effects of {family} are not logs of ratios. Leave out scale.")
            if reference is False:
                raise ValueError("A ratio needs a reference. Leave out reference=False.")
            reference = True if reference is None else reference
        if not isinstance(reference, Mapping):
            defaults = reference is not None and checks.flag("reference, unless it is a mapping,", reference)
            return cls(model, {}, defaults, ratio)
        given = {name: _reference(whole or model, name, value) for name, value in reference.items()}
        return cls(model, given, False, ratio)

    def anchors(self, varied: Sequence[str]) -> dict[str, Value]:
        """The reference values of those of these columns that have one.

        If the user gave none for any of them, but wants contrasts, all get their defaults.
        """
        given = {name: self.given[name] for name in varied if name in self.given}
        if given or not (self.defaults or self.given):
            return given
        return {name: self.anchor(name) for name in varied}

    def anchor(self, name: str) -> Value:
        """The reference value of a column: the one given, or else the model's default."""
        value = self.given.get(name, self.model.reference(name))
        if value is None:
            raise DataError(f"The matrix {name!r} has no reference and no table. Use explain().")
        return value

    def grid(self, terms: Sequence[int], varied: Sequence[str], n: int, logged: Sequence[str] = ()) -> Grid:
        """The grid of some terms, with the reference among its points. `logged` columns are spaced geometrically."""
        anchors, axes = self.anchors(varied), {}
        for name in {*anchors, *logged}:
            if not (span := self.model.span(name)).discrete and span.values is not None:
                low, high = np.asarray(span.values)
                axis = np.geomspace(low, high, n) if name in logged else np.linspace(low, high, n)
                axes[name] = np.union1d(axis, np.asarray(anchors.get(name, [])))
        return self.against(Grid.of(self.model, terms, varied, n, axes))

    def against(self, grid: Grid) -> Grid:
        """The grid, with the reference that each of its points is contrasted with."""
        widths = self.model.description.recipe.widths
        if not (anchors := self.anchors([name for name in grid.varied if name not in widths])):
            return grid
        moved = {name: value[np.zeros(grid.table.n, int)] for name, value in anchors.items()}
        return replace(grid, against=Table(grid.table.n, {**grid.table.columns, **moved}, grid.table.time_types))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Effects on the scale of the link, as ratios if those are wanted."""
        return values if self.ratio is None else np.exp(values)


def _reference(model: Model, name: str, given: object) -> Value:
    """The reference of a variable, which is given as a value, or as a band by its name or its interval."""
    bands = _band_values(model, name) if isinstance(given, str | pd.Interval) else {}
    text = str(given)
    if isinstance(given, pd.Interval) and given.closed == "right":
        text = f"({label(given.left)}, {label(given.right)}]"
    for band, value in bands.items():
        if folded(band) == folded(text):
            return value
    if bands and text.startswith(("(", "[")):
        raise DataError(f"reference has {text!r}, which is not a band of {name!r}. It has {listing(bands, 12)}.")
    return values_of(model, "reference", name, [given])


def _band_values(model: Model, name: str) -> dict[str, Value]:
    """A value from each band of a variable, by the name that the band has in `effects_table`."""
    values: dict[str, Value] = {}
    for block in RatingBlock.all_of(model):
        if name in block.names and (axis := block.banded_axis(name)) and len(axis.values) == 1:
            own = axis.values[name]
            values |= {axis.labels[i]: own[np.array([i])] for i in np.flatnonzero(~is_missing(own))}
    return values


def values_of(model: Model, argument: str, name: object, given: object) -> Value:
    """Values of one of the model's variables, in the form that its training column had."""
    description = model.description
    if name not in (known := description.columns_of(description.positions)):
        raise ValueError(
            f"{argument} names {name!r}, which is not a variable of the model. {nearest(str(name), known)}"
        )
    return as_in_training(model, argument, name, given)


def as_in_training(model: Model, argument: str, name: str, given: object) -> Value:
    """Values of any column that the model reads, in the form that it had in training."""
    span = model.span(name)
    if isinstance(span.values, Factor):
        value = respelled(as_factor(_read(model, argument, name, given).columns[name]), span.values.levels)
        if unseen := value.levels_outside(span.values.levels):
            raise DataError(
                f"{argument} has {listing(unseen)}, which is not a level of {name!r}. "
                f"{nearest(str(unseen[0]), span.values.labels)}"
            )
        return replace(value.with_levels(span.values.levels), ordered=span.values.ordered)
    numbers = numbers_of(model, argument, name, given)
    if span.discrete and not np.isin(numbers, np.asarray(span.values)).all():
        raise DataError(
            f"{argument} has a value that is not a level of {name!r}. It has "
            f"{listing(np.asarray(span.values).tolist())}."
        )
    return numbers


def numbers_of(model: Model, argument: str, name: str, given: object) -> np.ndarray:
    """Any numbers or times on the scale of one of the model's variables."""
    table = _read(model, argument, name, given)
    if kind_of(table.time_types.get(name)) != (kind := kind_of(model.description.recipe.time_types.get(name))):
        raise DataError(f"{argument} must give {kind}s for {name!r}, as in training.")
    return as_numbers(table.columns[name], f"In {argument}, {name!r}")


def _read(model: Model, argument: str, name: str, given: object) -> Table:
    table = Source({name: pd.Series(given)}).read([name], verbatim=name in model.description.recipe.factors)
    if is_missing(table.columns[name]).any() or not table.n:
        raise DataError(f"{argument} has no value for {name!r}. Give one, or leave it out.")
    return table
