"""A rule file as DMN 1.3: a decision table for each decision, and a literal expression for each LET."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.engine.terms import Space
from kb.exchange.dmn.feel import write_cell, write_value
from kb.exchange.dmn.formulas import Formulas, unless
from kb.exchange.dmn.names import Names
from kb.exchange.dmn.rows import Row, collected_rows, table_rows
from kb.exchange.dmn.sums import Entries, Sums
from kb.exchange.dmn.tables import Aggregation, HitPolicy
from kb.exchange.embedded import REVISION, rule_text
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import FirstHit, Listing, Lowered, OnlyHit, Tally, Total, Tree
from kb.exchange.lowering.lower import lower
from kb.exchange.markup import document, element
from kb.exchange.plain import Plain
from kb.exchange.refusals import not_written
from kb.exchange.steps import exported_steps
from kb.model import Computed, Decision, Function, Let, NamedModel, Points, Reasons, RuleFile, Share
from kb.progress import log

_AGGREGATIONS = {Function.ADD: Aggregation.SUM, Function.MIN: Aggregation.MIN, Function.MAX: Aggregation.MAX}


def to_dmn(file: RuleFile) -> str:
    """Raises KbError, with the line, for what DMN cannot keep."""
    text, names = document(dmn_element(file)), Names(file)
    needed = file.needs(*file.outputs)
    for name in (*file.inputs, *file.outputs):
        if name in needed and name != names[name]:
            log.warning(
                "Not every engine can spell %r, so in DMN it is %s, with that label.", name, names[name]
            )
    return text


def dmn_element(file: RuleFile) -> Element:
    steps, writer = exported_steps(file, "DMN"), _Writer(file)
    embedded = element("kb:rules", text=rule_text(file))
    embedded.set("xmlns:kb", "urn:rulewright")
    parts = [element("extensionElements", [embedded])]
    for step in steps:
        match step:
            case Let():
                parts.append(writer.let(step))
            case Decision():
                parts += writer.decision(step)
            case NamedModel():
                raise AssertionError("models were refused")
            case _:
                assert_never(step)
    needed = file.needs(*file.outputs)
    parts += [writer.named("inputData", name) for name in file.inputs if name in needed]
    root = element(
        "definitions",
        parts,
        id="rules",
        name=file.goal.name,
        exporter="rulewright",
        exporterVersion=REVISION,
        xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/",
        namespace="urn:rulewright:rules",
    )
    for part in parts:
        _give_ids(part)
    return root


def _give_ids(decision: Element) -> None:
    """Engines and modellers need one on each part of a decision."""
    without = ("text", "requiredInput", "requiredDecision")
    parts = [part for part in decision.iter() if part.tag not in without]
    for number, part in enumerate(parts[1:] if "id" in decision.attrib else [], 1):
        part.set("id", f"{decision.get('id')}_{number}")


def _with_text(tag: str, text: str, **attributes: str) -> Element:
    return element(tag, [element("text", text=text)], None, **attributes)


def _literal(text: str) -> Element:
    return _with_text("literalExpression", text)


def _context(entries: Entries) -> Element:
    def entry(name: str | None, text: str) -> Element:
        return element("contextEntry", [*([element("variable", name=name)] if name else []), _literal(text)])

    return element("context", [entry(*each) for each in entries])


class _Writer:
    def __init__(self, file: RuleFile) -> None:
        self.file = file
        self.names = Names(file)
        self.formulas = Formulas(self.names)
        self.ids = {name: f"n{number}" for number, name in enumerate(file.domains, 1)}
        self.lowered: dict[str, tuple[Lowered, Plain]] = {}

    def named(self, tag: str, name: str, parts: Sequence[Element] = (), *, is_list: bool = False) -> Element:
        """An input or a decision."""
        spelled = self.names[name]
        variable = element("variable", name=spelled, typeRef="Any" if is_list else self.names.type_of(name))
        label = None if spelled == name or name not in self.file.domains else name
        return element(tag, [variable, *parts], id=self.ids[name], name=spelled, label=label)

    def let(self, let: Let) -> Element:
        definition = let.definition
        if not isinstance(definition, Share | Points | Reasons):
            return self._decision(let.name, self.file.uses[let.name], _literal(self.formulas.let(let)))
        lowered, plain = self.lowered[definition.decision]
        if isinstance(definition, Points) and isinstance(lowered.selection, Tally):
            points = Sums(lowered, self.formulas).points(lowered.selection)
            return self._decision(let.name, _read_by(lowered), _literal(points))
        if isinstance(definition, Reasons) and isinstance(lowered.selection, FirstHit):
            table = table_rows(lowered, plain)
            assert table is not None
            reasons = self._table(let.name, lowered, plain, *table, self._reasons, typed=False)
            return self._decision(let.name, _read_by(lowered), reasons, is_list=True)
        raise not_written(let, "a probability, or the reasons of several rules", "DMN")

    def decision(self, decision: Decision) -> Iterator[Element]:
        """Its own element comes last."""
        file, name = self.file, decision.name
        # A space of its own, so that other decisions' constants do not cut up its cells.
        domains = {each: file.domains[each] for each in file.needs(name)}
        plain = Plain(Space(domains, decision.conditions, file.blank_sources))
        lowered = lower(file, decision, plain)
        self.lowered[name] = lowered, plain
        sums, read = Sums(lowered, self.formulas), _read_by(lowered)

        def table(of: str, policy: HitPolicy, rows: Sequence[Row]) -> Element:
            return self._table(of, lowered, plain, policy, rows, partial(self._result, name))

        def hits(rows: Sequence[Row]) -> tuple[str, Element]:
            """A further decision that lists what the rules conclude."""
            key = f"{name}\0rules"
            self.names.add(key, self.names.unused(f"{self.names[name]}_rules"))
            self.ids[key] = f"{self.ids[name]}r"
            return key, self._decision(key, read, table(key, HitPolicy.COLLECT, rows), is_list=True)

        match selection := lowered.selection:
            case Listing() | Total():
                rows = collected_rows(lowered, selection.clauses, plain)
                if lowered.overrides or lowered.default or lowered.withheld.inputs or decision.computed:
                    key, step = hits(rows)
                    yield step
                    logic, read = _literal(_collected(selection, self.names[key], sums)), [*read, key]
                else:
                    logic = table(
                        name,
                        HitPolicy.COLLECT if isinstance(selection, Total) else HitPolicy.RULE_ORDER,
                        rows,
                    )
                    if isinstance(selection, Total):
                        logic.set("aggregation", _AGGREGATIONS[selection.function])
            case _ if (listed := table_rows(lowered, plain)) is not None:
                logic = table(name, *listed)
            case Tally():
                logic = _context(sums.tally(selection))
            case Tree():
                key, step = hits(collected_rows(lowered, selection.leaves.clauses, plain))
                yield step
                logic, read = _context(sums.shared(selection, self.names[key])), [*read, key]
            case FirstHit() | OnlyHit():
                raise AssertionError("these always have a table")
            case _:
                assert_never(selection)
        self.formulas.note(decision)
        yield self._decision(name, read, logic, is_list=isinstance(selection, Listing))

    def _decision(self, name: str, read: Iterable[str], logic: Element, *, is_list: bool = False) -> Element:
        return self.named("decision", name, [*map(self._requirement, read), logic], is_list=is_list)

    def _requirement(self, name: str) -> Element:
        tag = "requiredInput" if name in self.file.inputs else "requiredDecision"
        return element("informationRequirement", [element(tag, href=f"#{self.ids[name]}")])

    def _table(
        self,
        name: str,
        lowered: Lowered,
        plain: Plain,
        policy: HitPolicy,
        rows: Sequence[Row],
        result: Callable[[Row], str],
        typed: bool = True,
    ) -> Element:
        """Its inputs list no values: an engine would refuse a new category, which the rules decide."""
        decision = lowered.decision
        tested = list(dict.fromkeys([*decision.names, *lowered.withheld.inputs]))
        parts = []
        for each in tested:
            expression = _with_text(
                "inputExpression", self.formulas.tested(each), typeRef=self.names.type_of(each)
            )
            parts.append(element("input", [expression], label=each))
        classes = ", ".join(self.names.constant(decision.name, each) for each in decision.classes)
        if classes and any(row.value is None for row in rows):  # or Drools takes no decision for an error
            classes += ", null"
        listed = [_with_text("outputValues", classes)] if classes and typed else []
        parts.append(element("output", listed, name=self.names[name]))
        for row in rows:
            cells = [
                write_cell(plain.mask(each, row.box[each]), partial(self.names.constant, each))
                if each in row.box
                else "-"
                for each in tested
            ]
            entries = [
                *(_with_text("inputEntry", cell) for cell in cells),
                _with_text("outputEntry", result(row)),
            ]
            parts.append(element("rule", entries, label=None if row.rule is None else row.rule.title))
        return element("decisionTable", parts, hitPolicy=policy)

    def _result(self, decision: str, row: Row) -> str:
        if isinstance(row.value, Computed):
            return self.names[row.value.name]
        return "null" if row.value is None else self.names.constant(decision, row.value)

    def _reasons(self, row: Row) -> str:
        if row.value is None or row.rule is None:
            return "null"
        wording = "[]" if row.rule.because is None else f"[{write_value(row.rule.because)}]"
        return (
            unless([f"{self.names[row.value.name]} = null"], wording)
            if isinstance(row.value, Computed)
            else wording
        )


def _read_by(lowered: Lowered) -> list[str]:
    return list(
        dict.fromkeys([*lowered.decision.names, *lowered.decision.computed, *lowered.withheld.inputs])
    )


def _collected(selection: Listing | Total, hits: str, sums: Sums) -> str:
    """What a decision makes of the list of its rules' conclusions."""
    lowered, is_empty = sums.lowered, f"{hits} = null or count({hits}) = 0"
    default = sums.conclusion(lowered.default)
    if isinstance(selection, Listing):
        otherwise = "[]" if lowered.default is None else f"[{default}]"
        alone: dict[Clause, str] = {each: f"[{sums.conclusion(each)}]" for each in lowered.overrides}
        return sums.gated(f"if {is_empty} then {otherwise} else {hits}", alone)
    total = f"{_AGGREGATIONS[selection.function].lower()}({hits})"
    has_blank = [f"list contains({hits}, null)"] if lowered.decision.computed else []
    return sums.gated(f"if {is_empty} then {default} else {unless(has_blank, total)}")
