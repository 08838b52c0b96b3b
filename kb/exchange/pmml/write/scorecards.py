"""A card of points between two classes as a Scorecard. Its score is `risk.points`."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple
from xml.etree.ElementTree import Element

from kb.engine.bitsets import Mask, bits_of, has_bit
from kb.engine.reasons import MOST_REASONS, Account
from kb.exchange.lowering.clauses import Clause
from kb.exchange.lowering.form import Lowered, Scorecard, Tally
from kb.exchange.lowering.formulas import Choice, Formula, Named, Operation, Sum, over, plus, times
from kb.exchange.lowering.formulas import apply as calculate
from kb.exchange.lowering.scores import odds
from kb.exchange.markup import element
from kb.exchange.plain import both
from kb.exchange.pmml.vocabulary import EXTENDER
from kb.exchange.pmml.write.expressions import apply, double, field_ref, predicate
from kb.exchange.pmml.write.fields import DOUBLE, STRING, Fields, target_type
from kb.exchange.pmml.write.hits import gate
from kb.model import TRUE, Compare, Condition, Missing, tests


class _Attribute(NamedTuple):
    when: Condition
    gain: int  # for the first class, in units
    wording: str | None = None


def is_card(lowered: Lowered) -> bool:
    """Whether a Scorecard keeps it: one has no OVERRIDE, and adds its points in floats."""
    tally = lowered.selection
    return (
        isinstance(tally, Tally)
        and tally.scorecard is not None
        and len(tally.candidates) == 2
        and bool(tally.clauses)
        and not lowered.overrides
        and tally.largest_total * (len(tally.clauses) + 1) < 2**48
    )


def scorecard_model(tally: Tally, lowered: Lowered, fields: Fields) -> Element:
    card, (first, second) = tally.scorecard, tally.candidates
    assert card is not None
    gains = dict.fromkeys(tally.clauses, 0)
    for clause, name, amount in tally.votes:
        gains[clause] += amount if name == first.name else -amount
    names = {
        clause: list(dict.fromkeys(test.name for test in tests(clause.rule.condition))) for clause in gains
    }
    joint = [clause for clause in gains if len(names[clause]) > 1]
    alone: dict[str, dict[Clause, int]] = {}
    for clause in (each for each in gains if len(names[each]) == 1):
        alone.setdefault(names[clause][0], {})[clause] = gains[clause]
    accounts = card.accounts()
    # PMML gives a characteristic's loss to one code, and adds up the losses of a code.
    wordings = [
        text for each in accounts for text in {each.usual_wording, *(text for _, text in each.wordings)}
    ]
    has_codes = not joint and len(set(wordings)) == len(wordings)

    characteristics = []
    for number, account in enumerate(accounts):
        if own := alone.get(account.name):
            attributes = list(_bins(account, own, fields, has_codes))
            baseline = _baseline(account, number, len(accounts), card, lowered.current) if has_codes else None
            characteristics.append(_characteristic(account.name, attributes, baseline, card, fields))
    for clause in joint:
        attributes = [_Attribute(clause.fires, gains[clause]), _Attribute(TRUE, 0)]
        characteristics.append(_characteristic(" and ".join(names[clause]), attributes, None, card, fields))

    # In a chain it scores every row, and its results say which count.
    passed = gate(lowered).passed if fields.chained else TRUE
    _give_results(card, passed, fields)
    for rank, worked_out in enumerate([None] * MOST_REASONS if has_codes else _reasons(accounts, fields), 1):
        name = f"reason{rank}_{fields.decision.name}"
        if worked_out is None:
            fields.read_result(name, "reasonCode", STRING, fields.where(passed), rank=str(rank))
        else:
            fields.give_result(name, STRING, worked_out, fields.where(passed))
    model = fields.model(
        "Scorecard",
        element("Characteristics", characteristics),
        initialScore=_points(first.start - second.start + card.handicap, card),
        useReasonCodes=str(has_codes).lower(),
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="max" if has_codes else None,
    )
    model.insert(
        0,
        element(
            "Extension", extender=EXTENDER, name="scale", value=" ".join(f"{each:f}" for each in card.scale)
        ),
    )
    required = () if fields.chained else lowered.withheld.inputs
    return _for_filled_rows(model, required) if required else model


def _bins(account: Account, gains: dict[Clause, int], fields: Fields, worded: bool) -> Iterator[_Attribute]:
    """Rules about one name may overlap and add up. Attributes never do: the first that holds counts."""
    name, plain = account.name, fields.plain
    masks = [(clause.fires_term.box[name], gain) for clause, gain in gains.items()]
    wordings = [(plain.space.term(when).box.get(name, -1), text) for when, text in account.wordings if worded]
    bins: dict[tuple[int, str | None], Mask] = {}
    for cell in bits_of(plain.space.cells[name].everything):
        wording = next((text for mask, text in wordings if has_bit(mask, cell)), account.usual_wording)
        key = sum(gain for mask, gain in masks if has_bit(mask, cell)), wording if worded else None
        bins[key] = bins.get(key, 0) | 1 << cell
    return (_Attribute(plain.mask(name, mask), *key) for key, mask in bins.items())


def _baseline(account: Account, number: int, count: int, card: Scorecard, current: bool) -> Fraction:
    """Just under the best score, since evaluators list a characteristic that lost nothing.

    Each is a little lower than the last, so that rounding cannot break a tie.
    """
    step = Fraction(1, 10 ** (len(str(count)) + 1))
    if card.units > 1:
        return account.start - Fraction(1, 100) - number * step
    return account.start - ((number + 1) * step / 10 if current else Fraction(1, 100))


def _points(units: Fraction | int, card: Scorecard) -> str:
    return f"{Decimal(units.numerator) / (units.denominator * card.units):f}"


def _characteristic(
    name: str, attributes: Sequence[_Attribute], baseline: Fraction | None, card: Scorecard, fields: Fields
) -> Element:
    parts = [
        element("Attribute", [fields.predicate(when)], partialScore=_points(gain, card), reasonCode=wording)
        for when, gain, wording in attributes
    ]
    return element(
        "Characteristic",
        parts,
        name=name,
        baselineScore=None if baseline is None else _points(baseline, card),
    )


def _for_filled_rows(model: Element, required: Sequence[str]) -> Element:
    """A Scorecard scores every row, so it is given only those without a blank in a required input."""
    filled = predicate(both(Missing(name, negated=True) for name in required), str, ())
    segments = [element("Segment", [filled, model])]
    parts = [
        *model.findall("MiningSchema"),
        element("Segmentation", segments, multipleModelMethod="selectFirst"),
    ]
    return element("MiningModel", parts, functionName="regression")


def _give_results(card: Scorecard, passed: Condition, fields: Fields) -> None:
    """The class, the points and the probabilities, from the score."""
    decision, where = fields.decision, fields.where(passed)
    score = Named(fields.hidden_output(f"sum_{decision.name}", "predictedValue", DOUBLE))
    # The plain function, since these are worked out only where there is a score.
    units = apply("rint", fields.expression(times(score, float(card.units))))
    first, second = (
        element("Constant", text=name, dataType=target_type(decision)["dataType"])
        for name in decision.classes
    )
    winner = apply("if", apply("greaterOrEqual", units, double(card.handicap)), first, second)
    fields.give_result(f"predicted_{decision.name}", target_type(decision), winner, where)
    whole = Named(
        fields.hidden_output(
            f"units_{decision.name}",
            "transformedValue",
            DOUBLE,
            units if where is None else apply("if", where, units),
        )
    )
    if "points" not in decision.classes:
        fields.give_result(
            f"{decision.name}.points", DOUBLE, fields.expression(over(whole, float(card.units))), where
        )
    totals: list[Formula] = [whole, float(card.handicap)]
    chances = odds(card, totals, calculate(Operation.GREATEST, *totals), lambda formula: formula)
    for name, chance in zip(decision.classes, chances, strict=True):
        share = fields.expression(over(chance, plus(*chances)), guarded=False)
        fields.give_result(f"{decision.name}.{name}", DOUBLE, share, where)


def _reasons(accounts: Sequence[Account], fields: Fields) -> Iterator[Element | None]:
    """For a card whose reasons are no reason codes. Each name has a key: its loss, and then its place."""
    count, keys, wordings = len(accounts), [], []
    for number, account in enumerate(accounts):
        charges = (Choice(((when, float(amount)),), 0.0) for when, amount in account.charges)
        loss = Sum((float(account.start), *charges))
        keys.append(fields.define(plus(times(loss, float(count)), float(count - 1 - number))))
        wording = Choice(tuple(account.wordings), account.usual_wording)
        wordings.append(fields.derive(fields.expression(wording), data_type=STRING))
    for _ in range(MOST_REASONS):
        worst = fields.define(calculate(Operation.GREATEST, 0.0, *keys))
        gaps = [fields.define(calculate(Operation.SUBTRACT, worst, key)) for key in keys]
        cases = tuple(
            (Compare(gap.name, "=", 0.0), Named(text)) for gap, text in zip(gaps, wordings, strict=True)
        )
        lost = Compare(worst.name, ">=", float(count))
        reason = fields.derive(
            fields.expression(Choice(((lost, Choice(cases, None)),), None)), data_type=STRING
        )
        yield field_ref(reason)
        for number, text in enumerate(wordings):  # each wording stands once
            others = apply(
                "if",
                apply("notEqual", field_ref(text), field_ref(reason)),
                field_ref(keys[number].name),
                double(0),
            )
            keys[number] = Named(
                fields.derive(apply("if", apply("isNotMissing", field_ref(reason)), others, double(0)))
            )
