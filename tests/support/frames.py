"""Simulated frames that thousands of tests ask for."""

from functools import lru_cache, wraps


def simulated_once(simulate):
    """Gives each caller a copy, which it may change."""
    remembered = lru_cache(maxsize=16)(simulate)
    return wraps(simulate)(lambda *arguments, **named: remembered(*arguments, **named).copy())
