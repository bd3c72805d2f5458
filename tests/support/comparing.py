"""Holding a model to what a recorded case expects."""

import numpy as np

import mboost_py as mb


def aligned(got, want, label):
    # R's JSON does not tell a scalar from a vector of one, nor a vector from a one-column matrix.
    got, want = np.squeeze(np.asarray(got)), np.squeeze(np.asarray(want))
    assert got.shape == want.shape, f"shape of {label}"
    return got, want


def assert_same(got, want, label):
    np.testing.assert_array_equal(*aligned(got, want, label), err_msg=label)


def assert_close(got, want, tol, label):
    # Relative to the largest expected value, since single entries may be zero up to rounding.
    got, want = aligned(got, want, label)
    allowed = tol * (np.abs(want).max() or 1.0)
    np.testing.assert_allclose(got.astype(float), want, rtol=0, atol=allowed, equal_nan=False, err_msg=label)


def observed(kind, want, model, newdata):
    """The model's counterpart of an expectation that is one array. Only leading rows are recorded."""
    match kind:
        case "risk" | "start" | "nuisance" | "alpha":
            return getattr(model, kind)
        case "fitted":
            return np.asarray(model.fitted())[: len(want)]
        case "response":
            return np.asarray(model.fitted(type="response"))[: len(want)]
        case "partial":
            return np.asarray(model.predict(which=list(range(len(model.terms)))))[: len(want)]
        case "predict":
            return model.predict(newdata)
        case "coef":
            return model.coef()
        case "df":
            return np.asarray(model.aic().df)[-1]
        case "varimp":
            return model.varimp().loc[list(model.terms), "reduction"]
    raise KeyError(f"unknown kind of expectation {kind!r}")


def check(kind, want, model, newdata, tol):
    match kind:
        case "selected":
            assert_same(model.selection_path, want, kind)
        case "classes":
            assert_same(np.asarray(model.predict(type="class")).astype(str), np.array(want).astype(str), kind)
        case "coef" if isinstance(want, dict):
            coef = model.coef()
            assert_close([np.asarray(coef[name]).item() for name in want], list(want.values()), tol, kind)
        case "aic":
            result = model.aic(want["method"], df=want["df"])
            assert_close(result.criterion, want["values"], tol, "aic.criterion")
            assert_close(result.df, want["dfs"], tol, "aic.df")
            assert_same(result.mstop, want["mstop"], "aic.mstop")
        case "cvrisk":
            result = mb.cvrisk(model, folds=np.array(want["folds"]))
            assert_close(np.asarray(result.risk).mean(axis=0), want["mean"], tol, "cvrisk.risk")
            assert_same(result.mstop, want["mstop"], "cvrisk.mstop")
        case "stabsel":
            result = mb.stabsel(model, q=want["q"], pfer=want["pfer"], folds=np.array(want["folds"]))
            probabilities = result.probabilities[list(model.terms)]
            assert_close(result.cutoff, want["cutoff"], tol, "stabsel.cutoff")
            assert_close(probabilities, want["probabilities"], tol, "stabsel.probabilities")
        case "survival":
            assert_close(model.survival(newdata, times=want["times"]), want["values"], tol, kind)
        case _:
            assert_close(observed(kind, want, model, newdata), want, tol, kind)
