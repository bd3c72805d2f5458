"""How often each term was selected in subsamples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import checks
from ..hints import OneAxes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary

_LABEL = "selection probability"


class StabselResult:
    """What `stabsel` returns.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboost("DEXfat ~ .", mb.datasets.load("bodyfat"))
    >>> mb.stabsel(model, q=3, pfer=1).selected
    ['waistcirc', 'hipcirc']
    """

    def __init__(
        self,
        terms: Sequence[str],
        intercepts: Sequence[str],
        entries: Sequence[np.ndarray],
        length: int,
        q: int,
        cutoff: float,
        pfer: float,
        sampling: str,
        assumption: str,
    ) -> None:
        self._terms, self._fits, self._length = tuple(terms), len(entries), length
        self._intercepts = list(intercepts)
        self._learners, self._steps = np.hstack(entries)
        self._q, self._cutoff, self._pfer, self._sampling, self._assumption = q, cutoff, pfer, sampling, assumption

    @property
    def q(self) -> int:
        """The number of terms at which each fit ended."""
        return self._q

    @property
    def cutoff(self) -> float:
        """The probability from which a term is selected."""
        return self._cutoff

    @property
    def pfer(self) -> float:
        """The bound on the expected number of false selections that `q` and `cutoff` attain."""
        return self._pfer

    @property
    def probabilities(self) -> pd.Series:
        """For each term, the share of the fits that have it."""
        shares = np.bincount(self._learners, minlength=len(self._terms)) / self._fits
        return pd.Series(shares, pd.Index(self._terms, name="term"), name="probability")

    @property
    def selected(self) -> list[str]:
        """The terms whose probability reaches the cutoff, in the model's order. An intercept is left out."""
        return [term for term, share in self._candidates.items() if share >= self._cutoff - 1e-10]

    @property
    def path(self) -> pd.DataFrame:
        """The probabilities so far, with a row per step from 0 and a column per term."""
        counts = np.zeros((self._length + 1, len(self._terms)))
        np.add.at(counts, (self._steps, self._learners), 1)
        steps = pd.RangeIndex(len(counts), name="step")
        return pd.DataFrame(counts.cumsum(axis=0) / self._fits, steps, pd.Index(self._terms, name="term"))

    def summary(self) -> "Summary":
        """The settings, the selected terms and the five next best, as text, HTML or LaTeX."""
        from ..inspection.summary_tables import Summary

        selected, scheme = self.selected, "in complementary pairs" if self._sampling == "SS" else "drawn independently"
        facts = {
            "Subsamples": f"{self._fits}, {scheme}",
            "Settings": f"q = {self._q}, cutoff = {self._cutoff:.4g}",
            "False selections": f"at most {self._pfer:.3g} expected (assumption: {self._assumption})",
            "Selected": f"{len(selected)} of {len(self._terms)} terms",
        }
        best = self._ranked(len(selected) + 5)
        table = pd.DataFrame({"probability": best.map("{:.3f}".format)})
        return Summary(
            "Stability selection", facts, table.assign(selected=np.where(best.index.isin(selected), "yes", ""))
        )

    def plot(self, *, max_terms: int = 20, ax: OneAxes = None) -> "Figure":
        """Draw the largest probabilities against the cutoff.

        Parameters
        ----------
        max_terms
            The largest number of terms to show.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.forest import draw_probabilities

        best = self._ranked(checks.whole("max_terms", max_terms, 1))
        return draw_probabilities(best, best.index.isin(self.selected), self._cutoff, xlabel=_LABEL, ax=ax)

    def plot_path(self, *, ax: OneAxes = None) -> "Figure":
        """Draw `path`, up to the step at which the last fit ended.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.paths import draw_path

        table = self.path.iloc[: self._steps.max(initial=0) + 1, np.unique(self._learners)]
        table = table.drop(columns=self._intercepts)
        return draw_path(table, ylabel=_LABEL, level=self._cutoff, most=max(len(self.selected) + 4, 10), ax=ax)

    def __repr__(self) -> str:
        settings = f"q={self._q}, cutoff={self._cutoff:.4g}, pfer={self._pfer:.3g}"
        return f"<StabselResult: {len(self.selected)} of {len(self._terms)} terms selected; {settings}>"

    @property
    def _candidates(self) -> pd.Series:
        return self.probabilities.drop(self._intercepts)

    def _ranked(self, count: int) -> pd.Series:
        return self._candidates.loc[lambda shares: shares > 0].nlargest(count)
