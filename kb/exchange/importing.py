"""Other tools' models as rule files: finds the format of a source, and has it read."""

import json
import os
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import Any, assert_never

from kb.collector import collector_paused
from kb.exchange.building import checked
from kb.exchange.formats import (
    FORMATS,
    SCIKIT_LEARN,
    SPREADSHEET,
    NetworkFormat,
    Options,
    RuleFormat,
    by_ending,
)
from kb.exchange.refusals import in_file
from kb.model import DataError, KbError, OptionError, RuleFile

_OUR_ENDINGS = (".rules", ".json")
_SNIFFED = 256  # bytes, in which XML shows its first bracket


@collector_paused()
def import_rules(source: Any, **options: Any) -> RuleFile:
    """Rules from a PMML or DMN file, a decision table in a spreadsheet, or a fitted scikit-learn tree.

    Options: `criterion` for a PMML rule set; `decision` for DMN; `target`, `policy` and those of
    `read_table` for a spreadsheet; `feature_names` and `target` for a tree. Raises KbError, with the
    place, for what rules cannot keep exactly.
    """
    if not isinstance(source, str | os.PathLike):
        return checked(_read_as(SCIKIT_LEARN, source, options))
    path = Path(source)
    try:
        file = _read_file(path, options)
        return checked(replace(file, head=(f"# Imported from {path.name}.", *file.head)))
    except (OptionError, DataError):
        raise
    except KbError as error:
        raise in_file(path, error) from None


def _read_file(path: Path, options: Options) -> RuleFile:
    match named := by_ending(path):
        case RuleFormat():
            named_as_xml, holds_no_table = named.xml_root is not None, False
        case NetworkFormat():
            named_as_xml, holds_no_table = False, True
        case None:
            named_as_xml, holds_no_table = path.suffix.lower() == ".xml", path.suffix.lower() in _OUR_ENDINGS
        case _:
            assert_never(named)
    with path.open("rb") as stream:
        if named_as_xml or _starts_as_xml(stream):
            return _read_xml(stream, options)
    if holds_no_table:
        raise OptionError(f"{path} is no PMML, DMN or decision table")
    return _read_as(SPREADSHEET, path, options)


def _starts_as_xml(stream: BufferedReader) -> bool:
    start = stream.peek(_SNIFFED)[:_SNIFFED]
    return start.decode(json.detect_encoding(start), "ignore").lstrip().startswith("<")


def _read_xml(stream: BufferedReader, options: Options) -> RuleFile:
    from kb.exchange.markup import read_document

    root = read_document(stream)
    for format_ in FORMATS:
        if isinstance(format_, RuleFormat) and format_.xml_root == root.tag:
            return _read_as(format_, root, options)
    raise root.error("this is neither PMML nor DMN")


def _read_as(format_: RuleFormat, source: object, options: Options) -> RuleFile:
    assert format_.read is not None
    return format_.read(source, options)
