"""The form of a sum of decision trees."""

from dataclasses import dataclass

import numpy as np

from ..data.values import Values
from .form import Form


@dataclass(frozen=True, eq=False)
class Branch:
    """A split of a tree. Each side is another split, or the value of a leaf.

    A row goes left if its feature is at most the threshold. If `left_codes` are given, it must be one of those instead.
    """

    feature: int  # a position among the features of the `TreeSum`
    threshold: float
    left_codes: tuple[int, ...] | None
    left: "Branch | float"
    right: "Branch | float"

    def goes_left(self, x: np.ndarray) -> np.ndarray:
        """The mask of the rows that go left, given their values of the feature."""
        return x <= self.threshold if self.left_codes is None else np.isin(x, self.left_codes)


@dataclass(frozen=True, eq=False)
class TreeSum(Form):
    """A sum of trees: f = the total of the leaves that a row reaches, or NaN if any of its features is NaN.

    The features are forms too: a number as it stands, the code of a level, or a column of a model matrix. Where the
    trees have an answer for gaps, the feature gives the number that a gap counts as.
    """

    features: tuple[Form, ...]
    trees: tuple[Branch | float, ...]

    def evaluate(self, values: Values) -> np.ndarray:
        """The sum in each row."""
        features = [feature.evaluate(values) for feature in self.features]
        total = sum(_leaves(tree, features) for tree in self.trees)
        return np.where(sum(map(np.isnan, features)), np.nan, total)


def _leaves(node: Branch | float, features: list[np.ndarray]) -> np.ndarray | float:
    """The value of the leaf that each row reaches from a node."""
    if not isinstance(node, Branch):
        return node
    goes_left = node.goes_left(features[node.feature])
    return np.where(goes_left, _leaves(node.left, features), _leaves(node.right, features))
