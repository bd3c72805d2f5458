import numpy as np
import pytest

import mboost_py as mb
from support import as_in_r
from support.risk_sets import survival_data


@pytest.mark.parametrize(
    "response, family, first", [("event", mb.CoxPH(), 1), ("status", mb.FineGray(), 0), ("event", mb.Weibull(), 1)]
)
@pytest.mark.parametrize("count", [3, 40])
def test_a_curve_per_subject_from_time_zero(response, family, first, count):
    data = survival_data()
    model = as_in_r.glmboost(f"Surv(time, {response}) ~ x", data, family=family)
    ax = model.plot_survival(data[:count]).axes[0]
    want = (model.survival if first else model.cumulative_incidence)(data[:count])
    assert [tuple(line.get_xydata()[0]) for line in ax.lines] == [(0, first)] * count
    np.testing.assert_allclose([line.get_ydata()[-1] for line in ax.lines], want.iloc[-1])
    assert (ax.get_legend() is not None) == (count == 3)
