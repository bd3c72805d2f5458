"""Gradient boosting with nu="auto" on a quadratic model of the risk, which leaves the rows alone for many steps.

A stretch of steps needs only the scores X'Wu and the Hessian X'WHX of a working set of learners. After it, a refresh
goes back to the rows for the exact risk and scores, and the stretch is shortened if the model has misled it.
"""
