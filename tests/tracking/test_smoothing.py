from dataclasses import replace

import cv2
import numpy as np
import pytest

from facepin import Scheme
from facepin.tracking.observation import Frame, Observation
from facepin.tracking.smoothing import Smoother

RATE, SIZE = 30, 100
IBUG = Scheme.load("ibug68")
MESH = replace(Scheme.numbered(478), groups={"left_eye": range(16), "lips": range(16, 56)})
LID, LIP = 37, 66


def observed(points, **outputs):
    outputs = {name: np.float32(values) for name, values in outputs.items()}
    return Observation(Frame(0j, SIZE + 0j), np.complex64(points), None, outputs, 1.0, None)


def settled(first, scheme=IBUG):
    smoother = Smoother(first, scheme)
    smoother.update(first, 10)
    return smoother


def noise(deviation, *shape):
    return np.random.default_rng(0).normal(0, deviation, (*shape, 2)) @ [1, 1j]


def smoothed(rows):
    smoother, held = settled(observed(rows[0] * 0)), []
    for points in rows:
        smoother.update(observed(points), 1 / RATE)
        held.append(smoother.points)
    return np.array(held)


def test_smoothing_goes_by_time_not_by_frames():
    def after_a_second(rate):
        smoother = settled(observed(np.zeros(68)))
        for _ in range(rate):
            smoother.update(observed(np.full(68, 0.03)), 1 / rate)
        return smoother.points[0].real

    assert 0.015 < after_a_second(10) < 0.029
    assert after_a_second(10) == pytest.approx(after_a_second(120), abs=0.0003)


@pytest.mark.parametrize("deviation", [0.1, 0.5])
def test_smoothing_suits_itself_to_the_noise(deviation):
    rows = noise(deviation, 90, 68)
    assert np.std(smoothed(rows)[30:]) < rows.std() / 4


def test_a_lid_shuts_and_reopens_on_time():
    rows, blink = noise(0.1, 50, 68), [1.2, 3.5, 4, 3, 1.8, 1, 0.5, 0.2, 0]
    rows[30:39, LID] = 1j * np.array(blink)
    assert smoothed(rows)[30:39, LID].imag == pytest.approx(blink, abs=0.2)


@pytest.mark.parametrize("hertz", [1, 4])
def test_a_lip_keeps_its_whole_travel(hertz):
    rows = noise(0.1, 120, 68)
    rows[:, LIP] = 1.5j * np.sin(2 * np.pi * hertz * np.arange(120) / RATE)
    travel = np.ptp(smoothed(rows)[30:, LIP].imag)
    assert travel == pytest.approx(np.ptp(rows[:, LIP].imag), rel=0.02)


def test_a_mesh_s_outputs_are_held_still_and_pass_at_once():
    random = np.random.default_rng(0)

    def frame(step):
        """Everything that there is, at rest or after a `step`."""
        turn = random.normal(0, 0.003, 3) + np.array([0, 0.3 * step, 0])
        return observed(
            random.normal(0, 0.15, (478, 2)) @ [1, 1j],
            depth=random.normal(8 * step, 0.15, 478),
            expressions=random.normal(0.1 + 0.8 * step, 0.01, 51),
            gaze=random.normal(15 * step, 0.7, 2),
            rotation=cv2.Rodrigues(turn)[0],
            visibility=random.random(478),
        )

    frames = [frame(0) for _ in range(90)] + [frame(1)]
    smoother, held = settled(frames[0], MESH), []
    for seen in frames:
        smoother.update(seen, 1 / RATE)
        held.append(smoother.outputs(seen.outputs))
    for name, near in {"depth": 0.1, "expressions": 0.01, "gaze": 0.1, "rotation": 0.02}.items():
        raw, calm = (
            np.array([o[name] for o in rows]) for rows in ([f.outputs for f in frames], held)
        )
        assert (
            abs(np.diff(calm[30:90], axis=0)).mean() < abs(np.diff(raw[30:90], axis=0)).mean() / 4
        )
        assert calm[-1] == pytest.approx(raw[-1], abs=near)
    assert held[-1]["rotation"] @ held[-1]["rotation"].T == pytest.approx(np.eye(3), abs=1e-3)
    assert held[-1]["visibility"] is frames[-1].outputs["visibility"]


def test_an_unseen_gaze_is_nan_and_comes_back_at_once():
    smoother, gazes = settled(observed(np.zeros(68), gaze=[5, 5])), []
    for gaze in ([np.nan] * 2, [np.nan] * 2, [5.5, 5], [5.5, 5]):
        smoother.update(seen := observed(np.zeros(68), gaze=gaze), 1 / RATE)
        gazes.append(smoother.outputs(seen.outputs)["gaze"])
    np.testing.assert_equal(gazes, [[np.nan] * 2] * 2 + [[5.5, 5]] * 2)
    assert np.isfinite(smoother.points).all()
