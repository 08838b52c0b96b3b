"""How the results of measuring show counts, classes and intervals."""

from collections.abc import Callable

from kb.display import figure, percent
from kb.model.spelling import printable, read_number


def count(amount: float) -> str:
    """Rows, which weights can make fractional."""
    return f"{amount:,.0f}" if float(amount).is_integer() else figure(amount)


def class_words(name: str) -> str:
    """A class in a sentence, where a bare 1 or yes would be misread."""
    is_code = read_number(name) is not None or name.lower() in ("true", "false", "yes", "no")
    return printable(f"class {name}" if is_code or len(name) == 1 else name)


def span(ends: tuple[float, float] | None, spell: Callable[[float], str] = percent) -> str:
    return "-" if ends is None else " to ".join(map(spell, ends))


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}"
