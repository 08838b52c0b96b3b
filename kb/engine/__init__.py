"""Rule file + facts -> decisions. `record` and all that it imports need no NumPy or pandas."""
