"""Splines, lines and small factors, searched in one compiled call, beside any other learners."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..compiled import aligned
from ..learners.learner import Fitter
from ..linalg.design import Design
from ..linalg.pieces import Cubic, as_cubic, dense
from .search import Choice, OneByOne
from .set_kernels import SLACK, TIE
from .spline_kernels import BLOCK, MOST_ROWS, best_spline, sort_by_cell
from .stacks import Stack

_MOST_VALUES = 3e7  # rows times learners, since they are copied
_MOST_CELLS, _WIDEST = 64, 64  # all are padded to the largest


class SplineRows(NamedTuple):
    """The rows of the learners that are one cubic piece, sorted by cell. All folds share them."""

    positions: list[int]
    sorted_rows: tuple[np.ndarray, np.ndarray, np.ndarray]  # what `sort_by_cell` gives, for each
    expands: list[np.ndarray]

    @classmethod
    def of(cls, designs: dict[int, Design]) -> "SplineRows | None":
        """The sorted rows of those designs that qualify, or None if none does or the rows are too many."""
        n = max(map(len, designs.values()), default=0)
        if n > MOST_ROWS or n * len(designs) > _MOST_VALUES:
            return None
        pieces: dict[int, Cubic] = {}
        for j, design in designs.items():
            first, *rest = design.pieces
            if not rest and first.cells <= _MOST_CELLS and design.width <= _WIDEST and (cubic := as_cubic(first)):
                pieces[j] = cubic
        if not pieces:
            return None
        ends = np.zeros((len(pieces), -(-n // BLOCK), max(piece.cells for piece in pieces.values())), np.intp)
        shape = len(pieces), (n + 3 * ends[0].size + 3) // 4 * 4
        sorted_rows = np.empty(shape, np.uint16), aligned(shape), ends
        for piece, *own in zip(pieces.values(), *sorted_rows, strict=True):
            sort_by_cell(piece.cell, piece.t, *own)
        return cls(list(pieces), sorted_rows, [dense(piece.expand) for piece in pieces.values()])


class SplineSearch(OneByOne):
    """A solver that searches the learners of a `SplineRows` in one compiled call, and the others one by one.

    The compiled search serves a gradient of one row. The rows are sorted when they are first needed, which on the
    squared error they never are.
    """

    def __init__(
        self,
        fitters: Sequence[Fitter],
        w: np.ndarray,
        stack: Stack | None,
        spline_rows: Callable[[], SplineRows | None],
    ) -> None:
        super().__init__(fitters, w, stack)
        self._spline_rows = spline_rows

    def best(self, u: np.ndarray) -> Choice:
        if len(u) > 1 or (prepared := self._prepared) is None:
            return super().best(u)
        k, gain = best_spline(
            *prepared.spline_rows.sorted_rows, prepared.forms, self.w, TIE, SLACK, u[0], *prepared.state
        )
        j, expand = prepared.spline_rows.positions[k], prepared.spline_rows.expands[k]
        if prepared.others and (rival := prepared.rest.best_above(u, gain)):
            place, lead, params = rival
            if lead > gain * (1 + TIE) or prepared.others[place] < j:
                return prepared.others[place], params
        return j, [self.linear[j].from_scores(prepared.state[2][k, : len(expand)] @ expand)[1]]

    @cached_property
    def _prepared(self) -> "_PreparedSplines | None":
        if (spline_rows := self._spline_rows()) is None:
            return None
        count = len(spline_rows.positions)
        forms = np.zeros((count, *np.max([expand.shape[::-1] for expand in spline_rows.expands], axis=0)))
        for form, j, expand in zip(forms, spline_rows.positions, spline_rows.expands, strict=True):
            root = self.linear[j].smoother.root
            form[: expand.shape[1], : len(expand)] = (expand * root).T if root.ndim == 1 else root @ expand.T
        others = sorted(set(range(len(self.fitters))).difference(spline_rows.positions))
        state = np.zeros((3, len(self.w) + 1)), np.zeros((3, max(count, 2))), np.zeros((count, forms.shape[2]))
        return _PreparedSplines(
            spline_rows, forms, state, others, OneByOne([self.fitters[j] for j in others], self.w, None)
        )


class _PreparedSplines(NamedTuple):
    """The arguments of `best_spline` under given weights, and a solver for the other learners."""

    spline_rows: SplineRows
    forms: np.ndarray
    state: tuple[np.ndarray, ...]
    others: list[int]
    rest: OneByOne
