"""Business knowledge models. Rules have no functions, so each call is written out as decisions of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kb.exchange.dmn.expressions import Known
from kb.exchange.markup import Node
from kb.model import KbError

Names = Mapping[str, Known]  # by what an expression calls each

_MOST_CALLS, _DEEPEST_CALL = 1_000, 8


@dataclass(frozen=True)
class Frame:
    """The names that an expression sees."""

    known: Names
    calling: tuple[str, ...] = ()  # the knowledge models that it is inside, outermost first
    passed: Mapping[str, str] = field(default_factory=dict)  # the input that a parameter stands for

    def input_path(self, path: str) -> str:
        """A knowledge model sees an input only through a parameter."""
        if not self.calling:
            return path
        parameter, dot, rest = path.partition(".")
        if parameter not in self.passed:
            raise KbError(f"{path!r} is not a parameter of {self.calling[-1]!r}")
        return self.passed[parameter] + dot + rest


class KnowledgeModels:
    def __init__(self, root: Node) -> None:
        self.by_name = {node.get("name", ""): node for node in root.children("businessKnowledgeModel")}
        self.calls = 0

    def function(self, name: str, caller: Frame) -> Node:
        """The parameters and body, for one more call."""
        if name not in self.by_name:
            raise KbError(f"{name!r} is not a business knowledge model in this file")
        function = self.by_name[name].required_child("encapsulatedLogic")
        if (kind := function.get("kind", "FEEL")) != "FEEL":
            raise KbError(f"{name!r} runs {kind} from outside this file")
        if name in caller.calling:
            raise KbError(f"{name!r} calls itself, which rules cannot do")
        self.calls += 1
        if self.calls > _MOST_CALLS or len(caller.calling) == _DEEPEST_CALL:
            raise KbError(f"at most {_MOST_CALLS:,} calls are written out, {_DEEPEST_CALL} deep")
        return function


def qualified(name: str, results: Names) -> dict[str, Known]:
    return {f"{name}.{own}" if own else name: known for own, known in results.items()}
