"""The weighted mean of a form over one variable within each of its bands, as a form of the bands and the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from math import prod

import numpy as np
from scipy import sparse

from ..data.values import Values
from ..forms.axes import BinAxis, PieceAxis
from ..forms.combined import GapGuard, ProductForm, SumForm, sum_of
from ..forms.form import Form, Input
from ..forms.linear import LinearForm
from ..forms.structure import keys_of
from ..forms.tables import Lookup, PiecewisePolynomial
from ..forms.trees import Branch, TreeSum


class NotSeparable(Exception):
    """The error for a form whose mean over one variable is no form of a workable size."""


@dataclass(frozen=True, eq=False)
class BandMeans:
    """The map from f(x, z) to g(band, z) = sum_i shares[i] f(x_i, z), over the points x_i in the band.

    The last point is a gap, which is a band of its own.
    """

    axis: BinAxis
    bands: np.ndarray  # this and the next: by point
    shares: np.ndarray
    values: Values  # the variables that are made of x, at the points
    widths: Mapping[str, int] = field(default_factory=dict)  # of all variables
    are_means: bool = True  # the shares of each band add up to 1

    def of_variables(self, values: Values, widths: Mapping[str, int]) -> "BandMeans":
        """The same map, for forms that read these variables."""
        return replace(self, values=values, widths=widths)

    def of(self, form: Form) -> Form:
        """The means of a form."""
        if self._reads_only_x(form):
            return Lookup((self.axis,), self._sums(form.evaluate(self.values)))
        if not self._reads_x(form):
            return form if self.are_means else ProductForm((Lookup((self.axis,), self._sums(1.0)), form))
        match form:
            case SumForm():
                return sum_of([self.of(part) for part in form.parts])
            case ProductForm():
                return self._of_product(form)
            case Lookup() | PiecewisePolynomial():
                return self._of_table(form)
            case LinearForm():
                return self.of(self._split(form))
            case GapGuard() if self.are_means:
                inputs = dict.fromkeys(
                    Input(self.axis.key) if each.key in self.values else each for each in form.inputs
                )
                levels = {key: own for key, own in form.levels.items() if key not in self.values}
                return GapGuard(self.of(form.form), tuple(inputs), form.at_gap, levels)
            case TreeSum() if self.are_means:
                return self._of_trees(form)
        raise NotSeparable

    def _reads_x(self, form: Form) -> bool:
        return not keys_of([form]).isdisjoint(self.values)

    def _reads_only_x(self, form: Form) -> bool:
        return keys_of([form]).issubset(self.values)

    def _sums(self, values: np.ndarray | float) -> np.ndarray:
        return np.bincount(self.bands, self.shares * values)

    def _of_product(self, form: ProductForm) -> Form:
        """Factors in x alone join the shares, and those without x stay outside the sum."""
        own = [part for part in form.parts if self._reads_only_x(part)]
        others = [part for part in form.parts if part not in own and not self._reads_x(part)]
        mixed = [part for part in form.parts if part not in own and part not in others]
        if len(mixed) > 1:
            raise NotSeparable
        factor = prod(part.evaluate(self.values) for part in own)
        if not mixed:
            return ProductForm((Lookup((self.axis,), self._sums(factor)), *others))
        if not keys_of(own):
            return ProductForm((self.of(mixed[0]), *own, *others))
        return ProductForm((replace(self, shares=self.shares * factor, are_means=False).of(mixed[0]), *others))

    def _of_table(self, form: Lookup | PiecewisePolynomial) -> Form:
        """The table is linear in its entries, so the cells and powers of x are summed out."""
        pieces = [i for i, axis in enumerate(form.axes) if isinstance(axis, PieceAxis)]
        dimensions: list[int] = []
        columns, entries = np.zeros((len(self.bands), 1), int), self.shares[:, None]
        for i, axis in enumerate(form.axes):
            if axis.key not in self.values:
                continue
            dimensions.append(i)
            columns = columns * form.table.shape[i] + axis.cells(self.values)[:, None]
            if isinstance(axis, PieceAxis):
                dimensions.append(len(form.axes) + pieces.index(i))
                powers = np.arange(form.table.shape[dimensions[-1]])
                columns = (columns[:, :, None] * len(powers) + powers).reshape(len(columns), -1)
                entries = (entries[:, :, None] * axis.coordinates(self.values)[:, None, None] ** powers).reshape(
                    columns.shape
                )
        table = np.moveaxis(form.table, dimensions, range(len(dimensions)))
        size, count = prod(table.shape[: len(dimensions)]), len(self.axis.cuts) + 2
        # It is sparse so that the NaN of a cell without points stays out of the sums.
        moments = sparse.csr_array(
            (entries.ravel(), (self.bands.repeat(columns.shape[1]), columns.ravel())), (count, size)
        )
        table = (moments @ table.reshape(size, -1)).reshape(count, *table.shape[len(dimensions) :])
        axes = (self.axis, *(axis for axis in form.axes if axis.key not in self.values))
        plain = tuple(axis for axis in axes if not isinstance(axis, PieceAxis))
        return Lookup(plain, table) if len(plain) == len(axes) else PiecewisePolynomial(axes, table)

    def _split(self, form: LinearForm) -> Form:
        """A plane as the sum of its part in x and its other part."""
        widths = [self.widths[each.key] if each.column is None else 1 for each in form.inputs]
        is_own = np.repeat([each.key in self.values for each in form.inputs], widths)
        own = tuple(each for each in form.inputs if each.key in self.values)
        others = tuple(each for each in form.inputs if each.key not in self.values)
        return SumForm(
            (
                LinearForm(own, form.centres[is_own], form.slopes[is_own], form.intercept),
                LinearForm(others, form.centres[~is_own], form.slopes[~is_own]),
            )
        )

    def _of_trees(self, form: TreeSum) -> Form:
        """Trees whose splits of x are gone, and whose leaves split by band. The band's number is a feature."""
        if any(self._reads_x(feature) and not self._reads_only_x(feature) for feature in form.features):
            raise NotSeparable
        own = {i: feature.evaluate(self.values) for i, feature in enumerate(form.features) if self._reads_x(feature)}
        numbers = np.arange(len(self.axis.cuts) + 2.0)
        if any(np.isnan(x[-1]) for x in own.values()):
            numbers[-1] = np.nan
        features = tuple(Lookup((self.axis,), numbers) if i in own else f for i, f in enumerate(form.features))

        def trees(node: Branch | float, reach: np.ndarray) -> list[Branch | float]:
            """Trees that add up to the mean of what a node gives to the points that reach it."""
            if not reach.any():
                return []
            if not isinstance(node, Branch):
                return [node if reach.all() else _by_band(min(own), node * self._sums(reach))]
            if node.feature not in own:
                pairs = zip_longest(trees(node.left, reach), trees(node.right, reach), fillvalue=0.0)
                return [replace(node, left=left, right=right) for left, right in pairs]
            left = node.goes_left(own[node.feature])
            return trees(node.left, reach & left) + trees(node.right, reach & ~left)

        everywhere = np.ones(len(self.bands), bool)
        return TreeSum(features, tuple(new for tree in form.trees for new in trees(tree, everywhere)))


def _by_band(feature: int, values: np.ndarray, first: int = 0) -> Branch | float:
    """The tree that gives each band its value."""
    if (values == values[0]).all():
        return float(values[0])
    half = len(values) // 2
    left, right = _by_band(feature, values[:half], first), _by_band(feature, values[half:], first + half)
    return Branch(feature, first + half - 0.5, None, left, right)
