"""A sparse matrix as named columns, of which only those that are read become dense."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from ..errors import DataError


class SparseColumns(Mapping[str, np.ndarray]):
    """A mapping from names to the columns of a sparse matrix, each of which is made dense when it is read."""

    def __init__(self, names: Sequence[str], matrix: sparse.csr_array) -> None:
        self.names = tuple(names)
        self.matrix = matrix  # a column is a row here

    @classmethod
    def of(cls, names: Sequence[str], given: sparse.sparray | sparse.spmatrix) -> "SparseColumns":
        """Check the user's sparse matrix, which has a row for each observation, and copy it."""
        if given.dtype.kind not in "biuf":
            raise DataError(f"X must hold real numbers, not {given.dtype}.")
        matrix = sparse.csr_array(given.T, dtype=float, copy=True)
        matrix.sum_duplicates()
        if faults := np.count_nonzero(~np.isfinite(matrix.data)):
            raise DataError(
                f"The sparse X is missing or infinite in {faults} values. Correct them, or drop their rows."
            )
        return cls(names, matrix)

    def __getitem__(self, name: str) -> np.ndarray:
        row = self._positions[name]
        stored = slice(self.matrix.indptr[row], self.matrix.indptr[row + 1])
        column = np.zeros(self.matrix.shape[1])
        column[self.matrix.indices[stored]] = self.matrix.data[stored]
        return column

    def take(self, names: Sequence[str | None]) -> sparse.csr_array:
        """The named columns, as the rows of a sparse matrix. None stands for a column of ones."""
        whole = sparse.csr_array(sparse.vstack([self.matrix, sparse.csr_array(np.ones((1, self.matrix.shape[1])))]))
        return whole[[-1 if name is None else self._positions[name] for name in names]]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}
