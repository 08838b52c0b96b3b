"""`text-for-name`: a test compares with text where another input was probably meant."""

from functools import cache

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Inspection
from kb.analysis.check.notes import Note
from kb.language.printer import print_word
from kb.model import Compare, Holds, Kind, tests, walk
from kb.model.spelling import nearest

_LIKENESS = 0.9  # one slip in ten letters


def check_texts_for_names(inspection: Inspection) -> None:
    file = inspection.file
    textual = [name for name, each in file.inputs.items() if not each.domain.numeric]
    if len(textual) < 2:
        return

    @cache
    def meant(text: str) -> str | None:
        """A name that could stand bare is in quotes on purpose."""
        name = nearest(text, textual, _LIKENESS)
        return None if name == text == print_word(text) else name

    rules = [item for decision in file.decisions.values() for item in walk(decision.body)]
    conditions = [(item.condition, item.source) for item in rules]
    conditions += [
        (let.definition.condition, let.source)
        for let in file.lets.values()
        if isinstance(let.definition, Holds)
    ]
    for condition, source in conditions:
        for test in tests(condition):
            if isinstance(test, Compare) and file.domains[test.name].kind is Kind.TEXT:
                name = meant(str(test.value))
                if name is not None and name != test.name:
                    spelled = name if print_word(name) == name else f"({print_word(name)})"
                    message = f"{test.value!r} is text here; to compare with the input, write {spelled}"
                    inspection.add(
                        Note(Code.TEXT_FOR_NAME, message, source, marked=print_word(str(test.value)))
                    )
