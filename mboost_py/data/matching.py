"""Which labels of new rows are those of the training data, although their type has changed on the way."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from ..errors import DataError, listing
from .rounding import significant, tidied
from .text import is_marker
from .values import Factor, Level, Value, label

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d.*))?")
_TRUTHS = {"true": 1, "false": 0}
_ANSWERS = (("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"))
# Databases and CSV readers turn such words into booleans, and SQLite stores those as numbers.
TRUTH_OF = {text: bool(k) for pair in (*_ANSWERS, ("0", "1"), ("0.0", "1.0")) for k, text in enumerate(pair)}


def matched(factor: Factor, known: Sequence[Level]) -> Factor:
    """The factor with each level spelled as the known level that means the same, if there is one.

    For example, 1 becomes "001", and the float32 nearest to 0.1 becomes 0.1.
    """
    labels = set(map(label, known)) if factor.levels is not known else None
    if labels is None or labels.issuperset(factor.labels):
        return factor
    strangers = factor.levels_outside(known)
    by_meaning = defaultdict(list)
    for level in known if strangers else ():
        for meaning in _meanings(level):
            by_meaning[meaning].append(level)
    renamed = {}
    for level in strangers:
        candidates = (twin for meaning in _meanings(level) for twin in by_meaning[meaning])
        twins = list({label(twin): twin for twin in candidates if _same(level, twin)}.values())
        if len(twins) > 1:
            raise DataError(
                f"The label {level!r} may be any of {listing(twins)}. Give it in the type it had in training."
            )
        renamed[level] = twins[0] if twins else level
    return _renamed(factor, renamed)


def respelled(factor: Factor, known: Sequence[Level]) -> Factor:
    """The factor matched to known levels as by `matched`, and also regardless of outer spaces and letter case.

    `known` must be all levels of the training data. If none of those is text, a marker such as "?" becomes missing.
    If they are yes and no, any of their `synonyms` matches too.
    """
    factor = matched(factor, known)
    if not (strangers := factor.levels_outside(known)):
        return factor
    by_spelling = defaultdict(list)
    for level in known:
        by_spelling[_spelling(level)].append(level)
    by_spelling |= {text: [known[position]] for text, position in synonyms(known).items()}
    renamed = {}
    for level in strangers:
        twins = by_spelling[_spelling(level)]
        if len(twins) > 1:
            raise DataError(f"The label {level!r} may be any of {listing(twins)}. Spell it as in training.")
        renamed[level] = twins[0] if twins else level
    factor = _renamed(factor, renamed)
    if any(isinstance(level, str) for level in known):
        return factor
    gaps = is_marker(pd.Series(factor.labels, dtype=object))
    return factor.with_levels([level for level, is_gap in zip(factor.levels, gaps, strict=True) if not is_gap])


def synonyms(levels: Sequence[Level]) -> dict[str, int]:
    """The position of the level that each spelling of a boolean stands for, if the levels are a pair like yes/no."""
    if len(levels) != 2 or tuple(sorted(map(_spelling, levels))) not in _ANSWERS:
        return {}
    truths = [TRUTH_OF[_spelling(level)] for level in levels]
    return {text: truths.index(truth) for text, truth in TRUTH_OF.items()}


def _spelling(level: Level) -> str:
    return label(level).strip().casefold()


def merged(factor: Factor) -> Factor:
    """The factor with one level for floats that differ only by rounding, such as 0.3 and 0.1 + 0.2."""
    firsts: dict[float, float] = {}
    floats = [level for level in factor.levels if isinstance(level, float)]
    renamed: dict[Level, Level] = {level: firsts.setdefault(significant(level), tidied(level)) for level in floats}
    return _renamed(factor, renamed) if any(old != new for old, new in renamed.items()) else factor


def _renamed(factor: Factor, renamed: Mapping[Level, Level]) -> Factor:
    spelled = replace(factor, levels=tuple(renamed.get(level, level) for level in factor.levels))
    return spelled.with_levels(list({label(level): level for level in spelled.levels}.values()))


def numbers_behind(factor: Factor) -> Value:
    """The numbers that a factor's labels spell, or the factor itself if any label is no number."""
    numbers = [_number(level) for level in factor.levels]
    return factor if None in numbers else np.array([*numbers, np.nan], float)[factor.codes]


def _number(level: Level) -> int | float | None:
    if not isinstance(level, str):
        return level
    if not _NUMBER.fullmatch(level):
        return _TRUTHS.get(level.lower())
    exact = Decimal(level)
    return int(exact) if exact == exact.to_integral_value() else float(exact)


def _meanings(level: Level) -> list[Hashable]:
    """The keys under which a level is looked up. Two levels that may be the same share at least one."""
    if isinstance(level, str) and (moment := _MOMENT.fullmatch(level)):
        return [(moment[1], moment[2] or "00:00:00")]
    number = _number(level)
    if number is None:
        return []
    if isinstance(number, int) or not abs(number) < 2**53 or number.is_integer():
        return [number]
    return [significant(number), ("near", _single(number)), ("near", _single(_from_half(number)))]


def _same(new: Level, known: Level) -> bool:
    """Whether two levels that share a meaning are the same. The texts "01" and "1" are two labels."""
    first, second = _number(new), _number(known)
    if first is None or second is None:
        return True
    if isinstance(new, str) and isinstance(known, str):
        return False
    if significant(first) == significant(second):
        return True
    return any(a in (b, _single(b)) or _from_half(a) == b for a, b in ((first, second), (second, first)))


def _single(number: float) -> float:
    return number if isinstance(number, int) else float(np.float32(number))


def _from_half(number: float) -> float:
    """The short decimal that a float16 stands for; any other number as it is."""
    is_half = abs(number) < 1024 and float(np.float16(number)) == number
    return float(str(np.float16(number))) if is_half else number
