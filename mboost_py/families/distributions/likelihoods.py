"""Each row's loss, and its negative gradient for every parameter, in one pass. See `Distribution.fill`.

The responses and the parameters have the shape (n,). `out` has the shape (1, n) for the loss alone, or (1 + p, n) for
the loss and the negative gradients u of p parameters, each on the scale of its link.

Gamma functions are written as their remainders after Stirling's formula. The large parts then cancel on paper, so the
results keep their digits as df, a shape or a size grows without bound.
"""

import math

import numpy as np

from ...compiled import kernel

_HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)
_SERIES = 12.0  # from here on the asymptotic series are exact to rounding
WEIBULL, LOGISTIC, NORMAL = range(3)


@kernel
def _gamma_rest(x: float) -> float:
    """lgamma(x) - (x - 1/2) log x + x - log(2 pi) / 2."""
    if not x >= _SERIES:
        return math.lgamma(x) - (x - 0.5) * np.log(x) + x - _HALF_LOG_2PI
    r = 1 / (x * x)
    return (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * 691 / 360360))))) / x


@kernel
def _digamma_rest(x: float) -> float:
    """psi(x) - log x."""
    shifted, total = x, 0.0
    while 0 <= shifted < _SERIES:
        total -= 1 / shifted
        shifted += 1
    if shifted != x:
        total += np.log(shifted / x)
    r = 1 / (shifted * shifted)
    series = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r * (1 / 132 - r * 691 / 32760)))))
    return total - 0.5 / shifted - series


@kernel
def gaussian(y: np.ndarray, mu: np.ndarray, sigma: np.ndarray, log_sigma: np.ndarray, out: np.ndarray) -> None:
    """The normal loss z^2 / 2 + log(sigma) + log(2 pi) / 2, where z = (y - mu) / sigma."""
    loss = out[0]
    if len(out) == 1:
        for i in range(len(y)):
            z = (y[i] - mu[i]) * (1 / sigma[i])
            loss[i] = 0.5 * z * z + log_sigma[i] + _HALF_LOG_2PI
        return
    u_mu, u_sigma = out[1], out[2]
    for i in range(len(y)):
        precision = 1 / sigma[i]
        z = (y[i] - mu[i]) * precision
        loss[i] = 0.5 * z * z + log_sigma[i] + _HALF_LOG_2PI
        u_mu[i] = z * precision
        u_sigma[i] = z * z - 1


@kernel
def _t_constants(df: float) -> tuple[float, float]:
    """The log of Student's density at 0, and the part of u of log df that is free of z. Rows often share them."""
    half, step = df / 2, np.log1p(1 / df)
    peak = half * step - 0.5 + _gamma_rest(half + 0.5) - _gamma_rest(half) - _HALF_LOG_2PI
    return peak, step + _digamma_rest(half + 0.5) - _digamma_rest(half)


@kernel
def _t(z: float, df: float, constants: tuple[float, float]) -> tuple[float, float, float]:
    """The log-density, the row's weight v, and u of log df."""
    peak, rise = constants
    tail = np.log1p(z * z / df)
    v = (df + 1) / (df + z * z)
    return peak - (df + 1) / 2 * tail, v, (df * (rise - tail) + v * z * z - 1) / 2


@kernel
def student(
    y: np.ndarray, mu: np.ndarray, sigma: np.ndarray, df: np.ndarray, log_sigma: np.ndarray, out: np.ndarray
) -> None:
    """The loss log(sigma) - log t(z), where z = (y - mu) / sigma and t is Student's density with `df`."""
    slopes, constants = len(out) > 1, (0.0, 0.0)
    for i in range(len(y)):
        if not i or df[i] != df[i - 1]:
            constants = _t_constants(df[i])
        z = (y[i] - mu[i]) / sigma[i]
        density, v, u = _t(z, df[i], constants)
        out[0, i] = log_sigma[i] - density
        if slopes:
            out[1, i] = v * z / sigma[i]
            out[2, i] = v * z * z - 1
            out[3, i] = u


@kernel
def gamma(
    y: np.ndarray, log_y: np.ndarray, mu: np.ndarray, log_mu: np.ndarray, shape: np.ndarray, out: np.ndarray
) -> None:
    """The gamma loss lgamma(s) + log(y) - s log(s y / mu) + s y / mu, where s is the shape."""
    for i in range(len(y)):
        s, x = shape[i], y[i] / mu[i]
        misfit = log_y[i] - log_mu[i] + 1 - x
        out[0, i] = log_y[i] + _HALF_LOG_2PI + _gamma_rest(s) - s * misfit - 0.5 * np.log(s)
        if len(out) > 1:
            out[1, i] = s * (x - 1)
            out[2, i] = s * (misfit - _digamma_rest(s))


@kernel
def beta(log_y: np.ndarray, log_rest: np.ndarray, mu: np.ndarray, phi: np.ndarray, out: np.ndarray) -> None:
    """The beta loss log B(a, b) - (a - 1) log(y) - (b - 1) log(1 - y), where a = mu phi and b = (1 - mu) phi.

    `log_rest` is log(1 - y).
    """
    for i in range(len(log_y)):
        s, m = phi[i], mu[i]
        a, b = m * s, (1 - m) * s
        log_m, log_other = np.log(m), np.log1p(-m)
        left, right = log_y[i] - log_m, log_rest[i] - log_other
        rest = _gamma_rest(a) + _gamma_rest(b) - _gamma_rest(s) + _HALF_LOG_2PI
        out[0, i] = log_y[i] + log_rest[i] + rest - a * left - b * right - 0.5 * (log_m + log_other + np.log(s))
        if len(out) > 1:
            left -= _digamma_rest(a)
            right -= _digamma_rest(b)
            out[1, i] = a * (1 - m) * (left - right)
            out[2, i] = a * left + b * right + s * _digamma_rest(s)


@kernel
def poisson(y: np.ndarray, log_factorial: np.ndarray, mu: np.ndarray, log_mu: np.ndarray, out: np.ndarray) -> None:
    """The Poisson loss mu - y log(mu) + log(y!)."""
    for i in range(len(y)):
        out[0, i] = mu[i] - y[i] * log_mu[i] + log_factorial[i]
        if len(out) > 1:
            out[1, i] = y[i] - mu[i]


@kernel
def negative_binomial(
    y: np.ndarray, log_factorial: np.ndarray, mu: np.ndarray, log_mu: np.ndarray, size: np.ndarray, out: np.ndarray
) -> None:
    """The negative binomial loss, for the size s.

    It is lgamma(s) - lgamma(y + s) + log(y!) + (s + y) log(1 + mu / s) - y log(mu / s).
    """
    for i in range(len(y)):
        s, count = size[i], y[i]
        by_mean = np.log1p(mu[i] / s)
        by_count, loss = 0.0, (s + count) * by_mean
        if count:
            by_count = np.log1p(count / s)
            rising = (count + s - 0.5) * by_count - count + _gamma_rest(count + s) - _gamma_rest(s)
            loss += log_factorial[i] - count * log_mu[i] - rising
        out[0, i] = loss
        if len(out) > 1:
            if count:
                by_count += _digamma_rest(count + s) - _digamma_rest(s)
            residual = (count - mu[i]) / (mu[i] + s)
            out[1, i] = s * residual
            out[2, i] = s * (by_count - by_mean - residual)


@kernel
def add_zeros(y: np.ndarray, p: np.ndarray, base_has_zeros: bool, out: np.ndarray) -> None:
    """Turn `out` of a base distribution g into that of the mixture p [y = 0] + (1 - p) g(y). u of p comes last."""
    for i in range(len(y)):
        share = 1.0  # that the row comes from the base
        if y[i]:
            out[0, i] -= np.log1p(-p[i])
        else:
            base = (1 - p[i]) * np.exp(-out[0, i]) if base_has_zeros else 0.0
            share = base / (p[i] + base)
            out[0, i] = -np.log(p[i] + base)
        if len(out) > 1:
            for k in range(1, len(out) - 1):
                out[k, i] = share * out[k, i] if share else 0.0
            out[-1, i] = 1 - share - p[i]


@kernel
def _normal_tail(e: float) -> tuple[float, float]:
    """Minus the log of the survivor function, and the hazard."""
    surprise = 0.5 * e * e + _HALF_LOG_2PI
    if e < 30:
        survivor = 0.5 * math.erfc(e / math.sqrt(2))
        return -np.log(survivor), np.exp(-surprise) / survivor
    r = 1 / (e * e)
    hazard = e / (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r))))
    return surprise + np.log(hazard), hazard


@kernel
def log_time(
    kind: int,
    log_t: np.ndarray,
    event: np.ndarray,
    mu: np.ndarray,
    sigma: np.ndarray,
    log_sigma: np.ndarray,
    out: np.ndarray,
) -> None:
    """The loss d (log(sigma) - log g(e)) - (1 - d) log S(e), where e = (log t - mu) / sigma and d is `event`.

    g and S are the density and the survivor function of the error that `kind` names.
    """
    for i in range(len(log_t)):
        e, d = (log_t[i] - mu[i]) / sigma[i], event[i]
        if kind == WEIBULL:
            hazard = np.exp(e)
            loss, slope = hazard - d * e, hazard - d
        elif kind == LOGISTIC:
            small = np.exp(-abs(e))
            loss = (1 + d) * (max(e, 0.0) + np.log1p(small)) - d * e
            slope = (1 + d) * (1.0 if e > 0 else small) / (1 + small) - d
        elif d:
            loss, slope = 0.5 * e * e + _HALF_LOG_2PI, e
        else:
            loss, slope = _normal_tail(e)
        out[0, i] = loss + d * log_sigma[i]
        if len(out) > 1:
            out[1, i] = slope / sigma[i]
            out[2, i] = e * slope - d


@kernel
def box_cox(
    log_y: np.ndarray,
    log_mu: np.ndarray,
    sigma: np.ndarray,
    nu: np.ndarray,
    tau: np.ndarray,
    log_mass: np.ndarray,
    out: np.ndarray,
) -> None:
    """The Box-Cox loss log(y sigma) + log_mass - nu log(y / mu) - log g(z), where z = ((y / mu)^nu - 1) / (nu sigma).

    g is Student's density with `tau` df, or the normal if `tau` is empty. `log_mass` is the log of the probability that
    the truncation leaves. u of mu is for the log link, and u of tau lacks the part of `log_mass`.
    """
    slopes, heavy, constants = len(out) > 1, len(tau) > 0, (0.0, 0.0)
    for i in range(len(log_y)):
        if heavy and (not i or tau[i] != tau[i - 1]):
            constants = _t_constants(tau[i])
        x, s = log_y[i] - log_mu[i], sigma[i]
        q = nu[i] * x
        growth = np.expm1(q)
        z = (growth / nu[i] if q else x) / s
        density, v, u_tau = _t(z, tau[i], constants) if heavy else (-0.5 * z * z - _HALF_LOG_2PI, 1.0, 0.0)
        loss = log_y[i] + np.log(s) + log_mass[i] - q - density
        out[0, i] = np.inf if np.isnan(loss) else loss
        if not slopes:
            continue
        cut = 0.0  # H, which the truncation adds
        a = 1 / (s * abs(nu[i]))
        if a < 1e100:
            cut = a * np.exp((_t(a, tau[i], constants)[0] if heavy else -0.5 * a * a - _HALF_LOG_2PI) - log_mass[i])
        if abs(q) < 1e-3:
            z_by_nu = x * x / s * (1 / 2 + q * (1 / 3 + q * (1 / 8 + q / 30)))
        else:
            z_by_nu = (x * (1 + growth) / s - z) / nu[i]
        out[1, i] = v * z * (1 + growth) / s - nu[i]
        out[2, i] = v * z * z - 1 + cut
        out[3, i] = x - v * z * z_by_nu + (cut / nu[i] if cut else 0.0)
        if len(out) > 4:
            out[4, i] = u_tau
