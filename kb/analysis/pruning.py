"""Drops the rules and conditions that change no decision, one at a time, each with a proof.

Every piece gets a switch in one circuit. The circuit with a piece switched off is asked whether the rule
ever fires for that reason alone, and matters there.
"""

from collections.abc import Callable
from dataclasses import replace

from kb.analysis.boxes import Boxes, Inhabited
from kb.analysis.circuit import YES
from kb.analysis.solver import Solver
from kb.analysis.verdicts import UniqueVerdict
from kb.analysis.work import Work
from kb.engine.record import Engine
from kb.model import Condition, Decision, Rule, RuleFile, all_of, conjuncts
from kb.progress import progress

_SHARE = 0.002  # of the work limit, for one piece


def pruned(
    file: RuleFile, decision: Decision, work: Work, fixed: Callable[[Rule], bool]
) -> dict[int, Rule | None]:
    """By the id of each rule that changes: what is left of it. Not for TREE."""
    engine = Engine(file)
    solver = Solver(engine, declared=False, work=work)
    circuit, encoding = solver.circuit, solver.encoding
    verdict = encoding.verdict(decision.name)
    leaves = Boxes(decision, engine.space, Inhabited(engine.space)).leaves
    # The later rules go first, so that of two equal rules the first is kept.
    open_ = [at for at in reversed(range(len(leaves))) if leaves[at].loose and not fixed(leaves[at].rule)]
    parts = {at: conjuncts(leaves[at].rule.condition) for at in open_}
    pieces: list[tuple[int, int | None]] = [(at, None) for at in open_]
    pieces += [(at, n) for at in open_ for n in reversed(range(len(parts[at]))) if len(parts[at]) > 1]
    kept = {piece: circuit.fresh() for piece in pieces}

    def fires(at: int) -> int:
        condition = decision.rules[at].condition
        if at not in parts:
            return encoding.true(condition)
        path = conjuncts(condition)[: -len(parts[at])]
        own = [
            circuit.any([encoding.true(part), -kept.get((at, n), YES)]) for n, part in enumerate(parts[at])
        ]
        return circuit.all([kept[at, None], *map(encoding.true, path), *own])

    verdict.fires = [fires(at) for at in range(len(leaves))]
    later = [YES]  # from the end: that all the pieces not yet tried are kept
    for piece in reversed(pieces):
        later.append(circuit.all([later[-1], kept[piece]]))
    left: dict[int, list[Condition | None]] = {at: list(parts[at]) for at in open_}
    rules_left = {id(leaf.path[-1]) if leaf.path else 0: 0 for leaf in leaves}
    levels = [id(leaf.path[-1]) if leaf.path else 0 for leaf in leaves]
    for level in levels:
        rules_left[level] += 1

    def needed(at: int, n: int | None, rest: int) -> bool:
        if n is None:
            last = rules_left[levels[at]] == 1 and (levels[at] != 0 or len(decision.body) == levels.count(0))
            return last or not _never(solver, rest, kept[at, n], *verdict.matters(at))
        if sum(each is not None for each in left[at]) < 2:
            return True
        gained = [rest, -kept[at, n], -encoding.true(parts[at][n])]
        # BY UNIQUE a new overlap is an error, even where it changes no decision.
        if isinstance(verdict, UniqueVerdict) and not _never(
            solver, *gained, verdict.fires[at], verdict.crowded
        ):
            return True
        return not _never(solver, *gained, *verdict.matters(at))

    with progress(f"Simplifying {decision.name}", len(pieces), "pieces") as advance:
        for at, n in pieces:
            later.pop()
            if work.exhausted:
                break
            if needed(at, n, later[-1]):
                circuit.require([kept[at, n]])
            else:
                circuit.require([-kept[at, n]])
                if n is None:
                    left[at] = []
                    rules_left[levels[at]] -= 1
                else:
                    left[at][n] = None
            advance(1)
    return {
        id(leaves[at].rule): replace(leaves[at].rule, condition=all_of(filter(None, rest))) if rest else None
        for at, rest in left.items()
        if not rest or None in rest
    }


def _never(solver: Solver, *assumptions: int) -> bool:
    answer = solver.possible(*assumptions, share=_SHARE)
    solver.work.left_open += answer.possible is None
    return answer.possible is False
