"""The summary of a boosted model."""

import pandas as pd

from ..data.values import label
from ..families.abilities import ShiftInvariant
from ..formula.parser import evenly_spaced
from ..model.boosted import Fit
from ..model.methods import without_intercept
from .coefficients import INTERCEPT, coefficients, is_linear, is_straight
from .importance import importance
from .summary_tables import Summary


def summarise(fit: Fit, tuning: dict[str, str]) -> Summary:
    description, path = fit.description, fit.path
    facts = {"Formula": evenly_spaced(description.formula), "Family": repr(description.family)}
    facts |= description.family.facts(description.response, description.levels)
    facts["Rows"] = f"{description.nobs} used, {description.dropped} dropped for missing values"
    facts["Steps"] = f"mstop = {len(path)}"
    if "Penalty" not in description.notes:  # which takes the place of nu
        facts["Steps"] += f", nu = {description.method.nu}"
    facts |= description.notes
    if mandatory := without_intercept(description.block).names:
        facts["Mandatory"] = ", ".join(mandatory)
    facts |= tuning
    if not isinstance(description.family, ShiftInvariant):
        facts["Start"] = f"{path.start:.6g}"
    facts["Risk"] = f"{path.risk[0]:.6g} at the start, {path.risk[-1]:.6g} at the end"
    if path.oob_risk is not None:
        facts["Held-out risk"] = f"{path.oob_risk[0]:.6g} at the start, {path.oob_risk[-1]:.6g} at the end"
    if path.nuisance.size:
        facts["Nuisance"] = ", ".join(f"{value:.6g}" for value in path.nuisance[-1])
    facts["Selected"] = f"{len(path.steps_of)} of {len(description.learners)} terms"
    title = f"{description.method.title} ({description.algorithm})"
    return Summary(title, facts, term_table(fit), ["Share is a term's part of the fall in risk."])


def term_table(fit: Fit) -> pd.DataFrame:
    """A row for each selected term, with the coefficients of the linear ones."""
    description, additive = fit.description, fit.model.additive
    selected = list(fit.path.steps_of)
    table = importance(fit).assign(df=fit.df)[["df", "frequency", "share"]].iloc[selected]
    table = table.assign(**{name: table[name].map("{:.3f}".format) for name in ("frequency", "share")})
    if is_linear(description):
        coef = pd.DataFrame(coefficients(description, additive))
        if table.index.isin(coef.index).all():
            shown = coef.index.isin(table.index) | coef.any(axis=1)
            if isinstance(description.family, ShiftInvariant):
                shown &= coef.index != INTERCEPT
            return table.reindex(coef.index[shown]).join(_named(coef))
    pieces = [table.iloc[:0]]
    for j in [*description.block_positions, *selected]:
        row = table.reindex([description.names[j]])
        if not is_straight(description, [j]):
            pieces.append(row)
            continue
        coef = _named(pd.DataFrame(coefficients(description, additive, [j])))
        if isinstance(description.family, ShiftInvariant):
            coef = coef[coef.index.get_level_values("coefficient") != INTERCEPT]
        if len(coef) == 1:
            pieces.append(row.join(coef.set_axis(row.index)))
        else:
            pieces += [row, coef.set_axis(["   " + name for name in coef.index.get_level_values("coefficient")])]
    return pd.concat(pieces)


def _named(coef: pd.DataFrame) -> pd.DataFrame:
    return coef if coef.shape[1] == 1 else coef.rename(columns=lambda level: f"coef {label(level)}")
