"""What a file reads, works out and gives."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, assert_never

from kb.language.printer import print_definition
from kb.model import Domain, Formula, Input, Kind, Reasons, RuleFile, Source
from kb.model.number import LARGEST
from kb.report.sections import Result, Section, kind_words


class InputRow(NamedTuple):
    name: str
    values: str  # what it can be, in words
    remarks: list[str]
    read: bool  # some result rests on it
    source: Source


class FormulaRow(NamedTuple):
    name: str
    definition: str
    source: Source


def results(file: RuleFile, sections: Sequence[Section]) -> list[Result]:
    """What running the file gives. Without an OUTPUT line, the last decision comes first."""
    decided = {section.decision.name: section.result for section in sections}
    names = file.outputs[::-1] if file.outputs == tuple(file.decisions) else file.outputs
    return [decided.get(name) or _other_result(file, name) for name in names]


def _other_result(file: RuleFile, name: str) -> Result:
    let = file.lets.get(name)
    if let and isinstance(let.definition, Reasons):
        return Result(name, None, f"the reasons for {let.definition.decision}", [])
    return Result(name, None if isinstance(name, Formula) else "inputs", kind_words(file.domains[name]), [])


def inputs(given: Iterable[Input], needed: Collection[str]) -> list[InputRow]:
    return [
        InputRow(each.name, values_in_words(each.domain), _remarks(each), each.name in needed, each.source)
        for each in given
    ]


def values_in_words(domain: Domain) -> str:
    match domain.kind:
        case Kind.SET:
            return (" < " if domain.ordered else ", ").join(domain.values)
        case Kind.TEXT:
            return kind_words(domain)
        case Kind.NUMBER | Kind.INTEGER | Kind.DATE | Kind.DATETIME | Kind.TIME:
            ends = zip(("from", "up to"), (domain.low, domain.high), strict=True)
            bounds = [f"{word} {domain.spell(end)}" for word, end in ends if abs(end) < LARGEST]
            return " ".join([kind_words(domain), *bounds])
        case _:
            assert_never(domain.kind)


def _remarks(given: Input) -> list[str]:
    remarks = {"may be blank": given.domain.optional, "fixed": given.fixed, "protected": given.protected}
    return [words for words, applies in remarks.items() if applies]


def formulas(file: RuleFile) -> list[FormulaRow]:
    return [
        FormulaRow(let.name, print_definition(let, file.domains), let.source)
        for let in file.lets.values()
        if not let.hidden
    ]
