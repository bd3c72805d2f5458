"""The numbers or dates that a column of text spells, and the advice for one that spells them ambiguously."""

import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

# What stands for a gap among numbers or dates: any run of these signs, or one of these words in any letter case.
MARKER_SIGNS = "-–—?.*_/"
_MAYBE_BRACKETED = ("null", "nil", "none", "missing", "blank", "empty", "unknown")
MARKER_WORDS = (
    *(f"{start}n{middle}a{end}" for start in ("", "#") for middle in ("", ".", "/") for end in ("", ".")),
    *("nd", "n.d", "nd.", "n.d.", "nan", "-nan", "nat", "<na>", "\\n"),
    *(f"{start}{word}{end}" for word in _MAYBE_BRACKETED for start in ("", "(") for end in ("", ")")),
    *("not available", "not applicable", "not known", "not recorded"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
)
_MARKER = "|".join([f"(?i)[{MARKER_SIGNS}]*", *map(re.escape, MARKER_WORDS)])
_ISO = r"\d{4}[-/.]\d"  # pandas would also take a bare year, and "today"
_OFFSET = r"\d[T ]\d[\d:.,]*\s?(?:Z|[-+]\d\d(?::?\d\d)?)$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE_LIKE = (
    rf"(?i)(?:[a-z]+,? )?(?:\d\d?[-/. ] ?\d\d?[-/. ] ?(?:\d\d){{1,2}}|\d{{4}}[-/. ]\d\d?[-/. ]\d\d?|\d\d?[-/]\d{{4}}"
    rf"|(?:{_DAY}[-/. ]*)?{_MONTH}[-/, ]*(?:{_DAY}[-/, ]+)?(?:\d\d){{1,2}}|\d{{4}}[-/ ]{_MONTH}(?:[-/ ]\d\d?)?)"
    r"(?:,?[T ]\d\d?:\d\d.*)?"
)
_ORNAMENTS = r"[$€£¥₹%'’\s]"
_NUMBER_LIKE = r"[-+−<>=≤≥~($€£¥₹]{0,3}\s*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*[%$€£¥₹+)]?"
_LIMIT = r"[<>=≤≥~]|\+$"
_WITH_POINT = r"[-+]?(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?"
_WITH_COMMA = r"[-+]?(?:\d{1,3}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?"
_WITH_UNIT = r"^(?:([A-Z]{3} |[A-Z]{1,2}\$ ?)-?\d[\d.,]*|-?\d[\d.,]*\s*([^\d\s.,][^\d]{0,11}[23]?))$"
_SAMPLE = 2000  # of the labels, enough to tell names from numbers
_FEW = 12  # so many labels such as "36 months" do no harm as a factor


def is_marker(labels: pd.Series) -> np.ndarray:
    """Which labels stand for a gap, if the others are numbers or dates."""
    return labels.str.strip().str.fullmatch(_MARKER).to_numpy(bool)


def has_digits(labels: Iterable[object]) -> bool:
    """Whether any label could be a number or a date. This is far quicker than pandas on the usual few words."""
    return any(re.search(r"\d", str(text)) for text in labels)


def are_codes(labels: pd.Series) -> bool:
    """Whether some labels are digits with a leading zero, which makes them codes and not amounts."""
    return bool(labels.str.fullmatch(r"\s*0\d+\s*").any())


def spelled(labels: pd.Series) -> pd.Series | None:
    """The numbers or ISO dates that the labels spell, or None unless all are of one of these kinds."""
    labels = labels.str.strip()
    try:
        numbers = pd.to_numeric(labels)
        return labels.astype(float) if numbers.dtype == float else numbers  # to_numeric may miss the last bit
    except ValueError:
        pass
    if not labels.str.match(_ISO).all():
        return None
    dates, is_zoned = _iso_dates(labels), labels.str.contains(_OFFSET)
    if dates.isna().any() or is_zoned.nunique() > 1:
        return None
    return dates.dt.tz_convert(pd.Timestamp(labels.iloc[0]).tz) if is_zoned.all() else dates.dt.tz_localize(None)


def conversion_advice(labels: pd.Series, counts: np.ndarray) -> str | None:
    """Advice on converting labels that are mostly numbers or dates, or None if they are not.

    `counts` has the number of rows with each label.
    """
    if (step := len(labels) // _SAMPLE) > 1 and not conversion_advice(labels[::step], counts[::step]):
        return None
    labels, is_gap = labels.str.strip(), is_marker(labels)

    def most(among: pd.Series) -> bool:
        chosen = among.to_numpy(bool)
        by_rows = counts[chosen].sum() > counts[~is_gap].sum() / 2
        return bool(by_rows or chosen.sum() > max(_FEW, (~is_gap).sum() / 2))

    if not most(labels.str.contains(r"\d")):
        return None
    if most(dated := labels.str.fullmatch(_DATE_LIKE)):
        return _dates(labels, dated, is_gap)
    if (timed := labels.str.fullmatch(r"(?i)\d+:\d\d(?::[\d.]+)?(?: ?[ap]m)?")).sum() > _FEW and most(timed):
        return f"It holds times, such as {labels[timed].iloc[0]!r}: convert it with pd.to_timedelta, or to numbers."
    digits = labels.str.fullmatch(_NUMBER_LIKE)
    bare = labels.str.replace(_ORNAMENTS + "|[−()]|" + _LIMIT, "", regex=True)
    point, comma = (digits & bare.str.fullmatch(pattern) for pattern in (_WITH_POINT, _WITH_COMMA))
    if most(point | comma):  # unlike the versions 1.2.3 and 1.10.0
        is_plain = labels.str.fullmatch(r"\d+")
        has_letters = labels.str.match(r"[A-Za-z].*\d").sum() > max(_FEW, len(labels) / 20)  # as tickets do
        are_ranges = len(labels) <= _FEW and labels[digits].str.contains(_LIMIT).all()  # such as "<50" and "50+"
        if has_letters or are_ranges or (are_codes(labels) and is_plain[point | comma].all()):
            return None
        return _numbers(labels, point, comma, is_gap)
    parts = labels.str.extract(_WITH_UNIT)
    units = parts[0].where(parts[0].notna(), parts[1])
    if units.count() > _FEW and most((same := units == units.mode()[0]) | point | comma):
        return f"It holds numbers with a unit, such as {labels[same].iloc[0]!r}: remove that, then use pd.to_numeric."
    return None


def _iso_dates(labels: pd.Series) -> pd.Series:
    return pd.to_datetime(labels, format="ISO8601", utc=True, errors="coerce")


def _dates(labels: pd.Series, dated: pd.Series, is_gap: np.ndarray) -> str:
    """Advice on converting labels of which those marked in `dated` look like dates."""
    is_iso = labels.str.match(_ISO) & _iso_dates(labels).notna()
    if is_iso[~is_gap].all():
        return "It holds dates with and without a time zone: give each its zone, or convert it with pd.to_datetime."
    if is_iso.any():
        return (
            f"It holds dates in ISO form, and also {labels[~is_iso & ~is_gap].iloc[0]!r}: correct that, or convert it "
            "with pd.to_datetime(..., format='ISO8601', errors='coerce')."
        )
    example = labels[dated].iloc[0]
    with warnings.catch_warnings(action="ignore"):  # pandas warns where only one order is possible
        guesses = dict.fromkeys(guess_datetime_format(example, dayfirst=first) for first in (True, False))
    options = " or ".join(
        f"format={form!r}"
        for form in guesses
        if form and pd.to_datetime(labels[dated], format=form, utc=True, errors="coerce").notna().all()
    )
    cure = f"(..., {options}{_lenient(dated)})" if options else " and the format= that says which part is the day"
    return f"It holds dates that are not in ISO form, such as {example!r}: convert it with pd.to_datetime{cure}."


def _numbers(labels: pd.Series, point: pd.Series, comma: pd.Series, is_gap: np.ndarray) -> str:
    """Advice on converting numeric labels. `point` and `comma` mark those that are numbers with that decimal sign."""
    read = point | comma
    numbers = labels[read]
    if limit := _first(numbers, _LIMIT):
        return (
            f"It holds numbers and limits, such as {limit!r}: replace each limit by a number, then use pd.to_numeric."
        )
    if bracketed := _first(numbers, "[()]"):
        return f"It holds numbers in brackets, such as {bracketed!r}: give each its sign, then use pd.to_numeric."
    if not (point.equals(read) or comma.equals(read)):
        examples = labels[point & ~comma].iloc[0], labels[comma & ~point].iloc[0]
        return f"It holds numbers in two styles, such as {examples[0]!r} and {examples[1]!r}: write them in one."
    if marked := _first(numbers, _ORNAMENTS + "|−"):
        marks = "".join(sorted(set(re.findall(_ORNAMENTS, "".join(numbers)))))
        steps = [f".str.replace({f'[{marks}]'!r}, '', regex=True)"] if marks else []
        steps += [".str.replace('−', '-')"] if _first(numbers, "−") else []
        if not point.equals(read):
            steps += [".str.replace('.', '')", ".str.replace(',', '.')"]
        elif _first(numbers, ","):
            steps += [".str.replace(',', '')"]
        caveat = " That takes a comma to mark thousands." if point.equals(comma) and _first(numbers, ",") else ""
        return (
            f"It holds numbers with signs or spaces, such as {marked!r}: "
            f"convert it with pd.to_numeric(column{''.join(steps)}{_lenient(read)}).{caveat}"
        )
    gaps = "" if read.all() else f", and na_values={labels[~read].tolist()[:5]!r}"
    if grouped := _first(numbers, r",|\..*\."):
        readings = ["decimal=','" + (", thousands='.'" if _first(numbers, r"\.") else "")] if comma.equals(read) else []
        readings += ["thousands=','"] if point.equals(read) else []
        return (
            f"It holds numbers with decimal commas or separators of thousands, such as {grouped!r}: "
            f"read the file with {' or '.join(readings)}{gaps}."
        )
    if len(words := labels[~read & ~is_gap]):
        return (
            f"It is mostly numbers, and holds {words.iloc[0]!r}: convert it with "
            "pd.to_numeric(..., errors='coerce'), or read the file with na_values=."
        )
    return f"It holds numbers, such as {numbers.iloc[0]!r}: if they are amounts, convert it with pd.to_numeric."


def _first(labels: pd.Series, pattern: str) -> str | None:
    """The first label in which the pattern occurs, if any."""
    return next((text for text in labels if re.search(pattern, text)), None)


def _lenient(read: pd.Series) -> str:
    return "" if read.all() else ", errors='coerce'"
