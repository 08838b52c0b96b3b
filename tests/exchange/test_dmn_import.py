import calendar
import itertools
import operator
from datetime import date, timedelta
from xml.etree import ElementTree

import pytest

import kb
from kb.model import KbError
from tests.exchange.dmn_files import decision, dmn, holding, invocation, knowledge, literal

NUMBERS = [-1, 0, 1, 1.5, 2, 3, None]
TCK = [4, 5, 6, 7, 10, *range(108, 120)]


@pytest.mark.parametrize(
    ("cell", "matched"),
    [
        ("-", NUMBERS),
        ("", NUMBERS),
        ("1", [1]),
        ("- 1, 3", [-1, 3]),
        ("<1,>=3", [-1, 0, 3]),
        ("[1..2]", [1, 1.5, 2]),
        ("]1..2[", [1.5]),
        ("(0..1.5], [3..4)", [1, 1.5, 3]),
        ("null", [None]),
        ("not(null)", NUMBERS[:-1]),
        ("!= null", NUMBERS[:-1]),
        ("not(1, 2)", [-1, 0, 1.5, 3, None]),
        ("not(1, 2, null)", [-1, 0, 1.5, 3]),
        ("!= 1", [-1, 0, 1.5, 2, 3, None]),
        ("not(!= 1)", [1]),
        ("not([0..2])", [-1, 3]),
        ("not(< 1, 3)", [1, 1.5, 2]),
        ("> 2, null", [3, None]),
    ],
)
def test_a_cell_matches_as_in_feel(imported, cell, matched):
    base = imported(dmn(decision("y", {"x": "number"}, [f"{cell}|true", "-|false"])))
    assert [x for x in NUMBERS if base.decide({"x": x}).value] == matched


def test_text_dates_and_typed_outputs(imported):
    rows = ['"a, \\"b\\" \\u00e9"|-|"1"|0.5', '-|[date("2020-01-01")..@"2020-02-01")|"2"|-3']
    base = imported(dmn(decision("y", {"client.name": "string", "day": "date"}, rows, outputs=["", ""])))
    assert [base.decide({"client.name": 'a, "b" é'}, name).value for name in ("out1", "out2")] == ["1", 0.5]
    assert [base.decide({"day": day}).value for day in ("2020-01-31", "2020-02-01")] == [-3, None]


def test_a_null_output_stops_the_search(imported):
    default = holding("defaultOutputEntry", '"c"')
    base = imported(dmn(decision("y", {"x": "number"}, ["> 2|null", '> 0|"a"'], outputs=[default])))
    assert [base.decide({"x": x}).value for x in (3, 1, 0, None)] == [None, "a", "c", "c"]


def test_priority_over_numbers(imported):
    listed = holding("outputValues", "10, 30, 20")
    base = imported(dmn(decision("y", {"x": "number"}, ["-|20", "> 0|30", "> 1|10"], "PRIORITY", [listed])))
    assert [base.decide({"x": x}).value for x in (0, 1, 2)] == [20, 30, 10]


def test_decisions_chain_and_one_can_be_chosen(imported):
    last = decision("action", {"risk.out2": "string"}, ['"high"|"stop"', '-|"go"'], needs=["risk"])
    risk = decision("risk", {"x": "number"}, ['> 1|1|"high"', '-|2|"low"'], outputs=["", ""])
    other = '<decision name="sum"><relation/></decision>'
    base = imported(dmn(last, risk, other), decision="action")
    assert [base.decide({"x": x}).value for x in (2, 0)] == ["stop", "go"]
    with pytest.raises(KbError, match=r"decision 'sum': only a table.* can become rules; --decision"):
        imported(dmn(last, risk, other))


def test_any_allows_rules_that_agree_to_overlap(imported):
    rows = ['>= 0|"a"', '<= 0|"a"']
    assert not imported(dmn(decision("y", {"x": "number"}, rows, "ANY"))).check().errors
    assert imported(dmn(decision("y", {"x": "number"}, rows, "UNIQUE"))).check().errors


@pytest.mark.parametrize(
    ("inputs", "row", "policy", "message"),
    [
        ({"x": "number"}, "1|x * 2", "COLLECT", "6: a list in rules holds constants"),
        ({"x": "number"}, "1|1", "PRIORITY", "5: PRIORITY needs the output values"),
        ({"x": "dayTimeDuration"}, "-|1", "FIRST", "4: input: 'x' has the type 'dayTimeDuration'"),
        ({"x": "string"}, "z|1", "FIRST", "6: inputEntry: rules compare two texts without regard to case"),
        ({"x": "string"}, "-|x", "FIRST", "6: outputEntry: 'x' is any text"),
        ({"x": "date"}, "-|x.day", "FIRST", "6: outputEntry: 'x.day' is a property"),
        (
            {"x": "date"},
            '-|x + duration("P1M")',
            "FIRST",
            "6: outputEntry: rules can only ask if a date plus",
        ),
        ({"x": "date"}, '< z + duration("PT1H")|1', "FIRST", '6: inputEntry: the duration "PT1H" cannot'),
        (
            {"x": "string"},
            '-|"Dear " + x',
            "FIRST",
            '6: outputEntry: "Dear " is text, which rules cannot join',
        ),
        ({"mean(a.b)": "number"}, "> 1|1", "FIRST", "6: inputEntry: mean.. takes 'a.b' as a list"),
        ({"x": "date"}, "-|x + 1", "FIRST", "6: outputEntry: 'x' is a date, and a number is needed"),
        ({"x": "number"}, "even(?)|1", "FIRST", "6: inputEntry: rules have nothing that gives what even"),
        ({"x": "number"}, "1|for i in x return i", "FIRST", "6: outputEntry: 'for i.* cannot be kept"),
        ({"x": "number"}, "1|" + "-" * 500 + "x", "FIRST", "6: outputEntry: .* nested over"),
        ({"x": "number"}, "1|(((x ** 8) ** 8) ** 8) ** 8", "FIRST", "6: outputEntry: .* too long"),
        ({"x": "number"}, '"1"|1', "FIRST", "6: 'x' is a number, and '1' is not"),
        ({"x": "string"}, '< "m"|1', "FIRST", "6: 'x' holds 'm', which is no number"),
        ({"x": "number"}, "0.10000000000000000001|1", "FIRST", "6: .*more digits"),
        ({"x": "number"}, "1|1|1", "FIRST", "6: rule: it has 1 . 2 entries"),
    ],
)
def test_what_cannot_be_kept_is_named_with_its_line(imported, inputs, row, policy, message):
    with pytest.raises(KbError, match=f"model.xml:{message}"):
        imported(dmn(decision("y", inputs, [row], policy)))


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("COLLECT", [[], [10], [10, 5, 10]]),
        ("RULE ORDER", [[], [10], [10, 5, 10]]),
        ('COLLECT" aggregation="SUM', [None, 10, 25]),
        ('COLLECT" aggregation="MIN', [None, 10, 5]),
        ('COLLECT" aggregation="MAX', [None, 10, 10]),
        ('COLLECT" aggregation="COUNT', [0, 1, 3]),
    ],
)
def test_a_table_collects(imported, policy, expected):
    base = imported(dmn(decision("y", {"x": "number"}, ["> 0|10", "> 1|5", "> 2|10"], policy)))
    assert [base.decide({"x": x}).value for x in (None, 1, 3)] == expected


def test_a_null_is_not_collected(imported):
    with pytest.raises(KbError, match=r"model\.xml:7: rules cannot collect a null"):
        imported(dmn(decision("y", {"x": "number"}, ["> 0|10", "> 1|null"], "COLLECT")))


def test_cells_and_outputs_calculate(imported):
    rows = ["> limit|-|x * 2", "not(1, limit)|? < x|if x > 0 then 1 else 2", "-|[0..limit]|-x"]
    base = imported(dmn(decision("y", {"x": "number", "x / z": "number"}, rows)))
    cases = {(6, 1): 12, (4, 2): 1, (-4, 0.5): 2, (5, 2): -5, (1, 0): None}
    assert {(x, z): base.decide({"x": x, "z": z, "limit": 5}).value for x, z in cases} == cases


def test_a_context_reads_tables_and_lists(imported):
    flags = decision("flags", {"Driver.Age": "number"}, ['< 21|"young"', '< 25|"new"'], "COLLECT")
    total = holding("literalExpression", "Driver.Points so far + count(flags)")
    verdict = holding(
        "literalExpression", 'if Total > 4 or list contains(flags, "young") then "no" else "yes"'
    )
    context = (
        '<decision name="Insure?"><informationRequirement><requiredDecision href="#flags"/>'
        f'</informationRequirement><context><contextEntry><variable name="Total"/>{total}</contextEntry>'
        f"<contextEntry>{verdict}</contextEntry></context></decision>"
    )
    base = imported(dmn(context, flags))
    assert base.file.outputs == ("flags", "Insure?")
    rows = [{"Driver.Age": age, "Driver.Points so far": 4} for age in (20, 24, 30)]
    assert [base.decide(row).value for row in rows] == ["no", "no", "yes"]


def test_an_input_that_only_arithmetic_reads_is_required(imported):
    base = imported(dmn(literal("y", "a * 12")))
    assert "OPTIONAL" not in base.text and base.decide({"a": 1.1}).value == 13.2


def test_times_come_in(imported):
    rows = ['> date and time("2026-01-01T09:30:00")|< time("05:00:00")|date("2026-02-01")']
    base = imported(dmn(decision("y", {"at": "date", "clock": "time"}, rows)))
    days = [
        base.decide({"at": at, "clock": "04:00"}).value for at in ("2026-01-01T09:30", "2026-01-01T09:31")
    ]
    assert [day and str(day) for day in days] == [None, "2026-02-01"]


def test_an_empty_input_expression_goes_by_its_label(imported):
    text = dmn(decision("y", {"": "string"}, ['"north"|1']))
    assert imported(text.replace("<input>", '<input label="zone">')).decide({"zone": "north"}).value == 1
    with pytest.raises(KbError, match="it is empty, and its input has no label"):
        imported(text)


def camunda(*decisions, variable="", root=""):
    text = dmn(*decisions).replace("<input>", f'<input c:inputVariable="{variable}">')
    spaces = 'xmlns:c="http://camunda.org/schema/1.0/dmn" xmlns:m="http://camunda.org/schema/modeler/1.0"'
    text = text.replace("urn:test", "http://camunda.org/schema/1.0/dmn")
    return text.replace("<definitions", f"<definitions {spaces} {root}")


@pytest.mark.parametrize(("variable", "alias"), [("", "cellInput"), ("it", "it")])
def test_camundas_input_variable_is_the_value_of_its_own_column(imported, variable, alias):
    table = decision("y", dict.fromkeys(["a", "b", "a + b"], "double"), [f"-|{alias} > 1|{alias} < 4|1"])
    base = imported(camunda(table, variable=variable))
    assert set(base.file.inputs) == {"a", "b"}
    assert [base.decide({"a": a, "b": b}).value for a, b in [(0, 2), (2, 0), (2, 2)]] == [1, None, None]


def test_only_in_camunda_may_a_cell_test_something_else(imported):
    table = decision("y", {"a": "number"}, ["b > 1|1", "-|2"])
    assert [imported(camunda(table)).decide({"a": 0, "b": b}).value for b in (1, 2)] == [2, 1]
    with pytest.raises(KbError, match="6: inputEntry: engines differ"):
        imported(dmn(table))


def test_camunda_7_sees_the_variables_of_all_that_a_decision_needs(imported):
    first = literal("Twice", "x * 2").replace('variable name="Twice"', 'variable name="doubled"')
    first = first.replace("<literalExpression", '<literalExpression expressionLanguage=""')
    second = decision("Size", {"doubled": "double"}, ["> 2|10", "-|20"], needs=["Twice"])
    base = imported(camunda(first, second, decision("y", {}, ["doubled + out1"], needs=["Size"])))
    assert [base.decide({"x": x}).value for x in (1, 2)] == [22, 14]


def test_camunda_8_knows_a_decision_by_its_id(imported):
    first = literal("twice", "x * 2").replace('name="twice"', 'name="Twice x"')
    last = decision("y", {}, ["twice + 1"], needs=["twice"])
    assert (
        imported(camunda(first, last, root='m:executionPlatform="Camunda Cloud"')).decide({"x": 2}).value == 5
    )


def test_a_part_of_each_item_in_a_list_is_refused(imported):
    declared = (
        '<itemDefinition name="tLines" isCollection="true"><itemComponent name="price">'
        "<typeRef>number</typeRef></itemComponent></itemDefinition>"
        '<inputData name="lines"><variable name="lines" typeRef="tLines"/></inputData>'
    )
    with pytest.raises(KbError, match="'price' is taken from each item of a list"):
        imported(dmn(declared, literal("y", "sum(lines.price)")))


def test_a_knowledge_model_is_written_out_for_each_call(imported):
    table = decision(
        "", {"who.age": "number"}, ['< limit|"minor"|0', '-|"adult"|who.age - limit'], outputs=["", ""]
    )
    base = imported(
        dmn(
            knowledge("status", {"who": "Any", "limit": "number"}, table),
            knowledge("spare", {"of": "Any"}, "of.out2"),
            invocation("home", "status", {"limit": "18", "who": "buyer"}),
            literal("abroad", "status(seller, legal + 1)"),
            decision("y", {}, ["spare(home) + spare(abroad)"], needs=["home", "abroad"]),
        )
    )
    assert base.decide({"buyer.age": 30, "seller.age": 20, "legal": 20}).outputs == {
        "home.out1": "adult",
        "home.out2": 12,
        "abroad.out1": "minor",
        "abroad.out2": 0,
        "y": 12,
    }


@pytest.mark.parametrize(
    ("body", "call", "message"),
    [
        ("f(n - 1)", "f(x)", "'f' calls itself"),
        ("n + x", "f(x)", "'x' is not a parameter of 'f'"),
        ("n", "f(x, x)", "'f' needs one argument for each"),
        ("1", 'f("a")', "'y.n' may hold what the type of 'n' does not allow"),
    ],
)
def test_a_call_that_cannot_be_written_out_is_refused(imported, body, call, message):
    with pytest.raises(KbError, match=message):
        imported(dmn(knowledge("f", {"n": "number"}, body), literal("y", call)))


def test_a_knowledge_model_in_another_language_is_refused(imported):
    model = knowledge("f", {}, "1").replace("<encapsulatedLogic", '<encapsulatedLogic kind="PMML"')
    with pytest.raises(KbError, match="'f' runs PMML from outside this file"):
        imported(dmn(model, invocation("y", "f", {})))


@pytest.mark.parametrize("months", [1, -1])
def test_a_date_plus_months_stops_at_the_end_of_a_short_month(imported, months):
    signs = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
    span = f'{"+" if months > 0 else "-"} duration("P1M")'
    rows = [f'{sign} start {span}|"{sign}"' for sign in signs]
    base = imported(dmn(decision("y", {"end": "feelDate"}, rows, "COLLECT")))
    for first, back in itertools.product(
        [date(2023, month, 1) for month in range(3 - (months > 0), 7)], range(5)
    ):
        start = first - timedelta(back)
        month = start.month + months
        total = date(2023, month, min(start.day, calendar.monthrange(2023, month)[1]))
        for end in (total + timedelta(days) for days in range(-2, 3)):
            expected = [sign for sign, holds in signs.items() if holds(end, total)]
            assert base.decide({"start": start, "end": end}).value == expected, (start, end)


def test_days_are_added_and_counted(imported):
    rows = ['> duration("P30D")|due + @"P14D"', '-|due - @"P1D"']
    base = imported(dmn(decision("y", {"paid - due": "dayTimeDuration"}, rows)))
    days = [base.decide({"due": "2024-01-31", "paid": paid}).value for paid in ("2024-03-01", "2024-03-02")]
    assert list(map(str, days)) == ["2024-01-30", "2024-02-14"]


def expected_results(result):
    """By decision. A list of structures is a list for each component."""
    is_list, found = result.find(".//{*}list") is not None, {}
    for each in result.findall(".//{*}component") or [result]:
        found.setdefault(each.get("name"), []).extend(value.text for value in each.findall(".//{*}value"))
    return found if is_list else {name: value for name, [value] in found.items()}


def like(value, text):
    if isinstance(value, list):
        return [like(*pair) for pair in zip(value, text, strict=True)]
    return text if isinstance(value, str) else float(text)


@pytest.mark.parametrize("number", TCK)
def test_the_tck_cases(shared, number):
    [model], [cases] = ((shared / "dmn/tck").glob(f"{number:04}*.{ending}") for ending in ("dmn", "xml"))
    base, found = kb.import_rules(model), ElementTree.parse(cases).findall("{*}testCase")
    assert found
    for case in found:
        record = {each.get("name"): each.findtext("{*}value") for each in case.findall("{*}inputNode")}
        for name, expected in expected_results(case.find("{*}resultNode")).items():
            value = base.decide(record, name).value
            assert value == like(value, expected)


# What Drools' own tests expect: the gap, and each overlap by its rules.
KITTEN = "Age < 12 OR (15 <= Age < 18 AND Kitten = Dog)"
DROOLS = {
    "GapsAndOverlaps1": (
        "input1 < 0 OR (0 <= input1 < 1 AND (input2 < 0 OR input2 > 2))"
        " OR (1 <= input1 < 2 AND (input2 < 0 OR 2 < input2 < 5 OR input2 > 6))"
        " OR (2 <= input1 <= 3 AND (input2 < 0 OR 4 < input2 < 5 OR input2 > 6))"
        " OR (3 < input1 <= 4 AND (input2 < 0 OR input2 > 4))"
        " OR (4 < input1 <= 5 AND (input2 < 1 OR input2 > 4))"
        " OR 5 < input1 < 6 OR (6 <= input1 <= 7 AND (input2 < 0 OR input2 > 3)) OR input1 > 7",
        {"r1 r3": "2 <= input1 <= 4 AND 1 <= input2 <= 2"},
    ),
    "GapsCube3": (
        "(input2 <= 1 AND input1 > 2) OR 1 < input2 < 2 OR (input2 >= 2 AND (input1 < 1 OR input3 < 1))",
        {},
    ),
    "GapsOverlapsBoolean": ("p1 = true AND p2 = true", {"r1 r2": "p1 = false AND p2 = false"}),
    "GapsXY": (
        "(input1 < 0 AND input2 > 0) OR (input1 = 0 AND input2 >= 0) OR (input1 > 0 AND input2 < 0)",
        {},
    ),
    "AgeKitten": (KITTEN, {}),
    "AgeKitten-domainOnTable": (KITTEN, {}),
    "Gaps0100-domainOnTable": ("input1 IN {0, 100}", {}),
    "NoGapsDomainOnTypeRef": (None, {}),
    # Drools skips text that has no list of values; here any other text is a gap.
    "simpleStringNoGap": ('"Relationship to primary" NOT IN {Self, "Step Child"}', {}),
    "OverlapHitPolicy": (None, {"r2 r3": '"Risk Score" = 30'}),
    "MaskBasic": (None, {"r1 r2": "Age >= 18"}),
    "MaskTest": (None, {"r1 r2": 'Age >= 18 AND Risk IN {L, M} AND "is Mitigated" = true'}),
    "MisleadingRules": (None, {"r2 r4": '"is Mitigated" = false AND Risk = M'}),
    "Subsumption": (
        None,
        {"r2 r3": 'age > 21 AND "is Risky" = false', "r2 r4": 'age > 21 AND "is Risky" = true'},
    ),
    "Contraction": (None, {}),
}


def points_in(base, regions):
    """Which points of a grid over the declared domains lie in one of the regions."""
    steps = [step / 2 for step in range(-2, 17)] + [11, 12, 15, 17, 18, 21, 22, 29, 30, 31, 99, 100]
    axes = {
        name: [x for x in steps if domain.low <= x <= domain.high]
        if domain.numeric
        else domain.values or ["Self", "Other"]
        for name, each in base.file.inputs.items()
        for domain in [each.domain]
    }
    inputs = "".join(line for line in base.text.splitlines(True) if line.startswith("INPUT"))
    probe = kb.parse(
        inputs + "".join(f"IF {region} THEN hit = true\n" for region in regions) + "DEFAULT hit = false"
    )
    return {
        row
        for row in itertools.product(*axes.values())
        if probe.decide(dict(zip(axes, row, strict=True))).value
    }


@pytest.mark.parametrize("name", DROOLS)
def test_check_finds_the_regions_that_drools_does(shared, name):
    base, (gap, overlaps) = kb.import_rules(shared / "dmn/drools" / f"{name}.dmn"), DROOLS[name]
    findings = base.check(everything=True).findings
    gaps = [finding.region for finding in findings if finding.code == "gap"]
    assert points_in(base, gaps) == points_in(base, [gap] if gap else [])
    found = {" ".join(sorted(f.rules)): f.region for f in findings if f.code in ("overlap", "conflict")}
    assert found.keys() == overlaps.keys()
    for rules, region in overlaps.items():
        assert points_in(base, [found[rules]]) == points_in(base, [region]) != set()
    if name.startswith("Mask"):
        assert [f.rules[0] for f in findings if f.code == "unreachable"] == ["r1"]
