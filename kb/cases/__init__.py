"""Test cases for a rule file: the prover makes them, and a table of them is run against the file."""
