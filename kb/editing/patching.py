"""Writes a changed decision back into its author's text, touching only the tokens that differ."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from kb.editing.condition_patching import condition_end, patch_condition
from kb.editing.token_edits import TokenEdits
from kb.language.printer import print_counts, print_domain, print_file, print_quoted, print_value
from kb.language.scanner import Sentence, scan
from kb.language.syntax import parse_sentence
from kb.model import Block, Body, Decision, Input, Role, Rule, RuleFile, walk

_AFTER_DECISION_NAME = 2  # the token that follows `DECIDE name`
_INDENT = "  "


def patched(text: str, old: RuleFile, new: RuleFile) -> str:
    """As `spliced`, but a file in the standard style, or one that gains a mark or a trend, is reprinted."""
    same_marks = all(each == old.inputs.get(name) for name, each in new.inputs.items() if each.unchangeable)
    same_habit = all(new.inputs[name].declared == each.declared for name, each in old.inputs.items())
    if same_marks and same_habit and old.trends == new.trends and text != print_file(old):
        return spliced(text, old, new)
    return print_file(new)


def spliced(text: str, old: RuleFile, new: RuleFile) -> str:
    """`text`, which says `old`, changed to say `new`. Statements are matched by the line that they came from.

    What may differ: conditions, conclusions, weights, counts and a DECIDE line. Rules and inputs may be
    added, and a rule may be removed or become a block.
    """
    patch = _Patch(text, new)
    added = [each for name, each in new.inputs.items() if each.declared and name not in old.inputs]
    if added:
        above = new.statements[new.statements.index(added[0]) - 1]
        patch.edits.insert_lines(above.source.end_line, print_file(RuleFile(tuple(added))).splitlines())
    for name, decision in new.decisions.items():
        if decision != old.decisions[name]:
            patch.decision(old.decisions[name], decision)
    return patch.edits.applied()


class _Patch:
    def __init__(self, text: str, new: RuleFile) -> None:
        self.domains = new.domains
        self.edits = TokenEdits(text)
        sentences, _ = scan(text)
        self.sentences = {sentence.line: sentence for sentence in sentences}

    def decision(self, old: Decision, new: Decision) -> None:
        classes_changed = new.declared and (old.domain != new.domain or not old.declared)
        if new.headed and (old.policy != new.policy or classes_changed):
            self._header(old, new)
        self._level(old.body, new.body, new, after=old.source.end_line or old.body[0].source.line - 1)

    def _header(self, old: Decision, new: Decision) -> None:
        if old.headed:
            sentence = self.sentences[old.source.line]
            classes = f": {print_domain(new.domain, new.quoted)}" if new.declared else ""
            rest = f"{classes} BY {new.policy}"
            scale = parse_sentence(sentence)[-1]
            end = len(sentence.tokens) if scale is None else scale[1] - 1
            self.edits.replace(sentence, _AFTER_DECISION_NAME, end, rest, with_gap=True)
        else:
            header = print_file(RuleFile((replace(new, body=(), source=old.source),)))
            self.edits.insert_lines(old.body[0].source.line - 1, header.splitlines())

    def _level(self, old: Body, new: Body, decision: Decision, after: int) -> None:
        """Statements without a line are new. They follow the old one before them, and take its margin."""
        margin = self.sentences[old[0].source.line].margin if old else _INDENT
        unmatched = {item.source.line: item for item in old}
        for is_old, group in groupby(new, lambda item: item.source.line > 0):
            if not is_old:
                self._insert(list(group), decision, after, margin)
                continue
            for item in group:
                was = unmatched.pop(item.source.line)
                self._statement(was, item, decision)
                margin = self.sentences[was.source.line].margin
                after = max(inner.source.end_line for inner in walk((was,)))
        for item in walk(tuple(unmatched.values())):
            self.edits.remove(self.sentences[item.source.line])

    def _statement(self, old: Rule | Block, new: Rule | Block, decision: Decision) -> None:
        sentence = self.sentences[old.source.line]
        if old.condition != new.condition:
            patch_condition(self.edits, sentence, old.condition, new.condition, self.domains)
        if isinstance(new, Rule):
            if isinstance(old, Rule) and not new.from_model:
                self._conclusion(sentence, old, new, decision)
        elif isinstance(old, Block):
            self._level(old.body, new.body, decision, sentence.end_line)
        else:
            self._open_block(sentence, new, decision)

    def _open_block(self, sentence: Sentence, block: Block, decision: Decision) -> None:
        """A rule loses its name and its conclusion, and gains a colon and the rules under it."""
        keyword = sentence.kinds.index(block.role)
        if keyword:
            self.edits.replace(sentence, 0, 1, sentence.tokens[keyword])
            self.edits.replace_joining(sentence, 1, keyword + 1, "")
        end = condition_end(sentence) if block.role is Role.IF else keyword + 1
        self.edits.replace_joining(sentence, end, len(sentence.tokens), ":")
        step = "\t" if "\t" in sentence.margin else _INDENT
        self._insert(block.body, decision, sentence.end_line, sentence.margin + step)

    def _conclusion(self, sentence: Sentence, old: Rule, new: Rule, decision: Decision) -> None:
        """The end of a rule: `name = value WEIGHT w`, then its counts and its BECAUSE in either order."""
        _, _, _, value_at, weight_at, *endings = parse_sentence(sentence)[-1]
        kinds, wordings = sentence.kinds, [ending[1] - 1 for ending in endings if ending[0] == "because"]
        if new.conclusion != old.conclusion:  # only a constant is ever replaced
            spelled = (
                print_quoted(str(new.value)) if decision.quoted else print_value(new.value, decision.domain)
            )
            self.edits.replace_constant(sentence, value_at, spelled)
        appended = ""
        if new.weight != old.weight:
            if old.weight is None:
                appended = f" WEIGHT {new.weight:f}"
            else:
                self.edits.replace_constant(sentence, weight_at, f"{new.weight:f}")
        if new.counts and old.counts is None:
            appended += f"  {print_counts(new.counts)}"
        elif new.counts and dict(new.counts) != dict(old.counts or ()):
            self.edits.replace(sentence, kinds.index("["), kinds.index("]") + 1, print_counts(new.counts))
        if appended:
            at = min([*wordings, kinds.index("[") if "[" in kinds else len(kinds)])
            self.edits.replace(sentence, at, at, appended, with_gap=True)

    def _insert(self, items: Sequence[Rule | Block], decision: Decision, after: int, margin: str) -> None:
        self.edits.insert_lines(after, [margin + line for line in self._printed(decision, items)])

    def _printed(self, decision: Decision, items: Sequence[Rule | Block]) -> list[str]:
        # Undeclared inputs tell the printer each name's type, and take no line.
        inputs = [Input(name, domain, declared=False) for name, domain in self.domains.items()]
        return print_file(
            RuleFile((*inputs, replace(decision, body=tuple(items), headed=False)))
        ).splitlines()
