"""The dependencies view: which inputs, LETs and models each decision rests on."""

from collections import Counter

from kb.language.printer import print_domain, print_expression
from kb.model import Decision, Derived, Kind, Let, NamedModel, OptionError, RuleFile, tests
from kb.model.spelling import listed, plural
from kb.views.picture import Picture, blank_picture
from kb.views.scene import Scene
from kb.views.style import MUTED, Caption, Palette, cell, label, text, tint

MAX_DERIVED, MAX_ARROWS = 300, 1_000
_SEPARATE_INPUTS = 40  # beyond this, inputs that feed the same things share a box


def draw_dependencies(scene: Scene, everything: bool) -> Picture:
    """With `everything`, the whole file; otherwise only what the scene's decision needs."""
    file = scene.engine.file
    wanted = {*file.inputs, *file.derived} if everything else file.needs(scene.name)
    derived = [each for each in file.derived.values() if each.name in wanted]
    groups = _input_groups(file, wanted)
    ids = {name: f"input{number}" for number, group in enumerate(groups) for name in group}
    ids |= {each.name: f"derived{number}" for number, each in enumerate(derived)}
    arrows = {(ids[used], ids[each.name]): (used, each) for each in derived for used in file.uses[each.name]}
    if len(derived) > MAX_DERIVED or len(arrows) > MAX_ARROWS:
        raise OptionError(
            f"{len(derived):,} derived values and {len(arrows):,} dependencies are too many for one picture "
            f"(at most {MAX_DERIVED} and {MAX_ARROWS:,}); choose a part with --decision"
        )
    notes = ("An arrow runs from each value to what reads it.",)
    effort = {"mclimit": "0.2", "nslimit": "2", "splines": "line"} if len(arrows) > 150 else {}
    caption = Caption(
        f"What {scene.name} rests on" if len(file.decisions) == 1 or not everything else "Dependencies",
        notes,
    )
    picture = blank_picture(caption.label(), rankdir="LR", nodesep="0.14", ranksep="0.5", **effort)
    for group in groups:
        used = any(group[0] in file.uses[each.name] for each in derived)
        style = "rounded,filled" if used else "rounded,dashed"
        picture.node(ids[group[0]], _input_label(scene, group, used), style=style)
    for each in derived:
        picture.node(ids[each.name], **_derived_look(scene, each))
    testing = {each.name: _rules_testing(each) for each in derived if isinstance(each, Decision)}
    alone = {group[0] for group in groups if len(group) == 1} | set(file.derived)
    for (tail, head), (used_name, reader) in arrows.items():
        count = testing.get(reader.name, Counter())[used_name] if used_name in alone and not effort else 0
        words = f"<{text(plural(count, 'rule'), size=9, colour=MUTED)}>" if count else None
        picture.edge(tail, head, words)
    return picture


def _input_groups(file: RuleFile, wanted: set[str]) -> list[list[str]]:
    readers: dict[str, list[str]] = {name: [] for name in file.inputs if name in wanted}
    if len(readers) <= _SEPARATE_INPUTS:
        return [[name] for name in readers]
    for reader, uses in file.uses.items():
        for name in uses:
            if name in readers and reader in wanted:
                readers[name].append(reader)
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, found in readers.items():
        groups.setdefault(tuple(found), []).append(name)
    return list(groups.values())


def _rules_testing(decision: Decision) -> Counter[str]:
    rules = decision.overrides + decision.rules
    return Counter(name for rule in rules for name in {test.name for test in tests(rule.condition)})


def _heading(scene: Scene, name: str) -> str:
    known = scene.trace is not None and name in scene.trace.facts
    return scene.fact(name) if known else name


def _input_label(scene: Scene, group: list[str], used: bool) -> str:
    if len(group) > 1:
        heading, detail = plural(len(group), "input"), ", ".join(_heading(scene, name) for name in group)
    else:
        domain = scene.domains[group[0]]
        long = domain.kind is Kind.SET and len(print_domain(domain)) > 40
        heading = _heading(scene, group[0])
        detail = plural(len(domain.values), "value") if long else print_domain(domain)
        detail += " OPTIONAL" * domain.optional
    details = [detail] if used else [detail, "not used"]
    return label(cell(text(heading, bold=True)), cell(text(details, 60, size=9, colour=MUTED)))


def _derived_look(scene: Scene, derived: Derived) -> dict[str, str]:
    heading = _heading(scene, derived.name)
    if isinstance(derived, Let | NamedModel):
        if isinstance(derived, Let):
            details, colour = [f"LET {print_expression(derived.expression)}"], "#009e73"
        else:
            scores = [name for name in derived.scores if scene.trace and name in scene.trace.facts]
            details, colour = [f"MODEL {derived.path}", *scene.facts(scores)], "#cc79a7"
        words = label(cell(text(heading, bold=True)), cell(text(details, 44, size=9, colour=MUTED)))
        return {"label": words, "style": "filled", "color": colour, "fillcolor": tint(colour, 0.1)}
    details = [f"{plural(derived.size.rules, 'rule')} BY {derived.policy}"]
    outcome = scene.trace.outcomes.get(derived.name) if scene.trace else None
    if outcome:
        heading = heading if outcome.fact is not None else f"{derived.name}: no decision"
        if outcome.rules:
            details.append(f"by {listed(outcome.rules, 8)}")
    palette = Palette(derived)
    lines = [cell(text(heading, bold=True, size=13)), cell(text(details, 44, size=9, colour=MUTED))]
    if not outcome and (legend := palette.legend()):
        lines.append(cell(legend))
    look = palette.painted(outcome.fact) if outcome else {"fillcolor": "white"}
    return {"label": label(*lines), "penwidth": "2", **look}
