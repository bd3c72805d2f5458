"""One parameter of a distributional model, as users hold it."""

from typing import Any, NoReturn

from .path_result import PathResult


class ParameterView(PathResult):
    """The predictor of one parameter, as ``LSSResult.parameter`` gives it.

    It is read like a `BoostResult`, on the scale of the parameter's link; ``type="response"`` gives the parameter
    itself. Its steps are this parameter's updates. In `varimp`, shares and frequencies are parts of the whole model's.

    Examples
    --------
    >>> import mboost_py as mb
    >>> model = mb.glmboostLSS("GAG ~ Age", mb.datasets.load("gagurine"))
    >>> model.parameter("sigma").terms
    ['Intercept', 'Age']
    """

    def __repr__(self) -> str:
        steps = "edited" if self.edits else f"{self.mstop} updates" if self._model.history else "averaged"
        counts = f"{steps}, {len(self.selected)} of {len(self.terms)} terms selected"
        return f"<ParameterView: {self._model.description.response}, {counts}>"

    def _belongs_to_the_whole(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises an error, since this method needs the whole model."""
        name = self._model.description.response
        raise ValueError(f"This is only the predictor of {name}. Call this method on the whole model instead.")

    __getitem__ = save = report = score = summary = plot_calibration = _procedure = _belongs_to_the_whole
    actual_expected = plot_actual_expected = plot_lift = _belongs_to_the_whole
    edit = drop = banded = rebalanced = _belongs_to_the_whole
    survival = median_survival = rmst = cumulative_incidence = plot_survival = _belongs_to_the_whole
