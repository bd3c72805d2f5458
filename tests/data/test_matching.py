"""Values are matched by name or by kind, and never by a guess."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support import as_in_r

N = 60
RNG = np.random.default_rng(0)
M = pd.DataFrame(RNG.normal(size=(N, 3)), columns=["a", "b", "c"])
Y = M.to_numpy() @ [1.0, -2, 3] + RNG.normal(size=N)
U, INDEX = np.linspace(0, 1, 10), np.tile(np.arange(1, 11), 6)
DAYS = pd.Series(pd.date_range("2021-01-01", periods=N))
ZONED = DAYS.dt.tz_localize("Asia/Tokyo")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("term", ["bols(M)", "buser(M)", "bols(I(2 * M))"])
def test_the_columns_of_a_matrix_are_matched_by_name(frame, term, tmp_path):
    model = as_in_r.gamboost(f"y ~ {term}", {"y": Y, "M": frame(M)})
    model.save(tmp_path / "model")
    for one in (model, mb.load(tmp_path / "model")):
        for new in (frame(M.assign(d=1.0)[["c", "d", "a", "b"]]), M.to_numpy()):
            assert_allclose(one.predict({"M": new}), model.fitted())
        with pytest.raises(mb.DataError, match="'M' lacks the columns 'b'"):
            one.predict({"M": frame(M.rename(columns={"b": "B"}))})


def test_a_matrix_keeps_its_names_in_env_and_under_an_index():
    from_env = as_in_r.glmboost("y ~ M", {"y": Y}, env={"M": M})
    assert_allclose(from_env.predict({"M": M.iloc[:, ::-1]}), from_env.fitted())
    indexed = as_in_r.gamboost("y ~ bols(M, index = i)", {"y": Y, "M": M[:10], "i": INDEX})
    assert_allclose(indexed.predict({"M": M.iloc[:10, ::-1], "i": INDEX}), indexed.fitted())


def test_the_rows_of_a_matrix_are_not_matched_by_position():
    with pytest.raises(mb.DataError, match="different indexes"):
        as_in_r.glmboost("y ~ M", {"y": pd.Series(Y), "M": M[::-1]})


@pytest.mark.parametrize("learner", ["brad", "bkernel"])
def test_knots_are_matched_by_name(learner):
    def fitted(knots):
        return as_in_r.gamboost(f"y ~ {learner}(a, b, knots = k)", M.assign(y=Y), env={"k": knots}).fitted()

    assert_allclose(fitted(M[["b", "a"]][:12]), fitted(M[["a", "b"]][:12].to_numpy()))
    with pytest.raises(mb.DataError, match="knots lacks the columns 'a'"):
        fitted(M[["b", "c"]][:12])


def test_a_penalty_is_matched_by_name():
    K = pd.DataFrame(np.diag([1.0, 10, 100]), M.columns, M.columns)
    given = (K.to_numpy(), K.iloc[[1, 2, 0], ::-1], K.iloc[::-1, ::-1].reset_index(drop=True))
    fits = [as_in_r.gamboost("y ~ buser(M, K, df = 2)", {"y": Y, "M": M}, env={"K": K}).fitted() for K in given]
    assert_allclose(fits[1:], [fits[0]] * 2)


@pytest.mark.parametrize(
    ("terms", "data", "cause"),
    [
        ("bbs(u, by = z, index = i)", {"u": U, "z": Y}, "'u' has 10, 'z' has 60"),
        ("bols(u, z, index = i)", {"u": U, "z": Y[:12]}, "'u' has 10, 'z' has 12"),
        ("bols(u, z, index = i)", {"u": pd.Series(U), "z": pd.Series(U**2)[::-1]}, "different indexes"),
        ("bbs(u, index = i) + bols(u)", {"u": M.a}, "'u' is laid out in two ways"),
    ],
)
def test_the_variables_of_an_index_must_pair_up(terms, data, cause):
    with pytest.raises(mb.DataError, match=cause):
        as_in_r.gamboost(f"y ~ {terms}", {"y": Y, "i": INDEX, **data})


def test_an_indexed_variable_may_use_a_constant():
    model = as_in_r.gamboost("y ~ bols(I(u^k), index = i)", {"y": Y, "u": U, "i": INDEX}, env={"k": 2})
    assert_allclose(model.fitted(), as_in_r.gamboost("y ~ bols(u)", {"y": Y, "u": U[INDEX - 1] ** 2}).fitted())


@pytest.mark.parametrize(
    "term", ["mixed", "I(zoned - day)", "I(zoned > day + 1)", "pmin(zoned, day)", "bbs(zoned, knots = k)"]
)
def test_times_with_and_without_a_zone_do_not_meet(term):
    data = {"y": Y, "day": DAYS, "zoned": ZONED, "mixed": [*DAYS[:30], *ZONED[30:]]}
    with pytest.raises(mb.DataError, match="time zone"):
        as_in_r.gamboost(f"y ~ {term}", data, env={"k": DAYS[[20, 40]]})


def test_durations_from_both_kinds_of_date_may_meet():
    data = {"y": Y, "day": DAYS, "zoned": ZONED}
    model = as_in_r.glmboost("y ~ I((zoned - min(zoned)) + (day - min(day)))", data)
    assert_allclose(model.fitted(), as_in_r.glmboost("y ~ x", {"y": Y, "x": 2 * np.arange(N)}).fitted())


def test_the_times_of_curves_are_of_the_kind_of_the_response():
    data = {"end": ZONED, "start": ZONED - pd.to_timedelta(INDEX, "D"), "e": Y > -2, "x": M.a}
    dated, lasting, yearly = (
        as_in_r.glmboost(f"Surv({time}, e) ~ x", data, family="coxph")
        for time in ("end", "end - start", "(end - start) / 365")
    )
    new, moments, days = {"x": [0.0]}, ZONED[[5, 9]], pd.to_timedelta([2, 5], "D")
    assert_allclose(dated.survival(new, times=moments), dated.survival(new, times=moments.dt.tz_convert("UTC")))
    assert_allclose(lasting.survival(new, times=days), lasting.survival(new, times=[2, 5]))
    for model, times, cause in (
        (dated, DAYS[[5, 9]], "without a time zone"),
        (lasting, moments, "Give durations"),
        (yearly, days, "plain numbers"),
    ):
        with pytest.raises(mb.DataError, match=cause):
            model.survival(new, times=times)


@pytest.mark.parametrize(
    "term",
    [
        "factor(t)",
        "t + ordered(t)",
        "factor(t, levels = seq(-0.3, 0.7, by = 0.1))",
        "C(t, levels = seq(-0.3, 0.7, by = 0.1))",
        "C(t)",
        "t + C(t)",
        "interaction(t, g)",
        "relevel(t, '0.3')",
    ],
)
def test_floats_that_only_rounding_parts_are_one_level(term, tmp_path):
    clean = pd.DataFrame({"y": Y, "t": np.tile([0, 0.1, 0.3, 0.3, 0.7, 0, 0.1, 0.3, 0.6, 0.7], 6), "g": Y > 0})
    noisy = clean.assign(t=np.tile([0, 0.1, 0.3, 0.1 + 0.2, 0.7, 0.1 + 0.2 - 0.3, 10.1 - 10, 0.3, 6 * 0.1, 0.7], 6))
    want, got = (as_in_r.glmboost(f"y ~ {term}", data) for data in (clean, noisy))
    assert got.nobs == want.nobs == N
    assert_allclose(got.fitted(), want.fitted())
    assert_allclose(want.predict(noisy), want.fitted())
    got.save(tmp_path / "model")
    for data in (clean, noisy):
        assert_allclose(mb.load(tmp_path / "model").predict(data), want.fitted())


@pytest.mark.parametrize("term", ["factor(t)", "t + C(t)"])
def test_rounded_floats_are_one_level_across_partitions(term):
    import dask.dataframe as dd

    data = pd.DataFrame({"y": Y, "t": np.repeat([0.3, 0.5, 0.7, 0.1 + 0.2], 15)})
    got, want = (as_in_r.glmboost(f"y ~ {term}", one) for one in (dd.from_pandas(data, 4), data.round({"t": 1})))
    assert_allclose(got.predict(data), want.fitted())


def test_small_and_close_floats_stay_apart():
    t = np.tile([0, 1e-20, 1e-12, 1, 1 + 1e-12, 1 / 3], 10)
    assert len(as_in_r.glmboost("y ~ factor(t)", {"y": Y, "t": t}).terms) == 6


def test_strata_that_only_rounding_parts_are_one():
    data = pd.DataFrame({"time": np.exp(Y / 4), "x": M.a, "t": np.tile([0.3, 0.1 + 0.2, 0.5], 20)})
    got, want = (
        as_in_r.glmboost("Surv(time) ~ x + strata(t)", d, family="coxph") for d in (data, data.round({"t": 1}))
    )
    assert_allclose(got.survival(data.round({"t": 1}), times=[1]), want.survival(data, times=[1]))


@pytest.mark.parametrize(
    ("term", "values"), [("I(g %in% 'a')", ["a", "b", None]), ("I(!(g %in% c(2, 3)))", [1, 2, 3, 1, 2, 2])]
)
def test_membership_is_the_indicator_of_the_set(term, values):
    data = pd.DataFrame({"y": Y, "g": values * (N // len(values))})
    plain = data.assign(g=data.g.isin(["a", 1]))
    model = as_in_r.glmboost(f"y ~ {term}", data)
    assert model.nobs == N
    assert_allclose([model.fitted(), model.predict(data)], [as_in_r.glmboost("y ~ g", plain).fitted()] * 2)


def test_membership_keeps_only_its_own_gaps():
    data = pd.DataFrame({"y": Y, "g": [1, 2, None] * 20, "x": M.a.mask(M.index < 2)})
    with pytest.warns(mb.BoostWarning, match=r"Dropped 2 of 60 rows for missing values in 'x' \(2\)\."):
        as_in_r.glmboost("y ~ I((g %in% 1) * x)", data)


def test_partitions_do_not_drop_the_rows_that_membership_keeps():
    import dask.dataframe as dd

    data = pd.DataFrame({"y": Y, "g": ["a", "b", None] * 20})
    model = as_in_r.glmboost("y ~ I(g %in% 'a')", data)
    assert model.score(dd.from_pandas(data, 2))["rmse"] == pytest.approx(model.score(data)["rmse"])
    with pytest.raises(mb.FormulaError, match="keeps the rows that lack 'g'"):
        as_in_r.glmboost("y ~ I(g %in% 'a')", dd.from_pandas(data, 2))


@pytest.mark.parametrize("terms", ["bbs(a) + bbs(b)", "bspatial(a, b, knots = 3)"])
@pytest.mark.parametrize("copies", [1, 20_000])
def test_the_warning_of_extrapolation_counts_each_row_once(terms, copies):
    model = as_in_r.gamboost(f"y ~ {terms}", M.assign(y=Y))
    new = {"a": np.tile([9, 9, 0, 0, np.nan], copies), "b": np.tile([9, 0, -9, 0, 0], copies)}
    with pytest.warns(mb.BoostWarning, match=f"in {3 * copies} of {5 * copies} rows"):
        model.predict(new)


def test_a_kept_gap_is_no_extrapolation():
    model = as_in_r.gamboost("y ~ bbs(a)", {"y": Y, "a": M.a.mask(M.index < 9)}, na_action="keep")
    with pytest.warns(mb.BoostWarning, match="in 2 of 5 rows"):
        model.predict({"a": [np.nan, 9, np.nan, 0, -9]})
