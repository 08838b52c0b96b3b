"""Rewrites of a whole file that keep its comments."""

from collections.abc import Iterator
from dataclasses import replace

from kb.model import (
    Block,
    Body,
    Domain,
    OptionError,
    Policy,
    Role,
    RuleFile,
    Source,
    Traits,
    map_rules,
    written_rules,
)
from kb.model.decision import PLAIN_SCALE
from kb.model.spelling import listed, unknown_choice


def misfit(policy: Policy, domain: Domain) -> str | None:
    """Why a policy cannot decide values of a domain, if it cannot."""

    def fits(traits: Traits) -> bool:
        if not domain.numeric:
            return traits.decides_classes
        return traits.decides_numbers if domain.quantity else traits.decides_dates

    if fits(policy.traits):
        return None
    fitting = [each for each in Policy if fits(each.traits)]
    what = f"a {domain.kind} is" if domain.numeric else "classes are"
    return f"{what} decided BY {listed(fitting, len(fitting), 'or')}"


def flattened(file: RuleFile) -> RuleFile:
    """Every block written out, as one rule for each leaf."""
    for decision in file.decisions.values():
        if decision.nested and not decision.source.file:
            pairs = zip(decision.written_out, _sources(decision.body, ()), strict=True)
            body = [replace(rule, source=source) for rule, source in pairs]
            file = file.with_decision(replace(decision, body=tuple(body)))
    return file


def _sources(body: Body, above: tuple[str, ...]) -> Iterator[Source]:
    """One for each rule. A block's comments go to its first rule."""
    for item in body:
        above += item.source.above
        if isinstance(item, Block):
            yield from _sources(item.body, (*above, *filter(None, [item.source.comment])))
        else:
            yield item.source._replace(above=above)
        above = ()


def with_policy(file: RuleFile, name: str) -> RuleFile:
    """The last decision under another policy, less what that policy has no use for."""
    if name.upper() not in Policy.__members__:
        raise OptionError(unknown_choice("policy", name, Policy.__members__))
    policy, goal = Policy(name.upper()), file.goal
    if reason := misfit(policy, goal.domain):
        raise OptionError(reason)
    if goal.source.file:
        raise OptionError(
            f"{goal.name!r} is decided in {goal.source.file}; open that file to change its policy"
        )
    if policy is goal.policy:
        return file
    if goal.scale != PLAIN_SCALE:
        raise OptionError(f"{goal.name!r} has a SCALE, which only BY POINTS can express")
    if policy.traits.gives_list != goal.traits.gives_list and any(
        goal.name in each for each in file.uses.values()
    ):
        raise OptionError(f"the file goes on to use {goal.name!r}, so it cannot change to or from a list")
    for rule in written_rules(goal.body):
        if rule.role in (Role.IF, Role.ELSE):
            if policy.traits.votes_with_counts and rule.counts is None:
                raise OptionError(f"BY COUNTS needs counts on every rule, and {rule.title} has none")
            if not policy.traits.scorecard and rule.vote <= 0:
                raise OptionError(f"{rule.title} counts against its class, which only BY POINTS can express")
    unusable = Role.ALWAYS
    if policy.traits.scorecard or (policy.traits.takes_always and goal.always):
        unusable = Role.DEFAULT
    body = tuple(item for item in goal.body if item.role is not unusable)
    if not policy.traits.weighted:
        body = map_rules(body, lambda rule: replace(rule, weight=None))
    return file.with_decision(replace(goal, policy=policy, body=body, declared=True, headed=True))
