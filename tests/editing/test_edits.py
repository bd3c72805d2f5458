"""Each edit against a calculation by hand, or by an independent tool."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression

import mboost_py as mb
from mboost_py.forms.structure import axes_of
from support import as_in_r, learners

CUTS = [25, 35, 50, 65]


def assert_same(got, want, tolerance=1e-12):
    assert_allclose(got, want, rtol=0, atol=tolerance)


def share(model, rows, *terms):
    table = model.explain(rows)
    return table[table.columns.intersection(terms)].sum(axis=1)


def band_means(predict, rows, name, cuts, w):
    """For each row, the mean prediction with the variable at each training value in the row's band."""
    band = np.searchsorted(cuts, rows[name])
    pairs = rows.assign(row=range(len(rows)), band=band).drop(columns=name)
    pairs = pairs.merge(pd.DataFrame({name: rows[name], "band": band, "weight": w}), on="band")
    sums = pairs.assign(weighted=predict(pairs) * pairs.weight).groupby("row")[["weighted", "weight"]].sum()
    return sums.weighted / sums.weight


# Levels


@pytest.mark.parametrize(
    ("name", "term", "level"),
    [("region", "bols(region)", "north"), ("size", "bols(size)", "l"), ("zone", "bols(factor(zone))", 3)],
)
def test_a_level_is_set_and_nothing_else_moves(model, rows, name, term, level):
    edited, is_set = model.edit(name, {level: 0.1}), rows[name] == level
    want = model.explain(rows)
    want.loc[is_set, term] = 0.1
    assert_same(edited.explain(rows)[want.columns], want)
    assert_same(edited.predict(rows), want.sum(axis=1))
    assert edited.edits == [f"The effect of {name} was set to 0.1 at {level} (link scale, against the average)."]
    assert edited.edits[0] in " ".join(edited.summary().as_text().split()) and model.edits == []


def test_gaps_and_unseen_levels_are_treated_as_before(model, rows):
    edited, odd = model.edit("region", {"north": 0.1}), rows[:2].assign(region=["west", None])
    assert_same(edited.predict(odd, unseen="zero"), model.predict(odd, unseen="zero"))
    assert edited.predict(odd, unseen="zero").isna().tolist() == [False, True]
    with pytest.raises(mb.DataError, match="has not seen: 'west'"):
        edited.predict(odd)


@pytest.mark.parametrize(("name", "factor"), [("region", "region"), ("zone", "factor(zone)")])
def test_a_random_effect_stays_0_at_a_new_level(rows, name, factor):
    model, level = as_in_r.gamboost(f"y ~ brandom({factor}, df = 2)", rows, mstop=20), rows[name][0]
    new = pd.DataFrame({name: [level, {"region": "west", "zone": 9}[name]]})
    edited = model.edit(name, {level: 0.3})
    assert_same(edited.explain(new).iloc[:, 1], [0.3, model.explain(new).iloc[1, 1]])


def test_the_columns_of_a_factor_become_one_term_whose_coefficients_predict(rows):
    model = as_in_r.glmboost("y ~ age + region + z", rows, mstop=200, nu=0.5)
    edited = model.edit("region", {"east": -0.2})
    before = share(model, rows, *(term for term in model.terms if term.startswith("region")))
    assert_same(edited.explain(rows)["region"], before.mask(rows.region == "east", -0.2))
    coef = edited.coef().droplevel("term")
    by_hand = (
        coef["Intercept"] + coef["age"] * rows.age + coef["z"] * rows.z + coef["region[" + rows.region + "]"].values
    )
    assert_same(edited.predict(rows), by_hand)


def test_a_term_that_was_never_selected_or_was_dropped_can_be_set(model, rows):
    for start in (model[0], model.drop("region")):
        edited = start.edit("region", {"north": 0.1})
        assert_same(edited.predict(rows) - start.predict(rows), 0.1 * (rows.region == "north"))
        assert "bols(region)" in edited.selected


@pytest.mark.parametrize("fit", [as_in_r.gamboost, as_in_r.likboost])
def test_a_mandatory_term_is_edited_like_any_other(rows, fit):
    model = fit("y ~ region + bbs(age) + z", rows, mandatory=["region", "z"], mstop=9)
    edited, north = model.edit("region", {"north": 0.1}), rows.region == "north"
    assert_same(edited.predict(rows)[~north], model.predict(rows)[~north])
    assert_same(edited.explain(rows)["region"][north], 0.1)
    assert edited.mandatory == ["z"] and "Edit 1" in edited.summary().as_text()
    assert_same(model.drop("z").predict(rows), model.predict(rows) - model.explain(rows)["z"])


# References and ratios


def listed(model, term, **options):
    return model.effects_table(**options).query("term == @term").set_index("level")["effect"]


@pytest.fixture(scope="module")
def rates(rows):
    terms = "bbs(age) + bols(region) + bols(factor(zone)) + bols(z, by = region) + bols(event) + offset(log(years))"
    return as_in_r.gamboost(f"claims ~ {terms}", rows, family="poisson", mstop=200, nu=0.1)


@pytest.mark.parametrize("reference", ["south", {"region": "south", "age": 40}])
def test_a_level_is_set_as_a_ratio_to_another(rates, rows, reference):
    edited = rates.edit("region", {"north": 3.0, "south": 1}, scale="ratio", reference=reference)
    want = listed(rates, "region", reference={"region": "south"})
    want["north"] = 3.0
    assert_same(listed(edited, "region", reference={"region": "south"}), want)
    others = rows[rows.region != "north"]
    assert_same(edited.predict(others), rates.predict(others))
    assert "set to 3 at north and 1 at south (rate ratio, against the reference south)." in edited.edits[0]


def test_a_reference_without_a_scale_takes_differences(rates):
    edited = rates.edit("zone", {4: 0.25}, reference=2)
    assert_same(listed(edited, "zone", reference={"zone": 2}, scale="link")["4"], 0.25)
    assert edited.edits == ["The effect of zone was set to 0.25 at 4 (link scale, against the reference 2)."]


@pytest.mark.parametrize("fit", [as_in_r.glmboost, mb.autoboost])
def test_the_default_reference_is_that_of_the_table(rows, fit):
    data = rows.assign(region=rows.region.mask(rows.index < 60, "south"))
    model = fit("claims ~ region + age", data, family="poisson")
    edited = model.edit("region", {"north": 0.4}, scale="ratio")
    assert_same(listed(edited, "region")["north"], 0.4)
    assert f"against the reference {'south' if fit is mb.autoboost else 'east'})" in edited.edits[0]


def test_truth_values_are_references_too(rates):
    assert_same(listed(rates.edit("event", {True: 2}, scale="ratio", reference=False), "event"), [1, 2])
    assert_same(listed(rates.edit("event", {False: 2}, scale="ratio", reference={"event": True}), "event"), [1, 0.5])


def test_bands_and_points_are_set_as_ratios(rates):
    banded = rates.banded({"age": CUTS}).edit("age", {"(-inf, 25]": 1.5}, scale="ratio")
    assert_same(listed(banded, "age")[["(-inf, 25]", "(35, 50]"]], [1.5, 1])
    assert banded.edits[1].endswith("1.5 in (-inf, 25] (rate ratio, against the reference (35, 50]).")
    line = rates.edit("age", {20: 4.0, 40: 1.0, 50: 0.9}, scale="ratio", reference=40)
    assert_same(listed(line, "age", at={"age": [20, 30, 50]}, reference={"age": 40}), [4, 2, 0.9])


@pytest.mark.parametrize("band", ["(25, 35]", pd.Interval(25, 35), pd.Interval(25.0, 35.0)])
def test_a_band_is_a_reference_by_its_name(rates, band):
    banded = rates.banded({"age": CUTS})
    pd.testing.assert_frame_equal(*(banded.effects_table(reference={"age": each}) for each in (band, 27)))
    assert_same(*(banded.partial_effect("age", {"age": [20, 60]}, reference={"age": each}) for each in (band, 27)))
    edited = banded.edit("age", {"(65, inf]": 2}, scale="ratio", reference=band)
    assert_same(listed(edited, "age", reference={"age": 27})["(65, inf]"], 2)
    with pytest.raises(mb.DataError, match=r"not a band of 'age'. It has '\(-inf, 25\]', "):
        banded.effects_table(reference={"age": "(25, 36]"})


def test_a_class_and_a_parameter_have_their_own_ratios(rows):
    spread = as_in_r.gamboostLSS("y ~ region + age", rows, mstop=30)
    edited = spread.edit("region", {"north": 2}, scale="ratio", predictor="sigma")
    assert_same(listed(edited.parameter("sigma"), "region")["north"], 2)
    with pytest.raises(ValueError, match="not logs of ratios"):
        spread.edit("region", {"north": 2}, scale="ratio", predictor="mu")
    classes = as_in_r.gamboost("label ~ region", rows, family="multinomial", mstop=30)
    table = classes.edit("region", {"north": 2}, scale="ratio", predictor="middle").effects_table()
    assert_same(table.set_index(["class", "level"])["effect"]["middle", "north"], 2)


@pytest.mark.parametrize(
    ("variable", "change", "reference", "message"),
    [
        ("region", {"east": 2}, None, "at east, which is its reference. Give 1 there"),
        ("age", {20: 2, 60: 1}, 40, "at 40, which is its reference"),
        ("age", {pd.Interval(30, 50): 2}, 40, "at 40, which is its reference"),
        ("region", {"north": 0}, None, "above 0, not 0"),
        ("region", {"north": 2}, "west", "not a level of 'region'"),
        ("age", {20: 2, 30: 1}, False, "no reference=False"),
        ("age", "increasing", None, "apply only to an edit that gives values"),
    ],
)
def test_a_ratio_that_the_table_could_not_show_is_refused(rates, variable, change, reference, message):
    with pytest.raises(ValueError, match=message):
        rates.edit(variable, change, scale="ratio", reference=reference)


# Curves


def test_a_broken_line_replaces_the_curve_between_its_ends(model, rows):
    points = pd.Series({45: -0.2, 30: 0.1, 60: 0.4})
    edited, inside = model.edit("age", points), rows.age.between(30, 60)
    before = share(model, rows, "bbs(age)", "bols(age)")
    want = before.mask(inside, np.interp(rows.age, [30, 45, 60], [0.1, -0.2, 0.4]))
    assert {30, 60} <= set(rows.age)
    assert_same(edited.explain(rows)["age"], want)
    assert_same(edited.predict(rows), model.predict(rows) - before + want)
    assert edited.edits[0].endswith(
        "-0.2 at 45, 0.1 at 30 and 0.4 at 60 (link scale, against the average). "
        "Its interactions were left as they were."
    )
    far = rows[:2].assign(age=[5, 99])
    with pytest.warns(mb.BoostWarning, match="outside the range of a spline in 2 of 2"):
        after = edited.predict(far)
    with pytest.warns(mb.BoostWarning):
        assert_same(after, model.predict(far))


def test_dates_are_edited_and_banded_as_dates(rows):
    model = as_in_r.gamboost("y ~ bbs(day)", rows, mstop=30)
    days = pd.to_datetime(["2020-03-01", "2020-03-06", "2020-03-11"])
    edited = model.edit("day", pd.Series([0.0, 1.0], days[[0, 2]]))
    assert_same(edited.explain({"day": days})["bbs(day)"], [0, 0.5, 1], 1e-9)
    banded = model.banded({"day": days[:1]})
    assert_same(banded.predict(rows), model.predict(rows).groupby(rows.day > days[0]).transform("mean"))
    assert "2020-03-01" in banded.edits[0] and "2020-03-01" in banded.effects_table()["level"][1]
    with pytest.raises(mb.DataError, match="must give dates"):
        model.banded({"day": [3]})


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
@pytest.mark.parametrize("term", ["bbs(age, df = 9)", "bbs(log(age), df = 9)", "btree(age)", "bols(cut(age, 7))"])
def test_a_monotone_curve_is_the_isotonic_regression(rows, term, direction):
    model = as_in_r.gamboost(f"y ~ {term}", rows, weights="w", mstop=30, nu=0.5)
    edited, used = model.edit("age", direction), rows[rows.w > 0]
    isotonic = IsotonicRegression(increasing=direction == "increasing")
    assert_same(
        edited.predict(used), isotonic.fit_transform(used.age, model.predict(used), sample_weight=used.w), 1e-10
    )
    fine = edited.predict({"age": np.linspace(used.age.min(), used.age.max(), 20_011)})
    assert (np.diff(fine) * (1 if direction == "increasing" else -1)).min() > -1e-12


def test_a_monotone_curve_holds_beyond_the_data_and_a_rising_line_stays(rows):
    far = {"z": np.linspace(-50, 50, 101)}
    line, parabola = (as_in_r.gamboost(f"I(z + z^2 / 20) ~ bols({z})", rows, mstop=30) for z in ("z", "poly(z, 2)"))
    assert_same(line.edit("z", "increasing").predict(far), line.predict(far))
    assert np.diff(parabola.predict(far)).min() < 0 <= np.diff(parabola.edit("z", "increasing").predict(far)).min()


def test_ordered_levels_are_made_monotone(model, rows):
    before, ranks = model.explain(rows)["bols(size)"], rows["size"].cat.codes.astype(float)
    want = IsotonicRegression().fit(ranks, before, rows.w).predict(ranks)
    assert np.abs(want - before).max() > 0.1
    assert_same(model.edit("size", "increasing").explain(rows)["bols(size)"], want)


# Dropping and banding


def test_a_dropped_variable_takes_its_shares_along_and_is_no_longer_needed(model, rows):
    without = model.drop("age")
    gone = share(model, rows, "bbs(age)", "bols(age)", "bols(z, by = age)")
    assert_same(without.predict(rows.drop(columns=["age", "z"])), model.predict(rows) - gone)
    assert_same(without.explain(rows)["base"], model.explain(rows)["base"])
    assert without.varimp().loc["bbs(age)", "share"] == 0 and "bbs(age)" not in without.selected
    assert_same(model.drop("bbs(age)").predict(rows), model.predict(rows) - share(model, rows, "bbs(age)"))


def test_a_band_has_the_weighted_mean(model, rows):
    band, before = pd.cut(rows.age, [0, *CUTS, 99]), share(model, rows, "bbs(age)", "bols(age)")
    want = np.divide(*(x.groupby(band, observed=True).transform("sum") for x in (before * rows.w, rows.w)))
    assert_same(model.banded({"age": CUTS}).explain(rows)["age"], want)


@pytest.mark.parametrize(
    "case",
    [case for case in learners.CASES if "x" in case.term.replace("max", "").partition("(")[2]],
    ids=lambda case: case.term,
)
def test_every_learner_is_banded_by_its_mean_or_refused_by_name(case):
    rows = learners.frame(60)
    model = case.fit(rows, weights="v", mstop=4)
    if case.term.startswith(("brad", "wave")) or "rbf" in case.term:
        with pytest.raises(ValueError, match="cannot be (banded|converted)"):
            model.banded({"x": [-0.3, 0.4]})
        return
    want = band_means(model.predict, rows, "x", [-0.3, 0.4], rows.v)
    assert_same(model.banded({"x": [-0.3, 0.4]}).predict(rows), want, 1e-10)


@pytest.mark.parametrize(
    ("fit", "terms"),
    [
        (as_in_r.glmboost, "patchy * region * z + log(patchy):z"),
        (as_in_r.gamboost, "bbs(patchy) + bmono(patchy) + bbs(z, by = patchy) + btree(patchy, z, max_depth = 3)"),
    ],
)
def test_kept_gaps_keep_their_effect(rows, fit, terms):
    rows = rows[:100]
    model, gap = fit(f"y ~ {terms}", rows, na_action="keep", mstop=40, nu=0.5), rows.patchy.isna()
    banded = model.banded({"patchy": CUTS})
    assert_same(banded.predict(rows[gap]), model.predict(rows[gap]))
    assert_same(banded.predict(rows[~gap]), band_means(model.predict, rows[~gap], "patchy", CUTS, 1.0), 1e-10)
    for change in ({30: 0.0, 50: 1.0}, "increasing"):
        assert_same(model.edit("patchy", change).predict(rows[gap]), model.predict(rows[gap]))


def test_a_band_is_set_by_its_name_or_as_an_interval(model, rows):
    banded = model.banded({"age": CUTS})
    want = banded.explain(rows)["age"].mask(rows.age.between(25, 35, "right"), 0.2).mask(rows.age > 65, -0.1)
    for change in ({"(25, 35]": 0.2, "(65, inf]": -0.1}, {pd.Interval(25, 35): 0.2, pd.Interval(65, np.inf): -0.1}):
        edited = banded.edit("age", change)
        assert_same(edited.explain(rows)["age"], want)
        assert "set to 0.2 in (25, 35] and -0.1 in (65, inf] (link scale" in edited.edits[1]


def test_bands_that_are_made_monotone_stay_the_same_bands(model, rows):
    banded = model.drop("bols(z, by = age)").banded({"age": CUTS})
    before, after = (each.effects_table().query("term == 'age'") for each in (banded, banded.edit("age", "increasing")))
    assert after["level"].tolist() == before["level"].tolist() and not before["effect"].is_monotonic_increasing
    want = IsotonicRegression().fit_transform(np.arange(5.0), before["effect"], sample_weight=before["exposure"])
    assert_same(np.diff(after["effect"]), np.diff(want))


@pytest.fixture(scope="module")
def binned(rows):
    return mb.autoboost("I(y + (age > 40) * zone) ~ age + zone + z", rows, interactions=[("age", "zone")])


def test_the_bins_of_autoboost_do_not_become_bands(binned, tmp_path):
    edited = binned.banded({"age": [40]})
    for name, model in {"before": binned, "after": edited}.items():
        model.save(tmp_path / name)
    for before, after in [(binned, edited), (mb.load(tmp_path / "before"), mb.load(tmp_path / "after"))]:
        for term in ("zone", "z"):
            pd.testing.assert_series_equal(listed(after, term), listed(before, term))
        assert listed(after, "age").index[:2].tolist() == ["(-inf, 40]", "(40, inf]"]
    assert listed(edited, "age:zone").index[:2].tolist() == ["(-inf, 40], 1", "(-inf, 40], 2"]
    assert listed(binned.banded({"age": []}), "age").index.tolist() == ["(-inf, inf]"]
    with pytest.raises(ValueError, match="'z' has no band .* Call banded"):
        edited.edit("z", {"(0, 1]": 0})


@pytest.mark.parametrize("change", ["increasing", {pd.Interval(30, 40): 0.1}, {30: 0.1, 40: 0.2}])
def test_only_cuts_that_were_given_are_shown(binned, rows, change):
    for model in (binned, as_in_r.gamboost("y ~ btree(age)", rows, mstop=20)):
        assert listed(model.edit("age", change), "age").index.tolist() == listed(model, "age").index.tolist()


def from_table(table, rows):
    """The product of the base and of each row's entry in each block, found by the text of its level."""
    rate = np.full(len(rows), table["effect"][0])
    for term, block in table[1:].groupby("term"):
        labels = []
        for name in term.split(":"):
            if rows[name].dtype == float:
                cuts = {"age": CUTS, "z": [-0.5, 0.123456789]}[name]
                ends = ["-inf", *cuts, "inf"]
                labels.append([f"({ends[i]}, {ends[i + 1]}]" for i in np.searchsorted(cuts, rows[name])])
            else:
                labels.append(rows[name].astype(str))
        rate *= block.set_index("level")["effect"][[", ".join(row) for row in zip(*labels, strict=True)]].to_numpy()
    return rate


@pytest.mark.parametrize(
    ("fit", "terms", "options"),
    [
        (as_in_r.gamboost, "bbs(age) + bbs(age, by = region) + bols(region) + bspatial(age, z, knots = 3)", {}),
        (as_in_r.glmboost, "poly(age, 2) * region + z", {}),
        (as_in_r.gamboost, "btree(age, z, region, max_depth = 3) + bols(region)", {"mstop": 20}),
        (mb.autoboost, "age + z + region", {"interactions": [("age", "z"), ("age", "region")]}),
    ],
)
def test_the_table_of_bands_and_factors_is_the_whole_model(rows, tmp_path, fit, terms, options):
    model = fit(f"claims ~ {terms} + offset(log(years))", rows, family="poisson", **options)
    tariff = model.banded({"age": CUTS, "z": [-0.5, 0.123456789]}).edit("region", {"north": 0.1}).rebalanced(rows)
    tariff.save(tmp_path / "tariff.mboost")
    new = pd.concat([rows, rows[:4].assign(age=[0.0, 25, 25.001, 200], z=[9, -0.5, 0.123456789, -9])])
    for each in (tariff, mb.load(tmp_path / "tariff.mboost")):
        assert_allclose(from_table(each.effects_table(), new) * new.years, tariff.predict(new, "response"), rtol=1e-11)
    assert tariff.effects_table().groupby("term")["rows"].sum().eq(len(rows)).all()


# Rebalancing


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", mb.Gaussian()), ("claims", mb.Poisson()), ("event", mb.Binomial()), ("time", mb.GammaReg())],
)
def test_rebalancing_matches_the_weighted_total_by_one_shift(rows, response, family):
    model, new = (
        as_in_r.glmboost(f"{response} ~ age + offset(log(years))", rows[:150], family=family, mstop=9),
        rows[150:],
    )
    moved = model.rebalanced(new, weights="w")
    assert_allclose(moved.predict(new, "response") @ new.w, new[response] @ new.w, rtol=1e-10)
    assert_same(moved.predict(rows) - model.predict(rows), moved.start - model.start)


def test_rebalancing_counts_the_trials(rows):
    model = as_in_r.glmboost("cbind(claims, zone) ~ age", rows[:150], family="binomial", mstop=9).rebalanced(rows)
    assert_allclose(model.predict(rows, "response") @ (rows.claims + rows.zone), rows.claims.sum())


@pytest.mark.parametrize(("fit", "options"), [(as_in_r.glmboost, {"family": "multinomial"}), (as_in_r.adaboost, {})])
def test_rebalancing_matches_every_class(rows, fit, options):
    model = fit("label ~ age + z", rows[:150], mstop=20, **options).rebalanced(rows)
    assert_allclose(model.predict(rows, "response").sum(), rows.label.value_counts(sort=False), rtol=1e-8)


def test_rebalancing_moves_the_first_parameter(rows):
    model = as_in_r.glmboostLSS("claims ~ age", rows[:150], family=mb.ZIPoLSS(), mstop=9)
    moved = model.rebalanced(rows)
    assert_allclose(moved.predict(rows, "mean").sum(), rows.claims.sum())
    assert moved.start["sigma"] == model.start["sigma"]


@pytest.mark.parametrize(
    ("fit", "family", "strata"),
    [
        (as_in_r.glmboost, mb.CoxPH(), "+ strata(size)"),
        (as_in_r.glmboost, mb.Weibull(), ""),
        (as_in_r.glmboostLSS, mb.WeibullLSS(), ""),
    ],
)
def test_survival_curves_stay_and_rebalancing_matches_the_events(rows, fit, family, strata):
    model, others = (
        fit(f"Surv(time, event) ~ age + region {strata}", rows, family=family, mstop=20),
        rows.region != "north",
    )
    edited = model.edit("region", {"north": 1.5}, predictor="mu" if fit is as_in_r.glmboostLSS else None)
    assert_same(edited.survival(rows[others], [0.2, 1]), model.survival(rows[others], [0.2, 1]))
    new = rows[rows.time < 1.5]
    hazards = -np.log(np.diag(edited.rebalanced(new).survival(new, new.time)))
    assert_allclose(hazards.sum(), new.event.sum())


def test_rebalancing_a_cox_model_on_its_own_rows_with_late_entry_moves_nothing(rows):
    model = as_in_r.glmboost(
        "Surv(I(time / 3), time, event) ~ age + strata(region)", rows, family=mb.CoxPH(), weights="w"
    )
    assert_same(model.rebalanced().start, model.start, 1e-10)  # Breslow's baseline has that property


# Every kind of result


FITS = {
    "auto": (mb.autoboost, "y", {"interactions": [("age", "region")]}, None),
    "classes": (as_in_r.gamboost, "label", {"family": "multinomial", "mstop": 30}, "middle"),
    "lss": (as_in_r.gamboostLSS, "y", {"mstop": 30, "method": "cyclic"}, "sigma"),
    "linear lss": (as_in_r.glmboostLSS, "y", {"mstop": 30}, "mu"),
    "likelihood": (as_in_r.likboost, "y", {"mstop": 30}, None),
    "votes": (as_in_r.adaboost, "label", {"mstop": 20, "max_depth": 2}, "high"),
}


@pytest.mark.parametrize("kind", FITS)
def test_every_kind_of_result_is_edited_saved_and_edited_again(rows, tmp_path, kind):
    fit, response, options, predictor = FITS[kind]
    model, path = fit(f"{response} ~ age + z + region + size", rows, **options), tmp_path / "model.mboost"
    before, north = model.predict(rows, type="link"), rows.region == "north"
    edited = model.edit("region", {"north": 0.7}, predictor=predictor)
    moved = pd.DataFrame(edited.predict(rows, type="link") - before).abs() > 1e-12
    assert moved.any(axis=1).equals(north) and moved.any().sum() == 1
    shares = edited.explain(rows[north])
    assert_same((shares[predictor] if predictor else shares).filter(regex=r"(^|[ (])region($|[,)])").sum(axis=1), 0.7)

    edited = edited.edit("z", "decreasing", predictor=predictor).banded({"age": CUTS}).drop("size").rebalanced()
    again = edited.edit("z", {-1: 0.0, 1: 0.3}, predictor=predictor).drop("region").rebalanced(rows)
    assert type(edited) is type(model) and "edited" in repr(edited)
    for data in (False, True):
        edited.save(path, data=data)
        loaded = mb.load(path)
        assert (type(loaded), repr(loaded), loaded.edits) == (type(edited), repr(edited), edited.edits)
        assert_same(loaded.explain(rows), edited.explain(rows))
        loaded = loaded.edit("z", {-1: 0.0, 1: 0.3}, predictor=predictor).drop("region").rebalanced(rows)
        assert_same(loaded.predict(rows, type="link"), again.predict(rows, type="link"))
        assert loaded.summary().as_text().count("Edit ") == 8


def test_an_edit_puts_no_training_values_into_a_file(rows, tmp_path):
    edited = as_in_r.gamboost("y ~ bbs(z, df = 12)", rows, nu=1, mstop=9).edit("z", "increasing")
    cuts = np.concatenate([a.cuts for a in axes_of(edited._model.predictors.terms[0].lowered()) if hasattr(a, "cuts")])
    assert len(cuts) > 4 and set(cuts).intersection(rows.z) <= {rows.z.min(), rows.z.max()}
    kernel = as_in_r.gamboost("y ~ bkernel(z, kernel = 'rbf')", rows[:40], mstop=3).edit("z", {0: 0, 1: 1})
    with pytest.raises(mb.DataError, match="are training rows"):
        kernel.save(tmp_path / "kernel.mboost")


# Refusals


@pytest.mark.parametrize("name", ["infer", "confint", "evaluate", "cvrisk", "stabsel", "deselect", "probing"])
def test_refitting_an_edited_model_is_refused_by_name(model, name):
    options = {"q": 2, "pfer": 1} if name == "stabsel" else {}
    with pytest.raises(ValueError, match=f"^{name} is available only for the model as it was fitted"):
        getattr(mb, name)(model.drop("region"), **options)


def test_what_speaks_of_the_fit_is_refused_by_name(model, rows):
    edited, auto = model.drop("region"), mb.autoboost("y ~ z", rows[:40]).rebalanced()
    for name, use in {
        "aic": edited.aic,
        r"model\[m\]": lambda: edited[3],
        "held_out_loss": lambda: auto.held_out_loss,
    }.items():
        with pytest.raises(ValueError, match=f"^{name} is available only for the model as it was fitted"):
            use()
    assert "held-out" not in auto.summary().as_text().lower()


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("edit", ("regio", {"north": 0}), "no variable 'regio'. Did you mean 'region'"),
        ("edit", ("region", {"nort": 0}), "not a level of 'region'. Did you mean 'north'"),
        ("edit", ("region", {"north": np.nan}), "The effect at north must be"),
        ("edit", ("region", {}), "is empty"),
        ("edit", ("region", [0.1]), "is a mapping or a Series"),
        ("edit", ("region", "increasing"), "have no order"),
        ("edit", ("age", "rising"), "'increasing'"),
        ("edit", ("age", {30: 0.1}), "at least two points"),
        ("edit", ("age", pd.Series([0, 1], [30, 30])), "two effects for one value"),
        ("edit", ("age", {"(25, 35]": 0}), "no band .* Call banded"),
        ("edit", ("age", {pd.Interval(20, 40): 0, pd.Interval(30, 50): 0}), "overlap"),
        ("edit", ("z", "increasing"), "no effect of its own"),
        ("drop", ("z",), "shares a term with other variables"),
        ("drop", ([],), "nothing to drop"),
        ("banded", ({"region": [1]},), "is a factor"),
        ("banded", ({"age": [35, 25]},), "must be in increasing order"),
        ("banded", ({"age": 4},), "must be a list"),
        ("banded", ({"age": [10, 40]},), r"No training row has 'age' in '\(-inf, 10\]'"),
        ("banded", ("age",), "cuts by variable"),
    ],
)
def test_a_bad_edit_is_told_its_cause(model, method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(*arguments)


def test_an_edit_that_has_no_meaning_for_the_model_is_refused(rows):
    with pytest.raises(ValueError, match="'mu', 'sigma'. Name one with predictor="):
        as_in_r.glmboostLSS("y ~ region", rows, mstop=2).edit("region", {"north": 0})
    with pytest.raises(ValueError, match=r"told apart .* in I\(age \* z\)"):
        as_in_r.glmboost("y ~ I(age * z)", rows, mstop=9).banded({"age": CUTS})
    with pytest.raises(ValueError, match="QuantReg.* predicts no such totals"):
        as_in_r.glmboost("y ~ age", rows, family=mb.QuantReg(0.9), mstop=2).rebalanced()
    with pytest.raises(mb.DataError, match="No start makes"):
        as_in_r.glmboost("claims ~ age", rows, family="poisson", mstop=2).rebalanced(rows.assign(claims=0))
