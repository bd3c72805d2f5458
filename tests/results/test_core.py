"""Every public member of the shared core, on every kind of result: it answers, or says why not and what to do."""

import inspect

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from mboost_py.results.path_result import PathResult
from mboost_py.results.result import Result

KINDS = ("boost", "auto", "lss", "ada", "parameter")
WHOLE = "only the predictor of mu. Call this method on the whole model"
NO_CURVES = r"gives no survival curves\. Use (CoxPH|WeibullLSS)"
NO_RESIDUALS = "no loss or residuals of its own. Use the whole model's"
ONE_PARAMETER = r"applies to one parameter at a time. Use model.parameter\('mu'\)"
NO_ROWS = "needs the training rows, which this model lacks. Save the model with data=True"

# By member, the kinds that refuse it and their messages. All other kinds give a result.
REFUSED = {
    **dict.fromkeys(["banded", "drop", "edit", "rebalanced"], {"parameter": WHOLE}),
    **dict.fromkeys(["actual_expected", "plot_actual_expected", "plot_lift"], {"parameter": WHOLE}),
    "coef_path": {"lss": ONE_PARAMETER},
    "cumulative_incidence": dict.fromkeys(KINDS, r"and FineGray\(\), not .* Fit with one") | {"parameter": WHOLE},
    "effects_table": {"lss": ONE_PARAMETER},
    "median_survival": dict.fromkeys(KINDS, NO_CURVES) | {"parameter": WHOLE},
    "partial_effect": {"lss": ONE_PARAMETER},
    "plot_calibration": {"parameter": WHOLE},
    "plot_diagnostics": {"ada": "no single residual for each row. Use plot_calibration", "parameter": NO_RESIDUALS},
    "plot_survival": dict.fromkeys(KINDS, NO_CURVES) | {"parameter": WHOLE},
    "report": {"parameter": WHOLE},
    "resid": {"ada": "has no residuals. Use margins", "parameter": NO_RESIDUALS},
    "rmst": dict.fromkeys(KINDS, NO_CURVES) | {"parameter": WHOLE},
    "save": {"parameter": WHOLE},
    "score": {"parameter": WHOLE},
    "summary": {"parameter": WHOLE},
    "survival": dict.fromkeys(KINDS, NO_CURVES) | {"parameter": WHOLE},
}
NEED_ROWS = {"fitted", "index", "plot_diagnostics", "resid", "weights"}
EDITED = "is available only for the model as it was fitted, and this one has been edited. Use the model from before"
NEED_STEPS = {"coef_path", "mstop", "oob_risk", "plot_path", "plot_risk", "predict_path", "risk", "selection_path"}
LINE, PREDICTORS = {0: 0.0, 1: 0.5}, {"lss": "mu", "ada": "plus"}
ARE_NONE = {"cv", "nuisance", "oob_risk", "report", "save"}  # for these models


@pytest.fixture(scope="module")
def rows():
    x, z, noise = np.random.default_rng(0).normal(size=(3, 80))
    y = 2 * x + np.exp(x / 2) * noise
    return pd.DataFrame({"x": x, "z": z, "y": y, "sign": np.where(y > 0, "plus", "minus")})


@pytest.fixture(scope="module")
def results(rows, tmp_path_factory):
    """Each kind as it was fitted, as it is loaded without its rows, and after an edit."""
    fitted = {
        "boost": mb.glmboost("y ~ x + z", rows, mstop=10, nu=0.1),
        "auto": mb.autoboost("y ~ x", rows),
        "lss": mb.glmboostLSS("y ~ x + z", rows, mstop=10, nu=0.1),
        "ada": mb.adaboost("sign ~ x + z", rows, mstop=5),
    }
    path, loaded = tmp_path_factory.mktemp("core") / "model.mboost", {}
    for kind, model in fitted.items():
        model.save(path)
        loaded[kind] = mb.load(path)
    edited = {kind: model.edit("x", LINE, predictor=PREDICTORS.get(kind)) for kind, model in fitted.items()}
    return {
        state: models | {"parameter": models["lss"].parameter("mu")}
        for state, models in {"fitted": fitted, "loaded": loaded, "edited": edited}.items()
    }


def members(kind):
    """An average of fits has no path, and so none of the members that need one."""
    return [name for name in dir(Result if kind == "auto" else PathResult) if not name.startswith("_")]


def use(model, kind, name, rows, path):
    arguments = dict.fromkeys(["explain", "plot_calibration", "predict", "predict_path", "score"], [rows])
    arguments |= {"partial_effect": ["x"], "plot_explanation": [rows.iloc[[0]]], "report": [path], "save": [path]}
    arguments |= {"banded": [{"x": [0]}], "drop": ["x"], "edit": ["x", LINE], "rebalanced": [rows]}
    arguments |= {"actual_expected": ["z", rows], "plot_actual_expected": ["z", rows], "plot_lift": [rows]}
    arguments |= {"to_sql": ["data"], "median_survival": [rows], "rmst": [rows, 1]}
    member, options = getattr(model, name), {"predictor": PREDICTORS.get(kind)} if name == "edit" else {}
    return member(*arguments.get(name, []), **options) if inspect.ismethod(member) else member


@pytest.mark.parametrize("state", ["fitted", "loaded", "edited"])
@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in KINDS for name in members(kind)])
def test_a_member_answers_or_names_the_cause_and_the_cure(results, rows, tmp_path, state, kind, name):
    model, path = results[state][kind], tmp_path / "model.mboost"
    refusal = NO_ROWS if state == "loaded" and name in NEED_ROWS else REFUSED.get(name, {}).get(kind)
    if state == "loaded" and name == "banded" and kind != "parameter":
        refusal = NO_ROWS
    if state == "edited" and name in NEED_STEPS:
        refusal = f"^{name} {EDITED}"
    if refusal:
        with pytest.raises(ValueError, match=refusal):
            use(model, kind, name, rows, path)
    else:
        assert (use(model, kind, name, rows, path) is None) == (name in ARE_NONE)
        assert path.exists() == (name in ("report", "save"))
