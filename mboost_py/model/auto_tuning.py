"""What mstop="auto" has decided about a path, apart from its length."""

from dataclasses import dataclass

from ..engines.problem import Problem


@dataclass(frozen=True)
class Screening:
    """The settings of a first path through all learners, after which the least useful ones are dropped."""

    lead: int
    steps: int
    share: float


@dataclass(frozen=True)
class AutoTuning:
    """The choices of mstop="auto" that change the problem: which learners compete, and which steps come first."""

    lead: int = 0  # the first steps of a distributional model, which all go to the location
    kept: tuple[int, ...] | None = None  # the learners that compete, unless all do
    screening: Screening | None = None  # what chose them

    def applied(self, problem: Problem) -> Problem:
        """The problem with these choices made."""
        led = problem.with_lead(self.lead) if self.lead else problem
        return led if self.kept is None else led.among(self.kept)
