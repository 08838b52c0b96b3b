"""Infers the inputs of a file that declares none, and their types, from how they are used."""

from enum import IntEnum

from kb.language.conditions import OPERATORS
from kb.language.declarations import check_case
from kb.language.formulas import ARITHMETIC, literal
from kb.language.grammar import Node
from kb.language.habits import clock_habit
from kb.language.outline import Entry
from kb.language.scanner import Sentence
from kb.language.scope import Scope
from kb.model import Domain, Kind
from kb.model.calendar import CalendarFunction
from kb.model.domain import BOOLEAN
from kb.model.spelling import is_code

Tree = Node | int
_CALENDAR = {each.value: each for each in CalendarFunction}


class _Weight(IntEnum):
    """How surely a use shows a type. Uses of the least weight that disagree make it text."""

    EQUALITY = 0
    DATE_FUNCTION = 1
    ORDER = 2
    TIME_FUNCTION = 3
    TIME_CONSTANT = 4


def _weight_of(sign: str) -> _Weight:
    return _Weight.EQUALITY if OPERATORS.get(sign) in ("=", "!=") else _Weight.ORDER


def infer_inputs(entries: list[Entry], scope: Scope) -> dict[str, Domain]:
    """Adds to the scope each name that is used and not defined, in order of first use."""
    uses = _Uses(entries, scope)
    for top in entries:
        uses.deciding = top.sentence.word(1) if top.kind == "decide" and top.tree[0] == "decide" else None
        if top.kind == "headless":
            uses.deciding = next(reversed(scope.decisions), None)
        for entry in top.walk():
            uses.statement(entry)
    inferred = uses.domains()
    scope.domains |= inferred
    for sentence, at in uses.operands:  # `a-b` in a formula is a slip for `a - b`, and no input
        name = sentence.word(at)
        if name in inferred and scope.is_subtraction(sentence.tokens[at]):
            del inferred[name], scope.domains[name]
    return inferred


class _Uses:
    def __init__(self, entries: list[Entry], scope: Scope) -> None:
        self.scope = scope
        self.deciding: str | None = None  # the decision whose rules are being read
        self.kinds: dict[str, list[tuple[Kind, _Weight]]] = {}
        self.operands: list[tuple[Sentence, int]] = []
        self._optional: set[str] = set()
        self._spellings: dict[str, str] = {}
        self._pairs: list[tuple[str, Sentence, int, _Weight]] = []  # a name, and a bare word beside it
        self._aliases: dict[str, tuple[Sentence, int]] = {}  # LETs that are one quoted word
        self._in_formulas: set[str] = set()
        self._settled: set[object] = set()  # tests against constants, which show nothing new when repeated
        self._lets = {e.sentence.word(1): e for e in entries if e.tree[0] == "let"}

    def statement(self, entry: Entry) -> None:
        sentence = entry.sentence
        match entry.tree:
            case ("let", name_at, _, int(at)) if sentence.quoted(at):
                self._aliases[sentence.word(name_at)] = sentence, at
            case ("let", _, _, int(at)):
                if sentence.word(at).lower() not in BOOLEAN.values:
                    self._formula(sentence, at)
            case ("let", _, _, tree):
                self._condition(sentence, tree)
            case ("expect", conclusion, when):
                self._condition(sentence, conclusion)
                self._condition(sentence, when)
            case ("trend", subject, _, input_at, when):
                self._formula(sentence, subject)
                self._note(sentence, input_at)
                self._condition(sentence, when)
            case ("if_rule" | "override_rule" | "if_block", _, condition, *_):
                self._condition(sentence, condition)
        decision = self.scope.decisions.get(self.deciding or "")
        if (
            decision
            and decision.domain.numeric
            and entry.kind.endswith("_rule")
            and entry.kind != "model_rule"
        ):
            self._formula(sentence, entry.tree[-1][3], decision.domain.kind)

    def _condition(self, sentence: Sentence, tree: Tree | None) -> None:
        match tree:
            case ("comparison", left, sign, right) if type(left) is type(right) is int:
                tokens = sentence.tokens
                key = self.deciding, tokens[left], tokens[sign], tokens[right]
                if key not in self._settled:
                    pairs = len(self._pairs)
                    self._compared(sentence, left, right, _weight_of(tokens[sign]))
                    if pairs == len(self._pairs):
                        self._settled.add(key)
            case int():
                self._note(sentence, tree, Kind.SET)
            case ("comparison", left, sign, right):
                self._compared(sentence, left, right, _weight_of(sentence.tokens[sign]))
            case ("range", low, _, middle, _, high):
                self._compared(sentence, middle, low, _Weight.ORDER)
                self._compared(sentence, middle, high, _Weight.ORDER)
            case ("membership", int(at), _, values):
                self._note(sentence, at)
                for kind in self._kinds_in(sentence, values):
                    self._note(sentence, at, kind)
            case ("missing", int(at), _):
                self._optional.add(sentence.word(at))
                self._note(sentence, at)
            case ("pattern", int(at), *_):
                self._note(sentence, at, Kind.TEXT)
            case ("conjunction" | "condition" | "negated", *parts):
                for part in parts:
                    self._condition(sentence, part)
            case ("missing" | "membership", subject, *_):
                self._condition(sentence, subject)
            case (kind, *_) if kind in ARITHMETIC:
                self._formula(sentence, tree)

    def _compared(self, sentence: Sentence, left: Tree, right: Tree, weight: _Weight) -> None:
        if isinstance(left, int) and literal(sentence.tokens[left]):
            left, right = right, left
        kinds = [] if isinstance(right, tuple) else self._kinds_in(sentence, right, bare=False)
        if not isinstance(left, int) or not isinstance(right, int):
            self._formula(sentence, left, kinds[0] if kinds else Kind.NUMBER)
            self._formula(sentence, right)
            return
        self._note(sentence, left)
        if kinds:
            is_time = kinds[0] in (Kind.DATETIME, Kind.TIME)
            self._note(sentence, left, kinds[0], _Weight.TIME_CONSTANT if is_time else weight)
        else:
            self._pairs.append((sentence.word(left), sentence, right, weight))
        if weight is _Weight.ORDER or kinds == [Kind.NUMBER]:
            self._in_formulas.add(sentence.word(left))

    def _kinds_in(self, sentence: Sentence, tree: Tree, bare: bool = True) -> list[Kind]:
        """The kinds of the constants that a word or list gives. Without `bare`, such a word may be a name."""
        if (
            isinstance(tree, int)
            and not sentence.quoted(tree)
            and (let := self._lets.get(sentence.word(tree)))
        ):
            sentence, tree = let.sentence, let.tree[3]
            if not isinstance(tree, int) and tree[0] != "constants":
                return [Kind.NUMBER] if tree[0] in ARITHMETIC else []
        kinds = []
        for at in [tree] if isinstance(tree, int) else tree[1:] if tree[0] == "constants" else []:
            token = sentence.tokens[at]
            constant = None if is_code(token) and ":" not in token else literal(token)
            if constant or bare or sentence.quoted(at) or token[0].isdigit():
                kinds.append(constant.domain.kind if constant else Kind.TEXT)
        return kinds

    def _formula(
        self, sentence: Sentence, tree: Tree, kind: Kind = Kind.NUMBER, weight: _Weight = _Weight.EQUALITY
    ) -> None:
        match tree:
            case int():
                self._in_formulas.add(sentence.word(tree))
                self.operands.append((sentence, tree))
                self._note(sentence, tree, kind, weight)
            case ("minus", _, operand):
                self._formula(sentence, operand)
            case ("arithmetic", left, _, right):
                self._formula(sentence, left, kind if kind is Kind.DATE else Kind.NUMBER, weight)
                self._formula(sentence, right)
            case ("call", name_at, *arguments):
                name = sentence.word(name_at).lower()
                if name in _CALENDAR:
                    kind = _CALENDAR[name].kinds[0]
                    weight = _Weight.DATE_FUNCTION if kind is Kind.DATE else _Weight.TIME_FUNCTION
                for argument in arguments:
                    if name == "coalesce" and isinstance(argument, int):
                        self._optional.add(sentence.word(argument))
                    if argument is not None:
                        self._formula(sentence, argument, kind, weight)

    def _note(
        self, sentence: Sentence, at: int, kind: Kind | None = None, weight: _Weight = _Weight.EQUALITY
    ) -> None:
        scope, name = self.scope, sentence.word(at)
        if name not in self.kinds:
            # A decision cannot test its own probability, so `y.a` under `y` is a column.
            is_own = name not in scope.domains and name.partition(".")[0] == self.deciding
            if (scope.knows(name) and not is_own) or name.partition(".")[0] in scope.broken_names:
                return
            if literal(sentence.tokens[at]) is not None:
                return
            with scope:
                check_case(sentence, at, self._spellings, "inputs")
        found = self.kinds.setdefault(name, [])
        if kind is not None:
            found.append((kind, weight))

    def domains(self) -> dict[str, Domain]:
        for let, (sentence, at) in self._aliases.items():
            if let in self._in_formulas:  # so the quotes hold a column's name, and not text
                self._note(sentence, at, Kind.NUMBER)
        # A bare word is a name if it is one elsewhere, or if it is compared by order with what has no text.
        for name, sentence, at, weight in self._pairs:
            is_clock = sentence.tokens[at].isupper() and clock_habit(sentence, at)
            if weight is _Weight.ORDER and self._kind(name) not in (Kind.TEXT, Kind.SET) and not is_clock:
                self._note(sentence, at)
        for name, sentence, at, weight in self._pairs:
            other = sentence.word(at)
            if other in self.kinds or self.scope.knows(other):
                shared = self._kind(name) or self._kind(other) or (Kind.NUMBER if weight else Kind.TEXT)
                for each in {name, other} & self.kinds.keys():
                    self.kinds[each].append((Kind.TEXT if shared is Kind.SET else shared, weight))
            elif name in self.kinds:
                is_truth = other in BOOLEAN.values and self._kind(name) is Kind.SET
                self.kinds[name].append((Kind.SET if is_truth else Kind.TEXT, weight))
        kinds = {name: self._kind(name) or Kind.TEXT for name in self.kinds}
        values = {Kind.SET: BOOLEAN.values}
        return {
            name: Domain(kind, values.get(kind, ()), optional=name in self._optional)
            for name, kind in kinds.items()
        }

    def _kind(self, name: str) -> Kind | None:
        if name in self.scope.domains:
            return self.scope.domains[name].kind
        found = self.kinds.get(name, [])
        sure = [(kind, weight) for kind, weight in found if weight and kind is not Kind.TEXT]
        if sure:
            return max(sure, key=lambda pair: pair[1])[0]
        kinds = {kind for kind, _ in found}
        return Kind.TEXT if len(kinds) > 1 else next(iter(kinds), None)
