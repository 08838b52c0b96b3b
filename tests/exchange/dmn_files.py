"""Small DMN files for tests."""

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
    start = '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="test">'
    return "\n".join([start, *parts, "</definitions>"])
