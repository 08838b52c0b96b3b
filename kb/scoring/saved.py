"""A model's file: versioned JSON, checked when it is read, and never run."""

from __future__ import annotations

import json
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from kb.files import StrPath
from kb.model import KbError
from kb.model.spelling import did_you_mean, printable
from kb.scoring.header import Header, Part, require

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel

FORMAT = "rulewright model"
VERSION = 1
MAX_BYTES = 1 << 30

# Each kind of model: its module in this package, and its class.
KINDS = {
    "bayes": ("bayes", "NaiveBayes"),
    "bayesnet": ("bayesnet", "BayesianNetwork"),
    "knn": ("knn", "NearestNeighbours"),
    "linear": ("linear", "LinearRegression"),
    "logistic": ("logistic", "LogisticRegression"),
    "mlp": ("mlp", "Perceptron"),
    "nearest-mean": ("nearest_mean", "NearestMean"),
    "nearest-rule": ("nearest_rule", "NearestRule"),
    "svm": ("svm", "SupportVectors"),
}


class _Stamp(msgspec.Struct):
    format: object = None
    version: object = None


class _File(Part, frozen=True):
    format: str
    version: int
    kind: str
    header: Header
    parameters: msgspec.Raw


def load_model(path: StrPath) -> ScoringModel:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    require(len(content) <= MAX_BYTES, f"{path} is larger than 1 GiB, the limit for a model")
    return parse_model(content, str(path))


def parse_model(text: str | bytes, name: str = "<text>") -> ScoringModel:
    try:
        return _decoded(text if isinstance(text, str) else text.decode(json.detect_encoding(text)))
    except (msgspec.MsgspecError, KbError, UnicodeError, RecursionError) as error:
        reason = printable(str(error))[:300]
        raise KbError(f"{name} is not a usable model: {reason}") from None


def _decoded(text: str) -> ScoringModel:
    stamp = msgspec.json.decode(text, type=_Stamp)
    require(stamp.format == FORMAT, f'it lacks "format": "{FORMAT}"')
    require(
        stamp.version == VERSION, f"its format has version {stamp.version!r}; this release reads {VERSION}"
    )
    file = msgspec.json.decode(text, type=_File)
    require(file.kind in KINDS, f"there is no kind {file.kind!r}{did_you_mean(file.kind, KINDS)}")
    module, name = KINDS[file.kind]
    kind: type[ScoringModel] = getattr(import_module(f"kb.scoring.{module}"), name)
    try:
        parameters = msgspec.json.decode(file.parameters, type=kind.Parameters)
    except msgspec.ValidationError as error:
        raise KbError(str(error).replace("`$", "`$.parameters")) from None
    return kind(file.header, parameters)


def model_text(model: ScoringModel) -> str:
    stamp = {"format": FORMAT, "version": VERSION, "kind": model.kind}
    content = msgspec.to_builtins({**stamp, "header": model.header, "parameters": model.parameters})
    return _laid_out(content, "") + "\n"


def _laid_out(item: Any, indent: str) -> str:
    """JSON with a line for each part, but with a short part or a list of numbers on one line."""
    nested = isinstance(item, dict) or (
        isinstance(item, list | tuple) and item and isinstance(item[0], dict | list | tuple)
    )
    line = msgspec.json.format(msgspec.json.encode(item), indent=0).decode()
    if not nested or len(indent) + len(line) <= 100:
        return line
    inner = indent + "  "
    if isinstance(item, dict):
        parts = [f"{_laid_out(key, inner)}: {_laid_out(value, inner)}" for key, value in item.items()]
    else:
        parts = [_laid_out(each, inner) for each in item]
    return f"{line[0]}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{line[-1]}"
