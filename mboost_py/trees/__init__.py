"""Decision trees: how they are grown, stored and applied, and the rules that choose their splits.

The letters of the mathematics: x is a column's values, y the classes, u a gradient, w the weights of the n rows,
and p a p-value. i is a row, j a column and k a class.
"""
