"""CompetingRisks, and FineGray with late entry. tests/reference/competing_risks.R gives the numbers of R."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from support.recorded import load_value

NEW = pd.DataFrame({"age": [50, 70], "male": [0, 1]})
PLAIN = "Surv(time, status) ~ age + male"


@pytest.fixture(scope="module", params=["mgus2", "pbc"])
def table(request):
    """A real table, and R's results for it."""
    results = load_value(f"causes-{request.param}")
    if "rows" in results:
        return pd.DataFrame(results["rows"]), results
    rows = mb.datasets.load("mgus2")
    return rows.assign(time=rows.months, status=rows.status.cat.codes, male=1 * (rows.sex == "M")), results


def converged(formula, rows, family, mstop=150, **options):
    return mb.glmboost(formula, rows, family=family, mstop=mstop, nu=1, **options)


def slopes(model):
    return model.coef().to_numpy()[1:].T


def states(model, new, times):
    """The chances of being alive and of having failed from each cause, in R's order."""
    return np.c_[model.survival(new, times), model.cumulative_incidence(new, times)]


def test_long_runs_reach_the_cox_model_of_each_cause(table):
    rows, results = table
    assert_allclose(slopes(converged(PLAIN, rows, mb.CompetingRisks(), mstop=250)), results["plain"], atol=1e-5)


def test_so_do_they_with_late_entry_strata_an_offset_and_weights(table):
    rows, results = table
    rows = rows.assign(entry=rows.time / 4, old=rows.age > 60, w=1 + np.arange(1, len(rows) + 1) % 3)
    formula = "Surv(entry, time, status) ~ age + strata(old) + offset(male / 2)"
    model = converged(formula, rows, mb.CompetingRisks(), mstop=300, weights="w")
    assert_allclose(slopes(model).ravel(), results["crossed"], atol=1e-5)


def test_incidences_are_those_of_a_multi_state_model(table):
    rows, results = table
    model = converged(PLAIN, rows, mb.CompetingRisks("breslow"))
    assert_allclose(states(model, NEW, results["times"]), results["states"], atol=1e-5)


def test_without_steps_they_are_those_of_aalen_and_johansen(table):
    """Up to the difference between exp(-hazard) and 1 - hazard in each jump."""
    rows, results = table
    got = states(converged(PLAIN, rows, mb.CompetingRisks("breslow"), mstop=0), NEW[:1], results["times"])
    assert_allclose(got, results["null"], atol=1e-8)
    assert_allclose(got, results["aalen_johansen"], atol=0.0025)


@pytest.mark.parametrize("key", ["fine_gray", "fine_gray_tied"])
def test_fine_gray_with_late_entry_is_that_of_r(table, key):
    rows, results = table
    entry, apart = rows.age * results["unit"], np.arange(1, len(rows) + 1) / 4000 * (key == "fine_gray")
    rows = rows.assign(entry=entry + apart, exit=entry + rows.time + 2 * apart)
    for cause, want in enumerate(results[key], 1):
        formula = "Surv(entry, exit, status) ~ age + male + I(age^2)"
        model = converged(formula, rows, mb.FineGray(cause), mstop=0, mandatory=["age", "male"])
        assert_allclose(model.coef()[["age", "male"]], want, atol=1e-6)


def simulated(n, effects, rates, seed=0):
    """Constant hazards, whose logs have a row of `effects` for each of a, b and c. Also the true links."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1.7, 1.7, (n, 3))
    f = x @ np.array(effects)
    times = np.c_[rng.uniform(0, 3, n), rng.exponential(size=f.shape) / np.exp(f) / rates]
    return pd.DataFrame(x, columns=list("abc")).assign(time=times.min(axis=1), status=times.argmin(axis=1)), f


@pytest.mark.parametrize("function", [mb.glmboost, mb.gamboost, mb.autoboost])
def test_by_default_a_rare_cause_gets_its_own_effect(function):
    """It has 41 events. A Cox model of that cause alone is up to 0.6 from the truth, and the null model 1.2."""
    rates = np.array([1, 0.04])
    rows, f = simulated(1000, [[0.5, 0], [0, 1.2], [0, 0]], rates)
    model = function("Surv(time, status) ~ a + b + c", rows, family=mb.CompetingRisks())
    assert ((model.predict(rows) - f).std() < [0.15, 0.65]).all()
    hazards = np.exp(f) * rates
    total = hazards.sum(axis=1, keepdims=True)
    truth = (hazards / total * -np.expm1(-total)).T
    assert np.abs(model.cumulative_incidence(rows, [1]).to_numpy().reshape(2, -1) - truth).mean() < 0.03


@pytest.mark.parametrize("function", [mb.glmboost, mb.gamboost, mb.autoboost])
def test_by_default_noise_gives_little(function):
    rows, _ = simulated(400, np.zeros((3, 2)), [1, 0.7])
    model = function("Surv(time, status) ~ a + b + c", rows, family=mb.CompetingRisks())
    assert model.predict(rows).std().max() < 0.15


@pytest.fixture(scope="module")
def three():
    """Three causes at more times than the incidences have steps, with strata and gaps."""
    rows, _ = simulated(2600, [[2, 0, -2], [0, 1, 1], [0, 0, 0]], [1, 1, 1])
    rows = rows.assign(g=rows.c > 1.5, b=rows.b.mask(rows.index % 9 == 0))
    formula = "Surv(time, status) ~ a + b + strata(g)"
    return rows[:40], converged(formula, rows, mb.CompetingRisks(), mstop=8, na_action="keep")


def test_incidences_rise_and_add_up_with_the_survival_to_one(three):
    rows, model = three
    times = np.linspace(0, 0.3, 7)
    parts = [model.cumulative_incidence(rows, times, cause=cause) for cause in (1, 2, 3)]
    assert_allclose(model.survival(rows, times) + sum(parts), 1, atol=1e-12)
    assert (np.diff(parts, axis=1) >= 0).all()
    assert model.cumulative_incidence(rows[:0], times).shape == model.survival(rows[:0], times).shape == (7, 0)
    with pytest.raises(ValueError, match="no cause 4"):
        model.cumulative_incidence(rows, times, cause=4)


def test_joining_neighbouring_times_costs_no_accuracy(three):
    rows, model = three
    every = model.survival().index
    exact = model.cumulative_incidence(rows[:5], every[every <= 0.3]).iloc[[-1]]
    assert len(every) > 2000
    assert_allclose(model.cumulative_incidence(rows[:5], exact.index), exact, atol=1e-3)


def test_an_edit_changes_the_hazard_of_its_own_cause_alone(three):
    rows, model = three
    edited = model.edit("a", {-1: 0.0, 1: 0.0}, predictor=1)
    assert_allclose(edited.predict(rows)[[2, 3]], model.predict(rows)[[2, 3]])
    assert np.abs(edited.predict(rows)[1] - model.predict(rows)[1]).max() > 0.1
    assert_allclose(states(edited, rows[:1], [0.2]).sum(), 1)


@pytest.mark.parametrize(("count", "panels"), [(2, 2), (40, 1)])
def test_the_stack_reaches_the_chance_of_any_event(three, count, panels):
    rows, model = three
    axes = model.plot_survival(rows[:count], [0.1, 0.2]).axes
    assert len(axes) == panels and len(axes[0].collections) == 3
    failed = 1 - model.survival(rows[: count if panels == 1 else 1], [0.2]).to_numpy().mean()
    assert axes[0].collections[-1].get_paths()[0].vertices[:, 1].max() == pytest.approx(failed, abs=1e-9)


def test_what_cannot_work_is_refused_by_name(three):
    rows, model = three
    with pytest.raises(ValueError, match=r"incidences of CompetingRisks\(\) cannot be exported"):
        model.to_sql("rows", times=[0.1])
    with pytest.raises(ValueError, match="likboost cannot fit CompetingRisks"):
        mb.likboost("Surv(time, status) ~ a", rows, family=mb.CompetingRisks())
    with pytest.raises(mb.DataError, match="at least two causes"):
        converged("Surv(time, status > 0) ~ a", rows, mb.CompetingRisks())
