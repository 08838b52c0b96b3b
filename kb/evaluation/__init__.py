"""Measuring rule bases and models: metrics, resampling, comparison and choice of columns."""
