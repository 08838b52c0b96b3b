"""A graphviz graph that needs no installed Graphviz: the pygraphviz wheel carries the layout engine."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import graphviz

from kb.calls import public_methods
from kb.files import StrPath, write_bytes
from kb.model import KbError, OptionError

_DRAWN = ("svg", "png", "pdf")
FORMATS = (*_DRAWN, "dot")
FONT = "Helvetica"
INK, LINE, FAINT = "#1f2933", "#7b8794", "#cbd2d9"

Look = dict[str, str]  # Graphviz attributes of a node or an edge
BARE: Look = {"shape": "plain", "style": ""}  # a node that is only its label


@public_methods
class Picture(graphviz.Digraph):  # type: ignore[misc]
    """A diagram. It is a `graphviz.Digraph`, so notebooks show it, and `source` is its DOT text."""

    def pipe(self, format: str | None = None, *_: object, **options: Any) -> Any:
        """The picture as bytes, or with `encoding=` as text. `engine=` names a layout other than dot."""
        data = _drawn(self.source, format or self.format, options.get("engine") or self.engine)
        return data.decode(options["encoding"]) if options.get("encoding") else data

    def write(self, path: StrPath) -> None:
        """Saves the picture in the format that the file's ending names."""
        format = format_of(path)
        write_bytes(path, self.source.encode() if format == "dot" else self.pipe(format))

    def save(self, filename: StrPath | None = None, directory: StrPath | None = None, **options: Any) -> str:
        """Like `write` for a name that ends in .svg, .png or .pdf. Any other file gets the DOT text."""
        if filename is not None and _ending(filename) in _DRAWN:
            return self.render(directory=directory, outfile=filename)
        return str(super().save(filename, directory=directory, **options))

    def render(
        self,
        filename: StrPath | None = None,
        directory: StrPath | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *_: object,
        outfile: StrPath | None = None,
        **options: Any,
    ) -> str:
        """Writes `outfile`, or else FILENAME.FORMAT, and returns its path. No DOT file is left beside it."""
        if not format:
            format = self.format if outfile is None else _ending(outfile)
        name = outfile or f"{os.fspath(filename or self.filename)}.{format}"
        path = Path(directory or self.directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, self.pipe(format, engine=options.get("engine")))
        if view:
            graphviz.view(path)
        return str(path)


def blank_picture(caption: str, **layout: str) -> Picture:
    """An empty picture in the house style. The caption is an HTML-like label."""
    text = {"fontname": FONT, "fontcolor": INK, "fontsize": "11"}
    box = {"shape": "box", "style": "rounded,filled", "fillcolor": "#f5f7fa", "color": LINE}
    size = {"margin": "0.08,0.03", "width": "0.3", "height": "0.25"}
    return Picture(
        "rules",
        graph_attr={**text, "label": caption, "labelloc": "t", "labeljust": "l", "pad": "0.2", **layout},
        node_attr=text | box | size,
        edge_attr={**text, "color": LINE, "arrowsize": "0.6"},
    )


def format_of(path: StrPath) -> str:
    ending = _ending(path)
    if ending not in FORMATS:
        raise OptionError(f"cannot tell the format of {path}; end its name with .svg, .png, .pdf or .dot")
    return ending


def _ending(path: StrPath) -> str:
    return Path(path).suffix[1:].lower()


def _drawn(source: str, format: str, engine: str) -> bytes:
    # -P keeps this folder off the import path, where its modules could hide others.
    command = [sys.executable, "-P", str(Path(__file__).with_name("layout.py")), format, engine]
    done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise KbError(f"Graphviz could not draw this as {format}: {reason or 'it stopped early'}")
    return done.stdout
