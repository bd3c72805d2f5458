"""The core of every result: all that a fitted model can do without its history of steps."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks, defaults
from ..data.containers import is_partitioned
from ..editing.balancing import rebalanced
from ..editing.banding import banded
from ..editing.dropping import drop
from ..editing.setting import edit
from ..errors import DataError
from ..families.abilities import SurvivalCurves
from ..families.cox import FineGray
from ..families.family import BaseFamily
from ..hints import Data, Offsets, OneAxes, PerRow, Reference, Seed, SomeAxes, Which
from ..inspection.coefficients import coefficients
from ..inspection.effects import effect_table, slope_table
from ..inspection.explanations import explanation
from ..inspection.importance import importance_table
from ..inspection.layouts import Bands, effect_panels
from ..inspection.panel import Panel
from ..inspection.rating import rating_table
from ..inspection.references import EffectScale
from ..inspection.residuals import Residuals
from ..inspection.survival import incidence_curves, position_of_cause, survival_curves
from ..inspection.survival_times import conditional_curves, median_survival, restricted_mean
from ..inspection.time_varying import (
    effect_over_time,
    is_on_bins,
    on_scale,
    panels_over_time,
    refuse_options,
    values_over_time,
    varies,
)
from ..inspection.which import named_variables, positions, positions_if_given
from ..model.model import Model
from ..model.prediction import Prediction, labelled_predictions
from ..resampling.procedures import Procedure
from ..scoring.actual_expected import ActualExpected
from ..scoring.diagnostics import calibration, diagnostics
from ..scoring.scored_rows import TestRows, observed_and_predicted
from ..storage.files import save
from ..storage.stripping import without_rows
from .confint_result import ConfintResult
from .cv_result import CVResult
from .inference_result import Inference

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from onnx import ModelProto

    from ..export.graph import Graph
    from ..inspection.summary_tables import Summary


class Result:
    """A fitted model, as users hold it. It is immutable, and each method passes its `Model` to one function.

    Wherever a method takes ``which``, that is a position in `terms`, a term's name, a variable's exact name (for every
    term that uses it), or a list of them. Every plot method returns a matplotlib Figure, which it neither shows nor
    saves.
    """

    _model: Model
    _cv: CVResult | None  # the resampling that chose the number of steps
    _origin: Procedure | None  # the choices that led to the model, if they are known
    _plotted_importance = "reduction", "reduction in risk per observation"  # a column of varimp, and its axis label

    def __init__(self, model: Model, cv: CVResult | None = None, origin: Procedure | None = None) -> None:
        vars(self).update(_model=model, _cv=cv, _origin=origin)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A model cannot be changed. model[m] gives a new one with m steps.")

    def __repr__(self) -> str:
        description = self._model.description
        mstop = self._model.history and getattr(self, "mstop", None)
        steps = "edited, " if self.edits else "" if mstop is None else f"mstop={mstop}, "
        counts = f"{steps}{len(self.selected)} of {len(self.terms)} terms selected"
        family = "" if str(description.family) == description.algorithm else f"{description.family}, "
        return f"<{type(self).__name__}: {description.algorithm} of {description.response}, {family}{counts}>"

    # What the model is

    @property
    def formula(self) -> str:
        """The formula as it was given."""
        return self._model.description.formula

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._model.description.nobs

    @property
    def index(self) -> pd.Index:
        """The labels of the rows used."""
        return self._model.needs_rows("The index").rows.index

    @property
    def weights(self) -> pd.Series:
        """The training weights. Unless they count cases, the positive ones are scaled to a mean of 1."""
        return pd.Series(self._model.needs_rows("Reading the weights").weights, self.index, name="weights", copy=True)

    @property
    def family(self) -> BaseFamily:
        """The loss."""
        return self._model.description.family

    @property
    def nuisance(self) -> float | np.ndarray | None:
        """The fitted scale, dispersion or thresholds, if the family has any."""
        last = self._model.predictors.nuisance
        if len(last) == 0:
            return None
        return float(last[0]) if len(last) == 1 else read_only(last)

    @property
    def start(self) -> float | pd.Series:
        """The constant that the terms are added to. If the classes have different ones, it is a Series by class."""
        start = self._model.predictors.start
        if len(start) == 1 or (self._model.history and not np.ptp(start)):
            return float(start[0])
        return pd.Series(start, self._model.description.predictor_names(len(start)), copy=True)

    @property
    def terms(self) -> list[str]:
        """The names of the learners."""
        return list(self._model.description.names[: len(self._model.importance.frequency)])

    @property
    def selected(self) -> list[str]:
        """The names of the terms that were ever chosen, in the order of `terms`."""
        return [self._model.description.names[j] for j in self._model.selected]

    @property
    def edits(self) -> list[str]:
        """A sentence for each edit that has led to this model, in their order."""
        return list(self._model.edits)

    def summary(self) -> Summary:
        """The settings and the selected terms, as text, HTML (``as_html``) or LaTeX (``as_latex``)."""
        from ..inspection.summary import summarise

        return summarise(self._model, self._tuning_facts())

    def save(self, path: str | os.PathLike[str], *, data: bool = False) -> None:
        """Write the model to a file that `load` opens, in this release and in every later one.

        The file holds no code. If saving fails, an earlier file of that name stays whole.

        Parameters
        ----------
        path : str or path
        data : bool
            Include the used columns of the training rows. ``fitted``, ``aic``, more steps and resampling need them.
        """
        save(self._model, None if self._cv is None else self._cv._record, path, data)

    def report(
        self,
        path: str | os.PathLike[str],
        newdata: Data | None = None,
        *,
        weights: PerRow | None = None,
        offset: Offsets | None = None,
        times: ArrayLike | None = None,
        title: str | None = None,
        reference: Reference = True,
    ) -> None:
        """Write one HTML file about the model, with a calculator, for a reader who has no Python.

        The page needs no network, and holds no training rows.

        Parameters
        ----------
        path : str or path
        newdata : DataFrame or mapping, optional
            Held-out rows with the response, on which the model is evaluated. By default the page gives the estimate
            from tuning.
        weights, offset
            Those of the rows of `newdata`, as in `score`.
        times : array, optional
            Where the calculator gives survival; by default a few round times. Calibration takes the middle one.
        title : str, optional
            The heading of the page, as plain text. By default it names the response.
        reference : True or mapping
            The reference of the page's rating table, as in `effects_table`. Only a model of bands and factors has this
            table.
        """
        from ..report.page import write_report

        test, risks = TestRows(newdata, weights, offset, times=times), None if self._cv is None else self._cv._record
        write_report(
            self._model, path, test, risks, self.varimp("variable")["share"], self.summary()._facts, title, reference
        )

    # Predictions

    def fitted(self, type: str = "link") -> pd.Series | pd.DataFrame:
        """The predictions for the training rows.

        Parameters
        ----------
        type
            As in `predict`.
        """
        return self.predict(type=type)

    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        which: Which | None = None,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series | pd.DataFrame:
        """Predict one row for each row given, with NaN where a value that is needed is missing.

        Parameters
        ----------
        newdata : DataFrame, mapping or Series, optional
            By default the training rows. A Series is one row. It needs the columns of the selected terms only.
        type : {"link", "response", "class"}
        which : int, str or list, optional
            Give these terms' contributions to the link, one column each, without start and offset.
        offset : str, float or array, optional
            Takes the place of the fit's `offset` argument, and is required if that was an array. An ``offset()`` in the
            formula is added to it; if the fit had only that, it is replaced.
        unseen : {"raise", "zero"}, optional
            What a term does at a level that it has not seen. By default it raises, but after `autoboost` it
            contributes 0, which is its mean. In ``brandom`` it is always 0.
        """
        model, description = self._model, self._model.description
        if is_partitioned(newdata):
            from ..partitions.answers import lazily

            light = Result(without_rows(model))
            predict = partial(light.predict, type=type, which=which, offset=offset, unseen=unseen)
            return lazily(light._model, predict, newdata, offset)  # type: ignore[no-any-return]
        prediction = Prediction(model, newdata, unseen)
        if which is None:
            return prediction.of_type(type, offset)
        if type != "link" or offset is not None:
            raise ValueError(
                "The contributions of single terms are available on the link scale only. With which=, leave out type "
                "and offset."
            )
        terms = positions(description, which)
        return self._wide(
            prediction.terms(terms), pd.Index([description.names[j] for j in terms], name="term"), prediction.index
        )

    def explain(
        self, newdata: Data | None = None, *, offset: Offsets | None = None, unseen: str | None = None
    ) -> pd.DataFrame:
        """Split each row's prediction, on the link scale, into a ``base`` and the contribution of each term.

        The contributions are centred on the training rows, and the base holds any offset. With several classes or
        parameters, the columns of each stand under its name. Several quantiles also have the column ``(sorting)``,
        which is 0 unless they would have crossed. `newdata`, `offset` and `unseen` are those of `predict`.
        """
        return explanation(self._model, newdata, offset, unseen)

    def plot_explanation(
        self, row: Any, *, offset: Offsets | None = None, max_terms: int = 12, ax: SomeAxes = None
    ) -> Figure:
        """Draw the steps from the base to one row's prediction.

        Parameters
        ----------
        row : DataFrame of one row, Series, mapping or label
            A label is that of a training row.
        offset
            As in `predict`.
        max_terms : int
            The number of contributions to show. The smaller ones are added up.
        ax : Axes or sequence of Axes, optional
            One for each class or parameter.
        """
        from ..plots.explanation import draw_explanations

        if isinstance(row, pd.Series):
            row = {name: [value] for name, value in row.items()}
        is_label = not (isinstance(row, dict) or hasattr(row, "columns"))
        table = explanation(self._model, None if is_label else row, offset, "raise")
        if is_label:
            table = table[table.index.isin([row])]
        if len(table) != 1:
            raise DataError(f"plot_explanation takes one row, but {len(table)} were found. Pass data.iloc[[i]].")
        shares = table.iloc[0]
        if shares.isna().any():
            raise DataError("This row has no prediction, since a value that is needed is missing. Fill it in.")
        outer = shares.index.unique(0) if shares.index.nlevels > 1 else []
        kind = "quantile" if self._model.description.family.quantiles else "link of"
        parts = {f"{kind} {name}": shares[name] for name in outer} or {"on the scale of the link": shares}
        return draw_explanations(parts, checks.whole("max_terms", max_terms, 1), ax=ax)

    def survival(
        self,
        newdata: Data | None = None,
        times: ArrayLike | None = None,
        *,
        given: Any = None,
        offset: Offsets | None = None,
    ) -> pd.DataFrame:
        """Survival probabilities, with a row per time and a column per subject.

        The curves of a Cox model are NaN past the end of the follow-up in the subject's stratum.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            The subjects, whose covariates are held fixed over time. By default there is one curve for
            each stratum, at the mean predictor.
        times : array, optional
            By default the times of the events; for a parametric model, a grid up to the last time.
            If the model's times are durations, these may be too; numbers then count days.
        given : float or duration, optional
            A time until which the subjects are known to have survived. The curves are 1 up to it, and NaN
            for a subject whom the model gives no chance of reaching it.
        offset : str, float or array, optional
            As in `predict`.
        """
        if isinstance(self.family, FineGray):
            raise ValueError("With competing risks, one cause has no survival curve. Use cumulative_incidence().")
        curves = survival_curves(self._model, newdata, times, offset)
        return curves if given is None else conditional_curves(self._model, curves, newdata, given, offset)

    def median_survival(self, newdata: Data, *, offset: Offsets | None = None) -> pd.Series:
        """The time at which each subject's curve reaches one half, or NaN if it never does. Durations count in days.

        For `FineGray` it is the time at which the cumulative incidence reaches one half.

        Parameters
        ----------
        newdata, offset
            As in `survival`.
        """
        return median_survival(self._model, newdata, offset)

    def rmst(self, newdata: Data, horizon: Any, *, offset: Offsets | None = None) -> pd.Series:
        """The restricted mean survival time: the area under each subject's curve from 0 to `horizon`.

        For `FineGray` it is the horizon less the time lost to its cause. Durations count in days.

        Parameters
        ----------
        newdata, offset
            As in `survival`.
        horizon : float or duration
            The end of the period. Past the follow-up, a Cox model gives NaN.
        """
        return restricted_mean(self._model, newdata, horizon, offset)

    def cumulative_incidence(
        self,
        newdata: Data | None = None,
        times: ArrayLike | None = None,
        *,
        cause: Any = None,
        offset: Offsets | None = None,
    ) -> pd.DataFrame:
        """The probability of having failed from a cause, with a row per time and a column per subject.

        With `CompetingRisks`, the incidences of all causes and `survival` add up to 1. `FineGray` has only its own.

        Parameters
        ----------
        newdata, times, offset
            As in `survival`.
        cause : int or str, optional
            The status of the event. By default the columns of each cause stand under its name, if there are several.
        """
        by_cause = incidence_curves(self._model, newdata, times, offset)
        if cause is None and len(by_cause) > 1:
            return pd.concat(by_cause, axis=1, names=["cause"])
        return list(by_cause.values())[0 if cause is None else position_of_cause(list(by_cause), cause)]

    def plot_survival(
        self,
        newdata: Data | None = None,
        times: ArrayLike | None = None,
        *,
        offset: Offsets | None = None,
        ax: SomeAxes = None,
    ) -> Figure:
        """Draw the curves of `survival`; for `FineGray`, those of `cumulative_incidence`.

        For `CompetingRisks` it stacks the incidences of the causes, in a panel for each subject. With more than nine
        subjects, it stacks their means.

        Parameters
        ----------
        newdata, times, offset
            As in `survival`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.survival import draw_stacked_incidences, draw_survival

        model, family = self._model, self.family
        if model.description.causes:
            by_cause = incidence_curves(model, newdata, times, offset)
            return draw_stacked_incidences(by_cause, from_zero=times is None, ax=ax)
        curves = survival_curves(model, newdata, times, offset)
        is_stepwise = isinstance(family, SurvivalCurves) and family.stepwise
        return draw_survival(curves, as_incidence=family.competing, steps=is_stepwise, from_zero=times is None, ax=ax)

    # Exports

    def to_sql(
        self,
        table: str | Sequence[str],
        *,
        dialect: str = "sqlite",
        type: str = "response",
        keep: Iterable[str] = (),
        times: ArrayLike | None = None,
    ) -> str:
        """One ``SELECT`` that predicts each row of a table. It gives NULL where `predict` gives NaN or refuses the row.

        The output is called ``prediction``. Several outputs are named by their class, parameter or time.

        Parameters
        ----------
        table : str or tuple
            The name of a table or view with the model's columns, or a tuple such as ``(schema, table)``.
        dialect : {"sqlite", "duckdb", "postgres"}
        type : {"response", "link", "class", "mean"}
            As in `predict`.
        keep : list of str
            Columns to pass through, such as a key.
        times : number or array, optional
            Give the probabilities of `survival` at these times; for `FineGray`, those of `cumulative_incidence`.

        Examples
        --------
        >>> import sqlite3
        >>> import mboost_py as mb
        >>> rows = mb.datasets.load("birthwt")
        >>> model = mb.glmboost("low ~ smoke + age", rows, family=mb.Binomial())
        >>> database = sqlite3.connect(":memory:")
        >>> count = rows.to_sql("births", database)
        >>> print("%d %.1f" % database.execute(model.to_sql("births", keep=["age"])).fetchone())
        19 0.3
        >>> database.close()
        """
        from ..export.sql import to_sql

        return to_sql(self._graph(type, times), table, dialect, keep)

    def to_onnx(
        self, path: str | os.PathLike[str] | None = None, *, type: str = "response", times: ArrayLike | None = None
    ) -> ModelProto:
        """The model in ONNX, with an input of one dimension for each column that it reads.

        Text columns are strings, with the empty string for a missing value. All other columns are doubles, with NaN for
        a missing value: a logical value is 0 or 1, a duration is in days, and a date in days since 1970. The outputs
        are as in `to_sql`, with NaN for NULL. The metadata name the response and, if it has two classes, the one whose
        probability is predicted.

        Parameters
        ----------
        path : str or path, optional
            Also write it to this file.
        type, times
            As in `to_sql`.

        Examples
        --------
        >>> import mboost_py as mb
        >>> model = mb.glmboost("DEXfat ~ hipcirc", mb.datasets.load("bodyfat"))
        >>> graph = model.to_onnx().graph
        >>> print(graph.input[0].name, graph.output[0].name)
        hipcirc prediction
        """
        from ..export.lowering import facts_of
        from ..export.onnx_model import onnx, to_onnx

        exported = to_onnx(self._graph(type, times), facts_of(self._model, type, times))
        if path is not None:
            onnx.save_model(exported, os.fspath(path), "protobuf")
        return exported

    def scorer(self, type: str = "response", *, times: ArrayLike | None = None) -> Callable[[Mapping[str, Any]], Any]:
        """A quick function that predicts one row, which it takes as a mapping from the names of columns to values.

        It returns a number or a class, or a dict if `to_sql` has several outputs. Where that has NULL, a number is NaN
        and a class is None. It needs no Numba, and it can be pickled.

        Parameters
        ----------
        type, times
            As in `to_sql`.

        Examples
        --------
        >>> import mboost_py as mb
        >>> score = mb.glmboost("DEXfat ~ hipcirc", mb.datasets.load("bodyfat")).scorer()
        >>> print(f"{score({'hipcirc': 105}):.0f}")
        31
        """
        from ..export.scorer import scorer

        return scorer(self._graph(type, times))

    def _graph(self, type: str, times: ArrayLike | None) -> Graph:
        from ..export.lowering import graph_of

        return graph_of(self._model, type, times)

    # Effects and importance

    def coef(self, which: Which | None = None) -> pd.Series | pd.DataFrame:
        """The coefficients, in the units of the data, with 0 for what was never selected.

        A linear model has one per column, with the start and the centring folded into ``Intercept``.
        An additive model's are indexed by term and coefficient, and leave out `start`.

        Parameters
        ----------
        which
            Terms, by position or name, or variables; by default all.
        """
        description = self._model.description
        return coefficients(description, self._model.predictors, positions_if_given(description, which))

    def partial_effect(
        self,
        which: Which,
        newdata: Data | None = None,
        n: int = 100,
        *,
        reference: Reference = None,
        scale: str | None = None,
        deriv: int = 0,
    ) -> pd.DataFrame:
        """The summed ``effect`` of some terms, beside their variables.

        Without `newdata` the table is a grid: all levels of the factors, and `n` points for each of at
        most two continuous variables. A continuous ``by`` variable is held at 1, and others at their mean.
        A tree or a custom learner is averaged over the training rows instead, which gives its partial dependence.

        `reference` and `scale` are those of `plot_effects`; a reference is one more point of the grid. `deriv` = 1
        gives the slope along the first variable. The effect of a ``bsignal`` is its coefficient along ``s``.
        """
        model = self._of_one_parameter("partial_effect")
        terms, n = positions(model.description, which), checks.whole("n", n, 2)
        if varies(model, terms) and is_on_bins(model):
            refuse_options(newdata, deriv or None)
            effect_scale = EffectScale.of(model, reference, scale)
            return on_scale(values_over_time(effect_scale, terms), effect_scale)
        if varies(model, terms):
            refuse_options(newdata, reference, deriv or None)
            return on_scale(effect_over_time(model, terms), EffectScale.of(model, None, scale))
        if checks.whole("deriv", deriv, 0, 1):
            if reference is not None or scale is not None:
                raise ValueError("A slope has no reference and no ratio. With deriv, leave out reference and scale.")
            return slope_table(model, terms, named_variables(which), newdata, n)
        effect_scale = EffectScale.of(model, reference, scale)
        return effect_table(effect_scale, terms, named_variables(which), newdata, n)

    def effects_table(
        self, at: Mapping[str, object] | None = None, reference: Reference = True, scale: str | None = None
    ) -> pd.DataFrame:
        """The whole model as a rating table: a prediction is the base times, or plus, one row of each block.

        A block is the sum of the terms that read the same variables. Its rows have a ``term``, a ``level``, the
        ``effect`` and its ``scale``, the training ``rows`` and any ``exposure`` behind them, and the variables.
        A row's exposure is its weight, times ``exp(offset)`` under a log link.

        Parameters
        ----------
        at : mapping, optional
            The values to list, by variable. By default all levels; and of a number all values if it has at most ten,
            or else five quantiles and its reference. An expression such as ``cut(x, breaks)`` has a row for each band.
        reference : bool or mapping
            As in `plot_effects`. The base is the prediction there, without an offset; in a Cox model it is 1.
        scale : {"link", "ratio"}, optional
            By default ratios, if the family has them.
        """
        return rating_table(self._of_one_parameter("effects_table"), at or {}, reference, scale)

    def plot_effects(
        self,
        which: Which | None = None,
        *,
        ci: ConfintResult | Inference | None = None,
        rug: bool = True,
        residuals: bool = False,
        sharey: bool = True,
        n: int = 100,
        reference: Reference = None,
        scale: str | None = None,
        ax: SomeAxes = None,
    ) -> Figure:
        """Draw a panel per variable, with the sum of its terms.

        Parameters
        ----------
        which : int, str or list, optional
            Terms or variables; by default all that were selected.
        ci : ConfintResult or Inference, optional
            Draw the estimate and the bands that `confint` or `infer` made for this model.
        rug : bool
            Mark the training values.
        residuals : bool
            Add partial residuals.
        sharey : bool
            Put all panels on one scale.
        n : int
            Points along a curve.
        reference : True or mapping, optional
            Show contrasts with these values of the variables. True, like a variable that is left out, means the median
            or the first level; after `autoboost`, the most frequent level of a factor that has no order.
        scale : {"link", "ratio"}, optional
            "ratio" shows the contrasts as hazard, odds or rate ratios.
        ax : Axes or sequence of Axes, optional
            One for each panel.
        """
        from ..plots.effects import draw_effects

        model = self._model
        terms, n = positions_if_given(model.description, which), checks.whole("n", n, 2)
        if isinstance(ci, Inference):
            if residuals:
                raise ValueError(
                    "Partial residuals are available for the boosted model, but not for the refit of infer. Leave "
                    "out residuals or ci."
                )
            return draw_effects(ci._panels(model, which, reference, scale, n), rug=rug, sharey=sharey, ax=ax)
        bands = self._bands(ci)
        working = Residuals(model).working() if residuals else None
        over_time: list[Panel] = []
        effect_scale = EffectScale.of(model, reference, scale)
        if varies(model, shown := list(model.predictors.terms) if terms is None else terms):
            refuse_options(None if is_on_bins(model) else reference)
            over_time, terms = panels_over_time(effect_scale, shown)
        panels = effect_panels(effect_scale, terms, bands, named_variables(which), working, n)
        return draw_effects([*over_time, *panels], rug=rug, sharey=sharey, ax=ax)

    def varimp(self, by: str = "term") -> pd.DataFrame:
        """The ``reduction`` in risk per observation, its ``share`` and the selection ``frequency``.

        Parameters
        ----------
        by : {"term", "variable"}
            By variable, the terms that use the same columns are added up.
        """
        return importance_table(self._model, by)

    def plot_varimp(self, by: str = "term", *, max_bars: int = 20, ax: OneAxes = None) -> Figure:
        """Draw each selected term's or variable's reduction in risk; for AdaBoost, its share of the votes.

        Parameters
        ----------
        by
            As in `varimp`.
        max_bars
            The largest number of bars to show.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.importance import draw_importance

        table, (column, xlabel) = self.varimp(by), self._plotted_importance
        return draw_importance(table.loc[table["frequency"] > 0, column], xlabel=xlabel, max_bars=max_bars, ax=ax)

    # Edits

    def edit(
        self,
        variable: str,
        change: Mapping[Any, float] | pd.Series | str,
        *,
        reference: Any = None,
        scale: str | None = None,
        predictor: Any = None,
    ) -> Self:
        """A new model in which one variable has another effect. All else stays the same, even its interactions.

        Parameters
        ----------
        variable : str
            A column of the data. Its effect is the sum of the contributions that `explain` shows for the terms that use
            it alone.
        change : mapping, Series, "increasing" or "decreasing"
            Effects by level. For a number, they are by value, and a broken line through them replaces the curve between
            its ends; or by ``pd.Interval`` or the name of a band, to set a constant there. The two words ask for the
            nearest monotone effect, weighted by the training rows.
        reference : level, value, band, True or mapping, optional
            What the given effects are relative to, as in `effects_table`; True for the default there. The reference
            keeps its effect. Without one, the effects are centred as in `explain`.
        scale : {"link", "ratio"}, default "link"
            With "ratio", the given effects are ratios to the reference, which is then True by default.
        predictor : label, optional
            The class or parameter whose effect it is, if there are several.
        """
        return self._edited(edit(self._model, variable, change, reference, scale, predictor))

    def drop(self, which: Which) -> Self:
        """A new model without the contributions that `explain` shows for some terms. Their means go to the start.

        Parameters
        ----------
        which : int, str or list
            Terms or variables. A variable means every term that reads it, so its interactions too.
        """
        return self._edited(drop(self._model, which))

    def banded(self, cuts: Mapping[str, Any]) -> Self:
        """A new model in which some numbers or times matter only by their band, in every term that reads them.

        In each band, a term is its weighted mean over the variable's training values there.

        Parameters
        ----------
        cuts : mapping
            Cut points in increasing order, by variable, such as ``{"age": [25, 35]}``. A band includes its upper cut,
            and the outer two are unbounded.
        """
        return self._edited(banded(self._model, cuts))

    def rebalanced(
        self,
        data: Data | None = None,
        *,
        weights: PerRow | None = None,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> Self:
        """A new model whose start is moved, so that the predicted total of some rows is the observed one.

        With classes, that holds for each class. For survival times, it holds for the number of events. In a
        distributional model, the first parameter moves.

        Parameters
        ----------
        data : DataFrame or mapping, optional
            Rows with the response. By default the training rows.
        weights, offset, unseen
            As in `score`.
        """
        return self._edited(rebalanced(self._model, TestRows(data, weights, offset, unseen)))

    # Scores and checks

    def score(
        self,
        newdata: Data | None = None,
        *,
        weights: PerRow | None = None,
        times: ArrayLike | None = None,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.Series:
        """Every score that suits the family. One that these rows leave undefined is NaN, with a warning.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            Rows with the response. By default the training rows, whose scores are too optimistic: see `evaluate`.
        weights : str or array, optional
            By default those of the fit. New rows take them from the column of the same name, and otherwise get 1.
        times : array, optional
            For survival curves: where to take the Brier score and the AUC.
        offset, unseen
            As in `predict`.
        """
        test = TestRows(newdata, weights, offset, unseen, times)
        if is_partitioned(newdata):
            from ..partitions.answers import summed_scores

            return pd.Series(summed_scores(without_rows(self._model), test), name="score")
        return pd.Series(observed_and_predicted(self._model, test).scores(), dtype=float, name="score")

    def actual_expected(
        self,
        by: PerRow,
        newdata: Data | None = None,
        *,
        bands: ArrayLike | None = None,
        level: float = 0.95,
        weights: PerRow | None = None,
        groups: PerRow | None = None,
        offset: Offsets | None = None,
        unseen: str | None = None,
    ) -> pd.DataFrame:
        """The actual and the expected total for each level or band of a column, which need not be in the model.

        The columns are ``exposure``, ``actual``, ``expected``, their ``ratio`` with its ``lower`` and ``upper`` limit,
        and the number of ``rows``. Missing values have a row of their own. The interval allows for overdispersion.

        Parameters
        ----------
        by : str or array
            A column's name, or a value for each row.
        bands : int or array, optional
            For numbers and dates: how many bands of about equal exposure, or the cuts between them. By default up to
            20 values are listed one by one, and more get ten bands.
        level : float
            The confidence level of the intervals.
        groups : str or array, optional
            Rows of one group may depend on each other, and the intervals allow for it. By default the model's groups.
        newdata, weights, offset, unseen
            As in `score`.
        """
        rows = ActualExpected(self._model, TestRows(newdata, weights, offset, unseen, groups=groups), "actual_expected")
        return rows.by(by, bands, level)

    def plot_actual_expected(
        self,
        by: PerRow,
        newdata: Data | None = None,
        *,
        bands: ArrayLike | None = None,
        level: float = 0.95,
        weights: PerRow | None = None,
        groups: PerRow | None = None,
        offset: Offsets | None = None,
        unseen: str | None = None,
        ax: OneAxes = None,
    ) -> Figure:
        """Draw the ratios of `actual_expected` with their intervals, for up to 30 rows with the most exposure.

        Parameters
        ----------
        by, newdata, bands, level, weights, groups, offset, unseen
            As in `actual_expected`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.lift import draw_actual_expected

        test = TestRows(newdata, weights, offset, unseen, groups=groups)
        rows = ActualExpected(self._model, test, "plot_actual_expected")
        return draw_actual_expected(rows.by(by, bands, level), level, ax=ax)

    def plot_lift(
        self,
        newdata: Data | None = None,
        *,
        bands: int = 10,
        level: float = 0.95,
        weights: PerRow | None = None,
        groups: PerRow | None = None,
        offset: Offsets | None = None,
        unseen: str | None = None,
        ax: OneAxes = None,
    ) -> Figure:
        """Draw the actual and the expected rate in bands of about equal exposure, by rising expected rate.

        Parameters
        ----------
        bands : int
            The most bands. Rows of equal rate share one.
        newdata, level, weights, groups, offset, unseen
            As in `actual_expected`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.lift import draw_lift

        rows = ActualExpected(self._model, TestRows(newdata, weights, offset, unseen, groups=groups), "plot_lift")
        return draw_lift(rows.lift(bands, level), level, ax=ax)

    def plot_calibration(
        self,
        newdata: Data | None = None,
        time: float | None = None,
        *,
        weights: PerRow | None = None,
        offset: Offsets | None = None,
        ax: OneAxes = None,
    ) -> Figure:
        """Draw what was observed against what was predicted, in up to ten bins, with 95% intervals.

        For survival, that is the probability of the event by `time`. The other arguments are those of `score`.

        Parameters
        ----------
        newdata, weights, offset
            As in `score`.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_calibration

        test = TestRows(newdata, weights, offset, times=None if time is None else [time])
        return draw_calibration(*calibration(self._model, test), ax=ax)

    def resid(self, type: str = "gradient", *, seed: Seed = defaults.SEED) -> pd.Series | pd.DataFrame:
        """Residuals of the training rows.

        Parameters
        ----------
        type : {"gradient", "response", "pearson", "deviance", "quantile", "martingale", "schoenfeld"}
            The negative gradient is, for `Gaussian`, the usual residual. Quantile residuals are standard normal if the
            model is right. The last two are for Cox models only; Schoenfeld's have a row per event and a column per
            selected column, or curve.
        seed : int or Generator, optional
            For the quantile residuals of counts and censored times, which are randomised.
        """
        residuals, description = Residuals(self._model), self._model.description
        index = residuals.prediction.index
        if type == "schoenfeld":
            with np.errstate(all="ignore"):
                table = residuals.schoenfeld()[0]
            return table.set_axis(index[table.index])
        values = np.atleast_2d(residuals.of_type(type, seed).T)
        return labelled_predictions(description, values, residuals.s, "link", index)

    def plot_diagnostics(self, *, seed: Seed = defaults.SEED, ax: SomeAxes = None) -> Figure:
        """Draw the residuals against the fit and against normal quantiles, and observed against predicted.

        For a Cox model it draws the scaled Schoenfeld residuals over time, for the twelve strongest columns. With
        proportional hazards, their smooth is flat. `seed` is that of `resid`.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.checks import draw_scatters

        return draw_scatters(diagnostics(self._model, seed), ax=ax)

    def _edited(self, model: Model) -> Self:
        """The result for an edit of this model."""
        return type(self)(model)

    def _of_one_parameter(self, method: str) -> Model:
        """The model, unless it has several parameters, to each of which this method applies by itself."""
        if parameters := self._model.description.parameters:
            raise ValueError(
                f"{method} applies to one parameter at a time. Use "
                f"model.parameter({parameters[0].response!r}).{method}."
            )
        return self._model

    def _bands(self, ci: ConfintResult | None) -> Bands | None:
        if not isinstance(ci, ConfintResult | None):
            raise ValueError(f"ci must be the result of confint(model), not {type(ci).__name__}.")
        return None if ci is None else ci._bands(self._model)

    def _wide(self, values: np.ndarray, outer: pd.Index, index: pd.Index) -> pd.DataFrame:
        """Values of shape (outer, predictors, rows) as a table, with a column for each `outer` and predictor."""
        count = values.shape[1]
        classes = self._model.description.predictor_names(count)
        columns = outer if count == 1 else pd.MultiIndex.from_product([outer, classes])
        return pd.DataFrame(values.reshape(len(columns), len(index)).T, index, columns, copy=False)

    def _procedure(self) -> Procedure:
        """The choices that `evaluate` repeats."""
        raise NotImplementedError

    def _tuning_facts(self) -> dict[str, str]:
        """The summary's lines on how the number of steps was chosen."""
        facts, description = {} if self._cv is None else self._cv._facts(), self._model.description
        if (tuning := description.tuning) is None:
            return facts
        if self._cv is None:
            return {"Resampling": "none: with fewer than two events or rows, nothing can be learned"}
        if tuning.lead:
            facts["Location first"] = f"{tuning.lead} updates"
        if tuning.kept is not None and tuning.screening is not None:
            facts["Dropped"] = (
                f"{len(description.learners) - len(tuning.kept)} of {len(description.learners)} terms, each with under "
                f"{tuning.screening.share:.1%} of the reduction in risk in a first fit of {tuning.screening.steps} "
                "steps"
            )
        return facts


def read_only(array: np.ndarray) -> np.ndarray:
    """A copy that cannot be written to."""
    copy = array.copy()
    copy.flags.writeable = False
    return copy
