"""All that is particular to autoboost. `averaging.averaged` runs these steps in order.

1. `screening` leaves out useless columns, and `binning` puts each variable on at most 256 bins.
2. The rows are split into folds. Each fold grows a `FoldModel` on its own rows, in sweeps: a sweep gives every variable
   a short Newton step along the best of a few learners, in the compiled loops of `sweep_kernels`.
3. The `Ensemble` stops all folds where their summed held-out risk is least.
4. Each fold searches its own rows for pairs of variables, and sweeps again with them. They stay if held-out rows gain.
5. `purity` averages the folds, and moves from each pair to the two curves whatever those can hold.
6. `levels` corrects the start, so that the training rows have the predicted total.

Within a sweep the loss is replaced by its quadratic approximation (`losses`), so the compiled loops know no family. In
them, r is the weighted negative gradient of each row and c its weighted curvature. G and H are their sums by cell.
"""
