"""A time of day in text, such as `9:30:15.5 pm +01:00`, as seconds. This is `kb.model.spelling`, said in SQL.

Databases differ in the text that they take for a time, so it is cut up here, alike for all.
"""

from kb.exchange.sql.columns import Columns
from kb.exchange.sql.syntax import case, chain

_DIGITS = "0123456789"


def seconds_in_utc(hint: str, clock: str, columns: Columns) -> str:
    """Since the midnight that starts the written day, from lower-case text. NULL if that is no time."""
    sql = columns.sql

    def define(expression: str) -> str:
        return columns.steps.define(hint, expression)

    def number(digits: str) -> str:
        return sql.cast(digits, "INT")

    clock = define(clock)
    clock = define(case([(f"{clock} LIKE '_:%'", f"'0' || {clock}")], clock))
    hour, minute = f"SUBSTR({clock}, 1, 2)", f"SUBSTR({clock}, 4, 2)"
    second = define(case([(f"{clock} LIKE '__:__:%'", f"SUBSTR({clock}, 7, 2)")], "'00'"))
    zone = sql.without_leading(f"SUBSTR({clock}, 6)", f":.,{_DIGITS}")
    for word in (" ", "am", "pm", "utc", "gmt", "z", ":"):
        zone = f"REPLACE({zone}, '{word}', '')"
    zone = define(zone)
    zone = define(
        case([("0", "'+0000'"), ("2", f"{zone} || '00'"), ("3", f"{zone} || '00'")], zone, f"LENGTH({zone})")
    )
    is_time = [
        f"{clock} LIKE '__:__%'",
        f"SUBSTR({clock}, 6, 1) NOT IN ({', '.join(map(sql.text, _DIGITS))})",
        sql.without_leading(f"{hour} || {minute} || {second} || SUBSTR({zone}, 2)", _DIGITS) + " = ''",
        f"{hour} < '24' AND {minute} < '60' AND LENGTH({second}) = 2 AND {second} < '60'",
        f"SUBSTR({zone}, 1, 1) IN ('+', '-') AND LENGTH({zone}) IN (4, 5)",
    ]
    halves = [(f"{clock} LIKE '%pm%' AND {hour} < '12'", "12"), (f"{clock} LIKE '12%am%'", "-12")]
    hours = f"{number(hour)} + {case(halves, '0')} - {number(f'SUBSTR({zone}, 1, LENGTH({zone}) - 2)')}"
    minutes = f"{number(minute)} - {number(f'SUBSTR({zone}, 1, 1) || SUBSTR({zone}, LENGTH({zone}) - 1)')}"
    return case([(chain("AND", is_time), f"3600 * ({hours}) + 60 * ({minutes}) + {number(second)}")])
