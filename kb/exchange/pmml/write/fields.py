"""The fields of one exported model: those that it is given, those that it derives, and its outputs."""

from collections.abc import Collection, Iterable, Mapping
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.arithmetic import Calculator
from kb.exchange.lowering.formulas import Formula, Named
from kb.exchange.lowering.lets import let_formula
from kb.exchange.markup import element
from kb.exchange.plain import Plain
from kb.exchange.pmml.write.dates import DayNumber
from kb.exchange.pmml.write.expressions import expression, predicate
from kb.exchange.refusals import not_written, refusal
from kb.model import (
    CalendarCall,
    Call,
    Condition,
    Count,
    Decision,
    Expression,
    Function,
    Has,
    Items,
    Kind,
    Let,
    NamedModel,
    Pattern,
    Points,
    Reasons,
    RuleFile,
    SameText,
    Share,
    Text,
)
from kb.model.definition import expressions_in

DOUBLE = {"optype": "continuous", "dataType": "double"}
STRING = {"optype": "categorical", "dataType": "string"}
_LABEL_TYPES = {bool: "boolean", int: "integer", float: "double", str: "string"}


def input_type(kind: Kind) -> dict[str, str]:
    match kind:
        case Kind.NUMBER | Kind.INTEGER:
            return DOUBLE
        case Kind.DATE | Kind.DATETIME | Kind.TIME | Kind.TEXT | Kind.SET:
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

    def __init__(self, file: RuleFile, decision: Decision, plain: Plain) -> None:
        self.file = file
        self._plain = plain
        self._calculator = Calculator(file.domains, lambda _, formula: self.define(formula))
        self.decision = decision
        self._given = dict.fromkeys(name for name in decision.names if name in file.inputs)
        self._derived: list[Element] = []
        self._field_of: dict[str, str] = {}
        if decision.domain.kind is Kind.DATE:
            raise not_written(decision, "a decided DATE", "PMML")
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

    def derive(self, value: Element, name: str | None = None, data_type: Mapping[str, str] = DOUBLE) -> str:
        """Adds a derived field, and gives its name."""
        if name is None:
            name = f"{self.decision.name}_step_{len(self._derived) + 1}"
            while name in self.file.domains:
                name += "_"
        self._derived.append(element("DerivedField", [value], None, name=name, **data_type))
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
                return self._let(derived)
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
            case Kind.DATETIME | Kind.TIME:
                raise AssertionError("times were refused")
            case _:
                assert_never(kind)

    def _let(self, let: Let) -> str:
        match definition := let.definition:
            case Pattern() | SameText() | Text() | Items():
                raise not_written(let, "a pattern, or text that is compared or named", "PMML")
            case Has() | Count() | Share() | Points() | Reasons():
                raise not_written(let, "more of a decision than its value", "PMML")
        if any(map(_counts_months, expressions_in(definition))):
            raise not_written(let, "years or months", "PMML")
        for name in self.file.uses[let.name]:  # so that the calculator knows their numbers
            self.field_of(name)
        value = self.expression(let_formula(let, definition, self._calculator, self._plain))
        return self.derive(value, None if let.hidden else let.name, DOUBLE if let.domain.numeric else STRING)


def _counts_months(formula: Expression) -> bool:
    call = formula.meaning if isinstance(formula, CalendarCall) else formula
    return isinstance(call, Call) and (
        call.function is Function.CALENDAR or any(map(_counts_months, call.arguments))
    )
