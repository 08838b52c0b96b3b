"""Models that score rows instead of matching rules, saved as JSON."""
