"""Opening rule files and scoring models, and finding the domains by which their tables are read."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from kb.files import StrPath
from kb.language.limits import MAX_CHARACTERS
from kb.language.parser import ModelLoader, parse_file
from kb.language.using import TextLoader
from kb.model import Domain, Input, KbError, OptionError, Scorer
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".arff", ".jsonl")
_IMPORTED_SUFFIXES = (".pmml", ".dmn", ".xml", ".bif")


def parse_rules(text: str, name: str, folder: StrPath, *, decides: bool = True) -> RuleBase:
    """`folder` is where the files of its USE and MODEL lines are. See `parse_file` for `decides`."""
    file = parse_file(text, name, _model_loader(folder), texts_under(folder), decides=decides)
    return RuleBase(file, text, name)


def load_rules(path: StrPath, *, decides: bool = True) -> RuleBase:
    name = "<stdin>" if path == "-" else str(path)
    return parse_rules(_read_rules(path), name, Path(path).parent, decides=decides)


def load_any(path: StrPath) -> RuleBase | ScoringModel:
    """A rule file, or a scoring model if the name ends in `.json`."""
    if not is_model_file(path):
        return load_rules(path)
    from kb.scoring.saved import load_model

    return load_model(path)


def as_rules(given: RuleBase | StrPath) -> RuleBase:
    if isinstance(given, str | os.PathLike):
        return load_rules(given)
    if not isinstance(given, RuleBase):
        raise OptionError(f"expected a rule base or the path of one, not {type(given).__name__}")
    return given


def as_rules_or_model(given: RuleBase | ScoringModel | StrPath) -> RuleBase | ScoringModel:
    if isinstance(given, str | os.PathLike):
        return load_any(given)
    if isinstance(given, RuleBase):
        return given
    from kb.scoring.base import ScoringModel

    if not isinstance(given, ScoringModel):
        kind = type(given).__name__
        raise OptionError(f"expected a rule base or a scoring model, or the path of one, not {kind}")
    return given


def all_inputs(model: RuleBase | ScoringModel) -> list[Input]:
    """Those too that a rule file declares and no decision needs."""
    if not isinstance(model, RuleBase):
        return list(model.inputs)
    return [replace(each, domain=model.file.domains[name]) for name, each in model.file.inputs.items()]


def input_domains(model: RuleBase | ScoringModel) -> dict[str, Domain]:
    """The domains by which to read a table that is to be decided."""
    known = model.file.domains if isinstance(model, RuleBase) else {}  # with the words that rules test
    return {column.name: known.get(column.name, column.domain) for column in model.inputs}


def labelled_domains(model: RuleBase | ScoringModel, target: object = None) -> dict[str, Domain]:
    """The domains by which to read a table with labels. `target` may name the last decision's column."""
    if isinstance(model, RuleBase):
        goal, domains = model.file.goal, model.file.domains
    else:
        goal, domains = model.decision, input_domains(model)
    return domains | {target if isinstance(target, str) else goal.name: goal.domain}


def is_model_file(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".json"


def _read_rules(path: StrPath) -> str:
    """The text of a rule file; `-` is standard input."""
    if is_model_file(path):
        raise KbError(f"{path} is a scoring model, and this needs rules; `kb learn --mimic` makes some")
    if Path(path).suffix.lower() in TABLE_SUFFIXES:
        raise KbError(f"{path} is a table, and a rule file is needed here")
    if Path(path).suffix.lower() in _IMPORTED_SUFFIXES:
        raise KbError(f"{path} is in another tool's format; convert it with `kb import` first")
    from_stdin = path == "-"
    with open(sys.stdin.fileno() if from_stdin else path, "rb", closefd=not from_stdin) as stream:
        data = stream.read(MAX_CHARACTERS + 1)
    if len(data) > MAX_CHARACTERS:
        raise KbError(f"{path} is too large: a rule file may hold at most {MAX_CHARACTERS:,} bytes")
    try:
        return data.decode(json.detect_encoding(data))  # any Unicode form, with or without a BOM
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise KbError(f"{path}:{line}: this is not Unicode text; save the file with UTF-8 encoding") from None


def refuse_if_edited(path: StrPath, text: str) -> None:
    """Guard a file that is about to be replaced by something worked out from `text`."""
    if _read_rules(path) != text:
        raise KbError(f"{path} was edited in the meantime, so it is left as it is; run this again")


def texts_under(folder: StrPath) -> TextLoader:
    def load(path: str) -> str:
        whole = Path(folder) / path
        if "\0" in path or not whole.is_file():
            raise KbError("there is no such file")
        if not whole.resolve().is_relative_to(Path(folder).resolve()):
            raise KbError("it is a link that leads out of the folder of the file that was opened")
        return _read_rules(whole)

    return load


def _model_loader(folder: StrPath) -> ModelLoader:
    def load_beside(path: str) -> Scorer:
        from kb.scoring.saved import load_model

        if "\0" in path or not (Path(folder) / path).is_file():
            raise KbError("there is no such file beside the rule file")
        return load_model(Path(folder) / path)

    return load_beside


def models_beside(folder: Path) -> ModelLoader:
    """Loads a scoring model once, and again only when its file changes."""

    def load(path: str) -> Scorer:
        modified = (folder / path).stat().st_mtime_ns if os.path.isfile(folder / path) else 0
        return _cached_model(folder, path, modified)

    return load


@lru_cache(maxsize=16)
def _cached_model(folder: Path, path: str, modified: int) -> Scorer:
    """`modified` is only part of the cache's key."""
    return _model_loader(folder)(path)
