"""The methods of one additive predictor, however it was fitted."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import checks
from ..hints import Data, PerRow, SomeAxes, Which
from ..inspection.coefficients import coefficients
from ..inspection.effects import effect_table
from ..inspection.layouts import Bands, effect_panels, error_bands
from ..inspection.residuals import working_residuals
from ..inspection.standard_errors import covariance_of
from ..inspection.which import named_variables, positions, positions_if_given
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.prediction import Predictor, present
from .confint_result import ConfintResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Effects:
    """Every plot method returns a matplotlib Figure, which it neither shows nor saves."""

    _fit: Fit | AutoFit

    def fitted(self, type: str = "link") -> pd.Series | pd.DataFrame:
        """The predictions for the training rows."""
        return self.predict(type=type)

    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        which: Which | None = None,
        offset: PerRow | None = None,
        unseen: str = "raise",
    ) -> pd.Series | pd.DataFrame:
        """Predict one row for each row given, with NaN where a value that is needed is missing.

        Parameters
        ----------
        newdata : DataFrame or mapping, optional
            By default the training rows. It needs the columns of the selected terms only.
        type : {"link", "response", "class"}
        which : int, str or list, optional
            Give these terms' contributions to the link, one column each, without start and offset.
        offset : str, float or array, optional
            Takes the place of the fit's `offset` argument, and is required if that was an array. An ``offset()`` in the
            formula is added to it; if the fit had only that, it is replaced.
        unseen : {"raise", "zero"}
            What a term does at a level that it has not seen. In ``brandom`` it is always 0.
        """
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
        """
        description = self._fit.description
        return coefficients(description, self._fit.model.additive, positions_if_given(description, which))

    def partial_effect(self, which: Which, newdata: Data | None = None, n: int = 100) -> pd.DataFrame:
        """The summed ``effect`` of some terms, beside their variables.

        Without `newdata` the table is a grid: all levels of the factors, and `n` points for each of at
        most two continuous variables. A continuous ``by`` variable is held at 1, and others at their mean.
        A tree or a custom learner is averaged over the training rows instead, which gives its partial dependence.

        After `likboost`, except for survival times, ``se`` is an approximate pointwise standard error. It
        treats the selection as fixed and ignores the bias of shrinkage, so it gives no confidence interval.
        """
        fit = self._fit
        terms, n = positions(fit.description, which), checks.whole("n", n, 2)
        return effect_table(fit.model, terms, named_variables(which), newdata, n, covariance_of(fit))

    def plot_effects(
        self,
        which: Which | None = None,
        *,
        ci: ConfintResult | None = None,
        se: bool = True,
        rug: bool = True,
        residuals: bool = False,
        sharey: bool = True,
        n: int = 100,
        ax: SomeAxes = None,
    ) -> "Figure":
        """Draw a panel per variable, with the sum of its terms.

        Parameters
        ----------
        which : int, str or list, optional
            Terms or variables; by default all that were selected.
        ci : ConfintResult, optional
            Draw these bootstrap bands, which `confint` made for this model.
        se : bool
            After `likboost`, draw bands of two approximate standard errors: see `partial_effect`.
        rug : bool
            Mark the training values.
        residuals : bool
            Add partial residuals.
        sharey : bool
            Put all panels on one scale.
        n : int
            Points along a curve.
        ax : Axes or sequence of Axes, optional
            One for each panel.
        """
        from ..plots.effects import draw_effects

        model = self._fit.model
        terms, n = positions_if_given(model.description, which), checks.whole("n", n, 2)
        bands = self._bands(ci, se)
        working = working_residuals(model) if residuals else None
        panels = effect_panels(model, terms, bands, named_variables(which), working, n)
        return draw_effects(panels, rug=rug, sharey=sharey, ax=ax)

    def _bands(self, ci: ConfintResult | None, se: bool) -> Bands | None:
        if isinstance(ci, ConfintResult) and isinstance(self._fit, Fit):
            return ci._bands(self._fit)
        if ci is not None:
            raise ValueError(f"ci must be the result of confint(model), not {type(ci).__name__}.")
        covariance = covariance_of(self._fit) if se else None
        return None if covariance is None else error_bands(self._fit.model, covariance)

    def _wide(self, values: np.ndarray, outer: pd.Index, index: pd.Index) -> pd.DataFrame:
        count = values.shape[1]
        classes = self._fit.description.class_labels(count)
        columns = outer if count == 1 else pd.MultiIndex.from_product([outer, classes])
        return pd.DataFrame(values.reshape(len(columns), len(index)).T, index, columns, copy=False)
