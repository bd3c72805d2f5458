"""Fitted terms as a few plain forms, from which they can be exported or edited without knowing any learner.

A form is plain data. It reads the evaluated variables of a formula by their keys, and its `evaluate` defines what it
means. Its value is NaN wherever the term has no answer.
"""
