"""The process that does one of the slow jobs."""

import msgspec

from kb.lsp.process import answer_lines
from kb.workbench.jobs import SLOW, answer
from kb.workbench.session import Session, Setup


class Question(msgspec.Struct):
    job: str
    setup: Setup
    ask: bytes  # as the page sent it


def serve() -> None:
    sessions: dict[str, Session] = {}  # each keeps its table

    def reply(line: bytes) -> bytes:
        question = msgspec.json.decode(line, type=Question)
        session = sessions.setdefault(question.setup.file, Session(question.setup))
        session.notice_changes()
        return answer(SLOW[question.job], session, question.ask)

    answer_lines(reply, niceness=2)
