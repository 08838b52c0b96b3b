"""Whatever a file holds, importing it gives rules or a KbError."""

import contextlib
import copy
import os
from pathlib import Path
from xml.etree.ElementTree import fromstring, tostring

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kb
from kb.exchange import limits
from kb.model import KbError
from tests.exchange.dmn_files import decision, dmn, holding, with_expression
from tests.exchange.pmml_files import CARD, PIPELINES, foreign_card
from tests.exchange.pmml_reference import (
    STRATEGIES,
    compound,
    one_rule,
    pmml,
    random_rule_set,
    random_tree,
    simple,
)

# KB_FUZZ=50000 searches longer, and somewhere new each time.
fuzz = settings(
    max_examples=int(os.environ.get("KB_FUZZ", "150")),
    derandomize="KB_FUZZ" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
DERIVED = """<DerivedField name="d" dataType="double"><Apply function="/"><FieldRef field="f"/>
<Constant>2</Constant></Apply></DerivedField>
<DerivedField name="f" dataType="double"><FieldRef field="x"/></DerivedField>"""
BOUNDED = '><Interval closure="openClosed" leftMargin="0" rightMargin="5"/><Value value="7"/></DataField>'
TYPES = """<itemDefinition name="t"><typeRef>number</typeRef>
<allowedValues><text>(0..9]</text></allowedValues></itemDefinition>
<itemDefinition name="s"><itemComponent name="p"><typeRef>t</typeRef></itemComponent></itemDefinition>
<inputData name="c"><variable typeRef="s"/></inputData>"""
LISTED = holding("outputValues", '"a", "b"') + holding("defaultOutputEntry", '"b"')
SEEDS = [
    *(random_tree(3, strategy) for strategy in STRATEGIES),
    *(random_rule_set(1, criterion) for criterion in ("firstHit", "weightedSum")),
    one_rule(compound("or", [simple("d", "equal", 1), simple("x", "equal", 2)]), derived=DERIVED),
    one_rule(
        simple("x", "equal", 2),
        x='invalidValueTreatment="asMissing" missingValueReplacement="1"',
        x_type="float",
    ).replace('"float"/>', f'"float"{BOUNDED}'),
    *(
        dmn(
            TYPES,
            decision(
                "u",
                {"c.p": "t", "d": "date"},
                ['< 2|-|"a"|1', '[1..3], null|@"2020-01-01"|"b"|null'],
                policy,
                [LISTED, ""],
            ),
            decision(
                "v",
                {"u.out1": "string", "b": "boolean"},
                ['not("a")|true|"a"', '-|-|"b"'],
                policy,
                [LISTED],
                ["u"],
            ),
        )
        for policy in ("FIRST", "PRIORITY", "ANY")
    ),
    foreign_card("pointsAbove"),
    kb.parse(CARD).to_pmml().replace('name="rules"', 'name="notes"').replace("450", "451", 1),
    PIPELINES["coded with defaults"],
    (Path(__file__).parent / "earlier/points.pmml").read_text(encoding="utf-8").partition("\n")[2],
    with_expression("if a > 1 then a * 2 else 0"),
    kb.parse("IF x > 1 THEN y = a").to_pmml(),
    kb.parse("IF x > 1 THEN y = a").to_dmn(),
]
ELEMENTS = [each for seed in SEEDS for each in fromstring(seed).iter()]
WORDS = sorted({word for each in ELEMENTS for word in (*each.attrib.values(), (each.text or "").strip())})
WORDS += [
    "",
    "-1",
    "0",
    "1e308",
    "1e-320",
    "1e39",
    "NaN",
    "2020-01-01",
    "date",
    "integer",
    "ordinal",
    "regression",
]
WORDS += ["boolean", "float", "DEFAULT", "y", "true", "null", "missing", "e\u0301"]
PIECES = [
    *'()[],"\\<>=-.e019 ',
    "..",
    "not(",
    "!=",
    "null",
    "true",
    "date(",
    '"2020-01-01"',
    "\\ud800",
    '"a"',
    "1e308",
]
texts = (
    st.sampled_from(WORDS) | st.lists(st.sampled_from(PIECES), max_size=7).map("".join) | st.text(max_size=4)
)
EDITS = [
    *["set attribute"] * 4,
    "drop attribute",
    *["set text"] * 3,
    "drop child",
    "add child",
    "add attribute",
]
edits = st.tuples(st.sampled_from(EDITS), st.integers(0, 9999), st.integers(0, 9999), texts)


def edited(seed, changes):
    """In a change, `one` picks the element, and `other` its attribute or child, or a donor."""
    root = fromstring(seed)
    for kind, one, other, text in changes:
        nodes = list(root.iter())
        node, donor = nodes[one % len(nodes)], ELEMENTS[other % len(ELEMENTS)]
        names = [*node.attrib, *donor.attrib] if kind == "add attribute" else list(node.attrib)
        if kind in ("set attribute", "add attribute") and names:
            node.set(names[other % len(names)], text)
        elif kind == "drop attribute" and names:
            del node.attrib[names[other % len(names)]]
        elif kind == "drop child" and len(node):
            del node[other % len(node)]
        elif kind == "add child":
            node.insert(0, copy.deepcopy(donor))
        else:
            node.text = text
    return tostring(root)


@pytest.mark.parametrize("number", range(len(SEEDS)))
def test_the_seeds_are_models_that_can_be_read(imported, number):
    assert imported(SEEDS[number]).decide({}) is not None


@fuzz
@given(st.sampled_from(range(len(SEEDS))), st.lists(edits, min_size=1, max_size=5))
def test_edited_models(imported, number, changes):
    with contextlib.suppress(KbError):
        base = imported(edited(SEEDS[number], changes))
        assert kb.parse(base.text).decide({}).value == base.decide({}).value


@fuzz
@given(st.sampled_from(range(len(SEEDS))), st.integers(0, 3000), st.integers(0, 9), st.binary(max_size=9))
def test_damaged_bytes(imported, number, at, length, patch):
    data = SEEDS[number].encode()
    with contextlib.suppress(KbError):
        assert imported(data[:at] + patch + data[at + length :]).file.decisions


@fuzz
@given(texts, texts, texts, st.sampled_from(["number", "string", "date", "boolean", "integer", ""]))
def test_any_cells(imported, cell, output, allowed, kind):
    text = dmn(decision("y", {"x": kind}, [f"{cell}|{output}"])).replace(
        "</input>", holding("inputValues", allowed) + "</input>"
    )
    with contextlib.suppress(KbError):
        assert imported(text).file.decisions
    with contextlib.suppress(KbError):
        assert imported(f"x\ty\n{cell}\t{output}\n{allowed}\ta\n", "tsv").file.decisions


def nested(word, depth):
    text = simple("x", "lessThan", 0)
    for level in range(depth):
        text = compound(word, [text, simple("z", "lessThan", level)])
    return text


def chain_of_nodes(depth):
    return pmml("TreeModel", '<Node score="a"><True/>' * depth + "</Node>" * depth)


def overlapping_children(count):
    tests = [compound("or", [simple("x", "equal", n), simple("z", "equal", n)]) for n in range(count)]
    return pmml(
        "TreeModel", "<Node><True/>" + "".join(f'<Node score="a">{test}</Node>' for test in tests) + "</Node>"
    )


CIRCLE = '<DerivedField name="d" dataType="double"><FieldRef field="d"/></DerivedField>'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]>\n<PMML>&e;</PMML>', "1: XML entities are not read"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "model.xml">]><PMML>&e;</PMML>', "XML entities are not read"),
        ('<?xml version="1.0" encoding="klingon"?><PMML/>', "not well-formed"),
        ("<a>" * 100_000, "nest at most 250 deep"),
        (chain_of_nodes(120), "a tree may be at most"),
        (one_rule(nested("and", 60)), "a predicate may be at most"),
        (one_rule(nested("xor", 40)), "a predicate may be at most"),
        (one_rule(simple("d", "equal", 1), derived=CIRCLE), "go round in a circle"),
        (
            dmn(
                '<itemDefinition name="t"><typeRef>t</typeRef></itemDefinition>',
                decision("y", {"x": "t"}, []),
            ),
            "'x'",
        ),
    ],
    ids=lambda each: each[:24],
)
def test_a_file_made_to_blow_up_is_refused(imported, text, message):
    with pytest.raises(KbError, match=message):
        imported(text)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_BYTES", "bytes"),
        ("MAX_ELEMENTS", "elements"),
        ("MAX_TESTS", "conditions"),
        ("MAX_CHILDREN", "children"),
    ],
)
def test_each_limit_holds(imported, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 150)
    with pytest.raises(KbError, match=f"150 {message}"):
        imported(overlapping_children(200))


_OPERANDS = [
    "a",
    "unit price",
    "c",
    "ok",
    "z",
    "y",
    "?",
    "1",
    "0",
    "-2.5",
    '"u"',
    "null",
    "true",
    '@"2020-01-01"',
]
_FORMS = [
    *(f"({{}} {sign} {{}})" for sign in "+ - * / ** = != < >= and or in".split()),
    *(f"{name}({{}})" for name in ["not", "abs", "count", "sum", "-", "floor"]),
    *(f"{name}({{}}, {{}})" for name in ["min", "decimal", "modulo", "list contains", ""]),
    *("[{}..{}]", "[{}, {}]", "(if {} then {} else {})", "({} between {} and {})"),
]
expressions = st.recursive(
    st.sampled_from(_OPERANDS),
    lambda inner: st.builds(str.format, st.sampled_from(_FORMS), inner, inner, inner),
    max_leaves=9,
)


@fuzz
@given(expressions, expressions, st.sampled_from(["literal", "FIRST", "UNIQUE", "COLLECT"]))
def test_any_expression(imported, first, second, policy):
    table = dmn(decision("w", {first: ""}, [f"{second}|{first}", "-|null"][: 1 + len(first) % 2], policy))
    with contextlib.suppress(KbError):
        imported(with_expression(first) if policy == "literal" else table).decide({})
