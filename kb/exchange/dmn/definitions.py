"""The decisions of a DMN file as tables. A literal expression is a table too, with a row for each `if`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import TypeVar

from lark import Token, Tree

from kb.exchange.building import Budget
from kb.exchange.dmn.expressions import Case, Known, Translator
from kb.exchange.dmn.feel import NEGATION, Cell, Comparison, read_cell, read_value
from kb.exchange.dmn.item_definitions import ItemDefinitions, TypeRef, read_feel, text_of
from kb.exchange.dmn.syntax import Syntax, parse, path_of
from kb.exchange.dmn.tables import Aggregation, Column, FeelType, HitPolicy, Row, Table, type_of
from kb.exchange.markup import Node
from kb.exchange.plain import both
from kb.language.parser import read_text
from kb.model import TRUE, Computed, Condition, KbError, OptionError
from kb.model.spelling import did_you_mean, spell_label

EMBEDDED = "extensionElements/rules"
_LOGIC = ("decisionTable", "literalExpression", "context")
_INPUT_VARIABLE = "{http://camunda.org/schema/1.0/dmn}inputVariable"

Simple = TypeVar("Simple")
Names = Mapping[str, Known]  # by what an expression calls each


class Definitions:
    def __init__(self, root: Node) -> None:
        self.root = root
        self.types = ItemDefinitions(root)
        self.budget = Budget()
        self.made: list[Table] = []
        self.steps: set[str] = set()  # the decisions that are only parts of the file's own
        self.inputs = {spell_label(node.required("name")): node for node in root.children("inputData")}
        self.imports = {node.get("name") for node in root.children("import")}
        self.decisions: dict[str, Node] = {}
        for node in root.children("decision"):
            name = spell_label(node.get("name") or node.required("id"))
            if name in self.decisions:
                raise node.error("another decision has this name")
            self.decisions[name] = node
        self.name_of_id = {node.get("id"): name for name, node in self.decisions.items()}
        # Our own export keeps a name that FEEL cannot spell as the label. Other tools' labels are captions.
        self.true_names: dict[str, str] = {}
        self.declared_sets: dict[str, Cell] = {}
        if (embedded := root.find(EMBEDDED)) is not None:
            named = [*root.children("inputData"), *root.children("decision")]
            self.true_names = {node.get("name", ""): label for node in named if (label := node.get("label"))}
            self.declared_sets = dict(_declared_sets(embedded.text or ""))
        self.name_counts = Counter([*self.inputs, *self.decisions])
        for table in (table for node in self.decisions.values() for table in node.children("decisionTable")):
            self.name_counts.update(spell_label(node.get("name", "")) for node in table.children("output"))
            self.name_counts.update(
                text_of(node.child("inputExpression")) for node in table.children("input")
            )

    def tables(self, wanted: str | None) -> list[Table]:
        if not self.decisions:
            raise self.root.error("it holds no decision")
        names = list(self.decisions) if wanted is None else self._with_all_required(wanted)
        required = {name: self._required(name) for name in names}
        try:
            in_working_order = list(TopologicalSorter(required).static_order())
        except CycleError as error:
            raise self.decisions[error.args[1][0]].error("it requires itself, through a cycle") from None
        results: dict[str, Names] = {}
        tables: dict[str, list[Table]] = {}
        for name in in_working_order:
            # Camunda knows a result by its output's name, and other engines by its decision's.
            known = {
                own: each
                for other in required[name]
                for own, each in results[other].items()
                if own and own not in self.inputs
            }
            for other in results:
                known |= _qualified(other, results[other])
            self.made = tables[name] = []
            node = self.decisions[name]
            results[name] = self.logic(self.true_names.get(name, name), node, known, _variable_type(node))
        # The last decision of a file is its goal, so those that feed others come first.
        feeding = {other for others in required.values() for other in others}
        order = [
            *(name for name in in_working_order if name in feeding),
            *(name for name in names if name not in feeding),
        ]
        return [table for name in order for table in tables[name]]

    def logic(self, name: str, owner: Node, known: Names, declared: TypeRef) -> Names:
        """Makes the tables of a decision, or of an entry in a context.

        Gives its results by their own names; a single value is under the empty name too.
        """
        node = owner.child(*_LOGIC)
        if node is None:
            advice = "; --decision imports another by itself" if len(self.decisions) > 1 else ""
            raise owner.error(
                f"only a table, a literal expression or a context of those can become rules{advice}"
            )
        if node.tag == "context":
            return self._context(name, node, known, declared)
        logic = _Logic(self, name, node, known)
        return logic.table(declared) if node.tag == "decisionTable" else logic.literal(declared)

    def input(self, path: str, node: Node) -> Known:
        first, *steps = [path] if path in self.inputs else path.split(".")
        if first in self.imports:
            raise KbError(f"{path!r} is not in this file")
        if first in self.decisions and first not in self.inputs:
            raise KbError(f"{path!r} is not an output of a decision that this one requires")
        declared = self.types.component(_variable_type(self.inputs.get(first)), steps)
        column = self.types.column(self.true_names.get(path, path), node, None, [declared])
        if column.feel_type is FeelType.STRING and column.name in self.declared_sets:
            column = replace(column, allowed=self.declared_sets[column.name])
        return Known(column)

    def is_single_value(self, path: str) -> bool:
        first, *steps = path.split(".")
        return self.types.is_single_value(self.types.component(_variable_type(self.inputs.get(first)), steps))

    def _context(self, name: str, context: Node, known: Names, declared: TypeRef) -> Names:
        """Its last entry is its result if it has no name. Otherwise all the entries are."""
        entries: dict[str, Known] = {}
        for entry in context.children("contextEntry"):
            if (variable := entry.child("variable")) is None:
                self.steps.update(each.column.name for each in entries.values())
                return self.logic(name, entry, {**known, **entries}, declared)
            own = spell_label(variable.required("name"))
            results = self.logic(f"{name}.{own}", entry, {**known, **entries}, _variable_type(entry))
            entries |= _qualified(own, results)
        return entries

    def _with_all_required(self, wanted: str) -> list[str]:
        if wanted not in self.decisions:
            raise OptionError(f"there is no decision {wanted!r}{did_you_mean(wanted, self.decisions)}")
        names = [wanted]
        for name in names:  # the list grows
            names += [other for other in self._required(name) if other not in names]
        return names

    def _required(self, name: str) -> list[str]:
        """The decisions that one requires directly."""
        required = []
        for requirement in self.decisions[name].children("informationRequirement"):
            for link in requirement.children("requiredDecision"):
                if (target := link.required("href").rpartition("#")[2]) not in self.name_of_id:
                    raise link.error(f"the decision {link.get('href')!r} is not in this file")
                required.append(self.name_of_id[target])
        return list(dict.fromkeys(required))


class _Logic:
    """One table or literal expression, and the scope of the expressions in it."""

    def __init__(self, definitions: Definitions, name: str, node: Node, known: Names) -> None:
        self.definitions = definitions
        self.name = name
        self.node = node
        self.known = dict(known)
        self.translator = Translator(self, definitions.budget)

    def look_up(self, path: str) -> Known:
        if path not in self.known:
            whole = path.rpartition(".")[0]
            if whole in self.known or self.definitions.is_single_value(whole):
                raise KbError(f"{path!r} is a property of a value, which rules cannot take apart")
            self.known[path] = self.definitions.input(path, self.node)
        return self.known[path]

    def decide(self, cases: Sequence[Case], feel_type: FeelType | None) -> str:
        name = f"{self.name} step {len(self.definitions.steps) + 1}"
        self.definitions.steps.add(name)
        self._add_cases(Column(name, f"line {self.node.line}", feel_type), cases, reads=False)
        return name

    def literal(self, declared: TypeRef) -> Names:
        tree = read_feel(self.node, partial(self._parse, "expression"))
        cases = read_feel(self.node, lambda _: self.translator.cases(tree, in_order=True))
        column = self.definitions.types.column(self.name, self.node, None, [declared])
        column = replace(column, feel_type=self.translator.type_of(tree) or column.feel_type)
        return {"": self._add_cases(column, cases, reads=True)}

    def table(self, declared: TypeRef) -> Names:
        table, types = self.node, self.definitions.types
        policy = HitPolicy(table.choice("hitPolicy", *HitPolicy))
        aggregated = policy is HitPolicy.COLLECT and "aggregation" in table.attrib
        aggregation = Aggregation(table.choice("aggregation", *Aggregation)) if aggregated else None
        subjects = list(map(self._subject, table.children("input")))
        names = self._output_names()
        if aggregation and len(names) > 1:
            raise table.error(f"{aggregation} needs a single output")
        outputs = []
        for node, name in names.items():
            path = [node.get("name", "")] if len(names) > 1 else []
            references: list[TypeRef] = [node.get("typeRef", "")]
            if not policy.collects:  # or else the decision's type is that of a list or a total
                references.append(types.component(declared, path))
            column = types.column(name, node, node.child("outputValues"), references, items=policy.collects)
            outputs.append(replace(column, default=read_feel(node.child("defaultOutputEntry"), read_value)))
        rows = [
            row
            for number, rule in enumerate(table.children("rule"), 1)
            for row in self._rows(rule, number, subjects, len(outputs), policy)
        ]
        inputs = [column for _, column in subjects if column is not None]
        made = Table(policy, inputs, outputs, rows, self.translator.reads, aggregation)
        self.definitions.made.append(made)
        results = {
            spell_label(node.get("name", "")): _result(made, index) for index, node in enumerate(names)
        }
        return results | {"": _result(made, 0)} if len(names) == 1 else results

    def _parse(self, start: str, text: str) -> Syntax:
        steps = {step for path in self.known for step in (path, *path.split("."))}
        return parse(text, start, {*steps, *self.definitions.inputs, *self.definitions.types.part_names})

    def _add_cases(self, column: Column, cases: Sequence[Case], *, reads: bool) -> Known:
        rows = [Row("", column.where, (), [result], condition=when) for when, result in cases]
        table = Table(HitPolicy.FIRST, (), [column], rows, self.translator.reads if reads else ())
        self.definitions.made.append(table)
        return _result(table, 0)

    def _output_names(self) -> dict[Node, str]:
        """A lone output goes by its decision's name; one of several by its own, unless that is taken."""
        nodes = self.node.children("output")
        if not nodes:
            raise self.node.error("it has no output")
        if len(nodes) == 1:
            return {nodes[0]: self.name}
        own_names = {node: spell_label(node.required("name")) for node in nodes}
        if len(set(own_names.values())) < len(nodes):
            raise nodes[0].error("two outputs have one name")
        counts = self.definitions.name_counts
        return {node: own if counts[own] == 1 else f"{self.name}.{own}" for node, own in own_names.items()}

    def _subject(self, node: Node) -> tuple[Syntax, Column | None]:
        """What an input tests, and its column if that is a plain name."""
        expression = node.required_child("inputExpression")
        if text_of(expression):
            tree = read_feel(expression, partial(self._parse, "expression"))
        elif name := node.get(_INPUT_VARIABLE) or node.get("label"):
            tree = Tree("name", [Token("NAME", f"`{name.replace('`', '')}`")])
        else:
            raise expression.error("it is empty, and its input has no label; name what the column tests")
        if tree.data != "name":
            return tree, None
        known = read_feel(expression, lambda _: self.look_up(path_of(tree)))
        if known.is_list:
            return tree, None
        own = self.definitions.types.column(
            known.column.name, node, node.child("inputValues"), [expression.get("typeRef", "")]
        )
        column = replace(
            own,
            feel_type=own.feel_type or known.column.feel_type,
            whole=own.whole or known.column.whole,
            allowed=own.allowed if own.allowed.options else known.column.allowed,
        )
        self.known[path_of(tree)] = known._replace(column=column)
        if (alias := node.get(_INPUT_VARIABLE)) is not None:
            self.known.setdefault(alias, self.known[path_of(tree)])
        return tree, column

    def _rows(
        self,
        rule: Node,
        number: int,
        subjects: Sequence[tuple[Syntax, Column | None]],
        outputs: int,
        policy: HitPolicy,
    ) -> Iterator[Row]:
        """One, unless an output has an `if` or a test in it."""
        tests, results = rule.children("inputEntry"), rule.children("outputEntry")
        if (len(tests), len(results)) != (len(subjects), outputs):
            counts = f"{len(tests)} + {len(results)} entries for {len(subjects)} inputs and {outputs} outputs"
            raise rule.error(f"it has {counts}")
        cells, conditions = [], []
        for entry, (subject, column) in zip(tests, subjects, strict=True):
            cell = None if column is None else read_feel(entry, partial(_if_simple, read_cell))
            if cell is None:
                conditions.append(read_feel(entry, partial(self._passes, subject)))
            if column is not None:
                cells.append(cell or Cell())
        remarks = [description.content for description in rule.children("description")]
        remarks += map(text_of, rule.children("annotationEntry"))
        read_cases = partial(self._cases, in_order=policy is HitPolicy.FIRST)
        for cases in product(*(read_feel(entry, read_cases) for entry in results)):
            condition = self.definitions.budget.spend(both([*conditions, *(when for when, _ in cases)]))
            values = [value for _, value in cases]
            yield Row(str(number), f"line {rule.line}", cells, values, " ".join(remarks), condition)

    def _passes(self, subject: Syntax, text: str) -> Condition:
        if text in ("", "-"):
            return TRUE
        negation = NEGATION.fullmatch(text)
        if negation and (inner := _if_simple(partial(self._parse, "tests"), negation[1])):
            return self.translator.passes(subject, inner).false
        return self.translator.passes(subject, self._parse("tests", text)).true

    def _cases(self, text: str, in_order: bool) -> list[Case]:
        constant = _if_simple(lambda text: [(TRUE, read_value(text))], text)
        return [*(constant or self.translator.cases(self._parse("expression", text), in_order=in_order))]


def _if_simple(read: Callable[[str], Simple], text: str) -> Simple | None:
    try:
        return read(text)
    except KbError:
        return None


def _result(table: Table, index: int) -> Known:
    column = table.outputs[index]
    if table.aggregation is Aggregation.COUNT:
        return Known(Column(column.name, column.where, FeelType.NUMBER))
    results = [*(row.values[index] for row in table.rows), column.default]
    values = [each for each in dict.fromkeys(results) if each is not None and not isinstance(each, Computed)]
    feel_type = column.feel_type or (type_of(values[0]) if values else FeelType.NUMBER)
    return Known(Column(column.name, column.where, feel_type), values, table.gives_list)


def _qualified(name: str, results: Names) -> dict[str, Known]:
    return {f"{name}.{own}" if own else name: known for own, known in results.items()}


def _variable_type(owner: Node | None) -> str:
    variable = None if owner is None else owner.child("variable")
    return "" if variable is None else variable.get("typeRef", "")


def _declared_sets(rule_text: str) -> Iterator[tuple[str, Cell]]:
    """An export lists no input's values, since an engine would refuse a new one. Its rule text has them."""
    reading = read_text(rule_text)
    for name, each in () if reading.errors else reading.file.inputs.items():
        if each.domain.values:
            yield name, Cell(tuple((Comparison("=", value),) for value in each.domain.values))
