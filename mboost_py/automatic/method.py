"""The settings of autoboost."""

from dataclasses import dataclass

from ..learners.lists import LearnerList, ParameterLearners
from ..learners.time_varying import time_varying_bases
from ..model.methods import Method, ProblemInputs
from .binned_problem import AutomaticProblem


@dataclass(frozen=True, eq=False)
class AutomaticMethod(Method):
    """Boosting in sweeps over binned variables and their pairs, averaged over folds."""

    pairs: tuple[tuple[str, str], ...] | None  # None to search for them
    most_pairs: int
    monotone: dict[str, int]  # 1 for increasing, and -1
    seed: int

    title = "Automatic boosting"
    unseen = "zero"
    summary_notes = (
        "A term's importance is the rise in the risk (the total loss) when that term is held at its mean. Share is "
        "its fraction of the total importance.",
        "The held-out loss is per row, and is measured on the individual fits. The model averages those fits, and "
        "usually predicts a little better.",
    )
    nu = "auto"
    fits_episodes = False
    for_constant_effects = "Fit with interactions=0, which keeps the hazards proportional."

    def problem(self, inputs: ProblemInputs) -> AutomaticProblem:
        learners = inputs.learners.parts[0] if isinstance(inputs.learners, ParameterLearners) else inputs.learners
        assert isinstance(learners, LearnerList)
        varying = time_varying_bases(learners)  # a refit searches for those afresh
        learners = learners.subset([j for j in range(len(learners)) if j not in varying])
        mandatory = inputs.matrix(inputs.block)
        return AutomaticProblem(learners, inputs.values, inputs.family, inputs.outcome, inputs.offset, mandatory)
