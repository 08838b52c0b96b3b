"""Fills a template. The page is one file, and loads nothing."""

from base64 import b64encode
from dataclasses import dataclass
from hashlib import sha256
from html import escape
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import kb
from kb.calls import public_methods
from kb.display import decimal, figure, percent
from kb.files import StrPath, write_text
from kb.language.messages import format_record
from kb.model.spelling import listed, plural, printable
from kb.rulebase import RuleBase
from kb.views.phrases import count_text, result_words, signed


@public_methods
@dataclass(frozen=True, repr=False)
class Page:
    """The result of `report`. `str()` gives its HTML, and a notebook shows it.

    Attributes:
        html: The whole page, with its styles, script and diagrams inside it.
    """

    html: str

    def __str__(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return f"<Report page of {plural(len(self.html), 'character')}; .save(path) writes it>"

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 48em; border: 1px solid #cbd2d9"'
        return f'<iframe title="Report" {frame} srcdoc="{escape(self.html)}"></iframe>'

    def save(self, path: StrPath) -> None:
        """Writes the HTML file."""
        write_text(path, self.html)


def file_title(base: RuleBase) -> str:
    """Without its folder, which may give away who made the page."""
    return base.target if base.name.startswith("<") else Path(base.name).name  # as in <text>


def filled(template: str, /, **contents: object) -> Page:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "template"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Markup is a str too, and keeps its line breaks.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(
        words=result_words,
        percent=percent,
        decimal=decimal,
        figure=figure,
        amount=count_text,
        signed=signed,
        plural=plural,
        listed=listed,
        record=format_record,
        digest=lambda script: b64encode(sha256(script.encode()).digest()).decode(),
    )
    return Page(environment.get_template(template).render(contents, version=kb.__version__))
