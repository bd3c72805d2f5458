"""Balance, the Gini index, and tables and plots of actual against expected totals."""

import html
import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

import mboost_py as mb
from support import as_in_r

SUMS = ["exposure", "actual", "expected"]


def policies(n, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"g": rng.choice(list("abc"), n), "years": rng.uniform(0.2, 3, n), "w": rng.uniform(1, 9, n)})
    mean = rows.years * rows.g.map({"a": 0.5, "b": 1, "c": 2}).astype(float)
    rows["count"], rows["amount"] = rng.poisson(mean * rng.gamma(3, 1 / 3, n)), mean * rng.gamma(2, 0.5, n)
    rows["cost"], rows["some"], rows["any"] = rows.amount * (rows["count"] > 0), rows["count"] + 1, rows["count"] > 0
    rows["region"], rows["age"] = rng.choice(["north", "south", None], n), rng.uniform(18, 80, n)
    return rows.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"))


TRAIN, TEST = policies(300, 0), policies(400, 1)
AMOUNTS = {
    "Poisson": ("count", mb.Poisson()),
    "NBinomial": ("count", mb.NBinomial()),
    "Hurdle": ("some", mb.Hurdle()),
    "GammaReg": ("amount", mb.GammaReg()),
    "Tweedie": ("cost", sm.families.Tweedie(var_power=1.5)),
    "ZIPoLSS": ("count", mb.ZIPoLSS()),
    "ZAGA": ("cost", mb.ZAGA()),
}


@pytest.fixture(scope="module")
def model():
    return as_in_r.glmboost("count ~ g + offset(log(years))", TRAIN, family=mb.Poisson())


def lorenz_gini(actual, exposure, rate):
    sums = pd.DataFrame({"x": exposure, "y": actual}).groupby(np.round(np.asarray(rate), 9)).sum()
    x, y = np.vstack([[0, 0], sums.cumsum() / sums.sum()]).T
    return 1 - np.diff(x) @ (y[1:] + y[:-1])


@pytest.mark.parametrize("name", AMOUNTS)
def test_scores_and_totals_are_the_plain_ones(name):
    (response, family), is_lss = AMOUNTS[name], name in ("ZIPoLSS", "ZAGA")
    fit = mb.glmboostLSS if is_lss else mb.glmboost
    terms = f"{response} ~ g + offset(log(years))"
    formula = dict.fromkeys(family.parameters, f"{response} ~ g") | {"mu": terms} if is_lss else terms
    model = fit(formula, TRAIN, family=family, weights="w", mstop=20, nu=0.1)
    for rows, given in [(TRAIN, {}), (TEST, {"newdata": TEST, "weights": "w"})]:
        mean = model.predict(rows, type="mean" if is_lss else "response")
        parts = pd.DataFrame(dict(zip(SUMS, [rows.years, rows[response], mean], strict=True))).mul(rows.w, axis=0)
        scores, table = model.score(**given), model.actual_expected("region", **given)
        assert_allclose(scores["balance"], parts.actual.sum() / parts.expected.sum())
        assert_allclose(scores["gini"], lorenz_gini(parts.actual, parts.exposure, mean / rows.years))
        assert list(table.index) == ["north", "south", "missing"]
        assert_allclose(table[SUMS], parts.groupby(rows.region, dropna=False).sum())
        assert ((table.lower < table.ratio) & (table.ratio < table.upper) & (table.upper < 2 * table.lower)).all()


def test_equal_rates_are_tied_whatever_the_order_and_the_exposure(model):
    assert_allclose(model.score(TEST.sort_values("count")), model.score(TEST))
    assert model[0].score(TEST)["gini"] == pytest.approx(0, abs=1e-12)
    with pytest.warns(mb.BoostWarning, match="is NaN"):
        scores = model.score(TEST.assign(count=0))
    assert scores["balance"] == 0 and np.isnan(scores["gini"])


def test_the_levels_of_folds_do_not_pass_for_an_order(model):
    pooled = mb.evaluate(model[0], 10).pooled
    assert pooled["gini"] == pytest.approx(0, abs=1e-12) and pooled["balance"] == pytest.approx(1, abs=0.01)


def test_small_folds_do_not_shrink_the_gini_index():
    rows = pd.DataFrame({"x": np.arange(120.0), "y": np.arange(1, 121)})
    model = mb.glmboost("y ~ x", rows, family=mb.Poisson(), mstop=3, nu=0.1)
    assert mb.evaluate(model, 60).pooled["gini"] == pytest.approx(model.score()["gini"], rel=0.25)  # and not half


def test_an_offset_is_no_exposure_without_a_log_link():
    family = sm.families.Gamma(sm.families.links.Identity())
    model = mb.glmboost("amount ~ g + offset(years / 10)", TRAIN, family=family, mstop=3, nu=0.1)
    assert model.actual_expected("g", TEST).exposure.sum() == len(TEST)


def test_numbers_and_dates_get_bands_of_about_equal_exposure(model):
    many = policies(5000, 2)
    for by in ("age", "day", many.age.to_numpy(), many.day.min() + pd.to_timedelta(many.age, "h")):
        assert_allclose(model.actual_expected(by, many).exposure, np.full(10, many.years.sum() / 10), rtol=0.15)
    table = model.actual_expected("age", TEST.assign(age=TEST.age.mask(TEST.index < 7)), bands=[25, 65])
    assert list(table.index) == ["(-inf, 25]", "(25, 65]", "(65, inf]", "missing"]
    assert list(table.rows) == [*np.histogram(TEST.age[7:], [0, 25, 65, 99])[0], 7]
    early = model.actual_expected("day", TEST, bands=["2020-12-31"]).iloc[0]
    assert early.name == "(-inf, 2020-12-31]" and early.actual == TEST["count"][TEST.day.dt.year == 2020].sum()
    assert list(model.actual_expected(TEST.day.dt.month, TEST).index) == list(range(1, 13))
    assert list(model.actual_expected("g", TEST.assign(g="a")).index) == ["a"]


def test_a_column_stays_with_its_rows_when_some_are_dropped():
    rows = TRAIN.assign(count=TRAIN["count"].mask(TRAIN.index % 5 == 0))
    with pytest.warns(mb.BoostWarning):
        model = as_in_r.glmboost("count ~ g", rows, family=mb.Poisson())
    for by in ("region", rows.region, rows.region[rows["count"].notna()].to_numpy()):
        assert_allclose(model.actual_expected(by).actual, rows.groupby("region", dropna=False)["count"].sum())


def test_edited_averaged_and_reloaded_models_have_the_table(model, tmp_path):
    model.save(tmp_path / "model.mboost")
    loaded = mb.load(tmp_path / "model.mboost")
    pd.testing.assert_frame_equal(loaded.actual_expected("day", TEST), model.actual_expected("day", TEST))
    with pytest.raises(ValueError, match="needs the training rows"):
        loaded.actual_expected("g")
    assert_allclose(model.rebalanced(TEST).actual_expected("age", TEST, bands=1).ratio, [1])
    auto = mb.autoboost("count ~ g + offset(log(years))", TRAIN[:100], family=mb.Poisson())
    assert_allclose(auto.actual_expected("age", TEST).expected.sum(), auto.predict(TEST, type="response").sum())


def test_without_extra_spread_the_limits_are_the_exact_ones():
    rows = pd.DataFrame({"x": np.tile([0, 1.0], 500), "y": np.tile([0, 0, 1, 1], 250)})
    new = pd.DataFrame({"x": 0.0, "y": np.zeros(4000, int), "g": np.repeat(["a", "b"], [8, 3992])})
    for family, upper in [(mb.Poisson(), stats.chi2.ppf(0.975, 2) / 2), (mb.Binomial(), 8 * (1 - 0.025 ** (1 / 8)))]:
        model = as_in_r.glmboost("y ~ x", rows, family=family)
        cell = model.actual_expected("g", new).loc["a"]
        assert_allclose([cell.lower, cell.upper], [0, upper / 4], rtol=2e-3)


DRAWS = {
    "overdispersed": (mb.Poisson(), 2, lambda rng, m: rng.poisson(m * rng.gamma(0.5, 2, len(m)))),
    "rare": (mb.Poisson(), 0.03, lambda rng, m: rng.poisson(m)),
    "amounts": (mb.GammaReg(), 100, lambda rng, m: m * rng.gamma(0.7, 1 / 0.7, len(m))),
    "costs": (sm.families.Tweedie(var_power=1.5), 1, lambda rng, m: rng.gamma(rng.poisson(m / 10), 10)),
    "binary": (mb.Binomial(), 0.1, lambda rng, m: rng.binomial(1, m)),
    "normal": (mb.Gaussian(), 10, lambda rng, m: rng.normal(m, 3)),
}


@pytest.mark.parametrize("name", DRAWS)
def test_the_intervals_cover_the_true_ratio(name):
    (family, base, draw), rng = DRAWS[name], np.random.default_rng(0)
    cell = np.repeat(np.arange(1200), np.tile([3, 30, 200], 400))
    x = rng.integers(0, 2, len(cell))
    mean = base * (1 + x) * np.where(cell % 5, 1, 1.3)
    rows = pd.DataFrame({"x": x, "y": draw(rng, mean), "cell": pd.Categorical(cell)})
    table = mb.glmboost("y ~ x", rows[:2000], family=family, mstop=30).actual_expected("cell", rows)
    truth = np.bincount(cell, mean) / table.expected
    few, some, many = ((table.lower <= truth) & (truth <= table.upper)).to_numpy().reshape(-1, 3).mean(axis=0)
    assert min(few, some, many) > 0.92 and many < 0.985


def test_trials_shares_and_single_cases_give_the_same_totals():
    cases = as_in_r.glmboost("any ~ g", TRAIN, family=mb.Binomial()).actual_expected("g")
    rows = TRAIN.groupby(["g", TRAIN.index % 9])["any"].agg(hits="sum", n="size", share="mean").reset_index()
    trials = as_in_r.glmboost("cbind(hits, n - hits) ~ g", rows, family=mb.Binomial()).actual_expected("g")
    shares = as_in_r.glmboost("share ~ g", rows, family=mb.Binomial(), weights="n").actual_expected("g")
    for table in (trials, shares):
        assert_allclose(table[SUMS[:2]], cases[SUMS[:2]])
        assert_allclose(table[["lower", "upper"]], cases[["lower", "upper"]], rtol=0.15)


@pytest.mark.parametrize(
    ("response", "family"), [("amount", mb.QuantReg()), ("Surv(amount, any)", mb.Weibull()), ("g", mb.Multinomial())]
)
def test_a_family_without_an_expected_total_is_named(response, family):
    model = mb.glmboost(f"{response} ~ age", TRAIN, family=family, mstop=1, nu=0.1)
    with pytest.raises(ValueError, match=f"plot_lift needs an expected total, and {type(family).__name__}"):
        model.plot_lift()


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("regoin", {}, "no column 'regoin'"),
        ("g", {"bands": 3}, "by holds levels"),
        ("age", {"bands": 0}, "bands must be"),
        ("age", {"level": 95}, "level must be"),
        ([1, 2], {}, "by has 2 values"),
    ],
)
def test_bad_arguments_are_named(model, by, options, message):
    with pytest.raises(ValueError, match=message):
        model.actual_expected(by, TEST, **options)


def test_the_plots_draw_the_tables(model):
    def drawn(figure):
        plt.close(figure)
        return {line.get_gid(): line.get_xydata() for line in figure.axes[0].lines}

    table, lift = model.actual_expected("g", TEST), drawn(model.plot_lift(TEST))
    assert_allclose(drawn(model.plot_actual_expected("g", TEST))["estimates"][:, 0], table.ratio)
    assert_allclose(lift["actual"][:, 1], table.actual / table.exposure)
    assert_allclose(lift["expected"][:, 1], table.expected / table.exposure)
    assert len(drawn(model.plot_actual_expected(TEST.index.astype(str) + "$", TEST))["estimates"]) == 30


def test_the_report_shows_the_ratios_of_large_groups_of_the_formulas_columns(tmp_path):
    rows = TRAIN.assign(g=TRAIN.g.replace("a", "<b>&'").mask(TRAIN.index < 4, "rare"))
    model = as_in_r.glmboost("count ~ g + offset(log(years))", rows, family=mb.Poisson())
    model.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    section = page[page.index('<section id="totals">') : page.index('<section id="calculator">')]
    _, ratios = ([text for _, _, text in json.loads(each)] for each in re.findall(r"data-points='([^']*)'", section))
    said = {text.partition(": ")[0]: float(text.split()[1]) for text in ratios}
    assert said == pytest.approx(model.actual_expected("g").ratio.drop("rare").to_dict(), abs=0.005)
    assert "rare" not in section and "<b>&" not in section and "<b>&'" in html.unescape(section)
    assert "These are the training rows" in section


def people(count, seed):
    """Four rows for each person, which share the person's own risk. `label` is a person's too, and has no effect."""
    rng = np.random.default_rng(seed)
    own = pd.DataFrame({"g": rng.choice(list("ab"), count), "label": rng.integers(0, 20, count)})
    rows = own.assign(risk=rng.gamma(1.5, 1 / 1.5, count)).loc[own.index.repeat(4)].reset_index(names="person")
    mean = rows.risk * np.where(rows.g == "a", 1.5, 3)
    rows["count"], rows["amount"] = rng.poisson(mean), mean * rng.gamma(4, 0.25, len(rows))
    return rows.assign(any=rng.random(len(rows)) < 1 - np.exp(-mean / 3), person=rows.person + count * seed)


@pytest.mark.parametrize(
    ("response", "family"),
    [("count", mb.Poisson()), ("amount", mb.GammaReg()), ("amount", mb.Gaussian()), ("any", mb.Binomial())],
)
def test_the_intervals_allow_for_the_groups_of_the_fit(response, family):
    model = mb.glmboost(f"{response} ~ g", people(20_000, 0), family=family, groups="person", mstop=50)

    def coverage(**options):
        table = pd.concat(model.actual_expected("label", people(2000, seed), **options) for seed in range(1, 21))
        return ((table.lower < 1) & (table.upper > 1)).mean()

    assert 0.92 < coverage() < 0.98
    assert coverage(groups=np.arange(8000)) < 0.91


def test_groups_reach_the_training_rows_a_saved_model_and_the_lift(tmp_path):
    rows = people(300, 0)
    model = mb.glmboost("count ~ g", rows, family=mb.Poisson(), groups=rows.person)
    model.save(tmp_path / "model")
    table = model.actual_expected("label", rows, groups="person")
    pd.testing.assert_frame_equal(model.actual_expected("label"), table)
    pd.testing.assert_frame_equal(mb.load(tmp_path / "model").actual_expected("label", rows), table)
    own, independent = (model.plot_lift(groups=groups).axes[0].get_ylim() for groups in (None, np.arange(len(rows))))
    assert np.ptp(own) >= np.ptp(independent) and own != independent
    with pytest.warns(mb.BoostWarning, match="fitted with groups, but these rows count as independent"):
        model.actual_expected("label", rows.drop(columns="person"))
    with pytest.raises(mb.DataError, match="groups is missing for 4 of the rows"):
        model.actual_expected("label", rows.assign(person=rows.person.where(rows.person > 0)))


def test_the_report_says_when_its_test_rows_belong_to_people_from_training(tmp_path):
    rows = people(300, 0)
    model = mb.glmboost("amount ~ g", rows[::2], groups="person")
    for test, is_said in ((rows[1::2], True), (people(300, 1), False)):
        model.report(tmp_path / "page.html", test)
        assert ("600 of these rows belong to groups that were in" in (tmp_path / "page.html").read_text()) == is_said


def test_the_report_checks_a_tariff_by_its_own_bands(tmp_path):
    fitted = mb.gamboost("count ~ bbs(age) + bbs(day) + offset(log(years))", TRAIN, family=mb.Poisson(), mstop=30)
    fitted.banded({"age": [31.5, 60], "day": [pd.Timestamp("2021-02-03")]}).report(tmp_path / "page.html", TEST)
    section = re.search(r'<section id="totals">.*?</section>', (tmp_path / "page.html").read_text(), re.DOTALL)[0]
    assert "(31.5, 60]" in section and "(2021-02-03, inf]" in section
