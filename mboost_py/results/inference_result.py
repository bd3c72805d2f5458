"""The intervals and tests that `infer` gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import checks
from ..data.values import label
from ..errors import listing
from ..families.cox import FineGray
from ..hints import Data, Offsets, Reference, SomeAxes, Which
from ..inference.contrasts import ScenarioContrast
from ..inference.estimates import Estimates
from ..inference.proportional_hazards import ProportionalHazards
from ..inference.quantities import KINDS, Quantity
from ..inference.refitting import RefittedPredictor
from ..inspection.effects import effect_points, tidy_table
from ..inspection.layouts import Bands, effect_panels
from ..inspection.panel import Panel
from ..inspection.parameters import on_parameter, split_by_parameter
from ..inspection.references import EffectScale
from ..inspection.survival import position_of_cause
from ..inspection.survival_times import one_time
from ..inspection.time_varying import on_scale, refuse_options, time_panels, varies
from ..inspection.which import named_variables, positions
from ..model.model import Model
from ..runtime import one_blas_thread

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary

_MOST_PANELS = 12


class Inference:
    """What `infer` returns. Its estimates are those of the refit, which does not shrink as the model does.

    If the model has a predictor for each class, cause or parameter, the rows of each stand under its name.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> list(mb.infer(model, "age").table)
    ['estimate', 'se', 'lower', 'upper', 'p_value']
    """

    def __init__(self, model: Model, predictors: Sequence[RefittedPredictor], level: float, seed: int) -> None:
        self._model, self._level, self._seed = model, level, seed
        self._by_predictor = [Estimates(predictor, level, seed) for predictor in predictors]
        self._table = self._stacked(lambda own: own.table)
        self._tests = _with_holm(self._stacked(lambda own: own.tests))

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
        """The standard deviation of each random effect and of any ``noise``, and the correlations of ``(x | g)``."""
        return self._stacked(lambda own: own.variances).copy()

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
        n, names = checks.whole("n", n, 2), self._names
        tables = {
            k: self._curve(self._by_predictor[k], terms, variable, newdata, n, reference, scale)
            for k, terms in self._terms(variable).items()
        }
        if len(names) == 1:
            return tables[0]
        return pd.concat(
            [table.assign(**{str(names.name): names[k]}) for k, table in tables.items()], ignore_index=True
        )

    def contrast(
        self,
        first: Mapping[str, object],
        second: Mapping[str, object],
        newdata: Data | None = None,
        of: str = "response",
        time: Any = None,
        scale: str = "difference",
        *,
        cause: Any = None,
        offset: Offsets | None = None,
    ) -> pd.Series | pd.DataFrame:
        """Set some variables to given values in every row, average the refit's predictions, and compare two averages.

        It gives the ``estimate``, ``se``, ``lower`` and ``upper`` limits and ``p_value``. That is a Series, or a table
        with a row for each class, cause or parameter if the prediction has several.

        Parameters
        ----------
        first, second : mapping
            A value for each variable that is set, such as ``{"treated": 1}`` and ``{"treated": 0}``.
        newdata : DataFrame or mapping, optional
            The rows to average over, which are taken as given. By default they are the training rows with their
            weights, and the error includes that of sampling them.
        of : {"response", "link", "survival", "rmst", "incidence"}
            What is predicted. The response of a distributional model is its mean.
        time : float or duration, optional
            For the last three: the time of the probability, or the horizon of the restricted mean.
        scale : {"difference", "ratio"}
            The first average minus the second, or divided by it. The limits of a ratio are symmetric in its log.
        cause : int or str, optional
            With `CompetingRisks`, give the row of this cause alone.
        offset
            That of the rows of `newdata`, as in ``predict``.

        Examples
        --------
        >>> import mboost_py as mb
        >>> model = mb.glmboost("low ~ smoke + lwt", mb.datasets.load("birthwt"), family=mb.Binomial())
        >>> print(f"{mb.infer(model).contrast({'smoke': 1}, {'smoke': 0})['estimate']:.2f}")  # the difference in risk
        0.14
        """
        model, predictors = self._model, [own.predictor for own in self._by_predictor]
        is_ratio = checks.choice("scale", scale, ("difference", "ratio")) == "ratio"
        if checks.choice("of", of, KINDS) == "link" and is_ratio:
            raise ValueError("A ratio of links has no meaning. Use of='response', or scale='difference'.")
        y = (model if model.description.causes else predictors[0].model).needs_rows("contrast").outcome.y
        at = None if time is None else one_time(model, "time", time)
        quantity = Quantity(model, of, at, y, predictors[0].solution.nuisance)
        contrast = ScenarioContrast(model, predictors, quantity, (first, second), newdata, offset, is_ratio, self._seed)
        with one_blas_thread(), np.errstate(all="ignore"):
            table = contrast.table(self._level)
        if cause is not None:
            family = model.description.family
            causes = [family.cause] if isinstance(family, FineGray) else model.description.causes
            if len(table) != len(causes):
                raise ValueError(f"With {family}, of={of!r} does not refer to a single cause. Leave out cause.")
            table = table.iloc[[position_of_cause(causes, cause)]]
        return table.iloc[0].rename(of) if len(table) == 1 else table.set_axis(quantity.names(len(table)))

    def summary(self, scale: str | None = None) -> Summary:
        """A table for a paper, as text, HTML or LaTeX. With ``scale="ratio"``, of hazard, odds or rate ratios."""
        from ..inference.summary import report

        return report(self._model, dict(zip(self._prefixes, self._by_predictor, strict=True)), self._ratio(scale))

    def plot(self, *, reference: Reference = None, scale: str | None = None, ax: SomeAxes = None) -> Figure:
        """Draw the curves with their bands, and a forest plot of the lines. For the arguments, see ``plot_effects``.

        The curves of one cause or class share their y scale.

        Parameters
        ----------
        reference, scale
            As in `BoostResult.plot_effects`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.effects import draw_inference

        panels = [
            panel
            for k, own in enumerate(self._by_predictor)
            for panel in self._own_panels(k, _with_curves(own), [], reference, scale, 100)
        ]
        pairs, ratio = zip(self._prefixes, self._by_predictor, strict=True), self._ratio(scale)
        tables = [own.table[["estimate", "lower", "upper"]].add_prefix(name, axis=0) for name, own in pairs]
        if not self._model.parameters:  # those of a distribution differ in their units
            tables = [pd.concat(tables)]
        text = f"{ratio or 'coefficient'}, with {100 * self._level:g}% interval"
        return draw_inference(panels, [np.exp(table) if ratio else table for table in tables], text, bool(ratio), ax=ax)

    def proportional_hazards(self) -> pd.DataFrame:
        """The score test of proportional hazards in a Cox model, as in R's ``cox.zph``.

        It has the ``statistic``, ``df`` and ``p_value`` of each term, and of all together as ``GLOBAL``.
        """
        return self._stacked(lambda own: ProportionalHazards(own).table())

    def plot_proportional_hazards(self, *, ax: SomeAxes = None) -> Figure:
        """Draw the scaled Schoenfeld residuals of up to twelve columns. With proportional hazards they are flat.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_scatters

        most, pairs = max(_MOST_PANELS // len(self._names), 1), zip(self._prefixes, self._by_predictor, strict=True)
        scatters = [
            scatter._replace(y=scatter.y.rename(f"{prefix}{scatter.y.name}"))
            for prefix, own in pairs
            for scatter in ProportionalHazards(own).residuals(most)
        ]
        return draw_scatters(scatters, ax=ax)

    def __repr__(self) -> str:
        terms = dict.fromkeys(self._tests.index.get_level_values("term"))
        return f"<Inference: {100 * self._level:g}% intervals for {listing(terms)}>"

    @property
    def _names(self) -> pd.Index:
        return self._model.description.predictor_names(len(self._by_predictor))

    @property
    def _prefixes(self) -> list[str]:
        """What stands before the names of each predictor's terms."""
        return [f"{label(name)}: " for name in self._names] if len(self._names) > 1 else [""]

    def _stacked(self, table_of: Callable[[Estimates], Any]) -> Any:
        """The one predictor's table, or those of all under their names."""
        if len(self._names) == 1:
            return table_of(self._by_predictor[0])
        pairs = zip(self._names, self._by_predictor, strict=True)
        return pd.concat({name: table_of(own) for name, own in pairs if own.asked}, names=[self._names.name])

    def _ratio(self, scale: str | None) -> str | None:
        return EffectScale.of(self._model, None, scale).ratio

    def _curve(
        self,
        estimates: Estimates,
        terms: list[int],
        variable: Which,
        newdata: Data | None,
        n: int,
        reference: Reference,
        scale: str | None,
    ) -> pd.DataFrame:
        if varies(estimates.model, terms):
            refuse_options(newdata, reference)
            return on_scale(estimates.curve_over_time(terms), EffectScale.of(estimates.model, None, scale))
        effect_scale = EffectScale.of(estimates.model, reference, scale, self._model)
        grid, frame = effect_points(effect_scale, terms, named_variables(variable), newdata, n)
        values = [estimates.effect(terms, grid), *estimates.limits(terms, grid), *estimates.limits(terms, grid, True)]
        names = ("effect", "lower", "upper", "lower_all", "upper_all")
        return tidy_table(estimates.model, frame, dict(zip(names, map(effect_scale.scaled, values), strict=True)))

    def _panels(
        self, model: Model, which: Which | None, reference: Reference, scale: str | None, n: int
    ) -> list[Panel]:
        model.needs_no_edits("A confidence band")
        if model.description is not self._model.description:
            raise ValueError("This inference belongs to another model. Call infer() on this one.")
        asked = (
            {k: list(own.asked) for k, own in enumerate(self._by_predictor)} if which is None else self._terms(which)
        )
        named = named_variables(which)
        return [panel for k, terms in asked.items() for panel in self._own_panels(k, terms, named, reference, scale, n)]

    def _own_panels(
        self, k: int, terms: list[int], named: list[str], reference: Reference, scale: str | None, n: int
    ) -> list[Panel]:
        """The panels of some terms of predictor k."""
        estimates, text = self._by_predictor[k], f"refit, with {100 * self._level:g}% pointwise interval"
        panels: list[Panel] = []
        if varies(estimates.model, terms):
            refuse_options(reference)
            description, ratio = estimates.model.description, self._ratio(scale)
            panels, terms = time_panels(description, terms, estimates.curve_over_time, text, ratio)
        effect_scale = EffectScale.of(estimates.model, reference, scale, self._model)
        panels += effect_panels(effect_scale, terms, Bands(estimates.limits, text, estimates.effect), named, None, n)
        if self._model.parameters:
            return [on_parameter(panel, estimates.original) for panel in panels]
        title = f"{self._names.name} {label(self._names[k])}" if len(self._names) > 1 else ""
        return [replace(panel, title=", ".join(filter(None, [title, panel.title])), predictor=k) for panel in panels]

    def _terms(self, which: Which) -> dict[int, list[int]]:
        """The refitted terms that `which` means, for each predictor that has any."""

        def by_predictor(wanted: Which) -> list[list[int]]:
            terms = positions(self._model.description, wanted)
            return split_by_parameter(self._model, terms) if self._model.parameters else [terms] * len(self._names)

        wanted = [which] if isinstance(which, str | int) else list(which)
        for item in wanted:
            pairs = zip(self._by_predictor, by_predictor(item), strict=True)
            if all(set(terms).isdisjoint(own.asked) for own, terms in pairs):
                raise ValueError(f"{item!r} is not among the terms of this inference. Name it in infer(which=).")
        pairs = zip(self._by_predictor, by_predictor(wanted), strict=True)
        refitted = [[j for j in terms if j in own.design.spans] for own, terms in pairs]
        return {k: terms for k, terms in enumerate(refitted) if terms}


def _with_curves(estimates: Estimates) -> list[int]:
    """The asked terms of the variables that have a curve."""
    columns, parts = estimates.original.description.columns, estimates.design.parts
    curves = [{*columns(part.term)} for part in parts if part.names is None and part.term in estimates.asked]
    return [j for j in estimates.asked if {*columns(j)} in curves]


def _with_holm(tests: pd.DataFrame) -> pd.DataFrame:
    """The tests, with Holm's correction for their number."""
    # Not by statsmodels' multipletests, which collects all garbage and so takes longer than most refits.
    ranked = tests["p_value"].dropna().sort_values()
    return tests.assign(p_holm=(ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1))
