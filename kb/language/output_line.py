"""A file and its text with another OUTPUT list."""

from dataclasses import replace

from kb.language.printer import print_declaration
from kb.model import Output, RuleFile, Source


def with_output_line(file: RuleFile, text: str, names: tuple[str, ...]) -> tuple[RuleFile, str]:
    """The new line comes last and the old ones are emptied, so that every rule keeps its line number."""
    lines = text.rstrip().split("\n")
    for source in (each.source for each in file.statements if isinstance(each, Output)):
        for number in range(source.line - 1, source.end_line):
            lines[number] = ""
    above, line = "\n".join(lines).rstrip(), print_declaration(Output(names), file.domains)
    first = above.count("\n") + 3
    output = Output(names, Source(first, 1, first + line.count("\n"), above=("",)))
    changed = file.with_outputs(names)
    return replace(changed, statements=(*changed.statements[:-1], output)), f"{above}\n\n{line}\n"
