"""Reads the statements that only speak of other names: EXPECT and OUTPUT."""

from kb.language.conditions import ConditionReader
from kb.language.grammar import Node
from kb.language.outline import Entry
from kb.language.scanner import Mistake, Sentence
from kb.language.scope import first_token
from kb.model import TRUE, Condition, Expect, Output, Trend


def read_expect(entry: Entry, conditions: ConditionReader) -> Expect:
    sentence, (_, conclusion_tree, when_tree) = entry.sentence, entry.tree
    when = None
    with conditions.scope:
        when = _when(sentence, when_tree, conditions)
    conclusion = conditions.read(sentence, conclusion_tree)
    if when is None:
        raise Mistake
    return Expect(conclusion, when, sentence.source)


def read_trend(entry: Entry, conditions: ConditionReader) -> Trend:
    sentence, (_, subject, direction_at, input_at, when_tree) = entry.sentence, entry.tree
    scope = conditions.scope
    name, given = conditions.subject(sentence, subject), scope.name(sentence, input_at)
    if given not in scope.inputs:
        raise sentence.error(
            input_at, "type", f"WITH needs an input, and {given!r} is worked out from others"
        )
    for each, at in ((name, first_token(subject)), (given, input_at)):
        domain = scope.domains[each]
        if not (domain.numeric or domain.ordered):
            advice = "declare the order of its values, as in {low < medium < high}"
            if each in scope.decisions:
                advice += f", or name a probability, as in {each}.{domain.values[-1]}"
            raise sentence.error(at, "type", f"{each!r} has no order; {advice}")
    rises = sentence.kinds[direction_at] == "RISES"
    return Trend(name, rises, given, _when(sentence, when_tree, conditions), sentence.source)


def _when(sentence: Sentence, tree: Node | int | None, conditions: ConditionReader) -> Condition:
    return TRUE if tree is None else conditions.read(sentence, tree)


def read_output(entry: Entry, conditions: ConditionReader) -> Output:
    sentence, scope = entry.sentence, conditions.scope
    names: list[str] = []
    for at in entry.tree[1:]:
        name = scope.name(sentence, at)
        if name in names:
            raise sentence.error(at, "duplicate", f"{name!r} is listed twice; remove one")
        if name in scope.lists or name in scope.inputs:
            what = (
                "a list of constants" if name in scope.lists else "an input, which stays in the table anyway"
            )
            raise sentence.error(
                at, "type", f"OUTPUT lists decisions, LETs and dotted names, and {name!r} is {what}"
            )
        names.append(name)
    return Output(tuple(names), sentence.source)
