"""What would give a wrong model is refused: costly gaps, a status of unknown direction, and the outcome as a term."""

from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mboost_py as mb

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RNG.normal(size=100), "z": RNG.normal(size=100), "entry": RNG.random(100), "w": 1.0})
ROWS = ROWS.assign(y=ROWS.x + ROWS.z, time=RNG.exponential(np.exp(-ROWS.x)), event=RNG.random(100) < 0.7)
ROWS["exit"] = ROWS.entry + ROWS.time
glmboost = partial(mb.glmboost, mstop=5, nu=0.1)
SURVIVAL = {
    "glmboost": partial(glmboost, family="coxph"),
    "gamboost": partial(mb.gamboost, family="weibull"),
    "blackboost": partial(mb.blackboost, family="coxph"),
    "likboost": partial(mb.likboost, family="coxph"),
    "autoboost": mb.autoboost,
    "glmboostLSS": partial(mb.glmboostLSS, family=mb.WeibullLSS()),
    "partitions": lambda formula, rows: glmboost(formula, dd.from_pandas(rows, 2), family="weibull"),
}


def with_gaps(**rows):
    return ROWS.assign(**{name: ROWS[name].mask(ROWS.index.isin(lost)) for name, lost in rows.items()})


@pytest.mark.parametrize(
    "function", [mb.glmboost, mb.gamboost, mb.blackboost, mb.likboost, mb.adaboost, mb.glmboostLSS, mb.gamboostLSS]
)
def test_costly_gaps_need_a_choice(function):
    with pytest.raises(mb.DataError, match="11 of the 100 rows.*'keep'.*'omit'"):
        function("y ~ x + z", with_gaps(x=range(6), z=range(5, 11)))


@pytest.mark.parametrize("holder", [lambda rows: rows, lambda rows: dd.from_pandas(rows, 3)], ids=["memory", "dask"])
@pytest.mark.parametrize("response", ["y", "I(y + time)"])
def test_only_rows_with_a_response_count(holder, response):
    formula = f"{response} ~ x"
    with pytest.warns(mb.BoostWarning, match="Dropped 55 of 100"):
        assert glmboost(formula, holder(with_gaps(y=range(50), x=range(40, 55)))).nobs == 45
    rows = holder(with_gaps(y=range(50), x=range(40, 56)))
    with pytest.raises(mb.DataError, match="6 of the 50 rows.*(?=.*keep)(?=.*omit)"):
        glmboost(formula, rows)
    with pytest.warns(mb.BoostWarning, match="Dropped 56 of 100"):
        assert glmboost(formula, rows, na_action="omit").nobs == 44


def test_gaps_of_expressions_and_weights_count():
    with pytest.raises(mb.DataError, match="cut.*would drop"):
        glmboost("y ~ cut(x, c(-1, 0, 1))", ROWS)
    with pytest.raises(mb.DataError, match="Even 'keep' needs"):
        glmboost("y ~ x", with_gaps(w=range(20)), weights="w")
    assert glmboost("y ~ x", with_gaps(x=range(20)), na_action="keep").nobs == 100


def in_words(censored, event, levels, name="status"):
    return ROWS.assign(**{name: pd.Categorical(np.where(ROWS.event, event, censored), levels)})


PLAIN = [
    ("alive", "dead"),
    ("LIVING", "DECEASED"),
    ("censored", "event"),
    ("no event", "event"),
    ("Censored", "Uncensored"),
    ("censored", "not censored"),
    ("survivor", "non-survivor"),
    ("relapse-free", "relapse"),
    ("0:LIVING", "1:DECEASED"),
    ("stable", "died"),
    ("no", "yes"),
]


@pytest.mark.parametrize("words", PLAIN, ids="/".join)
def test_plain_words_are_read_rightly_or_refused(words):
    fit = partial(SURVIVAL["glmboost"], "Surv(time, status) ~ x")
    assert_allclose(fit(in_words(*words, words)).coef(), fit(ROWS.assign(status=ROWS.event)).coef())
    with pytest.raises(mb.DataError, match="status == <the value"):
        fit(in_words(*words, words[::-1]))


def test_other_words_need_an_order_that_somebody_chose():
    fit, rows = SURVIVAL["glmboost"], in_words("vivant", "mort", None)
    with pytest.raises(mb.DataError, match="guess"):
        fit("Surv(time, status) ~ x", rows)
    chosen = fit("Surv(time, factor(status, levels = c('vivant', 'mort'))) ~ x", rows)
    assert_allclose(chosen.coef(), fit("Surv(time, event) ~ x", rows).coef())
    with pytest.raises(mb.DataError, match="guess"):
        fit("Surv(time, alive) ~ x", in_words("yes", "no", None, "alive"))


@pytest.mark.parametrize("function", SURVIVAL)
def test_every_function_refuses(function):
    with pytest.raises(mb.DataError, match="guess"):
        SURVIVAL[function]("Surv(time, status) ~ x", in_words("living", "dead", None))
    with pytest.raises(mb.FormulaError, match="'time' gives the follow-up time"):
        SURVIVAL[function]("Surv(time, event) ~ x + I(x * log(time))", ROWS)


def test_competing_causes_in_words():
    fit, causes = partial(glmboost, "Surv(time, status) ~ x"), np.where(ROWS.z > 0, "relapse", "death")
    named = fit(in_words("censored", causes, None), family=mb.FineGray("relapse"))
    coded = fit(ROWS.assign(status=ROWS.event * np.where(ROWS.z > 0, 1, 2)), family=mb.FineGray(1))
    assert_allclose(named.coef(), coded.coef())
    for censored in ("none", "well"):
        with pytest.raises(mb.DataError, match="Code censoring as 0"):
            fit(in_words(censored, causes, None), family=mb.FineGray("relapse"))


@pytest.mark.parametrize(
    "formula",
    [
        "Surv(time / 365, event) ~ time",
        "Surv(event = event, time = time) ~ bols(x, by = time)",
        "Surv(time, event) ~ x + offset(log(time))",
        "Surv(time, event) ~ x + strata(time > 1)",
        "Surv(entry, exit, event) ~ bbs(exit)",
        "Surv(entry, entry + time, event) ~ time",
        "Surv(exit - entry, event) ~ exit",
    ],
)
def test_the_follow_up_time_is_no_term(formula):
    with pytest.raises(mb.FormulaError, match="follow-up time"):
        mb.gamboost(formula, ROWS, family="coxph")


@pytest.mark.parametrize(
    "formula",
    [
        "Surv(entry, exit, event) ~ x + I(x * entry)",
        "Surv(entry, entry + time, event) ~ x + entry",
        "Surv(exit - entry, event) ~ x + entry",
        "Surv(time / unit, event) ~ x + I(z / unit)",
        "Surv(time, event) ~ x + time - time",
        "Surv(time, event) ~ x + time(z)",
    ],
)
def test_what_is_known_in_advance_is_a_term(formula):
    assert "x" in glmboost(formula, ROWS, family="coxph", env={"unit": 7, "time": lambda z: z}).terms


def test_a_score_on_partitions_says_what_it_left_out():
    with pytest.warns(mb.BoostWarning, match="Left out 60 rows"):
        glmboost("y ~ x", ROWS).score(dd.from_pandas(with_gaps(x=range(60)), 2))


@pytest.mark.parametrize("causes", [("death", "relapse"), ("transplant", "death"), (1, 2), ("1", "2"), ("c", "b", "a")])
def test_a_cause_is_not_taken_for_censoring(causes):
    status, family = np.resize(causes, len(ROWS)), mb.FineGray(causes[1])
    with pytest.raises(mb.DataError, match="Code censoring as 0"):
        glmboost("Surv(time, status) ~ x", ROWS.assign(status=pd.Categorical(status, causes)), family=family)
    declared = pd.Categorical(status, ["censored" if isinstance(causes[0], str) else 0, *causes])
    named = glmboost("Surv(time, status) ~ x", ROWS.assign(status=declared), family=family)
    coded = glmboost("Surv(time, status) ~ x", ROWS.assign(status=declared.codes), family=mb.FineGray(2))
    assert_allclose(named.coef(), coded.coef())
