"""The intervals and tests that `infer` gives."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import checks
from ..errors import listing
from ..hints import Data, Reference, SomeAxes, Which
from ..inference.estimates import Estimates
from ..inference.proportional_hazards import ProportionalHazards
from ..inference.time_varying import curve_over_time
from ..inspection.effects import effect_points, tidy_table
from ..inspection.layouts import Bands, effect_panels
from ..inspection.panel import Panel
from ..inspection.references import EffectScale
from ..inspection.time_varying import on_scale, refuse_options, time_panels, varies
from ..inspection.which import named_variables, positions
from ..model.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary


class Inference:
    """What `infer` returns. Its estimates are those of the refit, which does not shrink as the model does.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> list(mb.infer(model, "age").table)
    ['estimate', 'se', 'lower', 'upper', 'p_value']
    """

    def __init__(self, estimates: Estimates, takes_all: bool) -> None:
        self._estimates, self._takes_all = estimates, takes_all
        self._table, self._tests = estimates.table, estimates.tests

    @property
    def table(self) -> pd.DataFrame:
        """For each linear coefficient, its ``estimate``, ``se``, ``lower`` and ``upper`` limits and ``p_value``."""
        return self._table.copy()

    @property
    def tests(self) -> pd.DataFrame:
        """For each term, the ``df``, ``statistic`` and ``p_value`` of the test that it is 0; and Holm's ``p_holm``."""
        return self._tests.copy()

    @property
    def variances(self) -> pd.Series:
        """The standard deviation of each random effect, and the root of any dispersion as ``noise``."""
        return self._estimates.variances.copy()

    def curve(
        self,
        variable: Which,
        newdata: Data | None = None,
        *,
        n: int = 100,
        reference: Reference = None,
        scale: str | None = None,
    ) -> pd.DataFrame:
        """The summed ``effect`` of a variable's terms, centred on the training rows or else at `reference`.

        ``lower`` and ``upper`` hold at each point, on average along the curve. ``lower_all`` and ``upper_all`` hold at
        all points at once. The arguments are those of the model's ``partial_effect``.

        Parameters
        ----------
        newdata, n, scale
            As in `BoostResult.partial_effect`.
        """
        estimates, terms = self._estimates, self._terms(variable)
        if varies(estimates.model, terms):
            refuse_options(newdata, reference)
            return on_scale(curve_over_time(estimates, terms), EffectScale.of(estimates.model, None, scale))
        effect_scale = EffectScale.of(estimates.model, reference, scale)
        grid, frame = effect_points(effect_scale, terms, named_variables(variable), newdata, checks.whole("n", n, 2))
        values = [estimates.effect(terms, grid), *estimates.limits(terms, grid), *estimates.limits(terms, grid, True)]
        names = ("effect", "lower", "upper", "lower_all", "upper_all")
        return tidy_table(estimates.model, frame, dict(zip(names, map(effect_scale.scaled, values), strict=True)))

    def summary(self, scale: str | None = None) -> "Summary":
        """A table for a paper, as text, HTML or LaTeX. With ``scale="ratio"``, of hazard, odds or rate ratios."""
        from ..inference.summary import report

        ratio = EffectScale.of(self._estimates.model, None, scale).ratio
        return report(self._estimates, ratio, self._takes_all)

    def plot(self, *, reference: Reference = None, scale: str | None = None, ax: SomeAxes = None) -> "Figure":
        """Draw the curves with their bands, and a forest plot of the lines. For the arguments, see ``plot_effects``.

        Parameters
        ----------
        reference, scale
            As in `BoostResult.plot_effects`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.effects import draw_inference

        estimates = self._estimates
        curves = [
            part.term for part in estimates.fit.design.parts if part.names is None and part.term in estimates.asked
        ]
        description = estimates.model.description
        terms = [
            j for j in estimates.asked if any({*description.columns(j)} == {*description.columns(k)} for k in curves)
        ]
        panels = self._panels(estimates.original, terms, reference, scale, 100) if terms else []
        ratio = EffectScale.of(estimates.model, None, scale).ratio
        table = self._table[["estimate", "lower", "upper"]]
        label = f"{ratio or 'coefficient'}, with {100 * estimates.level:g}% interval"
        return draw_inference(panels, np.exp(table) if ratio else table, label, bool(ratio), ax=ax)

    def proportional_hazards(self) -> pd.DataFrame:
        """The score test of proportional hazards in a Cox model, as in R's ``cox.zph``.

        It has the ``statistic``, ``df`` and ``p_value`` of each term, and of all together as ``GLOBAL``.
        """
        return ProportionalHazards(self._estimates).table()

    def plot_proportional_hazards(self, *, ax: SomeAxes = None) -> "Figure":
        """Draw the scaled Schoenfeld residuals of up to twelve columns. With proportional hazards they are level.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_scatters

        return draw_scatters(ProportionalHazards(self._estimates).residuals(), ax=ax)

    def __repr__(self) -> str:
        return f"<Inference: {100 * self._estimates.level:g}% intervals for {listing(self._tests.index)}>"

    def _panels(
        self, model: Model, which: Which | None, reference: Reference, scale: str | None, n: int
    ) -> list[Panel]:
        estimates = self._estimates
        model.needs_no_edits("A confidence band")
        if model.description is not estimates.original.description:
            raise ValueError("This inference belongs to another model. Call infer() on this one.")
        label = f"refit, with {100 * estimates.level:g}% pointwise interval"
        bands = Bands(estimates.limits, label, estimates.effect)
        terms = estimates.asked if which is None else self._terms(which)
        over_time: list[Panel] = []
        effect_scale = EffectScale.of(estimates.model, reference, scale)
        if varies(model, terms):
            refuse_options(reference)
            table_of = partial(curve_over_time, estimates)
            over_time, terms = time_panels(model.description, terms, table_of, label, effect_scale.ratio)
        return over_time + effect_panels(effect_scale, terms, bands, named_variables(which), None, n)

    def _terms(self, which: Which) -> list[int]:
        description, refitted = self._estimates.model.description, self._estimates.model.predictors.terms
        wanted = [which] if isinstance(which, str | int) else list(which)
        for item in wanted:
            if set(positions(description, item)).isdisjoint(self._estimates.asked):
                raise ValueError(f"{item!r} is not among the terms of this inference. Name it in infer(which=).")
        return [j for j in positions(description, wanted) if j in refitted]
