"""From a formula's terms to the candidates and the unpenalised block of likelihood boosting."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..data.values import Factor
from ..errors import DataError, warn
from ..families.abilities import ShiftInvariant
from ..formula.terms import LinearTerms, key_of
from ..learners.gaps import as_one_design
from ..learners.learner import Learner, Linear
from ..learners.lists import LearnerList, Learners
from ..learners.model_matrix import Centred, Columns, model_columns
from ..learners.registry import read_learner
from .constant_terms import require_terms, varying_terms
from .learner_terms import with_corrections, written_learner
from .mandatory_terms import as_block, split_off
from .request import Request, Sample


class LikelihoodTerms:
    """The terms of likelihood boosting: the formula's plain columns and its learners, each with its position."""

    def __init__(self, request: Request) -> None:
        expansion = LinearTerms(request.parsed, request.dot)
        keys = dict.fromkeys(key for term in expansion.terms for key in term)
        nodes = {key: node for key, node in expansion.nodes.items() if key in keys}
        calls = {key: call for key, node in nodes.items() if (call := read_learner(node, request.env))}
        plain = [node for key, node in nodes.items() if key not in calls]
        self._check(request, expansion, calls)
        self.sample: Sample = request.read(
            [key for key in keys if key not in nodes],
            [*plain, *(node for call in calls.values() for node in call.row_nodes())],
            [node for call in calls.values() for node in call.setting_nodes()],
        )
        frame = self.sample.frame
        self.values, self.places = frame.values, {term: place for place, term in enumerate(expansion.terms)}
        learners = {key: written_learner(call, self.sample) for key, call in calls.items()}
        terms = varying_terms(self.sample, [term for term in expansion.terms if term[0] not in calls])
        unordered = {key: replace(v, ordered=False) for key, v in self.values.items() if isinstance(v, Factor)}
        columns = model_columns(terms, True, self.values | unordered)
        self.columns = columns.subset(range(1, len(columns)))
        if request.keeps_gaps:
            self.columns = self.columns.filling_gaps(self.values, frame.weights)
        learners = with_corrections(learners, self.sample, columns)
        self.learners = {key: _as_candidate(key, learner) for key, learner in learners.items()}

    def take_mandatory(self, wanted: Sequence[str]) -> Columns:
        """Remove the terms, variables or columns of these names from the candidates."""
        split = split_off(wanted, self.columns, self.learners, self.sample)
        self.columns, self.learners = split.columns, {key: self.learners[key] for key in split.learners}
        require_terms(len(self.columns) + len(self.learners), bool(self.sample.request.parsed.strata))
        return as_block(split.block, self.sample)

    def candidates(self, centre: bool, keep_ridge: bool) -> Learners:
        w = self.sample.frame.weights
        columns = self.columns.centred(self.values, w) if centre else self.columns
        if not self.learners:
            return columns
        entries = [
            (self.places.get(columns.inputs(j), len(self.places)), columns.names[j], columns[j])
            for j in range(len(columns))
        ]
        for key, learner in self.learners.items():
            penalised = learner.penalty.df is not None or learner.penalty.lam > 0
            if learner.basis.straight and not (penalised and keep_ridge):
                learner = Linear.unpenalised(Centred.of(learner.basis, self.values, w if centre else None))
            entries.append((self.places[key,], key, learner))
        _, names, learners = zip(*sorted(entries, key=lambda entry: entry[0]), strict=True)
        return LearnerList(names, learners)

    @staticmethod
    def _check(request: Request, expansion: LinearTerms, calls: Collection[str]) -> None:
        for term in expansion.terms:
            if len(term) > 1 and (tangled := [key for key in term if key in calls]):
                raise expansion.nodes[tangled[0]].place.error("A learner cannot be in an interaction. Use by= or %X%.")
        seen = set()
        for sign, node in request.parsed.summands:
            if sign == "+" and key_of(node) in calls and key_of(node) in seen:
                raise node.place.error(f"The learner {node} is in the formula twice. Remove one.")
            seen.add(key_of(node))
        if not expansion.intercept and not isinstance(request.family, ShiftInvariant):
            warn("likboost always fits an intercept, so the formula's - 1 or + 0 changes nothing.")


def _as_candidate(name: str, learner: Learner) -> Linear:
    if (linear := as_one_design(learner)) is None:
        raise DataError(
            f"likboost needs learners that consist of a design matrix and a penalty, and {name} does not. Use gamboost."
        )
    return linear
