"""The table of formats, through which the command line and the importer find each writer and reader.

Those are loaded only when they are called, since sqlglot, NumPy and scikit-learn are slow to import.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kb.calls import refuse_unknown
from kb.model import RuleFile

if TYPE_CHECKING:
    from kb.exchange.markup import Node
    from kb.files import StrPath
    from kb.scoring.bayesnet import BayesianNetwork

Options = dict[str, Any]


@dataclass(frozen=True)
class RuleFormat:
    name: str  # for `--to`
    endings: tuple[str, ...] = ()
    write: Callable[..., str] | None = None  # the text of a file, from a rule file and `write_options`
    write_options: tuple[str, ...] = ()
    read: Callable[[Any, Options], RuleFile] | None = None  # from a root element, a path or an object
    xml_root: str | None = None  # the tag by which a document is known, whatever its ending
    versioned: bool = False  # `write` also takes the rule file's text, as `source`


@dataclass(frozen=True)
class NetworkFormat:
    """It holds a Bayesian network, and no rules."""

    name: str
    endings: tuple[str, ...]
    write: Callable[[StrPath], str]  # from the path of a saved model
    read: Callable[[StrPath, str | None], BayesianNetwork]  # with the variable to decide


Format = RuleFormat | NetworkFormat


def _write_sql(file: RuleFile, **options: Any) -> str:
    from kb.exchange.sql import to_sql

    return to_sql(file, **options) + ";\n"


def _write_javascript(file: RuleFile, source: str) -> str:
    from kb.exchange.javascript import to_javascript

    return to_javascript(file, source)


def _write_typescript(file: RuleFile) -> str:
    from kb.exchange.javascript import to_declarations

    return to_declarations(file)


def _write_pmml(file: RuleFile) -> str:
    from kb.exchange.pmml.write import to_pmml

    return to_pmml(file)


def _read_pmml(root: Node, options: Options) -> RuleFile:
    from kb.exchange.pmml.read import read_pmml

    refuse_unknown("PMML", options, ["criterion"])
    return read_pmml(root, **options)


def _write_dmn(file: RuleFile) -> str:
    from kb.exchange.dmn.write import to_dmn

    return to_dmn(file)


def _read_dmn(root: Node, options: Options) -> RuleFile:
    from kb.exchange.dmn.read import read_dmn

    refuse_unknown("DMN", options, ["decision"])
    return read_dmn(root, **options)


def _write_bif(path: StrPath) -> str:
    from kb.scoring.bif import bif_text
    from kb.scoring.saved import load_model

    return bif_text(load_model(path))


def _read_bif(path: StrPath, target: str | None) -> BayesianNetwork:
    from kb.scoring.bif import read_bif

    return read_bif(path, target)


def _read_spreadsheet(path: Path, options: Options) -> RuleFile:
    from kb.exchange.spreadsheet.read import read_sheet
    from kb.tables import source

    for_tables = [field.name for field in fields(source.Options)]
    refuse_unknown("a spreadsheet", options, ["target", "policy", *for_tables])
    return read_sheet(path, **options)


def _read_scikit_learn(estimator: object, options: Options) -> RuleFile:
    from kb.exchange.scikit_learn import read_estimator

    refuse_unknown("a scikit-learn tree", options, ["feature_names", "target"])
    return read_estimator(estimator, **options)


SPREADSHEET = RuleFormat("spreadsheet", read=_read_spreadsheet)  # any file that is in no other format
SCIKIT_LEARN = RuleFormat("scikit-learn", read=_read_scikit_learn)  # anything that is no file
FORMATS: tuple[Format, ...] = (
    RuleFormat("sql", (".sql",), _write_sql, write_options=("dialect", "table", "clean")),
    RuleFormat("javascript", (".js", ".mjs"), _write_javascript, versioned=True),
    RuleFormat("typescript", (".d.ts", ".d.mts"), _write_typescript),
    RuleFormat("pmml", (".pmml",), _write_pmml, read=_read_pmml, xml_root="PMML"),
    RuleFormat("dmn", (".dmn",), _write_dmn, read=_read_dmn, xml_root="definitions"),
    NetworkFormat("bif", (".bif",), _write_bif, _read_bif),
    SPREADSHEET,
    SCIKIT_LEARN,
)


def by_ending(path: StrPath) -> Format | None:
    name = Path(path).name.lower()
    return next((format_ for format_ in FORMATS if name.endswith(format_.endings)), None)
