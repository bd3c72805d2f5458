"""All that is particular to autoboost.

`fitting/autoboost.py` takes step 1, `stages` steps 2 to 5, and `averaging` the rest.

1. `screening` leaves out useless columns, and `binning` puts each variable on at most 256 bins.
2. The rows are split into folds. Each fold grows a `FoldModel` on its own rows, in sweeps: a sweep gives every variable
   a short Newton step along the best of a few learners, in the compiled loops of `sweep_kernels`.
3. The `Ensemble` stops all folds where their summed held-out risk is least. A time adds `forward` folds.
   The `calendar` parts of dates that held-out rows do not want are dropped, and the fit begins again.
   `linear_stage` starts the curves again from a `ridge` regression on all numbers, if held-out rows gain by that.
   `trend` prepares the curves of dates for rows that lie in the future.
4. Each fold searches its own rows for pairs of variables, and sweeps again with them. They stay if held-out rows gain.
5. `purity` averages the folds, and moves the additive part of each pair into the curves of its two variables.
   Pairs that few folds chose, or that add next to nothing, are dropped. Their additive part stays, as the curves of
   those folds were fitted beside it. The folds grow once more with the pairs that stay, and both fits are averaged.
6. `levels` corrects the start, so that the training rows have the predicted total.
   `time_variation` then lets the effects of a Cox model vary. `distributions` runs the stages for each parameter.

Within a sweep the loss is replaced by its quadratic approximation (`losses`), so the compiled loops know no family.
They see a `WorkingResponse`: each row's weighted negative gradient and curvature. G and H are their sums by cell.

A curve is the main effect of one variable, with a value for each bin. A pair is the interaction of two variables, with
a value for each cell of a table of coarser bins. The last bin of a variable is its gap, which has the missing values.
"""
