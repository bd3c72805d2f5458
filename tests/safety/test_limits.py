"""Past a limit the refusal comes at once: here, in a process whose memory and time are capped."""

import json
import re
import subprocess
import sys

import pytest

REFUSALS = {
    "FormulaError: .*nested more than the limit of 100 levels": [
        ("glmboost", "y ~ " + "(" * 10_000 + "x0" + ")" * 10_000),
        ("gamboost", "y ~ bols(" + "log(" * 10_000 + "x0" + ")" * 10_001),
        ("gamboost", "y ~ I(" + "-" * 10_000 + "x0)"),
        ("gamboost", "y ~ I(x0" + "*x1" * 10_000 + ")"),
    ],
    "FormulaError: .*limit of 250,000 terms": [
        ("glmboost", "y ~ (. - id)^6"),
        ("likboost", "y ~ (. - id)^6"),
        ("glmboost", "y ~ " + "*".join(f"x{j}" for j in range(40))),
    ],
    "DataError: .*limit of 250,000 columns": [
        ("glmboost", "y ~ poly(x0, 20):poly(x1, 20):poly(x2, 20):poly(x3, 20):poly(x4, 20)")
    ],
    "FormulaError: .*coefficients, over the limit of 5,000[.]": [
        ("gamboost", "y ~ bbs(x0, knots = 1e9)"),
        ("gamboost", "y ~ bspatial(x0, x1, knots = 1000)"),
        ("gamboost", "y ~ bbs(x0) %X% bbs(x1) %X% bbs(x2) %X% bbs(x3)"),
        ("gamboost", "y ~ bbs(x0, by = cut(x1, 1000))"),
        ("gamboost", "y ~ brad(x0, x1, knots = 1e9)"),
        ("gamboost", "y ~ brandom(factor(id)) %X% bbs(x0)"),
    ],
    "FormulaError: .*coefficients, over the limit of 5,000,000": [
        ("gamboost", "y ~ brandom(factor(id), by = cut(x0, 4000))")
    ],
    "FormulaError: degree must be a whole number from 0 to 20": [("gamboost", "y ~ bbs(x0, degree = 1e9)")],
    "FormulaError: A sequence must have .* 1,000,000 values": [
        ("gamboost", "y ~ bbs(x0, knots = 1:1e12)"),
        ("gamboost", "y ~ bbs(x0, knots = seq(0, 1, length.out = 1e12))"),
    ],
    "FormulaError: The sequences add up to over the limit of 1,000,000": [
        ("gamboost", "y ~ bbs(x0, knots = c(" + "1:1e6, " * 2000 + "1))"),
        ("gamboost", "y ~ bols(cbind(" + "1:1e6, " * 2000 + "x0))"),
        ("gamboost", "y ~ bols(x0, df = list(" + "1:1e6, " * 2000 + "1))"),
    ],
    "FormulaError: The (number of knots|power of terms) must be a whole number": [
        ("gamboost", "y ~ bbs(x0, knots = 9^9^9^9)"),
        ("glmboost", "y ~ (x0 + x1)^9^9^9^9"),
    ],
    "DataError: .* is infinite": [("gamboost", "y ~ I(x0 * 9^9^9^9)")],
    "FormulaError: (df|breaks) must be a whole number from . to 5,000": [
        ("glmboost", "y ~ bs(x0, df = 1e9)"),
        ("glmboost", "y ~ cr(x0, df = 1e9)"),
        ("glmboost", "y ~ cut(x0, 1e9)"),
    ],
    "DataError: .*'id' is text that differs in nearly every row": [
        ("glmboost", "y ~ ."),
        ("adaboost", "id ~ x0"),
        ("multinomial", "id ~ x0"),
    ],
    "DataError: .*20,000 levels, over the limit of 5,000": [
        ("glmboost", "y ~ factor(id)"),
        ("gamboost", "y ~ bols(factor(id))"),
        ("gamboost", "y ~ bbs(x0, by = factor(id))"),
        ("adaboost", "y > 0 ~ factor(id)"),
    ],
}
REQUESTS = [(method, formula, cause) for cause, requests in REFUSALS.items() for method, formula in requests]
SCRIPT = """
import functools, json, resource, sys, warnings
import numpy as np, pandas as pd, mboost_py as mb
warnings.simplefilter("ignore", mb.BoostWarning)
data = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 101)), columns=[*(f"x{j}" for j in range(100)), "y"])
data["id"] = [f"person {i}" for i in range(len(data))]
mb.multinomial = functools.partial(mb.glmboost, family="multinomial")
room = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 1_000_000_000
resource.setrlimit(resource.RLIMIT_AS, (room, room))
for method, formula, _ in json.load(sys.stdin):
    try:
        outcome = repr(getattr(mb, method)(formula, data, mstop=1))
    except Exception as error:
        outcome = f"{type(error).__name__}: {error}"
    print(json.dumps(outcome), flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_each_request_is_refused_in_a_short_message():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], input=json.dumps(REQUESTS), capture_output=True, text=True, timeout=240
    )
    outcomes = zip(REQUESTS, map(json.loads, done.stdout.splitlines()), strict=True)
    for (_, formula, cause), said in outcomes:
        assert re.match(cause, said) and len(said) <= 600, formula[:50]
