"""What a PMML or DMN export must work out."""

from kb.exchange.refusals import refuse_models
from kb.model import Derived, RuleFile


def exported_steps(file: RuleFile, target: str) -> list[Derived]:
    """What the file's outputs need, in working order."""
    refuse_models(file, file.derived, target)
    needed = file.needs(*file.outputs)
    return [step for step in file.order if step.name in needed]
