"""Decision tables as a rule file: one decision for each output."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, assert_never

from kb.engine.terms import Space
from kb.exchange.building import Budget, RuleNames, rule_file, writable_rule
from kb.exchange.dmn.domains import usages
from kb.exchange.dmn.feel import Cell, Comparison
from kb.exchange.dmn.tables import Aggregation, HitPolicy, Result, Row, Table, as_class, as_value
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain, both, either
from kb.model import (
    FALSE,
    NOWHERE,
    TRUE,
    Compare,
    Computed,
    Condition,
    Decision,
    Domain,
    Formula,
    KbError,
    Missing,
    Policy,
    Role,
    Rule,
    RuleFile,
    Source,
    Value,
    all_of,
    negate,
    one_of,
    tests,
)

_COLLECTING = {
    None: Policy.ALL,
    Aggregation.SUM: Policy.SUM,
    Aggregation.MIN: Policy.MIN,
    Aggregation.MAX: Policy.MAX,
    Aggregation.COUNT: Policy.SUM,  # of a 1 for each row
}


def tables_to_rules(tables: Sequence[Table], notes: Iterable[str] = (), *, null_is_value: bool) -> RuleFile:
    """With `null_is_value`, null differs from every other value, as in FEEL. Without, it is unknown."""
    used = usages(tables)
    domains = {name: usage.domain() for name, usage in used.items()}
    inputs = {name: domains[name] for name, usage in used.items() if not usage.is_output}
    budget = Budget()
    decisions = []
    for table in tables:
        converter = _Converter(table, domains, budget, null_is_value)
        testable = [*inputs, *(column.name for column in table.inputs)]
        for index, column in enumerate(table.outputs):
            decision = converter.decision(index, testable)
            decisions.append(
                replace(decision, quoted=used[column.name].mentions_text and not decision.domain.numeric)
            )
    return rule_file(inputs, decisions, notes)


class _Entry(NamedTuple):
    row: Row | None  # None for an output's default
    condition: Condition


class _Converter:
    def __init__(
        self, table: Table, domains: Mapping[str, Domain], budget: Budget, null_is_value: bool
    ) -> None:
        self.table = table
        self.domains = domains
        self.budget = budget
        self.null_is_value = null_is_value
        self.rows = [(row, self._row_condition(row)) for row in table.rows]
        self.source = NOWHERE
        match table.hit_policy:
            case HitPolicy.FIRST:
                self.policy = Policy.ORDER
            case HitPolicy.UNIQUE:
                self.policy = Policy.UNIQUE
            case HitPolicy.ANY:  # it lets rules overlap as long as they agree
                self.policy, self.source = Policy.UNIQUE, Source(comment="# kb: ignore overlap")
            case HitPolicy.PRIORITY:
                if self._classes_rank_rows():
                    self.policy = Policy.CLASS
                else:
                    self.policy = Policy.ORDER
                    self._sort_by_priority()
            case HitPolicy.COLLECT | HitPolicy.RULE_ORDER:
                self.policy = _COLLECTING[table.aggregation]
            case HitPolicy.OUTPUT_ORDER:
                self.policy = Policy.ALL
                self._sort_by_priority()
            case _:
                assert_never(table.hit_policy)

    def decision(self, index: int, testable: Sequence[str]) -> Decision:
        """For one output. A rule that tests nothing is given a test on the first of `testable`."""
        column, names = self.table.outputs[index], RuleNames("r")
        rules = []
        for row, condition in self._entries(index):
            if row is None:
                spell = as_class if self.table.gives_list else as_value
                rules.append(Rule(condition, spell(column.default)))
                continue
            remark = " ".join(row.remark.split())
            source = Source(comment=f"# {remark}") if remark else NOWHERE
            conclusion = self._conclusion(row.values[index], column.name, row.where)
            rules.append(Rule(condition, conclusion, name=names.take(row.name), source=source))
        last_can_be_default = self.table.hit_policy is HitPolicy.FIRST or column.default is not None
        if rules and rules[-1].condition == TRUE and last_can_be_default:
            rules[-1] = replace(rules[-1], role=Role.DEFAULT)
        if self.policy.traits.takes_always:
            rules = [
                replace(rule, role=Role.ALWAYS) if (rule.condition, rule.role) == (TRUE, Role.IF) else rule
                for rule in rules
            ]
        if self.table.aggregation is Aggregation.COUNT and column.default is None:
            rules.append(Rule(TRUE, 0.0, role=Role.DEFAULT))
        if any(rule.role is Role.ALWAYS for rule in rules):  # no row is left for a default
            rules = [rule for rule in rules if rule.role is not Role.DEFAULT]
        body = tuple(writable_rule(rule, testable) for rule in rules)
        return Decision(column.name, self.domains[column.name], body, self.policy, source=self.source)

    def _conclusion(self, result: Result, name: str, where: str) -> Value | Computed:
        if self.table.aggregation is Aggregation.COUNT:
            return 1.0
        if not self.table.gives_list:
            if isinstance(result, Computed) and not self.domains[name].numeric:
                raise KbError(f"{where}: {name!r} is a class in other rules, and a formula here")
            return result if isinstance(result, Computed) else as_value(result)
        if isinstance(result, Computed):
            raise KbError(f"{where}: a list in rules holds constants, and this is a formula")
        return as_class(result)

    def _classes_rank_rows(self) -> bool:
        first, *others = self.table.outputs
        listed = set(first.allowed.listed)
        one_output_of_classes = not others and not self.domains[first.name].numeric
        return one_output_of_classes and all(row.values[0] in listed for row in self.table.rows)

    def _sort_by_priority(self) -> None:
        outputs = self.table.outputs
        ranks: list[dict[Result, int]] = [
            {value: rank for rank, value in enumerate(column.allowed.listed)} for column in outputs
        ]
        if self.rows and not any(ranks):
            raise KbError(
                f"{outputs[0].where}: {self.table.hit_policy} needs the output values listed in order"
            )
        self.rows.sort(key=lambda pair: _priority(pair[0], ranks))

    def _row_condition(self, row: Row) -> Condition:
        pairs = zip(self.table.inputs, row.cells, strict=True)
        cells = [self._cell_condition(column.name, cell, row) for column, cell in pairs if cell.options]
        return both([*cells, row.condition])

    def _cell_condition(self, name: str, cell: Cell, row: Row) -> Condition:
        comparisons = cell.comparisons
        for comparison in comparisons:
            if comparison.is_bound and not self.domains[name].numeric:
                reason = f"{name!r} holds {comparison.value!r}, which is no number or date to compare"
                raise KbError(f"{row.where}: {reason}")
        equal = [as_value(value) for op, value in comparisons if op == "=" and value is not None]
        options: list[Condition] = [one_of(name, dict.fromkeys(equal))] if equal else []
        for option in cell.options:
            if option[0].op != "=":
                bounds = [Compare(name, op, as_value(value)) for op, value in option if value is not None]
                options.append(all_of(bounds) if bounds else Missing(name, negated=True))
        if_filled = either(options)
        if cell.negated:
            if_filled = Missing(name, negated=True) if if_filled == FALSE else negate(if_filled)
        if self._accepts_null(cell) and if_filled != Missing(name):
            return either([if_filled, Missing(name)])
        return if_filled

    def _accepts_null(self, cell: Cell) -> bool:
        comparisons = cell.comparisons
        if not self.null_is_value and all(value is not None for _, value in comparisons):
            return False
        answers = list(map(_answer_for_null, comparisons))
        return all(answer is False for answer in answers) if cell.negated else any(answers)

    def _entries(self, index: int) -> list[_Entry]:
        """The rows that give an output a value, then its default.

        A rule cannot conclude null, so the rules that a row with a null output hides are made to pass it by.
        """
        column = self.table.outputs[index]
        entries = [_Entry(row, condition) for row, condition in self.rows]
        if column.default is not None:
            entries.append(_Entry(None, TRUE))
        nulls = {number: when for number, (row, when) in enumerate(self.rows) if row.values[index] is None}
        if not nulls:
            return entries
        if self.table.hit_policy.collects:
            raise KbError(f"{self.rows[min(nulls)][0].where}: rules cannot collect a null output")
        conditions = [condition for _, condition in self.rows]
        names = {test.name for condition in conditions for test in tests(condition)}
        space = Space(
            {**self.domains, **{name: name.domain for name in names if isinstance(name, Formula)}}, conditions
        )
        plain, overlaps = Plain(space), Overlaps(space)
        in_row_order = self.policy.traits.first_line_decides
        kept = []
        for number, (row, condition) in enumerate(entries):
            if number in nulls:
                continue
            term = space.term(condition)
            hiding = [
                self.budget.spend(when) for null, when in nulls.items() if null < number or not in_row_order
            ]
            guards = [plain.not_true(when) for when in hiding if overlaps.possible(term, space.term(when))]
            if row is None and guards and not in_row_order:
                raise KbError(f"{column.where}: rules cannot keep a default beside a row with a null output")
            kept.append(_Entry(row, both([condition, *guards])))
        return kept


def _priority(row: Row, ranks: Sequence[Mapping[Result, int]]) -> list[int]:
    """The ranks of a row's values, in the outputs that list theirs."""
    ranked = [(value, rank) for value, rank in zip(row.values, ranks, strict=True) if rank]
    for value, rank in ranked:
        if value not in rank:
            raise KbError(f"{row.where}: {value!r} is not among the output values, so it has no priority")
    return [rank[value] for value, rank in ranked]


def _answer_for_null(comparison: Comparison) -> bool | None:
    """What FEEL makes of `null op value`."""
    return None if comparison.is_bound else (comparison.op == "=") == (comparison.value is None)
