import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import mboost_py as mb
from mboost_py.estimators import BoostClassifier, BoostRegressor
from support import as_in_r

pytestmark = pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")  # small folds make splines extrapolate
BIRTHWT, IRIS = mb.datasets.load("birthwt"), mb.datasets.load("iris")
X = BIRTHWT[["age", "lwt", "race"]]


def failures_of_tuning(estimator):
    """The tuned classifier passes, since on this check's noise it stops at the same step with both kinds of folds."""
    reason = "the folds that tune mstop are random, so weighted rows fall into other folds than their shuffled copies"
    fails = estimator.mstop == "auto" and isinstance(estimator, BoostRegressor)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if fails else {}


SHORT_TUNING = {"max_mstop": 20, "folds": 2}  # many checks have separable classes, whose risk falls for long


@parametrize_with_checks(
    [
        BoostRegressor(mstop=20),
        BoostClassifier(mstop=20),
        BoostRegressor(method="likboost", mstop=20),
        BoostRegressor(options=SHORT_TUNING),
        BoostClassifier(options=SHORT_TUNING),
    ],
    expected_failed_checks=failures_of_tuning,
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or scikit-learn skips its check of array API dispatch
    check(estimator)


@pytest.mark.parametrize("method", ["gamboost", "glmboost", "likboost", "blackboost"])
def test_it_is_the_model_of_the_formula(method):
    with_enum = pl.from_pandas(X.astype({"race": str})).cast({"race": pl.Enum(X.race.cat.categories)})
    for frame, data in ((X, BIRTHWT), (with_enum, BIRTHWT.assign(race=BIRTHWT.race.cat.as_ordered()))):
        want = getattr(as_in_r, method)("bwt ~ lwt + race", data, family="poisson", mstop=20).fitted("response")
        estimator = BoostRegressor("~ lwt + race", method=method, family="poisson", mstop=20, nu=0.1)
        estimator.fit(frame, BIRTHWT.bwt)
        assert_allclose(estimator.predict(frame), want)
        assert estimator.feature_importances_[0] == 0 and estimator.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("family", [None, "adaexp", "multinomial", mb.Binomial(link="cloglog")])
def test_two_classes(family):
    y = np.where(BIRTHWT.bwt < 2900, "light", "heavy")
    estimator = BoostClassifier(family=family).fit(X, y)
    assert_array_equal(estimator.predict(X), estimator.classes_[estimator.predict_proba(X).argmax(axis=1)])
    assert_array_equal(estimator.predict(X) == "light", estimator.decision_function(X) > 0)
    assert estimator.score(X, y) > 0.6


def test_cross_val_score_agrees_with_cvrisk():
    folds, formula = KFold(3, shuffle=True, random_state=0), "bols(age) + bols(race)"
    scores = cross_val_score(
        BoostRegressor(formula, mstop=100, nu=0.1), X, BIRTHWT.bwt, cv=folds, scoring="neg_mean_squared_error"
    )
    assert_allclose(-scores, mb.cvrisk(as_in_r.gamboost(f"bwt ~ {formula}", BIRTHWT), folds).risk[100])


def test_a_search_over_a_pipeline_with_three_classes():
    pipeline = make_pipeline(StandardScaler(), BoostClassifier("bbs(x2) + bbs(x3)"))
    search = GridSearchCV(pipeline, {"boostclassifier__mstop": [0, 60]}, cv=3).fit(IRIS.iloc[:, :4], IRIS.Species)
    assert search.best_params_ == {"boostclassifier__mstop": 60} and search.best_score_ > 0.9


def test_a_first_fit_imports_nothing_optional_or_slow():
    script = (
        "import sys, mboost_py as mb; mb.gamboost('DEXfat ~ .', mb.datasets.load('bodyfat'))\n"
        "slow = {'sklearn', 'dask', 'polars', 'matplotlib', 'statsmodels', 'joblib', 'scipy.special'}\n"
        "print(*slow.intersection(sys.modules))"
    )
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip()


def test_ordered_classes_keep_their_order():
    grade = pd.cut(BIRTHWT.bwt, [0, 2500, 3300, 9000], labels=["light", "middling", "heavy"])
    estimator = BoostClassifier(family="propodds", mstop=100, nu=0.1).fit(X, grade)
    want = as_in_r.gamboost("grade ~ .", X.assign(grade=grade), family="propodds").fitted("response")
    assert_allclose(estimator.predict_proba(X), want[estimator.classes_])


def test_a_tree_credits_the_columns_that_it_splits():
    assert BoostRegressor(method="blackboost").fit(X, X.lwt).feature_importances_[1] > 0.99


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"formula": "bwt ~ age"}, "right-hand side"), ({"options": {"nu": 1}}, "cannot set 'nu'")],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        BoostRegressor(**arguments).fit(X, BIRTHWT.bwt)


@pytest.mark.parametrize(
    "arguments",
    [
        {"formula": "bols(age) + bols(y)"},
        {"formula": "bols(age) + bols(`y`)"},
        {"formula": "bols(age) + offset(y)"},
        {"formula": "bols(age, by = y) + bols(target)"},
        {"options": {"offset": "y"}},
        {"options": {"strata": "y"}},
    ],
)
def test_the_target_is_no_feature(arguments):
    with pytest.raises(ValueError, match="'y'"):
        BoostRegressor(**arguments).fit(X, BIRTHWT.bwt)


def test_a_y_of_the_users_own_is_not_the_target():
    want = BoostRegressor("bols(I(2 * lwt))").fit(X, BIRTHWT.bwt).predict(X)
    in_env = BoostRegressor("bols(I(y * lwt))", options={"env": {"y": 2}})
    assert_allclose(in_env.fit(X, BIRTHWT.bwt).predict(X), want)
    frame = X.assign(y=2 * X.lwt)
    assert_allclose(BoostRegressor("bols(y)").fit(frame, BIRTHWT.bwt).predict(frame), want)


@pytest.mark.parametrize("family", ["auc", mb.AUC, mb.Family(lambda y, f, w: 9 * y - f, lambda y, f: (9 * y - f) ** 2)])
def test_a_family_without_probabilities_has_no_predict_proba(family):
    y, estimator = BIRTHWT.bwt < 2900, BoostClassifier(family=family, mstop=20)
    assert not hasattr(estimator, "predict_proba") and hasattr(BoostClassifier(), "predict_proba")
    assert not hasattr(make_pipeline(estimator).fit(X, y), "predict_proba")
    assert_allclose(estimator.decision_function(X), estimator.model_.fitted("link"))


def test_a_random_state_is_taken_as_scikit_learn_takes_it(monkeypatch):
    def default_rng(seed, modern=np.random.default_rng):
        assert not isinstance(seed, np.random.RandomState)  # NumPy 1.26 refuses it
        return modern(seed)

    def risk(random_state):
        estimator = BoostRegressor(method="glmboost", mstop="cv", random_state=random_state)
        return estimator.fit(X, BIRTHWT.bwt).model_.cv.risk

    monkeypatch.setattr(np.random, "default_rng", default_rng)
    monkeypatch.setattr(np.random.mtrand, "_rand", np.random.RandomState(1))  # the global state
    state = np.random.RandomState(1)
    assert risk(state).equals(first := risk(None)) and not risk(state).equals(first)


@pytest.mark.parametrize("ordered", [True, False])
def test_classes_from_polars(ordered):
    grade = pd.cut(BIRTHWT.bwt, [0, 2500, 3300, 9000], labels=["light", "middling", "heavy"])
    y = pl.Series(list(grade), dtype=pl.Enum(list(grade.cat.categories)) if ordered else pl.Categorical)
    got, want = (
        BoostClassifier(family="propodds", mstop=5).fit(X, target).predict_proba(X)
        for target in (y, grade if ordered else list(grade))
    )
    assert_allclose(got, want)


def test_sample_weights_are_relative_unless_they_count_cases():
    w = 1 + np.arange(len(X)) % 3
    estimator = BoostRegressor(method="blackboost", mstop=9, nu=0.1)
    assert_allclose(*(estimator.fit(X, BIRTHWT.bwt, unit * w).predict(X) for unit in (365, 0.1)))
    x, y, n = np.array([[0], [0], [1], [1]]), np.array([0, 1, 0, 1]), np.array([70, 30, 20, 80])
    estimator = BoostClassifier(mstop=9, nu=0.1)
    with pytest.raises(mb.DataError, match="frequencies"):
        estimator.fit(x, y, n)
    repeated = estimator.fit(x.repeat(n, axis=0), y.repeat(n)).predict_proba(x)
    assert_allclose(estimator.set_params(options={"resample": "cases"}).fit(x, y, n).predict_proba(x), repeated)


@pytest.mark.parametrize("family", ["binomial", "adaexp", "multinomial", "propodds", mb.Binomial(link="probit")])
def test_decision_function_keeps_the_order_of_sure_rows(family):
    estimator = BoostClassifier(method="glmboost", family=family, mstop=30).fit(X[["lwt"]], BIRTHWT.bwt > 2900)
    assert (np.diff(estimator.decision_function(pd.DataFrame({"lwt": [-1e7, -1e6, -1e4, 1e4, 1e6, 1e7]}))) > 0).all()
    p = estimator.predict_proba(X[["lwt"]])
    assert_allclose(estimator.decision_function(X[["lwt"]]), np.log(p[:, 1] / p[:, 0]))


@pytest.mark.parametrize("settings", [{"method": "glmboost", "mstop": 30}, {"method": "autoboost"}])
def test_decision_function_of_several_classes(settings):
    x = IRIS[["Petal.Width"]]
    estimator = BoostClassifier(**settings).fit(x, IRIS.Species)
    assert_allclose(np.exp(estimator.decision_function(x)), estimator.predict_proba(x))
    if settings["method"] == "glmboost":
        far = estimator.decision_function(pd.DataFrame({"Petal.Width": [-20, -40, -60]}))
        assert (np.diff(far[:, 0]) > 0).all() and (np.diff(far[:, 1]) < 0).all()


@pytest.mark.parametrize("method", ["gamboost", "glmboost", "likboost", "blackboost"])
@pytest.mark.parametrize("kind", [object, "category"])
def test_a_level_that_training_lacks_contributes_nothing(method, kind):
    rows = X.assign(race=X.race.astype(object).mask(X.index == X.index[0], "rare").astype(kind))
    estimator = BoostRegressor(method=method, mstop=30).fit(rows[1:], BIRTHWT.bwt[1:])
    with pytest.warns(mb.BoostWarning, match="'rare' of 'race'"):
        assert_allclose(estimator.predict(rows), estimator.model_.predict(rows, unseen="zero"))


def test_one_sample_weight_for_all_rows():
    assert_allclose(*(BoostRegressor(mstop=5).fit(X, BIRTHWT.bwt, w).predict(X) for w in (None, 2.5)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_ordered_classes_in_a_frame_of_one_column():
    grade = pd.cut(BIRTHWT.bwt, [0, 2500, 3300, 9000], labels=["light", "middling", "heavy"])
    enum = pl.Series(list(grade), dtype=pl.Enum(list(grade.cat.categories)))
    estimator = BoostClassifier(family="propodds", mstop=5)
    want = estimator.fit(X, grade).predict_proba(X)
    for y in (grade.to_frame(), enum.to_frame()):
        assert_allclose(estimator.fit(X, y).predict_proba(X), want)


def test_the_tags_follow_the_family():
    for family, positive in {None: False, "huber": False, "poisson": True, "gammareg": True, "rcg": True}.items():
        assert get_tags(BoostRegressor(family=family)).target_tags.positive_only == positive
    for family, many in {None: True, "propodds": True, "binomial": False, "auc": False, "misspelt": True}.items():
        assert get_tags(BoostClassifier(family=family)).classifier_tags.multi_class == many
    with pytest.raises(ValueError, match="Only binary classification is supported"):
        BoostClassifier(family="adaexp").fit(IRIS.iloc[:, :4], IRIS.Species)
