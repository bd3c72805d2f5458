"""The summary of an inference. It stands apart, since its tables import statsmodels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..errors import listing
from ..inspection.summary import sample_facts
from ..inspection.summary_tables import Summary
from ..model.model import Model
from .estimates import Estimates

_SHOWN = 6


def report(model: Model, by_prefix: Mapping[str, Estimates], ratio: str | None) -> Summary:
    """The summary of `infer`. The rows of each predictor have its prefix, and `ratio` names any ratio to show."""
    description, first = model.description, next(iter(by_prefix.values()))
    facts, weights = {"Response": description.response, **sample_facts(description)}, first.solution.weights
    if "Weights" in description.notes:
        facts["Weights"] = f"counts of cases, {weights.cases:,.0f} in all" if weights.count_cases else "relative"
    selection = "as selected" if model.history is None else "by double selection"
    left_out = _left_out(by_prefix)
    count = sum(len(own.design.parts) for own in by_prefix.values())
    facts["Refitted"] = f"{count} term{'s' * (count != 1)}, {selection if left_out else 'all that the model has'}"
    facts |= left_out | first.solution.facts
    for prefix, own in by_prefix.items():
        for name, value in own.variances.items():
            facts[f"C{name[1:]}" if name.startswith("correlation of") else f"SD of {prefix}{name}"] = f"{value:.4g}"
    rows = pd.concat([_rows(own, ratio).add_prefix(prefix, axis=0) for prefix, own in by_prefix.items() if own.asked])
    rows["p"] = ["" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" for p in rows.pop("p_value")]
    return Summary("Inference after boosting", facts, rows.dropna(axis=1, how="all"), [])


def _left_out(by_prefix: Mapping[str, Estimates]) -> dict[str, str]:
    """The summary's lines on the terms that were not refitted: one for each predictor, unless all are alike."""
    names = {f"Left out for {prefix.removesuffix(': ')}": own.predictor.left_out for prefix, own in by_prefix.items()}
    if len(set(map(tuple, names.values()))) == 1:
        names = {"Left out": next(iter(names.values()))}
    return {
        key: listing(own, _SHOWN) + f" ({len(own):,} terms)" * (len(own) > _SHOWN) for key, own in names.items() if own
    }


def _rows(estimates: Estimates, ratio: str | None) -> pd.DataFrame:
    """A row for each linear coefficient, and one for each test of a curve or of several coefficients."""
    table, tests, percent = estimates.table, estimates.tests, f"{100 * estimates.level:g}%"
    shown = table[["estimate", "lower", "upper"]]
    shown = (np.exp(shown) if ratio else shown).set_axis(
        [ratio or "estimate", f"lower {percent}", f"upper {percent}"], axis=1
    )
    curves = {estimates.original.description.names[part.term] for part in estimates.design.parts if part.names is None}
    joint = tests.loc[(tests["df"] != 1) | tests.index.isin(curves), ["df", "p_value"]]
    return pd.concat([shown.assign(df=np.nan, p_value=table["p_value"]), joint])
