"""The names of columns and of their types, as users give them."""

from collections.abc import Iterable, Mapping, Sequence

from kb.model import DataError, Domain, Kind, OptionError
from kb.model.spelling import Vocabulary, did_you_mean, fold

NOT_INPUTS = "kb.not_inputs"  # the key in `DataFrame.attrs` for the columns that their file marks so
FILE_NAME = "kb.file_name"  # and the key for the name of its file, if it was read for a rule file
OWN_BLANKS = "kb.own_blanks"  # and for the words that the user named as blanks
TYPES = {
    "number": Kind.NUMBER,
    "integer": Kind.INTEGER,
    "date": Kind.DATE,
    "datetime": Kind.DATETIME,
    "time": Kind.TIME,
    "category": Kind.SET,
    "text": Kind.TEXT,
}


def find_columns(wanted: Iterable[str], names: Sequence[str]) -> list[str]:
    """The columns that the wanted names mean."""
    vocabulary, found = Vocabulary(names), []
    for name in map(str, [wanted] if isinstance(wanted, str) else wanted):
        column = vocabulary.find(name)
        if column is None:
            hint = did_you_mean(name, names) or f"; its columns are {quoted(names, 12)}"
            raise DataError(f"the table has no column {name!r}{hint}")
        found.append(column)
    return found


def by_column(domains: Mapping[str, Domain], names: Sequence[str]) -> dict[str, Domain]:
    """The domains by the names that the table gives their columns. Absent ones are left out."""
    vocabulary = Vocabulary(names)
    found = {vocabulary.find(name): domain for name, domain in domains.items()}
    return {name: domains.get(name, found[name]) for name in names if name in found}


def kinds_of(types: Mapping[str, str] | None, names: Sequence[str]) -> dict[str, Kind]:
    """The kind that a `types` option gives to each column that it names."""
    if not types:
        return {}
    for name, word in types.items():
        if fold(str(word)) not in TYPES:
            raise OptionError(f"{word!r}, given for {name!r}, is no type; the types are {', '.join(TYPES)}")
    return dict(zip(find_columns(types, names), (TYPES[fold(word)] for word in types.values()), strict=True))


def quoted(words: Sequence[str], most: int = 5) -> str:
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(map(repr, words[:most])) + more
