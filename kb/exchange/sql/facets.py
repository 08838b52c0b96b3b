"""What a decision shows besides its value: `HAS`, `count`, a share, its points and its reasons."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress, groupby
from typing import assert_never

from kb.engine.outcome import class_shares
from kb.engine.reasons import MOST_REASONS, Account
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Lowered, Tally, Wording
from kb.exchange.sql.columns import Columns
from kb.exchange.sql.hits import LIST_SEPARATOR, Outcomes, at_place, joined
from kb.exchange.sql.syntax import ALWAYS, any_of, call, case, chain, look_up, truth
from kb.exchange.sql.tallies import amount_speller
from kb.model import Comparison, Count, FromModel, Has, Points, Reasons, Share
from kb.model.definition import Facet


class Facets:
    """For a decision that has its column."""

    def __init__(self, lowered: Lowered, outcomes: Outcomes, columns: Columns) -> None:
        self.lowered = lowered
        self.outcomes = outcomes
        self.columns = columns
        self.sql = columns.sql
        self.name = lowered.decision.name

    def value(self, facet: Facet) -> str:
        return case([(f"{self.columns.of[self.name].name} IS NOT NULL", self._if_decided(facet))])

    def _if_decided(self, facet: Facet) -> str:
        sql, outcomes, clauses = self.sql, self.outcomes, self.lowered.clauses
        match facet:
            case Has(_, value):
                return truth(outcomes.involve([clause for clause in clauses if clause.value == value]))
            case Count():
                ones = [case([(outcomes.involve([clause]), "1")], "0") for clause in clauses]
                return sql.cast(sql.arithmetic("+", ones or ["0"]), "DOUBLE")
            case Share(_, value):
                own = look_up(outcomes.place, self._own_shares.get(value, []))
                joint = [(each.applies, each.share(value)) for each in outcomes.joints if each.share]
                return case(joint, f"COALESCE({own}, {sql.double(0)})")
            case Points():
                return case((each.applies, each.points) for each in outcomes.joints if each.points)
            case Reasons():
                return self._reasons()
            case _:
                assert_never(facet)

    @cached_property
    def _own_shares(self) -> dict[str, list[tuple[int, str]]]:
        """By class and place, its probability where one clause decides. Those of zero are left out."""
        decision, found = self.lowered.decision, dict[str, list[tuple[int, str]]]()
        for clause in sorted(self.outcomes.single, key=lambda clause: clause.place):
            shares = class_shares(clause.rule, decision)
            for name, share in compress(zip(decision.classes, shares, strict=True), shares):
                found.setdefault(name, []).append((clause.place, self.sql.double(share)))
        return found

    def _reasons(self) -> str:
        selection, involve = self.lowered.selection, self.outcomes.involve
        if not any(joint.involves for joint in self.outcomes.joints):
            wordings = [clause.rule.because or "" for clause in self.lowered.clauses]
            return at_place(self.outcomes.place, wordings, "TEXT", self.sql)
        match wording := self.lowered.wording:
            case Wording.INVOLVED:
                return self._wordings(self.lowered.clauses, involve)
            case Wording.AGREEING:
                return self._wordings(self.lowered.clauses, self._agreeing)
            case Wording.LOSSES:
                assert isinstance(selection, Tally) and selection.scorecard
                overrides = self.lowered.overrides
                spell = amount_speller(selection, self.lowered.decision, self.sql)
                overridden = [(involve(overrides), self._wordings(overrides, involve))] if overrides else []
                return case(overridden, self._by_loss(selection.scorecard.accounts(), spell))
            case _:
                assert_never(wording)

    def _agreeing(self, clauses: Sequence[Clause]) -> str:
        """Whether one of the clauses is involved, and concludes what was decided."""
        ways = []
        for conclusion in dict.fromkeys(clause.rule.conclusion for clause in clauses):
            alike = [clause for clause in clauses if clause.rule.conclusion == conclusion]
            if isinstance(conclusion, FromModel):
                agrees = ALWAYS
            elif isinstance(conclusion, str):
                agrees = f"{self.columns.of[self.name].name} = {self.sql.text(conclusion)}"
            else:
                same = self.columns.calculator.compared(Comparison(alike[0].expression, "=", self.name))
                agrees = self.columns.condition(same)
            ways.append(f"({agrees} AND {self.outcomes.involve(alike)})")
        return any_of(ways)

    def _wordings(self, clauses: Sequence[Clause], speaks: Callable[[Sequence[Clause]], str]) -> str:
        """Each wording once, in the place of the first clause that speaks it."""
        worded = [clause for clause in clauses if clause.rule.because is not None]
        items = []
        spoken: dict[str | None, list[str]] = {}
        for text, run in groupby(worded, key=lambda clause: clause.rule.because):
            flag = self.columns.steps.define("reason", case([(speaks(list(run)), "1")], "0"))
            is_first = chain("AND", [f"{flag} = 1", *(f"{each} = 0" for each in spoken.get(text, []))])
            spoken.setdefault(text, []).append(flag)
            items.append(case([(is_first, self.sql.text(f"{LIST_SEPARATOR}{text}"))], "''"))
        return joined(items, self.sql)

    def _by_loss(self, accounts: Sequence[Account], spell: Callable[[int], str]) -> str:
        """Takes the wording of the greatest loss, and strikes out all that share it; and so on."""
        columns, sql, define = self.columns, self.sql, self.columns.steps.define
        losses, wordings, items = [], [], []
        for name, start, charges, own_wordings, usual in accounts:
            charged = [case([(columns.condition(when), spell(amount))], "0") for when, amount in charges]
            losses.append(define(f"loss {name}", sql.arithmetic("+", [spell(start), *charged])))
            whens = [(columns.condition(when), sql.text(text)) for when, text in own_wordings]
            wordings.append(define(f"wording {name}", case(whens, sql.cast(sql.text(usual), "TEXT"))))
        for _ in range(min(MOST_REASONS, len(accounts))):
            worst = define("worst", call(sql.greatest, losses))
            pairs = list(zip(losses, wordings, strict=True))
            reason = define("reason", case([(f"{worst} > 0", case(pairs, of=worst))]))
            losses = [define("loss", case([(f"{text} = {reason}", "0")], loss)) for loss, text in pairs]
            item = sql.concatenated([sql.text(LIST_SEPARATOR), reason])
            items.append(case([(f"{reason} IS NULL", "''")], item))
        return joined(items, sql)
