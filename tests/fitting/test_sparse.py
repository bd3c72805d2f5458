import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mboost_py as mb
from support import as_in_r
from support.recorded import ignoring_boost_warnings

RNG = np.random.default_rng(0)
X = np.c_[np.full(90, 2.0), RNG.poisson(0.3, (90, 12)), np.zeros(90), np.ones(90)]
Y = RNG.poisson(np.exp(X[:, 1] - X[:, 2])).astype(float)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix_gives_the_model_of_the_dense_one(family, center, form):
    options = {"family": family, "center": center, "weights": np.resize([1, 0, 2], 90), "mstop": 60}
    with ignoring_boost_warnings():
        got, want = (as_in_r.glmboost(x, np.r_[np.nan, Y[1:]], **options) for x in (form(X), X))
        assert got.terms == want.terms
        assert_array_equal(got.selection_path, want.selection_path)
        for measure in (
            lambda model: model.coef(),
            lambda model: model.fitted(),
            lambda model: model.predict(form(X)),
            lambda model: model.predict(X),
            lambda model: model.aic().df,
            lambda model: mb.cvrisk(model).risk,
            lambda model: mb.deselect(model, 0.1).coef(),
            lambda model: mb.probing(model).risk,
            lambda model: mb.stabsel(model, q=2, cutoff=0.9, B=5).path,
            lambda model: model.partial_effect("x1"),
        ):
            assert_allclose(measure(got), measure(want), rtol=1e-9, atol=1e-10)
    plt.close(got.plot_effects())


def test_it_never_becomes_dense():
    x = sparse.random_array((20_000, 5_000), density=2e-3, random_state=0)
    y = x.tocsc()[:, :3].sum(axis=1)
    as_in_r.glmboost(sparse.csr_array(X[:, :13]), Y)  # compiles
    tracemalloc.start()
    model = as_in_r.glmboost(x, y, mstop=30)
    model.predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.selected == ["x0", "x1", "x2"]
    assert peak < 0.3 * 8 * 20_000 * 5_000  # most of it is the room for cross products, which is never touched


def test_gaps_in_it_are_refused():
    with pytest.raises(mb.DataError, match="missing or infinite in 1 values"):
        as_in_r.glmboost(sparse.csr_array([[np.nan], [1], [2]]), [1, 2, 3])


def test_a_full_column_far_from_zero_is_not_lost(tmp_path):
    x = np.c_[X[:, :13], 1.7e9 + 600 * Y]
    mb.deselect(model := as_in_r.glmboost(sparse.csr_array(x), Y)).save(tmp_path / "model", data=True)
    assert_allclose(model.risk, as_in_r.glmboost(x, Y).risk, rtol=1e-6, atol=1e-12)
    assert_allclose(mb.load(tmp_path / "model")[101].fitted(), Y, atol=1e-3)
