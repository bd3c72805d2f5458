"""Fitted models, and the tables that they give."""
