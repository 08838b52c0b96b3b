"""The fields of one exported model: those that it is given, those that it derives, and its outputs."""

from collections.abc import Collection, Iterable, Mapping
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.arithmetic import Calculator
from kb.exchange.lowering.form import Lowered
from kb.exchange.lowering.formulas import Formula, Named
from kb.exchange.lowering.lets import let_formula
from kb.exchange.markup import element
from kb.exchange.plain import Plain
from kb.exchange.pmml.write.dates import DayNumber
from kb.exchange.pmml.write.expressions import apply, as_truth, expression, field_ref, predicate, truth
from kb.exchange.refusals import not_written, refusal
from kb.model import (
    TRUE,
    CalendarCall,
    Call,
    Condition,
    Count,
    Decision,
    Domain,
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
BOOLEAN = {"optype": "categorical", "dataType": "boolean"}
_LABEL_TYPES = {bool: "boolean", int: "integer", float: "double", str: "string"}


def input_type(kind: Kind) -> dict[str, str]:
    match kind:
        case Kind.NUMBER | Kind.INTEGER:
            return DOUBLE
        case Kind.DATE | Kind.DATETIME | Kind.TIME | Kind.TEXT | Kind.SET:
            return STRING
        case _:
            assert_never(kind)


def value_type(domain: Domain) -> dict[str, str]:
    """Of a LET."""
    return DOUBLE if domain.numeric else STRING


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
    """Notes each field that is used, so that the model can declare or derive it.

    A model in a chain is given the `earlier` results. It must always predict something, since JPMML stops
    at an output without a prediction. So its results are worked out from hidden outputs, or left missing.
    """

    def __init__(
        self, file: RuleFile, lowered: Lowered, plain: Plain, earlier: Collection[str] | None = None
    ) -> None:
        self.file = file
        self.plain = plain
        self.decision = decision = lowered.decision
        self.chained = earlier is not None
        self.results: dict[str, Mapping[str, str]] = {}  # with their types
        self.score_name = self._unused(f"score_{decision.name}")  # what a Scorecard predicts
        self._earlier = earlier or ()
        self._current = lowered.current
        self._calculator = Calculator(file.domains, lambda _, each: self.define(each), current=self._current)
        self._given = dict.fromkeys(name for name in decision.names if name in file.inputs)
        self._derived: list[Element] = []
        self._truths: list[Element] = []  # derived too, but not numbered among the steps
        self._outputs: list[Element] = []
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

    def expression(self, formula: Formula, *, guarded: bool = True) -> Element:
        """Without `guarded`, no name in it may be missing."""
        return expression(formula, self.field_of, self.derive if guarded else None)

    def where(self, plain: Condition) -> Element | None:
        return None if plain == TRUE else truth(plain, self.field_of)

    def derive(self, value: Element, name: str | None = None, data_type: Mapping[str, str] = DOUBLE) -> str:
        """Adds a derived field, and gives its name."""
        name = name or self._unused(f"{self.decision.name}_step_{len(self._derived) + 1}")
        self._derived.append(element("DerivedField", [value], None, name=name, **data_type))
        self._field_of[name] = name
        return name

    def define(self, formula: Formula) -> Named:
        return Named(self.derive(self.expression(formula)))

    def define_as(self, name: str, formula: Formula) -> None:
        """For a formula that others already refer to by a name that is no field's."""
        self._field_of[name] = self.define(formula).name

    def output(
        self, name: str, feature: str, data_type: Mapping[str, str], *value: Element, **attributes: str
    ) -> None:
        self._outputs.append(
            element("OutputField", value, None, name=name, feature=feature, **data_type, **attributes)
        )

    def hidden_output(
        self, name: str, feature: str, data_type: Mapping[str, str], *value: Element, **attributes: str
    ) -> str:
        """Gives its name."""
        name = self._unused(name)
        self.output(name, feature, data_type, *value, **attributes, isFinalResult="false")
        self._field_of[name] = name
        return name

    def give_result(
        self, name: str, data_type: Mapping[str, str], value: Element, where: Element | None
    ) -> None:
        """A result that is worked out, and is missing but `where` that holds."""
        self.results[name] = data_type
        value = value if where is None else apply("if", where, value)
        self.output(self._passed_on(name) if self.chained else name, "transformedValue", data_type, value)

    def read_result(
        self, name: str, feature: str, data_type: Mapping[str, str], where: Element | None, **attributes: str
    ) -> None:
        """A result that the model itself gives. Outside a chain it predicts only `where` that holds."""
        if self.chained:
            own = self.hidden_output(f"own_{name}", feature, data_type, **attributes)
            self.give_result(name, data_type, field_ref(own), where)
        else:
            self.results[name] = data_type
            self.output(name, feature, data_type, **attributes)

    def read_prediction(self, where: Element | None = None) -> None:
        self.read_result(
            f"predicted_{self.decision.name}", "predictedValue", target_type(self.decision), where
        )

    def earlier_result(self, name: str) -> str:
        """The field that holds a result of an earlier model in the chain."""
        self._given[self._passed_on(name)] = None
        return self._passed_on(name)

    def model(self, tag: str, body: Element, **attributes: str | None) -> Element:
        """To be called last, when all fields have been used."""
        decision, scores = self.decision, tag == "Scorecard"
        parts = [
            mining_schema(self._given, self.score_name if scores else decision.name, self.file.operands),
            element("Output", self._outputs),
        ]
        if derived := [*self._truths, *self._derived]:
            parts.append(element("LocalTransformations", derived))
        function = "regression" if decision.domain.numeric or scores else "classification"
        return element(
            tag, [*parts, body], None, modelName=decision.name, functionName=function, **attributes
        )

    def _passed_on(self, result: str) -> str:
        return self._unused(f"chained_{result}")

    def _unused(self, name: str) -> str:
        while name in self.file.domains:
            name += "_"
        return name

    def _first_use(self, name: str) -> str:
        match derived := self.file.derived.get(name):
            case None:
                self._given[name] = None
                return self._read_input(name)
            case Let():
                return self._let(derived)
            case Decision():
                return self.earlier_result(f"predicted_{name}")
            case NamedModel():
                raise AssertionError("models were refused")
            case _:
                assert_never(derived)

    def _read_input(self, name: str) -> str:
        match kind := self.file.domains[name].kind:
            case Kind.DATE:
                return DayNumber(name, self.derive, self._current).days().name
            case Kind.SET if self.file.domains[name].boolean:
                field = self._unused(f"{name}_as_truth")
                self._truths.append(element("DerivedField", [as_truth(name)], None, name=field, **STRING))
                return field
            case Kind.NUMBER | Kind.INTEGER | Kind.TEXT | Kind.SET:
                return name
            case Kind.DATETIME | Kind.TIME:
                raise AssertionError("times were refused")
            case _:
                assert_never(kind)

    def _let(self, let: Let) -> str:
        if let.name in self._earlier:  # a scorecard's points, or a probability
            return self.earlier_result(let.name)
        match definition := let.definition:
            case Pattern() | SameText() | Text() | Items():
                raise not_written(let, "a pattern, or text that is compared or named", "PMML")
            case Has() | Count() | Share() | Points() | Reasons():
                raise not_written(
                    let, "more of a decision than its value, but for a card of two classes", "PMML"
                )
        if any(map(_counts_months, expressions_in(definition))):
            raise not_written(let, "years or months", "PMML")
        for name in self.file.uses[let.name]:  # so that the calculator knows their numbers
            self.field_of(name)
        value = self.expression(let_formula(let, definition, self._calculator, self.plain))
        keeps_name = not let.hidden and let.name not in self.file.outputs  # or else an output has it
        return self.derive(value, let.name if keeps_name else None, value_type(let.domain))


def _counts_months(formula: Expression) -> bool:
    call = formula.meaning if isinstance(formula, CalendarCall) else formula
    return isinstance(call, Call) and (
        call.function is Function.CALENDAR or any(map(_counts_months, call.arguments))
    )
