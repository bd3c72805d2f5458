"""Variables that do not vary. They are left out, unless their missing values make an indicator of them."""

from collections.abc import Iterable

from ..data.values import Value, Values, is_constant, is_missing, text_complaint
from ..errors import DataError, listing, warn
from ..formula.parser import parse_expression
from ..formula.terms import Interaction, key_of
from ..formula.tree import Node
from .request import Request, Sample


def varying_terms(sample: Sample, terms: list[Interaction], spared: str | None = None) -> list[Interaction]:
    """The terms that have no constant variable, other than the one that is `spared`."""
    request, values = sample.request, sample.frame.values
    if request.keeps_gaps:
        terms = list(dict.fromkeys(tuple(_key_of_indicator(key, sample) for key in term) for term in terms))
    keys = dict.fromkeys(key for term in terms for key in term if key != spared)
    if not (useless := useless_variables(request, keys, values)):
        return terms
    if tangled := [term for term in terms if len(term) > 1 and not useless.isdisjoint(term)]:
        warn(f"Left out the interactions of constant variables too: {listing(map(':'.join, tangled))}.")
    return [term for term in terms if useless.isdisjoint(term)]


def useless_variables(request: Request, keys: Iterable[str], values: Values) -> set[str]:
    """The bare variables that are constant, and so are left out with a warning. Suspect text is refused."""
    constant, response = [], key_of(request.parsed.response)
    is_useless = _is_uninformative if request.keeps_gaps else is_constant
    for key in keys:
        if key == response:
            raise request.parsed.response.place.error(f"The response {key!r} cannot be a term too. Leave it out.")
        if complaint := text_complaint(values[key], key):
            raise DataError(complaint)
        if is_useless(values[key]):
            constant.append(key)
    if constant:
        warn(f"Left out {listing(constant)}: constant on the rows used.")
    return set(constant)


def require_terms(count: int, has_strata: bool = False) -> None:
    """Refuse a model that has no term to select from."""
    if not count:
        cure = "Add one, or use glmboost for the unadjusted curves of the strata." if has_strata else "Add one."
        raise DataError(f"There is nothing to select from: the formula has no term that varies. {cure}")


def _is_uninformative(value: Value) -> bool:
    gaps = is_missing(value)
    return bool(gaps.all()) if gaps.any() else is_constant(value)


def _key_of_indicator(key: str, sample: Sample) -> str:
    """A variable of one value and gaps, like a box that is ticked or blank, becomes is.na() of it. Others stay."""
    if not sample.request.keeps_gaps:
        return key
    value = sample.frame.values[key]
    gaps = is_missing(value)
    return sample.frame.gaps_of(key) if gaps.any() and not gaps.all() and is_constant(value[~gaps]) else key


def as_indicator(node: Node, sample: Sample) -> Node:
    """The expression is.na(x) for a variable x of one value and gaps. Any other stays as it is."""
    key = _key_of_indicator(key_of(node), sample)
    return node if key == key_of(node) else parse_expression(key)
