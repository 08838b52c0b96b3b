"""A decision as an object: its rules, and the functions of `runtime/deciding.js` that judge by them."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from kb.engine.forks import Fork
from kb.engine.outcome import class_shares, leaf_shares
from kb.engine.policies import FirstJudge, ListJudge, TotalJudge, TreeJudge, UniqueJudge, VoteJudge
from kb.engine.reasons import MOST_REASONS, Reasoner, accounts
from kb.engine.record import Engine
from kb.engine.terms import Sense
from kb.exchange.javascript.conditions import Conditions
from kb.exchange.javascript.lets import function_name
from kb.exchange.javascript.syntax import (
    array,
    double,
    doubles,
    fact,
    indented,
    literal,
    number,
    record,
    text,
    texts,
)
from kb.exchange.lowering.models import gains
from kb.model import Computed, FromModel, Reasons, Role, Share, branches
from kb.model.decision import PLAIN_SCALE
from kb.model.number import LONG
from kb.model.rule_file import withheld_flag

Fields = dict[str, str | None]


class DecisionObject:
    def __init__(self, engine: Engine, name: str, conditions: Conditions) -> None:
        self.file, self.judge, self.withholding = engine.file, engine.judges[name], engine.withholdings[name]
        self.decision, self.conditions = self.judge.decision, conditions
        definitions = [let.definition for let in self.file.lets.values()]
        self.gives_reasons = Reasons(name) in definitions
        self.gives_shares = any(isinstance(each, Share) and each.decision == name for each in definitions)

    def code(self) -> str:
        decision, judge = self.decision, self.judge
        conclude = "allClasses" if decision.traits.gives_list else "oneClass"
        defaults = [place for place, rule in enumerate(judge.written) if rule.role is Role.DEFAULT]
        can_be_withheld = decision.name in self.file.blank_sources
        return record(
            {
                "classes": None if decision.domain.numeric else texts(decision.classes),
                "conclude": "oneNumber" if decision.domain.numeric else conclude,
                "overrides": array(map(self._override, judge.override_places))
                if decision.overrides
                else None,
                **self._policy(),
                "otherwise": record(self._rule(defaults[0]), one_line=True) if defaults else None,
                "competing": "true" if self.gives_reasons and Reasoner(judge).competing else None,
                "flag": text(withheld_flag(decision.name)) if can_be_withheld else None,
            }
        )

    def _policy(self) -> Fields:
        judge, places = self.judge, self.withholding.places
        match judge:
            case FirstJudge():
                return {"policy": "firstThatFires", **self._rules(places)}
            case UniqueJudge():
                return {"policy": "onlyOneFires", **self._rules(places)}
            case ListJudge():
                may_be_empty = literal(self.decision.default is None)
                return {"policy": "allThatFire", "mayBeEmpty": may_be_empty, **self._rules(places)}
            case TotalJudge():
                assert self.decision.traits.combines is not None
                combine = f"total({function_name(self.decision.traits.combines)})"
                rules = self._rules(sorted([*judge.always_places, *places]))
                return {"policy": "allThatFire", "combine": combine, **rules}
            case VoteJudge():
                return self._tally(judge)
            case TreeJudge():
                combine_leaves = "mean" if self.decision.domain.numeric else None
                return {
                    "policy": "downTheTree",
                    "combine": combine_leaves,
                    "branches": self._fork(judge.tree),
                }
            case _:
                assert_never(judge)

    def _rules(self, places: Sequence[int], votes: Sequence[str] = ()) -> Fields:
        """The rules as one function, which runs several times as fast as a function for each."""
        ordered, lines = self.decision.traits.ordered, []
        for at, place in enumerate(places):
            more = {
                "votes": votes[at] if votes else None,
                "place": str(place) if ordered and self._searches else None,
            }
            rule = record(self._rule(place) | more, one_line=True)
            condition = self.conditions.expression(self.decision.written_out[place].condition)
            lines.append(f"if ({condition}) {f'return {rule}' if ordered else f'fired.push({rule})'};")
        body = lines if ordered else ["const fired = [];", *lines, "return fired;"]
        function = "\n".join(["(f) => {", *map(indented, body), "}"])
        return {"rules": function, "unknown": self._unknown() if self._searches else None}

    @property
    def _searches(self) -> bool:
        return bool(self.withholding.sources and self.withholding.places)

    def _unknown(self) -> str:
        """The search for the rule that a blank in a required input leaves unknown."""
        found = []
        for place, term in zip(self.withholding.places, self.withholding.terms, strict=True):
            fields = {
                "title": text(self.judge.titles[place]),
                "place": str(place),
                "needs": self._needs(place),
            }
            found.append(record(fields | {"when": f"(f) => {self.conditions.holds(term)}"}, one_line=True))
        return array(found)

    def _needs(self, place: int) -> str | None:
        return _names(self.withholding.sources_of(place))

    def _override(self, place: int) -> str:
        condition, function = self.decision.written_out[place].condition, self.conditions.function
        more = {"mayHold": function(condition, Sense.POSSIBLE), "needs": self._needs(place)}
        return record(self._rule(place, function(condition)) | more, one_line=True)

    def _rule(self, place: int, when: str | None = None) -> Fields:
        rule = self.decision.written_out[place]
        fields: Fields = {"title": text(self.judge.titles[place]), "when": when}
        match conclusion := rule.conclusion:
            case Computed(name):
                fields |= {"text": text(name), "formula": f"(f) => {fact(name)}"}
                fields["formulaNeeds"] = _names(self.judge.space.blank_sources_of([name]))
            case FromModel(name):
                fields["ask"] = self._asking(name)
            case _:
                fields["value"] = literal(conclusion)
                voted = self.decision.traits.voting and rule.role is Role.IF
                if self.gives_shares and rule.support and not voted:
                    fields["shares"] = _by_rank(class_shares(rule, self.decision))
        if self.gives_reasons and rule.because is not None:
            fields["because"] = text(rule.because)
        return fields

    def _asking(self, name: str) -> str:
        model = self.file.models[name]
        ranks = array(str(self.decision.rank[each]) for each in model.scorer.classes)
        table = gains(model.scorer)
        arguments = [
            array(map(fact, model.scores)),
            ranks,
            array(map(doubles, table)) if table else "undefined",
        ]
        return f"(f, classes, rule) => byModel({', '.join(arguments)}, classes, rule)"

    def _fork(self, fork: Fork) -> str:
        written, function = [], self.conditions.function
        for (condition, _), target, weight in zip(
            branches(fork.body), fork.targets, fork.weights, strict=True
        ):
            sharing: Fields = {"mayHold": self.conditions.takes_a_share(condition), "weight": double(weight)}
            if isinstance(target, Fork):
                fields = {"when": function(condition), **sharing, "branches": self._fork(target)}
            else:
                fields = self._rule(target, function(condition)) | sharing
                if not self.decision.domain.numeric:
                    fields["blend"] = _by_rank(leaf_shares(self.judge.written[target], self.decision))
            written.append(record(fields, one_line=True))
        return array(written)

    def _tally(self, judge: VoteJudge) -> Fields:
        ballots, scale = judge.ballots, self.decision.scale
        suffix = "n" * (2 * ballots.largest_total >= LONG)  # BigInts, where numbers would not add exactly
        votes = [array(f"[{rank}, {amount}{suffix}]" for rank, amount in each) for each in ballots.votes]
        fields: Fields = {"policy": "mostVotes", "start": array(f"{each}{suffix}" for each in ballots.start)}
        if self.decision.traits.scorecard:
            at = {"points": double(float(scale.points)), "odds": double(float(scale.odds))}
            card = {
                "units": number(ballots.scale),
                "handicap": f"{ballots.handicap}{suffix}",
                "doubling": double(float(scale.doubling)),
                "scale": None if scale == PLAIN_SCALE else record(at),
            }
            fields["card"] = f"scorecard({record(card, one_line=True)})"
            fields["accounts"] = self._accounts(judge, suffix) if self.gives_reasons else None
        return fields | self._rules(judge.rule_places, votes)

    def _accounts(self, judge: VoteJudge, suffix: str) -> str:
        function, written = self.conditions.function, []
        for _, start, charges, wordings, usual in accounts(judge):
            charged = [{"when": function(when), "amount": f"{amount}{suffix}"} for when, amount in charges]
            worded = [{"when": function(when), "text": text(words)} for when, words in wordings]
            fields = {
                "start": f"{start}{suffix}",
                "charges": array(record(each, one_line=True) for each in charged),
                "wordings": array(record(each, one_line=True) for each in worded),
                "usual": text(usual),
            }
            written.append(record(fields))
        return f"greatestLosses({MOST_REASONS}, {array(written)})"


def _names(names: Sequence[str]) -> str | None:
    return f"[{', '.join(map(text, names))}]" if names else None


def _by_rank(shares: Iterable[float]) -> str:
    return f"[{', '.join(f'[{rank}, {double(share)}]' for rank, share in enumerate(shares) if share)}]"
