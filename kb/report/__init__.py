"""Offline HTML pages to hand to a reviewer: one about a rule file, and one about a change to it."""
