"""The limit on BLAS, and Numba's cache."""

import errno
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from numba.core import caching, config
from threadpoolctl import ThreadpoolController

from mboost_py import runtime
from mboost_py.threads import LARGE, each, sharing_work


@pytest.fixture(params=["process", "thread"])
def blas(request, monkeypatch):
    """Reads the numbers of threads, which are 3: of the real BLAS, and of one with a setting per thread, as MKL has."""
    controller = ThreadpoolController().select(user_api="blas")
    monkeypatch.setattr(runtime, "_controller", lambda: controller)
    if request.param == "thread":
        for kind in {type(library) for library in controller.lib_controllers}:
            own = threading.local()
            monkeypatch.setattr(kind, "get_num_threads", lambda self, own=own: vars(own).get(self.filepath, 3))
            monkeypatch.setattr(kind, "set_num_threads", lambda self, n, own=own: vars(own).update({self.filepath: n}))
    limits = []
    runtime._on_another_thread(lambda: limits.append(controller.limit(limits=3)))
    yield lambda: {library.num_threads for library in controller.lib_controllers}
    runtime._on_another_thread(limits[0].restore_original_limits)


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_overlapping_fits_keep_the_limit_until_the_last_ends(blas, first_to_end):
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        fits = [(one, ExitStack()), (other, ExitStack())]
        for thread, stack in fits:
            thread.submit(stack.enter_context, runtime.one_blas_thread()).result()
        seen = []
        for thread, stack in fits[first_to_end], fits[1 - first_to_end]:
            seen.append(thread.submit(blas).result())
            thread.submit(stack.close).result()
        assert seen == [{1}, {1}]
        assert one.submit(blas).result() == other.submit(blas).result() == blas() == {3}


def test_the_limit_nests_and_ends_with_a_failure(blas):
    with pytest.raises(ZeroDivisionError), runtime.one_blas_thread():
        with runtime.one_blas_thread():
            pass
        assert blas() == {1}
        raise ZeroDivisionError
    assert blas() == {3}


def test_the_users_own_limit_comes_back(blas):
    with runtime._controller().limit(limits=2):
        with runtime.one_blas_thread():
            assert blas() == {1}
        assert blas() == {2}
    assert blas() == {3}


def test_the_threads_of_one_fit_have_the_limit_too(blas):
    both = threading.Barrier(2, timeout=60)
    with sharing_work(2, LARGE + 1):
        assert each(lambda i: (both.wait(), blas())[1], range(2)) == [{1}, {1}]
    assert blas() == {3}


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives a kernel that adds a constant, as a new process would find it."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    source = tmp_path / "toy.py"

    def load(constant=1):
        text = f"from mboost_py.compiled import kernel\n@kernel\ndef add(x):\n    return x + {constant}\n"
        if not source.exists() or source.read_text() != text:
            source.write_text(text)
        return runpy.run_path(str(source), run_name="runpy")["add"]

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[: len(old) // 2], lambda old: b"no pickle"])
def test_a_damaged_cache_is_replaced(fresh, tmp_path, suffix, damage):
    fresh()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert fresh()(1) == 2
    assert (add := fresh())(1) == 2 and add.stats.cache_hits


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_full_disk_neither_ends_the_call_nor_revives_older_code(fresh, monkeypatch, step):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    fresh(1)(1)
    with monkeypatch.context() as patch:
        patch.setattr(caching.IndexDataCacheFile, step, fail)
        assert fresh(10)(1) == 11
    assert fresh(10)(1) == 11


def test_a_cache_whose_folder_has_become_a_file(fresh, tmp_path):
    add = fresh()
    (tmp_path / "cache").rename(tmp_path / "moved")
    (tmp_path / "cache").touch()
    assert add(1) == 2
