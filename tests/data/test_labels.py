"""A label stays itself: however long it is, in whatever type it returns, and whether or not its neighbours occur."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mboost_py as mb
from support import as_in_r

K = np.arange(200) % 100
Y = np.sin(K) + np.cos(np.arange(200)) / 10
IDS = 10**17 + K


def random(x, term="x"):
    return as_in_r.gamboost(f"y ~ brandom({term})", {"x": x, "y": Y, "g": K % 2}, mstop=5)


@pytest.mark.parametrize("term", ["factor(x)", "as.factor(x)", "C(x)", "interaction(x, g)", "relevel(x, 2)"])
def test_long_ids_stay_apart(term):
    model = random(IDS, term)
    assert_allclose(model.predict({"x": IDS, "g": K % 2}), random(K, term).fitted())
    assert model.partial_effect("x")["x"].unique().tolist() == IDS[:100].tolist()


@pytest.mark.parametrize("ids", [IDS, -IDS, IDS.tolist(), pd.DataFrame({"id": IDS}), "id"], ids=range(5))
def test_long_ids_stay_apart_in_resampling(ids):
    model = as_in_r.glmboost("y ~ k", {"y": Y, "k": K, "id": IDS})
    folds = np.asarray(mb.cv(model, "kfold", 100, groups=ids, seed=1))
    assert_array_equal(folds.sum(axis=0), 198)
    assert_array_equal(folds[:100], folds[100:])


def test_long_amounts_are_numbers():
    stamps = 1_600_000_000 * 10**9 + K * 10**15 + 1
    formula = "y ~ bbs(x) + bols(I(x > 1.65e18)) + bols(as.numeric(x))"
    model = as_in_r.gamboost(formula, {"x": stamps, "y": Y}, weights=stamps)
    twin = as_in_r.gamboost(formula, {"x": stamps * 1.0, "y": Y}, weights=stamps * 1.0)
    assert_array_equal(model.predict({"x": stamps}), twin.predict({"x": stamps * 1.0}))


def test_rounding_that_merges_values_is_pointed_out():
    with pytest.warns(mb.BoostWarning, match=r"100 different values of 'x'.*to 7.*factor\(x\)"):
        as_in_r.glmboost("y ~ x", {"x": IDS, "y": Y})
    with pytest.warns(mb.BoostWarning, match="labels in 'x' are floats"):
        random(IDS * 1.0, "factor(x)")
    with pytest.warns(mb.BoostWarning, match="labels in groups are floats"):
        mb.cv(200, "kfold", 2, groups=IDS * 1.0)


PADDED = [f"{k:03}" for k in K]
DAYS = pd.Series(pd.to_datetime(K, unit="D"))
SAME = {
    "padded text, number": (PADDED, K),
    "padded text, float": (PADDED, K * 1.0),
    "number, padded text": (K, PADDED),
    "number, category": (K, pd.Categorical(K)),
    "text of floats, number": ((K * 1.0).astype(str), K),
    "double, single": (K / 7, np.float32(K / 7)),
    "single, double": (np.float32(K / 7), K / 7),
    "double, half": (K / 10, np.float16(K / 10)),
    "text, single": ((K / 10).astype(str), np.float32(K / 10)),
    "long, text": (IDS, IDS.astype(str)),
    "text, long": (IDS.astype(str), IDS),
    "text, date": (DAYS.astype(str), DAYS),
    "category, date": (DAYS.astype("category"), DAYS.dt.date),
    "category of dates, text": (DAYS.astype("category"), DAYS.astype(str)),
    "truth, text": (K > 50, np.where(K > 50, "TRUE", "FALSE")),
    "category, truth": (pd.Categorical(1 * (K > 50)), K > 50),
}


@pytest.mark.parametrize("term", ["brandom(factor(x), df = 1)", "brandom(C(x), df = 1)", "bols(factor(x))"])
@pytest.mark.parametrize("case", SAME)
def test_the_same_label_in_another_type_is_matched(case, term):
    trained, new = SAME[case]
    model = as_in_r.gamboost(f"y ~ {term}", {"x": trained, "y": Y}, mstop=2)
    assert_allclose(model.predict({"x": new}), model.fitted())


@pytest.mark.parametrize(
    ("trained", "other"), [(PADDED, "01"), (K / 7, 1 / 7 + 1e-12), (2**24 + 1 + 4 * K, 2**24), (IDS, 10**17 - 1)]
)
def test_another_label_is_not_matched(trained, other):
    model = random(trained, "factor(x)")
    assert_allclose(model.predict({"x": [trained[0], other]}), [model.fitted()[0], model.start])


def test_a_number_that_two_labels_spell_is_refused():
    with pytest.raises(mb.DataError, match="1 may be any of '001', '01'"):
        random(["01", *PADDED[1:]]).predict({"x": [1]})


@pytest.mark.parametrize(
    "term", ["brandom(x)", "brandom(x, by = k)", "brandom(x) %X% bols(k, df = 1)", "brandom(x) %+% bols(k, df = 1)"]
)
def test_a_random_effect_warns_if_no_level_matches(term):
    model = as_in_r.gamboost(f"y ~ {term}", {"x": PADDED, "k": np.arange(200), "y": Y}, mstop=2)
    new = {"x": ["id1", "id2"], "k": [1, 2]}
    with pytest.warns(mb.BoostWarning, match="No level of 'x'.*'id1'.*'000'"):
        assert_allclose(model.predict(new), model.predict(new, unseen="zero"))


def test_a_random_effect_warns_of_a_near_miss():
    with pytest.warns(mb.BoostWarning, match="'0 02' of 'x' is not quite the '002'"):
        random(PADDED).predict({"x": ["001", "0 02"]})


RANK = np.array([1, 3, 4])[K % 3]
GRADES = ["low", "mid", "high", "top"]
GRADED = pd.DataFrame({"o": pd.Categorical.from_codes(RANK - 1, GRADES, ordered=True), "y": Y + RANK})


@pytest.mark.parametrize(
    ("term", "of_rank"),
    [("as.numeric(o)", lambda r: r), ("as.integer(o)", lambda r: r), ("I(1 * (o >= 'mid'))", lambda r: 1 * (r >= 2))],
)
def test_an_unused_level_keeps_its_rank_in_expressions(term, of_rank, tmp_path):
    as_in_r.gamboost(f"y ~ bols({term})", GRADED, mstop=1, nu=1).save(tmp_path / "model", data=True)
    model = mb.load(tmp_path / "model")
    line = np.polyfit(of_rank(RANK), GRADED.y, 1)
    assert_allclose(model.predict({"o": GRADES}), np.polyval(line, of_rank(np.arange(1, 5))))
    assert model.partial_effect("o")["o"].tolist() == ["low", "high", "top"]


def test_an_unused_level_is_still_no_column():
    model = as_in_r.gamboost("y ~ bols(o) + bols(as.numeric(o))", GRADED)
    with pytest.raises(mb.DataError, match="not seen: 'mid'"):
        model.predict({"o": ["mid"]})


def test_a_factor_with_gaps_has_effects():
    model = as_in_r.gamboost("y ~ bols(is.na(x))", {"x": [None if k < 30 else "ab"[k % 2] for k in K], "y": Y})
    assert_allclose(model.partial_effect("x")["effect"], model.fitted()[50] - model.start)
