"""The fitted model that users hold."""

from ..inspection.criteria import information_criterion
from ..model.methods import without_intercept
from ..resampling.tuning import LONGEST
from .aic_result import AICResult
from .path_result import PathResult


class BoostResult(PathResult):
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

    @property
    def mandatory(self) -> list[str]:
        """The columns that are fitted without shrinkage, apart from the intercept."""
        return list(without_intercept(self._model.description.block).names)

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
        self._model.needs_history("aic")
        longest = LONGEST if max_mstop is None and self._cv is not None else 0
        return AICResult(*information_criterion(self._model.at(self._longest(max_mstop)), method, df, longest))
