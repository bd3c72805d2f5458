"""Tuning, variable selection and uncertainty, all by refitting with new weights."""
