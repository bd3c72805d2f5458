"""The automatic model that users hold."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ..hints import Which
from ..inspection.importance import importance_table
from ..model.averaged import AutoFit
from ..resampling.procedures import Averaging, Procedure
from .effect_methods import Effects
from .response_methods import Responses
from .result import Fitted
from .term_methods import Terms

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary

_SHOWN = 12


class AutoResult(Fitted, Terms, Effects, Responses):
    """A model from `autoboost`: an average of several fits, and so without a path of steps. It is immutable.

    It has a term for each variable, named as the variable, and one for each pair, named like ``"a:b"``. As ``which``,
    a variable's name means its own curve. In `varimp`, ``reduction`` is how far the risk would rise if the term were
    held at its mean, and ``frequency`` is the share of the fits that have it.

    Examples
    --------
    >>> import mboost_py as mb
    >>> mb.autoboost("DEXfat ~ age + hipcirc", mb.datasets.load("bodyfat")).varimp()["share"].idxmax()
    'hipcirc'
    """

    _fit: AutoFit

    def __init__(self, fit: AutoFit) -> None:
        vars(self).update(_fit=fit)

    def __repr__(self) -> str:
        about = self._fit.description
        return f"<AutoResult: {about.response}, {about.family}, {len(self.selected)} terms>"

    @property
    def start(self) -> float | pd.Series:
        """The constant that the terms are added to; for `Multinomial`, one for each class but the last."""
        start = self._fit.start
        return (
            float(start[0])
            if len(start) == 1
            else pd.Series(start, self._fit.description.class_labels(len(start)), copy=True)
        )

    @property
    def held_out_loss(self) -> float:
        """An estimate of ``score(new)["loss"]``, from the rows that each fold held out.

        A Cox model's loss per row grows with the number of rows. This is that of a table as large as the training one.
        """
        return self._fit.report.risk[-1]

    def plot(self, which: Which | None = None, **options: Any) -> "Figure":
        """`plot_effects`, with its `options`. Without `which`, of the twelve most important terms."""
        if which is None and self.selected:
            which = sorted(self._fit.active, key=lambda j: -self._fit.report.reductions[j])[:_SHOWN]
        return self.plot_effects(which, **options)

    def summary(self) -> "Summary":
        """The held-out loss, and the terms by importance, as text, HTML or LaTeX."""
        from ..inspection.summary import summarise_average

        return summarise_average(self._fit)

    def _importance(self, by: str) -> pd.DataFrame:
        report = self._fit.report
        return importance_table(self._fit.description, report.reductions, report.frequencies, by)

    def _procedure(self) -> Procedure:
        return Averaging(self._fit)
