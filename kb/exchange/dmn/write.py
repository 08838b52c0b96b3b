"""A rule file as DMN 1.3: one decision table for each decision."""

import re
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.engine.terms import Space
from kb.exchange.constant_decisions import exported_steps
from kb.exchange.dmn.feel import write_cell, write_value
from kb.exchange.dmn.rows import Row, table_rows
from kb.exchange.embedded import rule_text
from kb.exchange.lowering.form import Lowered
from kb.exchange.lowering.lower import lower
from kb.exchange.markup import document, element
from kb.exchange.plain import Plain
from kb.exchange.refusals import not_written
from kb.model import Decision, Kind, Label, Let, RuleFile, Value, as_number
from kb.model.spelling import spell_date
from kb.progress import log

_KEYWORDS = frozenset(
    "and or not if then else in between instance of for return some every satisfies function external "
    "true false null".split()
)
_NAME = re.compile(r"[^\W\d]\w*(?:[ -]\w+)*")
_LABEL_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def to_dmn(file: RuleFile) -> str:
    """Raises KbError, with the line, for what DMN cannot keep."""
    text = document(dmn_element(file))
    for name, spelled in _feel_names(file).items():
        if name != spelled:
            log.warning("FEEL cannot spell the name %r, so in DMN it is %s, with that label.", name, spelled)
    return text


def dmn_element(file: RuleFile) -> Element:
    for step in exported_steps(file, "DMN"):
        if isinstance(step, Let):
            raise not_written(step, "a value that is worked out", "DMN")
    needed = file.needs(*file.outputs)
    decisions = [each for each in file.decisions.values() if each.name in needed]
    writer = _Writer(file)
    embedded = element("kb:rules", text=rule_text(file))
    embedded.set("xmlns:kb", "urn:rulewright")
    parts = [element("extensionElements", [embedded]), *map(writer.decision, decisions)]
    parts += [writer.named("inputData", name) for name in file.inputs if name in needed]
    return element(
        "definitions",
        parts,
        id="rules",
        name=decisions[-1].name,
        exporter="rulewright",
        xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/",
        namespace="urn:rulewright:rules",
    )


def _feel_names(file: RuleFile) -> dict[str, str]:
    """Each name as FEEL can spell it."""
    names = {}
    taken = set(file.domains)
    for name in (name for name in file.domains if name not in file.lets):
        spelled = name
        if not _NAME.fullmatch(name) or _KEYWORDS & set(re.split("[ -]", name)):
            spelled = "_" + re.sub(r"\W+", "_", name)
            while spelled in taken:
                spelled += "_"
            taken.add(spelled)
        names[name] = spelled
    return names


def _with_text(tag: str, text: str, **attributes: str) -> Element:
    return element(tag, [element("text", text=text)], None, **attributes)


class _Writer:
    def __init__(self, file: RuleFile) -> None:
        self.file = file
        self.feel_names = _feel_names(file)
        self.ids = {name: f"n{number}" for number, name in enumerate(file.domains, 1)}
        self.labels: dict[str, dict[Value, Label]] = {}  # `{0, 1}` are numbers and `{true, false}` booleans
        for name, domain in file.domains.items():
            labels = file.decisions.get(name, Decision(name, domain, ())).labels
            self.labels[name] = dict(zip(domain.values, labels, strict=True))

    def named(self, tag: str, name: str, parts: Sequence[Element] = ()) -> Element:
        """An input or a decision."""
        spelled = self.feel_names[name]
        variable = element("variable", name=spelled, typeRef=self._type(name))
        label = None if spelled == name else name
        return element(tag, [variable, *parts], id=self.ids[name], name=spelled, label=label)

    def decision(self, decision: Decision) -> Element:
        file = self.file
        # A space of its own, so that other decisions' constants do not cut up its cells.
        domains = {name: file.domains[name] for name in file.needs(decision.name)}
        plain = Plain(Space(domains, decision.conditions, file.blank_sources))
        lowered = lower(file, decision, plain)
        names = list(dict.fromkeys([*decision.names, *lowered.withheld.inputs]))
        policy, rows = table_rows(lowered, plain)
        rules = [
            element(
                "rule",
                self._entries(row, names, decision.name, plain),
                id=f"{self.ids[decision.name]}_{number}",
                label=row.title,
            )
            for number, row in enumerate(rows, 1)
        ]
        parts = [*map(self._input, names), self._output(lowered), *rules]
        table = element("decisionTable", parts, hitPolicy=policy)
        return self.named("decision", decision.name, [*map(self._requirement, names), table])

    def _requirement(self, name: str) -> Element:
        tag = "requiredInput" if name in self.file.inputs else "requiredDecision"
        return element("informationRequirement", [element(tag, href=f"#{self.ids[name]}")])

    def _input(self, name: str) -> Element:
        """It lists no values: an engine would refuse a row with a new category, which the rules decide."""
        expression = _with_text("inputExpression", self.feel_names[name], typeRef=self._type(name))
        return element("input", [expression], label=name)

    def _output(self, lowered: Lowered) -> Element:
        constant = partial(self._constant, lowered.decision.name)
        parts = []
        if classes := lowered.decision.classes:
            parts.append(_with_text("outputValues", ", ".join(map(constant, classes))))
        if lowered.default:
            parts.append(_with_text("defaultOutputEntry", constant(lowered.default.value)))
        return element("output", parts)

    def _entries(self, row: Row, inputs: Sequence[str], output: str, plain: Plain) -> list[Element]:
        cells = [
            write_cell(plain.mask(name, row.box[name]), partial(self._constant, name))
            if name in row.box
            else "-"
            for name in inputs
        ]
        value = write_value(None) if row.value is None else self._constant(output, row.value)
        return [*(_with_text("inputEntry", cell) for cell in cells), _with_text("outputEntry", value)]

    def _type(self, name: str) -> str:
        match kind := self.file.domains[name].kind:
            case Kind.NUMBER | Kind.INTEGER:
                return "number"
            case Kind.DATE:
                return "date"
            case Kind.TEXT | Kind.SET:
                first_label = next(iter(self.labels[name].values()), "")
                return _LABEL_TYPES[type(first_label)]
            case Kind.DATETIME | Kind.TIME:
                raise AssertionError("times were refused")
            case _:
                assert_never(kind)

    def _constant(self, name: str, value: Value) -> str:
        match kind := self.file.domains[name].kind:
            case Kind.NUMBER | Kind.INTEGER:
                return write_value(value)
            case Kind.DATE:
                return write_value(date.fromisoformat(spell_date(as_number(value))))
            case Kind.TEXT | Kind.SET:
                return write_value(self.labels[name].get(value, value))
            case Kind.DATETIME | Kind.TIME:
                raise AssertionError("times were refused")
            case _:
                assert_never(kind)
