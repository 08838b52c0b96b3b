"""`expectation`, for RISES WITH and FALLS WITH: proved, or refuted with two inputs."""

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Inspection
from kb.analysis.check.lints.expectation import blank_word_objection, verdict_note
from kb.analysis.check.notes import Note
from kb.analysis.check.wording import spell_both
from kb.analysis.prover.solver import Example
from kb.analysis.prover.twins import Twins
from kb.analysis.regions.vocabulary import as_read
from kb.language.printer import print_name
from kb.model import Trend


def trend_objection(inspection: Inspection, trend: Trend) -> Note | None:
    """None if it is proved."""
    if objection := blank_word_objection(inspection, trend.when, trend.source):
        return objection
    twins, when = (
        Twins(inspection.engine, trend.input, inspection.work),
        as_read(trend.when, inspection.engine.readers),
    )
    both_meet = twins.first.true(when), twins.second.true(when)
    broken = twins.find(*both_meet, twins.grows(trend.input), twins.grows(trend.name, not trend.rises))
    if broken.example:
        return _refutation(inspection, trend, broken.example)
    return verdict_note(
        broken, inspection.solver.possible(inspection.solver.encoding.true(when)), trend.source
    )


def _refutation(inspection: Inspection, trend: Trend, example: Example) -> Note:
    def change(name: str) -> str:
        before, after = spell_both(inspection.engine, name, example.traces)
        return f"from {before} to {after}"

    name, given = print_name(trend.name), print_name(trend.input)
    expected, found = ("rise", "falls") if trend.rises else ("fall", "rises")
    return Note(
        Code.EXPECTATION,
        f"expected {name} to {expected} with {given}, "
        f"but it {found} {change(trend.name)} as {given} goes {change(trend.input)}",
        trend.source,
        decision=trend.name if trend.name in inspection.file.decisions else None,
        example=example,
    )
