"""The defaults that several public functions share. Their signatures refer to these, and `help()` shows the values.

An argument whose default is None is one that was not given, and needs no entry.
"""

MSTOP = "auto"
NU = "auto"  # of gradient boosting
LIKELIHOOD_NU = 0.1
BASELEARNER = "bbs"
DFBASE = 4
CENTER = True
LSS_METHOD = "noncyclic"
STABILIZATION = "none"
SEED = 0
N_JOBS = -1  # all cores
