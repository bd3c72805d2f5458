"""Models of every kind for the tests of the saved format, and ways to look into a file."""

import json
from pathlib import Path

import numpy as np
from scipy import sparse

import mboost_py as mb
from mboost_py.storage import archive
from support import as_in_r, families, learners
from support.recorded import ignoring_boost_warnings

RELEASED = Path(__file__).parents[1] / "storage" / "released"
LOG_COSH = mb.Family(lambda y, f, w: np.tanh(y - f), loss=lambda y, f: np.log(np.cosh(y - f)), name="log-cosh")
FAMILIES = {case.name: case for case in families.CASES}
SMALL = "bbs(x, knots = 3) + bols(g)"
MIXED = """real ~ bols(x, g) + bbs(halved(x), knots = 3, by = on) + brandom(region) + bmono(z, knots = 2)
    + btree(x, z, dose, max_depth = 2) + wave(z, period = 2) + bbs(v, knots = 1) %X% bols(g)"""


def _sparse(data):
    return as_in_r.glmboost(sparse.csr_array(as_matrix(data)), data["real"].to_numpy(), mstop=9)


def as_matrix(data):
    return data[["x", "z", "on"]].to_numpy(float)


MODELS = {
    "learners": lambda d: as_in_r.gamboost(MIXED, d, env=learners.ENV, mstop=40, nu=1),
    "columns": lambda d: as_in_r.glmboost(
        "count ~ x * g + dose + bs(z, df = 4) + offset(log(v))", d, family="poisson", mstop=30
    ),
    "tuned": lambda d: as_in_r.glmboost("real ~ x + z + day", d, mstop="cv", folds=mb.cv(len(d), B=2), groups="region"),
    "held-out": lambda d: as_in_r.gamboost(f"real ~ {SMALL}", d, family=LOG_COSH, nu="auto", oobweights="on", mstop=9),
    "sparse": _sparse,
    "blackboost": lambda d: as_in_r.blackboost("label ~ x + z + g", d, family="multinomial", mstop=5),
    "likboost": lambda d: as_in_r.likboost(f"binary ~ {SMALL} + z + v", d, family="binomial", mandatory="z", mstop=9),
    "coxboost": lambda d: as_in_r.likboost(
        "Surv(ceiling(time), event) ~ x + z + g + strata(site)", d, family="coxph", mandatory="z", penalty=50, mstop=9
    ),
    "deselected": lambda d: mb.deselect(as_in_r.glmboost("real ~ x + z + g", d, mstop=20)),
    "adaboost": lambda d: as_in_r.adaboost("label ~ x + z + g", d, max_depth=2, mstop=6),
}
VARIANTS = {name: lambda d, case=case: case.fit(d, SMALL, mstop=4) for name, case in FAMILIES.items()}
VARIANTS |= {f"learner-{i}": lambda d, case=case: case.fit(d, mstop=4) for i, case in enumerate(learners.CASES)}


def fitted(name, data=None):
    with ignoring_boost_warnings():
        return (MODELS | VARIANTS)[name](learners.frame() if data is None else data)


def reopened(path, name):
    return mb.load(path, env=learners.ENV, family=LOG_COSH if name == "held-out" else None)


def predictions(model, name, data):
    return model.predict(as_matrix(data) if name == "sparse" else data, type="response").to_numpy()


def rewritten(path, change):
    """Apply a function to a file's JSON, and give the file the checksums that go with that."""
    text, arrays, _ = archive.read(path)
    change(content := json.loads(text))
    archive.write(path, json.dumps(content).encode(), arrays)


def numbers_in(model, path):
    model.save(path)
    text, arrays, _ = archive.read(path)
    written = []
    json.loads(text, parse_float=lambda number: written.append(float(number)))
    numbers = np.r_[written, np.frombuffer(arrays[: len(arrays) // 8 * 8], "<f8")]
    return numbers[np.abs(numbers) < 1e100]


def count_found(column, numbers):
    return np.isclose(np.unique(column)[:, None], numbers, rtol=1e-12, atol=0).any(axis=1).sum()


def assert_no_rows(model, data, path):
    """A column's ends and its median are there, and in the model "columns" also a knot."""
    numbers = numbers_in(model, path)
    for name in ("x", "z", "v", "real", "amount", "share"):
        assert count_found(data[name], numbers) <= 3, name
