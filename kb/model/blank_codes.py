"""The sentence by which a learned file recalls the codes, such as -999, that its table had for a blank."""

import re
from collections.abc import Sequence

from kb.model.spelling import listed

_SENTENCE = re.compile(r"In that table (.+?) stood for a blank\.")


def blank_sentence(codes: Sequence[str]) -> str:
    quoted = listed([f"'{code}'" for code in codes], len(codes), "or")
    return f"In that table {quoted} stood for a blank. Use --blank again, or pass a real blank."


def blank_codes(comment: Sequence[str]) -> tuple[str, ...]:
    found = _SENTENCE.search(" ".join(line.lstrip("# ") for line in comment))
    return tuple(re.findall("'(.+?)'", found[1])) if found else ()
