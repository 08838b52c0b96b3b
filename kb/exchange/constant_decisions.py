"""What PMML and DMN have in common: each decision picks a constant, and only decisions come out."""

from collections.abc import Iterator

from kb.exchange.refusals import not_written, refusal, refuse_models
from kb.model import Computed, Decision, Derived, Input, KbError, Kind, Output, RuleFile, written_rules


def exported_steps(file: RuleFile, target: str) -> list[Derived]:
    """What the file's outputs need, in working order. Refuses what neither format keeps."""
    refuse_models(file, file.derived, target)
    needed = file.needs(*file.outputs)
    for error in _refusals(file, needed, target):
        raise error
    return [step for step in file.order if step.name in needed]


def _refusals(file: RuleFile, needed: set[str], target: str) -> Iterator[KbError]:
    for statement in (each for each in file.statements if isinstance(each, Output)):
        for name in statement.names:
            if name not in file.decisions:
                reason = f"{target} gives only decisions, and {str(name)!r} is none; choose some with --only"
                yield refusal(statement, reason)
    declared: list[Input | Decision] = [*file.inputs.values(), *file.decisions.values()]
    for each in declared:
        if each.name not in needed:
            continue
        if each.domain.kind in (Kind.DATETIME, Kind.TIME):
            yield not_written(each, f"a {each.domain.kind}", target)
        if isinstance(each, Decision):
            if each.traits.collects:
                yield not_written(each, f"BY {each.policy}", target)
            for rule in written_rules(each.body):
                if isinstance(rule.conclusion, Computed):
                    yield not_written(rule, "a formula after THEN", target)
