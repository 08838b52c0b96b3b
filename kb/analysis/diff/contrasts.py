"""Chooses how two versions of a name are compared."""

from kb.analysis.diff.pair import BaseContrast, Comparison, Contrast
from kb.analysis.diff.worked_out import WorkedOutContrast


def contrast_of(comparison: Comparison, old: str, new: str) -> BaseContrast:
    versions = zip(comparison.solver.encodings, (old, new), strict=True)
    picks_constants = all(
        name in each.file.decisions and each.verdict(name).enumerated for each, name in versions
    )
    return (Contrast if picks_constants else WorkedOutContrast)(comparison, old, new)
