"""The recorded reference cases, which also serve other tests as a varied set of models.

Parametrise a test over `case_names()` and call `fit_case(load_case(name))`.
"""

import json
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import mboost_py as mb
from support import as_in_r

CASES = Path(__file__).parents[1] / "reference" / "cases"
VALUES = CASES.with_name("values")


# R takes whole weights for counts of cases, and lets rows of weight 0 place knots. These arguments ask for the same.
_AS_IN_R = {
    "core-gam-counts": {
        "formula": "DEXfat ~ bbs(hipcirc, df = 5, boundary.knots = c(88, 132))"
        " + bbs(waistcirc, df = 5, boundary.knots = c(65, 117)) + bbs(age, df = 5, boundary.knots = c(19, 67))",
        "resample": "cases",
    },
    "lss-l2": {
        "formula": {
            "mu": "Ozone ~ bbs(Temp, boundary.knots = c(57, 97)) + bbs(Wind, boundary.knots = c(2.3, 20.7))",
            "sigma": "Ozone ~ bols(Solar.R) + bols(Temp)",
        },
        "resample": "cases",
    },
    "lss-mad": {"formula": "I(accel / 10) ~ bbs(times, df = 6, boundary.knots = c(2.4, 57.6))"},
}


def case_names(prefix=""):
    """The names of the cases that start with `prefix`, sorted."""
    return sorted(path.stem for path in CASES.glob(f"{prefix}*.json"))


def load_case(name):
    """A case as a dict: the call to make, and under "expect" what it must give."""
    return json.loads((CASES / f"{name}.json").read_text(encoding="utf-8"))


def load_value(name):
    """A single result of R's, as tests/reference/values.R records it."""
    return json.loads((VALUES / f"{name}.json").read_text(encoding="utf-8"))["value"]


def case_data(case):
    """The frame that the case is fitted to."""
    data = mb.datasets.load(case["data"])
    return data.dropna() if case.get("dropna") else data


def case_newdata(case):
    """The frame that the case predicts, with the factors of its data set, or None."""
    if "newdata" not in case:
        return None
    newdata = pd.DataFrame(case["newdata"])
    factors = case_data(case).select_dtypes("category").dtypes
    return newdata.astype({name: dtype for name, dtype in factors.items() if name in newdata})


def fit_case(case, **overrides):
    """Fit the case's model. `overrides` replace its arguments, `data` and `formula` included."""
    arguments = {"formula": case["formula"], "data": case_data(case), **case.get("args", {})}
    if case.get("family"):
        # A call such as "Huber(d = 2)" reads the same in R and in Python.
        ties = "efron" if case["fit"] == "likboost" else "breslow"  # the rules of CoxBoost and of mboost
        arguments["family"] = eval(case["family"], dict(vars(mb), stats=stats, CoxPH=lambda: mb.CoxPH(ties)))
    if "env" in case:
        arguments["env"] = {name: _matrix(**spec) for name, spec in case["env"].items()}
    arguments |= _AS_IN_R.get(case["id"], {}) | overrides
    with ignoring_boost_warnings():
        return getattr(as_in_r, case["fit"])(arguments.pop("formula"), arguments.pop("data"), **arguments)


@contextmanager
def ignoring_boost_warnings():
    """Some cases drop rows or extrapolate on purpose. Any other kind of warning still fails a test."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mb.BoostWarning)
        yield


def _matrix(values, labels):
    values = np.array(values, dtype=float)
    return values if labels is None else pd.DataFrame(values, index=labels, columns=labels)
