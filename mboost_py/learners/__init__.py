"""Base-learners: a description, its design on given rows, and its solver for given weights."""
