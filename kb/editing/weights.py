"""Tunes the WEIGHTs of a VOTE or POINTS decision, in the units that its author wrote them in.

Where the fit breaks an EXPECT, the prover gives an input that shows it. That input is pinned to the class
that it has now, and the weights are fitted again, until no such input is left. A RISES WITH is broken by two
inputs, and on a scorecard of two classes those are pinned to their present order.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from kb.analysis.check.claims import Claims
from kb.arrays import Floats
from kb.editing.labels import Labelled
from kb.editing.limits import kept_rules, tests_protected
from kb.editing.weight_fitting import Patterns, Pin, firing_matrix, fit_points, fit_votes
from kb.engine.record import Engine
from kb.model import Decision, Finding, Role, Rule, RuleFile, map_rules, written_rules

_MOST_FITS = 100
_MOST_HALVINGS = 8


def tuned_weights(file: RuleFile, rows: Labelled, claims: Claims) -> RuleFile:
    """The file with weights that fit the rows strictly better, or else as it is."""
    patterns = _patterns(file, rows)
    if not patterns.fires.nnz or not len(patterns.free):
        return file
    tuned = _fitted_within(claims, file, rows.decision_name, patterns)
    return tuned if rows.total_loss(tuned) < rows.total_loss(file) else file


def _fitted_within(claims: Claims, file: RuleFile, name: str, patterns: Patterns) -> RuleFile:
    decision = file.decisions[name]
    fit = fit_points if decision.traits.scorecard else fit_votes

    def with_weights(units: Floats) -> RuleFile:
        weights = (int(count) * patterns.unit for count in units.round())

        def weighted(rule: Rule) -> Rule:
            weight = next(weights)
            return rule if weight == rule.vote else replace(rule, weight=weight)

        return file.with_decision(replace(decision, body=map_rules(decision.body, weighted)))

    pins = Counter[Pin]()
    for _ in range(_MOST_FITS):
        units = fit(patterns, pins)
        tuned = with_weights(units)
        breach = claims.breach(tuned)
        if breach is None:
            return tuned
        pin = _pin(breach, file, tuned, name)
        if pin is None:
            break
        pins[pin] += 1
    # There is no input to pin, as when a proof is undecided. A part of the way may still be safe.
    for halvings in range(1, _MOST_HALVINGS + 1):
        tuned = with_weights(patterns.written + (units - patterns.written) / 2**halvings)
        if claims.breach(tuned) is None:
            return tuned
    return file


def _patterns(file: RuleFile, rows: Labelled) -> Patterns:
    decision = file.decisions[rows.decision_name]
    rules, decided = list(written_rules(decision.body)), rows.decide(file)
    voters = {place for place, rule in enumerate(rules) if rule.role not in (Role.OVERRIDE, Role.DEFAULT)}
    always = [place for place, rule in enumerate(rules) if rule.role is Role.ALWAYS]
    free = [
        place
        for place, kept in enumerate(kept_rules(decision.body))
        if place in voters and not kept and not tests_protected(decision.written_out[place].condition, file)
    ]
    fired = {}  # for each outcome that a vote decided
    for number, outcome in enumerate(decided.outcomes):
        places = [place for place, _ in outcome.parts]
        if outcome.fact is not None and voters.issuperset(places):
            fired[number] = places + always
    totals = np.zeros((len(decided.outcomes), len(decision.classes)))
    np.add.at(totals, (decided.numbers, rows.classes), rows.weights)
    unit = weight_unit(decision)
    return Patterns(
        fires=firing_matrix(list(fired.values()), len(rules)),
        totals=totals[list(fired)],
        concludes=np.array([[rule.conclusion == name for name in decision.classes] for rule in rules], float),
        unit=unit,
        written=np.array([float(rule.vote / unit) for rule in rules]),
        free=np.array(free, np.intp),
        always=always,
        scale=decision.scale,
    )


def weight_unit(decision: Decision) -> Decimal:
    """The last digit of the finest written weight."""
    exponents = (int(rule.vote.as_tuple().exponent) for rule in written_rules(decision.body))
    return Decimal(1).scaleb(min([0, *exponents]))


def _pin(breach: Finding, file: RuleFile, tuned: RuleFile, name: str) -> Pin | None:
    if breach.example is None:
        return None
    if breach.other_example is not None:
        return _pin_in_order((breach.example, breach.other_example), file, tuned, name)
    old, new = (Engine(version).decide(breach.example, name) for version in (file, tuned))
    if old.fact == new.fact:  # the example assumes a score that its model does not give
        return None
    rank = file.decisions[name].rank
    return Pin(tuple(place for place, _ in old.parts), winner=rank[old.fact], rival=rank[new.fact])


def _pin_in_order(
    pair: Sequence[Mapping[str, object]], file: RuleFile, tuned: RuleFile, name: str
) -> Pin | None:
    old, new = ([Engine(version).decide(record, name) for record in pair] for version in (file, tuned))
    points = [outcome.points for outcome in (*old, *new) if outcome.points is not None]
    if len(points) < 4:
        return None
    was, now = points[0] - points[1], points[2] - points[3]
    if not now or was * now > 0:  # their order is not what changed
        return None
    ahead, behind = ({place for place, _ in each.parts} for each in (old if now < 0 else reversed(old)))
    return Pin(tuple(sorted(ahead - behind)), winner=0, rival=1, against=tuple(sorted(behind - ahead)))
