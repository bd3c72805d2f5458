"""The first passes: what the transforms learn, and a few rows that have every extreme value and every level.

Knots and codings depend on nothing else, so the ordinary code builds the learners from those rows.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.convert import read_text
from ..data.cycles import MOST_POINTS
from ..data.source import Source
from ..data.times import kind_of
from ..data.values import Factor, as_factor, as_vector, checked_weights, is_missing
from ..errors import DataError
from ..formula.evaluate import Evaluator
from ..formula.functions import parts_of
from ..formula.tree import Binary, Call, Constant, Name, Node
from .cluster import Cluster
from .reading import TRUTHS, Reader, Weighting

# For each transform, the two numbers that teach it the same as all rows do.
MOMENTS = {"scale": 1, "sd": 1, "var": 1, "center": 1, "mean": 1, "np.mean": 1, "standardize": 0}  # with this ddof
EXTREMES = ("min", "max", "range", "np.min", "np.max", "cut")
RANKS = ("as.numeric", "as.integer")
_ORDERED = ("ordered", "as.ordered")
_FEW_VALUES, _MOST_LEVELS = 64, 100_000


@dataclass(frozen=True, eq=False)
class ColumnTotals:
    """Counts and sums of the columns, with a few rows that represent them all.

    All but `sizes`, `with_response` and `gaps` are of the complete rows.
    """

    representative_rows: pd.DataFrame  # a few rows that have every extreme value and every level
    sizes: list[int]  # of the partitions
    with_response: int
    used: int
    positive: Counter[str]  # for each column of weights, the number of positive ones
    weight_sums: Counter[str]  # and their sum
    mass: float  # the sum of the training weights
    gaps: Counter[str]
    sums: Counter[str]  # of the numeric columns, under the training weights
    tallies: dict[str, Counter[str]]  # the weight of each label, for the columns with few values

    def in_proportion(self, name: str, factor: Factor) -> Factor:
        """A column of the representative rows, with each level about as common as it is in all rows."""
        shares = np.array([self.tallies[name][text] for text in factor.labels]) / self.mass
        counts = np.rint(shares * min(self.used, _MOST_LEVELS)).astype(int).clip(1)
        return replace(factor, codes=np.repeat(np.arange(len(counts)), counts))


def labels_and_logicals(names: Sequence[str], cluster: Cluster) -> tuple[set[str], set[str]]:
    """Which of these columns of text hold labels, and which hold logical values.

    A column holds labels unless it reads as one other kind, such as numbers or dates, in every partition.
    """
    parts = cluster.each(_kinds, names) if names else []
    kinds = {name: {part[name] for part in parts if name in part} for name in names}
    labels = {name for name, found in kinds.items() if len(found) != 1 or "label" in found}
    return labels, {name for name, found in kinds.items() if found == {"logical"}}


def ranking_calls(nodes: Collection[Node]) -> list[Call]:
    """The calls whose values depend on a level's place among all levels, such as `as.numeric(g)`."""
    operations = [part for node in nodes for part in node.walk() if isinstance(part, Binary)]
    calls = [*calls_of(_ORDERED, operations), *calls_of(RANKS, nodes)]
    return [call for call in calls if call.args and isinstance(call.args[0], Call | Name)]


def ranked_by(reader: Reader, weighting: Weighting, cluster: Cluster) -> dict[str, object]:
    """What the `ranking_calls` learn: the levels of all partitions."""
    if not (calls := ranking_calls(reader.expressions.values())):
        return {}
    others = {key: node for key, node in reader.expressions.items() if not ranking_calls([node])}
    reader = replace(reader, expressions=others | {str(call.args[0]): call.args[0] for call in calls})
    rows = column_totals(reader, (), weighting, cluster).representative_rows
    table = reader.complete(rows)[0]
    table = reader.complete(rows[weighting.on_rows(table.columns, table.n)[0] > 0])[0] if table.n else table
    evaluator = Evaluator(table.columns, dict(reader.learned), {}, reader.env)
    for call in calls if table.n else ():
        evaluator(call)
    return {key: evaluator.learned[key] for key in map(str, calls) if key in evaluator.learned}


def calls_of(functions: Collection[str], nodes: Iterable[Node]) -> list[Call]:
    """The distinct calls of these functions anywhere in the expressions."""
    calls = (part for node in nodes for part in node.walk() if isinstance(part, Call))
    return list({str(call): call for call in calls if call.function in functions}.values())


def learned_by(calls: Sequence[Call], reader: Reader, weighting: Weighting, cluster: Cluster) -> dict[str, object]:
    """What transforms such as `scale` and `cut` learn from all rows, found from each partition's moments and range."""
    if not calls:
        return {}
    arguments = {str(call.args[0]): call.args[0] for call in calls}
    cuts = [call for call in calls if call.function == "cut"]  # those with given breaks may leave rows out
    dropping: dict[str, Node] = {
        str(call): call
        for call in cuts
        if not isinstance(call.kwargs.get("breaks") or call.args[1:2] and call.args[1], Constant)
    }
    learning = {str(call) for call in calls} - dropping.keys()
    dropping |= {  # as may factor(levels =) and NA
        key: node
        for key, node in reader.expressions.items()
        if not (ranking_calls([node]) or any(isinstance(part, Call) and str(part) in learning for part in node.walk()))
    }
    reader = replace(reader, expressions=arguments | dropping)
    found = [each for each in cluster.each(_moments, reader, list(arguments), weighting) if each]
    learned: dict[str, object] = {}
    for call in calls if found else ():
        n, mass, means, squares, low, high = np.array([moments[str(call.args[0])] for moments in found]).T
        mean, ddof = mass @ means / mass.sum(), MOMENTS.get(call.function)
        pair = np.array([low.min(), high.max()])
        if ddof is not None:
            variance = (squares.sum() + mass @ (means - mean) ** 2) / mass.sum() * n.sum() / (n.sum() - ddof)
            pair = mean + np.array([-1, 1]) * np.sqrt(variance * (2 - ddof) / 2)
        stand_in, own = replace(call, args=(Name(call.place, "\0", "pair"), *call.args[1:])), {}  # type: ignore[var-annotated]
        Evaluator({"\0": pair}, own, {}, reader.env)(stand_in)
        learned[str(call)] = own[str(stand_in)]
    return learned


def column_totals(reader: Reader, labels: Collection[str], weighting: Weighting, cluster: Cluster) -> ColumnTotals:
    """The `ColumnTotals` of all partitions, from one pass.

    `labels` are the numeric columns of which every value is needed.
    """
    parts = cluster.each(_partition_totals, reader, labels, weighting)
    tallies: dict[str, Counter[str]] = {name: Counter() for name in reader.columns}
    for part in parts:
        for name, tally in part.tallies.items():
            tallies[name].update(tally)
    positive, weight_sums, gaps, sums = (Counter[str]() for _ in range(4))
    for part in parts:
        positive.update(part.positive)
        weight_sums.update(part.weight_sums)
        gaps.update(part.gaps)
        sums.update(part.sums)
    rows = stacked([part.representative_rows for part in parts])
    if len(rows):  # twice, or text would seem to differ in every row
        rows = _partition_totals(rows, reader, labels, weighting).representative_rows
        rows = pd.concat([rows, rows], ignore_index=True)
    used, mass = sum(part.used for part in parts), sum(part.mass for part in parts)
    sizes, with_response = [part.sizes[0] for part in parts], sum(part.with_response for part in parts)
    return ColumnTotals(rows, sizes, with_response, used, positive, weight_sums, mass, gaps, sums, tallies)


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The frames as one. Each may have its own categories, and one without rows may have the wrong types."""
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    for name in filled[0].select_dtypes("category"):
        dtypes = [frame[name].dtype for frame in frames if isinstance(frame[name].dtype, pd.CategoricalDtype)]
        dtype = pd.CategoricalDtype(_merged([each.categories for each in dtypes]), filled[0][name].cat.ordered)
        filled = [frame.assign(**{name: frame[name].astype(object).astype(dtype)}) for frame in filled]
    return pd.concat(filled, ignore_index=True)


def _merged(categories: Sequence[pd.Index]) -> pd.Index:
    """The union of the partitions' categories, in their original order as far as that can be told."""
    longest = max(categories, key=len)
    union = longest.append([each for each in categories if len(each) and not each.equals(longest)]).unique()
    were_sorted = len(union) > len(longest) and all(each.is_monotonic_increasing for each in categories)
    return pd.Categorical(union).categories if were_sorted else union


def _kinds(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    """The kind of value in each column of text that holds more than missing values and their markers."""
    table, kinds = Source(frame).read(names, verbatim=True), {}
    for name, given in table.columns.items():
        value, time_type = read_text(given, name)
        if not (isinstance(value, Factor) and value.from_text):
            if not is_missing(value).all():
                kinds[name] = kind_of(time_type or table.time_types.get(name))
        elif TRUTHS.keys() >= set(value.levels):
            kinds[name] = "logical"
        elif not is_missing(read_text(given, name, surely=True)[0]).all():
            kinds[name] = "label"
    return kinds


def _moments(
    frame: pd.DataFrame, reader: Reader, keys: Collection[str], weighting: Weighting
) -> dict[str, tuple[float, ...]]:
    """For each key: the count, weight, mean, centred squares, minimum and maximum over the rows of positive weight."""
    table, _, values, _ = reader.complete(frame)
    if not table.n or not (used := (w := weighting.on_rows(table.columns, table.n)[0]) > 0).any():
        return {}
    w, moments = w[used], dict[str, tuple[float, ...]]()
    for key in keys:
        x = as_vector(values[key], key)[used]
        mean = np.average(x, weights=w)
        moments[key] = len(x), w.sum(), mean, w @ (x - mean) ** 2, x.min(), x.max()
    return moments


def _partition_totals(
    frame: pd.DataFrame, reader: Reader, labels: Collection[str], weighting: Weighting
) -> ColumnTotals:
    """The `ColumnTotals` of one partition."""
    reader.refuse_functions_of_other_rows(frame)
    table, rows, values, gaps = reader.complete(frame)
    with_response = reader.count_responses(frame) if gaps else table.n
    positive, weight_sums, sums = (Counter[str]() for _ in range(3))
    if not table.n:
        return ColumnTotals(
            frame.iloc[:0].copy(), [len(frame)], with_response, 0, positive, weight_sums, 0.0, Counter(gaps), sums, {}
        )
    variables: Mapping[str, Any] = {**table.columns, **values}
    for name in weighting.columns:
        given = checked_weights(name, np.r_[1, as_vector(table.columns[name], name)])[1:]
        positive[name], weight_sums[name] = int(np.count_nonzero(given)), given.sum()
    w = weighting.on_rows(table.columns, table.n)[0]
    picks = [
        some[pick]
        for some in (np.flatnonzero(w), np.flatnonzero(w == 0))  # the second may not hide the extremes of the first
        if len(some)
        for key, value in variables.items()
        for part in parts_of(value)
        for pick in _representatives(
            part if len(some) == table.n else part[some], key, key in labels, key in reader.cyclic
        )
    ]
    tallies = {}
    for name, value in table.columns.items():
        if not isinstance(value, Factor):
            sums[name] = w @ value
        if isinstance(value, Factor) or len(np.unique(value[: 20 * _FEW_VALUES])) < _FEW_VALUES:
            factor = as_factor(value)
            weights = np.bincount(factor.codes, w).tolist()
            tallies[name] = Counter(dict(zip(factor.labels[:_MOST_LEVELS], weights, strict=False)))
    representative_rows = frame.iloc[rows[np.unique(np.concatenate(picks))]].copy()
    return ColumnTotals(
        representative_rows,
        [len(frame)],
        with_response,
        table.n,
        positive,
        weight_sums,
        w.sum(),
        Counter(gaps),
        sums,
        tallies,
    )


def _representatives(value: np.ndarray | Factor, key: str, is_label: bool, is_cyclic: bool) -> Iterator[np.ndarray]:
    """The positions of a row with each level; or with the extremes, and with each value if there are few."""
    if isinstance(value, Factor) or is_label:
        firsts = pd.Series(as_factor(value).codes).drop_duplicates().index.to_numpy()
        if len(firsts) > _MOST_LEVELS:
            raise DataError(
                f"{key!r} has over {_MOST_LEVELS:,} levels, too many on partitions. Merge some, or leave it out."
            )
        yield firsts
        return
    for x in value.reshape(len(value), -1).T:
        yield np.array([x.argmin(), x.argmax()])
        if is_cyclic:
            yield pd.Series(x).drop_duplicates().index.to_numpy()[: MOST_POINTS + 1]
        head = pd.Series(x[: 20 * _FEW_VALUES]).drop_duplicates()
        few = len(head) < _FEW_VALUES
        yield (pd.Series(x).drop_duplicates() if few else head).index.to_numpy()[: _FEW_VALUES if few else 12]
