"""A whole rule file: its inputs, derived values, decisions and expectations."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, assert_never

from kb.model.blank_codes import blank_codes
from kb.model.condition import And, Condition, constants, tests
from kb.model.decision import Decision, Size, written_rules
from kb.model.definition import (
    Formula,
    Holds,
    Pattern,
    SameText,
    constants_named,
    expressions_in,
    names_read,
    tolerates_blanks,
)
from kb.model.domain import Domain, Kind
from kb.model.expression import names_in
from kb.model.source import Source
from kb.model.statements import (
    SCORE_DOMAIN,
    Derived,
    Expect,
    Input,
    Let,
    NamedModel,
    Output,
    Scorer,
    Statement,
    Trend,
    Use,
    names_by_line,
    names_read_by,
)

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True)
class RuleFile:
    """Equal files say the same; their comments and positions may differ."""

    statements: tuple[Statement, ...]
    head: tuple[str, ...] = field(default=(), compare=False)  # the opening comment lines
    tail: tuple[str, ...] = field(default=(), compare=False)  # comment lines after the last statement
    used: Mapping[str, str] = field(default_factory=dict, compare=False)  # the text of each `Source.file`

    @cached_property
    def inputs(self) -> dict[str, Input]:
        return {each.name: each for each in self.statements if isinstance(each, Input)}

    @cached_property
    def derived(self) -> dict[str, Derived]:
        """Hidden LETs too, each before the first statement that has it."""
        derived: dict[str, Derived] = {}

        def add_hidden(names: Iterable[str], source: Source) -> None:
            for name in names:
                if isinstance(name, Formula) and name not in derived:
                    add_hidden(names_read(name.definition), source)
                    derived[name] = Let(name, name.definition, source, name.domain)

        for statement in self.statements:
            if any(isinstance(name, Formula) for name in names_read_by(statement)):
                for names, source in names_by_line(statement):
                    add_hidden(names, source)
            if isinstance(statement, Derived):
                derived[statement.name] = statement
        return derived

    @cached_property
    def lets(self) -> dict[str, Let]:
        return {name: each for name, each in self.derived.items() if isinstance(each, Let)}

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        return {each.name: each for each in self.statements if isinstance(each, Decision)}

    @cached_property
    def models(self) -> dict[str, NamedModel]:
        return {each.name: each for each in self.statements if isinstance(each, NamedModel)}

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        """The scoring models, by path."""
        return {each.path: each.scorer for each in self.models.values()}

    @cached_property
    def expectations(self) -> tuple[Expect, ...]:
        return tuple(each for each in self.statements if isinstance(each, Expect))

    @cached_property
    def trends(self) -> tuple[Trend, ...]:
        return tuple(each for each in self.statements if isinstance(each, Trend))

    @property
    def lists_outputs(self) -> bool:
        """Whether it has an OUTPUT line."""
        return any(isinstance(each, Output) for each in self.statements)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """What running the file returns: the names after OUTPUT, or else every decision."""
        listed = [name for each in self.statements if isinstance(each, Output) for name in each.names]
        return tuple(dict.fromkeys(listed or self.decisions))

    @cached_property
    def goal(self) -> Decision:
        """The last decision in the file."""
        return next(each for each in reversed(self.statements) if isinstance(each, Decision))

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """Those of the rules and the LETs, which the engine must be able to test."""
        lets = [let.definition.condition for let in self.lets.values() if isinstance(let.definition, Holds)]
        return (*(each for decision in self.decisions.values() for each in decision.conditions), *lets)

    @property
    def size(self) -> Size:
        sizes = [decision.size for decision in self.decisions.values()]
        return Size(sum(size.rules for size in sizes), sum(size.conditions for size in sizes))

    @cached_property
    def domains(self) -> dict[str, Domain]:
        """The domain of every name that a condition may test."""
        domains = {name: each.domain for name, each in self.inputs.items()}
        if codes := blank_codes(self.head):
            domains |= {
                name: replace(each, blank_codes=codes) for name, each in domains.items() if each.numeric
            }
        spelled_out = self._read_as_text()
        for name, words in self._tested_words().items():
            domains[name] = replace(domains[name], tested=frozenset(words), verbatim=name in spelled_out)
        for name, each in self.derived.items():
            match each:
                case Let():
                    domains[name] = each.domain
                case NamedModel():
                    domains |= dict.fromkeys(each.scores, SCORE_DOMAIN)
                case Decision():
                    domains[name] = replace(each.domain, optional=True)
                case _:
                    assert_never(each)
        return domains

    def _read_as_text(self) -> set[str]:
        """The names that patterns match or that are compared as text, other than in an EXPECT alone."""
        texts = [name for name, let in self.lets.items() if isinstance(let.definition, Pattern | SameText)]
        read = {name for uses in self.uses.values() for name in uses} if texts else ()
        return {name for each in texts if each in read for name in self.uses[each]}

    def _tested_words(self) -> dict[str, set[str]]:
        """For each TEXT input. An EXPECT adds none, so that it changes no decision."""
        words = {name: set[str]() for name, each in self.inputs.items() if each.domain.kind is Kind.TEXT}
        for condition in self.conditions if words else ():
            for test in tests(condition):
                if test.name in words:
                    words[test.name].update(map(str, constants(test)))
        return words

    @cached_property
    def uses(self) -> dict[str, tuple[str, ...]]:
        """For each derived name, the inputs and derived names that it reads directly."""
        return {
            name: tuple(dict.fromkeys(self._owners.get(used, used) for used in names_read_by(each)))
            for name, each in self.derived.items()
        }

    @cached_property
    def operands(self) -> frozenset[str]:
        """The inputs that are numbers, and that a LET calculates with."""
        formulas = [each for let in self.lets.values() for each in expressions_in(let.definition)]
        used = {name for each in formulas for name in names_in(each)}
        used.update(name for decision in self.decisions.values() for name in decision.computed)
        return frozenset(name for name in used & self.inputs.keys() if self.domains[name].quantity)

    def constants_named_by(self, statement: Statement) -> set[str]:
        """The LETs of constants and lists that a statement names. `uses` has none of these."""
        match statement:
            case Let():
                definitions = [statement.definition]
            case Decision():
                concluded = [rule.conclusion for rule in written_rules(statement.body)]
                definitions = [
                    Holds(And(statement.conditions)),
                    *(c for c in concluded if isinstance(c, float | int)),
                ]
            case Expect():
                definitions = [Holds(statement.conclusion), Holds(statement.when)]
            case Trend():
                definitions = [Holds(statement.when)]
            case Input() | NamedModel() | Use() | Output():
                definitions = []
            case _:
                assert_never(statement)
        return {name for each in definitions for name in constants_named(each)}

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {score: model.name for model in self.models.values() for score in model.scores}

    @cached_property
    def graph(self) -> nx.DiGraph[str]:
        """An edge runs from each name to every derived name that reads it."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from([*self.inputs, *self.derived])
        graph.add_edges_from((used, name) for name, uses in self.uses.items() for used in uses)
        return graph

    @cached_property
    def in_file_order(self) -> bool:
        """Whether everything is defined above its use. Most files are."""
        place = {name: number for number, name in enumerate(self.derived)}
        return all(place.get(used, -1) < place[name] for name, uses in self.uses.items() for used in uses)

    @cached_property
    def order(self) -> tuple[Derived, ...]:
        """The derived values, each after those that it reads."""
        if self.in_file_order:
            return tuple(self.derived.values())
        # Not by networkx, so that a program which only decides can do without it.
        sorter = TopologicalSorter(dict.fromkeys([*self.inputs, *self.derived], ()))
        for name, uses in self.uses.items():
            sorter.add(name, *uses)
        return tuple(self.derived[name] for name in sorter.static_order() if name in self.derived)

    @cached_property
    def blank_sources(self) -> dict[str, tuple[str, ...]]:
        """For each name that a blank in a required input can leave missing, the names that tell when it has.

        It has when it is missing, and one of them is too. They are required inputs, and the `withheld_flag`s
        of decisions.
        """
        inputs = self.inputs.values()
        sources: dict[str, tuple[str, ...]] = {
            each.name: (each.name,) for each in inputs if each.declared and not each.domain.optional
        }
        for step in self.order:
            read = {source: None for name in self.uses[step.name] for source in sources.get(name, ())}
            if read and isinstance(step, Let):
                sources[step.name] = tuple(read)
            elif (
                read
                and isinstance(step, Decision)
                and (not step.traits.shares_rows or step.overrides or step.computed)
            ):
                sources[step.name] = (withheld_flag(step.name),)
        return sources

    @cached_property
    def blank_tolerant(self) -> frozenset[str]:
        """The LETs that may have a value though something that they read, directly or not, is missing."""
        found: set[str] = set()
        for step in self.order:
            if isinstance(step, Let) and (
                tolerates_blanks(step.definition) or found.intersection(self.uses[step.name])
            ):
                found.add(step.name)
        return frozenset(found)

    def with_outputs(self, names: Iterable[str]) -> RuleFile:
        """The file with this OUTPUT list in place of its own."""
        kept = (each for each in self.statements if not isinstance(each, Output))
        return replace(self, statements=(*kept, Output(tuple(names))))

    def with_optional_inputs(self, names: Collection[str] | None = None) -> RuleFile:
        """The file as it would be with these inputs OPTIONAL; by default, all."""
        changed = {
            name: replace(each, domain=replace(each.domain, optional=True))
            for name, each in self.inputs.items()
            if names is None or name in names
        }
        statements = (
            changed.get(each.name, each) if isinstance(each, Input) else each for each in self.statements
        )
        return replace(self, statements=tuple(statements))

    def needs(self, *names: str) -> set[str]:
        """These names, and all that they read, directly or not. A score stands for its model."""
        found = {self._owners.get(name, name) for name in names}
        waiting = list(found)
        while waiting:
            fresh = set(self.uses.get(waiting.pop(), ())) - found
            found |= fresh
            waiting += fresh
        return found

    def with_decision(self, decision: Decision) -> RuleFile:
        """The file with `decision` in place of the one of that name."""
        old = self.decisions[decision.name]
        return replace(self, statements=tuple(decision if each is old else each for each in self.statements))


def withheld_flag(decision: str) -> str:
    """A hidden name that is missing when a blank in a required input has left the decision unmade."""
    return f"{decision}\0withheld"
