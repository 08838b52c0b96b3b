"""Tables: files to DataFrames and back, and DataFrames to encoded columns."""
