"""The inner loops, compiled by Numba.

They share one file because Numba's cache misses changes to a function in another. Indices are cast
to unsigned so that no test for negative ones stops a loop from being vectorised.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

Array = NDArray[Any]

SIDE, CANDIDATE_SIDE = 20, 30
RUN = 5
"""A field's rows are read in runs of this many pixels."""
UNITS_AT_ONCE = 3
PLANE_STEPS = 1024
"""The plane is rounded to this many steps a grey level, so every processor gives the same bytes."""

_BLOCK = 64  # windows at a time, one in each column: the layers then vectorise across windows
_LEVELS = 256
_INTERLEAVED = 4  # counting for several windows in turn hides the wait for each count
_f32 = np.float32

# A place as one sortable number: its level, y and x, from the high bits to the low.
_LEVEL_SHIFT, _ROW_SHIFT = 56, 28

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_inlined: _Decorator = njit(inline="always")
_compiled: _Decorator = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_inlined
def _copy_four(source: Array, i: int, target: Array, j: int) -> None:
    """Reading all before writing any lets the compiler move them as one word."""
    one, two, three = uint64(1), uint64(2), uint64(3)
    four = source[i], source[i + one], source[i + two], source[i + three]
    target[j], target[j + one], target[j + two], target[j + three] = four


@_inlined
def _cut(pixels: Array, corner: int, width: int, side: int, window: Array) -> None:
    for y in range(side):
        source, target = corner + y * width, y * side
        for x in range(0, side - 3, 4):
            _copy_four(pixels, uint64(source + x), window, uint64(target + x))
        if side % 4:
            _copy_four(pixels, uint64(source + side - 4), window, uint64(target + side - 4))


@_inlined
def _subtract_plane(window: Array, terms: Array, norms: Array, area: int, levels: Array) -> None:
    # The oval is symmetric, so the least-squares fit falls into three separate sums.
    # `terms` and `norms` are those of `preprocessing.Oval`.
    total = along_x = along_y = _f32(0)
    for i in range(area):
        total += _f32(window[i]) * terms[0, i]
        along_x += _f32(window[i]) * terms[1, i]
        along_y += _f32(window[i]) * terms[2, i]
    base = _f32(np.rint(total * norms[0]) / PLANE_STEPS - (_LEVELS + 1) / 2)
    slope_x = _f32(np.rint(along_x * norms[1]) / PLANE_STEPS)
    slope_y = _f32(np.rint(along_y * norms[2]) / PLANE_STEPS)
    for i in range(area):
        rest = _f32(window[i]) - base - slope_x * terms[3, i] - slope_y * terms[4, i]
        levels[i] = min(max(np.int32(rest), np.int32(0)), np.int32(_LEVELS - 1))


@_inlined
def _equalise(levels: Array, count: int, inside: Array, area: int, block: Array) -> None:
    """Map each level to the share of the oval that is darker, with ties counted by half."""
    histograms = np.zeros(_LEVELS * _BLOCK, np.uint16)
    for first in range(0, count, _INTERLEAVED):
        for i in inside:
            for k in range(_INTERLEAVED):
                j = first + k
                histograms[uint64(levels[uint64(j * area + i)] * _BLOCK + j)] += 1
    darker, tables = np.zeros(_BLOCK, np.uint16), np.empty(_LEVELS * _BLOCK, np.uint8)
    scale = np.uint16(255 * 2**15 // len(inside) + 1)
    for level in range(_LEVELS):
        for j in range(_BLOCK):
            ties = histograms[level * _BLOCK + j]
            tables[level * _BLOCK + j] = (np.uint16(2 * darker[j] + ties) * scale) >> 16
            darker[j] += ties
    for first in range(0, count, _INTERLEAVED):
        for i in range(area):
            for k in range(_INTERLEAVED):
                j = first + k
                entry = uint64(levels[uint64(j * area + i)] * _BLOCK + j)
                block[uint64(i * _BLOCK + j)] = tables[entry]


@_inlined
def _preprocess_sized(image: Array, corners: Array, oval: Any, side: int, block: Array) -> None:
    terms, norms, inside = oval
    area, pixels = side * side, image.reshape(-1)
    windows, levels = np.empty(_BLOCK * area, np.uint8), np.empty(_BLOCK * area, np.uint8)
    for j in range(len(corners)):
        _cut(pixels, corners[j], image.shape[1], side, windows[j * area :])
    for j in range(len(corners)):
        _subtract_plane(windows[j * area :], terms, norms, area, levels[j * area :])
    _equalise(levels, len(corners), inside, area, block)


@_compiled
def _preprocess_block(image: Array, corners: Array, oval: Any, block: Array) -> None:
    # With a constant side the compiler unrolls the loops.
    if len(block) == SIDE * SIDE * _BLOCK:
        _preprocess_sized(image, corners, oval, SIDE, block)
    else:
        _preprocess_sized(image, corners, oval, CANDIDATE_SIDE, block)


@_inlined
def _tanh(value: Any) -> Any:
    """Lambert's continued fraction: within 0.0001, and unlike the library's it vectorises."""
    x = min(max(value, _f32(-4.97)), _f32(4.97))
    q = x * x
    above = _f32(135135) + q * (_f32(17325) + q * (_f32(378) + q))
    return x * above / (_f32(135135) + q * (_f32(62370) + q * (_f32(3150) + q * _f32(28))))


@_inlined
def _add_run(inputs: Array, weights: Array, sums: Array) -> None:
    """Add five pixels to the sums of three units, in every window."""
    a0, a1, a2, a3, a4 = weights[0], weights[1], weights[2], weights[3], weights[4]
    b0, b1, b2, b3, b4 = weights[5], weights[6], weights[7], weights[8], weights[9]
    c0, c1, c2, c3, c4 = weights[10], weights[11], weights[12], weights[13], weights[14]
    for j in range(_BLOCK):
        p0, p1, p2 = inputs[j], inputs[j + _BLOCK], inputs[j + 2 * _BLOCK]
        p3, p4 = inputs[j + 3 * _BLOCK], inputs[j + 4 * _BLOCK]
        sums[j] += a0 * p0 + a1 * p1 + a2 * p2 + a3 * p3 + a4 * p4
        sums[j + _BLOCK] += b0 * p0 + b1 * p1 + b2 * p2 + b3 * p3 + b4 * p4
        sums[j + 2 * _BLOCK] += c0 * p0 + c1 * p1 + c2 * p2 + c3 * p3 + c4 * p4


@_compiled
def preprocess(image: Array, corners: Array, oval: Any, windows: Array) -> None:
    """Fill (N, area) `windows` from those whose top-left pixels have these flat indices."""
    area = windows.shape[1]
    block = np.zeros(area * _BLOCK, np.uint8)
    for start in range(0, len(corners), _BLOCK):
        part = corners[start : start + _BLOCK]
        _preprocess_block(image, part, oval, block)
        for j in range(len(part)):
            for i in range(area):
                windows[start + j, i] = block[i * _BLOCK + j]


@_compiled
def respond(image: Array, corners: Array, oval: Any, layers: Any, outputs: Array) -> None:
    """Add to (networks, N) `outputs` what the hidden units give for each preprocessed window."""
    run_starts, field_runs, weights, biases, output_weights = layers
    block = np.zeros(oval[0].shape[1] * _BLOCK, np.uint8)
    inputs = np.empty(len(block), np.float32)
    sums = np.empty(UNITS_AT_ONCE * _BLOCK, np.float32)
    total = np.empty(_BLOCK, np.float32)
    for start in range(0, len(corners), _BLOCK):
        part = corners[start : start + _BLOCK]
        _preprocess_block(image, part, oval, block)
        for i in range(len(block)):
            inputs[i] = _f32(block[i]) * _f32(2 / 255) - _f32(1)
        for net in range(len(weights)):
            total[:] = 0
            for group in range(weights.shape[1]):
                for field in range(len(field_runs) - 1):
                    sums[:] = 0
                    for run in range(field_runs[field], field_runs[field + 1]):
                        _add_run(inputs[run_starts[run] * _BLOCK :], weights[net, group, run], sums)
                    for unit in range(UNITS_AT_ONCE):
                        bias = biases[net, group, unit, field]
                        weight = output_weights[net, group, unit, field]
                        for j in range(_BLOCK):
                            total[j] += weight * _tanh(sums[unit * _BLOCK + j] + bias)
            for j in range(len(part)):
                outputs[net, start + j] += total[j]


@_compiled
def neighbours(places: Array, zooms: Array, distance: int) -> Array:
    """(P, 2) pairs of rows of sorted (level, y, x) `places`: a cube's centre, and one inside it."""
    levels, rows, columns = places[:, 0], places[:, 1], places[:, 2]
    keys = (levels << _LEVEL_SHIFT) + (rows << _ROW_SHIFT) + columns
    pairs = [0 for _ in range(0)]  # an empty list whose type Numba can infer
    for centre in range(len(places)):
        own, own_y, own_x = places[centre]
        for level in range(max(0, own - distance), min(len(zooms), own + distance + 1)):
            x = round(own_x * zooms[own, 0] / zooms[level, 0])
            y = round(own_y * zooms[own, 1] / zooms[level, 1])
            for row in range(max(0, y - distance), y + distance + 1):
                key = (level << _LEVEL_SHIFT) + (row << _ROW_SHIFT) + x
                member = np.searchsorted(keys, key - min(x, distance))
                while member < len(keys) and keys[member] <= key + distance:
                    pairs.append(centre)
                    pairs.append(member)
                    member += 1
    return np.array(pairs).reshape(-1, 2)
