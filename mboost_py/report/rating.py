"""The report's rating table, for a model that is all bands and factors."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from ..hints import Reference
from ..inspection.rating import WIDEST, rating_table
from ..inspection.rating_axes import RatingBlock
from ..inspection.references import EffectScale
from ..model.model import Model
from .axes import count_text
from .rounding import number
from .wording import is_survival

_MOST_ROWS, _DIGITS = 5000, 5


@dataclass(frozen=True)
class Rating:
    """The base and the blocks of `effects_table`, as text."""

    ratio: str | None  # what the effects are called, if they multiply
    gives_prediction: bool  # and not a score that a link turns into one
    base: str
    blocks: list[list[list[str]]]  # each with a header, and then its rows


def rating_of(model: Model, reference: Reference) -> Rating | None:
    """The rating table, if it is the whole model and fits on a page.

    It leaves out the exposure and the middle value of each band, which could be those of a single row.
    """
    if not (reference is True or isinstance(reference, Mapping)):
        raise ValueError(f"The reference of a report is True or a mapping by variable, not {reference!r}.")
    if not _has_exact_table(model):
        if reference is not True:
            raise ValueError(
                "reference applies to the report's rating table, and this model has none. A rating table needs one "
                f"predictor, only bands and factors, and at most {_MOST_ROWS:,} effects. Leave it out."
            )
        return None
    table, description = rating_table(model, {}, reference, None), model.description
    ratio, probe = description.family.ratio, np.array([-1.5, 0.5])
    gives_prediction = not (description.levels or is_survival(model)) and np.allclose(
        description.family.mean(probe, model.predictors.nuisance), np.exp(probe) if ratio else probe
    )
    blocks = [_block(str(term), rows, ratio) for term, rows in table[1:].groupby("term", sort=False)]
    return Rating(ratio, gives_prediction, number(table["effect"].iloc[0], _DIGITS), blocks)


def _has_exact_table(model: Model) -> bool:
    if model.parameters or model.predictors.count > 1 or model.description.time_varying:
        return False
    blocks = [block for block in RatingBlock.all_of(model) if block.names]
    if not all(len(block.names) <= WIDEST and block.is_exact for block in blocks):
        return False
    anchor = EffectScale(model).anchor
    axes = (block.axes({}, {name: anchor(name) for name in block.names}) for block in blocks)
    return 0 < sum(prod(len(axis.labels) for axis in own) for own in axes) <= _MOST_ROWS


def _block(term: str, rows: pd.DataFrame, ratio: str | None) -> list[list[str]]:
    columns = [[term, *rows["level"]], ["Factor" if ratio else "Effect", *(number(x, _DIGITS) for x in rows["effect"])]]
    if "rows" in rows:
        columns.append(["Rows", *map(count_text, rows["rows"])])
    return [list(row) for row in zip(*columns, strict=True)]
