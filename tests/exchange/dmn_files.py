"""Small DMN files for tests."""

import re
from itertools import product
from xml.sax.saxutils import escape


def holding(tag, text, attributes=""):
    return f"<{tag} {attributes}><text>{escape(text)}</text></{tag}>"


def decision(name, inputs, rows, policy="FIRST", outputs=("",), needs=()):
    """`inputs` maps expressions to types; a row is its cells joined by |; an output is its inner XML."""
    lines = [f'<decision id="{name}" name="{name}">']
    lines += [
        f'<informationRequirement><requiredDecision href="#{each}"/></informationRequirement>'
        for each in needs
    ]
    lines.append(f'<decisionTable hitPolicy="{policy}">')
    lines += [
        f"""<input>{holding("inputExpression", text, f'typeRef="{kind}"')}</input>"""
        for text, kind in inputs.items()
    ]
    lines += [f'<output name="out{number}">{inner}</output>' for number, inner in enumerate(outputs, 1)]
    for row in rows:
        cells = row.split("|")
        tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * (len(cells) - len(inputs))
        lines.append(f"<rule>{''.join(map(holding, tags, cells))}</rule>")
    return "\n".join([*lines, "</decisionTable></decision>"])


def dmn(*parts):
    start = (
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="test" namespace="urn:test">'
    )
    return "\n".join([start, *parts, "</definitions>"])


def literal(name, text, needs=""):
    return (
        f'<decision id="{name}" name="{name}"><variable name="{name}"/>{needs}'
        f"{holding('literalExpression', text)}</decision>"
    )


_INPUTS = {"a": "number", "unit price": "number", "c": "string", "ok": "boolean"}
EXPRESSION_ROWS = [
    dict(zip(_INPUTS, values, strict=True))
    for values in product([-1.5, 0.25, 2.5, 3, None], [3, 0.5, None], ["u", "w", None], [True, False, None])
]
# Drools stops at arithmetic on null, where the standard gives null, so these ask first.
_FILLED = "if a = null or unit price = null then null else "
EXPRESSIONS = [
    _FILLED + "(a + 1) * unit price - a ** 2 / 4",
    _FILLED + "decimal(a, 0) + decimal(a, 1) + round half up(a, 0) + modulo(a, unit price)",
    _FILLED + "max(a, 1) + min([a, unit price]) + mean(a, 2) + abs(-a) + floor(a) - ceiling(a)",
    _FILLED + '1 + (if c = "u" then a else unit price)',
    'if a > unit price then "more" else if a = unit price then "same" else "other"',
    'if not(a >= 1) or c != "u" and ok then 1 else 2',
    _FILLED + 'a between 0 and 2.5 or c in ("u", "v")',
    "not(ok and a in [0..3)) ",
    "(a < 1) = ok",
    "if a in (< 0, 0.25, >= 3) then 1 else 2",
    '(if ok then "p" else "q") = "p"',
    "less(a, unit price)",
    _FILLED + "less(less(a, 1), 2 * unit price) * less(unit price, a)",
    "band(a, c)",
    'if band(less(unit price, a), "u") = "high" then band(1, c) else "none"',
]


def with_expression(text, types=_INPUTS):
    names = dict(enumerate(types))
    inputs = [
        f'<inputData id="i{number}" name="{name}">'
        f'<variable name="{name}" typeRef="{types[name]}"/></inputData>'
        for number, name in names.items()
    ]
    needs = "".join(
        f'<informationRequirement><requiredInput href="#i{n}"/></informationRequirement>' for n in names
    )
    needs += "".join(
        f'<knowledgeRequirement><requiredKnowledge href="#{name}"/></knowledgeRequirement>'
        for name in _KNOWLEDGE
    )
    return dmn(literal("y", text, needs), *inputs, *_KNOWLEDGE.values())


def knowledge(name, parameters, body):
    """`parameters` maps names to types. `body` is FEEL, or a decision whose table to take."""
    table = re.search("<decisionTable.*</decisionTable>", body, re.DOTALL)
    formal = "".join(
        f'<formalParameter name="{each}" typeRef="{kind}"/>' for each, kind in parameters.items()
    )
    return (
        f'<businessKnowledgeModel id="{name}" name="{name}"><variable name="{name}"/>'
        f"<encapsulatedLogic>{formal}{table[0] if table else holding('literalExpression', body)}"
        "</encapsulatedLogic></businessKnowledgeModel>"
    )


def invocation(name, function, arguments):
    bindings = "".join(
        f'<binding><parameter name="{parameter}"/>{holding("literalExpression", text)}</binding>'
        for parameter, text in arguments.items()
    )
    callee = holding("literalExpression", function)
    return f'<decision id="{name}" name="{name}"><invocation>{callee}{bindings}</invocation></decision>'


# The parameters take the inputs' names, in another order.
_KNOWLEDGE = {
    "less": knowledge(
        "less",
        {"unit price": "number", "a": "number"},
        "if a = null or unit price = null then null else unit price - a",
    ),
    "band": knowledge(
        "band",
        {"c": "number", "a": "string"},
        decision(
            "", {"c": "number", "a": "string"}, ['> 1|"u"|"high"', '<= 1|not("w")|"low"', '-|-|"other"']
        ),
    ),
}
_DAYS = ["2023-08-28", "2023-08-29", "2023-08-31", "2023-09-01", "2023-02-28", "2024-02-29", "2024-02-28"]
_DAYS += ["2024-03-01", "2024-08-29", "2024-08-31", "2025-02-28", "2025-03-01"]
DATE_INPUTS = {"start": "date", "end": "date"}
DATE_ROWS = [{"start": start, "end": end} for start, end in product(_DAYS, repeat=2)]
DATE_EXPRESSIONS = [
    'end > start + duration("P6M")',
    'start + @"P1Y" <= end',
    'start < end - duration("P6M")',
    'end in (start - duration("P1Y6M")..start + duration("P2D")]',
    'end - start >= duration("P3D") or end = start - duration("P1D")',
    "(end - start).days + 1000 * years and months duration(start, end).years",
    "start.year * 1000 + end.month * 10 + end.weekday",
]
