"""The dependencies view: which inputs, LETs and models each decision rests on."""

from collections import Counter
from typing import assert_never

from kb.language.printer import print_domain, print_expression
from kb.model import Decision, Derived, Let, NamedModel, OptionError, RuleFile, tests
from kb.model.spelling import listed, plural
from kb.views.palette import Palette, tint
from kb.views.picture import Look, Picture, blank_picture
from kb.views.scene import Scene
from kb.views.style import Caption, cell, label, small_print, text

MAX_DERIVED, MAX_ARROWS = 300, 1_000
_SEPARATE_INPUTS = 40  # beyond this, inputs that feed the same things share a box
_MANY_ARROWS = 150  # beyond this, arrows go without labels, and Graphviz takes less care over them
_QUICK_LAYOUT = {"mclimit": "0.2", "nslimit": "2", "splines": "line"}
_LONGEST_SET = 40  # characters; of a longer set only the size is given
_MOST_RULES_NAMED = 8
_LET_COLOUR, _MODEL_COLOUR = "#009e73", "#cc79a7"


def draw_dependencies(scene: Scene, everything: bool) -> Picture:
    """With `everything`, the whole file; otherwise only what the scene's decision needs."""
    file = scene.engine.file
    wanted = {*file.inputs, *file.derived} if everything else file.needs(scene.name)
    derived = [value for value in file.derived.values() if value.name in wanted]
    groups = _input_groups(file, wanted)
    ids = {name: f"input{number}" for number, group in enumerate(groups) for name in group}
    ids |= {value.name: f"derived{number}" for number, value in enumerate(derived)}
    # The inputs of a group share one arrow to each reader.
    arrows = {(ids[used], reader.name): used for reader in derived for used in file.uses[reader.name]}
    if len(derived) > MAX_DERIVED or len(arrows) > MAX_ARROWS:
        raise OptionError(
            f"{len(derived):,} derived values and {len(arrows):,} dependencies are too many for one picture "
            f"(at most {MAX_DERIVED} and {MAX_ARROWS:,}); choose a part with --decision"
        )
    crowded = len(arrows) > _MANY_ARROWS
    title = "Dependencies" if everything and len(file.decisions) > 1 else f"What {scene.name} rests on"
    caption = Caption(title, ("An arrow runs from each value to what reads it.",))
    effort = _QUICK_LAYOUT if crowded else {}
    picture = blank_picture(caption.label(), rankdir="LR", nodesep="0.14", ranksep="0.5", **effort)
    for group in groups:
        is_used = any(group[0] in file.uses[reader.name] for reader in derived)
        style = "rounded,filled" if is_used else "rounded,dashed"
        picture.node(ids[group[0]], _input_label(scene, group, is_used), style=style)
    for value in derived:
        picture.node(ids[value.name], **_derived_look(scene, value))
    rules_testing = Counter[tuple[str, str]]() if crowded else _rules_testing(derived)
    grouped = {name for group in groups if len(group) > 1 for name in group}
    for (tail, reader), used in arrows.items():
        count = 0 if used in grouped else rules_testing[reader, used]
        picture.edge(tail, ids[reader], f"<{small_print(plural(count, 'rule'))}>" if count else None)
    return picture


def _input_groups(file: RuleFile, wanted: set[str]) -> list[list[str]]:
    """The inputs in each box."""
    readers: dict[str, list[str]] = {name: [] for name in file.inputs if name in wanted}
    if len(readers) <= _SEPARATE_INPUTS:
        return [[name] for name in readers]
    for reader, uses in file.uses.items():
        for name in uses:
            if name in readers and reader in wanted:
                readers[name].append(reader)
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, its_readers in readers.items():
        groups.setdefault(tuple(its_readers), []).append(name)
    return list(groups.values())


def _rules_testing(derived: list[Derived]) -> Counter[tuple[str, str]]:
    """For a decision and a name, how many of the decision's rules test that name."""
    return Counter(
        (decision.name, name)
        for decision in derived
        if isinstance(decision, Decision)
        for rule in decision.overrides + decision.rules
        for name in {test.name for test in tests(rule.condition)}
    )


def _heading(scene: Scene, name: str) -> str:
    return scene.fact(name) if scene.knows(name) else name


def _input_label(scene: Scene, group: list[str], is_used: bool) -> str:
    if len(group) > 1:
        heading = plural(len(group), "input")
        detail = ", ".join(_heading(scene, name) for name in group)
    else:
        [name] = group
        domain = scene.domains[name]
        heading, detail = _heading(scene, name), print_domain(domain)
        if domain.values and len(detail) > _LONGEST_SET:
            detail = plural(len(domain.values), "value")
        if domain.optional:
            detail += " OPTIONAL"
    details = [detail] if is_used else [detail, "not used"]
    return label(cell(text(heading, bold=True)), cell(small_print(details, width=60)))


def _derived_look(scene: Scene, derived: Derived) -> Look:
    heading = _heading(scene, derived.name)
    match derived:
        case Let():
            return _square_box(heading, [f"LET {print_expression(derived.definition)}"], _LET_COLOUR)
        case NamedModel():
            scores = scene.facts(filter(scene.knows, derived.scores))
            return _square_box(heading, [f"MODEL {derived.path}", *scores], _MODEL_COLOUR)
        case Decision():
            return _decision_box(scene, derived, heading)
        case _:
            assert_never(derived)


def _square_box(heading: str, details: list[str], colour: str) -> Look:
    words = label(cell(text(heading, bold=True)), cell(small_print(details, width=44)))
    return {"label": words, "style": "filled", "color": colour, "fillcolor": tint(colour, 0.1)}


def _decision_box(scene: Scene, decision: Decision, heading: str) -> Look:
    outcome = scene.trace.outcomes.get(decision.name) if scene.trace else None
    details = [f"{plural(decision.size.rules, 'rule')} BY {decision.policy}"]
    if outcome and outcome.fact is None:
        heading = f"{decision.name}: no decision"
    if outcome and outcome.rules:
        details.append(f"by {listed(outcome.rules, _MOST_RULES_NAMED)}")
    palette = Palette(decision)
    lines = [cell(text(heading, bold=True, size=13)), cell(small_print(details, width=44))]
    if not outcome and (legend := palette.legend()):
        lines.append(cell(legend))
    colours = palette.look(outcome.fact) if outcome else {"fillcolor": "white"}
    return {"label": label(*lines), "penwidth": "2", **colours}
