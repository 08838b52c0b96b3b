"""Rule file + facts -> decisions. Only `columns` and `table` load NumPy and pandas."""
