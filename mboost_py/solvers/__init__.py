"""The search for the learner that fits a gradient best: sets of designs, bounds and cross products.

The letters of the mathematics: X is a design of n rows and p columns, w the rows' weights and W their diagonal matrix,
u the negative gradient, wu = w * u, v any vector with a value per row, and nu the step length. i is a row, j and k are
learners, and m is a step.

A learner's scores are g = X'Wu. Its gain is the fall in the weighted squared error of u that its fit achieves. With the
matrices of its `Smoother`, the gain is |root @ g|^2 and the coefficients are inverse @ g.
"""
