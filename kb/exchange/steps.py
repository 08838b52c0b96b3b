"""What a PMML or DMN export must work out."""

from kb.exchange.refusals import not_written, refuse_models
from kb.model import Derived, RuleFile


def exported_steps(file: RuleFile, target: str) -> list[Derived]:
    """What the file's outputs need, in working order."""
    refuse_models(file, file.derived, target)
    for let in (file.lets[name] for name in file.outputs if name in file.blank_tolerant):
        # These formats withhold a decision more often than the file does, and it would fill that blank in.
        if any(name in file.decisions and name in file.blank_sources for name in file.needs(let.name)):
            raise not_written(let, "an output that has a value where a decision is withheld", target)
    needed = file.needs(*file.outputs)
    return [step for step in file.order if step.name in needed]
