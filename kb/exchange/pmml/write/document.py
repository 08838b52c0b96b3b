"""The whole document: one model for each decision, chained if there are several."""

from collections.abc import Mapping, Sequence
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.engine.record import Engine
from kb.exchange.constant_decisions import exported_steps
from kb.exchange.embedded import rule_text
from kb.exchange.lowering.form import FirstHit, Listing, Lowered, OnlyHit, Tally, Total, Tree
from kb.exchange.lowering.lower import lower
from kb.exchange.markup import document, element
from kb.exchange.plain import Plain
from kb.exchange.pmml.vocabulary import EXTENDER
from kb.exchange.pmml.write.fields import Fields, input_type, mining_schema, target_type
from kb.exchange.pmml.write.rule_sets import first_hit_model, weighted_sum_model
from kb.exchange.pmml.write.trees import flat_tree_model, tree_model
from kb.exchange.refusals import refuse_long_numbers
from kb.model import Decision, RuleFile
from kb.model.number import LONG


def to_pmml(file: RuleFile) -> str:
    """Raises KbError, with the line, for what PMML cannot keep."""
    return document(pmml_element(file))


def pmml_element(file: RuleFile) -> Element:
    steps = exported_steps(file, "PMML")
    refuse_long_numbers(steps, "PMML", {})
    engine = Engine(file)
    plain, inputs = Plain(engine.space), engine.plan(*file.outputs).inputs
    decisions = [step for step in steps if isinstance(step, Decision)]
    models = [_model(lower(file, decision, plain), Fields(file, decision, plain)) for decision in decisions]
    # An input lists no values: evaluators would take a new category for a blank, or refuse the row.
    dictionary = [_input_field(name, file) for name in inputs]
    dictionary += [
        _data_field(decision.name, target_type(decision), decision.classes) for decision in decisions
    ]
    header = [
        element("Extension", text=rule_text(file), extender=EXTENDER, name="rules"),
        element("Application", name=EXTENDER),
    ]
    parts = [
        element("Header", header),
        element("DataDictionary", dictionary, numberOfFields=len(dictionary)),
        models[0] if len(models) == 1 else _chain(inputs, decisions[-1].name, models, file),
    ]
    return element("PMML", parts, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")


def _model(lowered: Lowered, fields: Fields) -> Element:
    match selection := lowered.selection:
        case FirstHit() | OnlyHit():
            if lowered.decision.domain.numeric:
                return flat_tree_model(selection, lowered, fields)
            return first_hit_model(selection, lowered, fields)
        case Tally():
            return weighted_sum_model(selection, lowered, fields)
        case Tree():
            return tree_model(selection, lowered, fields)
        case Listing() | Total():
            raise AssertionError("policies that collect were refused")
        case _:
            assert_never(selection)


def _input_field(name: str, file: RuleFile) -> Element:
    """A LET's input is invalid where a double may have rounded it from a 64-bit whole number."""
    field = _data_field(name, input_type(file.domains[name].kind))
    if name in file.operands:
        field.extend(
            [
                element("Interval", closure="openOpen", rightMargin=-(2**64)),
                element("Interval", closure="openOpen", leftMargin=-int(LONG), rightMargin=int(LONG)),
                element("Interval", closure="openOpen", leftMargin=2**64),
            ]
        )
    return field


def _data_field(name: str, data_type: Mapping[str, str], values: Sequence[str] = ()) -> Element:
    listed = [element("Value", value=value) for value in values]
    return element("DataField", listed, None, name=name, **data_type)


def _chain(inputs: Sequence[str], target: str, models: Sequence[Element], file: RuleFile) -> Element:
    segments = [
        element("Segment", [element("True"), model], id=number) for number, model in enumerate(models, 1)
    ]
    segmentation = element(
        "Segmentation", segments, multipleModelMethod="modelChain", missingPredictionTreatment="continue"
    )
    function = models[-1].get("functionName")
    return element(
        "MiningModel", [mining_schema(inputs, target, file.operands), segmentation], functionName=function
    )
