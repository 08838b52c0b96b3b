"""A model as a diagram of small tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from kb.views.picture import FAINT, LINE, Picture, blank_picture
from kb.views.style import MUTED, Caption, cell, row, table, text

MOST_ROWS, MOST_COLUMNS = 40, 14


@dataclass(frozen=True)
class Card:
    title: str
    rows: Sequence[Sequence[str]]  # the first holds the headings
    labels: int = 1  # how many columns hold words; the others hold figures
    parents: Sequence[int] = ()  # the cards from which an arrow leads here
    marked: bool = False


def draw_cards(cards: Sequence[Card], title: str, note: str, sideways: bool = False) -> Picture:
    picture = blank_picture(Caption(title, (note,)).label(), rankdir="LR" if sideways else "TB")
    for number, card in enumerate(cards):
        picture.node(f"n{number}", f"<{_table(card)}>", shape="plain", style="")
        for parent in card.parents:
            picture.edge(f"n{parent}", f"n{number}")
    return picture


def _table(card: Card) -> str:
    width = min(len(card.rows[0]), MOST_COLUMNS + 1)
    fill = "#fbe2b0" if card.marked else "#dbe9f4"
    lines = [row(cell(text(card.title, bold=True), colspan=width, bgcolor=fill))]
    for number, words in enumerate(card.rows[: MOST_ROWS + 1]):
        shown = [*words[:MOST_COLUMNS], "…"][:width]
        style = {} if number else {"border": 1, "sides": "b", "color": FAINT}
        cells = [
            cell(
                text(word, 24) if number else text(word, 24, colour=MUTED),
                align="left" if column < card.labels else "right",
                **style,
            )
            for column, word in enumerate(shown)
        ]
        lines.append(row(*cells))
    if len(card.rows) > MOST_ROWS + 1:
        lines.append(row(cell(text("… the model's file has the rest", colour=MUTED), colspan=width)))
    return table(lines, border=1, color=LINE, cellborder=0, cellpadding=3)
