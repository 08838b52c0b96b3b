"""Drift: how far the rows that a file decides have moved from those of a baseline."""
