"""The decisions of a DMN file as tables. A literal expression is a table too, with a row for each `if`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from kb.exchange.building import Budget
from kb.exchange.dmn.expressions import Known
from kb.exchange.dmn.feel import Cell, Comparison
from kb.exchange.dmn.item_definitions import ItemDefinitions, TypeRef, text_of
from kb.exchange.dmn.knowledge import Frame, KnowledgeModels, Names, qualified
from kb.exchange.dmn.logic import Logic
from kb.exchange.dmn.tables import FeelType, Table
from kb.exchange.markup import Node
from kb.language.parser import read_text
from kb.model import KbError, OptionError
from kb.model.spelling import did_you_mean, spell_label

EMBEDDED = "extensionElements/rules"
_LOGIC = ("decisionTable", "literalExpression", "context", "invocation")
_PLATFORM = "{http://camunda.org/schema/modeler/1.0}executionPlatform"


class Definitions:
    def __init__(self, root: Node) -> None:
        self.root = root
        self.types = ItemDefinitions(root)
        self.knowledge = KnowledgeModels(root)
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
            nodes = root.children("inputData", "decision")
            self.true_names = {node.get("name", ""): label for node in nodes if (label := node.get("label"))}
            self.declared_sets = dict(_declared_sets(embedded.text or ""))
        self.name_counts = Counter([*self.inputs, *self.decisions])
        self.own_tables = {
            table for node in self.decisions.values() for table in node.children("decisionTable")
        }
        for table in self.own_tables:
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
        variables: dict[str, Names] = {}
        tables: dict[str, list[Table]] = {}
        for name in in_working_order:
            # Camunda hands on the results of what a required decision requires in turn.
            handed = [variables[other] for other in required[name]]
            handed += [self._as_in_camunda(other, results[other]) for other in required[name]]
            variables[name] = {
                own: each for names in handed for own, each in names.items() if own and own not in self.inputs
            }
            known = dict(variables[name])
            for other in results:
                known |= qualified(other, results[other])
            self.made = tables[name] = []
            node = self.decisions[name]
            true_name = self.true_names.get(name, name)
            results[name] = self.logic(true_name, node, Frame(known), _variable_type(node))
        # The last decision of a file is its goal, so those that feed others come first.
        feeding = {other for others in required.values() for other in others}
        order = [
            *(name for name in in_working_order if name in feeding),
            *(name for name in names if name not in feeding),
        ]
        return [table for name in order for table in tables[name]]

    def logic(self, name: str, owner: Node, frame: Frame, declared: TypeRef) -> Names:
        """Makes the tables of a decision, an entry in a context or a knowledge model.

        Gives its results by their own names; a single value is under the empty name too.
        """
        node = owner.child(*_LOGIC)
        if node is None:
            advice = "; --decision imports another by itself" if len(self.decisions) > 1 else ""
            raise owner.error(
                f"only a table, a literal expression, a context or an invocation can become rules{advice}"
            )
        if node.tag == "context":
            return self._context(name, node, frame, declared)
        logic = Logic(self, name, node, frame)
        if node.tag == "invocation":
            return logic.invocation(declared)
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

    def _as_in_camunda(self, name: str, results: Names) -> Names:
        """Camunda 7 knows a result by its output's or variable's name, and Camunda 8 by its decision's id."""
        node = self.decisions[name]
        if self.root.get(_PLATFORM) == "Camunda Cloud":
            return {**results, **qualified(node.get("id", name), results)}
        variable = node.child("variable")
        return {**results, **qualified(name if variable is None else variable.get("name", name), results)}

    def _context(self, name: str, context: Node, frame: Frame, declared: TypeRef) -> Names:
        """Its last entry is its result if it has no name. Otherwise all the entries are."""
        entries: dict[str, Known] = {}
        for entry in context.children("contextEntry"):
            inner = replace(frame, known={**frame.known, **entries})
            if (variable := entry.child("variable")) is None:
                self.steps.update(each.column.name for each in entries.values())
                return self.logic(name, entry, inner, declared)
            own = spell_label(variable.required("name"))
            results = self.logic(f"{name}.{own}", entry, inner, _variable_type(entry))
            entries |= qualified(own, results)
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


def _variable_type(owner: Node | None) -> str:
    variable = None if owner is None else owner.child("variable")
    return "" if variable is None else variable.get("typeRef", "")


def _declared_sets(rule_text: str) -> Iterator[tuple[str, Cell]]:
    """An export lists no input's values, since an engine would refuse a new one. Its rule text has them."""
    reading = read_text(rule_text)
    for name, each in () if reading.errors else reading.file.inputs.items():
        if each.domain.values:
            yield name, Cell(tuple((Comparison("=", value),) for value in each.domain.values))
