"""One parameter of a distributional model."""

import pandas as pd

from ..inspection.importance import importance
from ..model.joint import JointFit
from .path_methods import Paths
from .result import Immutable


class ParameterView(Immutable, Paths):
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

    _whole: JointFit
    _k: int

    def __init__(self, whole: JointFit, k: int) -> None:
        vars(self).update(_fit=whole.parts[k], _whole=whole, _k=k)

    def __repr__(self) -> str:
        counts = f"{len(self._fit.path)} updates, {len(self.selected)} of {len(self.terms)} terms selected"
        return f"<ParameterView: {self._fit.description.response} of {self._whole.description.family}, {counts}>"

    def _importance(self, by: str) -> pd.DataFrame:
        return importance(self._fit, by, self._whole)
