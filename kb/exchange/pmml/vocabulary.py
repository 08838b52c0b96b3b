"""The words of PMML that both the writer and the reader use."""

from kb.model import Operator

EXTENDER = "rulewright"  # marks the Extension that holds the rule text


OPERATOR_WORDS: dict[Operator, str] = {
    "=": "equal",
    "!=": "notEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
}
