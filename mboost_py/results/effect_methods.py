"""The methods of one additive predictor, however it was fitted."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import checks
from ..data.containers import is_partitioned
from ..hints import Data, Offsets, PerRow, Reference, SomeAxes, Which
from ..inspection.coefficients import coefficients
from ..inspection.effects import effect_table, slope_table
from ..inspection.explanations import explanation
from ..inspection.layouts import Bands, effect_panels
from ..inspection.rating import rating_table
from ..inspection.references import Framing
from ..inspection.residuals import Residuals
from ..inspection.which import named_variables, positions, positions_if_given
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.prediction import Predictor, present
from ..storage.stripping import without_rows
from .confint_result import ConfintResult
from .inference_result import Inference
from .judging_methods import Explaining

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Effects(Explaining):
    """Every plot method returns a matplotlib Figure, which it neither shows nor saves."""

    _fit: Fit | AutoFit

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
        offset: PerRow | None = None,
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
        if is_partitioned(newdata):
            from ..partitions.answers import lazily

            light = _Predicting(self._fit)
            predict = partial(light.predict, type=type, which=which, offset=offset, unseen=unseen)
            return lazily(light._fit, predict, newdata, offset)  # type: ignore[no-any-return]
        model, description = self._fit.model, self._fit.description
        predictor = Predictor(model, newdata, unseen)
        if which is None:
            return present(description, predictor.link(offset), model.additive.nuisance, type, predictor.index)
        if type != "link" or offset is not None:
            raise ValueError(
                "Single terms exist on the scale of the link only. With which=, leave out type and offset."
            )
        terms = positions(description, which)
        names = pd.Index([description.names[j] for j in terms], name="term")
        return self._wide(predictor.terms(terms), names, predictor.index)

    def coef(self, which: Which | None = None) -> pd.Series | pd.DataFrame:
        """The coefficients, in the units of the data, with 0 for what was never selected.

        A linear model has one per column, with the start and the centring folded into ``Intercept``.
        An additive model's are indexed by term and coefficient, and leave out `start`.

        Parameters
        ----------
        which
            Terms, by position or name, or variables; by default all.
        """
        description = self._fit.description
        return coefficients(description, self._fit.model.additive, positions_if_given(description, which))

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
        fit = self._fit
        terms, n = positions(fit.description, which), checks.whole("n", n, 2)
        if checks.whole("deriv", deriv, 0, 1):
            if reference is not None or scale is not None:
                raise ValueError("A slope has no reference and no ratio. Leave those out.")
            return slope_table(fit.model, terms, named_variables(which), newdata, n)
        framing = Framing.of(fit.model, reference, scale)
        return effect_table(framing, terms, named_variables(which), newdata, n)

    def effects_table(
        self, at: Mapping[str, object] | None = None, reference: Reference = True, scale: str | None = None
    ) -> pd.DataFrame:
        """The whole model as a rating table: a prediction is the base times, or plus, one row of each block.

        A block is the sum of the terms that read the same variables. Its rows have a ``term``, a ``level``, the
        ``effect`` and its ``scale``, the training ``rows`` and any ``exposure`` behind them, and the variables.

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
        return rating_table(self._fit.model, at or {}, reference, scale)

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
    ) -> "Figure":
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

        model = self._fit.model
        terms, n = positions_if_given(model.description, which), checks.whole("n", n, 2)
        if isinstance(ci, Inference):
            if residuals:
                raise ValueError("Partial residuals belong to the model, and not to the refit of infer. Leave out one.")
            return draw_effects(ci._panels(model, which, reference, scale, n), rug=rug, sharey=sharey, ax=ax)
        bands = self._bands(ci)
        working = Residuals(model).working() if residuals else None
        panels = effect_panels(Framing.of(model, reference, scale), terms, bands, named_variables(which), working, n)
        return draw_effects(panels, rug=rug, sharey=sharey, ax=ax)

    def _explanation(self, newdata: Data | None, offset: Offsets | None, unseen: str | None) -> pd.DataFrame:
        return explanation(self._fit.model, newdata, offset, unseen)

    def _bands(self, ci: ConfintResult | None) -> Bands | None:
        if isinstance(ci, ConfintResult) and isinstance(self._fit, Fit):
            return ci._bands(self._fit)
        if ci is not None:
            raise ValueError(f"ci must be the result of confint(model), not {type(ci).__name__}.")
        return None

    def _wide(self, values: np.ndarray, outer: pd.Index, index: pd.Index) -> pd.DataFrame:
        count = values.shape[1]
        classes = self._fit.description.class_labels(count)
        columns = outer if count == 1 else pd.MultiIndex.from_product([outer, classes])
        return pd.DataFrame(values.reshape(len(columns), len(index)).T, index, columns, copy=False)


class _Predicting(Effects):
    """What is sent to the workers: a model without its rows."""

    def __init__(self, fit: Fit | AutoFit) -> None:
        self._fit = without_rows(fit)
