"""The words of PMML that both the writer and the reader use."""

from typing import assert_never

from kb.model import Operator

EXTENDER = "rulewright"  # marks the Extension that holds the rule text
PLAIN_FIELD = {"name", "usageType", "invalidValueTreatment"}  # all that an export says of a MiningField


def operator_word(op: Operator) -> str:
    match op:
        case "=":
            return "equal"
        case "!=":
            return "notEqual"
        case "<":
            return "lessThan"
        case "<=":
            return "lessOrEqual"
        case ">":
            return "greaterThan"
        case ">=":
            return "greaterOrEqual"
        case _:
            assert_never(op)
