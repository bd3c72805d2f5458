"""Reads the user's data, in any container, into the float arrays and factors that a model works with."""
