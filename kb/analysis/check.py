"""Proves what is wrong with a rule file, over every input in its declared domains."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from kb.analysis.advice import check_conditions, check_merges, check_outcomes, check_unused
from kb.analysis.expectations import check_expectation
from kb.analysis.gaps import check_gaps
from kb.analysis.inspection import Inspection, Note, Subject
from kb.analysis.overlaps import check_overlaps, overlapping
from kb.analysis.reach import check_reach
from kb.analysis.report import Properties, Report
from kb.analysis.silence import ANY, silenced
from kb.analysis.work import WORK_LIMIT, Work
from kb.model import TRUE, OptionError, RuleFile
from kb.model.spelling import did_you_mean

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

_STEPS_PER_EDGE = 2_000


def check(
    file: RuleFile,
    *,
    data: pd.DataFrame | None = None,
    text: str = "",
    name: str = "<text>",
    work_limit: int = WORK_LIMIT,
    everything: bool = False,
) -> Report:
    """`text` and `name` are the file's, for messages. With `data`, findings count the rows that they touch.

    `everything` adds the overlaps and gaps that the policy allows, and advice on rules that have counts.
    """
    inspection = Inspection(file, text, Work(work_limit), everything)
    proved = sum([check_expectation(inspection, each) for each in file.expectations])
    subjects = [Subject(inspection, decision) for decision in file.decisions.values()]
    decisions = {each.decision.name: Properties(check_overlaps(each), check_gaps(each)) for each in subjects}
    for subject in subjects:
        check_reach(subject)
        check_outcomes(subject, *decisions[subject.decision.name])
        check_conditions(subject)
        check_merges(subject)
    check_unused(inspection)
    if data is not None:
        from kb.analysis.rows import check_rows

        check_rows(inspection, subjects, data)
    kept = _heard(file, inspection.notes)
    findings = sorted((note.finding for note in kept), key=lambda each: (each.line, each.column))
    # The inputs that a learner lists for later use are not worth a mention.
    hushed = sum(note.finding.code != "unused-input" for note in inspection.notes) - sum(
        each.code != "unused-input" for each in findings
    )
    graphs = partial(overlap_graph, file, work_limit=work_limit)
    return Report(file, decisions, tuple(findings), proved, hushed, text, name, graphs)


def overlap_graph(file: RuleFile, decision: str, work_limit: int = WORK_LIMIT) -> nx.Graph[str]:
    """A node for each rule, by title, and an edge for each pair that is proved to fire together.

    Nodes have `rule`. Edges have `conflict`, true when the conclusions differ, and `region`, a condition.
    The graph's own `whole` is false if edges may be missing, because a proof was left undecided.
    """
    import networkx as nx

    if decision not in file.decisions:
        raise OptionError(f"there is no decision {decision!r}{did_you_mean(decision, file.decisions)}")
    inspection = Inspection(file, "", Work(work_limit), everything=False)
    subject = Subject(inspection, file.decisions[decision])
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from((rule.title, {"rule": rule}) for rule in subject.decision.rules)
    for first, second, term in overlapping(subject):
        inspection.work.spent += _STEPS_PER_EDGE
        if inspection.work.exhausted:
            break
        region = inspection.condition(term)
        graph.add_edge(
            first.rule.title,
            second.rule.title,
            conflict=first.rule.conclusion != second.rule.conclusion,
            region=None if region == TRUE else inspection.spell(region),
        )
    graph.graph["whole"] = not (inspection.work.exhausted or subject.in_doubt)
    return graph


def _heard(file: RuleFile, notes: list[Note]) -> list[Note]:
    codes = silenced(file) if notes else {}
    return [
        note
        for note in notes
        if all({note.finding.code, ANY}.isdisjoint(codes.get(line, ())) for line in note.lines)
    ]
