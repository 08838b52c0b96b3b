"""One table, literal expression or invocation of a DMN file, as tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from lark import Token, Tree

from kb.exchange.dmn.dates import PARTS_OF_A_DATE, PERIOD
from kb.exchange.dmn.expressions import Case, Known, Translator
from kb.exchange.dmn.feel import NEGATION, Cell, read_cell, read_value
from kb.exchange.dmn.item_definitions import TypeRef, read_feel, text_of
from kb.exchange.dmn.knowledge import Frame, Names, qualified
from kb.exchange.dmn.syntax import Syntax, function_of, named, parse, parts, path_of
from kb.exchange.dmn.tables import Aggregation, Column, FeelType, HitPolicy, Row, Table, type_of
from kb.exchange.markup import Node
from kb.exchange.plain import both
from kb.model import TRUE, Computed, Condition, KbError
from kb.model.spelling import spell_label

if TYPE_CHECKING:
    from kb.exchange.dmn.definitions import Definitions

_INPUT_VARIABLE = "{http://camunda.org/schema/1.0/dmn}inputVariable"

Simple = TypeVar("Simple")


class _Subject(NamedTuple):
    """What an input of a table tests."""

    tree: Syntax
    alias: str  # Camunda's name for `?`
    column: Column | None = None  # if it is a plain name


class Logic:
    """It is the scope of the expressions in it."""

    def __init__(self, definitions: "Definitions", name: str, node: Node, frame: Frame) -> None:
        self.definitions = definitions
        self.name = name
        self.node = node
        self.is_camunda = definitions.root.get("namespace", "").startswith("http://camunda.org/")
        self.frame = frame
        self.known = dict(frame.known)
        self.called: dict[Syntax, Syntax] = {}  # each call, and the name of its result
        self.translator = Translator(self, definitions.budget)

    def look_up(self, path: str) -> Known:
        if path not in self.known:
            whole = path.rpartition(".")[0]
            if whole and self._is_single_value(whole):
                raise KbError(f"{path!r} is a property of a value, which rules cannot take apart")
            self.known[path] = self.definitions.input(self.frame.input_path(path), self.node)
        return self.known[path]

    def decide(self, cases: Sequence[Case], feel_type: FeelType | None) -> str:
        name = f"{self.name} step {len(self.definitions.steps) + 1}"
        self.definitions.steps.add(name)
        self._add_cases(Column(name, f"line {self.node.line}", feel_type), cases, reads=False)
        return name

    def literal(self, declared: TypeRef) -> Names:
        return read_feel(self.node, lambda text: self._value(self._syntax("expression", text), declared))

    def invocation(self, declared: TypeRef) -> Names:
        arguments = {
            binding.required_child("parameter").required("name"): read_feel(
                binding.required_child("literalExpression"), partial(self._parse, "expression")
            )
            for binding in self.node.children("binding")
        }
        callee = self.node.required_child("literalExpression")
        return read_feel(callee, lambda function: self._invoke(self.name, function, arguments, declared))

    def _value(self, tree: Syntax, declared: TypeRef) -> Names:
        if function_of(tree) in self.definitions.knowledge.by_name:
            return self._invoke(
                self.name, function_of(tree), list(map(self._resolved, parts(tree))), declared
            )
        tree = self._resolved(tree)
        cases = self.translator.cases(tree, in_order=True)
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
                # A lone output has its decision's type, whatever an editor left on the column.
                references.insert(len(path), types.component(declared, path))
            column = types.column(name, node, node.child("outputValues"), references, items=policy.collects)
            outputs.append(replace(column, default=read_feel(node.child("defaultOutputEntry"), read_value)))
        rows = [
            row
            for number, rule in enumerate(table.children("rule"), 1)
            for row in self._rows(rule, number, subjects, len(outputs), policy)
        ]
        for index, column in enumerate(outputs):
            computed = filter(None, (self.translator.formula_types.get(row.values[index]) for row in rows))
            outputs[index] = replace(column, feel_type=column.feel_type or next(computed, None))
        inputs = [each.column for each in subjects if each.column is not None]
        made = Table(policy, inputs, outputs, rows, self.translator.reads, aggregation)
        self.definitions.made.append(made)
        results = {
            spell_label(node.get("name", "")): _result(made, index) for index, node in enumerate(names)
        }
        return results | {"": _result(made, 0)} if len(names) == 1 else results

    def _is_single_value(self, path: str) -> bool:
        if path in self.known:
            return True
        is_part_of_known = any(each.startswith(f"{path}.") for each in self.frame.known)
        return not is_part_of_known and self.definitions.is_single_value(self.frame.input_path(path))

    def _syntax(self, start: str, text: str) -> Syntax:
        file = self.definitions
        steps = {step for path in self.known for step in (path, *path.split("."))}
        functions = {PERIOD, *file.knowledge.by_name}
        return parse(
            text, start, {*steps, *self.frame.passed, *file.inputs, *file.types.part_names, *functions}
        )

    def _parse(self, start: str, text: str, alias: str | None = None) -> Syntax:
        return self._resolved(self._syntax(start, text), alias)

    def _resolved(self, tree: Syntax, alias: str | None = None) -> Syntax:
        """With `?` for the alias, a date's part set off from its name, and a name for each model's call."""
        if tree.data == "name":
            path = path_of(tree)
            if path == alias:
                return Tree("subject", [])
            whole, _, part = path.rpartition(".")
            if whole and part in PARTS_OF_A_DATE and path not in self.known and self._is_single_value(whole):
                return Tree("part", [named(whole), Token("NAME", part)])
            return tree
        inner = [self._resolved(each, alias) if isinstance(each, Tree) else each for each in tree.children]
        tree = Tree(tree.data, inner)
        if (function := function_of(tree)) not in self.definitions.knowledge.by_name:
            return tree
        if tree not in self.called:
            name = f"{function} {self.definitions.knowledge.calls + 1}"
            while name in self.definitions.name_counts:
                name += "'"
            results = self._invoke(name, function, parts(tree), "")
            if "" not in results:
                raise KbError(f"{function}() gives a structure, and a single value is needed here")
            self.definitions.steps.add(name)
            self.known[name], self.called[tree] = results[""], named(name)
        return self.called[tree]

    def _invoke(
        self, name: str, function: str, arguments: Mapping[str, Syntax] | list[Syntax], declared: TypeRef
    ) -> Names:
        """Makes the tables of a knowledge model, for one call."""
        body = self.definitions.knowledge.function(function, self.frame)
        parameters = {node.required("name"): node for node in body.children("formalParameter")}
        given = len(arguments)
        if isinstance(arguments, list):
            arguments = dict(zip(parameters, arguments, strict=False))
        if given != len(parameters) or arguments.keys() != parameters.keys():
            raise KbError(f"{function!r} needs one argument for each of its parameters")
        known: dict[str, Known] = {}
        passed = {}
        for parameter, tree in arguments.items():
            results = self._argument(f"{name}.{parameter}", tree)
            known |= qualified(parameter, results)
            if not results:
                passed[parameter] = self.frame.input_path(path_of(tree))
            self._check_argument(parameters[parameter], results, tree)
        frame = Frame(known, (*self.frame.calling, function), passed)
        return self.definitions.logic(name, body, frame, declared)

    def _argument(self, name: str, tree: Syntax) -> Names:
        """The results that it passes on. It has none if it is an input, or a part of one."""
        if tree.data != "name":
            self.definitions.steps.add(name)
            return Logic(self.definitions, name, self.node, replace(self.frame, known=self.known))._value(
                tree, ""
            )
        path = path_of(tree)
        return {
            own[len(path) + 1 :]: each
            for own, each in self.known.items()
            if f"{own}.".startswith(f"{path}.") and (own == path or own in self.frame.known)
        }

    def _check_argument(self, parameter: Node, results: Names, tree: Syntax) -> None:
        """FEEL makes null of an argument that its parameter's type does not allow."""
        types, reference = self.definitions.types, parameter.get("typeRef", "")
        if reference in ("", "Any") or types.is_structure(reference):
            return
        given = results.get("") or self.look_up(path_of(tree))
        wanted = types.column(parameter.required("name"), parameter, None, [reference], items=given.is_list)
        values_fit = wanted.allowed in (Cell(), given.column.allowed) or (
            given.column.feel_type is FeelType.STRING
            and given.values is not None
            and set(given.values) <= set(wanted.allowed.listed)
        )
        if not values_fit or given.column.feel_type not in (None, wanted.feel_type):
            raise KbError(f"{given.column.name!r} may hold what the type of {wanted.name!r} does not allow")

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
        is_own = self.node in self.definitions.own_tables
        return {
            node: own if is_own and counts[own] == 1 else f"{self.name}.{own}"
            for node, own in own_names.items()
        }

    def _subject(self, node: Node) -> _Subject:
        alias = node.get(_INPUT_VARIABLE) or "cellInput"
        expression = node.required_child("inputExpression")
        if text_of(expression):
            tree = read_feel(expression, partial(self._parse, "expression"))
        elif name := node.get(_INPUT_VARIABLE) or node.get("label"):
            tree = named(name)
        else:
            raise expression.error("it is empty, and its input has no label; name what the column tests")
        if tree.data != "name":
            return _Subject(tree, alias)
        known = read_feel(expression, lambda _: self.look_up(path_of(tree)))
        if known.is_list:
            return _Subject(tree, alias)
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
        return _Subject(tree, alias, column)

    def _rows(
        self,
        rule: Node,
        number: int,
        subjects: Sequence[_Subject],
        outputs: int,
        policy: HitPolicy,
    ) -> Iterator[Row]:
        """One, unless an output has an `if` or a test in it."""
        tests, results = rule.children("inputEntry"), rule.children("outputEntry")
        if (len(tests), len(results)) != (len(subjects), outputs):
            counts = f"{len(tests)} + {len(results)} entries for {len(subjects)} inputs and {outputs} outputs"
            raise rule.error(f"it has {counts}")
        cells, conditions = [], []
        for entry, subject in zip(tests, subjects, strict=True):
            column = subject.column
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

    def _passes(self, subject: _Subject, text: str) -> Condition:
        if text in ("", "-"):
            return TRUE
        negation = NEGATION.fullmatch(text)
        if negation and (inner := _if_simple(partial(self._syntax, "tests"), negation[1])):
            return self.translator.passes(subject.tree, self._resolved(inner, subject.alias)).false
        return self.translator.passes(subject.tree, self._parse("tests", text, subject.alias)).true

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
