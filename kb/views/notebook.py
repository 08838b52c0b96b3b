"""Rule text in colour, as HTML."""

from html import escape

from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.style import Style
from pygments.token import Comment, Error, Keyword, Name, Number, String

from kb.language.highlight import RulesLexer, shown_lines
from kb.model import RuleFile

_MOST_LINES = 500


class _Colours(Style):
    """Middling tones, which can be read on a light page and on a dark one."""

    styles = {  # noqa: RUF012
        Comment: "#7b8794",
        Keyword: "bold #2678c8",
        Keyword.Type: "nobold #0e8f9b",
        Name.Label: "#b0589c",
        Number: "#b86a00",
        String: "#1a8a5a",
        Error: "#d55e00",
    }


def coloured_lines(lines: list[str]) -> list[str]:
    """HTML for each line of rule text."""
    formatter = HtmlFormatter(style=_Colours, noclasses=True, nowrap=True)
    return highlight("\n".join(lines) + "\n", RulesLexer(stripnl=False), formatter).split("\n")[: len(lines)]


def rules_html(file: RuleFile, text: str) -> str:
    """What a notebook shows for a rule base. The classes keep MathJax away from a `$` in the text."""
    decisions = ", ".join(f"{name} BY {decision.policy}" for name, decision in file.decisions.items())
    used = "".join(
        f"<details><summary>{escape(path)}</summary>{_listing(its_text)}</details>"
        for path, its_text in file.used.items()
    )
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<b>{escape(decisions)}</b> {_faint(str(file.size))}{_listing(text)}{used}</div>"
    )


def _listing(text: str) -> str:
    lines = shown_lines(text.rstrip())
    more = _faint(f"; the first {_MOST_LINES} of {len(lines):,} lines") if len(lines) > _MOST_LINES else ""
    body = "\n".join(coloured_lines(lines[:_MOST_LINES]))
    return f'{more}<pre style="white-space: pre; max-height: 36em; overflow: auto">{body}</pre>'


def _faint(words: str) -> str:
    return f'<span style="opacity: 0.7">{words}</span>'
