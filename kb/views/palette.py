"""The colours of a decision's classes."""

from itertools import cycle

from kb.model import Computed, Counts, Decision, Rule, Value, is_number, written_rules
from kb.model.spelling import fold
from kb.views.picture import LINE, Look
from kb.views.style import row, table, text

# Okabe and Ito's colours, then Paul Tol's: both sets stay apart under the common colour blindnesses.
_BLUE, _ORANGE, _PINK, _SKY = "#0072b2", "#e69f00", "#cc79a7", "#56b4e9"
_INDIGO, _YELLOW, _PURPLE, _OLIVE = "#332288", "#c9bb1e", "#aa4499", "#999933"
_WINE, _TEAL, _RED, _GREEN = "#882255", "#44aa99", "#d55e00", "#009e73"
# Red and green pass a judgement, so they come last for a class whose name passes none.
_COLOURS = (_BLUE, _ORANGE, _PINK, _SKY, _INDIGO, _YELLOW, _PURPLE, _OLIVE, _WINE, _TEAL, _RED, _GREEN)
_NAMES_BY_COLOURS = {
    (_GREEN, _TEAL): "green accept accepted allow allowed approve approved eligible good grant granted "
    "healthy ok pass passed safe valid",
    (_RED, _WINE): "red bad block blocked danger decline declined denied deny fail failed fraud ineligible "
    "invalid refuse refused reject rejected stop unsafe",
    (_ORANGE, _YELLOW): "amber orange caution hold refer referred review warn warning",
    (_YELLOW,): "yellow",
    (_BLUE, _SKY): "blue",
    (_PINK,): "pink",
    (_PURPLE,): "purple",
}
_SUGGESTED = {name: colours for colours, names in _NAMES_BY_COLOURS.items() for name in names.split()}
_BAR_WIDTH = 60  # points
_KEYS_A_LINE = 4


class Palette:
    """A colour for each class. Numbers get one colour, deeper for larger values. None is grey."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision
        self.class_colours = _class_colours(decision.classes)
        numbers = [rule.conclusion for rule in written_rules(decision.body) if is_number(rule.conclusion)]
        self._low, self._high = min(numbers, default=0.0), max(numbers, default=0.0)

    def colour(self, value: Value | None) -> str:
        if value is None:
            return LINE
        # A number, a formula, or a list of several classes
        return self.class_colours.get(value, _BLUE if value != "" else LINE)

    def fill(self, value: Value | None) -> str:
        """A tint on which dark text stays readable."""
        if is_number(value) and self._high > self._low:
            # Halved first, so that the difference of two huge numbers stays finite.
            height = (value / 2 - self._low / 2) / (self._high / 2 - self._low / 2)
            return tint(_BLUE, 0.06 + 0.5 * min(max(height, 0), 1))
        return tint(self.colour(value), 0.25)

    def look(self, value: Value | None) -> Look:
        """The border and fill of a box that shows this value."""
        return {"color": self.colour(value), "fillcolor": self.fill(value)}

    def in_class_order(self, counts: Counts) -> Counts:
        return tuple(sorted(counts, key=lambda pair: self.decision.rank.get(pair[0], 0)))

    def bar(self, counts: Counts) -> str:
        """A table that shows the shares of the classes; empty for a number or without rows."""
        total = sum(count for _, count in counts)
        if not total or self.decision.domain.numeric:
            return ""
        cells = [
            f'<td bgcolor="{self.colour(name)}" width="{width}" height="5"></td>'
            for name, count in self.in_class_order(counts)
            if (width := round(_BAR_WIDTH * count / total)) > 0
        ]
        return table([row(*cells)], cellpadding=0) if cells else ""

    def legend(self) -> str:
        """Text with a swatch for each class, unless there are so many that colours repeat."""
        classes = self.decision.classes
        if len(classes) > len(_COLOURS):
            return ""
        keys = [text("■ ", colour=self.colour(name)) + text(f"{name[:30]}     ") for name in classes]
        starts = range(0, len(keys), _KEYS_A_LINE)
        return "<br/>".join("".join(keys[start : start + _KEYS_A_LINE]) for start in starts)


def _class_colours(classes: tuple[str, ...]) -> dict[Value, str]:
    """A class takes a colour that its name suggests, and the others take what is left, in order."""
    colours: dict[Value, str] = {}
    for name in classes:
        if suggested := _SUGGESTED.get(fold(name)):
            colours[name] = min(suggested, key=list(colours.values()).count)
    left = [colour for colour in _COLOURS if colour not in colours.values()]
    spare = cycle(left)
    return {name: colours.get(name) or next(spare) for name in classes}


def painted_value(rule: Rule) -> Value | None:
    """The value whose colour a rule takes. One that asks a model has none; a formula stands as its text."""
    if isinstance(rule.conclusion, Computed):
        return rule.conclusion.name
    return None if rule.from_model else rule.value


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white; a strength of 1 leaves it as it is."""
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - (255 - channel) * strength) for channel in channels).hex()
