"""Results that read well wherever they are shown."""

from html import escape


class Readable:
    """Shows an object's `str` in the REPL and in notebooks. Give a dataclass `repr=False`."""

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap; line-height: 1.4">{escape(str(self))}</pre>'
