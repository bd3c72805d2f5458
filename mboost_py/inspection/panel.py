"""The table behind one panel of a plot of effects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Panel:
    """An effect on a grid, with all that is needed to draw it.

    Attributes
    ----------
    axes
        The grid, one entry per point; a Series' name is the axis label. One Series of floats, dates,
        durations or categories, or two numeric ones that hold a full rectangular grid in long form.
    effect
        The effect at each grid point.
    label
        The label of the y axis, or of a surface's colour bar. Panels with one label can share a scale.
    title
        Set when the axes alone do not identify the panel.
    groups
        A category per grid point, for one curve or set of dots per level; its name is the legend's
        title. Never set for a surface.
    band
        The lower and upper limit at each grid point.
    band_label
        What the band is, such as "95% pointwise bootstrap interval".
    observed
        The training values of the axes, or None if the model no longer has them.
    observed_groups
        The group of each observed row.
    residuals
        The partial residual of each observed row.
    steps
        Whether the effect is a step function.
    sort
        Whether to order the levels of a categorical axis by their effect.
    gap
        The effect where the variable is missing.
    histogram
        Whether to show the observed values as a histogram in place of a rug.
    """

    axes: tuple[pd.Series, ...]
    effect: np.ndarray
    label: str
    title: str = ""
    groups: pd.Series | None = None
    band: tuple[np.ndarray, np.ndarray] | None = None
    band_label: str = ""
    observed: tuple[pd.Series, ...] | None = None
    observed_groups: pd.Series | None = None
    residuals: np.ndarray | None = None
    steps: bool = False
    sort: bool = False
    gap: float | None = None
    histogram: bool = False
    is_ratio: bool = False  # the values are logs, to be shown as ratios
    is_logged: bool = False  # the variable gets a log axis
    predictor: int = 0  # panels that differ in this share no scale


def stairs(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a step function through these points, which jumps halfway between them."""
    return np.r_[x[0], np.repeat((x[1:] + x[:-1]) / 2, 2), x[-1]], np.repeat(y, 2)
