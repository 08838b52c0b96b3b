"""Writes a changed decision back into its author's text, touching only the tokens that differ."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kb.language.printer import print_counts, print_domain, print_file
from kb.language.scanner import Sentence, scan
from kb.model import Block, Body, Compare, Decision, Input, Role, Rule, RuleFile, tests, walk
from kb.model.spelling import fold, read_date, read_number

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|$)")


def patched(text: str, old: RuleFile, new: RuleFile) -> str:
    """`text`, which says `old`, changed to say `new`. Statements are matched by the line that they came from.

    What may differ: thresholds, weights, counts, a conclusion, a DECIDE line, and added rules and inputs.
    """
    if text == print_file(old):
        return print_file(new)  # the file is in the standard style, so keep its columns aligned
    patch = _Patch(text, new)
    added = [each for name, each in new.inputs.items() if each.declared and name not in old.inputs]
    if added:
        above = new.statements[new.statements.index(added[0]) - 1]
        patch.insert(above.source.end_line, print_file(RuleFile(tuple(added))).splitlines())
    for name, decision in new.decisions.items():
        if decision != old.decisions[name]:
            patch.decision(old.decisions[name], decision)
    return patch.text()


class _Patch:
    def __init__(self, text: str, file: RuleFile) -> None:
        self.file = file
        self.mark = "\ufeff" if text.startswith("\ufeff") else ""
        self.lines: list[tuple[str, str]] = _LINE.findall(text.removeprefix(self.mark))
        self.sentences = {sentence.lines[0][0]: sentence for sentence in scan(text)[0]}
        self.edits: defaultdict[int, list[tuple[int, int, str]]] = defaultdict(list)
        self.added: defaultdict[int, list[str]] = defaultdict(list)  # by the line that they follow

    def text(self) -> str:
        usual = self.lines[0][1] or "\n"
        pieces = [self.mark, *(line + usual for line in self.added[0])]
        for number, (line, end) in enumerate(self.lines, 1):
            for start, stop, new in sorted(self.edits[number], reverse=True):
                line = line[:start] + new + line[stop:]
            pieces.append(usual.join([line, *self.added[number]]) + end)
        return "".join(pieces)

    def insert(self, after: int, lines: list[str]) -> None:
        self.added[after] += lines

    def decision(self, old: Decision, new: Decision) -> None:
        before = {item.source.line: item for item in walk(old.body)}
        if new.headed and (
            old.policy != new.policy or (new.declared and (old.domain != new.domain or not old.declared))
        ):
            self._header(old, new)
        for item in walk(new.body):
            if item.source.line:
                self._statement(self.sentences[item.source.line], before[item.source.line], item, new)
        margin = self.sentences[old.body[0].source.line].margin if old.body else "  "
        after, waiting = old.source.end_line or old.body[0].source.line - 1, []
        for item in new.body:
            if not item.source.line:
                waiting.append(item)
                continue
            self.insert(after, [margin + line for line in self._printed(new, tuple(waiting))])
            margin = self.sentences[item.source.line].margin
            after, waiting = max(each.source.end_line for each in walk((item,))), []
        self.insert(after, [margin + line for line in self._printed(new, tuple(waiting))])

    def _printed(self, decision: Decision, body: Body) -> list[str]:
        if not body:
            return []
        silent = [Input(name, domain, declared=False) for name, domain in self.file.domains.items()]
        return print_file(RuleFile((*silent, replace(decision, body=body, headed=False)))).splitlines()

    def _header(self, old: Decision, new: Decision) -> None:
        classes = f": {print_domain(new.domain, new.quoted)}" if new.declared else ""
        if old.headed:
            sentence = self.sentences[old.source.line]
            self._replace(sentence, 2, len(sentence.tokens), f"{classes} BY {new.policy}", gap=True)
        else:
            bare = replace(new, body=(), source=old.source)
            first = old.body[0].source
            self.insert(first.line - 1, print_file(RuleFile((bare,))).splitlines())

    def _statement(
        self, sentence: Sentence, old: Rule | Block, new: Rule | Block, decision: Decision
    ) -> None:
        for was, now in dict.fromkeys(zip(tests(old.condition), tests(new.condition), strict=True)):
            if was != now and isinstance(was, Compare) and isinstance(now, Compare):
                for at in _threshold_tokens(sentence, was):
                    self._constant(sentence, at, self.file.domains[now.name].spell(now.value))
        if not isinstance(old, Rule) or not isinstance(new, Rule) or new.from_model:
            return
        kinds = sentence.kinds
        end = kinds.index("[") if "[" in kinds else len(kinds)
        if new.role is Role.DEFAULT and new.conclusion != old.conclusion:
            plain = Rule(new.condition, new.conclusion, role=Role.DEFAULT)
            self._constant(sentence, end - 1, scan(self._printed(decision, (plain,))[0])[0][0].tokens[-1])
        ending = ""
        if new.weight != old.weight and old.weight is None:
            ending = f" WEIGHT {new.weight:f}"
        elif new.weight != old.weight:
            self._constant(sentence, end - 1, f"{new.weight:f}")
        if new.counts and old.counts is None:
            ending += f"  {print_counts(new.counts)}"
        elif new.counts and dict(new.counts) != dict(old.counts or ()):
            self._replace(sentence, end, len(kinds), print_counts(new.counts))
        if ending:
            self._replace(sentence, end, end, ending, gap=True)

    def _constant(self, sentence: Sentence, at: int, text: str) -> None:
        self._replace(sentence, at - (sentence.kinds[at - 1] == "+"), at + 1, text)

    def _replace(self, sentence: Sentence, first: int, stop: int, text: str, gap: bool = False) -> None:
        """Put text in place of some tokens, and with `gap`, of the space before them. Comments stay."""
        spans: dict[int, tuple[int, int]] = {}
        if gap:
            line, column, length = sentence.place(first - 1)
            spans[line] = (column - 1 + length, column - 1 + length)
        for line, column, length in map(sentence.place, range(first, stop)):
            spans[line] = (spans.get(line, (column - 1,))[0], column - 1 + length)
        for number, (line, span) in enumerate(spans.items()):
            self.edits[line].append((*span, "" if number else text))


def _threshold_tokens(sentence: Sentence, test: Compare) -> Iterator[int]:
    """Where the constant of a test such as `x <= 5` or `5 >= x` stands."""
    kinds = sentence.kinds
    for at, token in enumerate(sentence.tokens):
        if kinds[at] == "compare" and token not in ("=", "==", "!=", "<>", "≠"):
            right = at + 1 + (kinds[at + 1] == "+")
            for name, constant, flipped in ((at - 1, right, False), (right, at - 1, True)):
                word = sentence.word(constant)
                upper, closed = (token[0] in "<≤") != flipped, token not in "<>"
                op = ("<" if upper else ">") + "=" * closed
                alike = fold(sentence.word(name)) == fold(test.name) and op == test.op
                if alike and test.value in (read_number(word), read_date(word)):
                    yield constant
