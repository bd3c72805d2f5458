"""Figures drawn from the tables that results and selection compute.

x and y are positions along the axes, z is the height of a surface, and `ax` is a matplotlib Axes. i and j count.
"""
