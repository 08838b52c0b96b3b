"""The errors that show only once all of a file's statements have been read."""

from contextlib import suppress
from graphlib import CycleError

from kb.model import Finding, Formula, RuleFile
from kb.model.definition import coalesced
from kb.model.rule_file import withheld_flag


def whole_file_errors(file: RuleFile, complete: bool) -> list[Finding]:
    """Unless it is `complete`, the file lacks some statements."""
    cycles = _cycles(file)
    return cycles if cycles or not complete else _hidden_blanks(file)


def _hidden_blanks(file: RuleFile) -> list[Finding]:
    """A `coalesce` meant for "no rule fired" would also let a blank in a required input set the price."""
    findings = []
    for let in file.lets.values():
        sources = {
            source for name in coalesced(let.definition) for source in file.blank_sources.get(name, ())
        }
        for name in [each for each in file.decisions if withheld_flag(each) in sources][:1]:
            message = (
                f"a blank in a required input can leave {name!r} undecided, and coalesce would hide that; "
                f"give {name!r} a DEFAULT instead, or make its inputs OPTIONAL"
            )
            findings.append(Finding("type", "error", message, *let.source[:2], file=let.source.file))
    return findings


def _cycles(file: RuleFile) -> list[Finding]:
    with suppress(CycleError):
        if not file.derived or file.order:
            return []
    import networkx as nx

    findings = []
    for group in nx.strongly_connected_components(file.graph):
        start = next((name for name in file.derived if name in group and not isinstance(name, Formula)), None)
        if start is not None and (len(group) > 1 or start in file.uses[start]):
            reads = nx.DiGraph(
                [(a, b) for a in file.derived if a in group for b in file.uses[a] if b in group]
            )
            cycle = [edge[0] for edge in nx.find_cycle(reads, start)]
            derived = file.derived[cycle[0]]
            source = derived.source if derived.source.line else file.goal.body[0].source
            is_own = sum(not isinstance(name, Formula) for name in cycle) == 1
            advice = "a name has one value, so give the result another" if is_own else "break the circle"
            message = f"these depend on each other: {' -> '.join([*cycle, cycle[0]])}; {advice}"
            findings.append(Finding("cycle", "error", message, source.line, source.column, file=source.file))
    return findings
