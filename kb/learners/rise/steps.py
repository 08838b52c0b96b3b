"""RISE's working, by pass. A pass tries to widen every rule, which is too much to show."""

from collections.abc import Sequence

from kb.learners.steps.parts import Amount, Table
from kb.learners.steps.recorder import Recorder


def show_passes(recorder: Recorder, passes: Sequence[tuple[int, float]], useful: int) -> None:
    """`passes` has the number of rules after each, and the weight of the rows that it put right."""
    recorder.section(
        "Widening rules",
        f"Each of the {recorder.data.rows:,} different rows starts as a rule. A pass widens each rule to the "
        "nearest row of its class, unless leave-one-out accuracy would fall. Rules that become equal merge.",
    )
    lines = [
        {"pass": number, "rules": Amount(rules), "rows_put_right": Amount(gain)}
        for number, (rules, gain) in enumerate(passes, 1)
    ]
    ending = f"The last pass gains nothing. The rules that win no row are dropped, which leaves {useful:,}."
    recorder.add("passes", "", Table("passes", lines), ending, rules=useful)
