"""The models of which each version of the format keeps files, and the writer of those files.

`python -m support.released <version>`, run in tests/, writes the models that have no files yet.
Add models freely. Old files rely on the functions in `ENV` and on the columns that `rows_of` derives, so keep those.
"""

import json
import sys
import tempfile
import zipfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.genmod import families as glm

import mboost_py as mb
from support import answers, as_in_r, distributions, families, learners, saved
from support.recorded import ignoring_boost_warnings


class Coded(learners.Wave):
    """A setting of the user's learner is the only way for a contrast itself to reach a file."""

    def __init__(self, contrast):
        assert contrast is not None
        super().__init__(period=3)


TYPES = {
    "g": pd.CategoricalDtype(list("abc")),
    "binary": pd.CategoricalDtype(["no", "yes"]),
    "grade": pd.CategoricalDtype(["low", "middle", "high"], ordered=True),
    "label": pd.CategoricalDtype(["low", "middle", "high"]),
    "region": pd.CategoricalDtype([f"r{i}" for i in range(8)]),
    "dose": pd.CategoricalDtype(list("abcde"), ordered=True),
}
_NEIGHBOURS = np.eye(8, k=1) + np.eye(8, k=-1)
_LAPLACIAN = np.diag(_NEIGHBOURS.sum(axis=1)) - _NEIGHBOURS
ENV = learners.ENV | {
    "coded": Coded,
    "chain": _LAPLACIAN,
    "regions": learners.REGIONS,
    "labelled": pd.DataFrame(_LAPLACIAN, learners.REGIONS, learners.REGIONS),
    "places": np.array([[-0.5, -1], [0.5, -1], [0, 0], [-0.5, 1], [0.5, 1]]),
    "threshold": 0.25,
    "chosen": ("a", "d"),
    "breaks": np.array([-9, -0.3, 0.4, 9]),
}

# The variables of each entry share one ridge-penalised learner, so that every one of them affects the prediction.
VARIABLES = {
    "scalings": """scale(v), scale(x, center = FALSE), scale(z, center = 2, scale = 3), scale(amount, scale = FALSE),
        center(share), standardize(time), standardize(entry, center = False, ddof = 1),
        standardize(hits, rescale = False), scale(log(center(v) + 3))""",
    "statistics": """I(x - mean(x)), I(z - median(z)), I(v - min(v)), I(share / max(share)), I(50 * time / sum(time)),
        I(amount / sd(amount)), pmin(z, quantile(z, 0.7)), cut(x, quantile(x), include.lowest = TRUE),
        bs(v, df = 3, lower_bound = 0.5, upper_bound = 3.5), I(hits %in% range(hits))""",
    "numpy-statistics": """I(x - np.mean(x)), I(z - np.median(z)), I(v - np.min(v)), I(share / np.max(share)),
        I(50 * time / np.sum(time)), I(amount / np.std(amount)), np.minimum(z, np.quantile(z, 0.7))""",
    "polynomials": """poly(x, 3), poly(z, 2, raw = TRUE), FP(v, p = c(-1, 2)), FP(z, p = 0.5, scaling = c(6, 3)),
        FP(x, p = 1), FP(amount, p = 0.5, scaling = FALSE)""",
    "splines": """bs(x, df = 5), bs(z, knots = c(-0.5, 0.5), degree = 2, include_intercept = True), cr(v, df = 4),
        cr(share, df = 3, constraints = 'center'), cc(x, df = 4),
        cc(z, knots = c(-1, 0, 1), lower_bound = -4, upper_bound = 4, constraints = 'center')""",
    "cuts": """cut(v, 3), cut(z, breaks, labels = c('low', 'mid', 'high'), ordered_result = TRUE),
        cut(hits, c(0, 1, 2, 4), right = FALSE, include.lowest = TRUE), cut(misses, c(-1, 0, 2, 4))""",
    "factors": """factor(status), factor(g, levels = c('c', 'a', 'b'), labels = c('C', 'A', 'B')), as.factor(event),
        ordered(label, levels = c('high', 'low', 'middle')), as.ordered(site), factor(binary, ordered = TRUE),
        relevel(region, 'r3'), relevel(dose, ref = 2), as.numeric(dose), as.integer(grade), as.integer(v),
        interaction(site, on), site, on""",
    "contrasts": """C(dose, Treatment), C(dose, Treatment('c')), C(g, Treatment(1)), C(dose, Sum), C(g, Sum('a')),
        C(dose, Helmert), C(g, Poly), C(dose, Diff), C(label, contr.SAS), C(label, contr.sum),
        C(label, contr.helmert), C(label, contr.poly), C(grade, contr.treatment),
        C(g, levels = c('b', 'c', 'a')), grade""",
    "expressions": """I(x > threshold), I(dose %in% chosen), ifelse(z > 0, 'up', 'down'), halved(v), is.na(patchy),
        Q('a b'), log(v, base = 2), I(count %% 3)""",
}
# Each of these terms is selected, which the writer checks.
TERMS = {
    "clocks": "bols(day) + bbs(zoned, knots = 2) + bols(wait)",
    "bols-options": """bols(x, intercept = FALSE) + bols(dose, contrasts.arg = 'contr.sum', lambda = 2)
        + bols(region, contrasts.arg = 'contr.dummy', df = 3) + bols(z, by = v)
        + bols(g, site, contrasts.arg = list(g = 'contr.helmert', site = 'contr.SAS'))""",
    "brandom-options": """brandom(g, site, df = 2) + brandom(region, lambda = 3)
        + brandom(dose, contrasts.arg = 'contr.treatment', intercept = FALSE, df = 2)""",
    "bbs-options": """bbs(x, knots = 3, boundary.knots = c(-2, 2), degree = 1, differences = 1, lambda = 2)
        + bbs(z, knots = 4, degree = 2, differences = 3, by = v) + bbs(v, knots = 3, constraint = 'decreasing')
        + bbs(share, knots = 5, cyclic = TRUE, boundary.knots = c(0, 1), df = 3)""",
    "surfaces": """bspatial(x, z, knots = list(x = 1, z = 2), degree = 2, by = on)
        + bbs(v, share, knots = 3, cyclic = TRUE, degree = 2)""",
    "bmono-options": """bmono(x, knots = 3, constraint = 'concave', by = on)
        + bmono(z, knots = 3, constraint = 'positive') + bmono(v, knots = 3, constraint = 'negative', lambda = 1)
        + bmono(amount, knots = 3, constraint = 'none')""",
    "bmono-boundaries": """bmono(x, knots = 6, boundary.constraints = TRUE,
        cons.arg = list(n = c(2, 1), diff_order = 1))
        + bmono(z, knots = 3, constraint = 'decreasing', type = 'iterative', lambda2 = 1000, niter = 50)""",
    "bmrf-options": "bmrf(region, bnd = chain, labels = regions, by = x) + bmrf(region, labelled, lambda = 2)",
    "brad-options": """brad(x, z, knots = places, args = list(smoothness = 2.5, theta = 0.7), df = 3)
        + brad(v, knots = 6, seed = 3, args = list(smoothness = 0.8), by = on, lambda = 1)""",
    "buser-options": "buser(cbind(z, z^2)) + buser(cbind(1, v, v^2, v^3), K, by = x, lambda = 2)",
    "btree-options": """btree(x, region, tree_controls = ctree_control(testtype = 'Univariate', mincriterion = 0.2,
        minsplit = 8, minbucket = 3, maxdepth = 3))
        + btree(z, dose, tree_controls = ctree_control(alpha = 0.99, stump = TRUE))""",
    "operators": "bols(x) %+% bols(z, lambda = 1) %+% brandom(g, df = 1) + bols(v) %X% bols(site) %X% bols(on)",
    "custom-options": "wave(x, g, period = halved(threshold) * 20) + coded(z, contrast = Sum(1))",
}
FAMILIES = {
    "QuantReg-qoffset": ("real", mb.QuantReg(tau=0.3, qoffset=0.2)),
    "QuantReg-several": ("real", mb.QuantReg([0.2, 0.5, 0.9])),
    "Binomial-t": ("binary", mb.Binomial(link="t", df=4)),
    "Binomial-loglog": ("on", mb.Binomial(type="glm", link="loglog")),
    "NBinomial-range": ("count", mb.NBinomial(nuirange=(0.1, 1))),
    "Hurdle-range": ("visits", mb.Hurdle(nuirange=(1, 50))),
    "GammaReg-range": ("amount", mb.GammaReg(nuirange=(0.1, 1))),
    "Weibull-range": ("Surv(time, event)", mb.Weibull(nuirange=(0.1, 0.8))),
    "Loglog-range": ("Surv(time, event)", mb.Loglog(nuirange=(0.1, 0.6))),
    "Lognormal-range": ("Surv(time, event)", mb.Lognormal(nuirange=(0.1, 1))),
    "FineGray-second": ("Surv(time, status)", mb.FineGray(cause=2)),
    "Cindex-weighted": ("Surv(time, event)", mb.Cindex(sigma=0.3, ipcw=np.linspace(0.5, 1.5, 60))),
    "GLM-Power": ("amount", glm.Tweedie(link=glm.links.Power(0.25), var_power=1.2)),
    "GLM-Gamma": ("amount", glm.Gamma(link=glm.links.Log())),
    "GLM-NegativeBinomial": ("count", glm.NegativeBinomial(alpha=0.5)),
}


def _gamboost(terms, data, **arguments):
    return as_in_r.gamboost(f"real ~ {terms}", data, env=ENV, **arguments)


def _with_every_term(terms, data, **arguments):
    model = _gamboost(terms, data, mstop=25, nu=1, **arguments)
    assert model.selected == model.terms, f"Only {model.selected} are selected."
    return model


def _with_gaps(data):
    index = pd.MultiIndex.from_arrays([data["site"], data["day"], np.arange(len(data))], names=["place", None, "row"])
    return _gamboost("bols(patchy) + bols(g)", data.set_axis(index), weights="v", start=1.5, mstop=6, na_action="omit")


def _with_matrix_column(data):
    return as_in_r.gamboost("real ~ bols(M, df = 2)", data, env={"M": saved.as_matrix(data)}, mstop=4)


def _with_crossing_hazards(data):
    model = mb.autoboost("Surv(exp(z * (0.01 + abs(x) * (x > 0))), v > 0) ~ x + g", data)
    assert "tv(x)" in model.terms
    return model


def _tuned(function, formula, data, **arguments):
    folds = mb.cv(len(data), "kfold", B=3)
    return function(formula, data, mstop="cv", folds=folds, n_jobs=1, **arguments)


MODELS = saved.MODELS | saved.VARIANTS
MODELS |= {name: lambda d, v=v: _gamboost(f"bols({v}, lambda = 5)", d, mstop=4) for name, v in VARIABLES.items()}
MODELS |= {name: lambda d, terms=terms: _with_every_term(terms, d) for name, terms in TERMS.items()}
MODELS |= {
    name: lambda d, y=y, family=family: as_in_r.gamboost(f"{y} ~ bols(x) + bols(g)", d, family=family, mstop=4)
    for name, (y, family) in FAMILIES.items()
}
MODELS |= {
    "gaps": _with_gaps,
    "matrix-column": _with_matrix_column,
    "dense": lambda d: as_in_r.glmboost(saved.as_matrix(d), d["real"].to_numpy(), mstop=9, nu=0.5),
    "bare-terms": lambda d: _gamboost("x + g + event", d, dfbase=3, mstop=9, nu=1),
    "bare-trees": lambda d: _gamboost("x + dose", d, baselearner="btree", mstop=6, nu=1),
    "interactions": lambda d: as_in_r.glmboost(
        "real ~ scale(v) * C(g, Helmert) + poly(x, 2):site + dose:on - 1", d, center=False, mstop=40, nu=1
    ),
    "constant-offset": lambda d: as_in_r.glmboost("real ~ x + z", d, offset=0.5, start=0, mstop=6),
    "named-offset": lambda d: as_in_r.glmboost(
        "count ~ x + offset(scale(z) / 9)", d, family="poisson", offset="v", mstop=6
    ),
    "given-offset": lambda d: as_in_r.glmboost("real ~ x + z", d, offset=d["v"].to_numpy(), mstop=6),
    "auto-stop": lambda d: mb.glmboost("real ~ x + z + v + g + on", d),
    "auto-stop-lss": lambda d: mb.glmboostLSS("real ~ x + z + v", d),
    "patience": lambda d: as_in_r.glmboost("real ~ x + z + v", d, nu=0.5, oobweights="on", patience=3),
    "probed": lambda d: mb.probing(as_in_r.glmboost("real ~ x + z + g", d)),
    "multinomial-columns": lambda d: as_in_r.glmboost("label ~ x + g", d, family="multinomial", mstop=9),
    "gamboost-tuned": lambda d: _tuned(as_in_r.gamboost, "real ~ bbs(x, knots = 3) + bols(z)", d, nu=0.5, strata="g"),
    "blackboost-tuned": lambda d: _tuned(as_in_r.blackboost, "real ~ x + dose", d, nu=0.5, max_depth=3),
    "likboost-tuned": lambda d: _tuned(as_in_r.likboost, "real ~ x + z + g", d, nu=0.5, weights="visits"),
    "likboost-options": lambda d: as_in_r.likboost(
        "count ~ x + z + v + g + offset(log(v))",
        d,
        family="poisson",
        mandatory=["g"],
        penalty=[200, 20, 5],
        criterion="score",
        standardize=False,
        mstop=9,
    ),
    "likboost-GLM": lambda d: as_in_r.likboost(
        "amount ~ bbs(x, knots = 3) + z", d, family=glm.Gamma(glm.links.Log()), criterion="pscore", mstop=6
    ),
    "time-varying": lambda d: as_in_r.gamboost(
        "Surv(time, event) ~ tv(x) + tv(g)", d, family=mb.CoxPH(), nu=1, mstop=30
    ),
    "causes-strata": lambda d: as_in_r.glmboost(
        "Surv(entry, time, status) ~ x + z + strata(site)", d, family=mb.CompetingRisks("breslow"), mstop=9
    ),
    "auto-causes": lambda d: mb.autoboost("Surv(time, status) ~ x + g", d, interactions=0),
    "FineGray-entry": lambda d: as_in_r.glmboost("Surv(entry, time, status) ~ x", d, family=mb.FineGray(), mstop=4),
    "lss-between": lambda d: as_in_r.glmboostLSS(f"{families.INTERVAL} ~ x", d, family=mb.LogNormalLSS(), mstop=6),
    "likboost-FineGray": lambda d: as_in_r.likboost("Surv(time, status) ~ x + z", d, family=mb.FineGray(1), mstop=6),
    "adaboost-tuned": lambda d: _tuned(as_in_r.adaboost, "binary ~ x + scale(z) + dose", d, nu=0.5, groups="region"),
    "adaboost-held-out": lambda d: as_in_r.adaboost("binary ~ x + z + day", d, oobweights="on", mstop=5),
    "adaboost-weighted": lambda d: as_in_r.adaboost(
        "grade ~ x + patchy + site", d, weights="v", nu=0.5, mstop=5, na_action="omit"
    ),
    "adaboost-perfect": lambda d: as_in_r.adaboost("I(x > 0) ~ x + z", d, mstop=5),
}
MODELS |= {f"lss-{i}": lambda d, case=case: case.fit(d, mstop=5) for i, case in enumerate(distributions.CASES[:-2])}
MODELS |= {
    "lss-learners": lambda d: as_in_r.gamboostLSS(
        {"mu": "real ~ bbs(x, knots = 3) + offset(z)", "sigma": "~ btree(x, v) + brandom(region)"},
        d,
        nu={"mu": 0.3, "sigma": 0.1},
        stabilization="L2",
        start={"sigma": 0.2},
        offset={"sigma": "share"},
        mstop=12,
    ),
    "auto": lambda d: mb.autoboost(
        "I(real + 3 * x * z) ~ x + z + patchy + g + dose + day + bbs(v, knots = 3)",
        d,
        interactions=[("x", "z"), ("x", "g")],
        monotone={"dose": "increasing"},
    ),
    "auto-lines": lambda d: mb.autoboost("I(real + 1000 * v) ~ x + I(x + v / 100)", d, interactions=0),
    "auto-calendar": lambda d: mb.autoboost(
        "real ~ x + day", d.assign(real=d["real"] + 9 * (d["day"].dt.day_of_week > 4)), time="day", interactions=0
    ),
    "auto-mandatory": lambda d: mb.autoboost("real ~ x + z + g", d, mandatory=["z", "g"]),
    "auto-distribution": lambda d: mb.autoboost("amount ~ x + g", d, family="distribution"),
    "auto-classes": lambda d: mb.autoboost("label ~ x + site", d, interactions=0),
    "auto-cox": lambda d: mb.autoboost("Surv(time, event) ~ x + strata(site)", d),
    "auto-time-varying": _with_crossing_hazards,
    "kept-gaps": lambda d: _with_every_term(
        "bbs(patchy, knots = 3) + bmono(x, by = patchy, knots = 3) + btree(patchy, g)", d, na_action="keep"
    ),
    "mandatory": lambda d: as_in_r.gamboost("count ~ bbs(z) + (x | g)", d, family=mb.Poisson(), mstop=20),
    "far-slopes": lambda d: as_in_r.gamboost("real ~ bbs(z) + (I(x + 2010) | g)", d, mstop=20),
    "kept-mandatory": lambda d: as_in_r.gamboost("real ~ patchy + x", d, mandatory="patchy", na_action="keep", mstop=9),
    "shares": lambda d: as_in_r.glmboost("share ~ x", d, family="binomial", weights="v", mstop=9),
    "glm-shares": lambda d: as_in_r.glmboost(
        "share ~ x", d, family=glm.Binomial(glm.links.LogC(), check_link=False), weights="v", mstop=9
    ),
    "spellings": lambda d: as_in_r.glmboost(
        "real ~ ns(x, df = 3) + poly(z, v, degree = 2) + cut(z, 3, labels = FALSE)", d
    ),
    "kept-columns": lambda d: as_in_r.glmboost("real ~ patchy * g + x", d, na_action="keep", nu=1, mstop=20),
    "kept-votes": lambda d: as_in_r.adaboost("binary ~ patchy + x", d, na_action="keep", mstop=9),
    "lss-cyclic": lambda d: _tuned(as_in_r.glmboostLSS, "real ~ x + g", d, method="cyclic", nu="auto", max_mstop=20),
}
MODELS |= {
    "edited-curves": lambda d: (
        _with_every_term("bbs(x, knots = 3) + bols(log(v)) + brad(z, knots = 6) + bols(g)", d)
        .edit("x", {-0.5: 0.2, 0.5: -0.1})
        .edit("v", {1.5: 0.0, 2.0: 0.3})
        .edit("z", "increasing")
        .edit("g", {"b": 0.4})
        .rebalanced()
    ),
    "edited-trees": lambda d: as_in_r.blackboost("real ~ x + z", d, mstop=4).banded({"x": [-0.3, 0.4]}),
    "edited-columns": lambda d: (
        as_in_r.glmboost("Surv(time, event) ~ x * z + g", d, family=mb.CoxPH(), mstop=40).banded({"x": [0]}).drop("g")
    ),
    "edited-votes": lambda d: as_in_r.adaboost("binary ~ x + z + v", d, mstop=9).banded({"x": [0]}),
    "edited-lss": lambda d: as_in_r.glmboostLSS("real ~ x + g", d, mstop=20).edit("g", {"a": 0.2}, predictor="sigma"),
    "edited-auto": lambda d: mb.autoboost("real ~ x + g", d, interactions=0).banded({"x": [0]}).edit("g", {"a": 0.2}),
}

# The files that warn on loading, by version and model, with the function that they name.
CORRECTED = {("1", "statistics"): "%in%", ("1", "expressions"): "%in%"}


def rows_of(file):
    return _read_rows(file).copy()


@cache
def _read_rows(file):
    rows = pd.read_csv(file, dtype=TYPES, parse_dates=["day"])
    return rows.assign(
        zoned=(pd.Timestamp("2021-03-01") + pd.to_timedelta(rows["x"] * 50, "D")).dt.tz_localize("Etc/GMT-2"),
        wait=pd.to_timedelta(rows["v"], "h"),
        patchy=rows["z"].where(rows.index % 7 != 3),
        **{"a b": rows["share"]},
    )


def new_rows(folder, name):
    """The arguments with which a model predicts rows that it has not seen."""
    rows = rows_of(folder / "new_rows.csv")
    if name in ("sparse", "dense"):
        return {"newdata": saved.as_matrix(rows)}
    if name == "matrix-column":
        return {"newdata": {"M": saved.as_matrix(rows)}}
    if name == "given-offset":
        return {"newdata": rows, "offset": rows["v"].to_numpy()}
    return {"newdata": rows}


def reopened(file):
    own_loss = file.stem.removesuffix("+data") == "held-out"
    corrected = CORRECTED.get((file.parent.name, file.stem.removesuffix("+data")))
    with pytest.warns(mb.BoostWarning, match=f"corrected after.*{corrected}") if corrected else nullcontext():
        return mb.load(file, env=ENV, family=saved.LOG_COSH if own_loss else None)


def version_of(file):
    with zipfile.ZipFile(file) as members:
        return json.loads(members.read("header.json"))["version"]


def present_version():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.mboost"
        as_in_r.glmboost("real ~ x", learners.frame(20), mstop=1).save(file)
        return version_of(file)


def write(folder):
    (folder / "expected").mkdir(parents=True, exist_ok=True)
    for name, rows in (("rows.csv", learners.frame(60)), ("new_rows.csv", learners.frame(8, seed=5))):
        if not (folder / name).exists():
            rows.to_csv(folder / name, index=False, float_format="%.4g")
    for name, fit in MODELS.items():
        expected = folder / "expected" / f"{name}.json"
        if any(saved.RELEASED.glob(f"*/expected/{name}.json")):
            continue
        model = fit(rows_of(folder / "rows.csv"))
        text = answers.as_json(answers.of(model, new_rows(folder, name)))
        for file, with_data in ((folder / f"{name}.mboost", False), (folder / f"{name}+data.mboost", True)):
            if not file.exists():
                model.save(file, data=with_data)
        expected.write_text(text)


if __name__ == "__main__":
    version = str(present_version())
    if sys.argv[1:] != [version]:
        sys.exit(f"This code writes version {version} only. Run: python -m support.released {version}")
    with ignoring_boost_warnings():
        write(saved.RELEASED / version)
