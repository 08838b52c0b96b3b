"""The service's OpenAPI 3.1 description, made from each file's INPUT and OUTPUT lines."""

import math
from collections.abc import Mapping
from typing import Any, assert_never

from kb.engine.reply import is_list
from kb.language.printer import print_domain
from kb.model import Domain, Input, Kind, Label, RuleFile
from kb.serving.edition import Edition
from kb.serving.endpoints import Limits

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_TEXTS: Schema = {"type": "array", "items": _TEXT}
_LABEL_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_REFUSALS = {
    "400": "The body is not JSON.",
    "413": "The body or the list is too large.",
    "422": "A record is bad; `field` names the input, and `index` counts the records of a list from 0.",
    "503": "The log cannot be written.",
}


def description(files: Mapping[str, tuple[str, Edition]], limits: Limits, secured: bool, root: str) -> Schema:
    """`files` has each file's name and edition, by the start of its paths."""
    refusal = {"error": _TEXT, "field": _or_null(_TEXT), "index": _or_null({"type": "integer"})}
    state = _object({"version": _TEXT, "stale": {"type": "boolean"}})
    health = _object({"status": _TEXT, "files": {"type": "object", "additionalProperties": state}})
    schemas = {"Refusal": _object(refusal)}
    paths: Schema = {}
    for prefix, (name, edition) in files.items():
        schemas |= {f"{name}.Record": _record(edition), f"{name}.Answer": _answer(edition.base.file)}
        paths |= {
            f"{prefix}/{job}": {"post": each} for job, each in _operations(name, limits, secured).items()
        }
    responses = {
        "200": _json(health, "The versions being served. A stale file has a change that was refused.")
    }
    paths["/health"] = {"get": {"operationId": "health", "security": [], "responses": responses}}
    versions = " ".join(edition.version for _, edition in files.values())
    document: Schema = {
        "openapi": "3.1.0",
        "info": {
            "title": f"Decisions of {', '.join(name for name, _ in files.values())}",
            "version": versions,
        },
        "servers": [{"url": root or "/"}],
        "paths": paths,
        "components": {"schemas": schemas},
    }
    if secured:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def _operations(name: str, limits: Limits, secured: bool) -> dict[str, Schema]:
    record, answer = _named(f"{name}.Record"), _named(f"{name}.Answer")
    reasons = _REFUSALS | ({"401": "The token is missing or wrong."} if secured else {})
    refusals = {status: _json(_named("Refusal"), reason) for status, reason in reasons.items()}

    def operation(job: str, summary: str, takes: Schema, gives: Schema) -> Schema:
        return {
            "operationId": f"{job}_{name}",
            "summary": summary,
            "requestBody": _json(takes, f"At most {limits.max_body:,} bytes.") | {"required": True},
            "responses": {"200": _json(gives, "The answer."), **refusals},
        }

    def one_or_more(schema: Schema) -> Schema:
        return {"oneOf": [schema, {"type": "array", "items": schema, "maxItems": limits.max_batch}]}

    explained = {"allOf": [answer, _object({"text": _TEXT, "explanation": {"type": "object"}})]}
    options = {"decision": _TEXT, "why_not": _TEXT, "fixed": _TEXTS}
    return {
        "decide": operation("decide", "Decide a record, or a list", one_or_more(record), one_or_more(answer)),
        "explain": operation("explain", "Say why, and what would change it", record, explained)
        | {
            "parameters": [
                {"name": option, "in": "query", "schema": each} for option, each in options.items()
            ]
        },
    }


def _record(edition: Edition) -> Schema:
    inputs = edition.base.file.inputs
    needed = [inputs[name] for name in edition.plan.inputs]
    return {
        "type": "object",
        "properties": {name: _input(each) for name, each in inputs.items()},
        "required": [each.name for each in needed if each.declared and not each.domain.optional],
    }


def _input(given: Input) -> Schema:
    domain = given.domain
    schema = _value(domain) if given.declared or domain.numeric or domain.boolean else dict(_TEXT)
    if domain.quantity:
        bounds = {"minimum": domain.low, "maximum": domain.high}
        schema |= {word: domain.plain(bound) for word, bound in bounds.items() if abs(bound) < math.inf}
    comment = given.source.comment.lstrip("# ")
    words = comment if comment and not comment.startswith("kb:") else print_domain(domain)
    return (_or_null(schema) if domain.optional or not given.declared else schema) | {"description": words}


def _answer(file: RuleFile) -> Schema:
    outputs = {str(name): _or_null(_output(file, name)) for name in file.outputs}
    rules = dict.fromkeys(file.decisions, _TEXTS)
    return _object({"outputs": _object(outputs), "rules": _object(rules), "notes": _TEXTS, "version": _TEXT})


def _output(file: RuleFile, name: str) -> Schema:
    decision = file.decisions.get(name)
    one = _one_of(decision.labels) if decision and decision.classes else _value(file.domains[name])
    return {"type": "array", "items": one} if is_list(file, name) else one


def _value(domain: Domain) -> Schema:
    match domain.kind:
        case Kind.NUMBER:
            return {"type": "number"}
        case Kind.INTEGER:
            return {"type": "integer"}
        case Kind.DATE:
            return _TEXT | {"format": "date"}
        case Kind.DATETIME:  # the formats `date-time` and `time` would demand seconds and an offset
            return _TEXT | {"examples": ["2026-03-01T09:30"]}
        case Kind.TIME:
            return _TEXT | {"examples": ["09:30"]}
        case Kind.TEXT:
            return dict(_TEXT)
        case Kind.SET:
            return {"type": "boolean"} if domain.boolean else _one_of(domain.values)
        case _:
            assert_never(domain.kind)


def _one_of(labels: tuple[Label, ...]) -> Schema:
    return {"type": _LABEL_TYPES.get(type(labels[0]), "string"), "enum": list(labels)}


def _or_null(schema: Schema) -> Schema:
    return (
        schema
        | {"type": [schema["type"], "null"]}
        | ({"enum": [*schema["enum"], None]} if "enum" in schema else {})
    )


def _object(properties: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": dict(properties), "required": list(properties)}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Schema, words: str) -> Schema:
    return {"description": words, "content": {"application/json": {"schema": schema}}}
