"""A saved model comes back whole."""

import json
import os
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import mboost_py as mb
from mboost_py.storage import archive
from support import as_in_r, saved
from support.hard import warning_of
from support.learners import ENV, Wave, each_learner, frame
from support.recorded import ignoring_boost_warnings

DATA, NEW = frame(), frame()[::7]
each_model = pytest.mark.parametrize("name", saved.MODELS | saved.VARIANTS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mboost"


@each_model
def test_without_its_rows_it_predicts_summarises_and_shortens(name, path):
    model = saved.fitted(name)
    model.save(path)
    loaded = saved.reopened(path, name)
    for m in (model.mstop, 2, 0):
        assert_array_equal(saved.predictions(loaded[m], name, NEW), saved.predictions(model[m], name, NEW))
    assert loaded.summary().as_text() == model.summary().as_text()
    pd.testing.assert_frame_equal(loaded.varimp(), model.varimp())
    plt.close(loaded.plot())
    for needs_rows in (loaded.fitted, lambda: loaded[model.mstop + 1], lambda: mb.cvrisk(loaded)):
        with pytest.raises(mb.DataError, match="data=True"):
            needs_rows()
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first


@each_model
def test_with_its_rows_it_goes_on_and_resamples(name, path):
    model = saved.fitted(name)
    model.save(path, data=True)
    loaded = saved.reopened(path, name)
    assert loaded.fitted().equals(model.fitted())
    assert_array_equal(loaded[model.mstop + 3].risk, model[model.mstop + 3].risk)
    with ignoring_boost_warnings():
        one, other = (
            mb.cvrisk(m, mb.cv(m, "subsampling", 2, prob=0.7), max_mstop=m.mstop).risk for m in (loaded, model)
        )
    assert one.equals(other)


@each_learner
def test_every_learner_keeps_its_path_and_its_effect(case, path):
    (model := case.fit()).save(path)
    loaded = mb.load(path, env=ENV)
    assert_array_equal(loaded.predict_path(NEW), model.predict_path(NEW))
    assert loaded.partial_effect(0).equals(model.partial_effect(0))


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("likboost", lambda model: model.partial_effect("x")),
        ("blackboost", lambda model: model.partial_effect("z")),
        ("coxboost", lambda model: model.survival(NEW)),
        ("Weibull", lambda model: model.survival()),
        ("FineGray", lambda model: model.cumulative_incidence(NEW)),
        ("tuned", lambda model: model.cv.risk),
    ],
)
def test_what_stands_in_for_the_rows(name, measure, path):
    model = saved.fitted(name)
    model.save(path)
    assert measure(mb.load(path)).equals(measure(model))


def test_a_shortened_cox_model_does_not_use_the_old_baseline(path):
    saved.fitted("CoxPH").save(path)
    with pytest.raises(mb.DataError, match="data=True"):
        mb.load(path)[1].survival(NEW)


@pytest.mark.parametrize("name", ["learners", "columns", "likboost", "adaboost", "Weibull"])
def test_the_size_does_not_grow_with_the_rows(name, path):
    sizes = []
    for n in (200, 5000):
        saved.fitted(name, frame(n)).save(path)
        sizes.append(sum(map(len, archive.read(path)[:2])))
    assert sizes[1] < sizes[0] + 8 * 1000  # a fifth of a column; other learners are selected, so it is not the same


def test_no_value_of_a_row_is_in_the_file_but_the_ends_of_a_range(path):
    as_in_r.gamboost("Surv(time, event) ~ bbs(x) + bols(z)", DATA, family=mb.Cindex(ipcw=DATA.v), mstop=5).save(path)
    text, arrays, _ = archive.read(path)
    for column in ("x", "z", "v", "time"):
        inner = np.sort(DATA[column])[1:-1]
        assert not any(value.tobytes() in arrays or str(value).encode() in text for value in inner)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"id {i % 50}" for i in range(120)], name="who"),
        pd.date_range("2020-03-20", periods=120, freq="7h", tz="Europe/Berlin"),
        pd.period_range("2020-01", periods=120, freq="M"),
        pd.MultiIndex.from_product([["a", "b"], range(60)], names=["site", None]),
        pd.Index([None, *range(119)], dtype="Int64"),
    ],
    ids=lambda index: str(index.dtype),
)
def test_the_index_comes_back(index, path):
    with pytest.warns(mb.BoostWarning, match="Dropped"):
        model = as_in_r.glmboost("real ~ x", DATA.assign(x=DATA.x.shift(-1)).set_axis(index))
    model.save(path, data=True)
    pd.testing.assert_frame_equal(*(m.index.to_frame(index=False) for m in (mb.load(path), model)))


class LateWave(Wave):
    def __init__(self, period):
        super().__init__(period())


def test_load_names_the_code_that_it_lacks(path):
    env = {"look": lambda x, table: x * table["a"][0], "table": pd.DataFrame({"a": [2]}), "k": 3, "unused": len}
    env |= {"wave": LateWave, "period": lambda: 4}
    formula = "real ~ bbs(look(x, table), knots = k) + wave(z, period = period)"
    model = as_in_r.gamboost(formula, DATA, env=env, family=saved.LOG_COSH)
    model.save(path)
    with pytest.raises(mb.DataError, match=r"'table', 'look', 'wave', 'period' in env=, and Family\('log-cosh'\) as"):
        mb.load(path)
    assert_array_equal(mb.load(path, env=env, family=saved.LOG_COSH).predict(NEW), model.predict(NEW))


def test_another_family_is_refused(path):
    saved.fitted("Poisson").save(path)
    with pytest.raises(mb.DataError, match="has the family Poisson"):
        mb.load(path, family="gaussian")


def test_another_process_predicts_the_same_bits(tmp_path):
    names = list(saved.MODELS | saved.VARIANTS)
    want = {}
    for name in names:
        (model := saved.fitted(name)).save(tmp_path / name)
        beyond_knots = name == "held-out" and "outside the range of a spline"  # which held-out rows do not place
        with warning_of(beyond_knots), threadpool_limits(1):  # BLAS's last bit can depend on its threads
            want[name] = saved.predictions(model, name, DATA).tobytes().hex()
    script = (
        "import json, sys; from support import learners, saved\n"
        "import threadpoolctl; threadpoolctl.threadpool_limits(1)\n"
        "bits = lambda n: saved.predictions(saved.reopened(n, n), n, learners.frame()).tobytes().hex()\n"
        "print(json.dumps({name: bits(name) for name in sys.argv[1:]}))"
    )
    tests = Path(__file__).parents[1]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tests, tests.parent]))}
    done = subprocess.run(
        [sys.executable, "-c", script, *names], cwd=tmp_path, env=environment, capture_output=True, check=True
    )
    assert json.loads(done.stdout) == want
