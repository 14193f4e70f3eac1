"""Events in made-up series, whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facepin.measuring.people import person_from_samples

OPEN = 0.3


def seconds(length, rate=30):
    return np.arange(0, length, 1 / rate)


def dip(times, start, end, floor=0.05, edge=0.08):
    """1, but `floor` from `start` to `end`, which are halfway down slopes of `edge` seconds."""
    knots = [start - edge / 2, start + edge / 2, end - edge / 2, end + edge / 2]
    return np.interp(times, knots, [1, floor, floor, 1])


def person(times, right=OPEN, left=None, mouth=0.02, yaw=0, pitch=0):
    columns = times, right, right if left is None else left, mouth, yaw, pitch
    return person_from_samples(0, np.column_stack(np.broadcast_arrays(*columns)))


def kinds(*series, **named):
    return [event.event for event in person(*series, **named).events]


@given(st.sampled_from([10, 12.5, 25, 60, 240]), st.floats(0.13, 0.45), st.integers(0, 99))
def test_neither_the_frame_rate_nor_narrow_eyes_nor_noise_matter(rate, usual, seed):
    times, random = seconds(12, rate), np.random.default_rng(seed)
    lids = usual * dip(times, 2, 2.2) * dip(times, 4, 4.7) * dip(times, 7, 9)
    found = person(times, *(lids + random.normal(0, 0.04 * usual, (2, len(times))))).events
    assert [event.event for event in found] == ["blink", "blink", "closure"]
    spans = np.array([event[1:] for event in found])
    assert spans == pytest.approx(np.array([[2, 2.2], [4, 4.7], [7, 9]]), abs=0.03 + 0.8 / rate)


def test_a_long_sleep_does_not_become_the_usual_opening():
    times = seconds(120)
    sleeper = person(times, OPEN * dip(times, 3, 117))
    assert [event.event for event in sleeper.events] == ["closure"]
    assert sleeper.shut_share == pytest.approx(0.95, abs=0.002)
    assert kinds(times, 0.02) == ["closure"]


@pytest.mark.parametrize("length", [0.7, 1.2, 6])
def test_looking_down_is_no_event_but_a_blink_in_it_is(length):
    times = seconds(12)
    looking_down = OPEN * dip(times, 3, 3 + length, floor=0.38)
    assert kinds(times, looking_down) == []
    (blink,) = person(times, looking_down * dip(times, 3.3, 3.45, edge=0.04)).events
    assert blink[1:] == pytest.approx((3.3, 3.45), abs=0.05)


def test_a_bowed_head_may_blink_but_its_lowered_lids_are_not_taken_for_shut():
    times = seconds(12)
    lids = OPEN * dip(times, 1, 1.2) * dip(times, 4, 9)
    reader = person(times, lids, pitch=-35)
    assert ([event.event for event in reader.events], round(reader.seconds_eyes_seen)) == (
        ["blink"],
        7,
    )
    nodding_off = person(times, lids, pitch=np.where(times > 6, -35, 0)).events
    assert nodding_off[1] == ("closure", pytest.approx(4, abs=0.05), pytest.approx(6, abs=0.05))


def test_a_quick_blink_need_not_be_complete_and_lids_may_flutter_within_one():
    times = seconds(6)
    assert kinds(times, OPEN * dip(times, 2, 2.15, floor=0.33)) == ["blink"]
    assert kinds(times, OPEN * dip(times, 2, 2.15, floor=0.6)) == []
    fluttering = np.interp(times, [2, 2.05, 2.15, 2.25, 2.3], [1, 0.1, 0.45, 0.1, 1])
    assert kinds(times, OPEN * fluttering) == ["blink"]


def test_one_bad_frame_does_not_cut_a_closure_into_blinks():
    times = seconds(6)
    lids = OPEN * dip(times, 2, 3.6)
    lids[84] = OPEN
    assert kinds(times, lids) == ["closure"]


def test_a_wink_is_no_blink_though_the_other_eye_narrows():
    times = seconds(8)
    shut, narrowed = OPEN * dip(times, 2, 2.5), OPEN * dip(times, 2, 2.5, floor=0.7)
    assert kinds(times, shut, narrowed) == kinds(times, narrowed, shut) == ["wink"]
    assert kinds(times, shut, narrowed, yaw=40) == []
    assert kinds(times, shut, OPEN * dip(times, 2.04, 2.46)) == ["blink"]


def test_one_eye_will_do_and_none_gives_no_rate():
    times = seconds(30)
    profile = person(times, OPEN * dip(times, 2, 2.2) * dip(times, 9, 9.2), np.nan)
    assert (len(profile.events), profile.blink_rate) == (2, 4)
    unseen = person(times, np.nan, mouth=np.nan)
    assert (unseen.events, unseen.blink_rate, unseen.shut_share) == ([], None, None)
    assert (unseen.seconds_in_view, unseen.seconds_eyes_seen) == (30, 0)


def test_nothing_is_assumed_about_a_time_out_of_view():
    times = seconds(10)
    lids = OPEN * dip(times, 2, 6)
    assert kinds(times, np.where(abs(times - 4) < 0.06, np.nan, lids)) == ["closure"]
    there = abs(times - 4) > 1.7
    absent = person(times[there], lids[there])
    assert (absent.events, absent.seconds_in_view) == ([], pytest.approx(6.6, abs=0.05))


def test_eyes_that_only_jitter_do_not_blink():
    times, random = seconds(120), np.random.default_rng(0)
    assert kinds(times, OPEN * random.normal(1, 0.25, len(times)).clip(min=0), np.nan) == []


def test_a_yawn_is_wider_and_longer_than_speech_or_a_shout():
    times = seconds(30)
    speech = 0.25 + 0.25 * np.sin(2 * np.pi * 4 * times)
    shout, agape = 0.7 * (1 - dip(times, 3, 4)), 0.35 * (1 - dip(times, 8, 14))
    assert kinds(times, mouth=speech) == kinds(times, mouth=shout + agape) == []
    (yawn,) = person(times, mouth=0.7 * (1 - dip(times, 10, 15, 0, edge=1.5))).events
    assert yawn == ("yawn", pytest.approx(10, abs=0.3), pytest.approx(15, abs=0.3))


def test_an_hour_is_drawn_with_few_points_and_keeps_its_blink_and_its_gap():
    times = seconds(3600, 10)
    lids = np.where(abs(times - 3000) < 100, np.nan, OPEN * dip(times, 1000, 1000.2))
    curve = person(times, lids).curves["left_eye_open"]
    assert len(curve) < 1010
    assert (np.nanmin(curve[:, 1]), np.isnan(curve[:, 1]).sum()) == (0.015, 1)


def test_one_frame_is_a_person_without_events():
    assert person(np.array([2.0])).row() == [0, 2, 2, 0, 0, 0, 0, 0, 0, None, None]
