"""The demo: fit a model of survival, and write its report to the path that is given."""

import sys
from pathlib import Path

import mboost_py as mb

path = Path(sys.argv[1]).resolve()
path.parent.mkdir(parents=True, exist_ok=True)

patients = mb.datasets.load("gbsg2")
held_out = patients[patients["age"].between(30, 75)].sample(200, random_state=0)  # so that no curve is extrapolated
formula = "Surv(time, cens) ~ bbs(age) + bbs(tsize) + bbs(pnodes) + bbs(progrec) + bols(horTh) + bols(tgrade)"
model = mb.gamboost(formula, patients.drop(held_out.index), family=mb.CoxPH())
print(model.summary())

model.report(path, held_out, times=[365, 1095, 1825])
print(f"\nOpen the report in a browser: {path.as_uri()}")
