"""The test of proportional hazards, against cox.zph of R's survival package."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb

ROWS = mb.datasets.load("gbsg2").assign(w=np.arange(686) % 3 + 1, tgrade=lambda d: d["tgrade"].astype(str))
ROWS["entry"] = np.where(ROWS["w"] == 2, ROWS["time"] // 2, 0)
COUNTS = {"weights": "w", "resample": "cases"}


@pytest.mark.parametrize(
    "left, options, want",
    [
        ("Surv(time, cens) ~", {}, [8.917896764, 11.234132333, 0.762611146, 20.626171903]),
        ("Surv(entry, time, cens) ~ strata(horTh) +", {}, [8.8130209645, 11.81766982, 0.04707377996, 20.520864]),
        ("Surv(time, cens) ~", COUNTS, [16.6456080835, 18.5308502901, 0.7677829391, 35.0589006037]),
    ],
)
def test_the_statistics_are_those_of_cox_zph(left, options, want):
    formula = f"{left} bols(age) + bols(tgrade) + bols(pnodes)"
    model = mb.likboost(formula, ROWS, family=mb.CoxPH(), mstop=1, **options)
    table = mb.infer(model).proportional_hazards()
    assert_allclose(table["statistic"], want, rtol=1e-5)
    assert table["df"].tolist() == [1, 2, 1, 4]


def test_a_second_table_with_many_ties():
    formula = "Surv(time, status) ~ trt + celltype + karno"
    table = mb.infer(mb.glmboost(formula, mb.datasets.load("veteran"), family="coxph", mstop=1)).proportional_hazards()
    assert_allclose(table.loc[["karno", "GLOBAL"], "statistic"], [12.813326, 22.859685], rtol=1e-5)


def test_other_families_are_refused():
    with pytest.raises(ValueError, match="needs CoxPH"):
        mb.infer(mb.glmboost("age ~ pnodes", ROWS, mstop=1, nu=0.1)).proportional_hazards()
