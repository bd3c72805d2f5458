"""The fitted model that users hold."""

from typing import TYPE_CHECKING, cast

from ..hints import OneAxes
from ..inspection.criteria import information_criterion
from ..model.boosted import Fit
from ..model.methods import without_intercept
from ..resampling.tuning import LONGEST
from .aic_result import AICResult
from .path_methods import Paths
from .response_methods import Responses
from .result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary


class BoostResult(Result[Fit], Paths, Responses):
    """A boosted model, as the fitting functions return it. It is immutable.

    ``model[m]`` is a new model with m steps, fitted further if need be. Wherever a method takes
    ``which``, that is a position in `terms`, a term's name, a variable's exact name (for every term
    that uses it), or a list of them.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> model[3].selected
    ['waistcirc', 'hipcirc']
    """

    _fit: Fit

    def __repr__(self) -> str:
        about = self._fit.description
        counts = f"mstop={self.mstop}, {len(self.selected)} of {len(self.terms)} terms selected"
        return f"<BoostResult: {about.algorithm} of {about.response}, {about.family}, {counts}>"

    @property
    def nu(self) -> float | str:
        """The step length."""
        return cast(float | str, self._fit.description.method.nu)

    @property
    def mandatory(self) -> list[str]:
        """The columns that are fitted without shrinkage, apart from the intercept."""
        return list(without_intercept(self._fit.description.block).names)

    def aic(self, method: str | None = None, df: str = "trace", max_mstop: int | None = None) -> AICResult:
        """Choose the number of steps by an information criterion.

        The degrees of freedom ignore the search for the best learner, so with many learners the criteria
        stop late. `cvrisk` has no such bias.

        Parameters
        ----------
        method : {"corrected", "classical", "gMDL", "bic"}, optional
            By default "corrected" for `Gaussian`, and otherwise "classical". "corrected" and "gMDL" are for
            `Gaussian` only. "gMDL" depends on the origin of the response, so centre that first.
        df : {"trace", "actset"}
            The trace of the hat matrix; or, in `glmboost`, the number of columns selected so far.
        max_mstop : int, optional
            The number of steps to examine. By default the model's own; if it was tuned, as many as the minimum needs.
        """
        longest = LONGEST if max_mstop is None and self._cv is not None else 0
        return AICResult(*information_criterion(self._fit.at(self._longest(max_mstop)), method, df, longest))

    def plot_risk(self, *, ax: OneAxes = None) -> "Figure":
        """Draw the folds' risk if the model was tuned; else the training risk, and any held-out risk.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        return self._risk_figure(ax)

    def summary(self) -> "Summary":
        """The settings and the selected terms, as text, HTML (``as_html``) or LaTeX (``as_latex``)."""
        from ..inspection.summary import summarise

        return summarise(self._fit, self._tuning_facts())
