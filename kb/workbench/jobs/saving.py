"""Opening the file, watching it and saving it."""

from pathlib import Path
from typing import Any

import msgspec

from kb.workbench.jobs import Nothing, Text
from kb.workbench.merging import combined
from kb.workbench.session import Session


class Save(Text):
    seen: str | None  # what the page believes the file to hold


class Combine(msgspec.Struct):
    original: str
    mine: str
    theirs: str


def opened(session: Session, ask: Nothing) -> dict[str, Any]:
    data = session.setup.data
    names = {"name": session.path.name, "path": str(session.path), "table": data and Path(data).name}
    return names | watch(session, ask)


def watch(session: Session, ask: Nothing) -> dict[str, Any]:
    session.notice_changes()
    return {"disk": session.disk.read(), "changes_seen": session.changes_seen}


def save(session: Session, ask: Save) -> dict[str, Any]:
    return {"saved": session.disk.save(ask.text, ask.seen), "disk": session.disk.read()}


def combine(session: Session, ask: Combine) -> dict[str, str]:
    return {"text": combined(ask.original, ask.mine, ask.theirs)}
