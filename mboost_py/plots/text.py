"""Names from the user's data, made safe and short enough to draw."""

from typing import Literal

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..inspection.escapes import for_latex

LINE_HEIGHT = 1.25  # in font sizes


def literal(name: object) -> str:
    """Escape a name so that matplotlib draws it as written."""
    # Escapes, unlike parse_math=False, survive when matplotlib makes its tick labels anew.
    text = "" if name is None else str(name)
    if mpl.rcParams["text.usetex"]:
        return for_latex(text)
    return text.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else text


def font_size(
    setting: Literal["font.size", "axes.labelsize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize"],
) -> float:
    """The size in points that an rcParam such as "xtick.labelsize" stands for."""
    return FontProperties(size=mpl.rcParams[setting]).get_size_in_points()


def text_width(text: str, size: float) -> float:
    """The width in points of one line of unescaped text."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0]


def shorten(name: object, width: float, size: float) -> str:
    """Fit a name on one line of `width` points, unescaped.

    The middle goes, because related names tend to differ at one of their ends.
    """
    text = short = " ".join(str(name).splitlines())
    keep = len(text)
    while keep > 4:
        needed = text_width(short, size)
        if needed <= width:
            break
        keep = max(4, min(keep - 1, int(keep * width / needed)))
        short = text[: keep - keep // 2] + "…" + text[-(keep // 2) :]
    return short
