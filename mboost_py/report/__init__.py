"""The report: one HTML page about a model, for a reader who has no Python."""
