"""The summary of a model."""

import pandas as pd

from ..data.values import label
from ..families.abilities import ShiftInvariant
from ..families.counts import Poisson
from ..formula.parser import evenly_spaced
from ..model.description import Description
from ..model.methods import without_intercept
from ..model.model import Model
from .coefficients import INTERCEPT, coefficients, is_linear, is_straight
from .importance import importance_table
from .parameters import scale_of
from .residuals import count_dispersion, is_overdispersed
from .summary_tables import Summary

_OF_THE_FIT = "Frequencies and shares describe the model as it was fitted, before the edits."


def summarise(model: Model, tuning: dict[str, str]) -> Summary:
    """The facts about a model and a table of its selected terms. `tuning` has the lines on how it was tuned."""
    description, method, history = model.description, model.description.method, model.history
    facts = _formulas(description) | sample_facts(description)
    facts |= (method.facts(history.record, description.notes) if history else {}) | description.notes
    if mandatory := without_intercept(description.block).names:
        facts["Mandatory"] = ", ".join(mandatory)
    facts |= tuning
    if history and not description.parameters and not isinstance(description.family, ShiftInvariant):
        starts = model.path.start_by_predictor if description.family.quantiles else [model.path.start]
        facts["Start"] = ", ".join(f"{start:.6g}" for start in starts)
    facts |= method.risk_facts(history.record) if history else {}
    if model.predictors.nuisance.size:
        facts["Nuisance"] = ", ".join(f"{value:.6g}" for value in model.predictors.nuisance)
    facts["Selected"] = f"{len(model.selected)} of {len(model.importance.frequency)} terms"
    facts |= {f"Edit {number}": sentence for number, sentence in enumerate(model.edits, 1)}
    dispersion, advice = _dispersion(model)
    table = pd.concat(map(_parameter_table, model.parameters)) if model.parameters else term_table(model)
    notes = [method.summary_notes[0], _OF_THE_FIT] if model.edits else method.summary_notes
    return Summary(f"{method.title} ({description.algorithm})", facts | dispersion, table, [*notes, *advice])


def _formulas(description: Description) -> dict[str, str]:
    formulas = {f"Formula of {own.response}": own.formula for own in description.parameters} or {
        "Formula": description.formula
    }
    return {name: evenly_spaced(text) for name, text in formulas.items()}


def _parameter_table(parameter: Model) -> pd.DataFrame:
    """The terms of one parameter, under a heading."""
    heading, table = f"{scale_of(parameter)}: start {parameter.predictors.start[0]:.6g}", term_table(parameter)
    heading += f", {len(parameter.path)} updates" if parameter.history else ""
    return pd.concat([table.iloc[:0].reindex([heading]), table.rename(lambda name: f"  {name}")])


def sample_facts(description: Description) -> dict[str, str]:
    """The lines on the family and the rows."""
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
    advice = f"The counts vary more than this family allows. If more steps do not fix that, try {others}."
    return {"Dispersion": f"{dispersion:.3g} (Pearson; about 1 if the family is right)"}, [advice] * is_large


def term_table(model: Model) -> pd.DataFrame:
    """A row for each selected term, with the coefficients of the linear ones. Without steps, the largest come first."""
    description, predictors, selected = model.description, model.predictors, model.selected
    if model.history is None:
        selected = sorted(selected, key=lambda j: -model.importance.reduction[j])
    table = importance_table(model)[["frequency", "share"]].iloc[selected].map("{:.3f}".format)
    if model.history and model.history.df is not None:
        table.insert(0, "df", model.history.df[selected])
    if is_linear(description):
        coef = pd.DataFrame(coefficients(description, predictors))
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
        coef = _named(pd.DataFrame(coefficients(description, predictors, [j])))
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
