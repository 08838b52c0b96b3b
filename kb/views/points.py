"""A scorecard as a table of points with bars, grouped by input."""

from kb.display import percent
from kb.model import Role, Rule, is_number, tests
from kb.views.branch_words import without_name
from kb.views.listing import CONDITION_WIDTH, Shown, filled_lines, first_rules, in_columns, marking
from kb.views.phrases import class_text, is_test, remarks, signed
from kb.views.picture import Picture
from kb.views.scene import Scene
from kb.views.style import cell, row, small_print, table, text

_LONGEST_BAR, _BAR_HEIGHT = 90, 9  # points of the page
_HEADING_FILL = "#e4e7eb"
_COLUMNS = 6  # test, points, class, the bars to the left and to the right, and small print


def draw_points(scene: Scene, rules: list[Shown], always: list[Shown]) -> Picture:
    shown, notes = first_rules(rules)
    card = _Card(scene, [each.rule for each in shown])
    sections = [[card.row(each, ["always"]) for each in always]]
    for heading, (name, members) in _groups(scene, shown).items():
        rows = [card.row(each, _test_lines(scene, each.rule, name)) for each in members]
        sections.append([_heading(heading), *rows])
    if scene.outcome and is_number(scene.outcome.points) and scene.outcome.shares:
        classes = list(map(class_text, scene.decision.classes))
        shares = zip(classes, map(percent, scene.outcome.shares), strict=True)
        points = f"{scene.outcome.points:.10g} points for {classes[0]}"
        sections.append([_heading(f"In all {points}: {', '.join(map(' '.join, shares))}")])
    return in_columns(scene.caption(*notes, *card.key, legend=True), sections)


def _groups(scene: Scene, rules: list[Shown]) -> dict[str, tuple[str | None, list[Shown]]]:
    """Under each heading, the one name that its rules test, if there is one, and the rules."""
    groups: dict[str, tuple[str | None, list[Shown]]] = {}
    combinations, overrides = [], []
    for each in rules:
        names = list({test.name: None for test in tests(each.rule.condition)})
        if each.rule.role is Role.OVERRIDE:
            overrides.append(each)
        elif len(names) == 1:
            groups.setdefault(_name_heading(scene, names[0]), (names[0], []))[1].append(each)
        else:
            combinations.append(each)
    # The spaces keep these headings apart from any name.
    whole = {
        "OVERRIDE, before any points ": (None, overrides),
        **groups,
        "Combinations ": (None, combinations),
    }
    return {heading: group for heading, group in whole.items() if group[1]}


def _name_heading(scene: Scene, name: str) -> str:
    heading = f"{name}?" if is_test(name) else name
    return f"{heading}   (here {', '.join(scene.facts([name]))})" if scene.knows(name) else heading


def _test_lines(scene: Scene, rule: Rule, name: str | None) -> list[str]:
    short = None if name is None else without_name(scene.plainly(rule.condition), scene.domains[name])
    return filled_lines(scene.clauses(rule.condition) if short is None else short.split("\n"))


def _heading(words: str) -> str:
    content = text(words, width=CONDITION_WIDTH, bold=True)
    return row(cell(content, align="left", colspan=_COLUMNS, bgcolor=_HEADING_FILL))


class _Card:
    """Of two classes, a bar points right for the first, unless all the rules are about the second."""

    def __init__(self, scene: Scene, rules: list[Rule]) -> None:
        self.scene = scene
        voters = [rule for rule in rules if rule.role is not Role.OVERRIDE]
        self.largest = max((abs(rule.vote) for rule in voters), default=0)
        classes, concluded = scene.decision.classes, {rule.value for rule in voters}
        self.sides = None  # the classes that gain to the left and to the right
        self.key = ["A bar to the right adds points to its class, and one to the left takes them."]
        if len(classes) == 2:
            self.sides = classes if concluded == {classes[1]} else classes[::-1]
            left, right = map(class_text, self.sides)
            self.key = [f"A bar to the right speaks for {right}, and one to the left for {left}."]

    def row(self, shown: Shown, lines: list[str]) -> str:
        rule, marked = shown.rule, marking(shown)
        points = "then" if rule.role is Role.OVERRIDE else signed(rule.vote)
        left, right = self._bars(rule)
        return row(
            cell(text(lines, width=CONDITION_WIDTH, bold=shown.on_path), align="left", **marked),
            cell(text(points, bold=True), align="right", **marked),
            cell(small_print(class_text(str(rule.value)), width=24), align="left", **marked),
            cell(left, align="right", cellpadding=0, border=1, sides="r", **marked),
            cell(right, align="left", cellpadding=0, **marked),
            cell(
                small_print("   ".join(filter(None, [rule.name, *remarks(rule)])), width=60),
                align="left",
                **marked,
            ),
        )

    def _bars(self, rule: Rule) -> tuple[str, str]:
        if rule.role is not Role.IF or not rule.vote:
            return "", ""
        rightwards, gainer = rule.vote > 0, rule.value
        if self.sides:
            rightwards = rightwards == (rule.value == self.sides[1])
            gainer = self.sides[rightwards]
        size = {"width": max(2, round(_LONGEST_BAR * abs(rule.vote) / self.largest)), "height": _BAR_HEIGHT}
        block = cell("", bgcolor=self.scene.palette.colour(gainer), fixedsize="true", **size)
        side = "left" if rightwards else "right"
        bar = table([row(block)], cellpadding=0, fixedsize="true", align=side, **size)
        return ("", bar) if rightwards else (bar, "")
