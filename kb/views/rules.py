"""The rules view: a ladder for a list, arrows to the classes for a vote, and otherwise a table."""

from dataclasses import replace

from kb.model import Computed, Role, Rule, Value, merge_bounds, tests
from kb.views.listing import CONDITION_WIDTH, Shown, filled_lines, first_rules, in_columns, marking
from kb.views.palette import painted_value
from kb.views.phrases import conclusion_text, remarks, signed
from kb.views.picture import INK, Picture, blank_picture
from kb.views.points import draw_points
from kb.views.scene import Scene
from kb.views.style import MUTED, cell, edge_label, label, row, small_print, text

DIAGRAM_RULES = 14  # more are easier to read in columns


def draw_rules(scene: Scene) -> Picture:
    judge = scene.judge
    ranked = [judge.rule_places[position] for position in scene.decision.ranking]
    rules = [_shown(scene, place) for place in judge.override_places + ranked]
    unconditional = [
        _shown(scene, place)
        for place, rule in enumerate(judge.written)
        if rule.role in (Role.DEFAULT, Role.ALWAYS)
    ]
    if scene.decision.traits.scorecard:
        return draw_points(scene, rules, unconditional)
    if len(rules) > DIAGRAM_RULES or scene.decision.traits.collects:
        return _table(scene, rules, unconditional)
    if scene.decision.traits.ordered:
        return _ladder(scene, rules)
    return _fan(scene, rules + unconditional)


def _shown(scene: Scene, place: int) -> Shown:
    rule = scene.decision.written_out[place]
    if rule is not scene.judge.written[place]:  # its path was written out, and may bound a name twice
        rule = replace(rule, condition=merge_bounds([rule.condition]))
    # An outcome does not list the ALWAYS of a scorecard.
    scored = scene.outcome is not None and scene.outcome.shares is not None and not _overridden(scene)
    return Shown(rule, place in scene.shares or (scored and rule.role is Role.ALWAYS))


def _overridden(scene: Scene) -> bool:
    return not scene.shares.keys().isdisjoint(scene.judge.override_places)


def _ladder(scene: Scene, rules: list[Shown]) -> Picture:
    """A rung for each rule: "yes" leads to its conclusion, and "no" down to the next."""
    picture = blank_picture(scene.caption(), nodesep="0.4", ranksep="0.12")
    decided = scene.outcome is not None and scene.outcome.fact is not None
    reached = scene.outcome is not None  # whether the record gets this far down
    for number, (rule, stops_here) in enumerate(rules):
        test, result = f"test{number}", f"result{number}"
        fires = stops_here and decided
        with picture.subgraph(graph_attr={"rank": "same", "label": ""}) as rung:
            rung.node(test, _test_label(scene, rule, reached), group="tests", **scene.border(reached))
            look = scene.palette.look(painted_value(rule)) | scene.border(fires)
            rung.node(result, _result_label(scene, rule), group="results", **look)
        picture.edge(test, result, "yes", **scene.stroke(fires))
        reached = reached and not stops_here
        picture.edge(test, f"test{number + 1}", "  no", weight="100", **scene.stroke(reached))
        if number:  # keeps the conclusions in one column
            picture.edge(f"result{number - 1}", result, style="invis", weight="100")
    default = scene.decision.default
    words = _result_label(scene, default) if default else label(cell(text("no decision", bold=True)))
    look = scene.palette.look(painted_value(default) if default else None) | scene.border(reached)
    picture.node(f"test{len(rules)}", words, group="tests", **look)
    return picture


def _fan(scene: Scene, rules: list[Shown]) -> Picture:
    """An arrow from each rule to the class that it concludes."""
    picture = blank_picture(scene.caption(), rankdir="LR", nodesep="0.25", ranksep="1.1")
    fact = scene.outcome.fact if scene.outcome else None
    class_ids: dict[Value | None, str] = {}
    for number, (rule, fires) in enumerate(rules):
        value = painted_value(rule)
        if value not in class_ids:
            class_ids[value] = f"class{len(class_ids)}"
            wins = fact is not None and (value == fact or (fires and isinstance(rule.conclusion, Computed)))
            heading = text(conclusion_text(rule, scene.decision), width=24, bold=True, size=13)
            look = scene.palette.look(value) | scene.border(wins)
            picture.node(class_ids[value], label(cell(heading, cellpadding=5)), **look)
        # The counts stand in the box: a tall label between two arrows could belong to either.
        picture.node(
            f"rule{number}", _test_label(scene, rule, fires, with_remarks=True), **scene.border(fires)
        )
        effect = edge_label(text(_effect(scene, rule), width=30, size=10))
        look = {"color": scene.palette.colour(value), "penwidth": "1.4"} | scene.stroke(fires)
        picture.edge(f"rule{number}", class_ids[value], effect, tailport="e", **look)
    if not rules:
        picture.node("none", "no rules")
    return picture


def _table(scene: Scene, rules: list[Shown], unconditional: list[Shown]) -> Picture:
    listed, notes = first_rules(rules)
    in_order = sorted(listed + unconditional, key=lambda shown: shown.rule.role is not Role.ALWAYS)
    return in_columns(scene.caption(*notes, legend=True), [[_table_row(scene, shown)] for shown in in_order])


def _table_row(scene: Scene, shown: Shown) -> str:
    rule, fires = shown
    marked = marking(shown)
    title = text(_title(rule), width=18, bold=fires, size=10, colour=INK if fires else MUTED)
    condition = text(filled_lines(_condition_lines(scene, rule)), width=CONDITION_WIDTH, bold=fires)
    effect = _effect(scene, rule) if scene.decision.traits.weighted else ""
    conclusion = text(f"{conclusion_text(rule, scene.decision)} {effect}".strip(), width=24, bold=True)
    return row(
        cell(title, align="left", **marked),
        cell(condition, align="left", **marked),
        cell(conclusion, bgcolor=scene.palette.fill(painted_value(rule))),
        cell(small_print(remarks(rule), width=44), align="left", **marked),
    )


def _title(rule: Rule) -> str:
    return f"OVERRIDE {rule.title}" if rule.role is Role.OVERRIDE else rule.title


def _condition_lines(scene: Scene, rule: Rule) -> list[str]:
    if rule.role is Role.DEFAULT:
        return ["no rule fires"]
    if rule.role is Role.ALWAYS:
        return ["always"]
    return scene.clauses(rule.condition)


def _effect(scene: Scene, rule: Rule) -> str:
    """What a rule that fires does for its class."""
    if rule.role in (Role.OVERRIDE, Role.DEFAULT):
        return "then"
    if scene.decision.traits.weighted:
        return signed(rule.vote)
    return "adds" if scene.decision.traits.votes_with_counts else "then"


def _test_label(scene: Scene, rule: Rule, with_facts: bool, with_remarks: bool = False) -> str:
    lines = [small_print(_title(rule)), text(_condition_lines(scene, rule), width=60)]
    if with_remarks and remarks(rule):
        lines.append(small_print(remarks(rule), width=60))
    if with_facts and (facts := scene.facts(test.name for test in tests(rule.condition))):
        lines.append(small_print(f"here {', '.join(facts)}", width=60))
    return label(*(cell(line, align="left") for line in lines))


def _result_label(scene: Scene, rule: Rule) -> str:
    lines = [small_print(rule.title)] if rule.role is Role.DEFAULT else []
    lines.append(text(conclusion_text(rule, scene.decision), width=28, bold=True))
    if remarks(rule):
        lines.append(small_print(remarks(rule), width=44))
    return label(*map(cell, lines))
