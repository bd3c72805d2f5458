"""What a column of text was probably meant to hold, and a way to convert it that keeps its values."""

import re

import numpy as np
import pandas as pd

_NUMBER_LIKE = r"\s*[-+−<>≤≥$€£]{0,2}\s*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*[%€]?\s*"
_ORNAMENTS = r"[$€£%'’\s]"
_WITH_POINT = r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?"
_WITH_COMMA = r"[-+]?(?:\d{1,3}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?"
_DATE_FORMATS = ("%d.%m.%Y", "%m.%d.%Y", "%Y.%m.%d", "%d.%m.%y", "%m.%d.%y", "%d. %m. %Y", "%d %m %Y", "%Y %m %d")


def conversion_advice(labels: pd.Series, counts: np.ndarray) -> str | None:
    """None unless most rows hold a number or a date in digits. `counts` are the rows that have each label."""

    def most(among: pd.Series) -> bool:
        return bool(counts[among.to_numpy(bool)].sum() > counts.sum() / 2)

    digits = labels.str.fullmatch(_NUMBER_LIKE).astype(bool)
    if not most(digits):
        return None
    dates = {form: pd.to_datetime(labels.str.strip(), format=form, errors="coerce").notna() for form in _DATE_FORMATS}
    best = max(dates.values(), key=lambda read: read.sum())
    if most(best):
        return _dates(labels, best, [form for form, read in dates.items() if read.equals(best)])
    bare = labels.str.replace(_ORNAMENTS + "|[<>≤≥−]", "", regex=True)
    point, comma = (digits & bare.str.fullmatch(pattern) for pattern in (_WITH_POINT, _WITH_COMMA))
    if not most(point | comma):
        return None  # such as the versions 1.2.3 and 1.10.0
    return _numbers(labels, point, comma)


def _dates(labels: pd.Series, read: pd.Series, formats: list[str]) -> str:
    options = " or ".join(f"format={form!r}" for form in formats)
    example = labels[read].iloc[0]
    return f"It holds dates, such as {example!r}: convert it with pd.to_datetime(..., {options}{_lenient(read)})."


def _numbers(labels: pd.Series, point: pd.Series, comma: pd.Series) -> str:
    """`point` and `comma` mark the labels that are numbers with that decimal sign."""
    read = point | comma
    numbers = labels[read]
    if limit := _first(numbers, "[<>≤≥]"):
        return (
            f"It holds numbers and limits, such as {limit!r}: replace each limit by a number, then use pd.to_numeric."
        )
    if not (point.equals(read) or comma.equals(read)):
        examples = labels[point & ~comma].iloc[0], labels[comma & ~point].iloc[0]
        return f"It holds numbers in two styles, such as {examples[0]!r} and {examples[1]!r}: write them in one."
    if marked := _first(numbers.str.strip(), _ORNAMENTS + "|−"):
        marks = "".join(sorted(set(re.findall(_ORNAMENTS, "".join(numbers)))))
        steps = [f".str.replace({f'[{marks}]'!r}, '', regex=True)"] if marks else []
        steps += [".str.replace('−', '-')"] if _first(numbers, "−") else []
        if not point.equals(read):
            steps += [".str.replace('.', '')", ".str.replace(',', '.')"]
        elif _first(numbers, ","):
            steps += [".str.replace(',', '')"]
        doubt = " That takes a comma to mark thousands." if point.equals(comma) and _first(numbers, ",") else ""
        return (
            f"It holds numbers with signs or spaces, such as {marked!r}: "
            f"convert it with pd.to_numeric(column{''.join(steps)}{_lenient(read)}).{doubt}"
        )
    gaps = "" if read.all() else f", and na_values={labels[~read].tolist()[:5]!r}"
    if grouped := _first(numbers, r",|\..*\."):
        readings = ["decimal=','" + (", thousands='.'" if _first(numbers, r"\.") else "")] if comma.equals(read) else []
        readings += ["thousands=','"] if point.equals(read) else []
        return (
            f"It holds numbers with separators, such as {grouped!r}: read the file with {' or '.join(readings)}{gaps}."
        )
    if gaps:
        return (
            f"It is mostly numbers, and holds {labels[~read].iloc[0]!r}: convert it with "
            "pd.to_numeric(..., errors='coerce'), or read the file with na_values=."
        )
    return f"It holds numbers, such as {numbers.iloc[0]!r}: if they are amounts, convert it with pd.to_numeric."


def _first(labels: pd.Series, pattern: str) -> str | None:
    return next((text for text in labels if re.search(pattern, text)), None)


def _lenient(read: pd.Series) -> str:
    return "" if read.all() else ", errors='coerce'"
