"""Where a statement stands in its file, and the comments that go with it."""

import re
from typing import NamedTuple


class Source(NamedTuple):
    line: int = 0  # 0 for a statement that was built, not parsed
    column: int = 0
    end_line: int = 0
    above: tuple[str, ...] = ()  # the comment lines before it, each with its "#"; "" is an empty line
    comment: str = ""  # the comment at the end of its line, with its "#"
    file: str = (
        ""  # for a statement that USE brought in, its path from the folder of the file that was opened
    )

    @property
    def place(self) -> str:
        """How a message refers to it."""
        return f"{self.file} line {self.line}".lstrip()

    @property
    def kept(self) -> bool:
        """Whether `# kb: keep` protects the statement, and all inside it, from automatic edits."""
        return self.directive("keep") is not None

    def directive(self, verb: str) -> tuple[str, ...] | None:
        """The words after `# kb: VERB` on this line, as in `# kb: ignore overlap, tie`."""
        found = re.search(rf"\bkb:\s*{verb}\b([^#;(]*)", self.comment, re.IGNORECASE)
        return None if found is None else tuple(re.findall(r"[\w-]+", found[1].lower()))


NOWHERE = Source()
