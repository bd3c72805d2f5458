"""The limit on BLAS, and Numba's settings."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from mboost_py import runtime
from mboost_py.compiled import kernel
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


def test_a_kernel_runs_where_no_cache_can_be_written():
    exec("def add(x):\n    return x + 1", space := {})  # it has no file, beside which a cache could lie
    assert kernel(space["add"])(1) == 2


def in_new_process(script, *arguments, **variables):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, text=True)


def test_importing_and_loading_need_no_numba():
    script = """
import sys, mboost_py as mb
models = [mb.load(path) for path in sys.argv[1:]]
print(len(models), {"numba", "llvmlite"} & sys.modules.keys())
"""
    folder = Path(__file__).parent / "storage" / "released"
    names = "1/Binomial 1/CoxPH-entry 1/bmono-options 1/learner-11 2/bbs-options+data 3/auto+data 3/lss-learners+data"
    assert in_new_process(script, *(folder / f"{name}.mboost" for name in names.split())).stdout == "7 set()\n"


def test_compiling_is_announced_once_and_only_with_progress(tmp_path):
    script = """
import sys, mboost_py as mb
for step, (family, progress) in enumerate([("poisson", False), ("poisson", True), ("binomial", True), ("coxph", True)]):
    print(f"\\nfit {step}", file=sys.stderr)
    formula = "Surv(x, y) ~ z" if family == "coxph" else "y ~ z"
    data = dict(x=[1, 2, 3, 4], y=[0, 1, 0, 1], z=[1, 2, 3, 5])
    mb.glmboost(formula, data, family=family, mstop=2, nu=0.1, progress=progress)
"""
    fits = in_new_process(script, NUMBA_CACHE_DIR=str(tmp_path)).stderr.split("\nfit ")[1:]
    assert [fit.count("mboost_py: compiling") for fit in fits] == [0, 0, 1, 0]
    assert fits[0].strip() == "0"
    assert "compiling" not in in_new_process(script, NUMBA_CACHE_DIR=str(tmp_path)).stderr


KERNELS = """
from mboost_py.compiled import kernel
{}

@kernel
def _inner(x):
    return x + 1

@kernel
def {}(x):
    return 2 * _inner(x)
"""


@pytest.fixture
def kernel_files(tmp_path, monkeypatch):
    """Two new files of kernels, of which the second also imports a kernel of the first."""
    (tmp_path / "first_kernels.py").write_text(KERNELS.format("", "first"))
    (tmp_path / "second_kernels.py").write_text(KERNELS.format("from first_kernels import first", "second"))
    monkeypatch.syspath_prepend(tmp_path)
    yield import_module("second_kernels")
    del sys.modules["first_kernels"], sys.modules["second_kernels"]


def test_threads_may_make_the_first_call_together(kernel_files):
    together, second = threading.Barrier(4, timeout=60), kernel_files.second
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda x: (together.wait(), second(x))[1], range(4))) == [2, 4, 6, 8]
    assert len(kernel_files.second.signatures) == 1


def test_an_imported_kernel_still_finds_what_it_calls(kernel_files):
    assert kernel_files.second(1) == kernel_files.first(x=1) == 4


def test_a_kernel_can_be_pickled_before_and_after_its_first_call(kernel_files):
    first = kernel_files.first
    assert [pickle.loads(pickle.dumps(first))(x) for x in (1, 2)] == [4, 6]


FITS = """
import sys, numpy as np, mboost_py as mb
rng = np.random.default_rng(0)
x = rng.normal(size=(80, 300))
d = dict(a=x[:, 0], b=x[:, 1], g=rng.choice(list("pqr"), 80), y=x[:, 0] + x[:, 2] + rng.normal(size=80))
d |= dict(e=d["y"] > 0, t=np.exp(d["y"]), n=rng.poisson(np.exp(d["a"] / 2)))
models = [
    mb.gamboost("y ~ a + b + g", d, folds=8, max_mstop=8),
    mb.gamboost("y ~ bspatial(a, b, knots = 3) + bbs(a, by = b) + brandom(g) + bmono(a)", d, mstop=4),
    mb.gamboost("e ~ a + b + g + bols(a)", d, family="binomial", mstop=4),
    mb.glmboost(x, d["y"], mstop=6),
    mb.glmboost(x, d["e"], family="binomial", mstop=6),
    mb.glmboost("n ~ a + b", d, family="nbinomial", mstop=4),
    mb.glmboost("y ~ a + b", d, family=mb.QuantReg(0.7), mstop=4),
    mb.glmboost("Surv(t, e) ~ a + b", d, family="coxph", mstop=4),
    mb.likboost("Surv(t, e) ~ a + bbs(b)", d, family="coxph", mstop=3),
    mb.likboost("n ~ a + bbs(b)", d, family="poisson", mstop=3),
    mb.blackboost("y ~ a + b + g", d, mstop=3),
    mb.adaboost("e ~ a + b + g", d, mstop=3),
    mb.gamboostLSS("y ~ a + b", d, mstop=6),
    mb.autoboost("I(y + 9 * (g == 'p') * e) ~ g + e", d, groups=np.arange(80) % 2),
]
np.save(sys.argv[1], np.column_stack([model.predict(type="response") for model in models]))
"""


@pytest.mark.filterwarnings("ignore::mboost_py.BoostWarning")
def test_fits_are_the_same_without_compiling(tmp_path, monkeypatch):
    plain, compiled = tmp_path / "plain.npy", tmp_path / "compiled.npy"
    subprocess.run([sys.executable, "-c", FITS, plain], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    monkeypatch.setattr(sys, "argv", ["", compiled])
    exec(FITS, {})
    np.testing.assert_allclose(np.load(plain), np.load(compiled), atol=1e-7)
