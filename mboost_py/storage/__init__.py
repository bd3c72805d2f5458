"""The saved format: a model as JSON and raw arrays, with no pickle and no code."""
