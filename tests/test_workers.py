import os
import signal
import time
from itertools import count, islice

import cv2
import numpy as np
import pytest

from facepin.workers import Workers


def lost(item, cause):
    return f"{item}: {cause}"


def test_results_keep_their_order_and_come_from_several_processes():
    def work(item):
        time.sleep(0.05 * (item % 7 == 0))
        return item, os.getpid()

    with Workers(work, 3, lost) as workers:
        items, processes = zip(*workers.map(range(40)), strict=True)
    assert items == tuple(range(40))
    assert len(set(processes) - {os.getpid()}) == 3


def test_an_endless_input_is_read_only_a_little_ahead():
    source = count()
    with Workers(abs, 2, lost) as workers:
        assert list(islice(workers.map(source), 3000)) == list(range(3000))
    assert next(source) < 4200


def test_an_item_that_kills_its_worker_costs_only_itself():
    def work(item):
        if item in (0, 150, 151, 299):
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    with Workers(work, 2, lost) as workers:
        results = list(workers.map(range(300)))
    assert len(results) == 300
    assert [i for i, result in enumerate(results) if result != i] == [0, 150, 151, 299]
    assert results[150].startswith("150: it ended the worker process (Killed")


def test_a_worker_killed_by_chance_costs_nothing(tmp_path):
    def work(item):
        if item == 50 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(3)
        return item

    with Workers(work, 2, lost) as workers:
        assert list(workers.map(range(100))) == list(range(100))
    assert (tmp_path / "died").exists()


def test_an_exception_comes_in_its_place():
    with Workers(lambda item: 60 // (60 - item), 2, lost) as workers:
        results = workers.map(range(100))
        assert list(islice(results, 60))[-1] == 60
        with pytest.raises(ZeroDivisionError):
            next(results)


@pytest.mark.parametrize("fork", [True, False])
def test_workers_use_one_opencv_thread_and_leave_ours(fork):
    before = cv2.getNumThreads()
    cv2.GaussianBlur(np.zeros((900, 900, 3), np.uint8), (9, 9), 0)
    with Workers(eval, 1, lost, fork=fork) as workers:
        assert list(workers.map(["__import__('cv2').getNumThreads()"])) == [1]
    assert cv2.getNumThreads() == before
