"""Text -> RuleFile, with all of a file's errors in one run."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace

from kb.collector import collector_paused
from kb.language.claims import read_expect, read_output, read_trend
from kb.language.conditions import ConditionReader
from kb.language.decisions import RuleReader, concludes_numbers, read_header
from kb.language.declarations import read_domain
from kb.language.inference import infer_inputs
from kb.language.lets import in_working_order, is_arithmetic, read_let, remember
from kb.language.limits import MAX_CHARACTERS
from kb.language.messages import format_findings
from kb.language.outline import BROKEN, Entry, outline
from kb.language.scanner import Mistake, Sentence, scan
from kb.language.scope import Mention, Scope
from kb.language.using import Library, TextLoader, Used, disagreement, without_repeats
from kb.language.whole_file import whole_file_errors
from kb.model import (
    Decision,
    Derived,
    Domain,
    Finding,
    Formula,
    Input,
    KbError,
    Kind,
    Let,
    NamedModel,
    RuleError,
    RuleFile,
    Scorer,
    Statement,
    Use,
)
from kb.model.statements import LET_DOMAIN, SCORE_DOMAIN

# Given the path on a MODEL line, returns the model or raises KbError or OSError.
ModelLoader = Callable[[str], Scorer]

_NO_RULES = Finding("no-rules", "error", "the file has no rules; write IF ... THEN name = value")
# The statements that declare no name.
_READERS: dict[str, Callable[[Entry, ConditionReader], Statement]] = {
    "expect": read_expect,
    "trend": read_trend,
    "output": read_output,
    "use": lambda entry, _: Use(entry.sentence.word(1), entry.sentence.source),
}


@dataclass(frozen=True)
class Reading:
    """All that reading a text found. With errors, `file` lacks the statements that have them."""

    file: RuleFile
    errors: tuple[Finding, ...]
    entries: list[Entry]
    mentions: list[Mention]

    def entry_of(self, decision: Decision) -> Entry:
        if not decision.headed:
            return next(each for each in self.entries if each.kind == "headless")
        return next(each for each in self.entries if each.sentence.line == decision.source.line)


def parse_file(
    text: str,
    name: str = "<text>",
    models: ModelLoader | None = None,
    files: TextLoader | None = None,
    *,
    decides: bool = True,
) -> RuleFile:
    """Unless it `decides`, a file may hold only declarations, for others to USE."""
    reading = read_text(text, models, files=files)
    errors = reading.errors or ((_NO_RULES,) if decides and not reading.file.decisions else ())
    if errors:
        raise RuleError(format_findings(errors, text, name, 100, reading.file.used), errors)
    return reading.file


@collector_paused()
def read_text(
    text: str, models: ModelLoader | None = None, mentions: bool = False, files: TextLoader | None = None
) -> Reading:
    """Reads as much as can be read. With `mentions`, records where each name and category stands."""

    def read_used(used: str, path: str) -> Used:
        reading = _read(used, path, models, library, mentions=False)
        return Used(reading.file.statements, reading.errors)

    library = Library(files, read_used)
    reading = _read(text, "", models, library, mentions)
    return reading if reading.errors or reading.file.statements else replace(reading, errors=(_NO_RULES,))


def _read(text: str, path: str, models: ModelLoader | None, library: Library, mentions: bool) -> Reading:
    if len(text) > MAX_CHARACTERS:
        message = f"a rule file may hold at most {MAX_CHARACTERS:,} characters"
        return Reading(RuleFile(()), (Finding("limit", "error", message, file=path),), [], [])
    scope = Scope(mentions=[] if mentions else None)
    sentences, tail = scan(text, path)
    head = _take_head(sentences[0]) if sentences else []
    entries = outline(sentences, scope.mistakes)
    used = library.statements_for(entries, scope.mistakes)
    # Without the names that it should have brought in, the rest would be all errors.
    statements = () if used is None else _Resolver(entries, scope, models, used).statements()
    file = RuleFile(statements, tuple(head), tuple(tail[:-1] if tail[-1:] == [""] else tail), library.texts)
    errors = {mistake.finding: None for mistake in scope.mistakes if mistake.finding}
    ordered = sorted(
        [*errors, *whole_file_errors(file, complete=not scope.mistakes)],
        key=lambda error: (error.file, error.line, error.column),
    )
    return Reading(file, tuple(ordered), entries, scope.mentions or [])


def _take_head(first: Sentence) -> list[str]:
    """The opening comments, which an empty line sets apart from the first statement."""
    if "" not in first.above:
        return []
    last_gap = max(number for number, line in enumerate(first.above) if not line)
    head, first.above = first.above[:last_gap], first.above[last_gap + 1 :]
    return head[1:] if head[:1] == [""] else head


class _Resolver:
    """Declares every name first, so that statements may come in any order."""

    def __init__(
        self, entries: list[Entry], scope: Scope, load: ModelLoader | None, used: list[Statement]
    ) -> None:
        self.entries = entries
        self.scope = scope
        self.load = load
        self.conditions = ConditionReader(scope)
        self.models: dict[str, NamedModel] = {}
        self.declared: dict[int, Statement] = {}  # by the id of the entry
        self.lines: dict[str, int] = {}
        self.used = used
        self.brought = {each.name: each for each in used if isinstance(each, Input | Derived)}

    def statements(self) -> tuple[Statement, ...]:
        self._bring_in()
        for kinds in (("input", "let", "model"), ("decide", "headless")):
            for entry in self.entries:
                if entry.kind in kinds:
                    with self.scope:
                        self._declare(entry)
        statements: list[Statement] = list(self._undeclared_inputs())
        self._find_decided_numbers()
        self._read_lets()
        for entry in self.entries:
            with self.scope:
                statements.append(self._agreed(entry, self._complete(entry)))
        return (*without_repeats(self.used, statements), *statements)

    def _bring_in(self) -> None:
        scope, file = self.scope, RuleFile(tuple(self.used))
        scope.domains |= {name: each for name, each in file.domains.items() if not isinstance(name, Formula)}
        scope.decisions |= file.decisions
        scope.inputs |= file.inputs.keys()
        self.models |= file.models
        for step in file.order:
            if isinstance(step, Let) and not step.hidden:
                remember(step, scope)

    def _agreed(self, entry: Entry, statement: Statement) -> Statement:
        if not isinstance(statement, Input | Derived) or statement.name not in self.brought:
            return statement
        if message := disagreement(self.brought[statement.name], statement):
            raise entry.sentence.error(0 if entry.kind == "headless" else 1, "duplicate", message)
        return statement

    def _find_decided_numbers(self) -> None:
        """An undeclared decision's type may depend on those of the inputs, so it is settled after them."""
        scope = self.scope
        numbers = {name for name, domain in scope.domains.items() if domain.quantity}
        for entry in self.entries:
            if entry.tree[0] == "let" and not is_arithmetic(entry):  # until it is read, any LET is a number
                numbers.discard(entry.sentence.word(1))
        for entry in self.entries:
            header = self.declared.get(id(entry))
            with scope:
                if isinstance(header, Decision) and concludes_numbers(entry, header, numbers, scope):
                    header = self.declared[id(entry)] = replace(header, domain=Domain(Kind.NUMBER))
                    scope.domains[header.name], scope.decisions[header.name] = header.domain, header
                    numbers.add(header.name)

    def _read_lets(self) -> None:
        """A LET's type depends on those of the LETs that it names."""
        scope = self.scope
        for entry in in_working_order(
            [each for each in self.entries if each.kind == "let" and id(each) in self.declared]
        ):
            name = entry.sentence.word(1)
            del self.declared[id(entry)]
            with scope:
                let = self.declared[id(entry)] = read_let(entry, self.conditions)
                remember(let, scope)
            if id(entry) not in self.declared:
                del scope.domains[name]
                scope.broken_names.add(name)

    def _declare(self, entry: Entry) -> None:
        sentence, tree, scope = entry.sentence, entry.tree, self.scope
        if entry.kind == "headless":
            self._declare_headless(entry)
            return
        if sentence.kinds[1:2] in ([], ["bad"]):  # it has no name
            return
        name = sentence.word(1)
        self._claim(name, sentence, 1)
        scope.broken_names.add(name)  # until its declaration has been read to the end
        scope.mention(sentence, 1, name, declares=True)
        if tree is BROKEN:
            return
        if entry.kind == "input":
            marks = {sentence.kinds[at] for at in tree[3:]}
            domain = replace(read_domain(sentence, tree[2], name, scope), optional="OPTIONAL" in marks)
            self.declared[id(entry)] = Input(
                name, domain, True, sentence.source, "FIXED" in marks, "PROTECTED" in marks
            )
            scope.domains[name] = domain
        elif entry.kind == "let":
            self.declared[id(entry)] = Let(name, 0.0, sentence.source)  # `_read_lets` does the rest
            scope.domains[name] = LET_DOMAIN
        elif entry.kind == "model":
            model = self.declared[id(entry)] = self.models[name] = self._model(name, sentence, tree[2])
            for score in model.scores:
                self._claim(score, sentence, 1)
                scope.domains[score] = SCORE_DOMAIN
        elif entry.kind == "decide":
            header = self.declared[id(entry)] = read_header(entry, self.models, scope)
            scope.domains[name], scope.decisions[name] = header.domain, header
        else:
            raise AssertionError(f"the grammar's {entry.kind!r} is not declared")
        scope.broken_names.remove(name)

    def _declare_headless(self, entry: Entry) -> None:
        header = read_header(entry, self.models, self.scope)
        if any(each.kind == "decide" for each in self.entries):
            self.scope.broken_names.add(header.name)
            raise entry.sentence.error(0, "wrong-decision", "this rule needs a DECIDE line above it")
        self._claim(header.name, entry.sentence, 0)
        self.declared[id(entry)] = header
        self.scope.domains[header.name], self.scope.decisions[header.name] = header.domain, header

    def _claim(self, name: str, sentence: Sentence, at: int) -> None:
        line = sentence.line
        if self.lines.setdefault(name, line) != line:
            message = f"{name!r} is already defined on line {self.lines[name]}; rename one"
            raise sentence.error(at, "duplicate", message)

    def _model(self, name: str, sentence: Sentence, at: int) -> NamedModel:
        path = posixpath.join(posixpath.dirname(sentence.file), sentence.word(at))
        if self.load is None:
            raise sentence.error(at, "model", "models cannot be loaded here; use kb.load or kb.parse")
        try:
            scorer = self.load(path)
        except (KbError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise sentence.error(at, "model", f"cannot load {path!r}: {reason}") from None
        if not scorer.classes:
            raise sentence.error(at, "model", "this model predicts a number; MODEL needs one with classes")
        return NamedModel(name, path, scorer, sentence.source)

    def _undeclared_inputs(self) -> list[Input]:
        scope = self.scope
        declared = {each.name for each in self.declared.values() if isinstance(each, Input)}
        declared |= {each.name for each in self.used if isinstance(each, Input)}
        domains = {}
        for model in self.models.values():
            for each in model.scorer.inputs:
                if each.name not in self.lines and each.name not in self.brought:
                    domains[each.name] = each.domain
                elif each.name not in declared and each.name not in scope.broken_names:
                    message = (
                        f"the model reads the column {each.name!r}, which this file computes; rename one"
                    )
                    scope.mistakes.append(
                        Mistake(Finding("model", "error", message, *model.source[:2], file=model.source.file))
                    )
        scope.domains |= domains
        if not any(entry.kind == "input" for entry in self.entries):
            with scope:
                domains |= infer_inputs(self.entries, scope)
        scope.inputs |= declared | domains.keys()
        return [Input(name, domain, declared=False) for name, domain in domains.items()]

    def _complete(self, entry: Entry) -> Statement:
        """The whole statement, now that every name has its domain."""
        if entry.tree is not BROKEN and entry.kind in _READERS:
            return _READERS[entry.kind](entry, self.conditions)
        statement = self.declared.get(id(entry))
        if statement is None:
            self._read_conditions_under(entry)
            raise Mistake
        if isinstance(statement, Decision):
            return RuleReader(statement, self.conditions, self.models).decision(entry)
        return statement

    def _read_conditions_under(self, entry: Entry) -> None:
        """A broken DECIDE line must not hide the errors under it."""
        for each in entry.walk():
            if each.kind in ("if_rule", "override_rule", "if_block"):
                with self.scope:
                    self.conditions.read(each.sentence, each.tree[2])
