"""How the levels of a factor become columns. The matrices are patsy's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import patsy

from .. import checks, limits
from ..data.values import Contrast, Factor, Level, label
from ..errors import DataError, nearest

_R_NAMES = {
    "contr.treatment": "Treatment",
    "contr.SAS": "Treatment",
    "contr.sum": "Sum",
    "contr.helmert": "Helmert",
    "contr.poly": "Poly",
    "contr.dummy": "Dummy",
}


@dataclass(frozen=True, eq=False)
class Coding:
    """The contrast matrix of a factor, with its levels and the suffix of each column's name."""

    levels: tuple[Level, ...]
    matrix: np.ndarray  # a row per level
    suffixes: tuple[str, ...]


DUMMY = Contrast("Dummy")
TREATMENT = Contrast("Treatment")
NAMED = {name: Contrast(kind, -1 if name == "contr.SAS" else None) for name, kind in _R_NAMES.items()}
NAMED |= {kind: Contrast(kind) for kind in ("Treatment", "Sum", "Helmert", "Poly", "Diff")}


def as_contrast(given: object) -> Contrast:
    """The contrast that a formula gives, as an object or by its name in R or patsy."""
    return given if isinstance(given, Contrast) else NAMED[checks.choice("The contrast", given, NAMED)]


def default_contrast(factor: Factor) -> Contrast:
    """The factor's own contrast, or else polynomials if it is ordered and treatment contrasts if it is not."""
    return factor.contrast or (Contrast("Poly") if factor.ordered else TREATMENT)


def code(factor: Factor, name: str, contrast: Contrast) -> Coding:
    """Build the contrast matrix for the levels of a factor."""
    labels = factor.labels
    if len(labels) > limits.BASIS:
        raise DataError(
            f"The factor {name!r} has {len(labels):,} levels, over the limit of {limits.BASIS:,}. "
            "If it is an identifier, leave it out or use it in brandom()."
        )
    if contrast == DUMMY:
        coded = patsy.Treatment().code_with_intercept(labels)
    elif len(labels) < 2:
        raise DataError(
            f"The factor {name!r} has the single level {labels[0]!r}, so it explains nothing. Leave it out."
        )
    elif contrast.kind == "Poly" and len(labels) > 95:  # R's bound too: beyond it they are rounding noise
        raise DataError(f"The ordered factor {name!r} has too many levels for polynomials. Make it unordered.")
    else:
        options = [] if contrast.level is None else [_position(contrast.level, labels, name)]
        coded = getattr(patsy, contrast.kind)(*options).code_without_intercept(labels)
    return Coding(factor.levels, coded.matrix, tuple(coded.column_suffixes))


def _position(level: Level, labels: Sequence[str], name: str) -> int:
    """The position of a reference level, which is given by its label or else by its position."""
    if label(level) in labels:
        return labels.index(label(level))
    if isinstance(level, int | float) and -len(labels) <= level < len(labels):
        return int(level)
    raise DataError(f"{name!r} has no level {label(level)!r}. {nearest(label(level), labels)}")
