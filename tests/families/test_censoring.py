import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.duration.survfunc import SurvfuncRight

import mboost_py as mb


def test_an_event_comes_before_a_censoring_at_the_same_time():
    # R gives 1, 1.25, 0, 1.25, 0, 2.5.
    assert_allclose(mb.ipc_weights([1, 2, 2, 3, 4, 5], [1, 1, 0, 1, 0, 1]), [1, 1, 0, 4 / 3, 0, 8 / 3])


@pytest.mark.parametrize("seed", range(5))
def test_weights_are_the_jumps_of_the_kaplan_meier_curve(seed):
    rng = np.random.default_rng(seed)
    time, event = rng.integers(0, 15, 60), rng.random(60) < 0.6
    weights, curve = mb.ipc_weights(time, event), SurvfuncRight(time, event)
    assert_allclose([1 - weights[time <= t].sum() / 60 for t in curve.surv_times], curve.surv_prob, atol=1e-12)
    assert not weights[~event].any()


def test_weights_are_capped():
    time, event = np.arange(10), np.arange(10) == 9
    assert [mb.ipc_weights(time, event, **cap)[-1] for cap in ({}, {"max_weight": 2})] == pytest.approx([10, 2])
    assert mb.ipc_weights(time, event, max_weight=20)[-1] == pytest.approx(10)


def test_columns_of_a_frame_and_samples_with_one_status():
    time = pd.Series([3, 1, 2], dtype="Int64")
    assert_allclose(mb.ipc_weights(time, pd.Series([True, False, True], dtype="boolean")), [1.5, 0, 1.5])
    assert_allclose(mb.ipc_weights(time, [1, 1, 1]), 1)
    assert_allclose(mb.ipc_weights(time, [0, 0, 0]), 0)


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        ([1, 2], [1], "have 2 and 1 values"),
        ([1, -2], [1, 0], "0 or more, but holds -2"),
        ([1, np.nan], [1, 0], "time must be one column"),
        ([[1, 2]], [1, 0], "time must be one column"),
        (pd.to_timedelta([1, None], unit="D"), [1, 0], "drop rows where they are missing"),
        ([1, 2], [1, 2], "0 or 1, but holds 2"),
        ([1, 2], ["dead", "alive"], "Write a comparison"),
        ([1, 2], pd.Series([True, None], dtype="boolean"), "event must be one column"),
    ],
)
def test_bad_data_are_refused(time, event, message):
    with pytest.raises(mb.DataError, match=message):
        mb.ipc_weights(time, event)


@pytest.mark.parametrize("cap", [0.5, np.nan, None, "5"])
def test_a_bad_cap_is_refused(cap):
    with pytest.raises(ValueError, match="max_weight"):
        mb.ipc_weights([1, 2], [1, 0], max_weight=cap)
