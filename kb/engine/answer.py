"""What `decide` returns: an outcome, and the values that the file gives out."""

from collections.abc import Callable
from typing import Any

from kb.engine.outcome import Listed, Outcome, Result
from kb.model import Domain, Value
from kb.model.number import LONG

Outputs = dict[str, Result | None]


class Answer(Outcome):
    """What a rule base's `decide` returns. It is an `Outcome` that also has the file's other results."""

    _outputs: Outputs | Callable[[], Outputs]

    @property
    def outputs(self) -> Outputs:
        """A dict with the value of each name after OUTPUT. Without that line, it has each decision."""
        outputs = self._outputs
        if callable(outputs):
            outputs = self._outputs = outputs()
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and other processes get the values, and not the engine behind them."""
        return Answer, tuple(self), {"_outputs": self.outputs}


def answer(outcome: Outcome, outputs: Callable[[], Outputs]) -> Answer:
    if type(outcome.value) is list:  # judges keep their outcomes, and the caller may change this
        outcome = outcome._replace(value=list(outcome.value))
    result = tuple.__new__(Answer, outcome)
    result._outputs = outputs
    return result


def let_result(fact: Value | None, domain: Domain) -> Result | None:
    """The value of a LET or a score, as Python gets it."""
    if type(fact) is float and -LONG < fact < LONG and domain.quantity:
        return fact
    if isinstance(fact, Listed):
        return list(fact.items)
    if isinstance(fact, str):
        return fact == "true" if domain.boolean else fact
    return None if fact is None else domain.scale.result(fact)
