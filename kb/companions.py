"""Saving the scoring models and the rule files that a rule file names, beside it."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from kb.files import write_text
from kb.language.printer import print_file
from kb.language.scanner import split_lines
from kb.model import KbError, RuleFile
from kb.scoring.base import ScoringModel
from kb.scoring.saved import load_model


def save_companions(file: RuleFile, text: str, opened: Path, path: Path) -> str:
    """Writes what the file names beside `path`, and returns the text to save there."""
    # Beside the file that was opened, the used files are there already, and may have been edited since.
    if file.used and not (opened.is_file() and opened.parent.resolve() == path.parent.resolve()):
        _save_used(file, path)
    return _save_models(file, text, path) if file.scorers else text


def _save_used(file: RuleFile, path: Path) -> None:
    """Writes what USE brought in, where it is not yet beside `path`. A different file there is an error."""
    models = {each.path: str(each.scorer) for each in file.models.values() if each.source.file}
    absent = {}
    for name, content in {**file.used, **models}.items():
        target = path.parent / name
        if target.resolve() == path.resolve():
            raise KbError(f"the rules use {name}, so they cannot be saved under that name")
        if not os.path.lexists(target) and target.resolve().is_relative_to(path.parent.resolve()):
            absent[target] = content
        elif not (_holds(target, content) if name in models else _has_text(target, content)):
            raise KbError(
                f"the rules use {name}, and {target} is different; it is left as it is, and nothing is saved"
            )
    for target, content in absent.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        write_text(target, content)


def _has_text(path: Path, text: str) -> bool:
    data = path.read_bytes() if path.is_file() else b""
    return split_lines(data.decode(json.detect_encoding(data), "replace")) == split_lines(text)


def _save_models(file: RuleFile, text: str, path: Path) -> str:
    """Writes each model that is not yet beside `path`, and returns the text to save there.

    Another file may name a different model by the same path. That one is left alone: this one takes a
    free name, and its MODEL line is changed to match.
    """
    lines = split_lines(text)
    changed = False
    for model in (each for each in file.models.values() if not each.source.file):
        content = str(model.scorer)
        name = next(
            name
            for name in _file_names(model.path, path.stem)
            if _holds(path.parent / name, content) or _is_free(path.parent, name)
        )
        if not (path.parent / name).exists():
            write_text(path.parent / name, content)
        if isinstance(model.scorer, ScoringModel):
            model.scorer.warn_of_rows(str(path.parent / name))
        if name != model.path:
            moved = replace(model, path=name, source=model.source._replace(above=()))
            lines[model.source.line - 1] = print_file(RuleFile((moved,))).rstrip()
            changed = True
    return "\n".join(lines) if changed else text


def _file_names(written: str, stem: str) -> Iterator[str]:
    """The names to try for a model: the one on its MODEL line, and then others after the rule file."""
    yield written
    yield f"{stem}.model.json"
    for number in count(1):
        yield f"{stem}.{number}.model.json"


def _holds(path: Path, content: str) -> bool:
    try:
        return path.is_file() and str(load_model(path)) == content
    except KbError:
        return False


def _is_free(folder: Path, name: str) -> bool:
    """A MODEL line must not make us write outside the folder."""
    return Path(name).name == name and name.endswith(".json") and not os.path.lexists(folder / name)
