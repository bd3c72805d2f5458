"""The search for the learner that fits a gradient best: sets of designs, bounds and cross products."""
