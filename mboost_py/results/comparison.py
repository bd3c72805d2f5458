"""The scores of several models on the same rows, with intervals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from .. import checks
from ..errors import listing
from ..hints import OneAxes, SomeAxes
from ..scoring.comparison import Entry, double_lift

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..inspection.summary_tables import Summary


class Comparison:
    """What `compare` returns.

    Examples
    --------
    >>> import mboost_py as mb
    >>> rows = mb.datasets.load("bodyfat")
    >>> model = mb.glmboost("DEXfat ~ .", rows[:40], mstop=100, nu=0.1)
    >>> list(mb.compare(model, rows[40:]).table)
    ['value', 'lower', 'upper', 'difference', 'difference_lower', 'difference_upper']
    """

    def __init__(self, entries: Mapping[str, Entry], table: pd.DataFrame, facts: dict[str, str]) -> None:
        self._entries, self._table, self._facts = entries, table, facts
        self._baseline, *self._others = entries

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model and score, with its ``value``, its ``difference`` from the baseline, and their limits.

        A difference is the model's score minus the baseline's. It is NaN if the baseline lacks the score or defines it
        otherwise, as with the ``loss`` of another family.
        """
        return self._table.copy()

    def summary(self) -> "Summary":
        """The table, score by score, as text, HTML or LaTeX."""
        from ..inspection.summary_tables import Summary

        table, facts = self.table, self._facts
        if self._others:
            scores, facts = table.index.unique("score"), {"Baseline": self._baseline} | facts
            table = table.iloc[scores.get_indexer(table.index.get_level_values("score")).argsort(kind="stable")]
            table.columns = pd.Index(["value", "lower", "upper", "difference", "from", "to"])
        else:
            table = table[["value", "lower", "upper"]]
        names = [f"{score}: {model}" if self._others else score for model, score in table.index]
        return Summary("Comparison of models" if self._others else "Scores", facts, table.set_axis(names))

    def plot(self, *, ax: SomeAxes = None) -> "Figure":
        """Draw a panel for each score, with the intervals of the differences from the baseline.

        If there are no differences, as with a single model, it draws the intervals of the scores themselves.

        Parameters
        ----------
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.comparison import draw_comparison

        paired = self._table.loc[self._others].dropna(subset="difference")
        differences = paired.iloc[:, 3:]
        is_rounding = differences.abs().lt(1e-12 * paired["value"].abs(), axis=0)
        table = self._table.iloc[:, :3] if paired.empty else differences.mask(is_rounding, 0.0)
        table = table.set_axis(["estimate", "lower", "upper"], axis=1)
        return draw_comparison(table, None if paired.empty else self._baseline, ax=ax)

    def plot_double_lift(self, model: str | None = None, *, bins: int = 10, ax: OneAxes = None) -> "Figure":
        """Draw what was observed and what a model and the baseline predict, by how much those two disagree.

        The better model's line stays closer to the dots, above all in the outer bins.

        Parameters
        ----------
        model : str, optional
            The name of an entry; by default the second.
        bins : int
            How many bins of equal weight or exposure to draw. Rows that tie share one.
        ax
            Where to draw; by default a new figure.
        """
        from ..plots.comparison import draw_double_lift

        if not self._others:
            raise ValueError("A double lift chart needs two models. Give compare another.")
        name = self._others[0] if model is None else checks.choice("model", model, self._others)
        pair = {each: self._entries[each] for each in (self._baseline, name)}
        return draw_double_lift(*double_lift(pair, checks.whole("bins", bins, 1, 100)), ax=ax)

    def __repr__(self) -> str:
        return f"<Comparison of {listing(list(self._entries))} on {self._facts['Rows']} rows>"
