from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r

BODYFAT = mb.datasets.load("bodyfat")
MODEL = as_in_r.glmboost("DEXfat ~ .", BODYFAT)


@pytest.mark.parametrize("method", [partial(as_in_r.gamboost, baselearner="bols"), as_in_r.likboost])
@pytest.mark.parametrize("sampling", ["SS", "MB"])
def test_it_counts_the_first_terms_of_separate_fits(method, sampling):
    w = np.resize([1, 2, 0], 71)
    model = method("DEXfat ~ .", BODYFAT, weights=w, mstop=60)
    folds, want = mb.cv(model, "subsampling", 4), np.zeros((61, 9))
    samples = [*(w * folds.T), *(w * (1 - folds.T) if sampling == "SS" else ())]
    for sample in samples:
        path = method("DEXfat ~ .", BODYFAT, weights=sample, mstop=60).selection_path.tolist()
        for j in list(dict.fromkeys(path))[:2]:
            want[path.index(j) + 1 :, j] += 1 / len(samples)
    result = mb.stabsel(model, q=2, cutoff=0.75, folds=folds, sampling=sampling)
    assert_allclose(result.path, want)
    assert_allclose(result.probabilities, want[-1])
    assert result.selected == [term for term, share in zip(model.terms, want[-1], strict=True) if share >= 0.75]
    assert_array_equal(mb.stabsel(model, q=2, cutoff=0.75, B=4, sampling=sampling).path, result.path)


def test_it_finds_the_true_columns_of_wide_data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 1500))
    model = as_in_r.glmboost(x, x[:, :3] @ [2, -2, 2] + rng.normal(size=150), mstop=300)
    one, two = (mb.stabsel(model, q=8, cutoff=0.9, n_jobs=jobs) for jobs in (1, 2))
    assert one.selected == ["x0", "x1", "x2"]
    assert one.probabilities.sum() == pytest.approx(8)
    pd.testing.assert_frame_equal(one.path, two.path)


def test_strata_keep_a_rare_class_in_every_half():
    data = BODYFAT.assign(rare=np.arange(71) < 2)
    model = as_in_r.glmboost("rare ~ age + hipcirc + waistcirc", data, family="binomial")
    with pytest.raises(mb.DataError, match=r"Resample \d+ failed.*Stratified"):
        mb.stabsel(model, q=1, cutoff=0.9)
    assert mb.stabsel(model, q=1, cutoff=0.9, strata="rare").probabilities.sum() == pytest.approx(1)


def test_short_paths_and_other_samples_than_halves_get_warnings():
    with pytest.warns(mb.BoostWarning, match="100 of 100 fits have fewer than q = 3"):
        mb.stabsel(MODEL, q=3, pfer=1, max_mstop=2)
    with pytest.warns(mb.BoostWarning, match="holds for halves"):
        mb.stabsel(MODEL, q=2, pfer=1, folds=mb.cv(MODEL))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"q": 3}, "exactly two"),
        ({"q": 3, "pfer": 1, "cutoff": 0.9}, "exactly two"),
        ({"q": 11, "pfer": 1}, "from 1 to 10"),
        ({"q": 3, "pfer": 1, "sampling": "MB", "assumption": "unimodal"}, "complementary pairs"),
        ({"q": 3, "pfer": 1, "folds": "bootstrap"}, "subsampling"),
        ({"q": 3, "pfer": 1, "folds": mb.cv(71, "subsampling"), "B": 7}, "Leave out B"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        mb.stabsel(MODEL, **arguments)


def test_the_summary_and_the_plots_show_the_selection():
    result = mb.stabsel(MODEL, q=3, pfer=1)
    rows = [line.split() for line in result.summary().as_text().splitlines()]
    assert sorted(row[0] for row in rows if row[-1] == "yes") == sorted(result.selected)
    for figure, axis in ((result.plot(), 0), (result.plot_path(), 1)):
        (line,) = (line for line in figure.axes[0].lines if line.get_gid() == "level")
        assert line.get_data()[axis][0] == result.cutoff
        figure.canvas.draw()
        plt.close(figure)


RARE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abce")).assign(
    one=1.0, y=lambda d: d.a > 1, spread=lambda d: 4 * d.a + 0.3 * d.e
)
INTERCEPTS = {
    "Intercept": lambda: as_in_r.glmboost("y ~ a + b + c", RARE, family="binomial"),
    "x0": lambda: as_in_r.glmboost(RARE[["one", "a", "b", "c"]].to_numpy(), RARE.y, family="binomial"),
    "bols(one, intercept = FALSE)": lambda: as_in_r.gamboost(
        "y ~ bols(one, intercept = FALSE) + bols(center(a), intercept = FALSE) + bols(center(b), intercept = FALSE)",
        RARE,
        family="binomial",
    ),
    "sigma: Intercept": lambda: as_in_r.glmboostLSS("spread ~ a + b + c", RARE),
}


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_an_intercept_is_no_discovery(intercept):
    result = mb.stabsel(INTERCEPTS[intercept](), q=2, cutoff=0.8, B=5, assumption="none", n_jobs=1)
    assert result.probabilities[intercept] >= 0.8
    assert len(result.selected) == 1 and intercept not in result.selected
    assert intercept not in str(result.summary())
