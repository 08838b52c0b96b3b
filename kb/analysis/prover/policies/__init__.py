"""The policies as circuits: a verdict for each judge of `kb.engine.policies`.

The judges define the policies, and every example is confirmed by them.
"""

from typing import assert_never

from kb.analysis.prover.policies.collect import ListVerdict, TotalVerdict
from kb.analysis.prover.policies.first import FirstVerdict
from kb.analysis.prover.policies.flat import FlatVerdict
from kb.analysis.prover.policies.tree import TreeVerdict
from kb.analysis.prover.policies.unique import UniqueVerdict
from kb.analysis.prover.policies.vote import VoteVerdict
from kb.analysis.prover.terms import TermEncoding
from kb.engine.policies import FirstJudge, Judge, ListJudge, TotalJudge, TreeJudge, UniqueJudge, VoteJudge

__all__ = [
    "FirstVerdict",
    "FlatVerdict",
    "ListVerdict",
    "TotalVerdict",
    "TreeVerdict",
    "UniqueVerdict",
    "Verdict",
    "VoteVerdict",
    "verdict_for",
]

# Code that depends on the policy matches on this union, and ends in `assert_never`.
Verdict = FirstVerdict | UniqueVerdict | TreeVerdict | VoteVerdict | ListVerdict | TotalVerdict


def verdict_for(encoding: TermEncoding, judge: Judge) -> Verdict:
    match judge:
        case FirstJudge():
            return FirstVerdict(encoding, judge)
        case UniqueJudge():
            return UniqueVerdict(encoding, judge)
        case TreeJudge():
            return TreeVerdict(encoding, judge)
        case VoteJudge():
            return VoteVerdict(encoding, judge)
        case ListJudge():
            return ListVerdict(encoding, judge)
        case TotalJudge():
            return TotalVerdict(encoding, judge)
        case _:
            assert_never(judge)
