"""Has the prover make cases: every rule that can decide, both sides of each test, and blanks.

A side of a test is sought where that test alone settles its rule, and the rule the decision, as in modified
condition/decision coverage. So moving a threshold by one step fails a case, if any case can tell.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.policies import FirstVerdict, TotalVerdict, Verdict, VoteVerdict
from kb.analysis.prover.solver import Solver
from kb.analysis.regions.examples import any_value, round_value
from kb.cases.sides import Side, sides_of
from kb.cases.suite import Case, Cases
from kb.engine.record import Engine, Facts
from kb.engine.reply import plain_values
from kb.engine.spans import domain_span
from kb.language.printer import print_name
from kb.model import (
    FALSE,
    TRUE,
    Condition,
    Decision,
    Domain,
    Holds,
    Role,
    Rule,
    Test,
    Value,
    is_number,
    map_tests,
    tests,
)
from kb.model.condition import conjuncts
from kb.progress import progress

_SHARE = 0.01  # of the work limit, for one case
_MOST_RIVALS = 60  # in a larger vote or total, it costs too much to ask that one rule tips it
_SOME_NUMBER = 100.0  # a zero would hide a wrong factor in a formula


class _Setting(NamedTuple):
    """What the cases of one rule have in common."""

    decision: Decision
    rule: Rule
    label: str
    facts: Facts  # of the case that the rule decides
    bears: tuple[Literal, ...]  # that the condition at hand has a say
    shows: Sequence[Literal]  # that the result tells whether the rule fired


def make_cases(engine: Engine, work_limit: int = WORK_LIMIT) -> Cases:
    return _Generator(engine, Work(work_limit)).cases()


class _Generator:
    def __init__(self, engine: Engine, work: Work) -> None:
        self.engine, self.file = engine, engine.file
        self.solver = Solver(engine, work=work)
        self.encoding, self.circuit = self.solver.encoding, self.solver.circuit
        self.inputs = engine.plan().inputs
        self.typical: Facts = {name: _typical(self.file.domains[name]) for name in self.inputs}
        self.purposes: dict[tuple[Value | None, ...], str] = {}  # by the facts of the inputs
        self.seen: set[Hashable] = set()
        self.unreachable: list[str] = []
        self.undecided: list[str] = []

    def cases(self) -> Cases:
        # The rules come first, so that their tests cannot use up the work that they need.
        with progress("Reaching rules", unit="rules") as advance:
            settings = [each for name in self.file.decisions for each in self._cover_rules(name, advance)]
        hosts: dict[str, Facts] = {}  # for each input, the case of the first rule that reads it
        with progress("Testing their edges", len(settings), "rules") as advance:
            for setting in settings:
                self._cover_tests(setting)
                read = self.file.needs(*(test.name for test in tests(setting.rule.condition)))
                hosts = dict.fromkeys(read, setting.facts) | hosts
                advance(1)
        for name in self.inputs:
            self._keep(f"{print_name(name)} is blank", hosts.get(name, self.typical) | {name: None})
        self._keep("every input is blank", dict.fromkeys(self.inputs))
        return Cases(self.file, tuple(self._with_results()), tuple(self.unreachable), tuple(self.undecided))

    def _with_results(self) -> Iterator[Case]:
        names = list(dict.fromkeys([*self.file.outputs, *self.file.decisions]))
        for values, purpose in self.purposes.items():
            facts = zip(self.inputs, values, strict=True)
            record = {name: self.file.domains[name].plain(fact) for name, fact in facts}
            trace = self.engine.trace(self.engine.read(record, self.inputs))
            yield Case(purpose, record, plain_values(self.file, trace, names))

    def _reached(self, verdict: Verdict) -> dict[int, Literal]:
        """By place, that nothing takes the row before a rule."""
        judge, decision = verdict.judge, verdict.decision
        reached = dict.fromkeys(judge.rule_places, verdict.passes_overrides)
        reached |= zip(
            judge.override_places, self.circuit.none_before(verdict.override_decides), strict=False
        )
        if decision.traits.ordered:
            free = self.circuit.none_before([verdict.fires[position] for position in decision.ranking])
            for position, literal in zip(decision.ranking, free, strict=False):
                reached[judge.rule_places[position]] = self.circuit.all([verdict.passes_overrides, literal])
        return reached

    def _cover_rules(self, name: str, advance: Callable[[float], object]) -> Iterator[_Setting]:
        """Makes a case that each rule decides, and one for a gap."""
        verdict = self.encoding.verdict(name)
        decision, reached = verdict.decision, self._reached(verdict)
        rests_on_model = not self.file.needs(name).isdisjoint(self.file.models)  # which no wish can steer
        for place, rule in enumerate(decision.written_out):
            advance(1)
            if rule.role is Role.ALWAYS:
                continue
            label, shows = f"{print_name(name)}, {rule.title}", []
            if not rests_on_model:
                shows = [-self.encoding.variable(name).missing, *self._shows(verdict, place, rule)]
            fires = self.encoding.true(rule.condition)  # a leaf also has a part in the rows that it shares
            facts = self._seek(Side(label, verdict.parts.get(place, NO)), self.typical, [fires], shows)
            if facts is not None:
                yield _Setting(decision, rule, label, facts, (reached.get(place, YES),), shows)
            elif label not in self.undecided:
                self.unreachable.append(label)
        if decision.default is None and not decision.traits.collects:
            self._seek(Side(f"{print_name(name)}: no rule fires", verdict.to_default), self.typical)

    def _cover_tests(self, setting: _Setting) -> None:
        decision, parts = setting.decision, conjuncts(setting.rule.condition)
        is_tree = decision.nested or decision.traits.shares_rows  # its leaves' paths start alike
        for at, part in enumerate(parts):
            scope = (decision.name, parts[:at]) if is_tree else setting.label
            for test in tests(part):
                self._cover_test(test, setting.rule.condition, scope, setting)

    def _shows(self, verdict: Verdict, place: int, rule: Rule) -> list[Literal]:
        """That the decision would be another if the rule did not fire, or if it did."""
        if isinstance(verdict, VoteVerdict | TotalVerdict) and len(verdict.fires) > _MOST_RIVALS:
            return []
        if isinstance(verdict, TotalVerdict):
            others = zip(verdict.judge.rule_places, verdict.fires, strict=True)
            return [-fires for at, fires in others if at != place]
        if not verdict.enumerated:
            return []
        matters = YES
        if isinstance(verdict, FirstVerdict | VoteVerdict) and place in verdict.judge.rule_places:
            matters = self.circuit.all(verdict.matters(verdict.judge.rule_places.index(place)))
        elif rule.role is Role.OVERRIDE:
            by_rules = verdict.by_rules().get(rule.conclusion, NO)
            by_default = self.circuit.all([-verdict.covered, verdict.by_default.get(rule.conclusion, NO)])
            matters = -self.circuit.any([by_rules, by_default])
        fires = self.encoding.true(rule.condition)
        return [self.circuit.choose(fires, matters, -verdict.values.get(rule.conclusion, NO))]

    def _cover_test(self, test: Test, condition: Condition, scope: Hashable, setting: _Setting) -> None:
        if_true, if_false = (self._with(condition, test, outcome) for outcome in (TRUE, FALSE))
        bears = (self.circuit.differ(if_true, if_false), *setting.bears)
        for side in sides_of(test, self.encoding):
            if (scope, side.holds) not in self.seen:
                self.seen.add((scope, side.holds))
                labelled = side._replace(words=f"{setting.label}: {side.words}")
                self._seek(labelled, {**setting.facts, **side.near}, bears, setting.shows)
        let = self.file.lets.get(test.name)
        if let is not None and isinstance(let.definition, Holds) and let.name not in self.seen:
            self.seen.add(let.name)
            for inner in tests(let.definition.condition):
                self._cover_test(inner, let.definition.condition, let.name, setting._replace(bears=bears))

    def _with(self, condition: Condition, test: Test, outcome: Condition) -> Literal:
        return self.encoding.true(map_tests(condition, lambda each: outcome if each == test else each))

    def _seek(
        self, side: Side, near: Facts, bears: Sequence[Literal] = (), shows: Sequence[Literal] = ()
    ) -> Facts | None:
        """Keeps a case on a side, near these facts. It gives up wishes, the last first, until it has one."""
        solver, retries = self.solver, [self._scaled(near, side.factor)] * (side.factor != 1)
        wishes = [each for each in dict.fromkeys([*bears, *side.closer, *shows]) if each not in (YES, NO)]
        facts = near
        while True:
            alike = [pin for name, each in solver.pool.inputs.items() for pin in each.pinned(facts.get(name))]
            prefer = [each for each in (*solver.no_blanks(), *alike) if each != NO]
            answer = solver.find(
                side.holds, *wishes, prefer=prefer, near=facts, accept=side.accept, share=_SHARE
            )
            if answer.example is not None:
                found = {name: answer.example.trace.facts[name] for name in self.inputs}
                self._keep(side.words, found)
                return found
            if answer.possible is False:
                core = self.circuit.core()
                if not (in_the_way := [each for each in wishes if each in core]):
                    return None
                wishes.remove(in_the_way[-1])
            elif retries:
                facts = retries.pop()
            elif wishes and not solver.work.exhausted:  # often no decimal number lies exactly on the edge
                facts = near
                wishes.remove([*wishes, *(each for each in side.closer if each in wishes)][-1])
            else:
                self.undecided.append(side.words)
                return None

    def _scaled(self, facts: Facts, factor: float) -> Facts:
        return {
            name: float(f"{fact * abs(factor):.12g}")
            if name in self.file.operands and is_number(fact)
            else fact
            for name, fact in facts.items()
        }

    def _keep(self, purpose: str, facts: Facts) -> None:
        self.purposes.setdefault(tuple(facts[name] for name in self.inputs), purpose)


def _typical(domain: Domain) -> Value:
    if not domain.quantity:
        return any_value(domain)
    low, high = span = domain_span(domain)
    middle = _SOME_NUMBER if low < _SOME_NUMBER < high else float(f"{low / 2 + high / 2:.1g}")
    if high - low > 1e15 and middle != _SOME_NUMBER:  # it has only one end
        middle = low + _SOME_NUMBER if low >= _SOME_NUMBER else high - _SOME_NUMBER
    return round_value(span, domain, near=middle // 1 if domain.whole else middle)
