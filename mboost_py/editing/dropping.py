"""`drop`: terms give way to their means."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..errors import listing
from ..hints import Which
from ..inspection.which import positions
from ..model.description import Description
from ..model.history import Importance
from ..model.model import Model
from .effect import terms_of
from .revision import editable, noted, with_start_moved

_MOST_NAMED = 30  # terms in the sentence of an edit


def drop(model: Model, which: Which) -> Model:
    """The model without the centred shares of some terms, or of all terms that read some variables."""
    model = editable(model)
    description, terms, summary = model.description, model.predictors.terms, model.training_summary
    wanted = [which] if isinstance(which, str) or not isinstance(which, Iterable) else list(which)
    if not wanted:
        raise ValueError("There is nothing to drop. Name a variable or a term.")
    dropped = sorted({j for item in wanted for j in _meant(description, item)})
    stays = ~np.isin(range(len(description.learners)), dropped)
    edited = replace(
        model,
        predictors=replace(model.predictors, terms={j: term for j, term in terms.items() if j not in dropped}),
        importance=Importance.of(model.importance.reduction * stays, model.importance.frequency * stays),
        training_summary=replace(
            summary,
            means={j: mean for j, mean in summary.means.items() if j not in dropped},
            dependence={key: values for key, values in summary.dependence.items() if key[0] not in dropped},
        ),
    )
    shift = sum((summary.means[j] for j in dropped if j in terms), np.zeros(model.predictors.count))
    names = [description.names[j] for j in dropped]
    named = ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    sentence = f"The terms {named} were dropped." if len(names) > 1 else f"The term {named} was dropped."
    return noted(with_start_moved(edited, shift), sentence)


def _meant(description: Description, item: str | int) -> list[int]:
    """The positions of the terms that one entry of `which` means. A variable means its interactions too."""
    if item not in description.columns_of(description.positions):
        return positions(description, item)
    own, joint = terms_of(description, item)
    if not own:
        raise ValueError(
            f"{item!r} shares a term with other variables, whose effects would be dropped with it. To drop all of "
            f"{listing([description.names[j] for j in joint])}, name the term; or refit without {item!r}."
        )
    return own + joint
