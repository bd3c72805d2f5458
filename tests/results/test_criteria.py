import tracemalloc

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from support import as_in_r
from support.recorded import ignoring_boost_warnings

BODYFAT, BIRTHWT = mb.datasets.load("bodyfat"), mb.datasets.load("birthwt")


def quiet_aic(model, *args, **kwargs):
    with ignoring_boost_warnings():
        return model.aic(*args, **kwargs)


def test_the_trace_of_a_factor():
    df = quiet_aic(as_in_r.gamboost("bwt ~ bols(race)", BIRTHWT, mstop=3)).df
    np.testing.assert_allclose(df, [0.3, 0.57, 0.813])


@pytest.mark.parametrize(
    "family, variance", [(mb.Binomial(), lambda p: 4 * p * (1 - p)), (mb.Poisson(), lambda mu: mu)]
)
def test_the_trace_follows_the_true_path(family, variance):
    w = np.resize([1.0, 2, 0, 1], len(BIRTHWT))
    model = as_in_r.glmboost(
        "I(bwt < 2500) ~ age + lwt + ptl + ftv", BIRTHWT, family=family, mstop=30, weights=w, resample="cases"
    )
    x = BIRTHWT[model.terms[1:]].astype(float)
    x = np.column_stack([np.ones(len(x)), x - np.average(x, 0, w)])
    hat, want = np.zeros((len(x), len(x))), []
    for m, j in enumerate(model.selection_path, 1):
        smoother = np.outer(x[:, j], x[:, j] * w) / (w @ x[:, j] ** 2)
        hat += 0.1 * variance(model[m].fitted("response").to_numpy())[:, None] * smoother @ (np.eye(len(x)) - hat)
        want.append(hat.trace())
    np.testing.assert_allclose(quiet_aic(model).df, want)
    np.testing.assert_allclose(quiet_aic(model, "bic").criterion, 2 * model.risk[1:] + np.log(w.sum()) * np.array(want))


def test_the_gaussian_trace_is_the_sum_of_the_leverages():
    data = BODYFAT[:25]
    options = {"mstop": 20, "start": 0, "nu": "auto"}
    model = as_in_r.gamboost("DEXfat ~ bols(hipcirc)", data, **options)
    assert quiet_aic(model).df[20] == pytest.approx(2 * (1 - 0.9**20))


@pytest.mark.parametrize("method", ["corrected", "classical", "bic"])
def test_the_choice_does_not_depend_on_units(method):
    steps = {as_in_r.glmboost(f"I({scale} * DEXfat) ~ .", BODYFAT).aic(method).mstop for scale in (0.001, 1, 1000)}
    assert len(steps) == 1


def test_gmdl_keeps_its_dependence_on_the_origin():
    assert [as_in_r.glmboost(f"I(DEXfat - {c}) ~ .", BODYFAT).aic("gMDL").mstop for c in (0, 30)] == [40, 42]


def test_the_path_is_lengthened_on_request():
    short = as_in_r.glmboost("DEXfat ~ .", BODYFAT, mstop=10)
    with pytest.warns(mb.BoostWarning, match="last step"):
        short.aic()
    result = short.aic(max_mstop=100)
    assert (result.mstop, list(result.df.index[[0, -1]])) == (45, [1, 100])
    assert result.plot().axes[0].get_ylabel() == "corrected AIC"


def test_corrected_aic_is_infinite_without_spare_observations():
    result = quiet_aic(as_in_r.gamboost("DEXfat ~ .", BODYFAT[:8], mstop=400, nu=0.5))
    assert (np.isinf(result.criterion) == (result.df + 2 >= 8)).all() and np.isinf(result.criterion[400])


@pytest.mark.parametrize(
    "fit, family, arguments, message",
    [
        (as_in_r.glmboost, mb.Laplace(), {}, "cvrisk"),
        (as_in_r.glmboost, mb.Binomial(link="probit"), {}, "cvrisk"),
        (as_in_r.glmboost, mb.Multinomial(), {}, "cvrisk"),
        (as_in_r.glmboost, mb.Poisson(), {"method": "corrected"}, "is for Gaussian"),
        (as_in_r.glmboost, mb.Gaussian(), {"method": "gmdl"}, "Did you mean 'gMDL'"),
        (as_in_r.glmboost, mb.Gaussian(), {"max_mstop": 0}, "without steps"),
        (as_in_r.gamboost, mb.Gaussian(), {"df": "actset"}, "for glmboost"),
    ],
)
def test_refusals(fit, family, arguments, message):
    with ignoring_boost_warnings(), pytest.raises(ValueError, match=message):
        fit("I(bwt < 2500) ~ age + lwt", BIRTHWT, family=family, mstop=5).aic(**arguments)


def test_memory_grows_with_the_rows():
    x = np.random.default_rng(0).uniform(size=(100_000, 4))
    data = pd.DataFrame(x[:, :3], columns=list("abc")).assign(y=x[:, 3] < x[:, :3].mean(axis=1))
    model = as_in_r.gamboost("y ~ .", data, family=mb.Binomial(), mstop=10)
    quiet_aic(model)
    tracemalloc.start()
    quiet_aic(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(data)
