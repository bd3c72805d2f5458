"""Edits: functions from a fitted `Model` to a new one. They work on the forms of terms, and know no kind of learner.

An edit changes what it names and nothing else. So the means on which `explain` centres the terms, and the baseline of a
survival model, stay those of the fit.
"""
