"""The form in which a report's reader tries a case, and the script that answers it."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from kb.exchange.javascript import to_script
from kb.model import Domain, KbError, Kind, Let, RuleFile, Value
from kb.model.definition import Points, facet, formula
from kb.report.names import results, values_in_words
from kb.report.sections import MOST_RULES, Section
from kb.report.starting_case import starting_case
from kb.rulebase import RuleBase


class Field(NamedTuple):
    name: str
    value: str  # empty for a blank
    choices: tuple[str, ...]  # none where the value is typed
    hint: str
    unsigned: bool  # a phone's keypad of digits has no minus


class CaseForm(NamedTuple):
    fields: list[Field]
    script: Markup
    legend: dict[str, object]  # what `case.js` needs to know of the file, spelled exactly


def case_form(base: RuleBase, sections: Sequence[Section]) -> CaseForm | str:
    """The form, or why there can be none."""
    file = base.file
    outputs = [result.name for result in results(file, sections)]
    points = _points(file)
    shown = list(dict.fromkeys([*outputs, *file.decisions, *points]))
    worked_out = [
        step.name
        for step in base.engine.plan().steps
        if isinstance(step, Let) and file.uses[step.name] and not step.hidden and step.name not in shown
    ]
    try:
        script = to_script(file.with_outputs([*shown, *worked_out]), base.text, "exported")
    except KbError as refusal:
        return str(refusal)
    fields = [_field(name, file.domains[name], value) for name, value in starting_case(base.engine).items()]
    decisions = [
        {
            "name": section.decision.name,
            "colours": list(section.colours.items()),
            "anchors": [(rule.title, rule.anchor) for rule in section.rules[:MOST_RULES]],
            "always": [rule.title for rule in section.decision.always],
            "overrides": [rule.title for rule in section.decision.overrides],
        }
        for section in sections
    ]
    legend: dict[str, object] = {
        "inputs": [{"name": field.name, "choices": field.choices} for field in fields],
        "shown": [(name, points.get(name, "")) for name in shown],
        "workedOut": worked_out,
        "decisions": decisions,
    }
    return CaseForm(fields, Markup(script), legend)


def _points(file: RuleFile) -> dict[str, str]:
    """The name of each scorecard's points, and which way they count."""
    points: dict[str, str] = {}
    for decision in file.decisions.values():
        found = facet(name := f"{decision.name}.points", file.decisions)
        if found and isinstance(found[0], Points):
            points[formula(name, *found)] = "those for {} less those for {}".format(*decision.classes)
    return points


def _field(name: str, domain: Domain, value: Value | None) -> Field:
    choices = domain.values if domain.kind is Kind.SET else ()
    return Field(
        name,
        "" if value is None else domain.spell(value),
        choices,
        "" if choices else values_in_words(domain) + (", or blank" if domain.optional else ""),
        unsigned=domain.quantity and domain.low >= 0,
    )
