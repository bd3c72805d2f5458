"""x:strata(g), against coxph of R's survival package and PHReg of statsmodels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

import mboost_py as mb

VETERAN, GBSG = mb.datasets.load("veteran"), mb.datasets.load("gbsg2").rename(columns={"cens": "status"})
FORMULA = "Surv(time, status) ~ karno:strata(celltype)"


@pytest.mark.parametrize("function", [mb.glmboost, mb.gamboost])
@pytest.mark.parametrize(("rows", "x", "g"), [(VETERAN, "karno", "celltype"), (GBSG, "horTh", "menostat")])
def test_the_slopes_are_those_of_separate_fits(function, rows, x, g):
    model = function(f"Surv(time, status) ~ {x}:strata({g})", rows, family="coxph", mstop=900)
    columns = pd.get_dummies(rows[[x]], drop_first=True, dtype=float)
    separate = [
        PHReg(own["time"], columns.loc[own.index], own["status"], ties="efron").fit().params[0]
        for _, own in rows.groupby(g, observed=True)
    ]
    assert_allclose(model.coef()[-len(separate) :], separate, atol=1e-6)
    assert_allclose(mb.infer(model).table["estimate"], separate, atol=1e-6)


def test_beside_a_main_effect_the_slopes_are_differences():
    plain, crossed = (
        mb.infer(mb.glmboost(formula, VETERAN, family="coxph", mstop=1)).table["estimate"]
        for formula in (FORMULA, "Surv(time, status) ~ strata(celltype) * karno")
    )
    assert crossed.index[1] == "karno:strata(celltype)[T.smallcell]"
    assert_allclose(crossed, plain - np.r_[0, [plain.iloc[0]] * 3], atol=1e-7)


def test_the_default_fit_does_not_depend_on_the_origin():
    near, far = (VETERAN.assign(karno=VETERAN["karno"] + shift) for shift in (0, 1000))
    curves = [mb.glmboost(FORMULA + " + age", rows, family="coxph").survival(rows, [30, 90]) for rows in (near, far)]
    assert_allclose(*curves, atol=1e-6)


def test_it_keeps_gaps_and_is_saved_exported_and_reported(tmp_path):
    rows = VETERAN.assign(karno=VETERAN["karno"].mask(VETERAN["age"] > 68), w=np.arange(137) % 3)
    model = mb.gamboost(FORMULA + " + age", rows, family="coxph", weights="w", na_action="keep", mstop=30)
    model.save(tmp_path / "slopes.mboost")
    want = model.survival(rows, [60]).iloc[0]
    assert_allclose(mb.load(tmp_path / "slopes.mboost").survival(rows, [60]).iloc[0], want)
    assert_allclose(list(map(model.scorer(times=60), rows.to_dict("records"))), want)
    model.report(tmp_path / "slopes.html")
    assert "karno" in (tmp_path / "slopes.html").read_text()


@pytest.mark.parametrize("function", [mb.autoboost, mb.blackboost])
def test_other_algorithms_refuse_it(function):
    with pytest.raises(mb.FormulaError, match="strata"):
        function(FORMULA, VETERAN, family="coxph")


def test_strata_alone_give_the_unadjusted_incidences():
    rows, formula = mb.datasets.load("mgus2"), "Surv(months, status) ~ strata(sex)"
    model = mb.glmboost(formula, rows, family=mb.CompetingRisks())
    for sex, own in rows.groupby("sex", observed=True):
        with np.errstate(all="ignore"):  # statsmodels divides by 0 at the last time
            theirs = CumIncidenceRight(own["months"], own["status"].cat.codes)
        ours = model.cumulative_incidence({"sex": [sex]}, times=[120]).iloc[0]
        assert ours.tolist() == pytest.approx([each[theirs.times <= 120][-1] for each in theirs.cinc], abs=0.001)


@pytest.mark.parametrize("function", [mb.gamboost, mb.likboost, mb.autoboost])
def test_other_functions_leave_strata_alone_to_glmboost(function):
    with pytest.raises(mb.DataError, match="use glmboost for the unadjusted curves"):
        function("Surv(time, status) ~ strata(trt)", mb.datasets.load("veteran"), family=mb.CoxPH())
