"""The recorded distributional cases. In four, R's path is not the method's, and each has a test of how they part."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb
from mboost_py.families.distributions import likelihoods
from support.comparing import assert_close, assert_same, check
from support.recorded import case_data, case_names, case_newdata, fit_case, ignoring_boost_warnings, load_case

PARTING = ("lss-auto-student", "lss-bccg", "lss-mad", "lss-zinb")


def by_parameter(got, want, tol, label):
    for name, values in want.items():
        assert_close(np.asarray(got[name])[: len(values)], values, tol, f"{label}.{name}")


def check_new_rows(want, model, rows, tol, **offset):
    for kind, values in want.items():
        match kind:
            case "link" | "response":
                by_parameter(model.predict(rows, kind, **offset), values, tol, kind)
            case "mean" | "variance":
                assert_close(model.predict(rows, kind, **offset), values, tol, kind)
            case "quantile" | "interval":
                asked = values.get("q", values.get("level"))
                assert_close(getattr(model, kind)(rows, asked, **offset), values["values"], tol, kind)
            case _:
                assert_close(getattr(model, kind)(rows, **offset), values, max(tol, 1e-4 * (kind == "crps")), kind)


def check_case(case, model):
    tol, rows = case["tol"], case_newdata(case)
    for kind, want in case["expect"].items():
        match kind:
            case "start":
                assert_close(list(model.start.values()), list(want.values()), tol, kind)
            case "terms" | "steps":
                assert getattr(model, kind) == want
            case "fitted" | "coef":
                by_parameter(getattr(model, kind)(), want, tol, kind)
            case "varimp":
                by_parameter({name: model.parameter(name).varimp()["reduction"] for name in want}, want, tol, kind)
            case "new":
                check_new_rows(want, model, rows, tol)
            case "other":
                for other in want:
                    by_parameter(model[other["mstop"]].fitted(), other["fitted"], tol, kind)
            case "grid":
                result = mb.cvrisk(model, np.array(want["folds"]), grid=pd.DataFrame(want["grid"]))
                assert_close(result.risk.mean(), want["mean"], tol, kind)
                assert result.mstop == want["mstop"]
            case _:
                check(kind, want, model, rows, tol)


@pytest.mark.parametrize("name", [name for name in case_names("lss") if name not in (*PARTING, "lss-cyclic")])
def test_agrees_with_the_record(name):
    case = load_case(name)
    with ignoring_boost_warnings():
        check_case(case, fit_case(case))


def test_a_weighted_linear_fit_agrees_on_rs_columns_which_are_centred_without_the_weights():
    case = load_case("lss-cyclic")
    data = pd.get_dummies(case_data(case), columns=["race"], drop_first=True, dtype=float)
    race = list(data.filter(like="race"))
    names = {"mu": ["lwt", *race, "smoke", "ht", "ui"], "sigma": ["age", *race, "ht"]}
    means = data[["age", *names["mu"]]].mean()
    formula = {name: f"I(bwt / 1000) ~ {' + '.join(own)}" for name, own in names.items()}
    model = fit_case(case, formula=formula, data=(data[means.index] - means).assign(bwt=data["bwt"]), center=False)
    for name, coef in case["expect"]["coef"].items():
        coef[0] += means[names[name]] @ coef[1:]
    check_case(case, model)


@pytest.mark.parametrize("name", ["lss-bccg", "lss-zinb"])
def test_the_distributions_agree_at_rs_parameters(name):
    case = load_case(name)
    want, model = case["expect"]["new"], fit_case(case, mstop=0)
    assert_close(list(model.start.values()), list(case["expect"]["start"].values()), case["tol"], "start")
    offset = {name: np.array(link) - model.start[name] for name, link in want["link"].items()}
    check_new_rows(want, model, case_newdata(case), case["tol"], offset=offset)


class FirstRowsZero(mb.ZINBLSS):
    """R's gradients, in which every zero has the probability that the first row gives a zero."""

    def fill(self, y, f, theta, out):
        super().fill(y, f, theta, out)
        mu, size, p = theta[0], 1 / theta[1], theta[2]
        base = np.empty((3, len(mu)))
        likelihoods.negative_binomial(*y, mu, f[0], size, base)
        zero = (1 - p) * (size[0] / (size[0] + mu[0])) ** size[0]
        share = np.where(y[0] == 0, zero / (p + zero), 1)
        out[1:] = share * base[1], -share * base[2], 1 - share - p


def test_rs_zero_inflated_path_follows_a_wrong_gradient():
    case = load_case("lss-zinb")
    with ignoring_boost_warnings():
        check_case(case, fit_case(case, family=FirstRowsZero()))


def test_rs_first_box_cox_update_is_not_the_best_offer_and_the_rest_agree():
    case = load_case("lss-bccg")
    want, model = case["expect"], fit_case(case)
    assert model.risk[1] < want["risk"][1] - 2
    run = model._model.training.problem.prepare(model.weights.to_numpy())
    first = run._step(run._first, run._fit(run._first, want["selected"][0]))
    steps = [first, *islice(run._competing(first.state, {}), 149)]
    assert_same([step.direction.k for step in steps], want["selected"], "selected")
    assert_close([step.state.risk for step in steps], want["risk"][1:], case["tol"], "risk")


def test_the_stabilised_path_is_rs_until_a_halved_offer_wins():
    case = load_case("lss-mad")
    want, model = case["expect"], fit_case(case)
    assert_same(model.selection_path[:49], want["selected"][:49], "selected")
    assert_close(model.risk[:50], want["risk"][:50], case["tol"], "risk")
    assert model._model.path.lengths[49] == 0.1 / 8
    assert (model.risk[50:] < want["risk"][50:]).all()


def test_df_grow_past_a_million_where_the_recorded_density_turns_normal():
    case = load_case("lss-auto-student")
    recorded = case["expect"]["fitted"].pop("df")
    model = fit_case(case)
    check_case(case, model)
    assert_allclose(max(recorded), np.log(1e6), atol=0.5)
    assert (model.fitted()["df"][:12] > recorded).all()
