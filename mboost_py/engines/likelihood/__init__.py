"""Likelihood-based boosting (Tutz & Binder 2006)."""
