"""What stands for the family where one parameter is looked at by itself."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from ..family import BaseFamily
from .distribution import LINKS


@dataclass(frozen=True, repr=False)
class OneParameter(BaseFamily[np.ndarray]):
    """What stands for the family where one parameter of a distribution is looked at by itself: its name and link."""

    name: str
    link: str

    def __repr__(self) -> str:
        return f"The predictor of {self.name}"

    def mean(self, f: np.ndarray, s: np.ndarray) -> np.ndarray:
        return LINKS[self.link].inverse(f)

    def _refuse(self, *arguments: object) -> NoReturn:
        raise ValueError(f"{self} has no loss or residuals of its own. Use the whole model's resid() or plot_worm().")

    read = ngradient = risk = _refuse  # type: ignore[assignment]

    @property
    def ratio(self) -> str | None:
        return {"log": f"ratio of {self.name}", "logit": f"odds ratio of {self.name}"}.get(self.link)
