"""What the editor shows about the name and the rule under the pointer."""

from typing import assert_never

from lsprotocol import types

from kb.display import percent
from kb.engine.outcome import own_confidence
from kb.language.printer import (
    print_condition,
    print_counts,
    print_declaration,
    print_domain,
    print_expression,
)
from kb.lsp.document import Document
from kb.model import (
    Decision,
    Derived,
    Input,
    Let,
    NamedModel,
    Points,
    Reasons,
    Role,
    Rule,
    RuleFile,
    Share,
    written_rules,
)
from kb.model.definition import facet
from kb.model.spelling import plural, spell_number

_COMMENT_LINES = 5  # of those above a declaration


def hover(document: Document, position: types.Position) -> types.Hover | None:
    line, _ = document.cursor(position)
    mention = document.mention_at(position)
    paragraphs = [_about_name(document.reading.file, mention.name)] if mention else []
    entry, decision = document.entry_at(line), document.decision_at(line)
    if entry and decision:
        paragraphs += [
            _about_rule(document, rule, whole, decision)
            for rule, whole in zip(written_rules(decision.body), decision.written_out, strict=True)
            if rule.source.line == entry.sentence.line
        ]
    # Plain text, so that a user's words are never taken for Markdown.
    text = "\n\n".join(filter(None, paragraphs))
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text)) if text else None


def _about_name(file: RuleFile, name: str) -> str:
    if name not in file.inputs and (dotted := facet(name, file.decisions)):
        return f"{print_expression(name)}: {_about_facet(dotted[0])}"
    statement = file.inputs.get(name) or file.derived.get(name)
    if statement is None:
        return f"{print_expression(name)}: a model's probability, from 0 to 1" if name in file.domains else ""
    source = statement.source
    lines = [*source.above[-_COMMENT_LINES:], _declaration(statement, file), source.comment]
    return "\n".join(filter(None, [*lines, source.file and f"From {source.file}"]))


def _about_facet(definition: Share | Points | Reasons) -> str:
    match definition:
        case Share():
            return "the probability of this class, from 0 to 1"
        case Points():
            return "the first class's points less the second's"
        case Reasons():
            return "the wording of what decided; for points, of what lost the most"
        case _:
            assert_never(definition)


def _declaration(statement: Input | Derived, file: RuleFile) -> str:
    match statement:
        case Input(declared=False):
            return f"{print_declaration(statement, file.domains)} (not declared; the type comes from its use)"
        case Input() | Let() | NamedModel():
            return print_declaration(statement, file.domains)
        case Decision():
            name, classes = print_expression(statement.name), print_domain(statement.domain)
            return f"DECIDE {name}: {classes} BY {statement.policy} ({plural(statement.size.rules, 'rule')})"
        case _:
            assert_never(statement)


def _about_rule(document: Document, rule: Rule, whole: Rule, decision: Decision) -> str:
    """`whole` is the rule with its path written out."""
    lines = [f"Rule {rule.title}" if rule.name else rule.title.replace("line", "Rule on line")]
    if whole.condition != rule.condition:
        lines.append(f"Written out: IF {print_condition(whole.condition, document.reading.file.domains)}")
    if rule.counts is not None:
        verb = "Covered" if decision.traits.voting and rule.role is not Role.DEFAULT else "Decided"
        rows = f"{spell_number(round(rule.support, 2))} training {'row' if rule.support == 1 else 'rows'}"
        confidence = own_confidence(rule)
        share = "" if confidence is None else f"; confidence {percent(confidence)}"
        lines.append(f"{verb} {rows} {print_counts(rule.counts)}{share}")
    if overlaps := document.overlaps.get(rule.source.line):
        lines.append(overlaps)
    return "\n".join(lines)
