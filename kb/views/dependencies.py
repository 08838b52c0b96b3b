"""The dependencies view: which inputs, constants, LETs and models each decision rests on."""

from collections import Counter
from collections.abc import Iterator
from typing import assert_never

from kb.language.printer import print_definition, print_domain
from kb.model import Decision, Derived, Formula, Input, Let, NamedModel, OptionError, RuleFile, tests
from kb.model.spelling import listed, plural
from kb.views.palette import Palette, tint
from kb.views.phrases import declared_names
from kb.views.picture import LINE, Look, Picture, blank_picture
from kb.views.scene import Scene
from kb.views.style import caption, cell, label, small_print, text

MAX_DERIVED, MAX_ARROWS = 300, 1_000
_SEPARATE_INPUTS = 40  # beyond this, inputs that feed the same things share a box
_MANY_ARROWS = 150  # beyond this, arrows go without labels, and Graphviz takes less care over them
_QUICK_LAYOUT = {"mclimit": "0.2", "nslimit": "2", "splines": "line"}
_LONGEST_SET = 40  # characters; of a longer set only the size is given
_MOST_RULES_NAMED = 8
_LET_COLOUR, _MODEL_COLOUR = "#56b4e9", "#cc79a7"

Reads = dict[str, list[str]]  # for each box of a derived value, the boxes from which an arrow leads to it


def draw_dependencies(scene: Scene, everything: bool) -> Picture:
    """With `everything`, the whole file; otherwise only what the scene's decision needs."""
    file = scene.engine.file
    reads = _reads(file, list(file.derived) if everything else [scene.name])
    derived = [value for value in file.derived.values() if value.name in reads]
    used_names = {name for names in reads.values() for name in names}
    groups = _input_groups([name for name in file.inputs if everything or name in used_names], reads)
    outputs = _outputs(file)
    ids = {name: f"input{number}" for number, group in enumerate(groups) for name in group}
    ids |= {value.name: f"derived{number}" for number, value in enumerate(derived)}
    # The inputs of a group share one arrow to each reader.
    arrows = {(ids[used], reader.name): used for reader in derived for used in reads[reader.name]}
    if len(derived) > MAX_DERIVED or len(arrows) > MAX_ARROWS:
        raise OptionError(
            f"{len(derived):,} derived values and {len(arrows):,} dependencies are too many for one picture "
            f"(at most {MAX_DERIVED} and {MAX_ARROWS:,}); choose a part with --decision"
        )
    crowded = len(arrows) > _MANY_ARROWS
    title = "Dependencies" if everything and len(file.decisions) > 1 else f"What {scene.name} rests on"
    key = " What the file gives out has a double border." if outputs else ""
    heading = caption(title, [f"An arrow runs from each value to what reads it.{key}"])
    effort = _QUICK_LAYOUT if crowded else {}
    picture = blank_picture(heading, rankdir="LR", nodesep="0.14", ranksep="0.5", **effort)
    for group in groups:
        is_used = group[0] in used_names or group[0] in outputs
        style = "rounded,filled" if is_used else "rounded,dashed"
        border = _border(any(name in outputs for name in group))
        picture.node(ids[group[0]], _input_label(scene, group, is_used), style=style, **border)
    for value in derived:
        picture.node(ids[value.name], **_derived_look(scene, value), **_border(value.name in outputs))
    rules_testing = Counter[tuple[str, str]]() if crowded else _rules_testing(derived)
    grouped = {name for group in groups if len(group) > 1 for name in group}
    for (tail, reader), used in arrows.items():
        count = 0 if used in grouped else rules_testing[reader, used]
        picture.edge(tail, ids[reader], f"<{small_print(plural(count, 'rule'))}>" if count else None)
    return picture


def _reads(file: RuleFile, goals: list[str]) -> Reads:
    """A formula in a rule has no box: what it reads goes straight to the statement that has it."""
    reads: Reads = {}
    waiting = [name for name in goals if not isinstance(name, Formula)]
    while waiting:
        if (name := waiting.pop()) in file.derived and name not in reads:
            reads[name] = list(dict.fromkeys(_read_by(file, name)))
            waiting += reads[name]
    return reads


def _read_by(file: RuleFile, name: str) -> Iterator[str]:
    for used in file.uses[name]:
        yield from _read_by(file, used) if isinstance(used, Formula) else [used]
    yield from sorted(file.constants_named_by(file.derived[name]))


def _outputs(file: RuleFile) -> set[str]:
    """The boxes that OUTPUT names; for `risk.points`, that of `risk`."""
    return set(declared_names(file.outputs)) if file.lists_outputs else set()


def _border(is_output: bool) -> Look:
    return {"peripheries": "2"} if is_output else {}


def _input_groups(inputs: list[str], reads: Reads) -> list[list[str]]:
    """The inputs in each box."""
    if len(inputs) <= _SEPARATE_INPUTS:
        return [[name] for name in inputs]
    readers: dict[str, list[str]] = {name: [] for name in inputs}
    for reader, names in reads.items():
        for name in names:
            if name in readers:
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
        for name in set(declared_names(test.name for test in tests(rule.condition)))
    )


def _heading(scene: Scene, name: str) -> str:
    return scene.fact(name) if scene.knows(name) else name


def _input_label(scene: Scene, group: list[str], is_used: bool) -> str:
    if len(group) > 1:
        heading = plural(len(group), "input")
        details = [", ".join(_heading(scene, name) for name in group)]
    else:
        [name] = group
        domain = scene.domains[name]
        heading, detail = _heading(scene, name), print_domain(domain)
        if domain.values and len(detail) > _LONGEST_SET:
            detail = plural(len(domain.values), "value")
        given = scene.engine.file.inputs[name]
        marks = {"OPTIONAL": domain.optional, "FIXED": given.fixed, "PROTECTED": given.protected}
        details = [" ".join([detail, *filter(marks.get, marks)]), *_origin(given)]
    if not is_used:
        details.append("not used")
    return label(cell(text(heading, bold=True)), cell(small_print(details, width=60)))


def _origin(statement: Input | Derived) -> list[str]:
    return [f"in {statement.source.file}"] if statement.source.file else []


def _derived_look(scene: Scene, derived: Derived) -> Look:
    heading = _heading(scene, derived.name)
    match derived:
        case Let():
            definition = print_definition(derived, scene.domains)
            if not scene.engine.file.uses[derived.name]:  # a constant or a list
                look = _square_box(derived.name, [definition, *_origin(derived)], LINE)
                return look | {"shape": "note"}
            return _square_box(heading, [f"LET {definition}", *_origin(derived)], _LET_COLOUR)
        case NamedModel():
            scores = scene.facts(filter(scene.knows, derived.scores))
            return _square_box(heading, [f"MODEL {derived.path}", *scores, *_origin(derived)], _MODEL_COLOUR)
        case Decision():
            return _decision_box(scene, derived, heading)
        case _:
            assert_never(derived)


def _square_box(heading: str, details: list[str], colour: str) -> Look:
    words = label(cell(text(heading, bold=True)), cell(small_print(details, width=44)))
    return {"label": words, "style": "filled", "color": colour, "fillcolor": tint(colour, 0.1)}


def _decision_box(scene: Scene, decision: Decision, heading: str) -> Look:
    outcome = scene.trace.outcomes.get(decision.name) if scene.trace else None
    details = [f"{plural(decision.size.rules, 'rule')} BY {decision.policy}", *_origin(decision)]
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
