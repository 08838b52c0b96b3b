"""The cells of a name that a tree has to cover."""

from dataclasses import replace

from kb.analysis.values import inhabited
from kb.engine.record import Engine
from kb.model import (
    Arithmetic,
    Expression,
    Let,
    Policy,
    RuleFile,
)


def reachable_cells(engine: Engine, name: str) -> int:
    """The cells of a name's declared domain, without a blank that a LET or a decision cannot come to."""
    cells = engine.space.cells[name]
    return inhabited(cells, replace(cells.domain, optional=_may_be_blank(engine.file, name)))


def _may_be_blank(file: RuleFile, name: str) -> bool:
    if name in file.decisions:
        decision = file.decisions[name]
        if decision.policy in (Policy.UNIQUE, Policy.TREE):
            return True
        tested = file.uses[name] if decision.overrides else ()
        undecided = decision.default is None and decision.policy is not Policy.POINTS
        return undecided or any(each in file.derived or file.domains[each].optional for each in tested)
    derived = file.derived.get(name)
    if isinstance(derived, Let):
        return _divides(derived.expression) or any(file.domains[each].optional for each in file.uses[name])
    return file.domains[name].optional


def _divides(expression: Expression) -> bool:
    if not isinstance(expression, Arithmetic):
        return False
    by_constant = isinstance(expression.right, float) and expression.right != 0
    return (
        (expression.op == "/" and not by_constant) or _divides(expression.left) or _divides(expression.right)
    )
