"""A model as a diagram of small tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from kb.views.picture import FAINT, LINE, Picture, blank_picture
from kb.views.style import MUTED, caption, cell, row, table, text

MOST_ROWS, MOST_COLUMNS = 40, 14
_LINE_LENGTH = 24  # characters in a cell
_MARKED_FILL, _PLAIN_FILL = "#fbe2b0", "#dbe9f4"


@dataclass(frozen=True)
class Card:
    title: str
    rows: Sequence[Sequence[str]]  # the first holds the headings
    labels: int = 1  # how many columns hold words; the others hold figures
    parents: Sequence[int] = ()  # the cards from which an arrow leads here
    marked: bool = False


def draw_cards(cards: Sequence[Card], title: str, note: str, sideways: bool = False) -> Picture:
    picture = blank_picture(caption(title, [note]), rankdir="LR" if sideways else "TB")
    for number, card in enumerate(cards):
        picture.node(f"n{number}", f"<{_table(card)}>", shape="plain", style="")
        for parent in card.parents:
            picture.edge(f"n{parent}", f"n{number}")
    return picture


def _table(card: Card) -> str:
    headings, *body = card.rows
    width = min(len(headings), MOST_COLUMNS + 1)

    def line(words: Sequence[str], is_heading: bool) -> str:
        border = {"border": 1, "sides": "b", "color": FAINT} if is_heading else {}
        cells = []
        for column, word in enumerate([*words[:MOST_COLUMNS], "…"][:width]):
            content = text(word, _LINE_LENGTH, colour=MUTED) if is_heading else text(word, _LINE_LENGTH)
            cells.append(cell(content, align="left" if column < card.labels else "right", **border))
        return row(*cells)

    fill = _MARKED_FILL if card.marked else _PLAIN_FILL
    lines = [
        row(cell(text(card.title, bold=True), colspan=width, bgcolor=fill)),
        line(headings, is_heading=True),
        *(line(words, is_heading=False) for words in body[:MOST_ROWS]),
    ]
    if len(body) > MOST_ROWS:
        lines.append(row(cell(text("… the model's file has the rest", colour=MUTED), colspan=width)))
    return table(lines, border=1, color=LINE, cellborder=0, cellpadding=3)
