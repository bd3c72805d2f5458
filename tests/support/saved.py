"""Models of every kind for the tests of the saved format, and ways to look into a file.

`python -m support.saved`, run in tests/, writes the files of a new format version. It never overwrites any.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import mboost_py as mb
from mboost_py.storage import archive
from support import families, learners
from support.recorded import ignoring_boost_warnings

RELEASED = Path(__file__).parents[1] / "storage" / "released"
LOG_COSH = mb.Family(lambda y, f, w: np.tanh(y - f), loss=lambda y, f: np.log(np.cosh(y - f)), name="log-cosh")
FAMILIES = {case.name: case for case in families.CASES}
SMALL = "bbs(x, knots = 3) + bols(g)"


def _all_learners(data):
    """With the step of 1 and a long path, most of them are selected."""
    formula = "real ~ " + " + ".join(case.term for case in learners.CASES if "bbs(x, by" not in case.term)
    return mb.gamboost(formula, data, env=learners.ENV, mstop=40, nu=1)


def _sparse(data):
    return mb.glmboost(sparse.csr_array(as_matrix(data)), data["real"].to_numpy(), mstop=9)


def as_matrix(data):
    return data[["x", "z", "on"]].to_numpy(float)


MODELS = {
    "learners": _all_learners,
    "columns": lambda d: mb.glmboost(
        "count ~ x * g + dose + bs(z, df = 4) + offset(log(v))", d, family="poisson", mstop=30
    ),
    "tuned": lambda d: mb.glmboost("real ~ x + z + day", d, mstop="cv", folds=mb.cv(len(d), B=2), groups="region"),
    "held-out": lambda d: mb.gamboost(f"real ~ {SMALL}", d, family=LOG_COSH, nu="auto", oobweights="on", mstop=9),
    "sparse": _sparse,
    "blackboost": lambda d: mb.blackboost("label ~ x + z + g", d, family="multinomial", mstop=5),
    "likboost": lambda d: mb.likboost(f"binary ~ {SMALL} + z + v", d, family="binomial", mandatory="z", mstop=9),
    "coxboost": lambda d: mb.likboost(
        "Surv(ceiling(time), event) ~ x + z + g + strata(site)", d, family="coxph", mandatory="z", penalty=50, mstop=9
    ),
    "deselected": lambda d: mb.deselect(mb.glmboost("real ~ x + z + g", d, mstop=20)),
    "adaboost": lambda d: mb.adaboost("label ~ x + z + g", d, max_depth=2, mstop=6),
} | {name: lambda d, case=case: case.fit(d, SMALL, mstop=4) for name, case in FAMILIES.items()}


def fitted(name, data=None):
    with ignoring_boost_warnings():
        return MODELS[name](learners.frame() if data is None else data)


def reopened(path, name):
    return mb.load(path, env=learners.ENV, family=LOG_COSH if name == "held-out" else None)


def predictions(model, name, data):
    return model.predict(as_matrix(data) if name == "sparse" else data, type="response").to_numpy()


def rewritten(path, change):
    """Apply a function to a file's JSON, and give the file the checksums that go with that."""
    text, arrays = archive.read(path)
    change(content := json.loads(text))
    archive.write(path, json.dumps(content).encode(), arrays)


def released_rows(folder):
    kinds = learners.frame(20).dtypes
    return pd.read_csv(folder / "rows.csv", float_precision="round_trip")[kinds.index].astype(kinds)


if __name__ == "__main__":
    folder = RELEASED / str(archive.VERSION)
    folder.mkdir()
    learners.frame(60).to_csv(folder / "rows.csv", index=False)
    rows, expected = released_rows(folder), {}
    for number, name in enumerate(MODELS):
        model = fitted(name, rows)
        for with_data in (False, True) if name not in FAMILIES else (number % 2 == 0,):
            model.save(folder / f"{name}{'+data' * with_data}.mboost", data=with_data)
        expected[name] = predictions(model, name, rows[:4]).tolist()
    (folder / "predictions.json").write_text(json.dumps(expected) + "\n")
