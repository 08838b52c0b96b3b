"""An explanation of one record's decision. Its proofs are worked out when they are first read."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from functools import cached_property
from typing import Any, assert_never

from kb.display import Readable
from kb.engine.answer import let_result
from kb.engine.facts import Reader
from kb.engine.outcome import Listed, Outcome
from kb.engine.record import Engine, Trace
from kb.explain.counterfactuals import Counterfactual, counterfactual
from kb.explain.evidence import let_paragraph, let_working
from kb.explain.firing import Firing
from kb.explain.goals import goal_named, has_wordings
from kb.explain.grounds import grounds
from kb.explain.inquiry import Inquiries, Inquiry
from kb.explain.phrases import condition_phrase, value_phrase
from kb.explain.reasons import Reason, sufficient_reason
from kb.explain.rivals import rival_sentences
from kb.explain.sentences import change_sentence, model_sentence, reason_sentence, verdict_sentence
from kb.language.printer import print_word
from kb.model import (
    Decision,
    Derived,
    Domain,
    Formula,
    Let,
    NamedModel,
    OptionError,
    Reasons,
    Value,
    all_of,
    tests,
)
from kb.model.definition import Facet
from kb.model.spelling import Vocabulary, did_you_mean, printable, read_number


class Explanation(Readable):
    """Why a record gets its decision, and what would change it. It prints as `kb explain` does.

    Attributes:
        decision: The name of the decision or LET that is explained.
        value: The class, number, date or list; None for no decision.
        confidence: The value's share of the counts or votes behind it, if there are any.
        rules: The rule that decided; in a vote, all that applied; in a tree, every leaf reached.
        reasons: The BECAUSE of what decided; for a scorecard, of the inputs that lost most points.
        notes: Why there is no decision, a tie, or values that look mistyped or do not fit their INPUT lines.
        why_not: The class that was asked about, if any.
        fixed: The inputs that the counterfactual may not change, FIXED and PROTECTED ones among them.
        sufficient: The inputs whose values force the decision.
        sufficient_condition: What must hold of those inputs, as a condition.
        counterfactual: New values for the fewest inputs that change the decision.
        advice: The counterfactual as a sentence.
    """

    def __init__(
        self,
        engine: Engine,
        record: Mapping[str, Any],
        decision: str | None = None,
        why_not: object = None,
        fixed: Iterable[str] = (),
        inquiries: Inquiries | None = None,
    ) -> None:
        file = engine.file
        self.engine = engine
        self.decision = goal_named(engine, decision)
        step = file.derived.get(self.decision)
        if isinstance(step, Let) and isinstance(step.definition, Reasons):  # they are told with the decision
            self.decision = step.definition.decision
        self.plan = engine.plan(self.decision)
        given = engine.read(record, self.plan.inputs)
        self.trace = engine.trace(given, self.plan)
        self.fact = self.trace.facts[self.decision]
        self.firings = {name: Firing(engine, self.trace, name) for name in self.trace.outcomes}
        self.firing = self.firings.get(self.decision)  # None for a LET
        outcome = self.trace.outcomes.get(self.decision) or Outcome(
            let_result(self.fact, file.domains[self.decision])
        )
        self.value, self.confidence, self.rules = outcome.value, outcome.confidence, outcome.rules
        self._outcome_notes = outcome.notes
        self.why_not = (
            None if why_not is None else _read_value(self.decision, file.domains[self.decision], why_not)
        )
        held = _input_names([fixed] if isinstance(fixed, str) else fixed, list(file.inputs))
        held += [name for name in self.plan.inputs if file.inputs[name].unchangeable]
        self.fixed = list(dict.fromkeys(held))
        self._inquiries = inquiries or Inquiries()

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Why there is no decision, any tie, and values that look wrong."""
        return (*self._outcome_notes, *filter(None, map(self._note_on, self.plan.inputs)))

    def _note_on(self, name: str) -> str:
        """As in a run, and with the word that an unknown one is close to."""
        fact, known = self.trace.facts[name], self.engine.readers[name].known
        note = "".join(self.engine.notes(self.trace.facts, [name]))
        # Numbers that are spelled alike are no typos of each other.
        if not isinstance(fact, str) or fact in known or read_number(fact) is not None:
            return note
        advice = did_you_mean(fact, sorted(known))
        return (note or f"{name}: no rule names {fact!r}") + advice if advice else note

    @cached_property
    def _inquiry(self) -> Inquiry:
        return self._inquiries.about(self.engine, self.decision, self.trace.facts)

    @cached_property
    def reason(self) -> Reason:
        """The sufficient reason, and whether it is proved to be minimal."""
        deciding = self.firing.deciding if self.firing else []
        preferred = self.engine.file.needs(
            *{test.name for rule, _ in deciding for test in tests(rule.condition)}
        )
        return sufficient_reason(self._inquiry, self.trace.facts, self.fact, preferred)

    @cached_property
    def change(self) -> Counterfactual:
        """The counterfactual, with its outcome and whether it is proved to change the fewest inputs."""
        return counterfactual(self._inquiry, self.trace.facts, self.why_not, self.fixed)

    @property
    def advice(self) -> str:
        """The counterfactual as a sentence."""
        return change_sentence(
            self.engine, self.decision, self.trace.facts, self.change, self.why_not, self.fixed
        )

    @property
    def reasons(self) -> list[str]:
        """The BECAUSE of what decided; for a scorecard, of the inputs that lost most points."""
        return self.firing.wordings() if self.firing else []

    @property
    def sufficient(self) -> list[str]:
        """The inputs of the sufficient reason. Their values force the decision, whatever the others are."""
        behind = self.engine.file.needs(*self.reason.ranges)
        return [name for name in self.plan.inputs if name in behind]

    @property
    def sufficient_condition(self) -> str:
        """The facts that force it, with their ranges, in the rule language."""
        return condition_phrase(self.engine, all_of(self.reason.ranges.values()))

    @property
    def counterfactual(self) -> dict[str, Any] | None:
        """New values for the fewest inputs that give another decision, or `why_not`; None if none do."""
        return None if self.change.facts is None else self._as_record(self.change.facts)

    def __str__(self) -> str:
        engine, firing, why_not = self.engine, self.firing, self.why_not
        rivals = "Rules that do not apply" if firing and firing.decision.traits.collects else "Rivals"
        if why_not is not None:
            rivals = f"Why not {value_phrase(engine, self.decision, why_not)}"
        steps = [step for step in reversed(self.plan.steps) if not (isinstance(step, Let) and step.hidden)]
        own = steps[:1] if self.decision not in engine.file.derived or self._is_facet else []
        own = own or [step for step in steps if step.name == self.decision]
        sections: dict[str, Sequence[str]] = {
            "Reasons": _worded(firing) if firing else [],
            "Why": list(grounds(firing)) if firing else list(self._chain(own or self.plan.steps[-1:])),
            "Worked out on the way": list(self._chain([step for step in steps if step not in own])),
            rivals: rival_sentences(firing, why_not) if firing else [],
            "Sufficient reason": [reason_sentence(engine, self.decision, self.fact, self.reason)],
            "What would change it": [self.advice],
            # Without a decision, the first note says what "Why" has said.
            "Notes": self.notes[1:] if firing and self.value is None else self.notes,
        }
        parts = [printable(verdict_sentence(engine, self.decision, self.fact, self.confidence))]
        for title, paragraphs in sections.items():
            if paragraphs:
                parts.append("\n".join([title, *map(printable, _indented(paragraphs))]))
        return "\n\n".join(parts)

    @property
    def _is_facet(self) -> bool:
        step = self.engine.file.derived[self.decision]
        return isinstance(step, Let) and isinstance(step.definition, Facet)

    def _chain(self, steps: Iterable[Derived]) -> Iterator[str]:
        """How each of these was worked out."""
        for step in steps:
            match step:
                case Let():
                    yield let_paragraph(self.engine, self.trace.facts, step)
                case NamedModel():
                    yield model_sentence(self.engine, self.trace.facts, step)
                case Decision():
                    firing = self.firings[step.name]
                    yield verdict_sentence(
                        self.engine, step.name, firing.outcome.fact, firing.outcome.confidence
                    )
                    yield from _indented(grounds(firing))
                    if worded := _worded(firing):
                        yield from _indented(["Reasons:", *_indented(worded)])
                case _:
                    assert_never(step)

    def to_json(self) -> dict[str, Any]:
        """What `kb explain --json` prints, as plain Python values."""
        engine, facts, changed = self.engine, self.trace.facts, self.change.trace
        lets = [step for step in self.plan.steps if isinstance(step, Let) and not step.hidden]
        as_let = {"decision": self.decision, "value": _json_value(engine, self.trace, self.decision)}
        as_let |= {"confidence": None, "rules": [], "reasons": [], "parts": [], "tally": None}
        as_let |= {"points": None, "probabilities": None, "rivals": []}
        return {
            **(_firing_json(self.firing) if self.firing else as_let),
            "notes": list(self.notes),
            "facts": self._as_record({n: fact for n, fact in facts.items() if not isinstance(n, Formula)}),
            "chain": [_firing_json(firing) for firing in self.firings.values() if firing is not self.firing],
            "working": {let.name: [step.text for step in let_working(engine, facts, let)] for let in lets},
            "sufficient": self.sufficient,
            "sufficient_condition": self.sufficient_condition,
            "sufficient_is_minimal": self.reason.minimal,
            "why_not": engine.file.domains[self.decision].plain(self.why_not),
            "fixed": self.fixed,
            "counterfactual": self.counterfactual,
            "counterfactual_value": None if changed is None else _json_value(engine, changed, self.decision),
            "counterfactual_is_proved": self.change.proved,
        }

    def _as_record(self, facts: Mapping[str, Value | None]) -> dict[str, Any]:
        domains = self.engine.file.domains
        return {name: _plain(value, domains[name]) for name, value in facts.items()}


def _plain(value: Value | None, domain: Domain) -> Any:
    """JSON has no infinite number, so one is given as text."""
    if isinstance(value, Listed):
        return list(value.items)
    return str(value) if value in (math.inf, -math.inf) else domain.plain(value)


def _json_value(engine: Engine, trace: Trace, name: str) -> Any:
    """As Python gets it, but a date or a time is text."""
    fact, domain = trace.facts[name], engine.file.domains[name]
    result = trace.outcomes[name].value if name in trace.outcomes else let_result(fact, domain)
    return (
        _plain(fact, domain) if isinstance(result, date | time) or fact in (math.inf, -math.inf) else result
    )


def _worded(firing: Firing) -> list[str]:
    """The reasons for the person affected. A scorecard's are ranked."""
    decision = firing.decision
    wordings = firing.wordings() if has_wordings(firing.engine.file, decision.name) else []
    if not decision.traits.scorecard or not firing.by_policy or not wordings:
        return wordings
    ranked = [f"  {rank}. {wording}" for rank, wording in enumerate(wordings, 1)]
    return [f"What cost {print_word(decision.classes[0])} the most points:", *ranked]


def _indented(paragraphs: Iterable[str]) -> list[str]:
    return [f"  {line}" for paragraph in paragraphs for line in paragraph.split("\n")]


def _firing_json(firing: Firing) -> dict[str, Any]:
    domain, outcome = firing.decision.domain, firing.outcome
    parts = [
        {"rule": rule.title, "value": _plain(firing.concluded(rule), domain)}
        for rule, _ in firing.deciding
        if firing.decision.traits.collects and outcome.fact is not None
    ]
    rivals = [
        {
            "rule": rule.title,
            "value": _plain(firing.concluded(rule), domain),
            "stopped_by": [condition_phrase(firing.engine, clause) for clause in stopped_by],
        }
        for rule, stopped_by in firing.rivals()
    ]
    return {
        "decision": firing.decision.name,
        "value": _json_value(firing.engine, firing.trace, firing.decision.name),
        "confidence": firing.outcome.confidence,
        "rules": list(firing.outcome.rules),
        "reasons": firing.wordings(),
        "parts": parts,
        "tally": firing.tally(),
        "points": outcome.points,
        "probabilities": outcome.shares and dict(zip(domain.values, outcome.shares, strict=True)),
        "rivals": rivals,
    }


def _read_value(name: str, domain: Domain, label: object) -> Value:
    value = Reader(name, domain).read(label)
    if value is None or (domain.values and value not in domain.values):
        advice = did_you_mean(str(label), domain.values) or f"; it has {', '.join(domain.values)}"
        raise OptionError(f"{name!r} has no class {label!r}{advice}")
    return value


def _input_names(names: Iterable[str], known: list[str]) -> list[str]:
    vocabulary, found = Vocabulary(known), []
    for name in names:
        meant = vocabulary.find(name)
        if meant is None:
            raise OptionError(f"there is no input {name!r} to keep fixed{did_you_mean(name, known)}")
        found.append(meant)
    return found
