"""What the report says, read from its file."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

import mboost_py as mb
from mboost_py.report.axes import Axis
from mboost_py.report.rounding import date_ticks, number, percent
from support import as_in_r, learners, saved
from support.recorded import ignoring_boost_warnings

KINDS_OF_RESPONSE = "QuantReg Binomial-cbind AUC PropOdds Hurdle CoxPH-entry CompetingRisks FineGray Weibull Gehan"


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    x, g = rng.uniform(0, 100, 400), rng.choice(["a", "b", "c"], 400)
    return pd.DataFrame({"x": x, "g": g, "y": np.sin(x / 20) + (g == "b") + rng.normal(0, 0.3, 400)})


@pytest.fixture(scope="module")
def tuned(rows):
    return mb.gamboost("y ~ bols(x) + bols(g)", rows[:300])


@pytest.fixture
def report(tmp_path):
    def written(model, *arguments, **options):
        model.report(tmp_path / "page.html", *arguments, **options)
        return (tmp_path / "page.html").read_text(encoding="utf-8")

    return written


def opening(page):
    return html.unescape(re.sub(r"<[^>]+>", " ", page[page.index("<header>") : page.index("<nav")]))


def readings(page):
    """Of each chart."""
    return [[text for _, _, text in json.loads(points)] for points in re.findall(r"data-points='([^']*)'", page)]


def as_number(text):
    return float(text.replace("−", "-").replace(",", ""))


def test_it_opens_with_the_scores_of_new_rows(tuned, rows, report):
    said, scores = opening(report(tuned, rows[300:])), tuned.score(rows[300:])
    assert "fitted to 300 rows" in said and "tested on 100 held-out rows" in said
    assert f"off by {scores['mae']:.3g} on average" in said and f"explained {scores['r2']:.0%}" in said


def test_the_title_is_plain_text(tuned, report):
    title = "Motor <b>2027</b> & {{ 1 }}</title>"
    for given, want in [(title, title), (None, "A model of y")]:
        headings = re.findall(r"<(?:title|h1)>([^<]*)</(?:title|h1)>", report(tuned, title=given))
        assert list(map(html.unescape, headings)) == [want, want]
    with pytest.raises(ValueError, match="title must be some text"):
        report(tuned, title=3)


def test_new_rows_may_have_weights_and_offsets(rows, report):
    model, new = as_in_r.glmboost("y ~ x", rows[:300], offset=np.ones(300)), rows[300:]
    options = {"weights": "x", "offset": np.full(100, 2.0)}
    assert f"off by {model.score(new, **options)['mae']:.3g} on" in opening(report(model, new, **options))
    with pytest.raises(ValueError, match="apply to the rows of newdata"):
        report(model, weights="x")
    with pytest.raises(ValueError, match="times applies only to models that give survival curves"):
        report(model, times=[1])


@pytest.mark.parametrize("part", [slice(300), slice(50), slice(None)])
def test_training_rows_do_not_pass_for_held_out_ones(tuned, rows, report, part):
    page = report(tuned, rows[part].sample(frac=1, random_state=0).reset_index(drop=True))
    assert "are not held out" in opening(page) and "held-out rows" not in page


def test_new_rows_that_equal_training_rows_by_chance_are_held_out(rows, report):
    coarse = rows.assign(y=rows["y"].round())
    model = as_in_r.glmboost("y ~ g", coarse[:300])
    assert "tested on 100 held-out rows" in opening(report(model, coarse[300:]))
    assert "are not held out" in opening(report(model, coarse[:300]))
    children = mb.datasets.load("gagurine")  # four of the odd rows equal an even one
    assert "on 157 held-out rows" in opening(report(as_in_r.glmboost("GAG ~ Age", children[::2]), children[1::2]))


def test_without_new_rows_it_gives_the_loss_of_the_folds_at_the_models_steps(tuned, report):
    for model in (tuned, tuned[1]):
        error, constant = np.sqrt(tuned.cv.risk.mean()[[model.mstop, 0]])
        assert f"was {number(error)}, against {number(constant)}" in opening(page := report(model))
        assert "These are the training rows" in page
    assert "has not been tested" in opening(report(tuned[tuned.cv.risk.shape[1]]))


def test_autoboost_gives_its_held_out_loss(rows, report):
    model = mb.autoboost("y ~ x", rows)
    error, constant = map(float, re.search(r"was ([\d.]+), against ([\d.]+)", opening(report(model))).groups())
    assert error == pytest.approx(np.sqrt(model.held_out_loss), abs=5e-4)
    assert constant == pytest.approx(rows["y"].std(), rel=0.01)


def test_a_model_that_was_never_tested_says_so(rows, report):
    assert "has not been tested on held-out rows" in opening(report(as_in_r.glmboost("y ~ x", rows)))


def test_an_edited_model_lists_its_edits_and_not_the_accuracy_from_before_them(tuned, rows, report):
    edited = tuned.banded({"x": [30, 60]}).edit("g", {"c": 0.5})
    page = report(edited)
    assert [html.unescape(item) for item in re.findall(r"<li>([^<]+)</li>", page)] == edited.edits
    assert "not been tested on held-out rows since it was edited" in opening(page)
    assert any(text.startswith("c: +0.5,") for chart in readings(page) for text in chart)
    assert f"off by {edited.score(rows[300:])['mae']:.3g} on" in opening(report(edited, rows[300:]))


def test_the_charts_show_the_shares_of_explain_and_count_every_row(tuned, rows, report):
    charts = readings(report(tuned))
    curve, levels = (next(chart for chart in charts if (chart[0][0] == "a") == is_g) for is_g in (False, True))
    x, effect = np.array([list(map(as_number, text.split(": "))) for text in curve if ": " in text]).T
    np.testing.assert_allclose(effect, tuned.explain({"x": x, "g": ["a"] * len(x)})["bols(x)"], atol=0.02)
    bins = [re.fullmatch(r"(\S+) to (\S+), (\d+) rows", text).groups() for text in curve if "rows" in text]
    for low, high, count in np.array(bins, float):
        assert low % 5 == 0 and count == rows["x"][:300].between(low, high).sum()
    assert sum(int(count) for *_, count in bins) == 300
    shares = tuned.explain({"x": [0] * 3, "g": list("abc")})["bols(g)"]
    for text, level, share in zip(levels, "abc", shares, strict=True):
        effect, count = re.fullmatch(rf"{level}: (\S+), (\d+) rows", text).groups()
        assert as_number(effect) == pytest.approx(share, abs=1e-3) and int(count) == (rows["g"][:300] == level).sum()


def test_it_holds_no_rows_and_no_small_counts(rows, report):
    data = rows.assign(x=np.r_[250.123456, rows["x"][1:]], g=["rare", *rows["g"][1:]])
    page = report(as_in_r.gamboost("y ~ bbs(x) + bols(g)", data))
    numbers = np.array(re.findall(r"\d+\.\d{4,}", page), float)
    found = {name: np.isclose(np.abs(data[[name]]), numbers, rtol=1e-7, atol=0).any(axis=1).sum() for name in "xy"}
    assert found["y"] == 0 and found["x"] <= 2  # a spline's knots end at the smallest and the largest value
    assert page.count(", under 5 rows") == 2 and not re.search(r", [1-4] rows", page)
    assert "250.12" not in re.sub(r'"lists":.*', "", page)


def rating(page):
    """The base, and the header and the rows of each block; or None."""
    if not (found := re.search(r'<section id="rating">.*?</section>', page, re.DOTALL)):
        return None
    tables = [table.split("<tr>")[1:] for table in found[0].split("<table>")[1:]]
    blocks = [[[html.unescape(c.strip()) for c in re.findall(r"<t[hd][^>]*>([^<]*)", r)] for r in t] for t in tables]
    return as_number(re.search(r"Base <b>([^<]*)", found[0])[1]), blocks


@pytest.fixture(scope="module")
def policies(rows):
    rng = np.random.default_rng(1)
    years = rng.uniform(0.5, 2, 400)
    return rows.assign(g=["rare", *rows["g"][1:]], years=years, n=rng.poisson(years * np.exp(rows["y"])))


@pytest.mark.parametrize("reference", [True, {"g": "b", "x": "(60, inf]"}])
def test_the_rating_table_on_the_page_gives_the_predictions(policies, report, tmp_path, reference):
    model = as_in_r.gamboost("n ~ bbs(x) + bols(g) + bols(x, by = g) + offset(log(years))", policies, family="poisson")
    tariff = model.banded({"x": [30, 60]}).edit("g", {"c": 3}, scale="ratio", reference=reference)
    tariff.save(tmp_path / "tariff.mboost")
    band = pd.cut(policies["x"], [0, 30, 60, 100], labels=["(-inf, 30]", "(30, 60]", "(60, inf]"]).astype(str)
    levels = {"x": band, "g": policies["g"], "x:g": band + ", " + policies["g"]}
    for each in (mb.load(tmp_path / "tariff.mboost"), tariff):
        rate, blocks = rating(page := report(each, reference=reference))
        for header, *cells in blocks:
            rate = rate * levels[header[0]].map({row[0]: as_number(row[1]) for row in cells})
        np.testing.assert_allclose(rate * policies["years"], tariff.predict(policies, "response"), rtol=2e-4)
        assert "Multiply the base" in page and "The result is the prediction" in page
    header, *cells = next(block for block in blocks if block[0][0] == "g")
    assert header == ["g", "Factor", "Rows"] and cells[2] == ["c", "3", str((policies["g"] == "c").sum())]
    assert cells[3][::2] == ["rare", "under 5"]
    with pytest.raises(ValueError, match="True or a mapping"):
        report(tariff, reference=False)


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("y ~ g + cut(x, c(0, 50, 100))", "gaussian", "Add one effect.*The result is the prediction"),
        ("I(y > 0) ~ g + I(x > 50)", "binomial", "odds ratio.*The result is the score behind"),
        ("y ~ g + x", "gaussian", None),
        ("y ~ g + floor(x / 20)", "gaussian", None),
        ("g ~ I(x > 50)", "multinomial", None),
    ],
)
def test_only_a_table_that_is_the_whole_model_is_shown(rows, report, formula, family, words):
    model = as_in_r.glmboost(formula, rows, family=family, mstop=300)
    if words:
        assert re.search(words, page := report(model), re.DOTALL) and len(rating(page)[1]) == 2
    else:
        assert rating(report(model)) is None
        with pytest.raises(ValueError, match="rating table, and this model has none"):
            report(model, reference={"x": 1})


def test_it_asks_for_no_other_file(tuned, report):
    assert not re.search(r"""https?:|\bsrc=|url\(|@import|href="[^#]""", report(tuned))


def test_a_function_of_ones_own_is_named_in_place_of_the_calculator(rows, report):
    page = report(as_in_r.gamboost("y ~ bbs(halved(x))", rows, env=learners.ENV))
    assert re.search(r"has no calculator[^<]*halved", page) and 'id="model"' not in page and readings(page)


def test_knots_that_are_training_rows_stay_out_of_the_page(report):
    page = report(as_in_r.gamboost("real ~ bkernel(x, z, kernel = 'rbf')", learners.frame(30), mstop=2))
    assert re.search(r"has no calculator[^<]*are training rows", page) and 'id="model"' not in page


@pytest.mark.parametrize("name", [*saved.MODELS, *KINDS_OF_RESPONSE.split()])
def test_every_kind_of_model_has_a_report_with_and_without_its_rows(name, report, tmp_path):
    model, new = saved.fitted(name), learners.frame(60, seed=5)
    model.save(tmp_path / "model.mboost")
    with ignoring_boost_warnings():
        pages = (
            report(model, None if name == "sparse" else new),
            report(saved.reopened(tmp_path / "model.mboost", name)),
        )
    for page in pages:
        assert "fitted to" in opening(page) and not re.search(r'\bd="[^"]*(nan|inf)', page)
    assert readings(pages[0]) and "their distribution is not shown" in pages[1]


def test_a_large_model_has_a_modest_page(report):
    rng = np.random.default_rng(0)
    data, codes = pd.DataFrame(rng.normal(size=(3000, 200))).add_prefix("x"), np.arange(3000)
    data = data.assign(y=data.sum(axis=1) + 5 * rng.normal(size=3000)[codes], code=pd.Categorical(codes))
    terms = " + ".join(f"bols(x{j})" for j in range(200))
    model = as_in_r.gamboost(f"y ~ {terms} + brandom(code, df = 100)", data, mstop=400, nu=1)
    page = report(model)
    assert len(model.selected) == 201 and len(readings(page)) == 202  # with the calibration
    assert len(page) < 2_000_000 and "All 3,000 levels" in page


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (-0.012345, "−0.0123"),
        (1234567.8, "1,234,568"),
        (99.99, "100"),
        (2e-7, "2e−07"),
        (np.nan, "not defined"),
    ],
)
def test_numbers_for_a_reader(value, text):
    assert number(value) == text


def test_shares_and_ticks():
    assert [percent(share) for share in (0.5, 0.034, 0.996, 1)] == ["50%", "3.4%", "99.6%", "100%"]
    assert list(Axis(-3e5, 1.1e6, 0, 1).ticks().values()) == ["0", "500k", "1m"]
    assert list(Axis(1, 900, 0, 1, is_logged=True).ticks().values()) == ["1", "10", "100"]
    assert date_ticks(10, 800) == {365: "1971", 730: "1972"}


def test_an_axis_has_two_ticks_at_least():
    assert list(Axis(0.55, 1.45, 0, 1).ticks(4).values()) == ["0.6", "0.8", "1", "1.2", "1.4"]
    for low, high in np.random.default_rng(0).uniform([0, 1], [1, 3], (500, 2)):
        assert len(Axis(low, high, 0, 1).ticks(4)) >= 2


def test_an_accuracy_is_set_against_always_choosing_the_most_common_class(rows, report, tmp_path):
    rare = rows.assign(rare=np.where(np.arange(400) % 20 == 0, "yes", "no"), w=np.where(np.arange(400) % 20, 1, 4.75))
    model = mb.glmboost("rare ~ x", rare[:300], family=mb.Binomial(), mstop=20)
    baseline = "against {}% for always choosing the most common class"
    assert f"right class in 95% of cases, {baseline.format(95)}" in opening(report(model, rare[300:]))
    assert baseline.format(80) in opening(report(model, rare[300:], weights="w"))
    votes = mb.adaboost("rare ~ x", rare, folds=2, max_mstop=20)
    assert baseline.format(95) in opening(report(votes))


@pytest.mark.parametrize(
    ("tau", "predicted", "output"),
    [
        (0.9, "the 0.9 expectile of y, which lies above its mean", "Expectile 0.9 of y"),
        (0.2, "the 0.2 expectile of y, which lies below its mean", "Expectile 0.2 of y"),
        (0.5, "the expected value of y", "Predicted y"),
    ],
)
def test_only_the_middle_expectile_is_called_the_expected_value(rows, report, tau, predicted, output):
    page = report(mb.glmboost("y ~ x", rows, family=mb.ExpectReg(tau), mstop=20))
    assert f"This model predicts {predicted}" in opening(page) and output in page


def test_a_model_of_fine_and_gray_names_its_cause(report):
    patients, event = mb.datasets.load("mgus2"), "event with status “progression”"
    model = mb.glmboost("Surv(months, status) ~ age", patients[:900], family=mb.FineGray("progression"), mstop=20)
    page = report(model, patients[900:], times=[120])
    assert f"predicts the probability of the {event} by a given time" in opening(page)
    assert f"which has the {event} first" in opening(page)
    assert f"a higher probability of the {event}" in page and f"For the {event}" in page
    assert f"The {event} by time 120" in page


def test_a_comparison_as_the_response_is_said_to_be_true(rows, report):
    page = report(mb.glmboost('g == "b" ~ y', rows, family=mb.Binomial(), mstop=20))
    assert 'predicts the probability that g == "b" is true.' in opening(page)
    assert json.dumps('Probability that g == "b" is true') in page
