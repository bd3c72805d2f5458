from functools import partial

import numpy as np
import pandas as pd
import pytest
from statsmodels.genmod.families import Tweedie

import mboost_py as mb
from support import as_in_r
from support.families import each_family, simulated
from support.learners import each_learner, frame

DATA = frame()
TERMS = "bbs(x) + bbs(x, by = g, df = 6) + bols(g) + bols(z, by = v)"
COX = as_in_r.likboost("Surv(time, event) ~ bbs(x) + g", DATA, family=mb.CoxPH())


def assert_explains(model, new):
    table = model.explain(new)
    total = table.sum(axis=1) if table.columns.nlevels == 1 else table.T.groupby(level=0, sort=False).sum().T
    np.testing.assert_allclose(total, model.predict(new), atol=1e-9)
    shares = model.explain().drop(columns="base", level=None if table.columns.nlevels == 1 else 1)
    np.testing.assert_allclose(np.average(shares, 0, model.weights), 0, atol=1e-9)


def rated_and_predicted(model, row, **arguments):
    at = {name: [row[name].iloc[0]] for name in model.effects_table().columns.intersection(row.columns)}
    table = model.effects_table(at, **arguments)
    effects = np.log(table.effect) if table.scale[0] != "link" else table.effect
    by = [table[name] for name in ("class", "cause") if name in table]
    total = effects.groupby(by, observed=True).sum() if by else effects.sum()
    return np.ravel(total), model.predict(row).to_numpy().ravel()


@each_family
def test_every_family_adds_up(case):
    model = case.fit(DATA, TERMS, weights=case.weights())
    assert_explains(model, DATA[:9])
    (first, one), (second, other) = (rated_and_predicted(model, DATA[k : k + 1]) for k in (3, 4))
    np.testing.assert_allclose(first - second, one - other, atol=1e-9)
    np.testing.assert_allclose(*rated_and_predicted(model, DATA[3:4], reference=False), atol=1e-9)
    if not case.response.startswith("Surv") and case.name != "AUC":
        np.testing.assert_allclose(first, one, atol=1e-9)


@each_learner
def test_every_learner_adds_up(case):
    model = case.fit()
    assert_explains(model, DATA[:9])
    if case.term.startswith(("btree(x, g, dose", "bsignal")):
        with pytest.raises(ValueError, match="joins . variables"):
            model.effects_table()
    else:
        np.testing.assert_allclose(*rated_and_predicted(model, DATA[3:4]), atol=1e-9)


MODELS = {
    "glmboost": lambda: as_in_r.glmboost("count ~ x * g + offset(log(v))", DATA, family=mb.Poisson(), mandatory="x"),
    "likboost": lambda: as_in_r.likboost("binary ~ bbs(x) + g", DATA, family=mb.Binomial()),
    "blackboost": lambda: as_in_r.blackboost("real ~ x + g", DATA),
    "autoboost": lambda: mb.autoboost("real ~ x + g", DATA, interactions=["x:g"]),
    "gamboostLSS": lambda: as_in_r.gamboostLSS("real ~ bbs(x) + bols(g)", DATA),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_adds_up_also_without_its_rows(name, tmp_path):
    model = MODELS[name]()
    assert_explains(model, DATA[:9])
    model.save(tmp_path / "model")
    loaded = mb.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.explain(DATA[:9]), model.explain(DATA[:9]))
    assert loaded.plot_explanation(DATA.iloc[3]).axes[0].patches
    np.testing.assert_allclose(
        *rated_and_predicted(loaded.parameter("sigma") if name == "gamboostLSS" else loaded, DATA[3:4].assign(v=1.0)),
        atol=1e-9,
    )


def test_votes_add_up():
    model = as_in_r.adaboost("label ~ x + z", DATA, mstop=8)
    votes = model.explain(DATA).T.groupby(level=0, sort=False).sum().T
    np.testing.assert_allclose(votes.sum(axis=1), model.alpha.sum())
    assert votes.idxmax(axis=1).tolist() == model.predict(DATA, "class").tolist()


def test_the_table_counts_rows_and_exposure():
    table = MODELS["glmboost"]().effects_table().set_index(["term", "level"])
    np.testing.assert_allclose(
        table.groupby("term")[["rows", "exposure"]].sum(), [[120, DATA.v.sum()]] * len(table.index.unique(0))
    )
    assert set(table.scale) == {"rate ratio"}


WEIGHTED = DATA.assign(w=np.arange(120) % 4)


@pytest.mark.parametrize(
    ("formula", "options", "rows", "exposure"),
    [
        ("count ~ g", {"family": "poisson", "weights": "v"}, "1", "v"),
        ("count ~ g + offset(log(v))", {"family": "poisson", "weights": "w"}, "w > 0", "w * v"),
        ("count ~ g + offset(log(v))", {"family": "poisson", "weights": "w", "resample": "cases"}, "w", "w * v"),
        ("amount ~ g + offset(log(v))", {"family": Tweedie(var_power=1.5)}, "1", "v"),
        ("amount ~ g + offset(log(v))", {"family": mb.GammaReg()}, "1", "v"),
        ("real ~ g + offset(v)", {"weights": "w"}, "w > 0", "w"),
        ("real ~ g + offset(v)", {}, "1", None),
        ("count ~ g", {"family": "poisson"}, "1", None),
    ],
)
def test_rows_are_counted_and_weights_are_exposure(formula, options, rows, exposure):
    table = mb.gamboost(formula, WEIGHTED, mstop=5, **options).effects_table()[1:]
    sums = WEIGHTED.eval(f"n = {rows}\ne = {exposure or 0}").groupby("g", observed=True)[["n", "e"]].sum()
    assert table.rows.tolist() == sums.n.tolist() and ("exposure" in table) == bool(exposure)
    if exposure:
        np.testing.assert_allclose(table.exposure, sums.e)


def test_a_parameter_with_a_log_link_has_the_exposure_of_its_offset():
    model = as_in_r.gamboostLSS("count ~ g", DATA, family=mb.NBinomialLSS(), offset={"mu": np.log(DATA.v)}, mstop=5)
    assert model.parameter("mu").effects_table().exposure[0] == pytest.approx(DATA.v.sum())


def test_the_table_has_gaps_and_counts_levels_exactly():
    data = DATA.assign(x=DATA.x.mask(DATA.index < 20), site=DATA.site.mask(DATA.index > 109), k=np.arange(120) % 4)
    model = mb.autoboost("real ~ x + site", data, interactions=0)
    table = model.effects_table().set_index(["term", "level"])
    assert table.rows["x", "missing"] == 20 and table.rows["site", "missing"] == 10
    total = table.effect["base", ""] + table.effect["x", "missing"] + table.effect["site", "missing"]
    assert total == pytest.approx(model.predict({"x": [np.nan], "site": [None]})[0])
    assert as_in_r.gamboost("real ~ factor(k)", data).effects_table({"k": [1, 2]}).rows.tolist() == [120, 30, 30]


KINDS = pd.Series(np.repeat(["a", "b", "c"], [6, 84, 30]))


@pytest.mark.parametrize(
    ("term", "kind", "weights", "reference"),
    [
        ("kind", KINDS, None, "b"),
        ("kind", KINDS.astype("category"), None, "b"),
        ("kind", KINDS, np.where(KINDS == "c", 3, 1), "c"),
        ("kind", pd.Categorical(KINDS, ordered=True), None, "a"),
        ("kind", KINDS != "a", None, False),
        ("bols(kind)", KINDS, None, "a"),
    ],
    ids=["text", "category", "weighted", "ordered", "logical", "written out"],
)
def test_autoboost_sets_a_factor_against_its_most_frequent_level(term, kind, weights, reference, tmp_path):
    data = pd.DataFrame({"kind": kind, "y": DATA.real + KINDS.map({"a": 9, "b": 0, "c": 4})})
    model = mb.autoboost(f"y ~ {term}", data, weights=weights)
    model.save(tmp_path / "model")
    for each in (model, mb.load(tmp_path / "model")):
        table, effects = each.effects_table(), each.partial_effect("kind", reference=True)
        assert table.kind[table.effect == 0].tolist() == effects.kind[effects.effect == 0].tolist() == [reference]
        assert table.effect[0] == pytest.approx(model.predict(data[data.kind == reference]).iloc[0])


def test_a_ratio_is_a_contrast_and_exactly_1_at_the_reference():
    table = COX.partial_effect("x", reference={"x": 0.123}, scale="ratio").set_index("x")
    assert table.effect[0.123] == 1
    ends = COX.predict({"x": [0.123, table.index[0]], "g": ["a", "a"]}, "response")
    assert table.effect.iloc[0] == pytest.approx(ends[1] / ends[0])
    assert COX.partial_effect("x", reference=True).set_index("x").effect[DATA.x.median()] == 0
    assert COX.partial_effect("g", scale="ratio").effect[0] == 1
    logistic = MODELS["likboost"]()
    assert list(logistic.partial_effect("x")) == ["x", "effect"]
    bands = mb.confint(logistic, B=4, B_mstop=0, n_jobs=1).partial_effect("x", reference={"x": 0.5}, scale="ratio")
    assert bands.set_index("x").loc[0.5].tolist() == [1, 1, 1]
    ax = COX.plot_effects("x", scale="ratio").axes[0]
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "hazard ratio")
    np.testing.assert_allclose(ax.lines[0].get_ydata(), COX.partial_effect("x", scale="ratio").effect)


@pytest.mark.parametrize(
    ("reference", "message"),
    [({"g": "d"}, "'d', which is not a level of 'g'"), ({"xx": 1}, "not a variable"), ({"x": np.nan}, "no value")],
)
def test_a_bad_reference_is_named(reference, message):
    with pytest.raises(ValueError, match=message):
        COX.effects_table(reference=reference)


def test_no_ratio_without_a_log():
    with pytest.raises(ValueError, match="not logs of ratios"):
        MODELS["blackboost"]().plot_effects(scale="ratio")


def test_curves_by_a_factor_differ_as_the_predictions_do():
    d = simulated(400).assign(y=lambda d: d.real + 2 * (d.g == "c") - 3 * d.x * (d.g == "b"))
    model = as_in_r.gamboost("y ~ bbs(x) + bbs(x, by = g, center = TRUE, df = 2) + bols(g)", d, mstop=300)
    lines = [line for line in model.plot_effects("x").axes[0].lines if line.get_gid() == "effect"]
    for line, level in zip(lines, "abc", strict=True):
        x, y = line.get_data()
        np.testing.assert_allclose(y + model.start, model.predict({"x": x, "g": [level] * len(x)}))


def test_a_log_gets_a_log_axis_and_paths_can_be_standardised():
    model = as_in_r.glmboost("real ~ log(amount) + x", DATA)
    assert [ax.get_xscale() for ax in model.plot_effects().axes] == ["log", "linear"]
    ends = sorted(
        line.get_ydata()[-1] for line in model.plot_path(standardize=True).axes[0].lines if line.get_gid() == "path"
    )
    np.testing.assert_allclose(ends, sorted(model.coef()[1:] * [np.log(DATA.amount).std(ddof=0), DATA.x.std(ddof=0)]))


def policies():
    rng = np.random.default_rng(0)
    x, z, years = rng.lognormal(1, 0.6, 600), rng.uniform(1, 2, 600), rng.uniform(0.5, 2, 600)
    claims = rng.poisson(years * np.sqrt(x))
    return pd.DataFrame({"x": x, "z": z, "g": rng.choice(["a", "b"], 600), "years": years, "n": claims})


POLICIES, BREAKS = policies(), [0, 0.8, 1, 3, 3.1, 9, 99]
CUT = "cut(x, c(0, 0.8, 1, 3, 3.1, 9, 99))"
BANDS = {
    CUT: lambda d: [pd.cut(d.x, BREAKS)],
    f"{CUT}:g": lambda d: [pd.cut(d.x, BREAKS), d.g],
    "cut(log(x), c(-9, 0, 2, 9), labels = FALSE)": lambda d: [pd.cut(np.log(d.x), [-9, 0, 2, 9])],
    "cut(x / z, c(0, 1, 2, 99))": lambda d: [pd.cut(d.x / d.z, [0, 1, 2, 99])],
    "I(x > 9)": lambda d: [d.x > 9],
    'I(x > 3 & g == "a")': lambda d: [(d.x > 3) & (d.g == "a")],
    "floor(x / 5)": lambda d: [d.x // 5],
    "factor(round(z * 3))": lambda d: [(d.z * 3).round()],
}


def rates(terms, method=as_in_r.glmboost, data=POLICIES, **arguments):
    return method(f"n ~ {terms} + offset(log(years))", data, family="poisson", **arguments)


def assert_lists_bands(model, data, bands):
    table = model.effects_table()
    block = table[table.term == table.term.iloc[-1]]
    truth = data.assign(rate=model.predict(data, "response") / data.years).groupby(bands, observed=True, dropna=False)
    assert block.level.is_unique and block.rows[block.rows > 0].tolist() == truth.size().tolist()
    np.testing.assert_allclose(block.exposure[block.rows > 0], truth.years.sum())
    np.testing.assert_allclose(table.effect[0] * block.effect[block.rows > 0], truth.rate.mean())


@pytest.mark.parametrize("term", BANDS)
def test_an_expression_has_a_row_for_each_band(term):
    assert_lists_bands(rates(term), POLICIES, BANDS[term](POLICIES))


@pytest.mark.parametrize("method", [partial(as_in_r.gamboost, na_action="keep"), mb.autoboost], ids=["gam", "auto"])
def test_bands_with_gaps_also_without_the_rows(method, tmp_path):
    data = POLICIES.assign(x=POLICIES.x.mask(POLICIES.index < 40))
    model = rates(CUT, method, data)
    assert_lists_bands(model, data, BANDS[CUT](data))
    model.save(tmp_path / "model")
    table, loaded = model.effects_table(), mb.load(tmp_path / "model").effects_table()
    assert table.level.tolist() == ["", "(0,0.8]", "(0.8,1]", "(1,3]", "(3,3.1]", "(3.1,9]", "(9,99]", "missing"]
    pd.testing.assert_frame_equal(table[["level", "effect"]], loaded[["level", "effect"]])


@pytest.mark.parametrize(("term", "band", "value"), [(CUT, "(0.8,1]", 0.9), ("I(x > 9)", "I(x > 9) = True", 10)])
def test_a_band_of_an_expression_is_a_reference_by_its_name(term, band, value):
    pd.testing.assert_frame_equal(*(rates(term).effects_table(reference={"x": each}) for each in (band, value)))


def test_a_number_beside_its_bands_counts_within_them():
    truth = POLICIES.groupby(pd.cut(POLICIES.x, BREAKS), observed=True).size()
    table = rates(f"x + {CUT}", mandatory="x").effects_table()
    assert table.groupby(pd.cut(table.x, BREAKS), observed=True).rows.sum().tolist() == truth.tolist()
    assert rates(CUT).effects_table({"x": [2, 50]}).rows[1:].tolist() == truth.iloc[[2, 5]].tolist()


@pytest.mark.parametrize("first", [20240001, 20240001.0, 2**60, 1000.0001220703125])
def test_long_codes_keep_their_own_rows(first):
    codes = first + np.arange(600) % 3 * (1 if first > 2000 else 2**-13)
    table = rates("factor(code)", data=POLICIES.assign(code=codes)).effects_table()[1:]
    assert table.rows.tolist() == [200] * 3 and table.level.is_unique
    if first > 2000:
        assert table.level.tolist() == [str(int(first) + k) for k in range(3)]
