"""The summary of an inference. It stands apart, since its tables import statsmodels."""

import numpy as np
import pandas as pd

from ..inspection.summary import sample_facts
from ..inspection.summary_tables import Summary
from .estimates import Estimates


def report(estimates: Estimates, ratio: str | None, takes_all: bool) -> Summary:
    """The summary of `infer`. `ratio` names any ratio to show, and `takes_all` says whether all terms were refitted."""
    description, fit = estimates.model.description, estimates.fit
    weights, lines = fit.likelihood.weights, "HC3"
    if estimates.groups is not None:
        lines = f"CR2, in {len(np.unique(estimates.groups.codes[weights.w > 0]))} groups"
    facts = {"Response": description.response, **sample_facts(description)}
    if "Weights" in description.notes:
        facts["Weights"] = f"counts of cases, {weights.cases:,.0f} in all" if weights.count_cases else "relative"
    selection = "as selected" if estimates.original.history is None else "by double selection"
    facts["Refitted"] = f"{len(fit.design.parts)} terms, {'all that the model has' if takes_all else selection}"
    facts["Covariance"] = f"sandwich ({lines})"
    if fit.design.penalised and not estimates.is_robust:
        facts["Covariance"] += "; Bayesian for curves"
    if fit.is_dispersed and fit.likelihood.knows_precision and not fit.likelihood.is_dispersed:
        facts["Dispersion"] = f"{fit.dispersion:.3g}, and allowed for"
    facts |= {f"SD of {name}": f"{value:.4g}" for name, value in estimates.variances.items()}
    table, tests, percent = estimates.table, estimates.tests, f"{100 * estimates.level:g}%"
    shown = table[["estimate", "lower", "upper"]]
    shown = (np.exp(shown) if ratio else shown).set_axis(
        [ratio or "estimate", f"lower {percent}", f"upper {percent}"], axis=1
    )
    curves = {description.names[part.term] for part in fit.design.parts if part.names is None}
    joint = tests.loc[(tests["df"] != 1) | tests.index.isin(curves), ["df", "p_value"]]
    rows = pd.concat([shown.assign(df=np.nan, p_value=table["p_value"]), joint])
    rows["p"] = ["" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" for p in rows.pop("p_value")]
    return Summary("Inference after boosting", facts, rows.dropna(axis=1, how="all"), [])
