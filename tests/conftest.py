import gc
import signal

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
import pytest

plt.switch_backend("Agg")
pd.set_option("compute.use_numexpr", False)  # where it is installed, eval() would take fewer expressions
# A shell starts a background job with Ctrl-C ignored, and the tests that interrupt a fit would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(20_000)  # most of a test's objects are then gone before the collector looks at them


def pytest_addoption(parser):
    about = "the numbers of partitions for every family and learner; 100 takes minutes"
    parser.addoption("--partitions", type=int, nargs="+", default=[7], help=about)


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no process is left waiting at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_vignettes.py", "test_runtime.py"))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The modules and the tests live to the end, so the garbage collector need not search them again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True)
def clean_pyplot():
    """Close the figures, and hold every plot to leaving rcParams alone."""
    before = dict.copy(mpl.rcParams)
    yield
    plt.close("all")
    assert dict.copy(mpl.rcParams) == before


@pytest.fixture(scope="session")
def databases():
    """SQLite, DuckDB and PostgreSQL, by dialect."""
    from support.databases import opened

    with opened() as by_dialect:
        yield by_dialect
