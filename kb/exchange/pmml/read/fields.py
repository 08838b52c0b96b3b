"""The fields of a PMML model as inputs and LETs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from kb.exchange.building import BOOLEANS
from kb.exchange.float32 import rounded
from kb.exchange.markup import Node
from kb.exchange.plain import either
from kb.exchange.pmml.read import codes
from kb.model import (
    TRUE,
    Call,
    Compare,
    Condition,
    Decision,
    Domain,
    Expression,
    Function,
    Kind,
    Let,
    Missing,
    Operator,
    Rule,
    Value,
    all_of,
    as_number,
    one_of,
    tests,
)
from kb.model.spelling import BLANKS, did_you_mean, fold, read_number, spell_label, spell_number
from kb.model.statements import LET_DOMAIN

DEEPEST = 48  # of predicates and of derived fields; a rule may nest 50 brackets
_FUNCTIONS = {"+": Function.ADD, "-": Function.SUBTRACT, "*": Function.MULTIPLY, "/": Function.DIVIDE}
# The data types that can be read. The first is PMML's default.
_KINDS = {
    "string": Kind.TEXT,
    "double": Kind.NUMBER,
    "float": Kind.NUMBER,
    "integer": Kind.INTEGER,
    "boolean": Kind.TEXT,
    "date": Kind.DATE,
}
_NUMBER_TYPES = ("double", "float", "integer")


@dataclass(frozen=True)
class Field:
    name: str  # in the rules
    data_type: str
    float32: bool = False  # its values are rounded to that
    valid: Condition = TRUE  # a value outside this counts as a blank
    replacement: Value | None = None  # for a blank


def category(node: Node, text: str, data_type: str) -> str:
    """One spelling for `1`, `1.0` and ` 1`, where the type makes them one value."""
    if data_type == "string":
        return spell_label(text)
    if data_type == "boolean":
        word = {"1": "true", "0": "false"}.get(text.strip(), fold(text))
        if word in BOOLEANS:
            return word
    elif (number := read_number(text.strip())) is not None:
        return spell_number(number)
    raise node.error(f"{text!r} is no {data_type}")


def listed_values(data_field: Node) -> tuple[str, ...]:
    data_type = data_field.get("dataType", "string")
    valid = [node for node in data_field.children("Value") if _is_valid(node)]
    values = tuple(dict.fromkeys(category(node, node.required("value"), data_type) for node in valid))
    return BOOLEANS if data_type == "boolean" and not values else values


def treats_fields(mining_fields: Iterable[Element]) -> bool:
    """Whether one says more than our exports do, as by replacing a blank."""
    return any(node.attrib.keys() - {"name", "usageType", "invalidValueTreatment"} for node in mining_fields)


def _is_valid(value: Node) -> bool:
    return value.get("property", "valid") == "valid"


def _by_name(holders: list[Node], tag: str) -> dict[str, Node]:
    return {node.required("name"): node for holder in holders for node in holder.children(tag)}


class Fields:
    """Reads a field when a predicate first uses it, so that an unused one cannot stop an import."""

    def __init__(self, root: Node, model: Node) -> None:
        self.data = _by_name([root.required_child("DataDictionary")], "DataField")
        self.mining = _by_name([model.required_child("MiningSchema")], "MiningField")
        transformations = root.children("TransformationDictionary") + model.children("LocalTransformations")
        self._derived = _by_name(transformations, "DerivedField")
        self.domains: dict[str, Domain] = {}
        self.lets: dict[str, Let | Decision] = {}  # the derived fields
        self.required: set[str] = set()  # the inputs without which the model scores no row
        self.invalid_as_is: set[str] = set()  # the inputs whose invalid values the model takes as they are
        self.sharing = False  # the rules are for BY TREE, which takes an undeclared value as unknown
        self._fields: dict[str, Field] = {}

    @property
    def inputs(self) -> dict[str, Domain]:
        names = map(spell_label, self.data)
        return {name: self.domains[name] for name in names if name in self.domains and name not in self.lets}

    def valid(self, name: str) -> Condition:
        return self._fields[name].valid if name in self._fields else TRUE

    def any_input(self) -> Iterator[str]:
        """Names for a rule that tests nothing; a field is read for it only if none has been."""
        yield from self.inputs
        for name, mining in self.mining.items():
            if mining.get("usageType", "active") == "active":
                yield self.field(mining, name).name

    def constant(self, node: Node, field: Field, text: str) -> Value:
        """A value that a field is compared with. A category that its set lacks is added to it."""
        domain = self.domains[field.name]
        if domain.numeric:
            number = domain.scale.read_constant(text.strip())
            if number is None:
                raise node.error(f"{field.name!r} is a {field.data_type}, and {text!r} is not")
            return rounded(number) if field.data_type == "float" else number
        value = category(node, text, field.data_type)
        if domain.values and value not in domain.values:
            if domain.ordered:
                raise node.error(f"{value!r} has no place in the order of {field.name!r}")
            self.domains[field.name] = replace(domain, values=(*domain.values, value))
        return value

    def field(self, user: Node, name: str, depth: int = 0) -> Field:
        """The field that the element `user` names."""
        if name not in self._fields:
            if name in self._derived:
                self._fields[name] = self._derive(self._derived[name], depth + 1)
            elif name in self.data:
                self._fields[name] = self._input(self.data[name], self.mining.get(name, self.data[name]))
            else:
                hint = did_you_mean(name, [*self.data, *self._derived])
                raise user.error(f"there is no field {name!r}{hint}")
        return self._fields[name]

    def _input(self, data: Node, mining: Node) -> Field:
        name, data_type = spell_label(data.required("name")), data.choice("dataType", *_KINDS)
        mining.choice("outliers", "asIs")
        treatment = mining.choice("invalidValueTreatment", "returnInvalid", "asIs", "asMissing")
        if treatment == "asIs":
            self.invalid_as_is.add(name)
        _refuse_special_values(data)
        values = () if data_type == "date" else listed_values(data)
        intervals = data.children("Interval") if data_type in _NUMBER_TYPES else []
        valid = [_interval(name, node) for node in intervals]
        optype = mining.get("optype") or data.get("optype")
        domain = Domain(_KINDS[data_type])
        if domain.numeric and not (optype == "categorical" and values):
            if len(valid) == 1:
                domain = _bounded(domain, valid[0])
            if values:
                valid.append(one_of(name, [as_number(read_number(value)) for value in values]))
        elif values:
            valid = [one_of(name, values)]
            is_open = self.sharing and treatment == "asIs"  # or BY TREE would share a row with a new value
            domain = Domain(Kind.TEXT) if is_open else Domain(Kind.SET, values, ordered=optype == "ordinal")
        self.domains[name] = replace(domain, optional=self.sharing)
        field = Field(name, data_type, float32=data_type == "float" and domain.numeric)
        if valid and treatment == "asMissing":
            field = replace(field, valid=either(valid))
        if (replacement := mining.get("missingValueReplacement")) is not None:
            field = replace(field, replacement=self.constant(mining, field, replacement))
        return field

    def _derive(self, node: Node, depth: int) -> Field:
        if depth > DEEPEST:
            raise node.error(f"derived fields go round in a circle, or over {DEEPEST} deep")
        source = node.child("FieldRef")
        if source is not None and source.get("mapMissingTo") is None:  # another name, perhaps another width
            field = self.field(source, source.required("field"), depth)
            data_type = node.get("dataType", field.data_type)
            if data_type == field.data_type:
                return field
            is_number = self.domains[field.name].numeric and field.data_type in _NUMBER_TYPES
            if is_number and data_type in ("float", "double"):
                return replace(field, data_type=data_type, float32=field.float32 or data_type == "float")
        name, [formula] = spell_label(node.required("name")), _operands(node, 1)
        if formula.tag in codes.TAGS:
            data_type = node.choice("dataType", *_NUMBER_TYPES)
            self.lets[name] = self._coded(name, formula, depth)
        else:
            data_type = node.choice("dataType", "double", "float")
            self.lets[name] = Let(name, self._expression(formula, depth))
        self.domains[name] = LET_DOMAIN
        return Field(name, data_type, float32=data_type == "float")

    def _coded(self, name: str, node: Node, depth: int) -> Decision:
        given = codes.read_codes(node)
        source = self.field(node, given.field, depth)
        if source.valid != TRUE or source.float32:
            raise node.error(
                f"codes cannot be kept for {source.name!r}, which is a float or has invalid values"
            )
        numbers = {self.constant(node, source, text): number for text, number in given.by_category.items()}
        if_blank = given.blank if source.replacement is None else numbers.get(source.replacement, given.other)
        cases: list[tuple[Condition, float | None]] = [
            *((Compare(source.name, "=", value), number) for value, number in numbers.items()),
            (Missing(source.name, negated=True), given.other),
            (Missing(source.name), if_blank),
        ]
        rules = tuple(Rule(when, number) for when, number in cases if number is not None)
        return Decision(name, Domain(Kind.NUMBER), rules)

    def _expression(self, node: Node, depth: int) -> Expression:
        fills_blanks = "mapMissingTo" in node.attrib or "defaultValue" in node.attrib
        if depth <= DEEPEST and not fills_blanks:
            if node.tag == "Constant" and (number := read_number(node.content)) is not None:
                return number
            if node.tag == "FieldRef":
                field = self.field(node, node.required("field"), depth)
                is_untreated_double = field == Field(field.name, "double")
                if is_untreated_double and self.domains[field.name].numeric:
                    return field.name
            if node.tag == "Apply" and (function := _FUNCTIONS.get(node.required("function"))):
                return Call(function, tuple(self._expression(part, depth + 1) for part in _operands(node, 2)))
        what = f"the function {node.get('function')!r}" if node.tag == "Apply" else "this"
        raise node.error(
            f"{what} cannot be kept: a derived field may only use + - * / on doubles, or code categories"
        )


def _refuse_special_values(data_field: Node) -> None:
    """A value may be declared missing or invalid only if rules read it as a blank anyway."""
    for node in data_field.children("Value"):
        if not _is_valid(node) and fold(node.required("value")) not in BLANKS:
            raise node.error(f"rules cannot take the value {node.get('value')!r} as {node.get('property')}")


def _operands(node: Node, count: int) -> list[Node]:
    operands = [child for child in node.children() if child.tag not in ("Extension", "Value")]
    if len(operands) != count:
        raise node.error(f"it needs {count} expressions, not {len(operands)}")
    return operands


def _interval(name: str, node: Node) -> Condition:
    closure = node.choice("closure", "closedClosed", "closedOpen", "openClosed", "openOpen")
    ends: dict[str, Operator] = {
        "leftMargin": ">=" if closure.startswith("closed") else ">",
        "rightMargin": "<=" if closure.endswith("Closed") else "<",
    }
    return all_of(Compare(name, op, node.number(end)) for end, op in ends.items() if end in node.attrib)


def _bounded(domain: Domain, interval: Condition) -> Domain:
    """With the interval's ends as its range, if it can have them."""
    bounds = [test for test in tests(interval) if isinstance(test, Compare)]
    low = next((as_number(bound.value) for bound in bounds if bound.is_lower_bound), -math.inf)
    high = next((as_number(bound.value) for bound in bounds if bound.is_upper_bound), math.inf)
    has_fraction = any(as_number(bound.value) % 1 for bound in bounds)
    fits = low <= high and not (domain.whole and has_fraction)
    return replace(domain, low=low, high=high) if fits else domain
