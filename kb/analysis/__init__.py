"""Proofs about rule files: check, diff and simplify, and the solver that they share."""
