"""The columns of all refitted terms side by side, without those that others already span."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.source import Table
from ..engines.likelihood.scoring import Point
from ..errors import DataError, listing, warn
from ..inspection.coefficients import design_at
from ..inspection.grids import Grid
from ..linalg.design import Design
from ..model.description import Description
from ..model.model import Model
from ..solvers.stacks import DesignStack, Stack, starts_of
from .parts import TermColumns, centre_of, is_random, least_width, moves_only_gaps, part_of

_DENSE_CELLS, _SPANNED, WIDEST = 2_000_000, 1e-10, 3000


class Mixing(NamedTuple):
    """Some random effects of one factor, whose coefficients in each level are `matrix` times those of the design."""

    terms: tuple[int, ...]
    matrix: np.ndarray


class JointDesign:
    """The design matrix of the refit: any intercept, the lines and factors, and then the other terms.

    Lines are centred and scaled. `spans` has the columns of each term.
    """

    def __init__(
        self, parts: Sequence[TermColumns], w: np.ndarray, has_intercept: bool, mixings: Sequence[Mixing] = ()
    ) -> None:
        self.parts, self.w, self.mixings = sorted(parts, key=_precedence), w, mixings
        self.has_intercept, self._parts = has_intercept, {part.term: part for part in parts}
        starts = starts_of([has_intercept, *(part.width for part in self.parts)])
        self.spans = {
            part.term: np.arange(a, b) for part, a, b in zip(self.parts, starts[1:], starts[2:], strict=False)
        }
        self.width = int(starts[-1])
        require_width(self.width)
        lines = [part.design.matrix() @ part.matrix for part in self.parts if part.names is not None]
        x = np.hstack([np.empty((len(w), 0)), *lines])
        means = np.average(x, 0, w)
        x -= means
        x[:, np.ptp(x[w > 0], axis=0) == 0] = 0
        spreads = np.sqrt(np.average(x**2, 0, w))
        self.lines = np.arange(x.shape[1]) + has_intercept
        self.centre = np.zeros(self.width)
        self.centre[self.lines] = means
        self.scale = np.ones(self.width)  # a coefficient over this is in the units of its part
        self.scale[self.lines] = np.where(spreads > 0, spreads, 1)
        x = np.hstack([np.ones((len(w), int(has_intercept))), x / self.scale[self.lines]])
        self.designs = [Design.of_matrix(x)] * bool(x.size)
        self.designs += [self._columns_of(part) for part in self.parts if part.names is None and part.width]
        self.stack: Stack = DesignStack(self.designs)
        if len(w) * self.width <= _DENSE_CELLS and self.designs:
            self.stack = DesignStack(self.designs).dense()

    @cached_property
    def penalised(self) -> dict[int, np.ndarray]:
        """The columns that share a smoothing parameter, by term."""
        return {part.term: self.spans[part.term][part.fixed :] for part in self.parts if part.fixed < part.width}

    def part(self, j: int) -> TermColumns:
        """The columns of the term at position j."""
        return self._parts[j]

    def mixed(self, mixings: Sequence[Mixing]) -> "JointDesign":
        """The design in which some random effects are mixed. The levels of each then are its columns."""
        terms = {j for mixing in mixings for j in mixing.terms}
        parts = [replace(part, matrix=np.eye(part.width)) if part.term in terms else part for part in self.parts]
        return JointDesign(parts, self.w, self.has_intercept, mixings) if mixings else self

    def loadings(self, j: int) -> tuple[np.ndarray, np.ndarray]:
        """Some columns, and the matrix from their coefficients to those of the learner at position j."""
        matrix = self.part(j).matrix / self.scale[self.spans[j]]
        for terms, mixing in self.mixings:
            if j in terms:
                return np.concatenate([self.spans[k] for k in terms]), np.kron(mixing[terms.index(j)], matrix)
        return self.spans[j], matrix

    def random(self, description: Description) -> list[np.ndarray]:
        """The columns of each random effect."""
        return [span for j, span in self.penalised.items() if is_random(description, j)]

    def contrasts(self, description: Description, terms: Sequence[int], grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """A matrix and some columns, such that the matrix times their coefficients is the terms' summed effect."""
        blocks, columns = [np.empty((grid.table.n, 0))], [np.empty(0, int)]
        for j in terms:
            x = design_at(description, j, grid.table)
            if grid.against is None:
                x -= centre_of(description, self.part(j), self.w)
            else:
                x -= design_at(description, j, grid.against)
            own, matrix = self.loadings(j)
            blocks.append(x @ matrix)
            columns.append(own)
        return np.hstack(blocks), np.concatenate(columns)

    def blocks_at(self, description: Description, table: Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The design matrix on other rows, as a sum of blocks. Each comes after the positions of its columns."""
        if self.has_intercept:
            yield np.zeros(1, int), np.ones((table.n, 1))
        for j in self.spans:
            own, matrix = self.loadings(j)
            yield own, design_at(description, j, table) @ matrix - self.centre[own] / self.scale[own]

    def times(self, coef: np.ndarray) -> np.ndarray:
        """The design matrix times these coefficients."""
        out = np.zeros(len(self.w))
        for k in range(len(self.designs)):
            self.stack.add_fit(k, coef[self.stack.span(k)], out)
        return out

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The dense design matrix, a block of rows at a time."""
        size = max(1, _DENSE_CELLS // self.width)
        for first in range(0, len(self.w), size):
            rows = slice(first, first + size)
            yield rows, np.hstack([design[rows].matrix() for design in self.designs])

    def identified(self, point: Point, model: Model, asked: Collection[int]) -> "JointDesign":
        """The design without the unpenalised columns that earlier ones span.

        It is an error if an asked term is collinear with the terms of other variables, by more than the gaps that they
        share.
        """
        description, table = model.description, model.needs_rows("infer").rows.table
        owners = {column: part for part in self.parts for column in self.spans[part.term][: part.fixed].tolist()}
        fixed = JointDesign(
            [part.keeping(np.arange(part.width) < part.fixed) for part in self.parts], self.w, self.has_intercept
        )
        columns, kept = [0] * self.has_intercept + list(owners), np.ones(self.width, bool)
        information, sizes = fixed._scaled_information(point)
        spanned, overlapping, shared_gaps = defaultdict(list), set(), set()
        for k, vanishing in _dependent(information):
            part, kept[columns[k]] = owners[columns[k]], False
            partners = np.flatnonzero(np.abs(vanishing) > 1e-4)
            others = {owners[columns[i]].term for i in partners if columns[i] in owners} - {part.term}
            spanned[part.term].append((vanishing / sizes)[fixed.spans[part.term]])
            if others and part.names is None:
                overlapping.add(part.term)
            own = set(description.columns(part.term))
            unrelated = [j for j in sorted(others) if own.isdisjoint(description.columns(j))]
            involved = [j for j in [part.term, *unrelated] if unrelated and j in asked]
            coef = vanishing / sizes / fixed.scale
            if involved and all(
                moves_only_gaps(description, self.part(j), coef[fixed.spans[j]], table, self.w) for j in involved
            ):
                shared_gaps.add(part.term)
            elif involved:
                raise DataError(
                    f"{description.names[part.term]} is collinear with "
                    f"{listing(description.names[j] for j in unrelated)}, so their effects cannot be told apart. "
                    "Leave one out of the model."
                )
        parts = [
            part.beside(np.array(spanned[part.term]), self.w)
            if part.term in overlapping
            else part.keeping(kept[self.spans[part.term]])
            for part in self.parts
        ]
        names = {name for part in parts for name in part.names or ()}
        if lost := [
            name
            for part in self.parts
            if part.term in asked and part.term not in shared_gaps
            for name in part.names or ()
            if name not in names
        ]:
            warn(f"{listing(lost)} has no estimate: it is constant, or collinear with other columns of its variables.")
        return JointDesign(parts, self.w, self.has_intercept)

    def _columns_of(self, part: TermColumns) -> Design:
        for terms, mixing in self.mixings:
            if part.term in terms:
                shares = zip(map(self.part, terms), mixing[:, terms.index(part.term)], strict=True)
                designs = (own.design.transformed(share * own.matrix) for own, share in shares if share)
                return Design(tuple(piece for design in designs for piece in design.pieces))
        return part.design.transformed(part.matrix)

    def _scaled_information(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        if not self.width:
            return np.empty((0, 0)), np.empty(0)
        sizes = np.sqrt(self.stack.gram(point.curvature).diagonal()).clip(np.finfo(float).tiny ** 0.25)
        return point.joint_information(self.stack) / sizes / sizes[:, None], sizes


def require_width(width: int) -> None:
    """Refuse a refit with more coefficients than the limit."""
    if width > WIDEST:
        raise DataError(
            f"The refit would have {width:,} coefficients, over its limit of {WIDEST:,}. Use fewer knots, or "
            "groups= in place of a large random effect."
        )


def parts_of(model: Model, terms: Sequence[int], w: np.ndarray) -> list[TermColumns]:
    """The parts of these terms. Each takes the square of its width in memory, so the limit is checked first."""
    require_width(sum(least_width(model.description, j) for j in terms))
    return [part_of(model, j, model.needs_rows("infer").rows.table, w) for j in terms]


def _precedence(part: TermColumns) -> tuple[bool, bool]:
    """The key that sorts lines before curves and surfaces, so that what two terms share stays with the simpler."""
    return part.names is None, part.names is None and part.fixed > 2


def _dependent(matrix: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each column that earlier ones span, and the combination with those that is 0. This is the sweep operator."""
    left = matrix.copy()
    swept: list[int] = []
    for k in range(len(left)):
        if not left[k, k] > _SPANNED:
            vanishing = np.zeros(len(left))
            vanishing[k], vanishing[swept] = 1, -left[swept, k]
            yield k, vanishing
            continue
        row = left[k] / left[k, k]
        left -= np.outer(left[:, k], row)
        left[k] = row
        swept.append(k)
