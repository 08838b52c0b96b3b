"""Diagrams of a rule file, and its display in notebooks."""
