"""From a formula's terms to learners."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Protocol, TypeGuard

import numpy as np

from .. import checks, defaults
from ..data.values import Factor, is_missing
from ..errors import warn
from ..families.abilities import ShiftInvariant
from ..formula.calls import blamed
from ..formula.terms import Formula, additive_terms, key_of
from ..formula.tree import Binary, Name, Node, quoted
from ..learners.btree import btree
from ..learners.corrected import orthogonal_to_fixed
from ..learners.gaps import taking_gaps
from ..learners.learner import Learner, Linear, Variable
from ..learners.linear import bols, shrunken_levels
from ..learners.lists import LearnerList
from ..learners.model_matrix import WEIGHTS, Columns
from ..learners.origins import with_origins, with_slope_origin
from ..learners.registry import OPERATORS, Combination, LearnerCall, read_learner, variable
from ..learners.splines import bbs
from ..linalg.smoothing import OrthogonalPenalty
from ..model.description import NO_COLUMNS
from .constant_terms import (
    as_indicator,
    require_terms,
    useless_variables,
)
from .request import Request, Sample
from .stratum_slopes import with_stratum_slopes, without_stratum_slopes

_FEW_LEVELS = 6  # with more, a factor without a penalty wins steps from a curve by chance
Written = tuple[Node, LearnerCall | Combination | None]  # a term, and its learner unless it is bare
BareRule = Callable[[Variable], tuple[str, Learner]]  # a bare variable's learner, and the name of its kind


class RightHandSide(Protocol):
    """What the terms of a formula ask to be read from the data."""

    columns: list[str]  # as they are
    nodes: list[Node]  # expressions with a value for each row
    settings: list[Node]  # the other arguments of learners


class AdditiveTerms:
    """The terms of a sum of learners. It lists the variables to read, and then builds the learners from them."""

    def __init__(self, request: Request, formula: Formula, bare_rule: BareRule) -> None:
        self.bare_rule = bare_rule
        formula, self.slopes = without_stratum_slopes(formula)
        self.terms = [(node, read_learner(node, request.env)) for node in additive_terms(formula.summands, request.dot)]
        self.columns: list[str] = []
        self.nodes = [v for node, call in self.terms for v in (call.row_nodes() if call else [node])]
        self.nodes += [node for each in self.slopes for node in each.nodes]
        self.settings = [node for _, call in self.terms if call for node in call.setting_nodes()]

    @property
    def has_bare_variables(self) -> bool:
        return not all(call for _, call in self.terms)

    def learners(self, sample: Sample) -> LearnerList:
        frame = sample.frame
        terms = _with_indicators(self.terms, sample)
        bare = {key_of(node): variable(node, frame) for node, call in terms if not call}
        useless = useless_variables(sample.request, bare, frame.values)
        learners: dict[str, Learner] = {}
        for node, call in terms:
            if call:
                name, learner = str(node), written_learner(call, sample)
            elif key_of(node) in useless:
                continue
            else:
                with blamed(node):
                    complete = frame.complete_in([key_of(node)]) if sample.request.keeps_gaps else frame
                    kind, learner = self.bare_rule(variable(node, complete))
                learner = learner if complete is frame else taking_gaps(learner, frame.values, frame.weights)
                name = f"{kind}({quoted(node.id) if isinstance(node, Name) else node})"
            if learners.setdefault(name, learner) is not learner:
                raise node.place.error(f"The learner {name} is in the formula twice. Remove one.")
        slopes = with_stratum_slopes(NO_COLUMNS, self.slopes, sample)
        slopes = slopes.filling_gaps(frame.values, frame.weights) if sample.request.keeps_gaps else slopes
        learners = with_corrections(learners | {name: slopes[j] for j, name in enumerate(slopes.names)}, sample)
        if sample.request.has_all_rows:
            _warn_of_unreachable_fits(learners, sample)
        return LearnerList.of(learners)


def written_learner(call: LearnerCall | Combination, sample: Sample) -> Learner:
    """The learner that a call such as ``bbs(x)`` in the formula describes, built on the sample."""
    frame = sample.frame
    if isinstance(call, LearnerCall) and call.function in (bols, btree):
        call = replace(call, variables=tuple(as_indicator(node, sample) for node in call.variables))
    complete = frame.complete_in(map(key_of, call.row_nodes())) if sample.request.keeps_gaps else frame
    learner = call.build(complete)
    if isinstance(learner, Linear) and (learner.penalty.df or learner.penalty.lam):
        learner = replace(learner, basis=with_origins(learner.basis, sample.summed))
    is_pending = _awaits_correction(learner)
    return learner if complete is frame or is_pending else taking_gaps(learner, frame.values, frame.weights)


def with_corrections(learners: dict[str, Learner], sample: Sample, columns: Columns = NO_COLUMNS) -> dict[str, Learner]:
    """The learners with their random effects completed, now that the terms beside those are known."""
    values, done = sample.frame.values, {}
    for name, written in learners.items():
        done[name] = learner = with_slope_origin(written, learners.values(), values, sample.summed)
        if _awaits_correction(learner):
            others = [*learners.values(), *map(columns.__getitem__, range(len(columns)))]
            random = orthogonal_to_fixed(learner, others, values | {WEIGHTS: sample.frame.weights}, sample.summed)
            has_gaps = any(is_missing(values[key]).any() for key in random.inputs)
            done[name] = taking_gaps(random, values, sample.frame.weights) if has_gaps else random
    return done


def _awaits_correction(learner: Learner) -> TypeGuard[Linear]:
    return isinstance(learner, Linear) and isinstance(learner.penalty, OrthogonalPenalty)


def read_terms(request: Request, *sides: RightHandSide) -> Sample:
    """The sample that has the variables of all these right-hand sides."""
    return request.read(
        [name for side in sides for name in side.columns],
        [node for side in sides for node in side.nodes],
        [node for side in sides for node in side.settings],
    )


def warn_of_idle_rule(sides: Iterable[AdditiveTerms], baselearner: str, dfbase: float) -> None:
    """Warn if `baselearner` or `dfbase` is stated, but no bare variable can use it."""
    is_stated = (baselearner, dfbase) != (defaults.BASELEARNER, defaults.DFBASE)
    if is_stated and not any(side.has_bare_variables for side in sides):
        warn("baselearner and dfbase apply to bare variables, and the formula has none. Write df= in each term.")


def smooth_or_linear(baselearner: str, dfbase: float, lines: Collection[str] = ()) -> BareRule:
    """The rule that chooses the learner of a bare variable. The variables in `lines` always get a ``bols``."""
    checks.choice("baselearner", baselearner, ("bbs", "bols", "btree"))
    dfbase = checks.number("dfbase", dfbase, 0)

    def rule(x: Variable) -> tuple[str, Learner]:
        if x.key in lines:
            return "bols", bols(x)
        if baselearner == "btree":
            return "btree", btree(x)
        if isinstance(x.value, Factor) and len(x.value.levels) > max(_FEW_LEVELS, dfbase):
            return "bols", shrunken_levels(x, dfbase)
        if (
            baselearner == "bols"
            or isinstance(x.value, Factor)
            or x.value.ndim == 2
            or _has_few_values(x.value, dfbase)
        ):
            return "bols", bols(x)
        return "bbs", bbs(x, df=dfbase)

    return rule


def one_tree(request: Request, max_depth: int) -> tuple[Sample, LearnerList]:
    """The sample and the one learner of blackboost: a tree on all variables that vary."""
    nodes = additive_terms(request.parsed.summands, request.dot, of_trees=True)
    for node in nodes:
        refuse_learner(node, request)
    sample = request.read([], nodes)
    nodes = [node for node, _ in _with_indicators([(node, None) for node in nodes], sample)]
    variables = {key_of(node): variable(node, sample.frame) for node in nodes}
    useless = useless_variables(request, variables, sample.frame.values)
    nodes = [node for node in nodes if key_of(node) not in useless]
    require_terms(len(nodes))
    tree = btree(*(variables[key_of(node)] for node in nodes), max_depth=max_depth)
    has_gaps = any(is_missing(sample.frame.values[key]).any() for key in tree.inputs)
    learner = taking_gaps(tree, sample.frame.values, sample.frame.weights) if has_gaps else tree
    return sample, LearnerList((f"btree({', '.join(map(str, nodes))})",), (learner,))


def refuse_learner(node: Node, request: Request) -> None:
    """Refuse a learner where the algorithm takes only plain variables."""
    if (isinstance(node, Binary) and node.operator in OPERATORS) or read_learner(node, request.env):
        raise node.place.error(f"{request.algorithm} takes plain variables. For {node}, use gamboost.")


def _with_indicators(terms: list[Written], sample: Sample) -> list[Written]:
    """The terms with is.na(x) for each bare x of one value and gaps, unless the formula has that already."""
    written = {key_of(node) for node, _ in terms}
    found = [(node, node if call else as_indicator(node, sample), call) for node, call in terms]
    return [(new, call) for old, new, call in found if new is old or key_of(new) not in written]


def _has_few_values(x: np.ndarray, most: float) -> bool:
    return len(set(x[:50].tolist())) <= most and len(np.unique(x)) <= most


def _warn_of_unreachable_fits(learners: dict[str, Learner], sample: Sample) -> None:
    if isinstance(sample.family, ShiftInvariant):
        return
    bases = {name: learner.basis_or_none for name, learner in learners.items()}
    has_constant = any(basis is None or basis.spans_constant for basis in bases.values())
    for name, basis in bases.items():
        if basis and (problem := basis.unreachable(sample.frame.values, sample.frame.weights, has_constant)):
            warn(f"{name}: {problem}")
