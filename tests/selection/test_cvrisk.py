import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

import mboost_py as mb
from support import as_in_r

# These terms do not depend on which rows have weight, so a fold can be fitted by hand.
FORMULA, N = "y ~ bbs(x, boundary.knots = c(-4, 4)) + bols(z) + brandom(f, df = 1.5)", 60

# Short paths keep the comparisons quick; the warning has a test of its own.
short_paths = pytest.mark.filterwarnings("ignore:The held-out risk is smallest at the last step")


@pytest.fixture
def data():
    rng = np.random.default_rng(2)
    x, z, noise = rng.normal(size=(3, N))
    f = ["rare", *rng.choice(["a", "b"], N - 1)]
    columns = {"x": x, "z": z, "f": f, "y": x + noise, "count": rng.poisson(np.exp(x / 2))}
    return pd.DataFrame(columns).assign(w=rng.integers(1, 4, N), g=np.arange(N) // 4)


@pytest.fixture
def model(data):
    return as_in_r.gamboost(FORMULA, data, mstop=20)


def squared_error(data, training, held_out, mstop=20):
    path = as_in_r.gamboost(FORMULA, data, weights=training, mstop=mstop).predict_path()
    return np.average(path.sub(data.y, axis=0) ** 2, axis=0, weights=held_out)


@short_paths
@pytest.mark.parametrize("type", ["bootstrap", "kfold", "subsampling"])
@pytest.mark.parametrize("scale", [1, 0.37])
def test_it_equals_refitting_by_hand(data, type, scale):
    data["w"] = data.w * scale
    model = as_in_r.gamboost(FORMULA, data, weights="w", mstop=20)
    folds = mb.cv(model, type, B=4)
    expected = [squared_error(data, data.w * w, data.w * (w == 0)) for w in folds.T]
    assert_allclose(mb.cvrisk(model, folds, max_mstop=20).risk, expected)


@short_paths
def test_an_offset_holds_in_every_fold(data):
    def fit(weights=None):
        return as_in_r.gamboost(
            "count ~ bols(x) + bols(z) + offset(log(w))", data, family="poisson", weights=weights, mstop=20
        )

    folds = mb.cv(N, B=3)
    for w, risk in zip(folds.T, mb.cvrisk(fit(), folds, max_mstop=20).risk.to_numpy(), strict=True):
        path, y = fit(w).predict_path()[w == 0].to_numpy(), data["count"].to_numpy()[w == 0, None]
        loss = (np.exp(path) - y * path).mean(axis=0)
        assert_allclose(np.diff(risk), np.diff(loss), atol=1e-10)


@short_paths
def test_threads_do_not_change_the_result():
    X = np.random.default_rng(0).normal(size=(2000, 150))  # a small problem would start no threads
    model = as_in_r.glmboost(X, X[:, :5].sum(axis=1), mstop=20)
    alone = mb.cvrisk(model, n_jobs=1).risk
    for n_jobs in (2, -1):
        assert_array_equal(mb.cvrisk(model, n_jobs=n_jobs).risk, alone)
    with joblib.parallel_config(backend="threading", n_jobs=3):
        assert_array_equal(mb.cvrisk(model, n_jobs=None).risk, alone)


def test_the_chosen_steps(model):
    result = mb.cvrisk(model, "kfold", max_mstop=150)
    mean = result.risk.mean()
    assert result.risk.shape == (10, 151)
    assert result.mstop == mean.idxmin()
    assert result.mstop_1se == mean.index[mean <= mean.min() + result.risk[result.mstop].sem()][0]
    with pytest.warns(mb.BoostWarning, match="Raise max_mstop"):
        mb.cvrisk(model, max_mstop=2)


@pytest.mark.parametrize("options", [{}, {"folds": "kfold", "groups": "g"}, {"strata": "w", "seed": 5}])
def test_tuning_returns_the_model_at_the_minimum(data, model, options):
    tuned = as_in_r.gamboost(FORMULA, data, mstop="cv", **options)
    longest = tuned.cv.risk.columns[-1]
    assert 0 < tuned.mstop == tuned.cv.mstop < longest
    assert_allclose(tuned.fitted(), model[tuned.mstop].fitted())
    assert_allclose(tuned.cv.risk, mb.cvrisk(model, max_mstop=longest, **options).risk)
    assert_allclose(tuned.cv.risk, mb.cvrisk(tuned, **options).risk)
    assert tuned[3].cv is tuned.cv


def test_tuning_lengthens_the_path_up_to_a_cap(data):
    assert as_in_r.glmboost("y ~ x + z", data, nu=0.01, mstop="cv", folds="kfold").mstop > 100
    with pytest.warns(mb.BoostWarning, match="cap of 10,000"):
        as_in_r.glmboost("y ~ x", data, nu=1e-5, mstop="cv", folds=KFold(2))


@short_paths
@pytest.mark.parametrize(
    ("splitter", "options"),
    [(TimeSeriesSplit(3, gap=4), {}), (GroupKFold(3), {"groups": "g"}), (StratifiedKFold(3), {"strata": "w"})],
)
def test_a_splitter_is_judged_on_its_test_rows_alone(data, model, splitter, options):
    splits = splitter.split(data, data.w, data.g if "groups" in options else None)
    expected = [squared_error(data, *(np.bincount(part, minlength=N) for part in split)) for split in splits]
    assert_allclose(mb.cvrisk(model, splitter, max_mstop=20, **options).risk, expected)


@short_paths
def test_a_fold_matrix_has_a_row_per_row_given_or_used(data):
    data.loc[[3, 8], "x"] = np.nan
    with pytest.warns(mb.BoostWarning, match="x"):
        model = as_in_r.gamboost(FORMULA, data, mstop=20)
    folds, used = mb.cv(N, B=3), data.dropna()
    expected = [squared_error(used, w, w == 0) for w in folds[used.index].T]
    for given in (folds, folds[used.index], pd.DataFrame(folds)[::-1]):
        assert_allclose(mb.cvrisk(model, given).risk, expected)


@short_paths
def test_a_fold_matrix_multiplies_the_weights(data):
    model, folds = as_in_r.gamboost(FORMULA, data, weights=data.w - 1, mstop=5), mb.cv(N, "kfold", B=2)
    assert_allclose(mb.cvrisk(model, folds).risk, mb.cvrisk(model, folds.argmin(axis=1) + 1).risk)


@pytest.mark.parametrize(
    ("folds", "options", "message"),
    [
        (np.ones((N, 2)), {}, "holds out no row"),
        (np.ones((7, 2)), {}, "folds"),
        (np.ones((N, 0)), {}, "no folds"),
        (np.ones((N, 2)), {"groups": "g"}, "already fixed"),
        (None, {"n_jobs": 0}, "n_jobs"),
    ],
)
def test_unusable_folds_are_explained(model, folds, options, message):
    with pytest.raises(ValueError, match=message):
        mb.cvrisk(model, folds, **options)


@pytest.mark.parametrize("patience", [1, 10])
def test_patience_stops_at_the_held_out_minimum(data, patience):
    held = np.arange(N) % 3 == 0
    risk = squared_error(data, ~held, held, mstop=200) * held.sum()
    end = next(m for m in range(201) if m - risk[: m + 1].argmin() >= patience)
    for options in ({"oobweights": held}, {"weights": ~held}):
        model = as_in_r.gamboost(FORMULA, data, mstop=200, patience=patience, **options)
        assert model.mstop == risk[:end].argmin()
        assert_allclose(model.oob_risk, risk[: model.mstop + 1])
        assert_allclose(model[200].oob_risk, risk)


def test_patience_needs_held_out_rows(data):
    with pytest.raises(ValueError, match="patience"):
        as_in_r.gamboost(FORMULA, data, patience=3)


@short_paths
@pytest.mark.parametrize("progress", [True, False, None])
def test_a_bar_is_shown_in_a_pipe_only_if_asked_for(data, capsys, progress):
    mb.cvrisk(as_in_r.gamboost(FORMULA, data, mstop=20, progress=progress), "kfold", progress=progress)
    output = capsys.readouterr().err
    assert ("20/20" in output and "10/10" in output) if progress else output == ""
