"""A random sample of the rows of all partitions, drawn for one worker. It has every level and every extreme value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype, is_string_dtype, is_timedelta64_dtype

from ..data.source import Source
from ..data.values import Factor, as_factor
from .cluster import Cluster
from .describing import stacked
from .reading import TRUTHS
from .shard import FEW_GROUPS, Folding, folds_of

_PARTS = 10  # of which one is held out
_FEW_VALUES = 256  # of a number, each of which is then represented


@dataclass(frozen=True, eq=False)
class Draw:
    """The rule that picks the rows of the sample, and those that are held out. Its index gives each row's place."""

    most: int  # rows in the sample. If the frame has no more, the sample is the whole frame
    needed: tuple[str, ...]  # the columns in which a gap costs the row
    weights: str | None
    labels: frozenset[str]  # the columns whose numbers are levels
    folding: Folding
    sizes: tuple[int, ...] = ()  # of the partitions
    usable: int = 0  # rows
    weightless: int = 0  # rows

    def counted(self, cluster: Cluster) -> "Draw":
        """The rule for these partitions, from one pass that counts their rows and groups."""
        sizes, usable, weightless, groups = zip(*cluster.each(_counts, self), strict=True)
        folding, labels = replace(self.folding, count=_PARTS), sorted(set().union(*groups))
        if 0 < len(labels) <= FEW_GROUPS:
            dealt = np.random.default_rng(folding.seed).permutation(labels).tolist()
            folding = replace(folding, count=min(_PARTS, len(dealt)), labels=tuple(dealt))
        return replace(self, folding=folding, sizes=sizes, usable=sum(usable), weightless=sum(weightless))

    @property
    def takes_all(self) -> bool:
        """Whether the sample has every row that can be used."""
        return self.usable <= self.most

    @property
    def is_whole_frame(self) -> bool:
        return sum(self.sizes) <= self.most

    @property
    def firsts(self) -> list[int]:
        """The place of each partition's first row."""
        return np.cumsum([0, *self.sizes[:-1]]).tolist()  # type: ignore[no-any-return]

    def usable_rows(self, frame: pd.DataFrame, first: int) -> pd.DataFrame:
        """The rows that have a response and weight, with their places as the index."""
        keep = frame[list(self.needed)].notna().all(axis=1).to_numpy()
        if self.weights is not None:
            keep = keep & frame[self.weights].ne(0).to_numpy(bool, na_value=False)
        frame = frame.set_axis(np.arange(first, first + len(frame)))
        return frame if keep.all() else frame[keep]

    def is_held_out(self, rows: pd.DataFrame) -> np.ndarray:
        groups = {} if self.folding.column is None else {self.folding.column: self.groups(rows)}
        return folds_of(self.folding, groups, rows.index.to_numpy()) == 0  # type: ignore[no-any-return]

    def groups(self, rows: pd.DataFrame) -> Factor:
        name = str(self.folding.column)
        source = Source(rows[[name]])
        source.labels, source.knows_all_labels = {name}, True
        return as_factor(source.read([name]).columns[name])


def drawn(frame: pd.DataFrame, draw: Draw, first: int) -> pd.DataFrame:
    """One partition's part of the sample."""
    if draw.is_whole_frame:
        return frame.set_axis(np.arange(first, first + len(frame)))
    return _thinned(draw.usable_rows(frame, first), draw)


def joined(parts: Sequence[pd.DataFrame], draw: Draw) -> pd.DataFrame:
    """Several parts of the sample as one."""
    return _thinned(stacked(parts).set_axis(np.concatenate([part.index for part in parts])), draw)


def with_logicals(sample: pd.DataFrame) -> pd.DataFrame:
    """The sample with its logical columns as such. Dask turns one with gaps into text."""
    texts = (name for name, dtype in sample.dtypes.items() if is_string_dtype(dtype))
    restored = sample.copy(deep=False)
    for name in texts:
        if sample[name].dropna().isin(list(TRUTHS)).all():
            restored[name] = sample[name].astype(str).map(TRUTHS).astype("boolean")
    return restored


def _counts(frame: pd.DataFrame, draw: Draw) -> tuple[int, int, int, set[str]]:
    """The numbers of all rows, of usable ones and of those that lack only weight; and some labels of groups."""
    rows = draw.usable_rows(frame, 0)
    complete = frame[list(draw.needed)].notna().all(axis=1).sum()
    groups = draw.groups(rows).trimmed().labels[: FEW_GROUPS + 1] if draw.folding.column and len(rows) else ()
    return len(frame), len(rows), int(complete) - len(rows), set(groups)


def _thinned(rows: pd.DataFrame, draw: Draw) -> pd.DataFrame:
    """The rows that chance picks, and others where those lack a level, an extreme value or a gap."""
    if draw.takes_all or not len(rows):
        return rows
    hashes = pd.util.hash_array(rows.index.to_numpy(np.uint64) + np.uint64(draw.folding.seed))
    lots = hashes / 2.0**64 + draw.is_held_out(rows)  # a held-out row is taken only if no other will do
    order = np.argsort(lots)
    keep = lots[order] < draw.most / draw.usable
    for name, column in rows.items():
        keep[_representatives(column.iloc[order], name in draw.labels, draw.most // 2)] = True
    return rows.iloc[np.sort(order[keep])]


def _representatives(column: pd.Series, is_label: bool, most_levels: int) -> np.ndarray:
    """The positions of the first gap, of the extremes, and of the first row with each value unless those are many."""
    gaps = column.isna().to_numpy()
    is_amount = any(test(column.dtype) for test in (is_numeric_dtype, is_datetime64_any_dtype, is_timedelta64_dtype))
    picks = [gaps.argmax(), *((column.argmin(), column.argmax()) if is_amount and not gaps.all() else ())]
    most = _FEW_VALUES if is_amount and not is_label else most_levels
    if column.iloc[: 2 * most].nunique() <= most and len(firsts := np.flatnonzero(~column.duplicated())) <= most:
        return np.r_[picks, firsts]
    return np.array(picks)
