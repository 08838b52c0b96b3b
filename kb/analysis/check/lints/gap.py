"""`gap`: inputs that no rule covers. That is a fault only where it leaves a row without a decision."""

from dataclasses import replace

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Subject
from kb.analysis.check.notes import Note
from kb.analysis.prover.circuit import NO
from kb.analysis.prover.generalise import Axis, Region, exclude, region_condition, widen
from kb.analysis.prover.solver import Example
from kb.model import TRUE, Block, Body, Decision, Severity, Source, branches

MOST_GAPS = 1_000  # findings for one decision
# Shares of the work limit for listing them. The list is thorough where gaps are errors, and on request.
_BRIEF_SHARE, _THOROUGH_SHARE = 0.02, 0.1
# Gaps that take this many names to describe come in countless numbers, and nobody mends them one by one.
_INTRICATE_NAMES, _MOST_INTRICATE = 8, 2


def check_gaps(subject: Subject) -> bool | None:
    """Whether the rules are complete."""
    complete, harmful = _is_complete(subject), _gaps_are_harmful(subject.decision)
    if complete is False and (
        harmful or (subject.inspection.everything and not subject.decision.traits.collects)
    ):
        _list_gaps(subject)
    subject.report_undecided("warning" if harmful else "info")
    return complete


def _gaps_are_harmful(decision: Decision) -> bool:
    traits = decision.traits
    return not (decision.default or decision.always or traits.scorecard or traits.gives_list)


def _is_complete(subject: Subject) -> bool | None:
    boxes = subject.boxes
    if boxes.covering:
        return True
    boxes_say_all = subject.tests_only_inputs and not subject.decision.traits.shares_rows
    if not boxes_say_all:
        answer = subject.solver.possible(-subject.verdict.covered)
    elif boxes.escapes({}, boxes.leaf_bits) or subject.walk_to([], boxes.leaf_bits):
        return False
    else:
        solver = subject.small_solver()
        for position in range(len(subject.leaves)):
            subject.exclude(solver, position)
        answer = solver.possible()
    has_gap = subject.track("every case fits a rule", answer)
    return None if has_gap is None else not has_gap


def _list_gaps(subject: Subject) -> None:
    """Finds an input in a gap, widens it to a region, and looks again outside the regions so far."""
    inspection, decision, solver = subject.inspection, subject.decision, subject.solver
    circuit, work = solver.circuit, inspection.work
    in_gap = circuit.all([subject.verdict.passes_overrides, -subject.verdict.covered])
    axes = [_axis(subject, name) for name in inspection.space.cells if name in decision.names]
    no_blanks, unlisted = solver.no_blanks(), circuit.fresh()
    thorough = decision.traits.exclusive or inspection.everything
    deadline = work.deadline(_THOROUGH_SHARE if thorough else _BRIEF_SHARE)
    intricate = 0
    for count in range(MOST_GAPS + 1):
        answer = solver.find(in_gap, unlisted, prefer=no_blanks)
        subject.track("there are more gaps" if count else "there is a gap", answer)
        if answer.example is None:
            return
        if count == MOST_GAPS or intricate == _MOST_INTRICATE or (count and work.spent >= deadline):
            message = f"there are more gaps than the {count:,} listed; mend these, or add a DEFAULT"
            subject.add(Note(Code.UNLISTED, message, subject.source))
            return
        point = {axis: 1 << answer.example.trace.cells[axis.name] for axis in axes}
        wide = widen(circuit, point, in_gap, work.deadline())
        region = point if wide is None else wide
        exclude(circuit, region, unlisted)
        if len(region) >= _INTRICATE_NAMES and not thorough:
            intricate += 1
        subject.add(_note(subject, region, answer.example))


def _axis(subject: Subject, name: str) -> Axis:
    """A region need not speak of the blanks of a value that is never missing."""
    variable, cells = subject.solver.encoding.variable(name), subject.inspection.space.cells[name]
    return Axis(name, variable, cells, replace(cells.domain, optional=variable.missing != NO))


def _note(subject: Subject, region: Region, example: Example) -> Note:
    decision, condition = subject.decision, region_condition(region)
    if condition == TRUE:
        message = "no rule ever fires"
    else:
        message = f"no rule fires when {subject.inspection.spell(condition)}"
    severity: Severity = "info"
    if _gaps_are_harmful(decision):
        message += f", so {decision.name} gets no decision"
        severity = "error" if decision.traits.exclusive else "warning"
    source = _innermost_block(subject, decision.body, example) or subject.source
    return Note(Code.GAP, message, source, severity, example=example, region=condition)


def _innermost_block(subject: Subject, body: Body, example: Example) -> Source | None:
    """The last block that the example gets into."""
    for condition, item in branches(body):
        if isinstance(item, Block) and subject.inspection.space.term(condition).holds(example.trace.cells):
            return _innermost_block(subject, item.body, example) or item.source
    return None
