"""What a file claims of itself, by EXPECT and PROTECTED, and holding an automatic edit to that."""

from typing import assert_never

from kb.analysis.check.context import Inspection
from kb.analysis.check.lints.expectation import expectation_objection
from kb.analysis.check.lints.protected import protection_objection
from kb.analysis.check.lints.trend import trend_objection
from kb.analysis.check.notes import Note
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.language.messages import format_record
from kb.model import Expect, Finding, Input, KbError, RuleFile, Trend

Claim = Expect | Trend | Input  # the input is PROTECTED


def claims_of(file: RuleFile) -> dict[int | str, Claim]:
    """Each under a key that an edit keeps: its index among the EXPECTs, or the input's name."""
    claims: dict[int | str, Claim] = dict(enumerate([*file.expectations, *file.trends]))
    return claims | {name: each for name, each in file.inputs.items() if each.protected}


def objection(inspection: Inspection, claim: Claim) -> Note | None:
    """Why a claim is not proved; None if it is."""
    match claim:
        case Expect():
            return expectation_objection(inspection, claim)
        case Trend():
            return trend_objection(inspection, claim)
        case Input():
            return protection_objection(inspection, claim)
        case _:
            assert_never(claim)


class Claims:
    """The claims of a file that are proved. An edited file has the same EXPECTs, in the same order."""

    def __init__(self, file: RuleFile, work_limit: int = WORK_LIMIT) -> None:
        self._work_limit = work_limit
        self._proved = claims_of(file)
        if self._proved:
            inspection = Inspection(file, Work(work_limit))
            self._proved = {
                key: each for key, each in self._proved.items() if not objection(inspection, each)
            }

    def __bool__(self) -> bool:
        return bool(self._proved)

    def breach(self, edited: RuleFile) -> Finding | None:
        """What `check` says of the first one that is no longer proved. Undecided is not proved."""
        if broken := self._first_broken(edited):
            _, finding = broken
            return finding
        return None

    def require(self, edited: RuleFile, edit: str, advice: str) -> None:
        """Refuses an edit that breaks one. The message starts with `edit` and ends with `advice`."""
        if broken := self._first_broken(edited):
            claim, finding = broken
            what = f"the {'PROTECTED' if isinstance(claim, Input) else 'EXPECT'} on {claim.source.place}"
            example = f"\n  example: {format_record(finding.example)}" if finding.example else ""
            raise KbError(f"{edit} would break {what}: {finding.message}{example}\n{advice}")

    def _first_broken(self, edited: RuleFile) -> tuple[Claim, Finding] | None:
        """The claim as the original file has it, and the finding."""
        if not self._proved:
            return None
        inspection, claims = Inspection(edited, Work(self._work_limit)), claims_of(edited)
        for key, claim in self._proved.items():
            if note := objection(inspection, claims.get(key, claim)):
                return claim, note.finding(edited)
        return None
