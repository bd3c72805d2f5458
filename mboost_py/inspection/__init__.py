"""The tables that a model gives: coefficients, effects, importance, criteria and summaries."""
