"""The fields of one exported model: those that it is given, those that it derives, and its outputs."""

from collections.abc import Collection, Iterable
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.formulas import Formula, Named
from kb.exchange.markup import element
from kb.exchange.pmml.write.dates import DayNumber
from kb.exchange.pmml.write.expressions import apply, double, expression, field_ref, predicate
from kb.exchange.refusals import refusal
from kb.model import Call, Condition, Decision, Expression, Function, Kind, Let, NamedModel, RuleFile
from kb.model.number import LARGEST

DOUBLE = {"optype": "continuous", "dataType": "double"}
STRING = {"optype": "categorical", "dataType": "string"}
_LABEL_TYPES = {bool: "boolean", int: "integer", float: "double", str: "string"}


def input_type(kind: Kind) -> dict[str, str]:
    match kind:
        case Kind.NUMBER | Kind.INTEGER:
            return DOUBLE
        case Kind.DATE | Kind.TEXT | Kind.SET:
            return STRING
        case _:
            assert_never(kind)


def target_type(decision: Decision) -> dict[str, str]:
    if not decision.labels:
        return input_type(decision.domain.kind)
    return {"optype": "categorical", "dataType": _LABEL_TYPES[type(decision.labels[0])]}


def mining_schema(inputs: Iterable[str], target: str, checked: Collection[str] = ()) -> Element:
    """`asIs` lets a new category meet the rules as they are written. `checked` inputs must be valid."""
    fields = [
        element(
            "MiningField", name=name, invalidValueTreatment="returnInvalid" if name in checked else "asIs"
        )
        for name in inputs
    ]
    return element("MiningSchema", [*fields, element("MiningField", name=target, usageType="target")])


class Fields:
    """Notes each field that is used, so that the model can declare or derive it."""

    def __init__(self, file: RuleFile, decision: Decision) -> None:
        self.file = file
        self.decision = decision
        self._given = dict.fromkeys(name for name in decision.names if name in file.inputs)
        self._derived: list[Element] = []
        self._field_of: dict[str, str] = {}
        for prefix in ("predicted", "confidence", "rule"):
            if f"{prefix}_{decision.name}" in file.domains:
                raise refusal(decision, f"its output would hide '{prefix}_{decision.name}'; rename that")

    def field_of(self, name: str) -> str:
        """The field that holds a name's value as rules test it."""
        if name not in self._field_of:
            self._field_of[name] = self._first_use(name)
        return self._field_of[name]

    def predicate(self, plain: Condition) -> Element:
        return predicate(plain, self.field_of, self.file.inputs)

    def expression(self, formula: Formula) -> Element:
        return expression(formula, self.field_of)

    def derive(self, value: Element, name: str | None = None) -> str:
        """Adds a derived field, and gives its name."""
        if name is None:
            name = f"{self.decision.name}_step_{len(self._derived) + 1}"
            while name in self.file.domains:
                name += "_"
        self._derived.append(element("DerivedField", [value], None, name=name, **DOUBLE))
        self._field_of[name] = name
        return name

    def define(self, formula: Formula) -> Named:
        return Named(self.derive(self.expression(formula)))

    def define_as(self, name: str, formula: Formula) -> None:
        """For a formula that others already refer to by a name that is no field's."""
        self._field_of[name] = self.define(formula).name

    def output(self, prefix: str, feature: str, *parts: Element, **attributes: str) -> Element:
        name = f"{prefix}_{self.decision.name}"
        return element("OutputField", parts, None, name=name, feature=feature, **attributes)

    def model(self, tag: str, body: Element, outputs: Iterable[Element] = ()) -> Element:
        """To be called last, when all fields have been used."""
        decision = self.decision
        predicted = self.output("predicted", "predictedValue", **target_type(decision))
        parts = [
            mining_schema(self._given, decision.name, self.file.operands),
            element("Output", [predicted, *outputs]),
        ]
        if self._derived:
            parts.append(element("LocalTransformations", self._derived))
        function = "regression" if decision.domain.numeric else "classification"
        return element(tag, [*parts, body], modelName=decision.name, functionName=function)

    def _first_use(self, name: str) -> str:
        match derived := self.file.derived.get(name):
            case None:
                self._given[name] = None
                return self._read_input(name)
            case Let():
                return self.derive(self._arithmetic(derived.definition), name)
            case Decision():  # an output of an earlier model in the chain
                self._given[f"predicted_{name}"] = None
                return f"predicted_{name}"
            case NamedModel():
                raise AssertionError("models were refused")
            case _:
                assert_never(derived)

    def _read_input(self, name: str) -> str:
        match kind := self.file.domains[name].kind:
            case Kind.DATE:
                return DayNumber(name, self.derive).days().name
            case Kind.NUMBER | Kind.INTEGER | Kind.TEXT | Kind.SET:
                return name
            case _:
                assert_never(kind)

    def _arithmetic(self, formula: Expression) -> Element:
        """A step at a time, since an overflow or a division by zero must be missing from there on."""
        match formula:
            case str():
                return field_ref(self.field_of(formula))
            case int() | float():
                return double(formula)
            case Call(function, arguments):
                result = self.derive(_call(function, list(map(self._arithmetic, arguments))))
                is_finite = apply("lessOrEqual", apply("abs", field_ref(result)), double(LARGEST))
                return field_ref(self.derive(apply("if", is_finite, field_ref(result))))
            case _:
                assert_never(formula)


def _call(function: Function, arguments: list[Element]) -> Element:
    match function:
        case Function.ADD | Function.SUBTRACT | Function.MULTIPLY | Function.DIVIDE:  # PMML spells them alike
            return apply(function, *arguments, invalidValueTreatment="asMissing")
        case _:
            assert_never(function)
