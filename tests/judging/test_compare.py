"""`compare` against a paired t-test, DeLong's variance, cluster-robust errors and `score`."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import mboost_py as mb
from mboost_py.scoring import scored_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*(mstop|steps):mboost_py.BoostWarning")
LIMITS = ["difference_lower", "difference_upper"]


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "w": rng.uniform(0.5, 2, n)})
    f = 0.8 * rows.x + 0.5 * rows.z
    return rows.assign(
        y=f + rng.normal(size=n),
        sick=rng.binomial(1, expit(f)),
        count=rng.poisson(np.exp(f)),
        grade=pd.cut(f + rng.normal(size=n), [-99, -0.5, 0.5, 99], labels=["a", "b", "c"]),
        time=rng.exponential(np.exp(-f)),
        event=rng.binomial(1, 0.7, n),
        cause=rng.integers(0, 3, n),
        clinic=np.arange(n) // 5,
    )


TRAIN, TEST = sample(150, 1), sample(40)


def fit(formula, family=None, rows=TRAIN, **options):
    return mb.glmboost(formula, rows, family=family or mb.Gaussian(), mstop=30, nu=0.1, **options)


@pytest.fixture(scope="module")
def pair():
    return {"old": fit("y ~ x"), "new": fit("y ~ x + z")}


def errors(pair, rows):
    return [np.abs(rows.y - model.predict(rows)) for model in pair.values()]


def test_a_mean_score_has_the_limits_of_a_paired_t_test(pair):
    old, new = errors(pair, TEST)
    row = mb.compare(pair, TEST, 0.9).table.loc["new", "mae"]
    assert row[LIMITS].tolist() == pytest.approx(stats.ttest_rel(new, old).confidence_interval(0.9))
    assert row[["lower", "upper"]].tolist() == pytest.approx(stats.ttest_1samp(new, 0).confidence_interval(0.9))


def test_the_auc_has_delongs_standard_error():
    scores = {"old": expit(TEST.x), "new": expit(TEST.x + TEST.z)}
    old, new = (np.greater.outer(*(p[TEST.sick == k].to_numpy() for k in (1, 0))) * 1.0 for p in scores.values())
    variance = sum((new - old).mean(axis=k).var(ddof=1) / new.shape[1 - k] for k in (0, 1))
    row = mb.compare(scores, y=TEST.sick, family=mb.Binomial()).table.loc["new", "auc"]
    assert row.difference == pytest.approx((new - old).mean())
    assert (row.difference_upper - row.difference) / stats.t.ppf(0.975, 39) == pytest.approx(variance**0.5, rel=0.03)


@pytest.mark.parametrize(("n", "tolerance"), [(200, 0.05), (30_000, 0.25)])
def test_weights_and_the_models_own_groups_give_cluster_robust_limits(n, tolerance):
    rows = sample(n).assign(y=lambda d: d.y + 3 * np.sin(d.clinic))
    model = fit("y ~ x", groups="clinic")
    robust = sm.WLS(errors({"": model}, rows)[0], np.ones(n), rows.w).fit(
        cov_type="cluster", cov_kwds={"groups": rows.clinic}
    )
    row = mb.compare(model, rows, weights="w").table.loc["model", "mae"]
    assert row.value == pytest.approx(robust.params.iloc[0])
    assert (row.upper - row.value) / stats.t.ppf(0.975, 39) == pytest.approx(robust.bse.iloc[0], rel=tolerance)


def test_counts_of_cases_are_repeated_rows():
    model, rows = fit("y ~ x", weights="count", resample="cases"), TEST[:12].assign(k=[1, 2, 3] * 4)
    repeated = mb.compare(model, rows.loc[rows.index.repeat(rows.k)].drop(columns="count")).table
    pd.testing.assert_frame_equal(mb.compare(model, rows, weights="k").table, repeated)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("count ~ x", mb.NBinomial()),
        ("y ~ x", mb.Huber()),
        ("grade ~ x", mb.Multinomial()),
        ("Surv(time, event) ~ x", mb.Weibull()),
        ("Surv(time, cause) ~ x", mb.CompetingRisks()),
    ],
)
def test_the_values_are_those_of_score(formula, family):
    model = fit(formula, family)
    table = mb.compare(model, TEST, weights="w", groups="clinic").table.loc["model"]
    assert table.value.to_dict() == model.score(TEST, weights="w").to_dict()
    assert ((table.lower < table.value) & (table.value < table.upper)).all()


@pytest.mark.parametrize("terms", ["x + strata(sick)", "tv(x)"])
def test_a_rows_share_of_a_partial_likelihood_is_the_derivative_by_its_weight(terms):
    model = mb.gamboost(f"Surv(time, event) ~ bols(z) + {terms}", TRAIN, family=mb.CoxPH(), mstop=30, nu=0.1)
    scored = scored_rows.observed_and_predicted(model._model, scored_rows.TestRows(TEST, "w"))
    nudged = [TEST.w + 1e-6 * (TEST.index == row) for row in scored.rows[::10]]
    risks = [model.score(TEST, weights=w).loss * w.sum() for w in nudged]
    assert np.diff(risks) / 1e-6 == pytest.approx(np.diff(scored.losses[::10]), abs=1e-4)


def test_an_array_is_scored_like_the_model_that_made_it():
    counts, classes = fit("count ~ x", mb.Poisson()), fit("grade ~ x", mb.Multinomial())
    cox, times = fit("Surv(time, event) ~ x", mb.CoxPH()), [1.0, 0.5]
    for model, array, options in [
        (counts, counts.predict(TEST, type="response")[::-1], {}),
        (classes, classes.predict(TEST, type="response").iloc[:, ::-1], {}),
        (cox, cox.predict(TEST).to_numpy(), {}),
        (cox, cox.survival(TEST, times=times).loc[times].to_numpy().T, {"times": times}),
    ]:
        table = mb.compare({"ours": model, "theirs": array}, TEST, groups="clinic", **options).table
        assert list(table.loc["theirs"].index) == list(table.loc["ours"].index.drop("loss"))
        assert np.abs(table.loc["theirs"].iloc[:, 3:].to_numpy()).max() < 1e-9


def test_all_entries_are_judged_on_the_rows_that_all_predict():
    cox, risk = fit("Surv(time, event) ~ x", mb.CoxPH()), TEST.z.where(TEST.index >= 5)
    with pytest.warns(mb.BoostWarning, match="Left out 5 of the 40"):
        table = mb.compare({"cox": cox, "other": risk}, TEST, groups="clinic").table
    assert table.loc["cox"].value.tolist() == pytest.approx(cox.score(TEST[5:]).tolist())


def test_the_losses_of_two_families_have_no_difference():
    table = mb.compare({"mean": fit("y ~ x"), "median": fit("y ~ x", mb.Laplace())}, TEST).table.loc["median"]
    assert table.difference.isna()[["loss", "mae"]].tolist() == [True, False]


def test_evaluations_are_paired_by_their_held_out_rows(pair):
    old, new = (mb.evaluate(model, 3, groups="clinic", n_jobs=1) for model in pair.values())
    result = mb.compare({"old": old, "new": new, "copy": new.predictions})
    assert result.table.loc["new"].value.to_dict() == new.pooled.to_dict()
    by_clinic = [(TRAIN.y - each.predictions).abs().groupby(TRAIN.clinic).mean() for each in (new, old)]
    for name in ("new", "copy"):
        limits = result.table.loc[(name, "mae"), LIMITS].tolist()
        assert limits == pytest.approx(stats.ttest_rel(*by_clinic).confidence_interval())
    with pytest.raises(mb.DataError, match="'old' was evaluated on other rows than newdata"):
        mb.compare({"old": old, "new": pair["new"]}, TEST)
    with pytest.raises(mb.DataError, match="'old' and 'other' do not have the same response"):
        mb.compare({"old": old, "other": mb.evaluate(fit("y ~ x", rows=sample(150, 2)), 2, n_jobs=1)})


def test_bad_entries_are_refused_by_name(pair):
    sick = fit("sick ~ x", mb.Binomial())
    for entries, newdata, message in [
        (pair, None, "'old' needs rows that it has not seen"),
        (pair | {"sick": sick}, TEST, "'old' and 'sick' do not have the same response"),
        (pair | {"short": np.ones(3)}, TEST, "'short' has 3 values"),
        ({"sick": sick, "logits": TEST.x}, TEST, "'logits' run from .* Give probabilities"),
        ({"alone": TEST.x}, TEST, "Give y"),
    ]:
        with pytest.raises(ValueError, match=message):
            mb.compare(entries, newdata)


def test_the_summary_and_the_plots_show_the_comparison(pair):
    result = mb.compare(pair, TEST)
    assert "rmse: new" in result.summary().as_text()
    assert [ax.get_title() for ax in result.plot().axes] == list(pair["new"].score(TEST).index)
    old, new = (model.predict(TEST) for model in pair.values())
    expected = pd.concat([TEST.y, old, new], axis=1).groupby(pd.qcut(new - old, 4), observed=True).mean()
    drawn = [line.get_ydata() for line in result.plot_double_lift(bins=4).axes[0].lines]
    assert np.transpose(drawn) == pytest.approx(expected.to_numpy())
    plt.close("all")


@pytest.mark.parametrize("is_matrix", [False, True])
def test_the_probabilities_of_the_other_class_give_a_warning(is_matrix):
    model, rows = fit("sick ~ x + z", mb.Binomial()), sample(400)
    p = model.predict(rows, type="response").to_numpy()
    right, wrong = (np.c_[1 - each, each] if is_matrix else each for each in (p, 1 - p))
    reading = "probabilities of '0', '1'" if is_matrix else "probability of '1'"
    with pytest.warns(mb.BoostWarning, match=f"'other' rank .*auc {1 - model.score(rows)['auc']:.3f}.* {reading}"):
        mb.compare({"ours": model, "other": wrong}, rows)
    mb.compare({"ours": model, "other": right, "noise": np.random.default_rng(1).random(400)}, rows)


def test_a_risk_score_of_the_wrong_sign_gives_a_warning():
    model, rows = fit("Surv(time, event) ~ x + z", mb.CoxPH()), sample(200)
    with pytest.warns(mb.BoostWarning, match="c_index 0.[23].* larger means sooner"):
        mb.compare({"ours": model, "other": -model.predict(rows)}, rows)


def test_equal_scores_are_drawn_on_an_axis_of_ordinary_numbers():
    model = fit("sick ~ x + z", mb.Binomial())
    figure = mb.compare({"ours": model, "same": model.predict(TEST, type="response") * (1 - 1e-15)}, TEST).plot()
    assert {ax.get_xlim() for ax in figure.axes} == {(-0.05, 0.05)}
    plt.close(figure)
