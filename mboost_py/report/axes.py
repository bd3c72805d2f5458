"""The axis of a numeric variable, and the coarse counts that stand for its training values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .rounding import date, date_ticks, number, round_edges, round_step, to_step

FEW = 5  # a smaller count is not stated, since it would point to single rows
_BINS = 20


@dataclass(frozen=True)
class Axis:
    """A range of values, laid along a stretch of a chart."""

    low: float
    high: float
    start: float  # this and the next: in the chart's coordinates
    end: float
    is_date: bool = False
    is_logged: bool = False

    @classmethod
    def around(cls, low: float, high: float, start: float, end: float) -> "Axis":
        """An axis with a little room beyond both ends of a range."""
        room = 0.06 * (high - low) or 0.5 * abs(high) or 1.0
        return cls(low - room, high + room, start, end)

    def place(self, values: np.ndarray | float) -> np.ndarray:
        """The coordinates of values. Those outside the range go to its ends."""
        scale = np.log if self.is_logged else np.asarray
        inside = np.clip(values, self.low, self.high)
        return np.interp(scale(inside), scale([self.low, self.high]), [self.start, self.end])  # type: ignore[operator]

    def ticks(self, most: int = 6) -> dict[float, str]:
        """Round values within the range, with their labels."""
        if self.is_date:
            return date_ticks(self.low, self.high)
        if self._spans_decades:
            ratios = [value for value in self._round_ratios() if self.low <= value <= self.high]
            stride = 1 if len(ratios) <= most + 1 else 3 * (1 + len(ratios) // (3 * most + 1))
            return {value: number(value) for value in ratios[::stride]}
        most = most if max(-self.low, self.high) < 1e5 else min(most, 5)
        values = round_edges(self.low, self.high, most)
        if np.count_nonzero((self.low <= values) & (values <= self.high)) < 2:  # one tick gives no scale
            values = round_edges(self.low, self.high, 2 * most)
        step = values[1] - values[0]
        return {value: _short(value, 1.001 * step) for value in values if self.low <= value <= self.high}

    def text(self, value: float) -> str:
        """A value, rounded to about a hundredth of the range."""
        step = round_step((self.high - self.low) / 150)
        if self.is_date:
            return date(value, 5 * step)
        return number(value) if self.is_logged else to_step(round(value, -int(np.floor(np.log10(step)))), step)

    def counts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Round edges, and the number of values between them."""
        values = values[np.isfinite(values)]
        most = int(np.clip(len(values) // FEW, 4, _BINS))
        if not (values % 1).any():  # or every other bin of whole numbers would be empty
            most = int(np.clip(self.high - self.low, 1, most))
        edges = self._round_ratios() if self._spans_decades else round_edges(self.low, self.high, most)
        return edges, np.histogram(values.clip(edges[0], edges[-1]), edges)[0]

    @property
    def _spans_decades(self) -> bool:
        return self.is_logged and self.high > 20 * self.low

    def _round_ratios(self) -> np.ndarray:
        powers = np.arange(np.floor(np.log10(self.low)), np.floor(np.log10(self.high)) + 2)
        return np.outer(10**powers, [1, 2, 5]).ravel()


def as_floats(values: pd.Series) -> np.ndarray:
    """Numbers as they are, durations in days, and dates in days since 1970 by their own clock."""
    if values.dtype.kind == "M":
        values = values.dt.tz_localize(None) - pd.Timestamp(0)
    return (values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values).to_numpy(float)


def count_text(count: int) -> str:
    """A number of rows, unless it is so small that it would point to single ones."""
    return f"under {FEW}" if 0 < count < FEW else f"{count:,}"


def bar_lengths(counts: np.ndarray, longest: float) -> np.ndarray:
    """The lengths of the bars of some counts. All counts that are not stated get the same length."""
    shown = np.where((counts > 0) & (counts < FEW), FEW / 2, counts)
    return np.where(counts > 0, np.maximum(longest * shown / max(shown.max(), 1), 1), 0)


def _short(value: float, step: float) -> str:
    for unit, suffix in ((1e9, "bn"), (1e6, "m"), (1e3, "k")):
        if step >= 2 * unit / 10 and abs(value) >= unit and step >= 2e3:
            return to_step(value / unit, step / unit) + suffix
    return to_step(value, step) if step >= 1e-4 else number(value, 6)


def publishable(table: pd.DataFrame) -> pd.DataFrame:
    """The cells of a table that are finite, and too large to point to single rows."""
    return table[(table["rows"] >= FEW) & np.isfinite(table).all(axis=1)]
