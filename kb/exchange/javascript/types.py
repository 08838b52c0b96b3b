"""The TypeScript types of a record and of its answer, for the module's comments and for a `.d.ts` file."""

from collections.abc import Iterable

from kb.engine.record import Engine
from kb.engine.reply import is_list
from kb.exchange.javascript.syntax import indented, literal, text
from kb.model import Domain, Kind, RuleFile


def type_definitions(engine: Engine) -> dict[str, str]:
    file = engine.file
    inputs = [
        f"{text(name)}{'' if name in file.blank_sources else '?'}: {_input_type(file.domains[name])} | null"
        for name in engine.plan().inputs
    ]
    outputs = _object(f"{text(name)}: {_output_type(name, file)} | null" for name in file.outputs)
    rules = _object(f"{text(name)}: string[]" for name in file.decisions)
    answer = [f"outputs: {outputs}", f"rules: {rules}", "notes: string[]", "version: string"]
    return {"Inputs": _object(inputs), "Answer": _object(answer)}


def to_declarations(file: RuleFile) -> str:
    """The text of a `.d.ts` file for the module."""
    types = [f"export type {name} = {shape};" for name, shape in type_definitions(Engine(file)).items()]
    exports = [
        "export declare const version: string;",
        "export declare class RecordError extends Error {\n  field: string | null;\n}",
        "export declare function decide(record: Inputs): Answer;",
    ]
    return "\n\n".join([*types, *exports]) + "\n"


def _object(fields: Iterable[str]) -> str:
    return "\n".join(["{", *(indented(f"{field};") for field in fields), "}"])


def _input_type(domain: Domain) -> str:
    if domain.numeric:
        return "number | bigint" if domain.quantity else "string | Date"
    if domain.kind is Kind.TEXT:
        return "string"
    return " | ".join([*["boolean"] * domain.boolean, *map(text, domain.values)])


def _output_type(name: str, file: RuleFile) -> str:
    domain, decision = file.domains[name], file.decisions.get(name)
    if domain.numeric:
        return "number" if domain.quantity else "string"
    if decision:
        labels = " | ".join(map(literal, decision.labels)) or "never"
        return f"({labels})[]" if decision.traits.gives_list else labels
    if is_list(file, name):
        return "string[]"
    return "boolean" if domain.boolean else "string"
