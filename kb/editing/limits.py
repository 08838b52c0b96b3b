"""What an automatic edit must leave as its author wrote it, and what it must not learn from."""

from collections.abc import Iterator

from kb.language.formulas import literal
from kb.model import (
    Block,
    Body,
    Computed,
    Conclusion,
    Condition,
    Decision,
    FromModel,
    Role,
    Rule,
    RuleFile,
    tests,
    walk,
)
from kb.model.number import Written


def why_not_editable(decision: Decision) -> str | None:
    if decision.source.file:
        return f"it belongs to {decision.source.file}, so name that file instead"
    if decision.traits.gives_list:
        return f"BY {decision.policy} gives a list, which one label a row cannot show to be right or wrong"
    return None


def is_plain(value: Conclusion) -> bool:
    """Whether it is written out, and is neither a formula nor the name of a constant."""
    if isinstance(value, Written):
        return not value.names and (isinstance(value, str) or literal(value.text) is not None)
    return not isinstance(value, Computed | FromModel)


def is_protected(name: str, file: RuleFile) -> bool:
    """Whether it is a PROTECTED input, or is worked out from one."""
    return any(each in file.inputs and file.inputs[each].protected for each in file.needs(name))


def tests_protected(condition: Condition, file: RuleFile) -> bool:
    return any(is_protected(test.name, file) for test in tests(condition))


def holds_kept(item: Rule | Block) -> bool:
    """Whether `# kb: keep` marks it, or anything in it."""
    return any(inner.source.kept for inner in walk((item,)))


def kept_rules(body: Body, inherited: bool = False) -> Iterator[bool]:
    """For each written rule, whether `# kb: keep` protects it or a block around it."""
    for item in body:
        if isinstance(item, Block):
            yield from kept_rules(item.body, inherited or item.source.kept)
        else:
            yield inherited or item.source.kept


def fixed_conditions(body: Body) -> set[int]:
    """The statements of a level whose conditions must stay. An ELSE's meaning lies in its siblings'."""
    fixed = {at for at, item in enumerate(body) if item.role is Role.OVERRIDE or holds_kept(item)}
    return set(range(len(body))) if any(body[at].role is Role.ELSE for at in fixed) else fixed
