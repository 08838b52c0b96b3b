"""docs/reference.md is current and whole. tests/test_docs.py runs its examples, which are the docstrings'."""

import inspect
import re

import pytest

import kb
from docs.make_reference import ENTRIES, LEARNERS, PAGE, members, page
from kb import estimators

CLASSES = [name for name, thing in ENTRIES.items() if inspect.isclass(thing)]
FUNCTIONS = [thing for thing in ENTRIES.values() if inspect.isfunction(thing)] + [
    member
    for title in ("RuleBase", "ScoringModel")
    for member in members(title).values()
    if inspect.isfunction(member) and len(inspect.signature(member).parameters) > 1
]


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run `python docs/make_reference.py`"


def test_it_has_every_public_name():
    assert {*kb.__all__, *estimators.__all__} <= {*ENTRIES, *(cls.__name__ for cls in LEARNERS)}


@pytest.mark.parametrize("title", CLASSES)
def test_a_class_and_its_members_have_docstrings(title):
    cls = ENTRIES[title]
    assert cls.__doc__ and not cls.__doc__.startswith(f"{cls.__name__}(")  # as a dataclass makes one up
    assert [name for name, member in members(title).items() if not member.__doc__] == []


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_a_function_has_an_example_and_describes_every_parameter(function):
    assert ">>> " in function.__doc__
    parameters = inspect.signature(function).parameters
    assert not any(each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL) for each in parameters.values())
    documented = set(re.findall(r"^ +(\w+)(?: \(.*?\))?: ", function.__doc__, re.MULTILINE))
    assert documented <= set(parameters)
    if referred := re.search(r"The other options .*`kb\.(\w+)`", function.__doc__):
        documented |= set(inspect.signature(getattr(kb, referred[1])).parameters)
    assert set(parameters) - {"self"} <= documented
