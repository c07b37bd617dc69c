"""Charts as SVG. The figures in `report` take too long to follow a slider.

Marks are drawn in a square that stretches to fit, and text is placed in percent, so a chart
suits any width without being drawn again. Each kind of mark has its look in `static/page.css`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from htmltools import Tag, TagChild, tags
from matplotlib.ticker import MaxNLocator

from bayestwin.demo.controls import written
from bayestwin.demo.parts import legend, panel

SIDE = 1000  # of the square
FAR = 100  # in sides: browsers misdraw a line that ends much further off


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    steps: int = 4  # between ticks, at most
    named: Mapping[float, str] | None = None  # ticks, in place of round numbers

    def share(self, values: Any) -> np.ndarray:
        """How far along the axis each value lies, from 0 to 1."""
        scale: Any = np.log if self.log else np.asarray
        with np.errstate(divide="ignore"):
            at, low, high = scale(np.asarray(values, float)), scale(self.low), scale(self.high)
        return np.clip((at - low) / (high - low), -FAR, FAR)

    def holds(self, value: float) -> bool:
        return bool(-1e-9 < self.share(value) < 1 + 1e-9)

    @property
    def ticks(self) -> Mapping[float, str]:
        if self.named:
            return self.named
        if self.log:
            powers = MaxNLocator(self.steps, steps=[1, 2, 3], integer=True)
            values = 10 ** np.array(powers.tick_values(np.log10(self.low), np.log10(self.high)))
        else:
            round_numbers = MaxNLocator(self.steps, steps=[1, 2, 2.5, 5])
            values = np.round(round_numbers.tick_values(self.low, self.high), 12) + 0.0
        return {value: written(value) for value in values if self.holds(value)}


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis

    def line(self, kind: str, x: Any, y: Any) -> Tag:
        """One line, or one for each row."""
        rows = zip(*np.broadcast_arrays(*np.atleast_2d(x, y)), strict=True)
        return _path(f"line {kind}", "".join("M" + " ".join(self._points(*row)) for row in rows))

    def dots(self, kind: str, x: Any, y: Any) -> Tag:
        # A stroke of no length with a round cap stays round however the square is stretched.
        return _path(f"dots {kind}", "".join(f"M{point}h0" for point in self._points(x, y)))

    def band(self, kind: str, x: Any, lower: Any, upper: Any) -> Tag:
        return self._area(kind, [*x, *x[::-1]], [*lower, *upper[::-1]])

    def bars(self, kind: str, x: Any, heights: Any) -> Tag:
        corners = np.add.outer(x, [-0.4, -0.4, 0.4, 0.4]), np.outer(heights, [0, 1, 1, 0])
        return self._area(kind, *map(np.ravel, corners))

    def _area(self, kind: str, x: Any, y: Any) -> Tag:
        return _path(f"area {kind}", f"M{' '.join(self._points(x, y))}Z")

    def _points(self, x: Any, y: Any) -> list[str]:
        across, down = SIDE * self.x.share(x), SIDE * (1 - self.y.share(y))
        return [f"{a:.1f},{b:.1f}" for a, b in zip(across.tolist(), down.tolist(), strict=True)]

    def figure(self, title: str, marks: Sequence[TagChild], key: Mapping[str, str], **attributes: Any) -> Tag:
        square = Tag("svg", marks, viewBox=f"0 0 {SIDE} {SIDE}", preserveAspectRatio="none")
        frame = Tag("rect", class_="frame", width="100%", height="100%", **attributes)
        plot = Tag("svg", self._grid(), square, frame, class_="plot", role="img", aria_label=title)
        labels = [tags.div(self.y.label, class_="y-label"), tags.div(self.x.label, class_="x-label")]
        return panel(title, tags.div(plot, labels, class_="chart"), legend(key))

    def _grid(self) -> list[Tag]:
        parts = []
        for value, text in self.x.ticks.items():
            at = f"{self.x.share(value):.2%}"
            parts += [Tag("line", x1=at, x2=at, y2="100%"), Tag("text", text, class_="x", x=at, y="100%")]
        for value, text in self.y.ticks.items():
            at = f"{1 - self.y.share(value):.2%}"
            parts += [Tag("line", y1=at, y2=at, x2="100%"), Tag("text", text, class_="y", y=at)]
        return parts


def _path(kind: str, outline: str) -> Tag:
    return Tag("path", class_=kind, d=outline)
