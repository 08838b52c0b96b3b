"""Combines two edits of one text, line by line."""

from difflib import SequenceMatcher

# None of them can start a statement, so the file does not run until a person has chosen.
_MINE, _BETWEEN, _THEIRS = "<<<<<<< your edit", "=======", ">>>>>>> the file on disk"


def combined(original: str, mine: str, theirs: str) -> str:
    """Where both changed the same lines, or adjacent ones, it has both versions between marks."""
    old, ours, others = (text.split("\n") for text in (original, mine, theirs))
    in_ours, in_others = _kept_lines(old, ours), _kept_lines(old, others)
    anchors = [(at, in_ours[at], in_others[at]) for at in in_ours if at in in_others]
    lines: list[str] = []
    starts = (0, 0, 0)
    for anchor in [*anchors, (len(old), len(ours), len(others))]:
        was, left, right = (
            version[start:stop]
            for version, start, stop in zip((old, ours, others), starts, anchor, strict=True)
        )
        if right in (was, left):
            lines += left
        elif left == was:
            lines += right
        else:
            lines += [_MINE, *left, _BETWEEN, *right, _THEIRS]
        lines += old[anchor[0] : anchor[0] + 1]
        starts = (anchor[0] + 1, anchor[1] + 1, anchor[2] + 1)
    return "\n".join(lines)


def _kept_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For each old line that is kept, its place among the new."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {block.a + step: block.b + step for block in blocks for step in range(block.size)}
