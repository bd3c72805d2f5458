"""The summary of a boosted model."""

import pandas as pd

from ..data.values import label
from ..formula.parser import evenly_spaced
from ..model.fit import Fit
from ..results.cv_result import CVResult
from .coefficients import coefficients, is_linear, is_straight
from .importance import importance
from .summary_tables import Summary

_TITLES = {"likboost": "Likelihood-based boosting"}


def summarise(fit: Fit, cv: CVResult | None) -> Summary:
    path = fit.path
    facts = {"Formula": evenly_spaced(fit.formula), "Family": repr(fit.family)}
    facts |= fit.family.facts(fit.response, fit.levels)
    facts["Rows"] = f"{fit.nobs} used, {fit.dropped} dropped for missing values"
    facts["Steps"] = f"mstop = {len(path)}" + ("" if "Penalty" in fit.settings else f", nu = {fit.nu}")
    facts |= fit.settings
    if mandatory := fit.block.names[fit.block.constant is not None :]:
        facts["Mandatory"] = ", ".join(mandatory)
    if cv is not None:
        facts["Resampling"] = f"best mstop = {cv.mstop} of {cv.risk.shape[1] - 1}, on {len(cv.risk)} folds"
    facts["Start"] = f"{path.start:.6g}"
    facts["Risk"] = f"{path.risk[0]:.6g} at the start, {path.risk[-1]:.6g} at the end"
    if path.oob_risk is not None:
        facts["Held-out risk"] = f"{path.oob_risk[0]:.6g} at the start, {path.oob_risk[-1]:.6g} at the end"
    if path.nuisance.size:
        facts["Nuisance"] = ", ".join(f"{value:.6g}" for value in path.nuisance[-1])
    facts["Selected"] = f"{len(path.steps_of)} of {len(fit.learners)} terms"
    title = _TITLES.get(fit.algorithm, "Gradient boosting")
    return Summary(f"{title} ({fit.algorithm})", facts, _terms(fit), ["Share is a term's part of the fall in risk."])


def _terms(fit: Fit) -> pd.DataFrame:
    table = importance(fit).assign(df=fit.df)[["df", "frequency", "share"]]
    table = table.iloc[list(path_terms := fit.path.steps_of)]
    table = table.assign(**{name: table[name].map("{:.3f}".format) for name in ("frequency", "share")})
    if is_linear(fit):
        coef = pd.DataFrame(coefficients(fit, None))
        if table.index.isin(coef.index).all():
            shown = coef.index.isin(table.index) | coef.any(axis=1)
            return table.reindex(coef.index[shown]).join(_named(coef))
    pieces = []
    for j in [*range(len(fit.learners), len(fit.names)), *path_terms]:
        row = table.reindex([fit.names[j]])
        if not is_straight(fit, [j]):
            pieces.append(row)
            continue
        coef = _named(pd.DataFrame(coefficients(fit, [j])))
        names = coef.index.get_level_values("coefficient")
        if len(coef) == 1:
            pieces.append(row.join(coef.set_axis(row.index)))
        else:
            pieces += [row, coef.set_axis(["   " + name for name in names])]
    return pd.concat([table.iloc[:0], *pieces])


def _named(coef: pd.DataFrame) -> pd.DataFrame:
    return coef if coef.shape[1] == 1 else coef.rename(columns=lambda level: f"coef {label(level)}")
