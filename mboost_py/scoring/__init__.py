"""How well a model predicts: scores, calibration, and the tables behind the plots that check it."""
