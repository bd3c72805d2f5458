"""The choice among likelihood boosting's candidates, sparing those that cannot win.

For scores U, information F and penalty P, a step's penalised score is U'(F + P)^-1 U. That is at most
U'P^-1 U, which needs no information; and if the log-likelihood is concave, it is at least the step's gain.
"""

import numpy as np

from ...errors import DataError
from ...families.abilities import SquaredError
from ...solvers.set_kernels import SLACK, TIE
from ...solvers.stacks import DenseStack
from .candidates import Candidate, Newton, Standardised, invert, times
from .scoring import Point


class CandidateSearch:
    """The search for the candidate whose step is best by the `criterion`.

    Single columns are held in one matrix, so that thousands of them cost one product per step. The other candidates are
    the `groups`.
    """

    def __init__(
        self, x: Standardised, penalties: np.ndarray, places: np.ndarray, groups: dict[int, Candidate], criterion: str
    ) -> None:
        self.x = x
        self.penalties = penalties
        self.places = places
        self.groups = groups
        self.criterion = criterion
        self.count = len(places) + len(groups)
        self.constant = np.zeros(self.count, bool)
        self.constant[places] = ~x.columns.any(axis=1)
        if self.constant.all():
            raise DataError("Every candidate is constant on the rows of positive weight. Add a term that varies.")
        self._stack = DenseStack(x.columns, np.arange(len(places) + 1))
        self._earlier: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # f and the inverse at a group's last trial
        self._singles: dict[int, Candidate] = {}

    def __getitem__(self, j: int) -> Candidate:
        if j not in self.groups and j not in self._singles:
            at = [np.searchsorted(self.places, j)]
            x = Standardised(*(part[at] for part in self.x))
            self._singles[j] = Candidate.of_columns(x, self.penalties[at, None])
        return self.groups.get(j) or self._singles[j]

    def best(self, point: Point) -> tuple[int, Newton]:
        """The position of the best candidate at this point, and its Newton step."""
        bounded = self.criterion != "deviance" or point.family.concave
        scores = {j: group.design.scores(point.score) for j, group in self.groups.items()}
        bounds = np.full(self.count, np.inf)
        if bounded and self.criterion != "score":
            bounds[self.places] = np.where(
                self.penalties > 0, self._stack.largest_scores(point.score) ** 2 / self.penalties, np.inf
            )
            for j, group in self.groups.items():
                if group.penalty_inverse is not None:
                    bounds[j] = scores[j] @ times(group.penalty_inverse, scores[j])
        bounds[self.constant] = -np.inf

        tried: dict[int, tuple[float, Newton]] = {}
        lead, loose = -np.inf, dict(self._earlier)
        while True:
            j = int(bounds.argmax())
            may_win = bounds[j] * (1 + SLACK) >= lead and bounds[j] > -np.inf
            if not may_win:
                break
            if j in loose:  # the inverse is convex in the share of the information that is left
                f, inverse = loose.pop(j)
                bounds[j] += point.share_kept(f) * (scores[j] @ times(inverse, scores[j]) - bounds[j]) * (1 - 1e-6)
                continue
            tried[j] = self._trial(self[j], point, scores.get(j), lead if bounded else -np.inf)
            if j in scores and np.isfinite(bounds[j]) and point.share_kept(point.f):
                self._earlier[j] = point.f, tried[j][1].inverse
            lead = max(lead, tried[j][0])
            bounds[j] = -np.inf
            if bounded and len(tried) == 1:  # the single columns still in the running get their exact scores at once
                near = np.flatnonzero((bounds[self.places] * (1 + SLACK) >= lead) & ~self.constant[self.places])
                columns = self.x.columns[near] if len(near) < len(self.places) else self.x.columns
                information = point.column_information(columns)
                penalties = 0 if self.criterion == "score" else self.penalties[near]
                bounds[self.places[near]] = (columns @ point.score) ** 2 * invert(information + penalties)
            if lead == 0:  # nothing is left to fit
                bounds[bounds == 0] = -np.inf
        winner = min(j for j, (merit, _) in tried.items() if merit >= lead - TIE * abs(lead))
        return winner, tried[winner][1]

    def _trial(
        self, candidate: Candidate, point: Point, scores: np.ndarray | None, lead: float
    ) -> tuple[float, Newton]:
        step = candidate.newton(point, scores)
        if self.criterion == "score":
            return step.scores @ times(candidate.inverted(step.information), step.scores), step
        pscore = step.scores @ step.change
        if self.criterion == "pscore" or pscore * (1 + SLACK) < lead:
            return pscore, step
        if isinstance(point.family, SquaredError):
            return pscore - step.change @ times(step.information, step.change) / 2, step
        gain = point.risk - point.moved(candidate.direction(step.change)).risk
        return gain if np.isfinite(gain) else -np.finfo(float).max / 2, step
