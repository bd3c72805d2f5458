"""Intervals and tests after boosting: a joint refit of the chosen terms, and its covariance."""
