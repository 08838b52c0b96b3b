"""Suggesting the next edit to a rule file.

The rows are divided in two. On one part, a quick `forecast` of the policy weighs many edits. The most
promising are written into the text, which is run on the other part, and those that gain are offered.
"""
