"""Says how long a resampling will take, where no progress bar does.

It logs. A warning would be about the result, and under ``-W error`` would end the very run that it announces.
"""

import logging
from math import ceil
from time import monotonic

_LONG = 300  # seconds still to go that are worth a word
_SAMPLE = 10  # seconds of work that show the pace
_START_UP = 60  # seconds that compiling and starting workers stay well below


class TimeEstimate:
    """An estimate of the time that some jobs still need, which is logged once if it is long.

    Jobs that run side by side end at about the same time, so the pace is that of whole rounds.
    """

    def __init__(self, count: int, at_once: int, wanted: bool) -> None:
        self._count, self._at_once, self._wanted = count, at_once, wanted
        self._since = monotonic()

    def update(self, done: int) -> None:
        """Note that so many jobs are done."""
        rounds, begun = divmod(done, self._at_once)
        if begun or not self._wanted:
            return
        elapsed = monotonic() - self._since
        if rounds == 1:
            self._since += elapsed  # later rounds are timed without it
        if elapsed < (_START_UP if rounds == 1 else _SAMPLE):
            return
        left = elapsed / max(rounds - 1, 1) * (ceil(self._count / self._at_once) - rounds)
        if left >= _LONG:
            self._wanted = False
            logging.getLogger("mboost_py").warning(
                f"mboost_py: {done:,} of {self._count:,} resamples are done, and the rest will take about "
                f"{_in_words(left)}. progress=True shows a bar, and progress=False says nothing."
            )


def _in_words(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"
