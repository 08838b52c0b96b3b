"""A date as its days since 1970, worked out from ISO text. Evaluators do not all have PMML's date type."""

from xml.etree.ElementTree import Element

from kb.exchange.lowering.formulas import Choice, Formula, Named, Product, Quotient, Sum
from kb.exchange.pmml.write.expressions import Derive, apply, expression, field_ref, replaced
from kb.model import Compare

# Its groups are the hour, the minute, and the offset's sign, hours and minutes. Any other text matches with
# them empty. It has no character classes, because one evaluator's XML reader cuts a constant at a second `]`.
_WITH_TIME = r"^(?:.{11}(\d\d):(\d\d)(?:\d|:|\.|,)* ?Z?(?:(\+|-)(\d\d):?(\d\d)?)?|.*)$"
_WITH_OFFSET = r"^(?:.{11}(\d\d):(\d\d)(?:\d|:|\.)* ?(\+|-)(\d\d):?(\d\d)?|.*)$"  # see `embedded`
_MINUTES_IN_A_DAY = 24 * 60
_EPOCH = 719469  # what the sum in `days` comes to for 1970-01-01


class DayNumber:
    def __init__(self, field: str, derive: Derive, current: bool) -> None:
        self.field = field
        self.present = apply("isNotMissing", field_ref(field))
        self._derive = derive
        self._pattern = _WITH_TIME if current else _WITH_OFFSET

    def derive(self, value: Element) -> str:
        return self._derive(apply("if", self.present, value))

    def days(self) -> Named:
        to_utc = self._days_to_utc()
        # 2020-01-31T10:00 becomes the number 2020001031.0, with three digits each for the month and the day.
        day_text = replaced(field_ref(self.field), "[T ].*", ".0")
        digits = Named(self.derive(replaced(day_text, "-", "0")))
        month = self._last_three_digits(self._floor(digits, 1000))
        # Years start in March here, so that a leap day comes last.
        before_march = Compare(month.name, "<", 3.0)
        year = self._define(Sum((self._floor(digits, 1_000_000), Choice(((before_march, -1),), 0))))
        months_since_march = Sum((month, Choice(((before_march, 9),), -3)))
        leap_days = self._floor(year, 4), Product(-1, self._floor(year, 100)), self._floor(year, 400)
        # From March on, every five months have 153 days.
        before_month = self._floor(Sum((Product(153, months_since_march), 2)), 5)
        day = self._last_three_digits(digits)
        total = Sum((Product(365, year), *leap_days, before_month, day, to_utc, -_EPOCH))
        return self._define(total)

    def _days_to_utc(self) -> Named:
        """How far the day in UTC is from the day as written, which ends at 24:00."""
        hour, minute = self._from_groups("0$1"), self._from_groups("0$2")
        # `$30` is the sign and then a 0.
        offset_hours, offset_minutes = self._from_groups("$30$4"), self._from_groups("$30$5")
        minutes = Sum((Product(60, hour), minute, Product(-60, offset_hours), Product(-1, offset_minutes)))
        return self._floor(minutes, _MINUTES_IN_A_DAY)

    def _from_groups(self, groups: str) -> Named:
        """A number from the time or the offset; 0 if the text has none."""
        return Named(self.derive(replaced(field_ref(self.field), self._pattern, f"{groups}.0")))

    def _floor(self, dividend: Formula, divisor: int) -> Named:
        return Named(self.derive(apply("floor", _over_fields(Quotient(dividend, divisor)))))

    def _last_three_digits(self, number: Named) -> Named:
        return self._define(Sum((number, Product(-1000, self._floor(number, 1000)))))

    def _define(self, formula: Formula) -> Named:
        return Named(self.derive(_over_fields(formula)))


def _over_fields(formula: Formula) -> Element:
    return expression(formula, field_of=lambda field: field, derive=None)
