"""Chooses how two versions of a name are compared."""

from kb.analysis.diff.pair import BaseContrast, Comparison, Contrast
from kb.analysis.diff.worked_out import WorkedOutContrast
from kb.model import Decision, RuleFile


def contrast_of(comparison: Comparison, before: str, after: str) -> BaseContrast:
    old, new = (engine.file for engine in comparison.solver.engines)
    picks_constants = _picks_constants(old, before) and _picks_constants(new, after)
    # Exact regions of a decision that only follows an edited price would be many, and tell little.
    worked_out = [name for name in new.needs(after) & new.derived.keys() if not _picks_constants(new, name)]
    edited = any(old.derived.get(name) != new.derived[name] for name in worked_out)
    follows_an_edit = edited and not new.decisions.keys().isdisjoint(worked_out)
    return (Contrast if picks_constants and not follows_an_edit else WorkedOutContrast)(
        comparison, before, after
    )


def _picks_constants(file: RuleFile, name: str) -> bool:
    step = file.derived.get(name)
    return isinstance(step, Decision) and not (step.computed or step.traits.collects)
