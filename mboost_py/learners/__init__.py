"""What a term is: a file per kind. A learner is plain data, and builds its design on given rows.

The letters of the mathematics: x is a variable's values on n rows, w the rows' weights, u the negative gradient,
wu = w * u, b coefficients, z the same in whitened coordinates, r a scaled distance, and `lam` the penalty's factor
lambda. t is a position within a spline's interval. i and j count.

A setting typed `object` comes from a formula, may be anything, and is checked where it is used.
"""
