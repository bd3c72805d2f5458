import threading

import joblib
import pytest

from mboost_py.threads import LARGE, _count, each, sharing_work


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
@pytest.mark.parametrize("n", [0, 1, 3, 1000])
def test_every_item_is_done_once_and_keeps_its_place(n_jobs, n):
    seen = []
    with sharing_work(n_jobs, LARGE + 1):
        assert each(lambda i: seen.append(i) or -i, range(n)) == [-i for i in range(n)]
    assert sorted(seen) == list(range(n))


def test_a_free_thread_takes_over_from_a_busy_one():
    done = threading.Event()
    with sharing_work(2, LARGE + 1):
        assert each(lambda i: done.wait(60) if i == 0 else done.set() if i == 1 else None, range(8))[0]


@pytest.mark.parametrize("failing", [0, 7])
def test_a_failure_is_not_taken_for_the_end_of_the_work(failing):
    with sharing_work(2, LARGE + 1), pytest.raises(IndexError):
        each(lambda i: [0][int(i == failing)], range(8))


@pytest.mark.parametrize("backend", ["loky", "sequential"])
def test_threads_are_counted_as_joblib_counts_them_whatever_does_the_resampling(backend):
    with joblib.parallel_config(backend=backend, n_jobs=3):
        assert [_count(n_jobs) for n_jobs in (None, 2, -1, -1000)] == [3, 2, joblib.cpu_count(), 1]
    assert _count(None) == 1
