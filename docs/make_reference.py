"""Writes docs/reference.md from the docstrings. Run it after changing one."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import kb
from kb import estimators
from kb.analysis.diff.result import Effect, Flip
from kb.cases.result import Failure
from kb.estimators.base import Classifier, Regressor
from kb.evaluation.cutoff import CutOff
from kb.evaluation.events import Rate
from kb.evaluation.evidence import Bin, BinnedInput, Evidence
from kb.evaluation.gains import Band, Gains, Top
from kb.evaluation.groups import Group, GroupRate, Groups
from kb.evaluation.outcome_rates import OutcomeRates
from kb.methods import METHODS
from kb.monitoring.accuracy import RuleAccuracy
from kb.monitoring.stability import Shift
from kb.report.document import Page
from kb.report.page import report

PAGE = Path(__file__).with_name("reference.md")
OPENING = """\
# Python reference

<!-- Made from the docstrings by docs/make_reference.py. Edit those, and run it. -->

This page lists what you can call, and what you get back. For a first look, read the [guide](python.md).
The examples run in a clone of the project, after this line:

```python
import kb
```"""


def named(module, names):
    return {name: getattr(module, name) for name in names.split()}


def own_names(*things):
    return {thing.__name__: thing for thing in things}


SECTIONS = {
    "Opening and learning": named(kb, "read_table learn load load_model parse import_rules"),
    "Improving and testing": named(kb, "refit suggest diff make_cases test"),
    "Measuring": named(kb, "evaluate compare select drift"),
    "Serving and reporting": own_names(kb.service, report),
    "Rules and models": named(kb, "RuleBase ScoringModel"),
    "Results of deciding and explaining": (
        named(kb, "Outcome Answer Explanation ModelExplanation Steps Size Picture") | own_names(Page)
    ),
    "Results of checking and testing": own_names(
        *(kb.Report, kb.Finding, kb.Diff, kb.Change, Effect, Flip),
        *(kb.Cases, kb.Case, kb.TestResult, Failure, kb.Suggestions, kb.Suggestion),
    ),
    "Results of measuring": own_names(
        *(kb.Evaluation, kb.ClassScore, kb.RuleScore, Gains, Band, Top, CutOff, OutcomeRates, Rate),
        *(Evidence, BinnedInput, Bin, Groups, Group, GroupRate),
        *(kb.Comparison, kb.Standing, kb.Selection, kb.Drift, Shift, RuleAccuracy),
    ),
    "Errors": named(kb, "KbError RuleError DataError OptionError"),
    "Estimators": own_names(
        Classifier, Regressor, estimators.RuleFileClassifier, estimators.RuleFileRegressor
    ),
}
LEARNERS = [cls for name in estimators.__all__ if hasattr(cls := getattr(estimators, name), "method")]
# Members that other parts of the package use, and that users have no need of.
INTERNAL = {
    "RuleBase": "engine lenient_engine",
    "ScoringModel": (
        "prepare score reasons impossible by_class details probabilities scored read warn_of_rows"
    ),
    "Outcome": "made flag",
    "Diff": "headings paragraphs",
    "Failure": "why",
}
ENTRIES = {name: thing for entries in SECTIONS.values() for name, thing in entries.items()}


def members(title):
    """The methods and properties that a class of this package adds to those of the other entries."""
    cls, found = ENTRIES[title], {}
    for owner in cls.__mro__:
        if owner.__module__.startswith("kb.") and (owner is cls or owner not in ENTRIES.values()):
            found |= {name: member for name, member in vars(owner).items() if name not in found}
    return {
        name: member
        for name, member in found.items()
        if not name.startswith("_") and name not in INTERNAL.get(title, "").split()
        if inspect.isfunction(member) or isinstance(member, property | cached_property)
    }


def call(name, function, leave_out=()):
    """Its signature without types. Options whose default depends on the method become `**options`."""
    parameters = inspect.signature(function).parameters.values()
    options = [each for each in parameters if repr(each.default) == "<default>"]
    shown = [
        each.replace(annotation=each.empty)
        for each in parameters
        if each not in options and each.name not in ("self", "_", *leave_out)
    ]
    if options:
        shown.append(inspect.Parameter("options", inspect.Parameter.VAR_KEYWORD))
    return f"{name}{inspect.Signature(shown)}"


def linked(text):
    return re.sub(r"`(?:kb\.)?(\w+)`", link_to_entry, text)


def link_to_entry(found):
    is_entry = found[1] in ENTRIES and (found[0].startswith("`kb.") or inspect.isclass(ENTRIES[found[1]]))
    return f"[{found[0]}](#{anchor(heading(found[1]))})" if is_entry else found[0]


def heading(name):
    if inspect.isclass(ENTRIES[name]):
        return name
    return f"kb.{name}" if name in kb.__all__ else f"{ENTRIES[name].__module__}.{name}"


def anchor(title):
    return title.lower().replace(".", "").replace(" ", "-")


def bullets(lines):
    """From indented lines of `name: text` or `name (methods): text`, where a deeper line continues one."""
    entries = re.findall(r"^    ([\w, ]+?)( \(.*?\))?: (.*(?:\n {5,}.*)*)", lines, re.MULTILINE)
    return [bullet(name, text, methods) for name, methods, text in entries]


def bullet(name, text, methods=""):
    return f"- `{name}`{methods}: {linked(' '.join(text.split()))}"


def paragraphs(thing):
    for paragraph in inspect.cleandoc(thing.__doc__).split("\n\n"):
        if paragraph.startswith(">>>"):
            yield f"```python\n{paragraph}\n```"
        elif paragraph.startswith("Args:"):
            yield "\n".join(["Arguments:", "", *bullets(paragraph)])
        elif paragraph.startswith(("Attributes:", "    ")):
            yield "\n".join(bullets(paragraph))
        elif paragraph.startswith("Returns:"):
            first, *rest = paragraph.split()[1:]
            yield linked(" ".join(["Returns", first.lower(), *rest]))
        else:
            yield linked(paragraph)


def function_entry(level, name, function):
    yield f"{level} {name}"
    yield f"`{call(name.replace('RuleBase', 'base').replace('ScoringModel', 'model'), function)}`"
    yield from paragraphs(function)


def class_entry(title):
    """A member with an example has a heading of its own. The others join the list of attributes."""
    own = list(paragraphs(ENTRIES[title]))
    listed = own.pop().split("\n") if own[-1].startswith("- ") else []
    entries = []
    for name, member in members(title).items():
        if ">>>" in member.__doc__:
            entries += function_entry("####", f"{title}.{name}", member)
        elif not any(line.startswith(f"- `{name}`") for line in listed):
            listed.append(bullet(call(name, member) if inspect.isfunction(member) else name, member.__doc__))
    return [f"### {title}", *own, *(["It has:", "\n".join(listed)] if listed else []), *entries]


def learner_entries():
    yield "### One for each method"
    yield linked("Import them from `kb.estimators`. Their parameters are described under `kb.learn`.")
    shared = inspect.signature(Classifier).parameters
    for cls in sorted(LEARNERS, key=lambda cls: list(METHODS).index(cls.method)):
        summary = cls.__doc__.split("\n")[0]
        yield f"`{call(cls.__name__, cls, leave_out=shared)}`\\\n{summary} The method is `{cls.method}`."


def page():
    contents = (
        f"- **{title}:** " + ", ".join(f"[{name}](#{anchor(heading(name))})" for name in entries)
        for title, entries in SECTIONS.items()
    )
    parts = [OPENING, "\n".join(contents)]
    for title, entries in SECTIONS.items():
        parts.append(f"## {title}")
        for name, thing in entries.items():
            parts += (
                class_entry(name) if inspect.isclass(thing) else function_entry("###", heading(name), thing)
            )
    return "\n\n".join([*parts, *learner_entries()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
