"""Who decides: a judge for each `Resolution`. Records and tables go through the same code."""

from typing import assert_never

from kb.engine.policies.collect import ListJudge, TotalJudge
from kb.engine.policies.first import FirstJudge
from kb.engine.policies.tree import TreeJudge
from kb.engine.policies.unique import UniqueJudge
from kb.engine.policies.vote import VoteJudge
from kb.engine.terms import Space
from kb.model import Decision, Resolution

__all__ = [
    "FirstJudge",
    "Judge",
    "ListJudge",
    "TotalJudge",
    "TreeJudge",
    "UniqueJudge",
    "VoteJudge",
    "judge_for",
]

# Code that restates the policies matches on this union, and ends in `assert_never`.
Judge = FirstJudge | UniqueJudge | TreeJudge | VoteJudge | ListJudge | TotalJudge


def judge_for(decision: Decision, space: Space) -> Judge:
    match resolution := decision.traits.resolution:
        case Resolution.FIRST:
            return FirstJudge(decision, space)
        case Resolution.UNIQUE:
            return UniqueJudge(decision, space)
        case Resolution.TREE:
            return TreeJudge(decision, space)
        case Resolution.VOTE:
            return VoteJudge(decision, space)
        case Resolution.LIST:
            return ListJudge(decision, space)
        case Resolution.TOTAL:
            return TotalJudge(decision, space)
        case _:
            assert_never(resolution)
