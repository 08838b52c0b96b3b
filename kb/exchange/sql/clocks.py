"""A time of day in text, such as `9:30:15.5 pm +01:00`, as seconds. This is `kb.model.spelling`, said in SQL.

Databases differ in the text that they take for a time, so it is cut up here, alike for all.
"""

from kb.exchange.sql.columns import Columns
from kb.exchange.sql.syntax import case, chain

_DIGITS = "0123456789"


def seconds_in_utc(hint: str, clock: str, columns: Columns, *, past_the_clock: bool = False) -> str:
    """Since the midnight that starts the written day, from lower-case text. NULL if that is no time.

    `past_the_clock` is for the time after a DATE: it may have the hour 24, and its seconds do not count.
    """
    sql = columns.sql

    def define(expression: str) -> str:
        return columns.steps.define(hint, expression)

    def number(digits: str) -> str:
        return sql.cast(digits, "INT")

    def length(text: str) -> str:
        return f"COALESCE(LENGTH({text}), 0)"  # to Oracle, empty text is NULL

    clock = define(clock)
    clock = define(case([(f"{clock} LIKE '_:%'", sql.concatenated(["'0'", clock]))], clock))
    hour, minute = f"SUBSTR({clock}, 1, 2)", f"SUBSTR({clock}, 4, 2)"
    second = define(case([(f"{clock} LIKE '__:__:%'", f"SUBSTR({clock}, 7, 2)")], "'00'"))
    zone = sql.without_leading(f"SUBSTR({clock}, 6)", f":.,{_DIGITS}")
    for word in (" ", "am", "pm", "utc", "gmt", "z", ":"):
        zone = f"REPLACE({zone}, '{word}', '')"
    zone = define(zone)
    on_the_hour = sql.concatenated([zone, "'00'"])
    zone = define(case([("0", "'+0000'"), ("2", on_the_hour), ("3", on_the_hour)], zone, length(zone)))
    digits = sql.concatenated([hour, minute, second, f"SUBSTR({zone}, 2)"])
    is_time = [
        f"{clock} LIKE '__:__%'",
        f"COALESCE(SUBSTR({clock}, 6, 1), ' ') NOT IN ({', '.join(map(sql.text, _DIGITS))})",
        f"{length(sql.without_leading(digits, _DIGITS))} = 0",
        f"{minute} < '60' AND LENGTH({second}) = 2",
        f"{hour} <= '24'" if past_the_clock else f"{hour} < '24' AND {second} < '60'",
        f"SUBSTR({zone}, 1, 1) IN ('+', '-') AND LENGTH({zone}) IN (4, 5)",
    ]
    halves = [(f"{clock} LIKE '%pm%' AND {hour} < '12'", "12"), (f"{clock} LIKE '12%am%'", "-12")]
    hours = f"{number(hour)} + {case(halves, '0')} - {number(f'SUBSTR({zone}, 1, LENGTH({zone}) - 2)')}"
    zone_minutes = sql.concatenated([f"SUBSTR({zone}, 1, 1)", f"SUBSTR({zone}, LENGTH({zone}) - 1)"])
    minutes = f"{number(minute)} - {number(zone_minutes)}"
    seconds = "0" if past_the_clock else number(second)
    return case([(chain("AND", is_time), f"3600 * ({hours}) + 60 * ({minutes}) + {seconds}")])
