"""Small DMN files for tests."""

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
    '(if ok then "p" else "q") = "p"',
]


def with_expression(text):
    names = dict(enumerate(_INPUTS))
    inputs = [
        f'<inputData id="i{number}" name="{name}">'
        f'<variable name="{name}" typeRef="{_INPUTS[name]}"/></inputData>'
        for number, name in names.items()
    ]
    needs = "".join(
        f'<informationRequirement><requiredInput href="#i{n}"/></informationRequirement>' for n in names
    )
    return dmn(literal("y", text, needs), *inputs)
