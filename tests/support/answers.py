"""What a model answers through the public interface, as plain data that can be stored and compared.

Released files have their answers stored under these questions' names. Add questions freely, but change none.
"""

import json
import re
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import mboost_py as mb

SETTINGS = ("formula", "mstop", "nu", "nobs", "terms", "mandatory", "selected", "start", "max_depth", "classes")
PATHS = ("selection_path", "risk", "oob_risk", "nuisance", "alpha", "error")
OF_THE_FIT = ("mstop", "selection_path", "risk", "oob_risk", "alpha", "error")
TIMES = [0.2, 0.7, 2]


def _attributes(model, names):
    lacks = OF_THE_FIT if model.edits else ()
    return {name: getattr(model, name) for name in names if name not in lacks and hasattr(model, name)}


def _steps(model):
    return min(model.mstop.values()) if isinstance(model.mstop, dict) else model.mstop


def _shorter(model):
    return model[_steps(model) // 2]


def _longer(model, new):
    longer = model[_steps(model) + 3]
    held_out = None if longer.oob_risk is None else longer.oob_risk[-4:]
    return {"risk": longer.risk[-4:], "oob_risk": held_out, "link": longer.predict(**new, type="link")}


def _thinned(table, count=7):
    return table.iloc[np.unique(np.linspace(0, len(table) - 1, count).astype(int))]


def _effects(model, new):
    """On the default grids, which need no rows."""
    return {term: _thinned(model.partial_effect(term)) for term in model.selected if term != "Intercept"}


def _contributions(model, new):
    if isinstance(model, mb.AdaBoostResult | mb.LSSResult | mb.AutoLSSResult):
        raise ValueError("Its predict() takes no which.")
    return model.predict(new["newdata"], which=model.selected).to_numpy()[:3].ravel()


def _coefficients(model):
    """Term by term, since trees and the user's learners have none."""
    smooth = [term for term in model.terms if not term.startswith(("btree(", "wave(", "coded("))]
    return model.coef() if smooth == model.terms else model.coef(smooth or model.terms)


def _curves(model):
    return model.cumulative_incidence if isinstance(model.family, mb.FineGray | mb.CompetingRisks) else model.survival


@lru_cache(maxsize=1)
def summary_text(model):
    return model.summary().as_text()


def _facts(model, new):
    """The summary alone shows the dropped rows, the settings of likboost and each term's df."""
    text = summary_text(model)
    facts = dict(re.findall(r"^(?!Formula)([A-Z][\w -]*): +(.*?) *$", text, re.MULTILINE))
    if header := re.search(r"^ +df(?= )", text, re.MULTILINE):
        rows = text[header.start() :].splitlines()[2:]
        cells = [row[: len(header[0])].rpartition(" ")[2] for row in rows]
        facts["df"] = [cell for cell in cells if re.fullmatch(r"[\d.]+", cell)]
    return facts


def _asks_for_offset(model, new):
    try:
        model.predict(new["newdata"])
    except ValueError as error:
        return "offset" in str(error)
    return False


WITHOUT_ROWS = {
    "class": lambda model, new: type(model).__name__,
    "settings": lambda model, new: _attributes(model, SETTINGS),
    "edits": lambda model, new: model.edits,
    "family": lambda model, new: repr(model.family),
    "paths": lambda model, new: _attributes(model, PATHS),
    "summary": _facts,
    "link": lambda model, new: model.predict(**new, type="link"),
    "response": lambda model, new: model.predict(**new, type="response"),
    "predicted class": lambda model, new: model.predict(**new, type="class"),
    "shorter link": lambda model, new: _shorter(model).predict(**new, type="link"),
    "shorter response": lambda model, new: _shorter(model).predict(**new, type="response"),
    "asks for offset": _asks_for_offset,
    "effects": _effects,
    "effects on new rows": _contributions,
    "coef": lambda model, new: _coefficients(model),
    "varimp": lambda model, new: model.varimp().reset_index(drop=True),
    "curves": lambda model, new: _curves(model)(**new, times=TIMES),
    "reference curves": lambda model, new: _thinned(_curves(model)()),
    "cv": lambda model, new: {"mstop": model.cv.mstop, "risk": _thinned(model.cv.risk.T)},
    "quantiles": lambda model, new: model.quantile(**new, q=[0.1, 0.8]),
    "log scores": lambda model, new: model.log_score(**new),
    "effects by parameter": lambda model, new: {k: _effects(model.parameter(k), new) for k in model.parameters},
    "margins": lambda model, new: model.margins(**new),
}
WITH_ROWS = {
    "fitted": lambda model, new: _thinned(model.fitted("link")),
    "resid": lambda model, new: _thinned(model.resid()),
    "weights": lambda model, new: _thinned(model.weights),
    "longer": _longer,
    "aic": lambda model, new: _thinned(model.aic().criterion, 3),
    "shorter curves": lambda model, new: _curves(_shorter(model))(times=TIMES),
    "resampled": lambda model, new: model.cv and mb.cvrisk(model, max_mstop=2, n_jobs=1).risk.mean(),
    "two folds": lambda model, new: mb.cvrisk(model, mb.cv(model, "kfold", B=2), max_mstop=3, n_jobs=1).risk.mean(),
}
QUESTIONS = WITHOUT_ROWS | WITH_ROWS
ALWAYS_ANSWERED = {
    *("class", "settings", "paths", "summary", "link", "response", "shorter link", "varimp"),
    *("fitted", "longer", "two folds"),
}


def required_of(model):
    has_no_steps = isinstance(model, mb.AutoResult) or model.edits
    return ALWAYS_ANSWERED - ({"shorter link", "longer", "two folds"} if has_no_steps else set())


def of(model, new):
    """The answers to all questions that apply to this model."""
    found = {}
    for name, question in QUESTIONS.items():
        try:
            found[name] = plain(question(model, new))
        except (AttributeError, ValueError):
            if name in required_of(model):
                raise
    return found


def plain(value):
    if isinstance(value, pd.DataFrame):
        return _labels(value.index) | {str(name): _items(column) for name, column in value.items()}
    if isinstance(value, pd.Series):
        return _labels(value.index) | {"values": _items(value)}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | np.ndarray | pd.Index):
        return _items(pd.Series(value))
    return value.item() if isinstance(value, np.generic) else value


def _labels(index):
    if index.equals(pd.RangeIndex(len(index))):
        return {}
    # A coefficient's term would be repeated at length, and follows from the order.
    levels = [k for k, name in enumerate(index.names) if name != "term" or index.nlevels == 1]
    return {f"index {k}": _items(index.get_level_values(k).to_series()) for k in levels}


def _items(column):
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if column.dtype.kind == "f":
        return [None if np.isnan(number) else float(f"{number:.12g}") for number in column]
    return [None if pd.isna(item) else item for item in column.tolist()]


def as_json(found):
    lines = [f"{json.dumps(name)}:{json.dumps(answer, separators=(',', ':'))}" for name, answer in found.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def assert_same(got, want, tolerance, where):
    """A table may have gained columns, but must have those that were stored."""
    if isinstance(want, dict):
        for name in want:
            assert name in got, f"{where} lacks {name!r}"
            assert_same(got[name], want[name], tolerance, f"{where}, {name}")
    elif any(isinstance(item, float) for item in (want if isinstance(want, list) else [want])):
        got, want = np.array(got, float), np.array(want, float)
        size = np.abs(want[np.isfinite(want)]).max(initial=1e-3)
        assert got.shape == want.shape, where
        assert_allclose(got, want, rtol=tolerance, atol=tolerance * size / 10, err_msg=where)
    else:
        assert got == want, f"{where}: {got} is not {want}"
