"""What the jobs that measure have in common: the edited version and the saved one, on the same rows."""

from contextlib import suppress

from kb.model import KbError
from kb.workbench.holdout import Part
from kb.workbench.jobs import Text
from kb.workbench.session import Session
from kb.workbench.trial import Trial


class Measure(Text):
    saved: str
    decision: str | None = None  # by default, the one that the table has labels for
    part: Part = "held"
    positive: str | None = None


def trials(session: Session, ask: Measure) -> tuple[Trial, Trial | None]:
    """There is no saved one if that cannot run, or has no such decision."""
    base, table = session.rules(ask.text), session.table
    holdout = table.provenance(base).holdout
    now = table.trial(base, ask.decision, holdout, ask.part)
    with suppress(KbError):
        saved = session.rules(ask.saved)
        before = table.trial(saved, ask.decision, holdout, ask.part)
        if before.decision.name != now.decision.name:
            before = table.trial(saved, now.decision.name, holdout, ask.part)
        if before.decision.name == now.decision.name and len(before.table) == len(now.table):
            return now, before
    return now, None
