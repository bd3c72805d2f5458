"""Times that differ by a rounding error give what the exact times give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from mboost_py.data.rounding import tied
from support import as_in_r

pytestmark = pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")


def tables(origin, ending=0.0):
    """Exact and computed. The share `ending` of the rows leaves at the last time."""
    r = np.random.default_rng(0)
    x, begun = r.normal(size=200), r.normal(origin, 10, 200).round(1)
    tenths = np.where(r.random(200) < ending, 9, np.ceil(r.exponential(4 / np.exp(0.7 * x))).clip(1, 9))
    exact = pd.DataFrame({"x": x, "time": tenths / 10, "entry": (r.integers(0, 4, 200) % tenths) / 10})
    exact = exact.assign(cause=r.integers(0, 3, 200), event=r.random(200) < 0.7)
    computed = exact.assign(**{name: (begun + exact[name]).round(1) - begun for name in ("time", "entry")})
    assert computed.time.nunique() > exact.time.nunique()
    return exact, computed


@pytest.mark.parametrize(("origin", "ending"), [(60, 0), (2040, 0.8)])
@pytest.mark.parametrize(
    ("fit", "response", "family"),
    [
        (as_in_r.glmboost, "Surv(time, event)", "coxph"),
        (as_in_r.likboost, "Surv(entry, time, event)", "coxph"),
        (as_in_r.glmboost, "Surv(time, cause)", "finegray"),
        (as_in_r.glmboost, "Surv(time, event)", "cindex"),
        (as_in_r.glmboost, "Surv(time, event)", "gehan"),
        (as_in_r.glmboost, "Surv(time, event)", "weibull"),
    ],
)
def test_fits_curves_and_scores(fit, response, family, origin, ending):
    answers = []
    for rows in tables(origin, ending):
        model = fit(f"{response} ~ x", rows, family=family, mstop=10)
        has_curves, times = family not in ("cindex", "gehan"), [0.1, 0.2, 0.3, 0.7]
        scores = model.score(rows, times=times if has_curves and "entry" not in response else None)
        answers.append([*model.coef(), *scores])
        if has_curves:
            curves = model.cumulative_incidence if family == "finegray" else model.survival
            answers[-1] += [*curves(rows[:2], times=[*times, 0.9]).to_numpy().ravel()]
    assert np.isfinite(answers).all()
    assert_allclose(*answers, atol=1e-8)


def test_asked_times_may_be_computed_too():
    model = as_in_r.glmboost("Surv(time, event) ~ x", tables(60)[0], family="coxph", mstop=5)
    assert_array_equal(model.survival(times=[0.7 - 0.4, 60.9 - 60 + 1e-14]), model.survival(times=[0.3, 0.9]))


def test_censoring_weights():
    assert_allclose(*(mb.ipc_weights(rows.time, rows.event) for rows in tables(60)))


@pytest.mark.parametrize("times", [10.0 ** np.arange(-30, 30), 1.7e9 + np.arange(100) / 1000])
def test_times_that_truly_differ_stay_apart(times):
    assert_array_equal(tied(times)[0], times)
