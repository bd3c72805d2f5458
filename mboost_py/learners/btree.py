"""btree: a regression tree as a learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import checks
from ..data.values import Factor, Level, Values, as_vector, is_missing, text_complaint
from ..errors import DataError, warn
from ..forms.combined import ProductForm
from ..forms.form import Form, Input
from ..forms.linear import line
from ..forms.tables import by_level
from ..forms.trees import Branch, TreeSum
from ..formula.calls import keyword_names, python_name
from ..linalg.pieces import RowIndex
from ..trees import flat
from ..trees.growing import grow
from ..trees.inference import ConditionalInference, TreeControls, ctree_control
from ..trees.sorting import SortedColumns
from .learner import Credit, Fitter, Learner, Update, Variable


@dataclass(frozen=True, eq=False)
class TreeDesign:
    """The variables of a tree on given rows, and the rows on which the tree counts."""

    matrix: np.ndarray  # the variables as rows; factors by their codes
    counted: np.ndarray  # 0 where `by` switches the tree off, else 1

    def __getitem__(self, rows: RowIndex) -> "TreeDesign":
        return TreeDesign(np.ascontiguousarray(self.matrix[:, rows]), self.counted[rows])

    @cached_property
    def sorted(self) -> SortedColumns:
        """The sorted columns. Only fitting needs them, and all steps and folds share them."""
        return SortedColumns.of(self.matrix)


@dataclass(frozen=True, eq=False)
class Tree(Learner[TreeDesign]):
    """The learner that fits a conditional inference tree to the gradient. The parameters of a fit are a flat tree."""

    keys: tuple[str, ...]
    factors: dict[str, tuple[Level, ...]]  # the levels of those variables, and of `by`, that are factors
    unordered: np.ndarray  # for each variable, the number of its levels if they have no order, else 0
    by: str | None
    controls: TreeControls
    stepwise = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.keys if self.by is None else tuple(dict.fromkeys([*self.keys, self.by]))

    @property
    def levels(self) -> Mapping[str, Sequence[Level]]:
        return self.factors

    def numbers(self, key: str, values: Values) -> np.ndarray:
        """A variable as the tree sees it: numbers as they are, and a factor as its codes."""
        return values[key].codes_in(self.factors[key]) if key in self.factors else values[key]

    def design(self, values: Values) -> TreeDesign:
        counted = np.ones(len(values[self.keys[0]]))
        if self.by is not None:
            counted = np.where(is_missing(values[self.by]), 0.0, self.numbers(self.by, values))
        if not np.isin(counted, (0, 1)).all():
            raise DataError(f"The by of a tree must be 0 or 1, or have two levels. Recode {self.by!r}.")
        return TreeDesign(np.array([self.numbers(key, values) for key in self.keys], float), counted)

    def on_rows(self, design: TreeDesign, rows: RowIndex) -> TreeDesign:
        return design[rows]

    def only_on(self, design: TreeDesign, rows: np.ndarray) -> TreeDesign:
        return TreeDesign(design.matrix, design.counted * rows)

    def fitter(self, design: TreeDesign, w: np.ndarray) -> Fitter:
        w = w * design.counted
        return _TreeFitter(self, design, w, design.sorted.where(w > 0))

    def add_fit(self, design: TreeDesign, length: float, params: np.ndarray, out: np.ndarray) -> None:
        out += length * design.counted * flat.predict(params, design.matrix)

    def credit(self, params: np.ndarray) -> list[Credit]:
        return [((self.keys[split.column],), split.gain) for split in flat.splits(params)]

    def is_sound(self, params: np.ndarray) -> bool:
        return flat.is_sound(params, len(self.keys))

    def features(self) -> list[Form]:
        """The variables as the trees see them: a number as it stands, and a factor by its codes."""
        codes = {key: by_level(key, levels, np.arange(len(levels))) for key, levels in self.factors.items()}
        return [codes[key] if key in codes else line(Input(key)) for key in self.keys]

    def lowered(self, updates: list[Update]) -> Form:
        """The sum of the trees, times the 0 or 1 of `by`. Any other value of that gives NaN."""
        trees = tree_sum(self.features(), updates)
        if self.by is None:
            return trees
        levels = self.factors.get(self.by, (0, 1))
        switch = by_level(self.by, levels, np.arange(len(levels)), gap=0.0 if self.takes_gaps else np.nan)
        return ProductForm((switch, trees))


def tree_sum(features: Sequence[Form], updates: list[Update]) -> TreeSum:
    """The form sum(length * tree) of flat trees whose columns are these features."""
    return TreeSum(tuple(features), tuple(_nested(tree, length) for length, tree in updates))


def _nested(tree: np.ndarray, length: float, at: int = 0) -> Branch | float:
    """The node at a position of a flat tree, with all below it, and with its leaves times `length`."""
    if tree[at] == flat.LEAF:
        return float(length * tree[at + 1])
    split = next(flat.splits(tree[at:]))
    codes = tuple(np.flatnonzero(split.left_levels).tolist()) if split.left_levels else None
    left = _nested(tree, length, at + flat.FLAGS + len(split.left_levels))
    right = _nested(tree, length, int(tree[at + flat.RIGHT]))
    return Branch(split.column, float(split.threshold), codes, left, right)


@dataclass(eq=False)
class _TreeFitter(Fitter):
    tree: Tree
    design: TreeDesign
    w: np.ndarray
    root: SortedColumns

    def fit(self, u: np.ndarray, wu: np.ndarray) -> tuple[float, np.ndarray]:
        if not len(self.root.rows):
            return 0.0, np.array([flat.LEAF, 0.0])
        rule = ConditionalInference(u, self.w, self.tree.unordered, self.tree.controls)
        params = grow(self.root, rule, self.tree.controls.max_depth)
        gain_of_mean = (self.w @ u) ** 2 / self.w.sum()
        return gain_of_mean + sum(split.gain for split in flat.splits(params)), params


def btree(
    *variables: Variable,
    by: Variable | None = None,
    max_depth: object = None,
    tree_controls: object = None,
    nmax: object = np.inf,
) -> Tree:
    """Build the learner of a btree() term."""
    if isinstance(tree_controls, Mapping):
        known = keyword_names(ctree_control)
        entries = {
            checks.choice("An entry of tree_controls", python_name(name), known): value
            for name, value in tree_controls.items()
        }
        tree_controls = ctree_control(**entries)
    if not isinstance(tree_controls, TreeControls | None):
        raise ValueError("tree_controls must come from ctree_control(). For the depth alone, write max_depth = 2.")
    if nmax != np.inf:
        raise ValueError("nmax is not supported: a tree considers every value, and is fast without bins. Leave it out.")
    controls = tree_controls or TreeControls()
    if max_depth is not None:
        controls = replace(controls, max_depth=checks.whole("max_depth", max_depth, 1))
    factors = {}
    for key, value in variables if by is None else (*variables, by):
        if not isinstance(value, Factor):
            as_vector(value, f"In a tree, {key!r}")
            continue
        factors[key] = value.levels
        if complaint := text_complaint(value, key):
            warn(f"btree() takes {key!r} as a factor. {complaint}")
    keys = tuple(variable.key for variable in variables)
    unordered = np.array([_unordered_levels(variable) for variable in variables], np.int64)
    return Tree(keys, factors, unordered, None if by is None else by.key, controls)


def _unordered_levels(variable: Variable) -> int:
    value = variable.value
    return len(value.levels) if isinstance(value, Factor) and not value.ordered else 0
