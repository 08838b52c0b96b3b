"""Places learned rules in a file so that they decide only the rows that its own rules leave."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple, assert_never

from kb.model import (
    TRUE,
    Block,
    Body,
    Decision,
    Domain,
    Input,
    Kind,
    OptionError,
    Policy,
    Role,
    Rule,
    RuleFile,
    Source,
    Use,
    map_rules,
    merge_bounds,
    written_rules,
)
from kb.progress import log


class _Addition(NamedTuple):
    """What to add to a decision, and the policy and DEFAULT that it then needs."""

    statements: Body
    policy: Policy
    default: Rule | None


def changes_default(decision: Decision, learned: Decision) -> bool:
    old, new = decision.default, learned.default
    return old is not None and new is not None and (old.from_model or old.conclusion != new.conclusion)


def with_learned_rules(decision: Decision, learned: Decision, method: str, comment: str) -> Decision:
    """The decision with the rules that `method` learned after its own, under a comment."""
    added, policy, default = _addition(decision, learned, method)
    added = _renamed(added, free_names(decision))
    if added:
        added = (replace(added[0], source=Source(above=(comment,))), *added[1:])
    else:
        log.info("No further rule did clearly better than one answer for all the rows that are left.")
    old_default = decision.default
    body = [*(item for item in decision.body if item is not old_default), *added]
    if default and old_default and old_default is not decision.body[-1]:  # the author put DEFAULT higher up
        body.insert(decision.body.index(old_default), default)
    elif default:
        body.append(default)
    joined = replace(decision, body=tuple(body), policy=policy)
    # Under other policies the order of the classes settles ties, and new rules must not shift it.
    return joined if joined.traits.first_line_decides else replace(joined, declared=True, headed=True)


def _addition(decision: Decision, learned: Decision, method: str) -> _Addition:
    default = _default(decision, learned, method)
    statements = tuple(item for item in learned.body if item.role is not Role.DEFAULT)
    # A scorecard or a tree would take every row from the author's DEFAULT.
    displaces_default = decision.default and (learned.traits.scorecard or learned.traits.shares_rows)
    if not decision.rules and not displaces_default:
        return _Addition(statements, learned.policy, default)
    if (decision.traits.first_line_decides or not decision.rules) and learned.traits.one_rule_a_row:
        rules = _as_list(learned, default)
        if default is None:
            largest = max(learned.rules, key=lambda rule: rule.support)
            default = Rule(TRUE, largest.conclusion, role=Role.DEFAULT)
        return _Addition(rules, Policy.ORDER, default)
    # Exclusive rules decide alike under any policy.
    if decision.rules and (learned.policy is decision.policy or learned.traits.exclusive):
        # Here a later rule that fires may have a say, so ELSE keeps the new ones off the old rows.
        block = (Block(TRUE, statements, Role.ELSE),) if statements else ()
        return _Addition(block, decision.policy, default)
    existing = f"rules BY {decision.policy}" if decision.rules else "DEFAULT"
    raise OptionError(
        f"{method} gives rules that decide BY {learned.policy}, which cannot join this file's {existing}; "
        "choose a tree, such as c45"
    )


def _default(decision: Decision, learned: Decision, method: str) -> Rule | None:
    """A learned list relies on its own DEFAULT, so the author's gives way where it may."""
    old, new = decision.default, learned.default
    if old is None or new is None or not changes_default(decision, learned):
        return old or new
    if not (old.source.kept or old.from_model):
        log.warning(f"DEFAULT now decides {new.conclusion}, to suit the rows that are left")
        return replace(old, conclusion=new.conclusion)
    if learned.rules:
        raise OptionError(f"{method} needs a DEFAULT of its own here; choose a tree, such as c45")
    return old


def _as_list(learned: Decision, default: Rule | None) -> Body:
    rules = [learned.rules[position] for position in learned.ranking]
    if learned.traits.exclusive and default and not default.from_model:  # DEFAULT can stand for those leaves
        rules = [rule for rule in rules if rule.conclusion != default.conclusion]
    # Any name will do: `_renamed` numbers the rules that have one.
    return tuple(replace(rule, condition=merge_bounds([rule.condition]), name="r") for rule in rules)


def free_names(decision: Decision) -> Iterator[str]:
    """Those of r1, r2, ... that no rule has."""
    taken = {rule.name for rule in written_rules(decision.body)}
    return (name for number in count(1) if (name := f"r{number}") not in taken)


def _renamed(body: Body, free: Iterator[str]) -> Body:
    """Each rule that has a name gets a free one."""
    return map_rules(body, lambda rule: replace(rule, name=next(free)) if rule.name else rule)


def with_new_inputs(file: RuleFile, decision: Decision, inputs: Iterable[Input]) -> RuleFile:
    """The file with this decision, and the `inputs` that it now needs after the first INPUT or USE lines."""
    needed = (each for each in inputs if each.name in decision.names or each.protected)
    new = [each for each in needed if each.name not in file.domains]
    statements = file.with_decision(decision).statements
    own = {at: each for at, each in enumerate(statements) if not each.source.file}
    declared = {at for at, each in own.items() if isinstance(each, Input) and each.declared}
    if any(each.declared for each in file.inputs.values()) or any(each.unchangeable for each in new):
        anchors = declared or {at for at, each in own.items() if isinstance(each, Use)}
        end = min((at + 1 for at in anchors if at + 1 not in anchors), default=0)
    else:  # the file keeps to its habit of declaring nothing
        end = 0
        new = [Input(each.name, Domain(_kind_from_use(each.domain.kind)), declared=False) for each in new]
    return replace(file, statements=(*statements[:end], *new, *statements[end:]))


def _kind_from_use(kind: Kind) -> Kind:
    """The kind that the parser gives such an input when it is not declared."""
    match kind:
        case Kind.NUMBER | Kind.INTEGER:
            return Kind.NUMBER
        case Kind.SET | Kind.TEXT:
            return Kind.TEXT
        case Kind.DATE | Kind.DATETIME | Kind.TIME:
            return kind
        case _:
            assert_never(kind)
