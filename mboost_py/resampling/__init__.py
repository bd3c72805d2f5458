"""Folds, the workers that refit on them, and the held-out risk."""
