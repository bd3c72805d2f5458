"""Design matrices that are never built, penalties, and the smoothers that they give. It knows no formula.

The letters of the mathematics: X is a design of n rows and p columns, w the rows' weights and W their diagonal matrix,
u a gradient, v any vector with a value per row, b coefficients, G = X'WX, K a penalty, and `lam` its factor lambda.
t is a position in [-1, 1] within a spline's interval, and e are eigenvalues. i, j and k count.
"""
