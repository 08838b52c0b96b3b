"""The whole document: the rule text that it embeds, or else its one model."""

from functools import partial
from xml.etree.ElementTree import Element

from kb.exchange.blanks import letting_blanks_through
from kb.exchange.building import rule_file
from kb.exchange.embedded import embedded_rules
from kb.exchange.markup import Node
from kb.exchange.pmml.read.earlier import says_the_same
from kb.exchange.pmml.read.fields import Fields, treats_fields
from kb.exchange.pmml.read.predicates import Predicates
from kb.exchange.pmml.read.rule_sets import guarded_rule_set, lone_segment, read_rule_set
from kb.exchange.pmml.read.scorecards import read_scorecard, require_filled
from kb.exchange.pmml.read.target import Target
from kb.exchange.pmml.read.trees import read_tree
from kb.exchange.pmml.read.truths import without_truth_fields
from kb.exchange.pmml.vocabulary import EXTENDER
from kb.exchange.pmml.write.document import pmml_element
from kb.model import RuleFile


def read_pmml(root: Node, criterion: str | None = None) -> RuleFile:
    """`criterion` chooses among the rule selection methods of a rule set."""
    extension = root.find(f"Header/Extension[@extender='{EXTENDER}']")
    application = root.find("Header/Application")
    revision = None if application is None else application.get("version")
    without_truth_fields(root)
    if criterion is None and (
        own := embedded_rules(root, extension, revision, _exported, partial(says_the_same, root))
    ):
        return own
    model = _only_model(root)
    segment = _card_segment(model)
    if segment is not None:
        model = segment.required_child("Scorecard")
    fields = Fields(root, model)
    predicates, target = Predicates(fields), Target(fields, model)
    if model.tag in ("RuleSetModel", "MiningModel"):
        decision = read_rule_set(model, predicates, target, criterion)
    elif criterion is not None:
        raise model.error("a criterion is for a RuleSetModel")
    elif model.tag == "Scorecard":
        if segment is not None:
            require_filled(segment, predicates)
        return read_scorecard(model, predicates, target)
    else:
        decision = read_tree(model, predicates, target)
    file = rule_file(fields.inputs, [*fields.lets.values(), decision], target.notes, fields.required)
    if len(file.decisions) > 1:  # the others are derived fields
        file = file.with_outputs([decision.name])
    return letting_blanks_through(file, fields.required)


def _exported(file: RuleFile, current: bool) -> Element:
    return without_truth_fields(pmml_element(file, current))


def _only_model(root: Node) -> Node:
    models = [node for node in root.children() if "functionName" in node.attrib]
    if len(models) != 1:
        raise root.error(f"it holds {len(models)} models, and one is needed")
    [model] = models
    is_guarded = guarded_rule_set(model) is not None or _card_segment(model) is not None
    if model.tag not in ("TreeModel", "RuleSetModel", "Scorecard") and not is_guarded:
        raise model.error("only a TreeModel, a RuleSetModel or a Scorecard can become rules")
    model.choice("isScorable", "true", "1")
    return model


def _card_segment(model: Node) -> Node | None:
    """The `lone_segment` of a Scorecard, if the model around it changes no field."""
    is_treated = treats_fields(model.findall("MiningSchema/MiningField"))
    changes_fields = is_treated or model.child("LocalTransformations", "Targets") is not None
    return None if changes_fields else lone_segment(model, "Scorecard")
