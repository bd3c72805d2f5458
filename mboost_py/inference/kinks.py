"""The exact minimum of a penalised check loss, by a primal-dual interior point method (Portnoy & Koenker 1997)."""

import numpy as np

_ROUNDS = 200
_GAP = 1e-7  # the share of the first duality gap that may remain
_CENTRING, _TO_BOUNDARY = 0.2, 0.95


def exact_change(
    x: np.ndarray,
    residuals: np.ndarray,
    w: np.ndarray,
    slopes: tuple[float, float],
    penalty: np.ndarray,
    coef: np.ndarray,
) -> np.ndarray:
    """The change from `coef`, which leaves these residuals, to the minimum of the risk plus penalty @ coef**2 / 2.

    A residual is split into its parts above and below 0. Each row's negative gradient u lies between the slopes, and
    at the minimum either a part is 0 or u is at that part's slope.
    """
    signs, shares = np.array([[-1.0], [1.0]]), w / w.sum()
    change, u = np.zeros(len(coef)), np.zeros(len(w))
    parts = (signs * residuals).clip(0) + shares @ np.abs(residuals)
    room = signs * (np.array(slopes)[:, None] - u)
    enough = _GAP * (parts * room).mean(axis=0) @ shares
    for _ in range(_ROUNDS):
        if (gap := (parts * room).mean(axis=0) @ shares) <= enough:
            break
        aims, softness = _CENTRING * gap / room, (parts / room).sum(axis=0)
        pull = (residuals - x @ change - (signs * aims).sum(axis=0)) / softness
        information = (x.T * (w / softness)) @ x + np.diag(penalty)
        step = np.linalg.solve(information, w * (u + pull) @ x - penalty * (coef + change))
        u_step = pull - x @ step / softness
        room_step = -signs * u_step
        parts_step = aims - parts - parts * room_step / room
        share = _TO_BOUNDARY / max(_TO_BOUNDARY, (-room_step / room).max(), (-parts_step / parts).max())
        change, u = change + share * step, u + share * u_step
        room, parts = room + share * room_step, parts + share * parts_step
    return change
