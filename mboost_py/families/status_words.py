"""A status in words, whose first level counts as censoring. Saved models are not held to this."""

import re
from collections.abc import Sequence

from ..data.values import Factor
from ..errors import DataError, listing
from ..formula.functions import Surv
from ..formula.refusals import surv_arguments
from ..formula.tree import Call, Name, Node
from .family import BaseFamily

_CENSORED, _LASTING, _UNKNOWN, _EVENT = -2, -1, 0, 1
_WORDS = {
    _CENSORED: r"cens|censor\w*",
    _LASTING: r"alive|living|live[ds]?|surviv\w*|active|ongoing|retained|stayed|working|running|healthy|remission"
    r"|well|stable|waiting|current",
    _EVENT: r"dead|deaths?|die[ds]|deceased|expired|killed|fatal|events?|fail\w*|broken|relaps\w*|recur\w*|progress\w*"
    r"|churn\w*|default\w*|cancel\w*",
}
_NEGATION = r"(?:(?:no|not|non|never|without) ?|un)"
_ANSWERS = (["no", "yes"], ["n", "y"], ["false", "true"], ["f", "t"])


def refuse_guessed_status(family: BaseFamily, response: object, written: Node) -> None:
    """Refuse a status in words unless its first level is known to be censoring.

    The words must bear out the order of the levels. If they say nothing, somebody must have chosen that order.
    """
    if not (isinstance(response, Surv) and isinstance(response.status, Factor) and isinstance(written, Call)):
        return
    labels = response.status.labels
    competing = family.competing
    if competing and ("0" in labels or response.status.logical):
        return
    if not competing and not any(isinstance(level, str) for level in response.status.levels):
        return
    column = surv_arguments(written)[2]
    about = " ".join(part.id for part in column.walk() if isinstance(part, Name)) if column else ""
    if not _is_censoring_first(labels, about) or (competing and _may_be_a_cause(labels)):
        cure = (
            "Code censoring as 0, or make it the first level and call it 'censored'."
            if competing
            else f"Write a comparison, {column} == <the value that marks an event>."
        )
        raise DataError(
            f"{family} cannot tell the events in {written}, whose status has the levels {listing(labels)}. "
            f"It would be a guess that the first is censoring. {cure}"
        )


def _is_censoring_first(labels: Sequence[str], column: str) -> bool:
    plain = [text.strip().casefold() for text in labels]
    if sorted(plain) in _ANSWERS or all(text.isdigit() for text in plain):
        return plain == sorted(plain) and (plain[0].isdigit() or _sense(column) >= _UNKNOWN)  # "alive": no, yes
    first, nearest = _sense(labels[0]), min(map(_sense, labels[1:]), default=_EVENT)
    if first == _UNKNOWN and (nearest == _UNKNOWN or (nearest == _EVENT and len(labels) > 2)):
        return list(labels) != sorted(labels) and plain != sorted(plain)  # astype("category") sorts
    return first < nearest


def _may_be_a_cause(labels: Sequence[str]) -> bool:
    """Whether the first may be. Among competing causes nobody need be censored, so the order alone says nothing."""
    return _sense(labels[0]) >= _UNKNOWN and [text.strip().casefold() for text in labels] not in _ANSWERS


def _sense(text: str) -> int:
    words = " ".join(re.findall(r"[^\W\d_]+", text.casefold()))
    if words in ("no", "none"):
        return _LASTING
    found = {
        (_LASTING if sense == _EVENT else _EVENT) if negation or free else sense
        for sense, pattern in _WORDS.items()
        for negation, free in re.findall(rf"\b({_NEGATION})?(?:{pattern})( free)?\b", words)
    }
    return _UNKNOWN if not found or min(found) < _UNKNOWN < max(found) else min(found)
