"""Whether an export by an earlier version still says what its rule text does.

Today's export differs in its fields and in how its models are wrapped. The rules, their tests and the LETs
must be the same; the fields that only help to work out a date or a shared row cannot be compared.
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from xml.etree.ElementTree import Element

from kb.engine.record import Engine
from kb.exchange.lowering.lower import lower
from kb.exchange.markup import element
from kb.exchange.plain import Plain
from kb.exchange.pmml.read.fields import treats_fields
from kb.exchange.pmml.read.truths import without_truth_fields
from kb.exchange.pmml.write.document import decision_model
from kb.exchange.pmml.write.fields import Fields
from kb.exchange.pmml.write.trees import OWN_NODE
from kb.model import Call, Decision, Function, Kind, RuleFile
from kb.model.definition import Definition
from kb.model.spelling import read_number


def says_the_same(root: Element, file: RuleFile) -> bool:
    plain = Plain(Engine(file).space)
    lowered = (lower(file, step, plain, current=False) for step in file.order if isinstance(step, Decision))
    models = [decision_model(each, Fields(file, each, plain, earlier=()), cards=False) for each in lowered]
    lets = [
        (node, {step.get("name", "?"): step for step in holder if step.get("name") not in file.lets})
        for holder in root.iter("LocalTransformations")
        for node in holder
        if node.get("name") in file.lets
    ]
    return (
        list(_rules(root, file)) == list(_rules(without_truth_fields(element("Segmentation", models)), file))
        and all(_is_let(node, steps, file) for node, steps in lets)
        and not treats_fields(root.iter("MiningField"))
        and root.find(".//Targets") is None
    )


def _rules(model: Element, file: RuleFile) -> Iterator[object]:
    """The tests, conclusions and counts in all rule sets and trees, in order."""
    bodies = [
        *model.iter("RuleSet"),
        *(node for tree in model.iter("TreeModel") for node in tree.findall("Node")),
    ]
    order = {node: place for place, node in enumerate(model.iter())}
    for node in (node for body in sorted(bodies, key=order.__getitem__) for node in body.iter()):
        if node.tag in ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "Array"):
            name = node.get("field", "").removeprefix("chained_").removeprefix("predicted_")
            known = name if name in file.domains and file.domains[name].kind is not Kind.DATE else None
            yield node.attrib | {"field": known}, (node.text or "").strip()
        elif node.tag == "ScoreDistribution" and "probability" not in node.attrib:
            yield node.attrib
        elif node.tag == "SimpleRule" or (
            node.tag == "Node" and not node.get("id", OWN_NODE).startswith(OWN_NODE)
        ):
            yield node.get("score"), node.get("weight")


def _is_let(field: Element, steps: Mapping[str, Element], file: RuleFile) -> bool:
    expected = _tokens(file.lets[field.attrib["name"]].definition)
    try:
        return list(islice(_formula(field, steps), len(expected) + 1)) == expected
    except RecursionError:  # its steps go round in a circle
        return False


def _formula(node: Element, steps: Mapping[str, Element]) -> Iterator[object]:
    """Each operation was a field, and so was the test that its result is finite."""
    if (step := steps.get(node.get("field", ""))) is not None:
        node = step
    if node.tag == "DerivedField" or node.get("function") == "if":
        yield from (token for part in node[-1:] for token in _formula(part, steps))
    else:
        yield node.get("function") or node.get("field") or read_number((node.text or "").strip())
        yield from (token for part in node for token in _formula(part, steps))


def _tokens(definition: Definition) -> list[object]:
    if isinstance(definition, Call) and definition.function is Function.WITHIN:
        return _tokens(definition.arguments[0])
    if isinstance(definition, Call):
        return [definition.function, *(token for each in definition.arguments for token in _tokens(each))]
    return [definition]
