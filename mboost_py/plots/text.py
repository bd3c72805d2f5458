"""Names from the user's data, made safe and short enough to draw."""

import re
from collections.abc import Iterable
from typing import Literal

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..inspection.escapes import for_latex

LINE_HEIGHT = 1.25  # in font sizes
_FEWEST = 4  # letters of a name
_AROUND = 10  # letters of a word that are kept on each side of the place where two names part
_WORD = re.compile(r"[^\W_]+")
_JOINT = re.compile(r" (?== |from |of )")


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


def shorten(name: object, width: float, size: float, among: Iterable[object] = ()) -> str:
    """Fit a name on one line of `width` points, unescaped.

    The middle goes, because related names tend to differ at one of their ends. If the rest could stand for another
    name `among` those of the figure, the word in which the two part stays.
    """
    text = _one_line(name)
    if text_width(text, size) <= width:
        return text
    rivals = [other for other in dict.fromkeys(map(_one_line, among)) if other != text]
    forks: set[int] = set()
    while True:
        pieces = _pieces(text, width, size, forks)
        found = {_common_prefix_length(text, other) for other in rivals if _could_be(pieces, other)}
        if found <= forks:
            return "…".join(pieces)
        forks |= found


def shorten_all(names: Iterable[object], width: float, size: float) -> list[str]:
    """Fit each name on a line, and keep them apart."""
    names = list(names)
    return [shorten(name, width, size, names) for name in names]


def fit_phrase(phrase: object, width: float, size: float, among: Iterable[object] = ()) -> str:
    """Fit a phrase such as "variable = level", which takes two lines if one would cut it."""
    text = _one_line(phrase)
    if text_width(text, size) <= width:
        return text
    others = [_JOINT.split(_one_line(other), maxsplit=1) for other in among]
    lines = enumerate(_JOINT.split(text, maxsplit=1))
    return "\n".join(shorten(line, width, size, [own[i] for own in others if i < len(own)]) for i, line in lines)


def _one_line(name: object) -> str:
    return " ".join(str(name).splitlines())


def _common_prefix_length(text: str, other: str) -> int:
    """The number of characters with which both texts begin."""
    return next((i for i, (a, b) in enumerate(zip(text, other, strict=False)) if a != b), min(len(text), len(other)))


def _pieces(text: str, width: float, size: float, forks: set[int]) -> list[str]:
    """The stretches of a text that fit, with an empty one for an end that is lost."""
    last = len(text) - 1
    rank = [min(i, last - i + 0.5) for i in range(len(text))]
    for word in _WORD.finditer(text):
        for fork in forks:
            if word.start() <= fork <= word.end():
                for i in range(max(word.start(), fork - _AROUND), min(word.end(), fork + _AROUND)):
                    rank[i] = min(rank[i], abs(i - fork) - 2 * _AROUND)
    order = sorted(range(len(text)), key=rank.__getitem__)
    keep, pieces = len(text), [text]
    while keep > _FEWEST and (needed := text_width("…".join(pieces), size)) > width:
        keep = max(_FEWEST, min(keep - 1, int(keep * width / needed)))
        kept = set(order[:keep])
        pieces = re.split("\n+", "".join(letter if i in kept else "\n" for i, letter in enumerate(text)))
    return pieces


def _could_be(pieces: list[str], name: str) -> bool:
    """Whether a reader could take the pieces for this name."""
    if not (name.startswith(pieces[0]) and name.endswith(pieces[-1])):
        return False
    return all(piece in name for piece in pieces[1:-1])
