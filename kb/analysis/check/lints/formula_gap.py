"""`gap`, for a rule that concludes a formula: where the formula has no value, there is no decision."""

from kb.analysis.check.codes import Code
from kb.analysis.check.context import RULE_SHARE, Subject
from kb.analysis.check.notes import Note
from kb.engine.record import Trace
from kb.language.printer import print_name
from kb.model import CalendarCall, Call, Computed, Expression, Let, Points, Rule, RuleFile, Severity
from kb.model.definition import expressions_in
from kb.model.expression import exact_value, unguarded

_LEAVES_THE_CALENDAR = "gives a date outside the years 1 to 9999"


def check_formula_gaps(subject: Subject) -> None:
    if not subject.decision.computed:
        return
    solver, file = subject.solver, subject.inspection.file
    severity: Severity = "error" if subject.decision.traits.exclusive else "warning"
    for place, fails in subject.verdict.formula_fails.items():
        rule = subject.judge.written[place]
        assert isinstance(rule.conclusion, Computed)
        # A fault of the formula's own says more than a gap that it inherits.
        earlier = [name for name in file.decisions if name in file.needs(rule.conclusion.name)]
        made = [-solver.encoding.variable(name).missing for name in earlier]
        answer = solver.find(
            fails,
            prefer=[*solver.pool.arithmetic.within_calendar, *solver.no_blanks(), *made],
            share=RULE_SHARE,
        )
        subject.track(f"the formula of {rule.title} always has a value", answer)
        if answer.example:
            cause = _cause(file, rule.conclusion.name, answer.example.trace)
            message = (
                f"the formula of {rule.title} has no value when {cause}, "
                f"so {subject.decision.name} gets no decision"
            )
            # Any date without a declared range can be pushed that far, and few rows ever are.
            note = _note(rule, message, "info" if cause.endswith(_LEAVES_THE_CALENDAR) else severity)
            subject.add(note._replace(example=answer.example))
    subject.report_undecided("warning")


def _note(rule: Rule, message: str, severity: Severity) -> Note:
    return Note(
        Code.GAP,
        message,
        rule.source,
        severity,
        rules=[rule],
        touches_outcome=lambda outcome: outcome.fact is None and outcome.rules == (rule.title,),
    )


def _cause(file: RuleFile, name: str, trace: Trace) -> str:
    """Why a name is missing."""
    step = file.derived.get(name)
    if not isinstance(step, Let):
        return f"{print_name(name)} {'is blank' if step is None else 'has no decision'}"
    for read in file.uses[name]:
        if trace.facts.get(read, "") is None:
            return _cause(file, read, trace)
    if isinstance(step.definition, Points):
        return f"an OVERRIDE decides {print_name(step.definition.decision)}"
    leaves = any(_leaves_the_calendar(each, trace) for each in expressions_in(step.definition))
    return (
        f"{'it' if step.hidden else print_name(name)} {_LEAVES_THE_CALENDAR if leaves else 'divides by zero'}"
    )


def _leaves_the_calendar(expression: Expression, trace: Trace) -> bool:
    """Whether it has no value, and only for that reason."""
    if not isinstance(expression, Call | CalendarCall) or exact_value(expression, trace.facts.get):
        return False
    lacking = [each for each in expression.arguments if not exact_value(each, trace.facts.get)]
    if lacking:
        return all(_leaves_the_calendar(each, trace) for each in lacking)
    return unguarded(expression) is not expression
