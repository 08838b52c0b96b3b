"""What an edit changes for all possible inputs."""

from typing import Any

from kb.analysis.diff.differ import diff
from kb.analysis.diff.result import Heading
from kb.model import KbError
from kb.model.spelling import listed
from kb.views.phrases import result_words
from kb.workbench.jobs import Text
from kb.workbench.records import example_json
from kb.workbench.session import Session

_MOST_REGIONS = 40
_MOST_NAMED = 4  # old values


class Versions(Text):
    saved: str


def changes(session: Session, ask: Versions) -> dict[str, Any]:
    new = session.rules(ask.text)
    try:
        old = session.rules(ask.saved)
    except KbError:
        raise KbError("The saved version does not run, so there is nothing to compare with.") from None
    found = diff(old.file, new.file)
    headings = sorted(found.headings, key=lambda each: (each.first.needs is not None, len(each.region or "")))
    notes = [f"{name} is a new decision." for name in found.added]
    notes += [f"{name} is no longer decided." for name in found.removed]
    notes += [f"{before} is now named {after}." for before, after in found.renamed.items()]
    notes += [f"It is not proved where else {name} changes." for name in found.undecided]
    if len(headings) > _MOST_REGIONS or any(needs is None for _, needs in found.unlisted):
        notes.append("There may be more changes than are listed here.")
    return {
        "equivalent": found.equivalent,
        "notes": notes,
        "regions": [
            _region(each, found.scopes.get(each.first.decision)) for each in headings[:_MOST_REGIONS]
        ],
    }


def _region(heading: Heading, scope: str | None) -> dict[str, Any]:
    first = heading.first
    olds = dict.fromkeys(result_words(change.old) for change in heading.changes)
    return {
        "decision": first.decision,
        "old": listed(list(olds), _MOST_NAMED, "or"),
        "new": result_words(first.new),
        "when": [part for part in (None if first.needs else scope, heading.region) if part],
        "varies": first.varies,  # then old and new are only the example's
        "merged": len(heading.changes) > 1,  # then some of its inputs had the new value before, too
        "unusual": first.needs is not None,
        "example": example_json(first.example),
    }
