"""The decisions of a DMN file, of any version, as a rule file."""

import re
from dataclasses import replace
from functools import partial
from xml.etree.ElementTree import Element

from kb.analysis.diff.pair import Comparison, Contrast
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.exchange.blanks import letting_blanks_through
from kb.exchange.dmn.definitions import EMBEDDED, Definitions
from kb.exchange.dmn.feel import as_truth
from kb.exchange.dmn.to_rules import tables_to_rules
from kb.exchange.dmn.write import dmn_element
from kb.exchange.embedded import embedded_rules
from kb.exchange.markup import Node
from kb.model import Output, RuleFile

_AS_TRUTH = re.compile(re.escape(as_truth("NAME")).replace("NAME", r"(\w+)", 1).replace("NAME", r"\1"))
_NOT_TRUTH = re.compile(rf"\({_AS_TRUTH.pattern} = (true|false)\) != true")


def read_dmn(root: Node, decision: str | None = None) -> RuleFile:
    """With `decision`, only that one and those it needs."""
    _without_aids(root)
    revision, holder = root.get("exporterVersion"), root.find(EMBEDDED)
    if decision is None and (
        own := embedded_rules(root, holder, revision, _exported, partial(_decides_alike, root))
    ):
        return own
    return _from_the_model(root, decision)


def _exported(file: RuleFile, current: bool) -> Element:
    return _without_aids(dmn_element(file, current))


def _without_aids(root: Element) -> Element:
    """Takes out what only makes an engine do as rules do: `as_truth`, and an empty list as a default."""
    for output in root.iterfind(".//decisionTable[@hitPolicy='RULE ORDER']/output"):
        for default in output.findall("defaultOutputEntry[text='[]']"):
            output.remove(default)
    for column in root.iter("input"):
        allowed = column.find("inputValues")
        if allowed is not None and _AS_TRUTH.fullmatch(column.findtext("inputExpression/text", "")):
            column.remove(allowed)
    for node in root.iter("text"):
        if node.text and "list contains" in node.text:
            node.text = _AS_TRUTH.sub(r"\1", _NOT_TRUTH.sub(r"\1 != \2", node.text))
    return root


def _from_the_model(root: Node, decision: str | None) -> RuleFile:
    definitions = Definitions(root)
    file = tables_to_rules(definitions.tables(decision), null_is_value=True)
    if definitions.steps:
        results = tuple(name for name in file.decisions if name not in definitions.steps)
        file = replace(file, statements=(*file.statements, Output(results)))
    return letting_blanks_through(file)


def _decides_alike(root: Node, own: RuleFile) -> bool:
    """Whether it is proved that the model decides as the rules do, wherever no required input is blank."""
    read = _from_the_model(root, None)
    if read.decisions.keys() != own.decisions.keys() or read.lets or own.lets:
        return False
    comparison = Comparison(own, read, Work(WORK_LIMIT))
    needed = own.needs(*own.decisions)
    filled = [
        -comparison.solver.input(name).missing
        for name in own.blank_sources
        if name in own.inputs and name in needed
    ]
    return all(Contrast(comparison, name, name).find(*filled).possible is False for name in own.decisions)
