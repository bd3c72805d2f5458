"""Parses a formula's text into a tree, expands the tree into terms, and evaluates expressions on the data."""
