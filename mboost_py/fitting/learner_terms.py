"""From a formula's terms to learners."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from .. import checks, defaults
from ..data.sparse import SparseColumns
from ..data.values import Factor, Value, Values, is_constant, is_missing, text_complaint
from ..errors import DataError, listing, warn
from ..families.abilities import ShiftInvariant
from ..formula.calls import blamed
from ..formula.parser import parse_expression
from ..formula.terms import Formula, Interaction, LinearTerms, additive_terms, key_of
from ..formula.tree import Binary, Name, Node, quoted
from ..learners.btree import btree
from ..learners.corrected import orthogonal_to_fixed
from ..learners.gaps import taking_gaps
from ..learners.learner import Learner, Linear, Variable
from ..learners.linear import bols, shrunken_levels
from ..learners.lists import LearnerList
from ..learners.model_matrix import WEIGHTS, Columns, model_columns
from ..learners.origins import with_origins, with_slope_origin
from ..learners.registry import OPERATORS, Combination, LearnerCall, read_learner, variable
from ..learners.splines import bbs
from ..linalg.smoothing import OrthogonalPenalty
from ..model.description import NO_COLUMNS
from .request import Request, Sample
from .stratum_slopes import with_stratum_slopes, without_stratum_slopes

_FEW_LEVELS = 6  # with more, a factor without a penalty wins steps from a curve by chance
Written = tuple[Node, LearnerCall | Combination | None]  # a term, and its learner unless it is bare
BareRule = Callable[[Variable], tuple[str, Learner]]  # a bare variable's learner, and the name of its kind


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


class ColumnTerms:
    """The terms of a model matrix. It lists the variables to read, and then builds the columns from them."""

    def __init__(self, request: Request, formula: Formula) -> None:
        formula, self.slopes = without_stratum_slopes(formula)
        self.expansion = LinearTerms(formula, request.dot)
        self.keys = dict.fromkeys(key for term in self.expansion.terms for key in term)
        self.columns = [key for key in self.keys if key not in self.expansion.nodes]
        self.nodes = [node for key, node in self.expansion.nodes.items() if key in self.keys]
        self.nodes += [node for each in self.slopes for node in each.nodes]
        self.settings: list[Node] = []
        for node in self.nodes:
            _refuse_learner(node, request)

    def learners(self, sample: Sample, keep_constant: bool = False) -> Columns:
        """With `keep_constant`, a constant column serves as the intercept."""
        values = sample.frame.values
        ones = next((key for key in self.keys if keep_constant and _can_be_intercept(values[key])), None)
        terms = varying_terms(sample, self.expansion.terms, ones)
        columns = model_columns(terms, self.expansion.intercept and ones is None, values)
        columns = with_stratum_slopes(columns, self.slopes, sample)
        if sample.request.keeps_gaps:
            columns = columns.filling_gaps(values, sample.frame.weights)
        if ones is None:
            return columns
        return replace(columns, constant=(columns.names.index(ones), float(values[ones][0])))


def written_learner(call: LearnerCall | Combination, sample: Sample) -> Learner:
    """The learner that a call such as ``bbs(x)`` in the formula describes, built on the sample."""
    frame = sample.frame
    if isinstance(call, LearnerCall) and call.function in (bols, btree):
        call = replace(call, variables=tuple(_as_indicator(node, sample) for node in call.variables))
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


def read_terms(request: Request, *sides: AdditiveTerms | ColumnTerms) -> Sample:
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
        _refuse_learner(node, request)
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


def linear_columns(request: Request, keep_constant: bool = False) -> tuple[Sample, Columns]:
    """The sample, and the columns of the formula's model matrix, not centred."""
    terms = ColumnTerms(request, request.parsed)
    sample = read_terms(request, terms)
    columns = terms.learners(sample, keep_constant)
    require_terms(len(columns))
    return sample, columns


def column_learners(request: Request, center: bool, from_matrix: bool) -> tuple[Sample, Columns]:
    """The sample and the learners of glmboost: the columns of a model matrix, dense or sparse."""
    if request.source.sparse is not None:
        return _sparse_columns(request, request.source.sparse, center)
    sample, columns = linear_columns(request, keep_constant=from_matrix)
    return sample, columns.centred(sample.frame.values, sample.frame.weights) if center else columns


def _sparse_columns(request: Request, given: SparseColumns, center: bool) -> tuple[Sample, Columns]:
    """The rules are those of a dense matrix: the first constant column is the intercept, and others are left out."""
    if request.keeps_gaps and np.isnan(given.matrix.data).any():
        raise DataError("na_action='keep' cannot fill the gaps of a sparse matrix. Make it dense.")
    sample = request.read([], [])
    matrix = given.matrix if sample.rows.keep.all() else given.matrix[:, np.flatnonzero(sample.rows.keep)]
    w = sample.rows.weights
    weighted = matrix if w.all() else matrix[:, np.flatnonzero(w)]
    low, high = weighted.min(axis=1).toarray().ravel(), weighted.max(axis=1).toarray().ravel()
    useless, ones = low == high, np.flatnonzero((low == high) & (low != 0))[:1]
    useless[ones] = False
    if useless.any():
        warn(f"Left out {listing(given.names[j] for j in np.flatnonzero(useless))}: constant on the rows used.")
    kept = np.flatnonzero(~useless)
    require_terms(len(kept))

    matrix, names = matrix[kept] if useless.any() else matrix, tuple(given.names[j] for j in kept)
    means = np.where(center & (low < high)[kept], matrix @ w / w.sum(), 0.0)
    constant = (int(np.searchsorted(kept, ones[0])), float(low[ones[0]])) if len(ones) else None
    columns = Columns(names, tuple(((name, None, 0),) for name in names), means, constant)
    if constant is None:
        columns = columns.after_intercept()
    return replace(sample, rows=replace(sample.rows, sparse=SparseColumns(names, matrix))), columns


def varying_terms(sample: Sample, terms: list[Interaction], spared: str | None = None) -> list[Interaction]:
    """The terms that have no constant variable, other than the one that is `spared`."""
    request, values = sample.request, sample.frame.values
    if request.keeps_gaps:
        terms = list(dict.fromkeys(tuple(_key_of_indicator(key, sample) for key in term) for term in terms))
    keys = dict.fromkeys(key for term in terms for key in term if key != spared)
    if not (useless := useless_variables(request, keys, values)):
        return terms
    if tangled := [term for term in terms if len(term) > 1 and not useless.isdisjoint(term)]:
        warn(f"Left out the interactions of constant variables too: {listing(map(':'.join, tangled))}.")
    return [term for term in terms if useless.isdisjoint(term)]


def useless_variables(request: Request, keys: Iterable[str], values: Values) -> set[str]:
    """The bare variables that are constant, and so are left out with a warning. Suspect text is refused."""
    constant, response = [], key_of(request.parsed.response)
    is_useless = _is_uninformative if request.keeps_gaps else is_constant
    for key in keys:
        if key == response:
            raise request.parsed.response.place.error(f"The response {key!r} cannot be a term too. Leave it out.")
        if complaint := text_complaint(values[key], key):
            raise DataError(complaint)
        if is_useless(values[key]):
            constant.append(key)
    if constant:
        warn(f"Left out {listing(constant)}: constant on the rows used.")
    return set(constant)


def require_terms(count: int) -> None:
    """Refuse a model that has no term to select from."""
    if not count:
        raise DataError("There is nothing to select from: the formula has no term that varies. Add one.")


def _refuse_learner(node: Node, request: Request) -> None:
    if (isinstance(node, Binary) and node.operator in OPERATORS) or read_learner(node, request.env):
        raise node.place.error(f"{request.algorithm} takes plain variables. For {node}, use gamboost.")


def _is_uninformative(value: Value) -> bool:
    gaps = is_missing(value)
    return bool(gaps.all()) if gaps.any() else is_constant(value)


def _key_of_indicator(key: str, sample: Sample) -> str:
    """A variable of one value and gaps, like a box that is ticked or blank, becomes is.na() of it. Others stay."""
    if not sample.request.keeps_gaps:
        return key
    value = sample.frame.values[key]
    gaps = is_missing(value)
    return sample.frame.gaps_of(key) if gaps.any() and not gaps.all() and is_constant(value[~gaps]) else key


def _as_indicator(node: Node, sample: Sample) -> Node:
    key = _key_of_indicator(key_of(node), sample)
    return node if key == key_of(node) else parse_expression(key)


def _with_indicators(terms: list[Written], sample: Sample) -> list[Written]:
    """The terms with is.na(x) for each bare x of one value and gaps, unless the formula has that already."""
    written = {key_of(node) for node, _ in terms}
    found = [(node, node if call else _as_indicator(node, sample), call) for node, call in terms]
    return [(new, call) for old, new, call in found if new is old or key_of(new) not in written]


def _can_be_intercept(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value[0] != 0 and is_constant(value)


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
