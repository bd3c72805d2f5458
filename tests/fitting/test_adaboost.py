import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold

import mboost_py as mb
from support import as_in_r
from support.classes import noisy_classes

DATA = noisy_classes(3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a + offset(b)", {}, r"cannot use offset\(\)"),
        ("y ~ a + strata(b)", {}, r"cannot use strata\(\)"),
        ("y ~ bbs(a)", {}, r"adaboost takes plain variables. For bbs\(a\)"),
        ("y ~ 1", {}, "nothing to select"),
        ("a ~ b", {}, "adaboost"),
        ("y ~ a", {"nu": "auto"}, "nu must"),
        ("y ~ a", {"max_depth": 0}, "max_depth must"),
        ("y ~ a", {"weights": DATA.y == 1}, "two classes"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(ValueError, match=message):
        as_in_r.adaboost(formula, DATA, **options)


def test_any_two_numbers_are_classes():
    assert as_in_r.adaboost("y ~ x", {"x": [1, 2], "y": [0.5, 1.5]}).classes == [0.5, 1.5]


def test_weights_count_rows_and_a_class_without_weight_is_absent():
    w = np.random.default_rng(0).integers(3, size=300) * (DATA.y > 0)
    weighted = as_in_r.adaboost("y ~ .", DATA, weights=w, mstop=20)
    repeated = as_in_r.adaboost("y ~ .", DATA.loc[DATA.index.repeat(w)], mstop=20)
    pd.testing.assert_frame_equal(weighted.predict(DATA, "response"), repeated.predict(DATA, "response"))
    pd.testing.assert_frame_equal(weighted.margin_distribution(steps=1), repeated.margin_distribution(steps=1))
    assert (weighted.margins()[DATA.y == 0] < 0).all()


def test_factors_dates_booleans_and_expressions_are_columns():
    g, days = pd.cut(DATA.a, 3, labels=list("uvw")), (DATA.b * 100).round()
    data = DATA.assign(g=g, day=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), flag=DATA.c > 0)
    model = as_in_r.adaboost("y ~ g + day + flag + I(d^2)", data, max_depth=2, mstop=20)
    plain = pd.get_dummies(g, dtype=float).assign(day=days, no=1.0 - data.flag, yes=1.0 * data.flag, d=DATA.d**2)
    other = as_in_r.adaboost("y ~ .", plain.assign(y=DATA.y), max_depth=2, mstop=20)
    assert model.terms[:6] == ["g[u]", "g[v]", "g[w]", "day", "flag[False]", "flag[True]"]
    pd.testing.assert_frame_equal(model.predict(data, "link"), other.fitted("link"))
    assert model.varimp("variable").loc["g", "alpha"] == pytest.approx(model.varimp()["alpha"].iloc[:3].sum())


def test_cvrisk_is_the_held_out_error_of_refits():
    model = as_in_r.adaboost("y ~ .", DATA, mstop=30)
    folds = mb.cv(model, B=3)
    for w, risk in zip(folds.T, mb.cvrisk(model, folds).risk.to_numpy(), strict=True):
        np.testing.assert_allclose(risk, as_in_r.adaboost("y ~ .", DATA, mstop=30, weights=w).error_path(DATA[w == 0]))


def test_a_fold_that_ends_early_keeps_its_last_value():
    model = as_in_r.adaboost("y ~ x", {"x": range(6), "y": [0, 0, 1, 1, 1, 0]}, mstop=4)
    assert mb.cvrisk(model, np.array([[0, 1, 1, 0, 0, 0]]).T).risk.iloc[0].tolist() == [0.5, 0.25, 0.25, 0.25, 0.25]


def test_tuning_and_patience_stop_at_the_minimum():
    tuned = as_in_r.adaboost("y ~ .", DATA, mstop="cv", folds=StratifiedKFold(3))
    assert tuned.mstop == tuned.cv.mstop > 0 and tuned[1].cv is tuned.cv
    held = DATA.index % 3 == 0
    model = as_in_r.adaboost("y ~ .", DATA, oobweights=held, patience=10)
    longer = model[model.mstop + 10]
    assert model.mstop == longer.oob_risk.argmin() > 0
    np.testing.assert_allclose(longer.oob_risk / held.sum(), longer.error_path(DATA[held]))
