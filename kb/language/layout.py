"""Where printed text breaks, how rules line up in columns, and where their comments go."""

from collections.abc import Sequence
from typing import NamedTuple

from kb.model import Source
from kb.model.spelling import printable

CONDITION_WIDTH = 80  # a rule's IF part wraps here, which leaves room for THEN beside it
LINE_WIDTH = 110
# Spaces at which a line may break: before AND or OR, and, less gladly, inside a set.
# Quoting escapes control characters, so these never come from a user's text.
JOINT, GAP = "\0", "\1"


class RuleText(NamedTuple):
    """A rule in the columns that are aligned. One without THEN has all but its endings in `start`."""

    start: str
    then: str = ""
    counts: str = ""
    because: str = ""


def aligned(texts: Sequence[RuleText], sources: Sequence[Source], label_width: int, margin: str) -> list[str]:
    starts = [wrap(text.start, CONDITION_WIDTH, label_width + len("IF ")) for text in texts]
    widths = [len(start[-1]) for start, text in zip(starts, texts, strict=True) if text.then]
    start_width = max([width for width in widths if width <= CONDITION_WIDTH], default=0)
    then_width = max([len(text.then) for text in texts])
    for start, (_, then, counts, _) in zip(starts, texts, strict=True):
        last = f"{start[-1].ljust(start_width)} {then.ljust(then_width)}" if then else start[-1]
        start[-1] = ended(last, counts, "")
    # If one BECAUSE does not fit beside its rule, they all go on lines of their own.
    widths = [
        len(start[-1] + text.because) for start, text in zip(starts, texts, strict=True) if text.because
    ]
    fit = len(margin) + max(widths, default=0) < LINE_WIDTH
    lines = []
    for source, start, text in zip(sources, starts, texts, strict=True):
        start[-1] = ended(start[-1], "", text.because if fit else "").rstrip()
        if text.because and not fit:
            start.append(" " * (label_width + len("IF ")) + text.because)
        lines += commented(start, source, margin)
    return lines


def ended(text: str, counts: str, because: str) -> str:
    return text + (counts and f"  {counts}") + (because and f" {because}")


def unwrapped(text: str) -> str:
    return text.replace(JOINT, " ").replace(GAP, " ")


def wrap(text: str, width: int, indent: int) -> list[str]:
    """Breaks between clauses, and inside a set only if its clause would not fit on a line."""
    if len(text) <= width:
        return [unwrapped(text)]
    lines = [""]
    for clause in text.split(JOINT):
        for piece in clause.split(GAP) if indent + len(clause) > width else [unwrapped(clause)]:
            if not lines[-1]:
                lines[-1] = piece
            elif len(lines[-1]) + 1 + len(piece) > width:
                starts_clause = clause.startswith(piece[:4])
                lines.append(" " * (indent if starts_clause else indent + 4) + piece)
            else:
                lines[-1] += f" {piece}"
    return lines


def commented(lines: list[str], source: Source, margin: str) -> list[str]:
    if source.comment:
        lines[-1] += f"  {comment_line(source.comment)}"
    if source.above:
        lines = [*map(comment_line, source.above), *lines]
    return [margin + line if line else "" for line in lines]


def comment_line(text: str) -> str:
    if "\n" in text or "\r" in text or not text.startswith("#"):
        return printable(text if text.startswith("#") or not text else f"# {text}")
    return text
