"""The whole document: one model, or a chain with a model for each decision and a last one for the results."""

from collections.abc import Mapping, Sequence
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.collector import collector_paused
from kb.engine.record import Engine
from kb.exchange.embedded import REVISION, rule_text
from kb.exchange.lowering.form import FirstHit, Listing, Lowered, OnlyHit, Tally, Total, Tree
from kb.exchange.lowering.lower import lower
from kb.exchange.markup import document, element
from kb.exchange.plain import Plain
from kb.exchange.pmml.vocabulary import EXTENDER
from kb.exchange.pmml.write.expressions import field_ref
from kb.exchange.pmml.write.fields import BOOLEAN, Fields, input_type, mining_schema, target_type, value_type
from kb.exchange.pmml.write.hits import always_decides
from kb.exchange.pmml.write.rule_sets import first_hit_model, weighted_sum_model
from kb.exchange.pmml.write.scorecards import is_card, scorecard_model
from kb.exchange.pmml.write.trees import flat_tree_model, tree_model
from kb.exchange.refusals import exported_steps, refuse_beyond_pmml, refuse_long_numbers
from kb.model import TRUE, Compare, Decision, KbError, Kind, Reasons, RuleFile
from kb.model.number import LONG


@collector_paused()
def to_pmml(file: RuleFile) -> str:
    """Raises KbError, with the line, for what PMML cannot keep."""
    return document(pmml_element(file))


def pmml_element(file: RuleFile, current: bool = True) -> Element:
    steps = exported_steps(file, "PMML")
    refuse_beyond_pmml(file)
    refuse_long_numbers(steps, "PMML", {})
    engine = Engine(file)
    plain, inputs = Plain(engine.space), engine.plan(*file.outputs).inputs
    lowered = [lower(file, step, plain, current=current) for step in steps if isinstance(step, Decision)]
    if not lowered:
        raise KbError("PMML predicts a decision, and the outputs have none; add one with --only")
    # An input lists no values: evaluators would take a new category for a blank, or refuse the row.
    dictionary = [_input_field(name, file) for name in inputs]
    for each in lowered:
        if is_card(each):
            dictionary.append(_data_field(Fields(file, each, plain).score_name, input_type(Kind.NUMBER)))
        dictionary.append(_data_field(each.decision.name, target_type(each.decision), each.decision.classes))
    header = [
        element("Extension", text=rule_text(file), extender=EXTENDER, name="rules"),
        element("Application", name=EXTENDER, version=REVISION),
    ]
    alone = _only_model(lowered, file, plain)
    parts = [
        element("Header", header),
        element("DataDictionary", dictionary, numberOfFields=len(dictionary)),
        _chain(lowered, inputs, file, plain) if alone is None else alone,
    ]
    return element("PMML", parts, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")


def _only_model(lowered: Sequence[Lowered], file: RuleFile, plain: Plain) -> Element | None:
    """The model of a lone decision, if it gives all the outputs by itself."""
    first, *others = lowered
    if others or (isinstance(first.selection, Tree) and first.selection.sharing is not None):
        return None
    fields = Fields(file, first, plain)
    model = decision_model(first, fields)
    return None if _further_outputs(file, fields.results) else model


def decision_model(lowered: Lowered, fields: Fields, *, cards: bool = True) -> Element:
    match selection := lowered.selection:
        case FirstHit() | OnlyHit():
            # A rule set must name a class for every row. A tree may end without one.
            if lowered.decision.classes and always_decides(selection, lowered):
                return first_hit_model(selection, lowered, fields)
            return flat_tree_model(selection, lowered, fields)
        case Tally():
            write = scorecard_model if cards and is_card(lowered) else weighted_sum_model
            return write(selection, lowered, fields)
        case Tree():
            return tree_model(selection, lowered, fields)
        case Listing() | Total():
            raise AssertionError("policies that collect were refused")
        case _:
            assert_never(selection)


def _further_outputs(file: RuleFile, results: Mapping[str, object]) -> list[str]:
    """The file's outputs that are not among the results of its decisions' models."""

    def first_result(name: str) -> str:
        definition = file.lets[name].definition
        return f"reason1_{definition.decision}" if isinstance(definition, Reasons) else name

    return [name for name in file.outputs if name in file.lets and first_result(name) not in results]


def _input_field(name: str, file: RuleFile) -> Element:
    """A LET's input is invalid where a double may have rounded it from a 64-bit whole number."""
    field = _data_field(name, input_type(file.domains[name].kind))
    if name in file.operands:
        field.extend(
            [
                element("Interval", closure="openOpen", rightMargin=-(2.0**64)),
                element("Interval", closure="openOpen", leftMargin=-float(LONG), rightMargin=float(LONG)),
                element("Interval", closure="openOpen", leftMargin=2.0**64),
            ]
        )
    return field


def _data_field(name: str, data_type: Mapping[str, str], values: Sequence[str] = ()) -> Element:
    listed = [element("Value", value=value) for value in values]
    return element("DataField", listed, None, name=name, **data_type)


def _chain(lowered: Sequence[Lowered], inputs: Sequence[str], file: RuleFile, plain: Plain) -> Element:
    results: dict[str, Mapping[str, str]] = {}
    models = []
    for each in lowered:
        fields = Fields(file, each, plain, earlier=results)
        models.append(decision_model(each, fields))
        results |= fields.results
    models.append(_results_model(Fields(file, lowered[-1], plain, earlier=results), results))
    segments = [
        element("Segment", [element("True"), model], id=number) for number, model in enumerate(models, 1)
    ]
    segmentation = element(
        "Segmentation", segments, multipleModelMethod="modelChain", missingPredictionTreatment="continue"
    )
    schema = mining_schema(inputs, lowered[-1].decision.name, file.operands)
    return element("MiningModel", [schema, segmentation], functionName=models[-1].get("functionName"))


def _results_model(fields: Fields, results: Mapping[str, Mapping[str, str]]) -> Element:
    """Evaluators return only what a chain's last model gives. This one predicts the last decision again."""
    file, goal = fields.file, fields.decision
    for name, data_type in results.items():
        fields.output(name, "transformedValue", data_type, field_ref(fields.earlier_result(name)))
    for name in _further_outputs(file, results):
        domain = file.domains[name]
        data_type = BOOLEAN if domain.boolean else value_type(domain)
        fields.output(name, "transformedValue", data_type, field_ref(fields.field_of(name)))
    if goal.domain.numeric:
        predictor = element("NumericPredictor", name=fields.field_of(goal.name), coefficient=1)
        return fields.model("RegressionModel", element("RegressionTable", [predictor], intercept=0))
    leaves = [
        element("Node", [fields.predicate(Compare(goal.name, "=", name))], score=name)
        for name in goal.classes
    ]
    return fields.model("TreeModel", element("Node", [fields.predicate(TRUE), *leaves]))
