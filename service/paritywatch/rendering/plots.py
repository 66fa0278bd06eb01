"""This module turns values on two axes into positions for the template to draw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from paritywatch.rendering.scales import Scale

Point = tuple[float, float]

_SMALLEST = (2.4, 3.0)
"""One percent of a labeled plot's width and height has this many pixels on a phone."""
_LABEL_SIZE = 15
_RINGS = (1.1, 2.2, 3.3)
_DIRECTIONS = (-45, -135, 45, 135, -15, -165, 15, 165, -75, -105, 75, 105)
"""A label is tried at these angles, in degrees. None is along an axis, where the intervals run."""


@dataclass(frozen=True)
class Mark:
    """This is a marker, with the text of its tooltip."""

    x: float
    y: float
    shape: str
    """This is a tone or, for a value that is off the scale, the side where it lies."""
    style: str
    title: str


@dataclass(frozen=True)
class Label:
    """This is text beside a point."""

    x: float
    y: float
    shift: Point
    """The text is this many pixels from its point."""
    text: str
    style: str


@dataclass(frozen=True)
class Box:
    """This is a shaded rectangle."""

    x: float
    y: float
    width: float
    height: float
    style: str


@dataclass(frozen=True)
class Plot:
    """A plot holds shapes at positions that count from the top left, as SVG's do."""

    x: Scale
    y: Scale
    x_title: str
    y_title: str
    boxes: list[Box] = field(default_factory=list)
    paths: dict[str, list[str]] = field(default_factory=dict)
    """Paths are grouped by style, and clipped at the plot's edge."""
    marks: list[Mark] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def shade(self, xs: Sequence[float], ys: Sequence[float], style: str) -> None:
        """Shade the rectangle between two values of x and two of y."""
        (left, bottom), (right, top) = map(self._clamped, xs, ys)
        self.boxes.append(Box(left, top, round(right - left, 2), round(bottom - top, 2), style))

    def line(self, points: Iterable[tuple[float, float | None]], style: str) -> None:
        """Draw a line that breaks where a value is missing. A value between two gaps is a dot."""
        positions = (None if y is None else self._position(x, y) for x, y in points)
        for _, run in groupby(positions, bool):
            if steps := [f"{position[0]:g} {position[1]:g}" for position in run if position]:
                self.paths.setdefault(style, []).append(f"M{'L'.join(steps)}h0")

    def mark(self, x: float, y: float, tone: str, title: str) -> None:
        """Draw a marker, or an arrow at the edge if the point is off the scale."""
        x_at, y_at = self._position(x, y)
        sides = {"left": x_at < 0, "right": x_at > 100, "up": y_at < 0, "down": y_at > 100}
        shape = next((side for side, beyond in sides.items() if beyond), tone)
        self.marks.append(Mark(*self._clamped(x, y), shape, tone, title))

    def label(self, x: float, y: float, text: str, style: str) -> None:
        """Put text as near to a point as the markers and the other labels allow."""
        position = self._clamped(x, y)
        taken = [
            *(_pixels((mark.x, mark.y), (0, 0)) for mark in self.marks),
            *(_pixels((label.x, label.y), label.shift) for label in self.labels),
        ]

        def is_free(shift: Point) -> bool:
            return all(math.dist(_pixels(position, shift), other) >= _LABEL_SIZE for other in taken)

        shifts = [
            (round(ring * _LABEL_SIZE * math.cos(turn)), round(ring * _LABEL_SIZE * math.sin(turn)))
            for ring in _RINGS
            for turn in map(math.radians, _DIRECTIONS)
        ]
        self.labels.append(Label(*position, next(filter(is_free, shifts), shifts[0]), text, style))

    def _position(self, x: float, y: float) -> Point:
        return self.x.at(x), round(100 - self.y.at(y), 2)

    def _clamped(self, x: float, y: float) -> Point:
        return self.x.clamped(x), round(100 - self.y.clamped(y), 2)


def _pixels(position: Point, shift: Point) -> Point:
    return position[0] * _SMALLEST[0] + shift[0], position[1] * _SMALLEST[1] + shift[1]
