"""Charts as plain data: SVG paths, labels, and the values that a reader gets by pointer or keyboard."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..inspection.panel import Panel, stairs
from ..scoring.actual_expected import ratio_range
from .axes import Axis, as_floats, bar_lengths, count_text
from .rounding import number

WIDTH = 340
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 328, 8, 150  # of the area that a curve is drawn in
_BAR = 26  # the height of a histogram
_LETTER = 6.4  # about its width
_MOST_GROUPS, _MOST_LEVELS, _SURFACE_CELLS, _SHADES = 6, 16, 20, 5

EffectText = Callable[[float], str]


@dataclass
class Chart:
    """One figure of the page. It is `WIDTH` wide, and a style is a class of the style sheet."""

    title: str
    subtitle: str = ""
    height: int = 0
    paths: list[tuple[str, str]] = field(default_factory=list)  # the style, and the outline
    labels: list[tuple[str, int, int, str]] = field(default_factory=list)  # the style, x, y and the text
    points: list[tuple[int, int, str]] = field(default_factory=list)  # x, y and what is read there
    legend: list[tuple[str, str]] = field(default_factory=list)  # the style, and the text
    notes: list[str] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # all values under a header, if only some are drawn
    stride: int = 1  # the points that the keys up and down move by

    def line(self, style: str, x: Iterable[float], y: Iterable[float]) -> None:
        self.paths.append((style, "M" + " ".join(f"{a:.4g},{b:.4g}" for a, b in zip(x, y, strict=True))))

    def strokes(self, style: str, ends: Iterable[tuple[float, float, float, float]]) -> None:
        """Add straight lines, each from one x and y to another. One without length is a dot."""
        self.paths.append((style, "".join("M{:.4g},{:.4g} {:.4g},{:.4g}".format(*each) for each in ends)))

    def boxes(self, style: str, corners: Iterable[tuple[float, float, float, float]]) -> None:
        """Add rectangles, each from one x and y to another."""
        outlines = (f"M{a:.4g},{b:.4g}H{c:.4g}V{d:.4g}H{a:.4g}z" for a, b, c, d in corners if a != c and b != d)
        self.paths.append((style, "".join(outlines)))

    def label(self, style: str, x: float, y: float, text: str) -> None:
        self.labels.append((style, round(x), round(y), text))

    def point(self, x: float, y: float, text: str) -> None:
        self.points.append((round(x), round(y), text))

    def left_ticks(self, axis: Axis, right: float = _RIGHT) -> None:
        """Label a vertical axis, and rule the chart at its ticks."""
        heights = {float(axis.place(value)): text for value, text in axis.ticks().items()}
        self.strokes("grid", ((_LEFT, y, right, y) for y in heights))
        for y, text in heights.items():
            self.label("end", _LEFT - 6, y + 4, text)

    def bottom_ticks(self, axis: Axis, y: float, name: str, most: int = 7) -> None:
        """Label a horizontal axis at the height y, where the chart ends."""
        places = {float(axis.place(value)): text for value, text in axis.ticks(most).items()}
        self.strokes("axis", [(axis.start, y, axis.end, y), *((x, y, x, y + 3) for x in places)])
        widest = _LETTER * max(map(len, places.values()), default=0) + 6
        every = int(np.ceil(widest / np.diff(list(places)).min(initial=widest)))  # so that no labels collide
        for x, text in list(places.items())[::every]:
            self.label("middle", min(x, WIDTH - _LETTER / 2 * len(text)), y + 16, text)
        self.label("middle name", (axis.start + axis.end) / 2, y + 32, _cut(name, 44))
        self.height = round(y) + 38


def draw_curves(chart: Chart, panel: Panel, limits: tuple[float, float], text: EffectText) -> None:
    """Draw a curve for each group, over a histogram of the variable."""
    along, values = _axis(panel.axes[0], _LEFT, _RIGHT, panel.is_logged), as_floats(panel.axes[0])
    up = Axis.around(*limits, _BOTTOM, _TOP)
    chart.left_ticks(up)
    chart.line("zero", [_LEFT, _RIGHT], up.place(np.zeros(2)))
    for k, (group, rows) in enumerate(_groups(chart, panel).items()):
        rows = rows & np.isfinite(panel.effect)
        x, y = along.place(values[rows]), up.place(panel.effect[rows])
        if panel.steps and len(x):
            chart.line(f"curve c{k}", *stairs(x, y))
        else:
            chart.line(f"curve c{k}", x, y)
        for i in np.unique(np.linspace(0, len(x) - 1, min(len(x), 100 if panel.groups is None else 34)).astype(int)):
            chart.point(x[i], y[i], f"{group}{along.text(values[rows][i])}: {text(panel.effect[rows][i])}")
        chart.stride = len(chart.points) // (k + 1) if k else 1
    chart.bottom_ticks(along, _histogram(chart, along, panel, _BOTTOM), _name(panel.axes[0]))


def draw_levels(chart: Chart, panel: Panel, limits: tuple[float, float], text: EffectText) -> None:
    """Draw a row for each level, with its effect in each group and its number of rows."""
    levels = panel.axes[0].astype("category").cat
    names, groups = [str(name) for name in levels.categories], _groups(chart, panel)
    effects = np.full((len(groups), len(names)), np.nan)
    for own, rows in zip(effects, groups.values(), strict=True):
        own[levels.codes[rows]] = panel.effect[rows]
    counts = None
    if panel.observed is not None:
        counts = panel.observed[0].value_counts().reindex(levels.categories, fill_value=0).to_numpy()
    shown = np.arange(len(names))
    if len(names) > _MOST_LEVELS:
        shown = _some_levels(chart, effects, levels.ordered)
        columns = {"Level": names}
        for group, own in zip(groups, effects, strict=True):
            columns[group.removesuffix(", ") or "Effect"] = list(map(text, own))
        columns |= {} if counts is None else {"Rows": list(map(count_text, counts))}
        chart.table = [list(columns), *map(list, zip(*columns.values(), strict=True))]

    left = 14 + _LETTER * min(max(len(names[i]) for i in shown), 17)
    along = Axis.around(*limits, left, _RIGHT if counts is None else _RIGHT - 50)
    pitch = float(np.clip(166 / len(shown), 17, 44))
    heights, bottom = 16 + pitch * (np.arange(len(shown)) + 0.5), 16 + pitch * len(shown)
    chart.strokes("grid", ((along.start, y, along.end, y) for y in heights))
    chart.line("zero", along.place(np.zeros(2)), [12, bottom])
    for i, y in zip(shown, heights, strict=True):
        chart.label("end level", left - 8, y + 4, _cut(names[i], 17))
    for k, (group, own) in enumerate(zip(groups, effects, strict=True)):
        dots = [(i, float(along.place(own[i])), y) for i, y in zip(shown, heights, strict=True) if np.isfinite(own[i])]
        chart.strokes(f"dots c{k}", ((x, y, x, y) for _, x, y in dots))
        for i, x, y in dots:
            if len(groups) == 1:  # on the side away from 0, if there is room
                value = text(own[i]).partition(" ")[0]
                width = 9 + _LETTER * len(value)
                is_right = x + width < along.end if own[i] > 0 else x - width < along.start
                chart.label("start value" if is_right else "end value", x + (9 if is_right else -9), y + 4, value)
            chart.point(x, y, f"{group}{names[i]}: {text(own[i])}" + ("" if counts is None else _rows(counts[i])))
    if counts is not None:
        bars = zip(heights, bar_lengths(counts[shown], 44), strict=True)
        chart.boxes("count", ((along.end + 14, y - 5, along.end + 14 + length, y + 5) for y, length in bars))
        chart.label("start", along.end + 14, 12, "rows")
    chart.bottom_ticks(along, bottom, "effect", 4)


def draw_surface(chart: Chart, panel: Panel, text: EffectText) -> None:
    """Draw a map of the effect of two variables, with a histogram along each."""
    table = pd.Series(panel.effect, [as_floats(axis) for axis in panel.axes]).unstack()
    table = table.iloc[_evenly(table.shape[0], _SURFACE_CELLS), _evenly(table.shape[1], _SURFACE_CELLS)]
    right = _RIGHT if panel.observed is None else _RIGHT - _BAR
    along, up = _axis(panel.axes[0], _LEFT, right), _axis(panel.axes[1], _BOTTOM + 10, _TOP + 14)
    x, y = along.place(table.index.to_numpy()), up.place(table.columns.to_numpy())
    xs, ys = (np.r_[centres[0], (centres[1:] + centres[:-1]) / 2, centres[-1]].round() for centres in (x, y))
    effects = table.to_numpy()
    largest = np.nanmax(np.abs(effects), initial=0) or 1.0
    shades = np.round(_SHADES * effects / largest)
    for shade in np.unique(shades[np.isfinite(shades)]).astype(int):
        cells = ((xs[i], ys[j], xs[i + 1], ys[j + 1]) for i, j in np.argwhere(shades == shade))
        chart.boxes(f"cell {'above' if shade > 0 else 'below'} shade{abs(shade)}", cells)
    for j, i in np.ndindex(effects.T.shape):
        chart.point(x[i], y[j], f"{along.text(table.index[i])} and {up.text(table.columns[j])}: {text(effects[i, j])}")
    chart.stride = len(x)
    chart.legend += [("below", number(-largest)), ("neutral", "0"), ("above", f"+{number(largest)}")]
    for value, label in up.ticks().items():
        chart.label("end", _LEFT - 6, float(up.place(value)) + 4, label[-7:] if up.is_date else label)
    chart.label("start name", 0, 11, _cut(_name(panel.axes[1]), 44))
    if panel.observed is not None:
        edges, counts = up.counts(as_floats(panel.observed[1]))
        bars = zip(up.place(edges[:-1]), up.place(edges[1:]), bar_lengths(counts, _BAR), strict=True)
        chart.boxes("count", ((right + 6, low, right + 6 + length, high) for low, high, length in bars))
    chart.bottom_ticks(along, _histogram(chart, along, panel, up.start), _name(panel.axes[0]))


def draw_calibration(chart: Chart, bins: pd.DataFrame, quantity: str) -> None:
    """Draw what was observed against what was predicted, with intervals."""
    values = bins[["predicted", "lower", "upper"]].to_numpy()
    along, up = (Axis.around(values.min(), values.max(), *ends) for ends in ((_LEFT, _RIGHT), (230, 22)))
    chart.left_ticks(up)
    chart.label("start name", 0, 11, "observed")
    chart.line("zero", [along.start, along.end], [up.start, up.end])
    x, y = along.place(bins["predicted"].to_numpy()), up.place(bins["observed"].to_numpy())
    chart.strokes("interval c0", zip(x, up.place(values[:, 1]), x, up.place(values[:, 2]), strict=True))
    chart.strokes("dots c0", zip(x, y, x, y, strict=True))
    for at_x, at_y, row in zip(x, y, bins.map(number).itertuples(), strict=True):
        chart.point(at_x, at_y, f"predicted {row.predicted}, observed {row.observed} ({row.lower} to {row.upper})")
    chart.bottom_ticks(along, up.start, f"predicted {quantity}")


def draw_lift(chart: Chart, bands: pd.DataFrame) -> None:
    """Draw the actual rate with its interval, and the expected rate, in each band."""
    values = bands[["expected", "lower", "upper"]].to_numpy()
    along, up = Axis(0.5, bands.index.max() + 0.5, _LEFT, _RIGHT), Axis.around(values.min(), values.max(), 186, 22)
    chart.left_ticks(up)
    chart.label("start name", 0, 11, "rate")
    x, y = along.place(bands.index.to_numpy()), up.place(bands["actual"].to_numpy())
    expected, lower, upper = up.place(values).T
    chart.line("curve c1", x, expected)
    chart.strokes("curve c1", zip(x - 5, expected, x + 5, expected, strict=True))
    chart.strokes("interval c0", zip(x, lower, x, upper, strict=True))
    chart.strokes("dots c0", zip(x, y, x, y, strict=True))
    chart.legend += [("c0", "actual"), ("c1", "expected")]
    for at_x, at_y, row in zip(x, y, bands.map(number).itertuples(), strict=True):
        chart.label("middle", at_x, up.start + 16, str(row.Index))
        said = f"band {row.Index}: expected {row.expected}, actual {row.actual} ({row.lower} to {row.upper})"
        chart.point(at_x, at_y, said)
    chart.strokes("axis", [(along.start, up.start, along.end, up.start)])
    chart.label("middle name", (along.start + along.end) / 2, up.start + 32, "band, by rising expected rate")
    chart.height = round(up.start) + 38


def draw_ratios(chart: Chart, cells: pd.DataFrame) -> None:
    """Draw a row for each cell, with its ratio of actual to expected and the interval."""
    names = list(cells.index.astype(str))
    left = 14 + _LETTER * min(max(map(len, names)), 24)
    along = Axis.around(*ratio_range(cells), left, _RIGHT)
    pitch = float(np.clip(170 / len(cells), 17, 44))
    heights, bottom = 16 + pitch * (np.arange(len(cells)) + 0.5), 16 + pitch * len(cells)
    chart.strokes("grid", ((along.start, y, along.end, y) for y in heights))
    chart.line("zero", along.place(np.ones(2)), [12, bottom])
    ratio, lower, upper = along.place(cells[["ratio", "lower", "upper"]].to_numpy()).T
    chart.strokes("interval c0", zip(lower, heights, upper, heights, strict=True))
    chart.strokes("dots c0", zip(ratio, heights, ratio, heights, strict=True))
    for name, x, y, row in zip(names, ratio, heights, cells.map(number).itertuples(), strict=True):
        chart.label("end level", left - 8, y + 4, _cut(name, 24))
        chart.point(x, y, f"{name}: {row.ratio} ({row.lower} to {row.upper}), {row.rows} rows")
    chart.bottom_ticks(along, bottom, "actual / expected", 4)


def _histogram(chart: Chart, along: Axis, panel: Panel, top: float) -> float:
    """Draw the counts of the first variable below `top`, if they are known, and return where they end."""
    if panel.observed is None:
        return top
    edges, counts = along.counts(as_floats(panel.observed[0]))
    places, bottom = along.place(edges), top + _BAR + 6
    bars = list(zip(places, places[1:], bottom - bar_lengths(counts, _BAR), strict=False))
    chart.boxes("count", ((left, height, right, bottom) for left, right, height in bars))
    chart.label("end", _LEFT - 6, bottom - 4, "rows")
    for (left, right, height), low, high, count in zip(bars, edges, edges[1:], counts, strict=False):
        if count:
            chart.point((left + right) / 2, height, f"{along.text(low)} to {along.text(high)}{_rows(count)}")
    return bottom


def _groups(chart: Chart, panel: Panel) -> dict[str, np.ndarray]:
    """The points of each group that is drawn, by the words that begin its values. It fills the chart's legend."""
    if panel.groups is None:
        return {"": np.ones(len(panel.effect), bool)}
    names, codes = panel.groups.cat.categories, panel.groups.cat.codes.to_numpy()
    shown = np.arange(len(names))
    if len(names) > _MOST_GROUPS:
        sizes = np.bincount(codes, np.nan_to_num(panel.effect) ** 2)
        shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_GROUPS])
        chart.notes.append(f"These are the {_MOST_GROUPS} of {len(names):,} groups with the largest effects.")
    chart.legend += [(f"c{k}", str(names[i])) for k, i in enumerate(shown)]
    return {f"{names[i]}, ": codes == i for i in shown}


def _some_levels(chart: Chart, effects: np.ndarray, is_ordered: bool) -> np.ndarray:
    """The positions of the levels that are drawn, of a factor that has too many. It says which in a note."""
    total, means = effects.shape[1], np.nan_to_num(effects).mean(axis=0)
    if is_ordered:
        chart.notes.append(f"These are {_MOST_LEVELS} evenly spaced levels of {total:,}.")
        return _evenly(total, _MOST_LEVELS)
    order, half = np.argsort(-means, kind="stable"), _MOST_LEVELS // 2
    chart.notes.append(f"These are the {half} highest and the {half} lowest of {total:,} levels.")
    return np.r_[order[:half], order[-half:]]


def _axis(grid: pd.Series, start: float, end: float, is_logged: bool = False) -> Axis:
    values = as_floats(grid)
    room = 0.0 if np.ptp(values) else 0.5
    return Axis(values.min() - room, values.max() + room, start, end, grid.dtype.kind == "M", is_logged)


def _evenly(total: int, most: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, most)).round().astype(int)


def _name(axis: pd.Series) -> str:
    return f"{axis.name} in days" if axis.dtype.kind == "m" else str(axis.name)


def _rows(count: int) -> str:
    return f", {count_text(count)} rows"


def _cut(text: str, most: int) -> str:
    """Text without its middle if it is too long, since labels often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most - 6]}…{text[-5:]}"
