"""Names for the types of arguments that many public functions share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Frame(Protocol):
    """A data frame of another library than pandas."""

    @property
    def columns(self) -> Sequence[str]: ...


@runtime_checkable
class Splitter(Protocol):
    """An object that splits rows into folds, as scikit-learn's cross-validators do."""

    def split(
        self, X: np.ndarray, y: np.ndarray | None, groups: np.ndarray | None = None
    ) -> Iterable[tuple[np.ndarray, np.ndarray]]: ...


Data: TypeAlias = pd.DataFrame | Frame | Mapping[str, ArrayLike]
PerRow: TypeAlias = str | ArrayLike  # a column's name, or a value for each row
Offsets: TypeAlias = PerRow | Mapping[str, PerRow]  # by parameter, in a distributional model
Counts: TypeAlias = int | Mapping[str, int]  # of steps; by parameter, in a cyclic model
Env: TypeAlias = Mapping[str, object]
Seed: TypeAlias = int | np.random.Generator | None
GivenFolds: TypeAlias = int | str | ArrayLike | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
Which: TypeAlias = int | str | Iterable[int | str]  # terms by position or name, or variables by name
Reference: TypeAlias = bool | Mapping[str, object] | None  # by variable; True for medians and first levels
OneAxes: TypeAlias = "Axes | None"
SomeAxes: TypeAlias = "Axes | Sequence[Axes] | None"
