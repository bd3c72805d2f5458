import numpy as np
import pytest
from scipy.special import expit

import mboost_py as mb
from support import as_in_r

BODYFAT = mb.datasets.load("bodyfat")
FORMULA = "DEXfat ~ age + hipcirc + waistcirc"


def residual(y, f, w):
    return y - f


def squared(y, f):
    return (y - f) ** 2


@pytest.mark.parametrize("measure", [{"loss": squared}, {"risk": lambda y, f, w: w @ squared(y, f)}])
def test_squared_error_by_hand_is_gaussian(measure):
    options = {"weights": 1 + np.arange(len(BODYFAT)) % 3, "offset": BODYFAT.age / 10}
    own = as_in_r.gamboost(FORMULA, BODYFAT, family=mb.Family(residual, **measure), **options)
    built_in = as_in_r.gamboost(FORMULA, BODYFAT, **options)
    np.testing.assert_allclose(own.fitted(), built_in.fitted())
    folds = mb.cv(own, "kfold", B=3)
    np.testing.assert_allclose(*(mb.cvrisk(model, folds, max_mstop=300).risk for model in (own, built_in)))


def test_a_logistic_loss_by_hand_predicts_classes():
    data = mb.datasets.load("birthwt")
    family = mb.Family(lambda y, f, w: y - expit(f), loss=lambda y, f: np.logaddexp(0, f) - y * f, response=expit)
    own, built_in = (
        as_in_r.glmboost("low ~ lwt + race + ht", data, family=f, nu=1) for f in (family, mb.Binomial(type="glm"))
    )
    np.testing.assert_allclose(own.fitted("response"), built_in.fitted("response"))
    assert own.predict(type="class").equals(built_in.predict(type="class"))


@pytest.mark.parametrize(("start", "expected"), [(3, 3), (lambda y, w: y.min(), BODYFAT.DEXfat.min())])
def test_start(start, expected):
    assert as_in_r.glmboost(FORMULA, BODYFAT, family=mb.Family(residual, squared, start=start)).start == expected


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (mb.Family(lambda y, f, w: f - y, squared, start=0), "negative gradient of the loss"),
        (mb.Family(lambda y, f, w: (y - f).sum(), squared), "one value per row"),
        (mb.Family(lambda y, f, w: y * np.nan, squared, start=0), "not finite"),
        (mb.Family(lambda y, f, w: np.subtract(y, f, out=y), squared), "read-only"),
    ],
)
def test_a_faulty_family_is_never_fitted_silently(family, message):
    with pytest.raises(ValueError, match=message):
        as_in_r.glmboost(FORMULA, BODYFAT, family=family)


@pytest.mark.parametrize("start", [None, 0])
def test_the_default_call_names_a_gradient_of_the_wrong_sign(start):
    with pytest.raises(ValueError, match="negative gradient of the loss"):
        mb.glmboost(FORMULA, BODYFAT, family=mb.Family(lambda y, f, w: f - y, squared, start=start))
