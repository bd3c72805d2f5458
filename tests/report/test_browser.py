"""The report in Chromium, at the width of a phone. One launch visits all pages."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from support import as_in_r, learners
from support.recorded import ignoring_boost_warnings

MARKUP = """</script><em a="b" c='d'>&amp;{{ 1 }}<!--"""
TIMES = [0.5, 1]
FLAGS = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
FLAGS += " --disable-quic --disable-sync --allow-file-access-from-files --dump-dom"


def browser():
    """`make test` puts one beside Python."""
    found = shutil.which("chromium", path=Path(sys.prefix) / "browser") or shutil.which("chromium")
    assert found, "These tests need Chromium. Run them with `make test`, which gets it."
    return found


def models(data, folder):
    """Each with the rows to enter."""
    new = learners.frame(6, seed=3).assign(x=lambda new: new["x"] * [1, 1, 1, 3, -3, 1])
    gaps = new.assign(x=new["x"].mask(new.index == 0), g=new["g"].mask(new.index == 1))
    mixed = "bbs(x) + bols(g) + bbs(log(v), by = on) + bbs(day) + bspatial(x, z, knots = 3) + btree(z, dose)"
    odd = pd.DataFrame({f"x{MARKUP}": data["x"], "__proto__": np.where(data["on"], MARKUP, "  two\nlines ")})
    odd[f"y{MARKUP}"] = data["real"] + 3 * data["on"]
    many = data.assign(code=[f"level {k % 70}" for k in range(len(data))])
    counts = as_in_r.glmboost("count ~ x * g + offset(log(v))", data, family="poisson")
    counts.banded({"x": [-0.5, 0.5]}).save(folder / "edited.mboost")
    return {
        "regression": (as_in_r.gamboost(f"real ~ {mixed}", data, mstop=60, nu=1), gaps),
        "automatic": (mb.autoboost("real ~ x + g", data.assign(x=data["x"].mask(data["on"]))), gaps),
        "counts": (counts, new),
        "edited": (mb.load(folder / "edited.mboost"), new),
        "binary": (as_in_r.gamboost("binary ~ x + z", data, family="binomial"), gaps),
        "classes": (as_in_r.adaboost("label ~ x + z + g", data, max_depth=2, mstop=20), new),
        "survival": (as_in_r.gamboost("Surv(time, event) ~ x + z + strata(site)", data, family="coxph"), new),
        "distribution": (mb.gamboostLSS("real ~ x + z", data, mstop=40, nu=0.1), new),
        "levels": (as_in_r.gamboost("real ~ brandom(code)", many), pd.DataFrame({"code": ["level 7", "LEVEL 8", "?"]})),
        "rating": (as_in_r.gamboost(f"`y{MARKUP}` ~ .", odd).banded({f"x{MARKUP}": [0]}), odd[:6]),
        "markup": (as_in_r.gamboost(f"`y{MARKUP}` ~ .", odd), odd[:6]),
    }


@pytest.fixture(scope="module")
def visited(tmp_path_factory):
    """By name: the model, the rows that were entered, and what the browser saw."""
    folder = tmp_path_factory.mktemp("reports")
    with ignoring_boost_warnings():
        fitted = models(learners.frame(210), folder)
        for name, (model, _) in fitted.items():
            model.report(folder / f"{name}.html", times=TIMES if name == "survival" else None)
    cases = {name: rows.astype(str).where(rows.notna(), "").to_dict("records") for name, (_, rows) in fitted.items()}
    (folder / "visit.js").write_text(
        f"const CASES = JSON.parse({json.dumps(json.dumps(cases))});" + Path(__file__).with_name("visit.js").read_text()
    )
    frames = "".join(f'<iframe name="{name}" src="{name}.html" width="340"></iframe>' for name in fitted)
    (folder / "all.html").write_text(f'<!doctype html><script src="visit.js"></script>{frames}')
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [
        browser(),
        *FLAGS.split(),
        *as_root,
        f"--user-data-dir={folder / 'profile'}",
        (folder / "all.html").as_uri(),
    ]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert (found := re.search(r"SEEN(\S+)", run.stdout)), run.stderr
    seen = json.loads(unquote(found[1]))
    return {name: (*fitted[name], seen[name]) for name in fitted}


def check_calculator(model, rows, seen):
    is_survival = isinstance(model.family, mb.CoxPH)
    expected = pd.DataFrame(model.survival(rows, TIMES).T if is_survival else model.predict(rows, type="response"))
    if isinstance(model, mb.LSSResult | mb.AutoLSSResult):
        expected.insert(0, "mean", model.predict(rows, type="mean"))
    np.testing.assert_allclose(np.array([case["predictions"] for case in seen["cases"]], float), expected, 1e-8, 1e-12)
    assert np.isfinite(np.array(seen["first"]["predictions"], float)).all()

    explained = model.explain(rows)
    parts = [explained[name] for name in explained.columns.unique(0)] if explained.columns.nlevels > 1 else [explained]
    for k, part in enumerate(parts):
        shares = pd.DataFrame([case["shares"][k] for case in seen["cases"]]).astype(float)
        shares = shares.rename(columns={"Base": "base"}).reindex(columns=part.columns, fill_value=0.0)
        np.testing.assert_allclose(shares, part, 1e-8, 1e-10)


def check_charts(seen):
    assert seen["charts"]
    for chart in seen["charts"]:
        points = chart["points"]
        assert [chart[key] for key in ("focus", "right", "end", "blur")] == [points[0], points[:2][-1], points[-1], ""]
        assert chart["pointer"] in points and chart["isReachable"]


def test_the_pages_in_a_browser(visited):
    """One test, so that one worker launches the browser."""
    for name, (model, rows, seen) in visited.items():
        print(name)  # for the report of a failure
        with ignoring_boost_warnings():
            check_calculator(model, rows, seen)
        check_charts(seen)
        assert seen["overflow"] == seen["folded"] == seen["markup"] == 0 and seen["scripts"] == 2

    seen = visited["markup"][2]
    assert seen["title"] == f"A model of y{MARKUP}" and {f"x{MARKUP}", MARKUP, "  two\nlines "} <= set(seen["labels"])
    model, rows, seen = visited["binary"]
    shown = [case["shown"][0] for case in seen["cases"]]
    assert shown[0] == "none" and shown[2] == f"{100 * model.predict(rows[2:3], type='response').iloc[0]:.4g}%"
