"""`gap`, for a rule that concludes a formula: where the formula has no value, there is no decision."""

from kb.analysis.check.codes import Code
from kb.analysis.check.context import RULE_SHARE, Subject
from kb.analysis.check.notes import Note
from kb.engine.record import Trace
from kb.language.printer import print_name
from kb.model import Computed, Let, Points, Rule, RuleFile, Severity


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
        answer = solver.find(fails, prefer=[*solver.no_blanks(), *made], share=RULE_SHARE)
        subject.track(f"the formula of {rule.title} always has a value", answer)
        if answer.example:
            cause = _cause(file, rule.conclusion.name, answer.example.trace)
            message = (
                f"the formula of {rule.title} has no value when {cause}, "
                f"so {subject.decision.name} gets no decision"
            )
            subject.add(_note(rule, message, severity)._replace(example=answer.example))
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
    return f"{'it' if step.hidden else print_name(name)} divides by zero"
