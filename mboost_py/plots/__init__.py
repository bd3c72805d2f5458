"""Figures drawn from the tables that results and selection compute."""
