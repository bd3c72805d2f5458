"""What the records in a file must satisfy.

The checksum finds accidents. These checks are for files made by hand: compiled code trusts all sizes and positions.
"""

import numpy as np

from .. import limits
from ..data.source import Table
from ..data.values import Factor
from ..engines.adaboost import VotePath
from ..engines.path import JointPath, Path
from ..forms.axes import BinAxis, LevelAxis, PieceAxis
from ..forms.combined import ProductForm, SumForm
from ..forms.kernels import KernelSum
from ..forms.linear import LinearForm
from ..forms.structure import keys_of
from ..forms.tables import Lookup, PiecewisePolynomial
from ..forms.trees import Branch, TreeSum
from ..formula.contrasts import Coding
from ..formula.parser import parse_formula
from ..formula.recipe import Recipe
from ..learners.bsplines import SplineBasis
from ..learners.btree import Tree
from ..learners.cells import Cells, LevelBins, NumericBins, ScoredBins
from ..learners.combined import Product
from ..learners.edited import FormLearner
from ..learners.gaps import TreeWithGaps
from ..learners.learner import Linear
from ..learners.linear import Indicators, LinearBasis, ScaledColumns
from ..learners.lists import LearnerList
from ..learners.model_matrix import Columns
from ..learners.sloped_cells import SlopedCells
from ..learners.voting_trees import VotingTrees
from ..linalg.smoothing import OrthogonalPenalty
from ..model.description import Description
from ..model.history import History
from ..model.joint import JointDescription
from ..model.methods import LikelihoodMethod
from ..model.voting import VotingMethod
from ..resampling.candidates import Candidates
from ..trees import flat
from .saved_model import SavedModel, SavedSteps


def check(made: object) -> None:
    """Raise a ValueError if the fields of a decoded record do not fit together.

    The records within it have been checked before.
    """
    if not _is_sound(made):
        raise ValueError(f"the parts of a {type(made).__name__} do not fit together")


def _is_sound(x: object) -> object:
    match x:
        case Factor():
            return x.codes.dtype == np.int32 and x.codes.ndim == 1 and _within(x.codes + 1, len(x.levels) + 1)
        case Coding():
            return _finite(x.matrix, len(x.levels), len(x.suffixes)) and x.levels
        case Table():
            return all(len(c) == x.n and (isinstance(c, Factor) or c.dtype == float) for c in x.columns.values())
        case SplineBasis():
            rising = np.diff([x.low, *(() if isinstance(x.knots, int) else x.knots), x.high])
            sized = 0 <= x.degree <= limits.DEGREE and x.degree * (not x.cyclic) < x.width <= limits.BASIS
            return sized and (rising > 0).all() and 0 < x.width / (x.high - x.low) < np.inf
        case Indicators():
            return x.known
        case ScaledColumns():
            has_origin = x.origin is None or _finite(x.origin, len(x.scale))
            return has_origin and _finite(x.shift, len(x.scale)) and _finite(x.scale, len(x.shift)) and x.scale.all()
        case LinearBasis():
            return x.parts and x.width <= limits.BASIS + 1
        case Product():
            return x.left.width * x.right.width <= limits.COEFFICIENTS
        case Linear():
            shapes = [(x.basis.width,), (x.basis.width,) * 2]
            return any(_finite(x.penalty.matrix, *shape) for shape in shapes) and x.penalty.nullity >= 0
        case OrthogonalPenalty():
            return x.fixed.ndim == 2 and _finite(x.fixed, len(x.matrix), x.fixed.shape[1])
        case NumericBins():
            return _finite(x.cuts, len(x.cuts))
        case LevelBins():
            return x.levels and _within(x.bins, len(x.levels)) and len(x.bins) == len(x.levels)
        case Cells():
            return x.axes and x.width <= limits.COEFFICIENTS
        case ScoredBins():
            is_shaped = x.scores.ndim == 2 and _finite(x.scores, x.cells.width, x.scores.shape[1])
            return len(x.cells.axes) == 1 and is_shaped and len(x.shown)
        case SlopedCells():
            return [type(axis) for axis in x.cells.axes] == [NumericBins] and 0 < x.high - x.low < np.inf
        case VotingTrees():
            return all(0 <= j < len(x.columns) for own in x.others for j in own)
        case TreeWithGaps():
            counts = zip(x.unordered.tolist(), x.keys, strict=True)
            known = all(n in (0, len(x.factors.get(key, ())) + 1) for n, key in counts)
            return x.keys and x.unordered.dtype == np.int64 and known and _finite(x.fills, len(x.keys))
        case Tree():
            counts = zip(x.unordered.tolist(), x.keys, strict=True)
            return (
                x.keys and x.unordered.dtype == np.int64 and all(n in (0, len(x.factors.get(k, ()))) for n, k in counts)
            )
        case FormLearner():
            return x.forms and {*keys_of(x.forms), *x.complete_keys, *x.known}.issubset(x.keys)
        case LevelAxis():
            return x.levels and _within(x.level_cells, len(x.levels)) and len(x.level_cells) == len(x.levels)
        case BinAxis():
            return _finite(x.cuts, len(x.cuts)) and (np.diff(x.cuts) >= 0).all()
        case PieceAxis():
            return _finite(x.edges, len(x.edges)) and len(x.edges) > 1 and (np.diff(x.edges) > 0).all()
        case Lookup() | PiecewisePolynomial():
            cells, powers = tuple(map(_cell_count, x.axes)), sum(isinstance(axis, PieceAxis) for axis in x.axes)
            is_shaped = x.table.shape[: len(cells)] == cells and x.table.ndim == len(cells) + powers
            return is_shaped and x.table.size and x.table.dtype == float
        case LinearForm():
            return x.inputs and _finite(x.slopes, len(x.centres)) and _finite(x.centres, len(x.slopes))
        case KernelSum():
            is_shaped = _finite(x.knots, len(x.weights), len(x.scales)) and _finite(x.weights, len(x.knots))
            return x.inputs and is_shaped and _finite(x.scales, len(x.scales))
        case TreeSum():
            return all(_splits_within(tree, len(x.features)) for tree in x.trees)
        case SumForm() | ProductForm():
            return x.parts
        case LearnerList():
            return len(x.names) == len(x.learners)
        case Columns():
            return len(x.names) == len(x.parts) and _finite(x.means, len(x.names))
        case Recipe():
            x.check()
        case JointDescription():
            sizes = {len(x.formulas), len(x.offsets), len(x.learners.parts)}
            parse_formula(x.formula)
            return x.learners.parameters == x.family.parameters and sizes == {len(x.family.parameters)}
        case Description():
            parse_formula(x.formula)
            penalties = x.method.penalties if isinstance(x.method, LikelihoodMethod) else None
            return penalties is None or _finite(penalties, len(x.learners))
        case Candidates():
            return x.risk.ndim == 2 and x.counts.shape == (x.risk.shape[1], len(x.parameters)) and x.risk.size
        case SavedSteps():
            return _is_sound_history(x.history, x.description)
        case SavedModel():
            return _is_sound_model(x) and (x.history is None or _is_sound_history(x.history, x.description))
    return True


def _is_sound_model(model: SavedModel) -> bool:
    about, count = model.description, len(model.start)
    learners = about.learners
    named = about.parameters or about.family.quantiles
    ranked = len(learners.columns if isinstance(learners, VotingTrees) and not model.edits else learners)
    if not (
        (count == len(named) if named else 1 <= count <= about.most_predictors)
        and _finite(model.start, count)
        and _finite(model.reduction, ranked)
        and _finite(model.frequency, ranked)
        and all(j in about.positions and len(own) == count for j, own in model.updates.items())
    ):
        return False
    updates = ((j, update) for j, by_predictor in model.updates.items() for own in by_predictor for update in own)
    return all(np.isfinite(length) and about.learner(j).is_sound(params) for j, (length, params) in updates)


def _is_sound_history(history: History, about: Description) -> object:
    record = history.record
    if isinstance(record, VotePath):
        return isinstance(about.method, VotingMethod) and _are_sound_votes(record, about)
    starts = len(about.parameters or about.family.quantiles)
    if isinstance(about.method, VotingMethod):
        return False
    has_starts = _finite(record.starts, starts) and starts if isinstance(record, JointPath) else not about.parameters
    has_df = history.df is not None and len(history.df) == len(about.learners)
    return has_starts and has_df and _is_sound_path(record, about)


def _are_sound_votes(path: VotePath, about: Description) -> object:
    if not isinstance(about.learners, VotingTrees):
        return False
    count, steps = len(path.classes), len(path)
    trees = all(flat.is_sound(tree, len(about.learners.columns), range(count)) for tree in path.trees)
    numbers = _finite(path.alpha, steps) and _finite(path.error, steps) and _finite(path.risk, steps + 1)
    return trees and numbers and count and _within(path.classes, len(about.levels or ()))


def _is_sound_path(path: Path, about: Description) -> bool:
    steps, sizes = len(path), np.diff(path.ends, prepend=0)
    if not (
        1 <= path.predictors <= about.most_predictors
        and _within(path.selected, len(about.learners))
        and _within(path.ends, len(path.params) + 1)
        and sizes.shape == (steps * path.predictors,)
        and _finite(path.lengths, steps)
        and _finite(path.risk, steps + 1)
        and _finite(path.block, steps + 1, len(about.block))
        and len(path.nuisance) == steps + 1
        and np.isfinite(path.start)
    ):
        return False
    updates = ((j, update) for j in path.steps_of for k in range(path.predictors) for update in path.updates(j, k))
    return all(about.learner(j).is_sound(params) for j, (_, params) in updates)


def _cell_count(axis: LevelAxis | BinAxis | PieceAxis) -> int:
    if isinstance(axis, LevelAxis):
        return int(axis.level_cells.max()) + 3
    return len(axis.cuts) + 2 if isinstance(axis, BinAxis) else len(axis.edges) + 1


def _splits_within(node: Branch | float, features: int) -> bool:
    if not isinstance(node, Branch):
        return True
    return 0 <= node.feature < features and _splits_within(node.left, features) and _splits_within(node.right, features)


def _finite(array: np.ndarray, *shape: int) -> bool:
    """Whether the array has this shape and holds finite floats."""
    return array.shape == shape and array.dtype == float and bool(np.isfinite(array).all())


def _within(positions: np.ndarray, count: int) -> bool:
    """Whether the array is a vector of integers from 0 to count - 1."""
    return positions.ndim == 1 and positions.dtype.kind == "i" and bool(((positions >= 0) & (positions < count)).all())
