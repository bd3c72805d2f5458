"""The user's own functions, learners and families, which a file names and does not hold."""

from collections.abc import Iterable, Iterator

from ..errors import listing
from ..formula.parser import parse_expression
from ..formula.terms import key_of
from ..learners.custom_learner import CustomLearner
from ..learners.gaps import SkippingGaps
from ..model.description import Description
from .codec import Encoder, Supplied, Unsavable


def users_code(description: Description) -> dict[int, Supplied]:
    """A placeholder for each of the model's objects that cannot be saved, by the id of that object."""
    return {id(value): stand_in for value, stand_in in _candidates(description) if not _is_plain(value)}


def how_to_supply(missing: Iterable[Supplied]) -> str:
    """A sentence that tells the user which arguments to pass for these placeholders."""
    missing = list(dict.fromkeys(missing))
    names = [need.name for need in missing if need.argument == "env"]
    cures = [f"{listing(names, 50)} in env="] if names else []
    cures += [f"{need.name} as family=" for need in missing if need.argument == "family"]
    return f"Pass {', and '.join(cures)}."


def _candidates(description: Description) -> Iterator[tuple[object, Supplied]]:
    """Each object of the model that may be the user's own, with the placeholder that it would get."""
    yield description.family, Supplied("family", repr(description.family))
    for name, function in description.recipe.functions.items():
        yield function, Supplied("env", name)
    for text, value in description.recipe.learned.items():
        yield value, _from_env(text)
    for j in () if description.learners.are_columns else description.positions:
        learner = description.learner(j)
        if isinstance(learner, SkippingGaps):
            learner = learner.learner
        if isinstance(learner, CustomLearner):
            yield learner.kind, Supplied("env", learner.name)
            for name, value in learner.settings.items():
                yield value, _from_env(learner.written[name])


def _from_env(text: str) -> Supplied:
    return Supplied("env", key_of(parse_expression(text)))


def _is_plain(value: object) -> bool:
    """Whether a file can hold the value itself."""
    try:
        Encoder({})(value)
    except Unsavable:
        return False
    return True
