"""A column whose type a database has changed is read as in training, by `predict` and by every export."""

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from mboost_py.data.text import MARKER_SIGNS, MARKER_WORDS
from support import as_in_r
from support.databases import DIALECTS
from support.exports import assert_same, by_scorer, in_onnx

RNG = np.random.default_rng(0)
ANSWER = np.arange(80) % 2
Y = 3 * ANSWER + RNG.normal(size=80)
WORDS = [("No", "Yes"), ("N", "y"), ("FALSE", "TRUE"), ("f", "t"), (False, True)]


@pytest.mark.parametrize("trained", WORDS)
@pytest.mark.parametrize("fit", [as_in_r.glmboost, mb.autoboost])
def test_booleans_and_words_for_yes_and_no_are_the_same_levels(databases, fit, trained):
    model = fit("y ~ paid", {"y": Y, "paid": np.array(trained)[ANSWER]})
    expected = model.predict({"paid": list(trained)}).to_frame()
    assert np.diff(expected["y"]) > 2
    for given in [*WORDS, (0, 1), (0.0, 1.0), ("0", "1"), (" no", "YES ")]:
        rows = pd.DataFrame({"paid": given})
        found = {"predict": model.predict(rows).to_frame(), "scorer": by_scorer(model.scorer(), rows)}
        found |= {name: databases[name].run(model.to_sql("data", dialect=name), rows) for name in DIALECTS}
        if isinstance(trained[0], str):  # or else the input is of doubles
            found["ONNX"] = in_onnx(model.to_onnx(), rows.astype(str))
        for name, table in found.items():
            assert_same(table, expected, f"{name} of {given}")


def test_a_boolean_is_compared_and_scored_as_the_word_it_stands_for():
    words = pd.DataFrame({"y": np.where(Y > 1, "yes", "no"), "paid": np.where(ANSWER, "Yes", "No")})
    model = as_in_r.glmboost("y ~ I(paid %in% c('Yes', 'False', 'partly'))", words, family="binomial")
    booleans = pd.DataFrame({"y": Y > 1, "paid": ANSWER == 1})
    pd.testing.assert_series_equal(model.score(booleans), model.score(words))
    assert_same(by_scorer(model.scorer("link"), booleans), model.predict(words).to_frame())


@pytest.mark.parametrize("levels", [("F", "M"), ("N", "T"), ("N", "Y", "Z")])
def test_other_letters_are_no_booleans(levels):
    model = as_in_r.glmboost("y ~ code", {"y": Y, "code": np.resize(levels, len(Y))})
    with pytest.raises(mb.DataError, match="not seen: 'False'"):
        model.predict({"code": [False]})
    assert np.isnan(model.scorer()({"code": False}))


def test_autoboost_warns_of_a_factor_without_any_known_level():
    model = mb.autoboost("y ~ plan", {"y": Y, "plan": np.where(ANSWER, "gold", "basic")})
    with pytest.warns(mb.BoostWarning, match=r"No level of 'plan' \('1', '2'\) .* \('basic', 'gold'\)") as caught:
        recoded = model.predict({"plan": [1, 2, None]})
    assert len(caught) == 1
    np.testing.assert_allclose(recoded, Y.mean())
    model.predict({"plan": [1, 2]}, unseen="zero")
    for plans in (["new"], ["new", "gold"], [None, None], ["gold", *["new"] * 70_000]):
        model.predict({"plan": plans})


@pytest.mark.parametrize(
    ("x", "readable", "unreadable"),
    [
        (Y, " 2.5 ", ["16.29%", "16,100", "many"]),
        (pd.to_datetime(Y, unit="D"), "1970-01-03", ["03/01/1970", "1970-13-45", "soon"]),
    ],
)
def test_sqlite_gives_null_for_text_that_predict_cannot_read(databases, x, readable, unreadable):
    model = as_in_r.gamboost("y ~ bols(x)", {"y": Y, "x": pd.Series(x).mask(ANSWER == 1)}, na_action="keep")
    gaps = [None, "", " ", *MARKER_SIGNS, "--", *map(str.upper, MARKER_WORDS)]
    rows = pd.DataFrame({"x": [readable, *gaps, *unreadable]})
    expected = model.predict(rows[: -len(unreadable)])
    assert expected.notna().all()
    for text in unreadable:
        with pytest.raises(mb.DataError):
            model.predict({"x": [text]})
    assert_same(databases["sqlite"].run(model.to_sql("data"), rows), expected.reindex(rows.index).to_frame())


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_that_is_no_boolean_is_no_gap(databases, dialect):
    model = as_in_r.gamboost("y ~ bols(on)", {"y": Y, "on": np.resize([True, False, None], len(Y))}, na_action="keep")
    rows = pd.DataFrame({"on": ["yes", None, "n/a", "\\N", "maybe", "2"]})
    found = databases[dialect].run(model.to_sql("data", dialect=dialect), rows)
    assert_same(found, model.predict(rows[:4]).reindex(rows.index).to_frame())
