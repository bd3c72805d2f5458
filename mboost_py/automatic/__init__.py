"""The engine of autoboost: sweeps over binned terms, in several folds side by side.

Within a sweep the loss is replaced by its quadratic approximation, so the compiled loops know no family. r is the
weighted negative gradient of each row and c its weighted curvature. G and H are their sums by cell.
"""
