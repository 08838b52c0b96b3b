"""A rule file as DMN 1.3: a decision table for each decision, and a literal expression for each LET."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import assert_never
from xml.etree.ElementTree import Element, SubElement

from kb.collector import collector_paused
from kb.engine.bitsets import Mask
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
from kb.exchange.refusals import exported_steps, not_written, refusal
from kb.model import Computed, Decision, Function, Let, Points, Reasons, Rule, RuleFile, Share, Value
from kb.progress import log

_AGGREGATIONS = {Function.ADD: Aggregation.SUM, Function.MIN: Aggregation.MIN, Function.MAX: Aggregation.MAX}
_WIDEST_TABLE = 100  # columns, if it has more rows than that too: each row has a cell for every column


@collector_paused()
def to_dmn(file: RuleFile) -> str:
    """Raises KbError, with the line, for what DMN cannot keep."""
    root = dmn_element(file)
    text, shown = document(root), {*file.inputs, *file.outputs}
    for part in (each for each in root if each.get("label") in shown):
        warning = "Not every engine can spell %r, so in DMN it is %s, with that label."
        log.warning(warning, part.get("label"), part.get("name"))
    return text


def dmn_element(file: RuleFile, current: bool = True) -> Element:
    steps = exported_steps(file, "DMN")
    writer = _Writer(file, [step for step in steps if isinstance(step, Decision)], current)
    embedded = element("kb:rules", text=rule_text(file))
    embedded.set("xmlns:kb", "urn:rulewright")
    parts = [element("extensionElements", [embedded])]
    for step in steps:
        match step:
            case Let():
                parts.append(writer.let(step))
            case Decision():
                parts += writer.decision(step)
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
    if stem := decision.get("id"):
        without = ("text", "inputValues", "defaultOutputEntry", "requiredInput", "requiredDecision")
        for number, part in enumerate(each for each in decision.iter() if each.tag not in without):
            if number:
                part.set("id", f"{stem}_{number}")


def _with_text(tag: str, text: str, **attributes: str) -> Element:
    made = Element(tag, attributes)
    SubElement(made, "text").text = text
    return made


def _literal(text: str) -> Element:
    return _with_text("literalExpression", text)


def _context(entries: Entries) -> Element:
    def entry(name: str | None, text: str) -> Element:
        return element("contextEntry", [*([element("variable", name=name)] if name else []), _literal(text)])

    return element("context", [entry(*each) for each in entries])


class _Writer:
    def __init__(self, file: RuleFile, decisions: Iterable[Decision], current: bool) -> None:
        self.file = file
        self.lowered = {each.name: _lowered(file, each, current) for each in decisions}
        has_long_lists = any(_is_wide(each) or _is_crowded(each) for each, _ in self.lowered.values())
        self.names = Names(file, has_long_lists)
        # What is tested by a decision, or used in a LET, that the outputs need.
        self.read = {name for each in file.needs(*file.outputs) for name in file.uses.get(each, ())}
        self.formulas = Formulas(self.names, current)
        self.ids = {name: f"n{number}" for number, name in enumerate(file.domains, 1)}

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
            if _is_wide(lowered):
                sums, clauses = Sums(lowered, self.formulas), lowered.selection.clauses
                reasons = _literal(
                    sums.first(clauses, lambda each: self._reasons(each.conclusion, each.rule))
                )
            else:
                table = table_rows(lowered, plain)
                assert table is not None
                reasons = self._table(let.name, lowered, plain, *table, self._reasons, typed=False)
            return self._decision(let.name, _read_by(lowered), reasons, is_list=True)
        raise not_written(let, "a probability, or the reasons of several rules", "DMN")

    def decision(self, decision: Decision) -> list[Element]:
        """Its own element comes last."""
        name = decision.name
        lowered, plain = self.lowered[name]
        sums, read, is_wide = Sums(lowered, self.formulas), _read_by(lowered), _is_wide(lowered)
        key = f"{name}\0rules"
        steps: list[Element] = []

        def table(of: str, policy: HitPolicy, rows: Sequence[Row]) -> Element:
            return self._table(of, lowered, plain, policy, rows, lambda value, _: sums.result(value))

        def hits(clauses: Sequence[Clause]) -> str:
            """The name of a further decision, which lists what those that fire conclude."""
            self.names.add(key, self.names.unused(f"{self.names[name]}_rules"))
            self.ids[key] = f"{self.ids[name]}r"
            if is_wide:
                listed = _literal(sums.listed(clauses, sums.conclusion))
            else:
                listed = table(key, HitPolicy.COLLECT, collected_rows(lowered, clauses, plain))
            steps.append(self._decision(key, read, listed, is_list=True))
            read.append(key)
            return self.names[key]

        match selection := lowered.selection:
            case Listing() | Total():
                if (
                    is_wide
                    or lowered.overrides
                    or lowered.default
                    or lowered.withheld.inputs
                    or decision.computed
                ):
                    logic = _literal(_collected(selection, hits(selection.clauses), sums))
                else:
                    policy = HitPolicy.COLLECT if isinstance(selection, Total) else HitPolicy.RULE_ORDER
                    logic = table(name, policy, collected_rows(lowered, selection.clauses, plain))
                    if isinstance(selection, Total):
                        logic.set("aggregation", _AGGREGATIONS[selection.function])
            case FirstHit(clauses) if is_wide:
                logic = _literal(sums.first(clauses, sums.conclusion))
            # Two formulas with one value disagree in rules, and only a table can tell.
            case _ if (decision.computed or not is_wide) and (
                listed := table_rows(lowered, plain, is_read=lowered.current and name in self.read)
            ):
                logic = table(name, *listed)
            case OnlyHit(clauses) | Tree(leaves=OnlyHit(clauses), sharing=None):
                if decision.computed:
                    raise refusal(decision, "too many of its rules may disagree; `kb check` shows where")
                logic = _literal(sums.agreed(hits(clauses), sums.conclusion(lowered.default)))
            case Tally():
                logic = _context(sums.tally(selection))
            case Tree():
                logic = _context(sums.shared(selection, hits(selection.leaves.clauses)))
            case FirstHit() | OnlyHit():
                raise AssertionError("these have a table or an expression")
            case _:
                assert_never(selection)
        self.formulas.note(decision)
        return [*steps, self._decision(name, read, logic, is_list=isinstance(selection, Listing))]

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
        result: Callable[[Value | Computed | None, Rule | None], str],
        typed: bool = True,
    ) -> Element:
        """Its inputs list no values: an engine would refuse a new category, which the rules decide."""
        decision, tested = lowered.decision, _tested(lowered)

        @cache
        def cell(name: str, mask: Mask) -> str:
            return write_cell(plain.mask(name, mask), partial(self.names.constant, name))

        parts = []
        for each in tested:
            expression = _with_text(
                "inputExpression", self.formulas.tested(each), typeRef=self.names.type_of(each)
            )
            # No cell can accept a new value beside `true` or `false`, so the engine must refuse one there.
            must_refuse = self.formulas.is_truth(each) and any(
                cell(each, row.box[each]).startswith(("not(true", "not(false"))
                for row in rows
                if each in row.box
            )
            allowed = [_with_text("inputValues", "true, false, null")] if must_refuse else []
            parts.append(element("input", [expression, *allowed], label=each))
        classes = ", ".join(self.names.constant(decision.name, each) for each in decision.classes)
        if classes and any(row.value is None for row in rows):  # or Drools takes no decision for an error
            classes += ", null"
        listed = [_with_text("outputValues", classes)] if classes and typed else []
        if policy is HitPolicy.RULE_ORDER:  # or Drools gives null where no rule fires
            listed.append(_with_text("defaultOutputEntry", "[]"))
        parts.append(element("output", listed, name=self.names[name]))
        for box, value, rule in rows:
            entries = [
                _with_text("inputEntry", cell(each, box[each]) if each in box else "-") for each in tested
            ]
            entries.append(_with_text("outputEntry", result(value, rule)))
            parts.append(element("rule", entries, label=None if rule is None else rule.title))
        return element("decisionTable", parts, hitPolicy=policy)

    def _reasons(self, value: Value | Computed | None, rule: Rule | None) -> str:
        if value is None or rule is None:
            return "null"
        wording = "[]" if rule.because is None else f"[{write_value(rule.because)}]"
        return (
            unless([f"{self.names[value.name]} = null"], wording) if isinstance(value, Computed) else wording
        )


def _lowered(file: RuleFile, decision: Decision, current: bool) -> tuple[Lowered, Plain]:
    """In a space of its own, so that other decisions' constants do not cut up its cells."""
    domains = {each: file.domains[each] for each in file.needs(decision.name)}
    plain = Plain(Space(domains, decision.conditions, file.blank_sources))
    return lower(file, decision, plain, current=current), plain


def _is_wide(lowered: Lowered) -> bool:
    columns, rows = len(_tested(lowered)), len(lowered.clauses) + len(lowered.withheld.inputs)
    return lowered.current and min(columns, rows) > _WIDEST_TABLE


def _is_crowded(lowered: Lowered) -> bool:
    return lowered.current and lowered.only_hit is not None and lowered.only_hit.conflicts() is None


def _tested(lowered: Lowered) -> list[str]:
    """The columns of its table."""
    return list(dict.fromkeys([*lowered.decision.names, *lowered.withheld.inputs]))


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
