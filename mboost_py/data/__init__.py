"""Frames in, clean columns out."""
