"""USE: reads each other file once, on its own, and holds what files declare twice to agreeing."""

import posixpath
from collections.abc import Callable, Iterable
from pathlib import PureWindowsPath
from typing import NamedTuple

from kb.language.limits import MAX_USE_DEPTH
from kb.language.outline import BROKEN, Entry
from kb.language.scanner import Mistake, Sentence
from kb.language.scope import comparable
from kb.model import Derived, Finding, Input, KbError, Kind, Output, Statement, Use

# Given a path from the folder of the file that was opened, returns its text. It may raise KbError or OSError.
TextLoader = Callable[[str], str | None]


class Used(NamedTuple):
    statements: tuple[Statement, ...]
    errors: tuple[Finding, ...]


class Library:
    """The files that one file uses, directly or not."""

    def __init__(self, load: TextLoader | None, read: Callable[[str, str], Used]) -> None:
        """`read` takes a text and its path."""
        self.texts: dict[str, str] = {}
        self._load = load
        self._read = read
        self._files: dict[str, Used] = {}
        self._open: list[str] = []

    def statements_for(self, entries: list[Entry], mistakes: list[Mistake]) -> list[Statement] | None:
        """What a file's USE lines bring in; None if one of them fails."""
        found: dict[object, Statement] = {}  # by name; one without a name is its own key
        uses = [entry for entry in entries if entry.kind == "use"]
        before = len(mistakes)
        for entry in uses:
            try:
                if entry.tree is BROKEN:
                    raise Mistake
                for statement in self._statements(entry.sentence, mistakes):
                    _add(statement, found, entry.sentence)
            except Mistake as mistake:
                mistakes.append(mistake)
        return list(found.values()) if len(mistakes) == before else None

    def _statements(self, sentence: Sentence, mistakes: list[Mistake]) -> list[Statement]:
        path = self._path(sentence)
        if path not in self._files:
            text = self.texts[path] = self._text(sentence, path)
            self._open.append(path)
            self._files[path] = self._read(text, path)
            self._open.pop()
        statements, errors = self._files[path]
        if errors:
            mistakes += map(Mistake, errors)
            raise sentence.error(1, "use", f"{path} has errors")
        return [each for each in statements if not isinstance(each, Use | Output)]

    def _path(self, sentence: Sentence) -> str:
        written = PureWindowsPath(sentence.word(1))  # which takes either slash
        path = posixpath.normpath(posixpath.join(posixpath.dirname(sentence.file), written.as_posix()))
        if written.anchor or path.split("/")[0] == "..":
            message = "the path must be relative, and stay under the folder of the file that was opened"
            raise sentence.error(1, "use", message)
        if path in self._open:
            circle = " -> ".join([*self._open[self._open.index(path) :], path])
            raise sentence.error(1, "cycle", f"these files use each other: {circle}; break the circle")
        if len(self._open) == MAX_USE_DEPTH:
            raise sentence.error(1, "limit", f"files may use each other at most {MAX_USE_DEPTH} deep")
        return path

    def _text(self, sentence: Sentence, path: str) -> str:
        try:
            text = None if self._load is None else self._load(path)
        except (KbError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise sentence.error(1, "use", f"cannot load {path!r}: {reason}") from None
        if text is None:
            raise sentence.error(1, "use", f"{path!r} cannot be loaded here; use kb.load or kb.parse")
        return text


def _add(statement: Statement, found: dict[object, Statement], sentence: Sentence) -> None:
    if not isinstance(statement, Input | Derived):
        found.setdefault(id(statement), statement)
        return
    earlier = found.setdefault(statement.name, statement)
    assert isinstance(earlier, Input | Derived)
    if earlier is not statement and (message := disagreement(earlier, statement)):
        raise sentence.error(1, "duplicate", message)
    if isinstance(statement, Input) and statement.declared:
        found[statement.name] = statement


def disagreement(earlier: Input | Derived, later: Input | Derived) -> str | None:
    """What is wrong with one name being declared in both ways, if anything."""
    if earlier == later:
        return None
    if isinstance(earlier, Input) and isinstance(later, Input) and not (earlier.declared and later.declared):
        ours, theirs = earlier.domain, later.domain  # a type that comes from use yields to a declared one
        if (
            comparable(ours, theirs)
            if ours.numeric or theirs.numeric
            else Kind.TEXT in (ours.kind, theirs.kind)
        ):
            return None
    if isinstance(earlier, Input) and isinstance(later, Input) and earlier.domain == later.domain:
        # A policy may add FIXED or PROTECTED, but not take them away.
        keeps_marks = earlier.fixed <= later.fixed and earlier.protected <= later.protected
        return (
            None if keeps_marks else f"{later.name!r} has more marks in {earlier.source.place}; repeat them"
        )
    place = f"in {earlier.source.place}" if earlier.source.line else "by its use in another file"
    return f"{later.name!r} is defined differently {place}; make them agree, or remove one"


def without_repeats(used: Iterable[Statement], own: Iterable[Statement]) -> list[Statement]:
    """The used statements, less those whose names the file declares again."""
    names = {each.name for each in own if isinstance(each, Input | Derived)}
    return [each for each in used if not (isinstance(each, Input | Derived) and each.name in names)]
