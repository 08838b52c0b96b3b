"""One version of a rule file, which has passed `check` and answers records."""

from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from kb.engine.facts import bind
from kb.engine.record import Facts, Trace
from kb.engine.reply import reply, version_of
from kb.model import DataError, Domain, KbError, RuleError
from kb.rulebase import RuleBase
from kb.serving.refusal import Refusal

_BAD = HTTPStatus.UNPROCESSABLE_ENTITY
_PLAIN = frozenset({str, int, float, type(None)})
_JSON_WORDS = {list: "a list", dict: "an object", bool: "true or false"}
_LONGEST_MESSAGE = 300  # a message may quote a value of any length


class Edition:
    def __init__(self, base: RuleBase, strict: bool) -> None:
        report = base.check()
        if report.errors:
            raise RuleError(f"{report}\n{base.name} is not served until it passes `kb check`.", report.errors)
        self.base, self.engine, self.strict = base, base.engine, strict
        self.version = version_of(base.file, base.text)
        self.plan = self.engine.plan()
        self._spare = [name for name in base.file.inputs if name not in self.plan.inputs]
        self.engine.run({})  # so that no request waits for the indexes

    def decide(self, record: object) -> tuple[dict[str, Any], Trace]:
        if type(record) is not dict:
            raise _refusal('a record is an object with a value for each input, such as {"age": 22}')
        try:
            if not _PLAIN.issuperset(map(type, record.values())):
                self._refuse_other_types(record)
            trace, outside = self.engine.run(record)
        except DataError as error:
            raise self._blamed(record) or _refusal(str(error)) from None
        if outside and self.strict:
            raise _refusal(
                outside[0], next(n for n in self.plan.inputs if self.engine.notes(trace.facts, [n]))
            )
        return reply(self.engine.file, trace, outside, self.version), trace

    def explain(
        self, record: Any, decision: str | None, why_not: str | None, fixed: Iterable[str]
    ) -> dict[str, Any]:
        answer, _ = self.decide(record)
        try:
            explanation = self.base.explain(record, decision=decision, why_not=why_not, fixed=fixed)
        except KbError as error:
            raise _refusal(str(error)) from None
        return answer | {"text": str(explanation), "explanation": explanation.to_json()}

    def spare_facts(self, record: dict[str, Any]) -> Facts:
        """Of the inputs that no rule needs. A bad one is blank, or it would make the whole log unreadable."""
        facts: Facts = dict.fromkeys(self._spare)
        domains, keys = self.engine.file.domains, {name: name for name in facts if name in record}
        if len(keys) < len(facts):
            with suppress(DataError):
                keys = bind(facts, record, domains, required=False)
        for name, key in keys.items():
            if not _is_other_type(type(record[key]), domains[name]):
                with suppress(DataError):
                    facts[name] = self.engine.readers[name].read(record[key])
        return facts

    def _refuse_other_types(self, record: dict[str, Any]) -> None:
        domains = self.engine.file.domains
        bound = bind(self.plan.inputs, record, domains, required=False)
        if not bound:  # it would be decided as all blank
            for key, inner in record.items():
                if any(map(self._holds_an_input, inner if type(inner) is list else [inner])):
                    raise _refusal(f"the inputs are inside {key!r}; send only what it holds")
        for name, key in bound.items():
            kind = type(record[key])
            if _is_other_type(kind, domains[name]):
                wanted = domains[name].scale.wanted if domains[name].numeric else "one value"
                raise _refusal(f"{name!r} needs {wanted}, not {_JSON_WORDS[kind]}", name)

    def _holds_an_input(self, value: object) -> bool:
        return type(value) is dict and bool(bind(self.plan.inputs, value, required=False))

    def _blamed(self, record: dict[str, Any]) -> Refusal | None:
        """The first input that cannot be read."""
        for name in self.plan.inputs:
            try:
                self.engine.read(record, [name])
            except DataError as error:
                return _refusal(str(error), name)
        return None


def _is_other_type(kind: type, domain: Domain) -> bool:
    """Python would take a list for the name of a category, and `true` for the number 1."""
    return kind in (list, dict) or (kind is bool and domain.numeric)


def _refusal(message: str, field: str | None = None) -> Refusal:
    return Refusal(_BAD, message[:_LONGEST_MESSAGE] + "..." * (len(message) > _LONGEST_MESSAGE), field)
