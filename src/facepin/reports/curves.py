"""Curves over time as SVG, which needs no plotting library and stays sharp at any zoom."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_WIDTH, _LEFT, _RIGHT = 1000, 44, 24
_TITLE, _PLOT, _AXIS = 26, 84, 24  # heights
_LINE_COLOURS = "#0b5cad", "#c2570c"
_MOST_TICKS = 12
_TICK_SECONDS = 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600


class Band(NamedTuple):
    """A stretch of time that is marked behind the curves."""

    name: str
    start: float
    end: float
    colour: str


class Panel(NamedTuple):
    """One plot. Each of at most two lines is (M, 2) seconds and values, broken at NaN."""

    title: str
    lines: Mapping[str, NDArray[np.float64]]
    low: float
    high: float
    bands: Sequence[Band] = ()


def time_chart(panels: Sequence[Panel], start: float, end: float) -> str:
    """An `<svg>` of plots, one above the other, on one axis from `start` to `end` seconds."""
    height = len(panels) * (_TITLE + _PLOT)
    scale = (_WIDTH - _LEFT - _RIGHT) / max(end - start, 1e-3)
    parts = []
    for i, panel in enumerate(panels):
        top = i * (_TITLE + _PLOT) + _TITLE
        parts.append(f'<g transform="translate({_LEFT} {top})">{_panel(panel, start, scale)}</g>')
    wanted = (end - start) / _MOST_TICKS
    step = next((s for s in _TICK_SECONDS if s >= wanted), 3600 * math.ceil(wanted / 3600))
    for tick in range(math.ceil(start / step), math.floor(end / step) + 1):
        x = _LEFT + (tick * step - start) * scale
        label = f"{tick * step:g} s" if end < 120 or step < 1 else clock(tick * step)
        parts.append(f'<path d="M{x:.1f} {height}v4" stroke="#888"/>')
        parts.append(f'<text x="{x:.1f}" y="{height + 18}" text-anchor="middle">{label}</text>')
    title = escape(", ".join(panel.title for panel in panels))
    frame = f'viewBox="0 0 {_WIDTH} {height + _AXIS}" role="img" aria-label="{title}"'
    return f'<svg {frame} font-size="13" fill="#444">{"".join(parts)}</svg>'


def clock(seconds: float) -> str:
    """Such as 2:05 or 1:02:05."""
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def _panel(panel: Panel, start: float, scale: float) -> str:
    parts = [f'<rect width="{_WIDTH - _LEFT - _RIGHT}" height="{_PLOT}" fill="#f5f5f5"/>']
    for name, first, last, colour in panel.bands:
        place = f'x="{(first - start) * scale:.1f}" width="{max((last - first) * scale, 1):.1f}"'
        tip = f"<title>{escape(name)}, {first:.2f} to {last:.2f} s</title>"
        parts.append(f'<rect {place} height="{_PLOT}" fill="{colour}" opacity=".4">{tip}</rect>')
    keys = [f'<tspan font-weight="600">{escape(panel.title)}</tspan>']
    for (name, points), colour in zip(panel.lines.items(), _LINE_COLOURS, strict=False):
        xs = (points[:, 0] - start) * scale
        ys = _PLOT * ((panel.high - points[:, 1]) / (panel.high - panel.low)).clip(0, 1)
        stroke = (
            f'stroke="{colour}" stroke-width="1.3" stroke-linecap="round" stroke-linejoin="round"'
        )
        parts.append(f'<path d="{_path(xs, ys)}" fill="none" {stroke} pointer-events="none"/>')
        keys.append(f'<tspan dx="16" fill="{colour}">\N{EM DASH} {escape(name)}</tspan>')
    for name, colour in {band.name: band.colour for band in panel.bands}.items():
        keys.append(f'<tspan dx="16" fill="{colour}">\N{BLACK SQUARE}</tspan> {escape(name)}')
    parts.append(f'<text y="-7">{"".join(keys)}</text>')
    for y, value in ((10, panel.high), (_PLOT, panel.low)):
        parts.append(f'<text x="-6" y="{y}" text-anchor="end">{value:g}</text>')
    return "".join(parts)


def _path(xs: NDArray[np.float64], ys: NDArray[np.float64]) -> str:
    steps, drawing = [], False
    for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
        if not math.isnan(y):  # "h0" makes a lone point show
            steps.append(f"L{x:.1f} {y:.1f}" if drawing else f"M{x:.1f} {y:.1f}h0")
        drawing = not math.isnan(y)
    return "".join(steps)
