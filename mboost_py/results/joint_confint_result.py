"""The intervals that `confint` gives for a distributional model."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from ..hints import Data, Reference, SomeAxes, Which
from ..inspection.coefficients import is_straight, short_labels
from ..inspection.layouts import Bands
from ..inspection.parameters import parameter_panels, split_by_parameter
from ..inspection.which import positions
from ..model.model import Model
from ..model.predictors import Predictors
from .confint_result import ConfintResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _OfParameter(ConfintResult):
    """The intervals of one parameter of a distributional model."""

    def __init__(self, whole: "JointConfintResult", k: int) -> None:
        self._positions, self._k = whole._description.parameter_positions(k), k
        terms = None if whole._asked is None else split_by_parameter(whole._model, whole._asked)[k]
        super().__init__(
            whole._model.parameters[k], whole._replicates, whole._intervals[k : k + 1], whole._level, terms
        )

    @property
    def _refits(self) -> list[Predictors]:
        return [refit.only(self._k, self._positions) for refit in self._replicates.refits]


class JointConfintResult(ConfintResult):
    """What `confint` returns for a distributional model. Its tables have a ``parameter`` column."""

    @property
    def mstop(self) -> pd.Series | pd.DataFrame:
        if self._model.stop.counts is None:
            return super().mstop
        counts = [stop.counts for stop in self._replicates.stops]
        return pd.DataFrame(counts, columns=list(self._parts)).rename_axis("sample")

    @property
    def table(self) -> pd.DataFrame:
        return self._joined(lambda part: part.table, [part for part in self._parts.values() if part._terms])

    def partial_effect(
        self,
        which: Which,
        newdata: Data | None = None,
        n: int = 100,
        *,
        reference: Reference = None,
        scale: str | None = None,
    ) -> pd.DataFrame:
        split = split_by_parameter(self._model, positions(self._description, which))
        own = dict(zip(self._parts.values(), split, strict=True))
        return self._joined(
            lambda part: part.partial_effect(own[part], newdata, n, reference=reference, scale=scale),
            [p for p in own if own[p]],
        )

    def plot(self, *, ax: SomeAxes = None) -> "Figure":
        from ..plots.effects import draw_effects

        if self._description.learners.are_columns:
            return self.plot_coefficients(ax=ax)  # type: ignore[arg-type]
        return draw_effects(parameter_panels(self._model, self._shown, self._bands), ax=ax)

    @cached_property
    def _parts(self) -> dict[str, ConfintResult]:
        return {part.description.response: _OfParameter(self, k) for k, part in enumerate(self._model.parameters)}

    @cached_property
    def _coefficients(self) -> pd.DataFrame:
        parts = [part for part in self._parts.values() if any(is_straight(part._description, [j]) for j in part._terms)]
        if not parts:
            return next(iter(self._parts.values()))._coefficients.assign(parameter="")
        return self._joined(lambda part: part._coefficients, parts)

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.set_axis(table["parameter"].to_numpy() + ": " + short_labels(table.index).to_numpy())

    def _bands(self, model: Model) -> Bands:
        return self._parts.get(model.description.response, next(iter(self._parts.values())))._bands(model)

    def _joined(
        self, table_of: Callable[[ConfintResult], pd.DataFrame], parts: Sequence[ConfintResult]
    ) -> pd.DataFrame:
        tables = {
            part._description.response: table_of(part).rename(columns={"parameter": "parameter_"}) for part in parts
        }
        table = pd.concat(tables, names=["parameter"]).reset_index("parameter")
        last = [name for name in ("effect", "lower", "upper") if "effect" in table]
        return table[[*table.columns.drop(last), *last]]
