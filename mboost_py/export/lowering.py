"""From a model to the graph of its prediction for one row."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..data.values import Level, label
from ..families.distributions.distribution import Distribution
from ..inspection.explanations import BASE, SORTING
from ..model.model import Model
from ..model.prediction import term_mean
from ..model.term_designs import needed_inputs, random_levels
from . import nodes as n
from .curves import curves
from .elementary import in_rising_order
from .expressions import columns_of, gaps_of
from .graph import Graph, Operation, ReadLabel, ReadNumber, in_order
from .responses import class_of, mean_of, responses
from .terms import node_of
from .variables import Variables

PREDICTION = "prediction"


def graph_of(model: Model, type: str = "response", times: ArrayLike | None = None, unseen: str | None = None) -> Graph:
    """The graph of `predict`, or with `times` that of the survival curves. It gives NaN where those refuse a row.

    One output is called "prediction". Several are named by their class, parameter, quantile or their time.
    """
    model.description.require_constant_effects("An export")
    lowering = _Lowering(model, unseen)
    return lowering.graph(type, times, {})


def explained_graph(model: Model, type: str = "response", times: ArrayLike | None = None) -> Graph:
    """The graph of `graph_of`, with further outputs for the columns of `explain`, each under its `share_name`."""
    model.description.require_constant_effects("An export")
    lowering = _Lowering(model, None)
    return lowering.graph(type, times, lowering.shares())


def facts_of(model: Model, type: str, times: ArrayLike | None) -> dict[str, str]:
    """What the outputs of `graph_of` predict, by the name of each fact."""
    description, family = model.description, model.description.family
    facts = {"response": description.response, "family": repr(family), "type": type}
    if times is not None:
        facts["type"] = "cumulative incidence" if family.competing else "survival"
        facts["times"] = ", ".join(map(str, np.ravel(times)))
    return facts | {name.lower(): text for name, text in family.facts(description.response, description.levels).items()}


def predictor_names(model: Model) -> list[str]:
    """The name of each predictor: its class or its parameter, or that of the response if there is only one."""
    description, count = model.description, model.predictors.count
    return [description.response] if count == 1 else list(map(label, description.predictor_names(count)))


def share_name(predictor: str, term: str) -> str:
    """The name of the output that has a term's share in a predictor. The term may be "base"."""
    return f"share:{predictor}:{term}"


class _Lowering:
    """The nodes of a model's terms, offsets and predictors."""

    def __init__(self, model: Model, unseen: str | None) -> None:
        self.model, description = model, model.description
        self.unseen = checks.choice(
            "unseen", description.method.unseen if unseen is None else unseen, ("raise", "zero")
        )
        terms = model.predictors.terms
        levels: dict[str, Sequence[Level]] = {}
        for term in terms.values():
            levels |= {**term.learner.levels, **random_levels(term.learner.basis_or_none)}
        self.variables = Variables(description, levels)
        self.effects = {j: self._effects(j) for j in terms}  # by predictor
        self.starts = self._starts()
        complete = () if description.keeps_gaps or model.predictors.count > 1 else terms.values()
        self.refusals = self.variables.refusals({key for term in complete for key in needed_inputs(term.learner)})
        self.sums = [
            n.total([start, *(effect[k] for effect in self.effects.values()), self.refusals])
            for k, start in enumerate(self.starts)
        ]
        self.links = in_rising_order(self.sums) if description.family.quantiles else self.sums

    def graph(self, type: str, times: ArrayLike | None, more: Mapping[str, Operation]) -> Graph:
        """The graph of a type of prediction, with more outputs behind it."""
        outputs = {**self._outputs(type, times), **more}
        read = {node.column for node in in_order(outputs.values()) if isinstance(node, ReadNumber | ReadLabel)}
        columns = {name: kind for name, kind in self.variables.kinds.items() if name in read}
        labels = {PREDICTION: tuple(map(label, self.model.description.levels or ()))} if type == "class" else {}
        return Graph(columns, outputs, labels)

    def shares(self) -> dict[str, Operation]:
        """The base of each predictor, and each term's centred share in it."""
        description = self.model.description
        shares: dict[str, Operation] = {}
        means = {j: term_mean(self.model, j) for j in self.effects if description.columns(j)}
        is_refused = n.is_gap(self.variables.refusals(()))
        for k, name in enumerate(predictor_names(self.model)):
            constants = [effect[k] for j, effect in self.effects.items() if j not in means]
            own = {BASE: n.total([self.starts[k], *constants, *(mean[k] for mean in means.values())])}
            for j, mean in means.items():
                own[description.names[j] + "_" * (description.names[j] == BASE)] = n.subtract(
                    self.effects[j][k], mean[k]
                )
            if description.family.quantiles:
                own[SORTING] = n.subtract(self.links[k], self.sums[k])
            shares |= {share_name(name, term): n.choose(is_refused, np.nan, share) for term, share in own.items()}
        return shares

    def _outputs(self, type: str, times: ArrayLike | None) -> dict[str, Operation]:
        description, nuisance = self.model.description, self.model.predictors.nuisance
        family = description.family
        checks.choice("type", type, ("link", "response", "mean" if isinstance(family, Distribution) else "class"))
        f = self.links
        if times is not None:
            if type != "response":
                raise ValueError("With times, the output is a probability. Leave out type.")
            by_time = curves(self.model, f, times, self.variables)
            return by_time if np.ndim(times) else {PREDICTION: by_time.popitem()[1]}
        if type == "class":
            if description.levels is None:
                raise ValueError(f"{family} predicts no classes for {description.response!r}. Use type='response'.")
            return {PREDICTION: class_of(family, f, nuisance)}
        values = f if type == "link" else responses(family, f, nuisance)
        if isinstance(family, Distribution) and type == "mean":
            values = [mean_of(family, values)]
        names = [PREDICTION] if len(values) == 1 else map(label, description.predictor_names(len(values)))
        return dict(zip(names, values, strict=True))

    def _starts(self) -> list[Operation]:
        """The start of each predictor, with its offset."""
        offsets = []
        for description, _ in self.model.description.with_offsets(None):
            if description.offset.must_be_given:
                raise ValueError(
                    "The offset cannot be exported, since it was an array. Make it a column of the data, and fit the "
                    "model with that column's name as its offset."
                )
            columns = [columns_of(self.variables[key])[0] for key in description.offset.keys]
            offsets.append(n.total([description.offset.constant, *columns]))
        return [n.total([start, offsets[k % len(offsets)]]) for k, start in enumerate(self.model.predictors.start)]

    def _effects(self, j: int) -> list[Operation]:
        """A term's effect on each predictor, under the model's policy for gaps and unseen levels."""
        term, variables = self.model.predictors.terms[j], self.variables
        forms, learner = term.lowered(), term.learner
        for key in learner.inputs:  # `predict` checks them all, whether or not the forms read them
            variables[key]
        is_unseen = n.any_of(self._is_unseen(key, levels) for key, levels in learner.levels.items())
        if self.unseen == "raise":
            variables.checks[n.choose(is_unseen, np.nan, 0)] = None
        has_gap = n.any_of(gaps_of(variables[key]) for key in needed_inputs(learner))
        effects = []
        for form, updates, at_gap in zip(forms, term.updates, self._at_gaps(j), strict=True):
            effect = node_of(form, variables)
            if updates and self.unseen == "zero":
                effect = n.choose(is_unseen, 0, effect)
            if updates and (not np.isnan(at_gap) or (self.unseen == "zero" and learner.levels)):
                effect = n.choose(has_gap, at_gap, effect)
            effects.append(effect)
        return effects

    def _is_unseen(self, key: str, levels: Sequence[Level]) -> Operation:
        return self.variables.by_level(key, levels, np.r_[np.zeros(len(levels) + 1), 1])

    def _at_gaps(self, j: int) -> np.ndarray:
        """What a term adds to each predictor at a gap for which it has no answer."""
        model, learner = self.model, self.model.predictors.terms[j].learner
        if model.description.keeps_gaps and needed_inputs(learner):
            if learner.abstains:
                return np.zeros(model.predictors.count)
            if model.training is not None or j in model.training_summary.means:
                return term_mean(model, j)
        return np.full(model.predictors.count, np.nan)
