"""The names and cells in which the differences between two files are described."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.generalise import Axis, Region
from kb.analysis.prover.solver import Example, Solver
from kb.analysis.prover.variables import Category, Number, Variable, within
from kb.analysis.regions.examples import accepted
from kb.engine.bitsets import Mask, bitset
from kb.engine.cells import Cells
from kb.engine.spans import inhabited
from kb.model import Compare, Domain, Kind, Member, Test, Value
from kb.model.number import LARGEST, Written

Side = int  # which file: an index into the solver's engines and encodings, and into an example's traces
OLD, NEW = 0, 1


class Origin(NamedTuple):
    """Where the value on an axis comes from: a name in one of the files."""

    side: Side
    name: str
    by_model: bool = False  # it is the class that this decision's DEFAULT model would give


class Axes:
    """The inputs, LETs and scores that either version of a decision tests, directly or through others."""

    def __init__(self, solver: Solver, decisions: tuple[str, str]) -> None:
        self._solver = solver
        by_variable: dict[Variable, list[Origin]] = {}
        conditions: dict[Hashable, Variable] = {}  # each file makes its own variable for a condition
        for side, decision in enumerate(decisions):
            for variable, origin in self._tested(side, decision):
                let = solver.engines[side].file.lets.get(origin.name)
                if let and isinstance(variable, Category):
                    variable = conditions.setdefault((origin.name, *variable.literals.items()), variable)
                by_variable.setdefault(variable, []).append(origin)
        uses_of_name = Counter(origins[0].name for origins in by_variable.values())
        self.origins: dict[Axis, Origin] = {}
        for variable, origins in by_variable.items():
            first = origins[0]
            if first.by_model:
                self.origins[self._model_axis(variable, origins)] = first
                continue
            label = first.name
            if uses_of_name[label] > 1:  # the files compute it in different ways
                label += " (old)" if first.side == OLD else " (new)"
            is_input = first.name in solver.engines[first.side].file.inputs
            domain = (
                accepted(variable.domain)
                if is_input and not isinstance(variable, Number)
                else variable.domain
            )
            axis = Axis(label, variable, _joint_cells(solver, variable, origins), domain)
            # If one file reads numbers and the other categories, the axis has numbers.
            numeric = (origin for origin in origins if _own_cells(solver, origin).domain.numeric)
            self.origins[axis] = next(numeric, first)

    def point(self, example: Example) -> Region:
        """The smallest region that holds an example."""
        return {axis: 1 << axis.cells.cell(self._value_on(axis, example)) for axis in self.origins}

    def _value_on(self, axis: Axis, example: Example) -> Value | None:
        side, name, by_model = self.origins[axis]
        engine, facts = self._solver.engines[side], example.traces[side].facts
        if by_model and (chosen := engine.by_model(engine.file.decisions[name], facts)):
            return chosen.fact
        return facts[name] if axis.domain.numeric or name not in engine.file.inputs else example.record[name]

    def _tested(self, side: Side, goal: str) -> Iterator[tuple[Variable, Origin]]:
        encoding = self._solver.encodings[side]
        file, needed = encoding.file, encoding.file.needs(goal)
        decisions = [decision for name, decision in file.decisions.items() if name in needed]
        tested = {name for decision in decisions for name in decision.names}
        formulas = {name for decision in decisions for name in decision.computed} | (
            {goal} & file.lets.keys()
        )
        tested |= set(
            encoding.engine.space.blank_sources_of(tested | formulas)
        )  # why a LET is missing matters
        for name in file.domains:
            # What the axes test settles a decision, unless it has formulas.
            if name in tested and (name not in file.decisions or file.decisions[name].computed):
                yield encoding.variable(name), Origin(side, name)
        for decision in decisions:
            if (choice := encoding.verdict(decision.name).model_choice) is not None:
                yield choice, Origin(side, decision.name, by_model=True)

    def _model_axis(self, choice: Variable, origins: list[Origin]) -> Axis:
        side, decision, _ = origins[0]
        model = self._solver.engines[side].file.decisions[decision].default_model
        label = f"{model} (old)" if len(origins) == 1 and side == OLD else f"{model}"
        return Axis(label, choice, Cells(choice.domain, []), choice.domain)


def has_declared_values(solver: Solver) -> Literal:
    """That every input has a value which one of the files declares."""
    literals: list[Literal] = []
    for name, variable in solver.pool.inputs.items():
        origins = [Origin(side, name) for side in (OLD, NEW) if name in solver.engines[side].file.inputs]
        cells = _joint_cells(solver, variable, origins)
        declared: Mask = 0
        for origin in origins:
            domain = _own_cells(solver, origin).domain
            if domain.numeric == cells.domain.numeric:
                is_set = domain.kind is Kind.SET  # the joint cells do not know which of their words it lists
                declared |= bitset(map(cells.cell, domain.values)) if is_set else inhabited(cells, domain)
        literals += within(variable, cells, declared & cells.present)
    return solver.circuit.all(literals)


def _own_cells(solver: Solver, origin: Origin) -> Cells:
    return solver.engines[origin.side].space.cells[origin.name]


def _joint_cells(solver: Solver, variable: Variable, origins: list[Origin]) -> Cells:
    """Cells fine enough for both files."""
    own = [_own_cells(solver, origin) for origin in origins]
    domain = variable.domain
    declared_alike = len({(cells.domain.values, cells.domain.ordered) for cells in own}) == 1
    if declared_alike and not domain.numeric:  # then regions can use the declared order
        domain = own[0].domain
    name = origins[0].name
    cuts = [test for cells in own for test in _cutting_tests(name, cells, domain)]
    return Cells(domain, [*cuts, Member(name, tuple(solver.pool.spellings.get(name, ())))])


def _cutting_tests(name: str, cells: Cells, domain: Domain) -> Iterator[Test]:
    """Tests that cut a domain as these cells cut theirs."""
    if not domain.numeric:
        yield Member(name, cells.values)
        return
    for op, value in cells.bounds.values():
        # The files may give one named constant two values.
        yield Compare(name, op, value + 0 if isinstance(value, Written) and value.names else value)
    if abs(cells.domain.low) <= LARGEST:
        yield Compare(name, ">=", cells.domain.low)
    if abs(cells.domain.high) <= LARGEST:
        yield Compare(name, "<=", cells.domain.high)
    for word in cells.values:
        if (number := domain.scale.read_constant(word)) is not None:
            yield Compare(name, "=", number)
