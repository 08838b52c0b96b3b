"""The whole module: its types, `decide`, the file's inputs and rules, and the library that they use."""

import json
import math
import re
from typing import assert_never

from kb.collector import collector_paused
from kb.engine.percentages import plain_threshold
from kb.engine.record import Engine
from kb.engine.reply import version_of
from kb.exchange.javascript.conditions import Conditions
from kb.exchange.javascript.decisions import DecisionObject
from kb.exchange.javascript.lets import Variables, let_value
from kb.exchange.javascript.library import library_for
from kb.exchange.javascript.models import model_object
from kb.exchange.javascript.syntax import array, comment, fact, indented, literal, number, record, text, texts
from kb.exchange.javascript.types import type_definitions
from kb.language.printer import print_definition, print_name
from kb.model import Decision, Derived, Domain, Input, Items, Kind, Let, NamedModel, RuleFile
from kb.model.spelling import spell_number

_EXPORTS = "{ decide, version, RecordError }"
_HEAD = "// Written by `kb export`. To change a decision, edit the rule file and export it again."


@collector_paused()
def to_javascript(file: RuleFile, source: str) -> str:
    """An ES module. `source` is the file's text, which gives the answers their version."""
    return f"{_HEAD}\n\nexport {_EXPORTS};\n\n{_Module(file).code(source)}\n"


def to_script(file: RuleFile, source: str, variable: str = "rules") -> str:
    """A classic script, safe in an HTML page, that puts the module's exports in a global variable."""
    body = f'"use strict";\n\n{_Module(file).code(source)}\n\nreturn {_EXPORTS};'
    return f"{_HEAD}\nglobalThis[{text(variable)}] = (() => {{\n{body}\n}})();\n"


class _Module:
    def __init__(self, file: RuleFile) -> None:
        self.file, self.engine = file, Engine(file)
        self.conditions = Conditions(self.engine)
        self.objects: list[str] = []
        self.decided: dict[str, Variables] = {}
        self._stems: set[str] = set()

    def code(self, source: str) -> str:
        file, plan = self.file, self.engine.plan()
        statements = [
            "const run = new Run(record);",
            "const f = {}; // the facts: inputs, and all that is worked out from them",
            *(f"{fact(name)} = run.read(INPUTS[{at}]);" for at, name in enumerate(plan.inputs)),
            *(line for step in plan.steps for line in self._step(step)),
            f"return {self._answer()};",
        ]
        definitions = [
            f"const version = {text(version_of(file, source))};",
            f"const INPUTS = {array(self._input(file.inputs[name]) for name in plan.inputs)};",
            f"const NAMES = new Set({texts(file.domains)});",
            *(f"const {name} = new Set({members});" for members, name in self.conditions.sets.items()),
            *self.objects,
        ]
        decide = "\n".join(["function decide(record) {", *map(indented, statements), "}"])
        library = library_for("\n".join([decide, *definitions]))
        parts = ["// ---- The library: reading, arithmetic and policies ----", library]
        return "\n\n".join([f"{self._types()}\n{decide}", *parts, "// ---- The rules ----", *definitions])

    def _types(self) -> str:
        types = [f"@typedef {{{shape}}} {name}" for name, shape in type_definitions(self.engine).items()]
        signature = (
            "@param {Inputs} record\n@returns {Answer}\n@throws {RecordError} If a value cannot be read."
        )
        return "\n\n".join("/**\n * " + each.replace("\n", "\n * ") + "\n */" for each in [*types, signature])

    def _input(self, declared: Input) -> str:
        name, domain = declared.name, self.file.domains[declared.name]
        threshold = plain_threshold(self.file, name) if domain.quantity else None
        fields = {
            "name": text(name),
            "read": _reader(domain),
            "comparedWith": None if threshold is None else text(spell_number(threshold)),
        }
        if declared.declared:
            fields |= {
                "required": None if domain.optional else "true",
                "whole": "true" if domain.kind is Kind.INTEGER else None,
                "values": f"new Set({texts(domain.values)})" if domain.kind is Kind.SET else None,
            }
            for end, bound in ("low", domain.low), ("high", domain.high):
                if math.isfinite(bound):
                    fields[end] = record({"value": number(bound), "text": text(domain.spell(bound))})
        return record(fields, one_line=True)

    def _step(self, step: Derived) -> list[str]:
        match step:
            case Let():
                if isinstance(step.definition, Items):
                    return []
                line = f"{fact(step.name)} = {let_value(step.definition, self.conditions, self.decided)};"
                if step.hidden:  # its name is its text
                    return [line]
                return [
                    comment(f"LET {print_name(step.name)} = {print_definition(step, self.file.domains)}"),
                    line,
                ]
            case Decision():
                stem = self._stem(step.name)
                names = self.decided[step.name] = Variables(step, f"{stem}_rules", f"{stem}_outcome")
                code = DecisionObject(self.engine, step.name, self.conditions).code()
                heading = comment(f"DECIDE {print_name(step.name)} BY {step.policy}: {step.meaning}")
                self.objects.append(f"{heading}\nconst {names.object} = {code};")
                settled = f"const {names.outcome} = settle({names.object}, f, run);"
                return [settled, f"{fact(step.name)} = {names.outcome}.value;"]
            case NamedModel():
                variable = f"{self._stem(step.name)}_model"
                self.objects.append(f"const {variable} = {model_object(step, self.file)};")
                return [f"{array(map(fact, step.scores))} = probabilities({variable}, f);"]
            case _:
                assert_never(step)

    def _stem(self, name: str) -> str:
        """The start of a variable's name. No name in the library has an underscore."""
        stem = re.sub(r"\W+|^(?=\d)", "_", name, flags=re.ASCII)
        while stem in self._stems:
            stem += "_"
        self._stems.add(stem)
        return stem

    def _answer(self) -> str:
        outcomes = {name: self.decided[name].outcome for name in self.file.decisions}
        notes = [f"...noted({text(name)}, {outcome})" for name, outcome in outcomes.items()]
        return record(
            {
                "outputs": record({name: self._output(name) for name in self.file.outputs}),
                "rules": record({name: f"titles({outcome})" for name, outcome in outcomes.items()}),
                "notes": array([*notes, "...run.notes"]),
                "version": "version",
            }
        )

    def _output(self, name: str) -> str:
        domain, decision = self.file.domains[name], self.file.decisions.get(name)
        show = _speller(domain)
        if decision and not all(isinstance(label, str) for label in decision.labels):
            labels = f"{self.decided[name].object}_labels"
            pairs = zip(decision.classes, decision.labels, strict=True)
            self.objects.append(
                f"const {labels} = new Map({array(array(map(literal, each)) for each in pairs)});"
            )
            show = f"(name) => {labels}.get(name)"
            show = f"(names) => names.map({show})" if decision.traits.gives_list else show
        elif domain.boolean and not decision:
            show = '(word) => word === "true"'
        return f"shown({fact(name)}, {show})" if show else f"shown({fact(name)})"


def _reader(domain: Domain) -> str:
    match domain.kind:
        case Kind.NUMBER | Kind.INTEGER:
            return "readNumber"
        case Kind.DATE:
            return "readDate"
        case Kind.DATETIME:
            return "readMoment"
        case Kind.TIME:
            return "readTime"
        case Kind.TEXT | Kind.SET:
            words = texts(domain.values or sorted(domain.words))
            if domain.aliases:
                return f"readCategory({words}, {{ aliases: {json.dumps(domain.aliases)} }})"
            return (
                f"readCategory({words}, {{ verbatim: true }})"
                if domain.verbatim
                else f"readCategory({words})"
            )
        case _:
            assert_never(domain.kind)


def _speller(domain: Domain) -> str | None:
    match domain.kind:
        case Kind.NUMBER | Kind.INTEGER:
            return "plainNumber"
        case Kind.DATE:
            return "spellDate"
        case Kind.DATETIME:
            return "spellMoment"
        case Kind.TIME:
            return "spellTime"
        case Kind.TEXT | Kind.SET:
            return None
        case _:
            assert_never(domain.kind)
