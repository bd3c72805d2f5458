"""The summary of a boosted model."""

import pandas as pd

from ..data.values import label
from ..families.abilities import ShiftInvariant
from ..families.counts import Poisson
from ..formula.parser import evenly_spaced
from ..model.averaged import AutoFit
from ..model.boosted import Fit
from ..model.description import Description
from ..model.fitted import Model
from ..model.joint import JointFit
from ..model.methods import without_intercept
from .coefficients import INTERCEPT, coefficients, is_linear, is_straight
from .importance import importance, importance_table
from .parameters import scale_of
from .residuals import count_dispersion, is_overdispersed
from .summary_tables import Summary

_NOTES = ["Share is a term's part of the fall in risk."]


def summarise(fit: Fit, tuning: dict[str, str]) -> Summary:
    description, path = fit.description, fit.path
    facts = {"Formula": evenly_spaced(description.formula), **sample_facts(description)}
    facts["Steps"] = f"mstop = {len(path)}"
    if "Penalty" not in description.notes:  # which takes the place of nu
        facts["Steps"] += f", nu = {description.method.nu}"
    facts |= description.notes
    if mandatory := without_intercept(description.block).names:
        facts["Mandatory"] = ", ".join(mandatory)
    facts |= tuning
    if not isinstance(description.family, ShiftInvariant):
        facts["Start"] = f"{path.start:.6g}"
    spread, advice = _dispersion(fit.model)
    return Summary(title_of(description), facts | _path_facts(fit) | spread, term_table(fit), [*_NOTES, *advice])


def summarise_jointly(fit: JointFit, tuning: dict[str, str]) -> Summary:
    description, method = fit.description, fit.description.method
    facts = sample_facts(description)
    facts["Steps"] = f"{len(fit.path)} {'cyclic' if method.cyclic else 'non-cyclic'} updates, nu = {method.nu}"
    if method.stabilization != "none":
        facts["Stabilization"] = method.stabilization
    facts |= description.notes | tuning | _path_facts(fit)
    blocks = []
    for part in fit.parts:
        facts[f"Formula of {part.description.response}"] = evenly_spaced(part.description.formula)
        heading = f"{scale_of(part)}: start {part.path.start:.6g}, {len(part.path)} updates"
        table = term_table(part, fit)
        blocks += [table.iloc[:0].reindex([heading]), table.rename(lambda name: f"  {name}")]
    return Summary(title_of(description), facts, pd.concat(blocks), _NOTES)


def summarise_average(fit: AutoFit) -> Summary:
    description, report = fit.description, fit.report
    facts = {"Formula": evenly_spaced(description.formula), **sample_facts(description), **description.notes}
    facts["Model"] = f"the average of {report.folds} fits, each without some of the rows; {report.sweeps} sweeps"
    stages = zip(["constant", "curves", "pairs"], report.risk, strict=False)
    facts["Held-out loss"] = ", ".join(f"{risk:.5g} ({stage})" for stage, risk in stages)
    if fit.nuisance.size:
        facts["Nuisance"] = ", ".join(f"{value:.6g}" for value in fit.nuisance)
    table = importance_table(description, report.reductions, report.frequencies, "term")
    table = table.iloc[fit.active].sort_values("share", ascending=False, kind="stable")[["share"]]
    notes = [
        "Share is a term's part of what the risk would rise by, if each term in turn were held at its mean.",
        "The held-out loss is per row, and is that of the single fits. Their average is usually a little better.",
    ]
    spread, advice = _dispersion(fit.model)
    return Summary(title_of(description), facts | spread, table.map("{:.3f}".format), [*notes, *advice])


def title_of(description: Description) -> str:
    return f"{description.method.title} ({description.algorithm})"


def sample_facts(description: Description) -> dict[str, str]:
    return {
        "Family": repr(description.family),
        **description.family.facts(description.response, description.levels),
        "Rows": f"{description.nobs} used, {description.dropped} dropped for missing values",
    }


def _dispersion(model: Model) -> tuple[dict[str, str], list[str]]:
    """A line for a model of counts, and advice if they vary by more than chance would explain."""
    if (dispersion := count_dispersion(model)) is None:
        return {}, []
    is_large = is_overdispersed(dispersion, model.description.nobs)
    others = (
        "NBinomial()"
        if isinstance(model.description.family, Poisson)
        else "gamboostLSS with NBinomialLSS() or ZINBLSS()"
    )
    advice = f"The counts vary more than this family allows. If more steps do not mend that, try {others}."
    return {"Dispersion": f"{dispersion:.3g} (Pearson; about 1 if the family is right)"}, [advice] * is_large


def _path_facts(fit: Fit) -> dict[str, str]:
    path = fit.path
    facts = {"Risk": f"{path.risk[0]:.6g} at the start, {path.risk[-1]:.6g} at the end"}
    if path.oob_risk is not None:
        facts["Held-out risk"] = f"{path.oob_risk[0]:.6g} at the start, {path.oob_risk[-1]:.6g} at the end"
    if path.nuisance.size:
        facts["Nuisance"] = ", ".join(f"{value:.6g}" for value in path.nuisance[-1])
    return facts | {"Selected": f"{len(path.steps_of)} of {len(fit.description.learners)} terms"}


def term_table(fit: Fit, whole: Fit | None = None) -> pd.DataFrame:
    """A row for each selected term, with the coefficients of the linear ones."""
    description, additive = fit.description, fit.model.additive
    selected = list(fit.path.steps_of)
    table = importance(fit, "term", whole).assign(df=fit.df)[["df", "frequency", "share"]].iloc[selected]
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
            names = coef.index.get_level_values("coefficient")
            owned = [f"{name} of {description.names[j]}" if name == INTERCEPT else name for name in names]
            pieces += [row, coef.set_axis(["   " + name for name in owned])]
    return pd.concat(pieces)


def _named(coef: pd.DataFrame) -> pd.DataFrame:
    return coef if coef.shape[1] == 1 else coef.rename(columns=lambda level: f"coef {label(level)}")
