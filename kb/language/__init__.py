"""Text <-> model: scan, parse, resolve and print."""
