"""Bringing data back to an edited rule file."""
