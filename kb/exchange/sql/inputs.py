"""The table's cells as the values that rules test. This is `kb.engine.facts`, said in SQL."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import assert_never

from kb.engine.facts import Reader
from kb.engine.percentages import plain_threshold
from kb.engine.record import Engine
from kb.exchange.sql.clocks import seconds_in_utc
from kb.exchange.sql.columns import Column, Columns
from kb.exchange.sql.long_numbers import all_digits, is_long
from kb.exchange.sql.syntax import case
from kb.model import Domain, Kind
from kb.model.number import LONG
from kb.model.spelling import BLANKS, DAY, fold, spell_number

_REPLACEMENTS_PER_COLUMN = 12  # they nest, and databases limit the depth
_DOT_ABOVE = "\u0307"  # what Python leaves after the i when it lowers İ


class Inputs:
    """`given` is a column as the table has it, and a `word` is its text in lower case without outer spaces.

    With `clean`, cells are taken to need no forgiving.
    """

    def __init__(self, engine: Engine, columns: Columns, clean: bool) -> None:
        self.engine = engine
        self.columns = columns
        self.sql = columns.sql
        self.steps = columns.steps
        self.clean = clean

    def column(self, name: str, given: str) -> Column:
        cells = self.engine.space.cells[name]
        kind = cells.domain.kind
        match kind:
            case Kind.NUMBER | Kind.INTEGER:
                expression = self._number(name, given)
            case Kind.DATE:
                return Column(self.steps.define(name, self._date(name, given)), kind, is_date=True)
            case Kind.DATETIME:
                expression = self._seconds(name, given, cells.domain)
            case Kind.TIME:
                seconds = self.steps.define(name, self._seconds(name, given, cells.domain))
                expression = f"{seconds} - {DAY} * FLOOR({seconds} / {DAY})"
            case Kind.TEXT | Kind.SET:
                expression = self._category(self.engine.readers[name], cells.values, given)
            case _:
                assert_never(kind)
        column = self.steps.define(name, expression)
        if name in self.engine.file.operands:
            column = self.steps.define(name, self._unrounded(name, column, given))
        if not any(is_long(number, self.sql) for _, number in cells.bounds.values()):
            return Column(column, kind)
        word = self._folded(self.sql.cast(given, "TEXT"))
        return Column(column, kind, self.steps.define(name, all_digits(column, word, self.sql)))

    def among(self, name: str, words: tuple[str, ...]) -> str:
        """A column with an input's category, as a scoring model that knows these words reads it."""
        column = self.columns.of[name].name
        if set(words) <= set(self.engine.space.cells[name].values):
            return column
        reader = Reader(name, Domain(Kind.SET, words))
        return self.steps.define(name, self._category(reader, words, column))

    def _number(self, name: str, given: str) -> str:
        sql = self.sql
        text, number = sql.cast(given, "TEXT"), sql.cast(given, "DOUBLE")
        if sql.is_float32:  # a float32 stands for its shortest decimal
            number = case([(sql.is_float32.format(x=given), sql.cast(text, "DOUBLE"))], number)
        if self.clean:
            return number
        if sql.has_nan:
            number = f"NULLIF({number}, {sql.cast(sql.text('NaN'), 'DOUBLE')})"
        if sql.read_number is None:
            return case([(self._is_not_blank(self._folded(text)), number)])
        word = self.steps.define(name, case([(sql.is_text.format(x=given), self._folded(text))]))
        is_percent = f"{word} LIKE '%!%' ESCAPE '!'"
        hundredths = sql.concatenated([f"RTRIM(SUBSTR({word}, 1, LENGTH({word}) - 1))", "'e-2'"])
        numeral = self.steps.define(name, case([(is_percent, hundredths)], word))
        read = self._or_fail(
            sql.read_number.format(x=numeral), "DOUBLE", f"{name!r} needs a number, not ", word
        )
        whens = [(f"{word} IS NULL", number)]
        if threshold := plain_threshold(self.engine.file, name):
            plain = spell_number(threshold)
            complaint = f"the rules compare {name!r} with {plain}, not a percentage such as "
            whens.append((is_percent, self._failure("DOUBLE", complaint, word)))
        return case([*whens, (self._is_not_blank(word), read)])

    def _unrounded(self, name: str, double: str, given: str) -> str:
        """A LET is worked out in doubles, so the query stops at a whole number that they would round."""
        word = self._folded(self.sql.cast(given, "TEXT"))
        in_full = f"{word} NOT LIKE '%e%' AND {word} NOT LIKE '%.%' AND {word} NOT LIKE '%inf%'"
        complaint = f"{name!r} has too many digits for a LET in SQL: "
        is_long = f"ABS({double}) >= {self.sql.number(float(LONG))} AND {in_full}"
        return case([(is_long, self._failure("DOUBLE", complaint, word))], double)

    def _date(self, name: str, given: str) -> str:
        """An instant, and text with an offset, count in UTC."""
        sql = self.sql
        typed = [(test.format(x=given), value.format(x=given)) for test, value in sql.typed_dates]
        if self.clean:
            return case(typed, sql.to_date.format(x=given))
        word = self.steps.define(name, self._folded(sql.cast(given, "TEXT")))
        day = self._day_in(name, word)
        clock = case([(f"{word} LIKE '____-__-___%'", self._after_day(word))])
        seconds = seconds_in_utc(name, clock, self.columns, past_the_clock=True)
        days = f"{sql.days.format(x=day)} + FLOOR({sql.cast(seconds, 'DOUBLE')} / {DAY})"
        date = case([(f"{word} LIKE '____-__-__'", day)], sql.from_days.format(x=sql.cast(days, "INT")))
        read = self._or_fail(date, "DATE", f"{name!r} needs a date such as 2020-01-31, not ", word)
        return case([*typed, (self._is_not_blank(word), read)])

    def _seconds(self, name: str, given: str, domain: Domain) -> str:
        """Since 1970, or for a time since any midnight. An instant, and text with an offset, count in UTC."""
        sql = self.sql
        typed = [(test.format(x=given), value.format(x=given)) for test, value in sql.typed_seconds]
        if self.clean and sql.seconds:
            return sql.cast(case(typed, sql.seconds.format(x=given)), "DOUBLE")
        word = self.steps.define(name, self._folded(sql.cast(given, "TEXT")))
        clocks = [(f"{word} LIKE '____-__-__'", "'00:00'"), (_has_day(word), self._after_day(word))]
        seconds = seconds_in_utc(name, case(clocks, word), self.columns)
        if domain.kind is Kind.DATETIME:
            days = sql.cast(sql.days.format(x=self._day_in(name, word)), "DOUBLE")
            seconds = f"{days} * {DAY} + {seconds}"
        read = self._or_fail(seconds, "DOUBLE", f"{name!r} needs {domain.scale.wanted}, not ", word)
        return sql.cast(case([*typed, (self._is_not_blank(word), read)]), "DOUBLE")

    def _day_in(self, name: str, word: str) -> str:
        """A column with the date that a word starts with."""
        day = self.sql.read_date.format(x=f"SUBSTR({word}, 1, 10)")
        return self.steps.define(name, case([(_has_day(word), day)]))

    def _after_day(self, word: str) -> str:
        return self.sql.without_leading(f"SUBSTR({word}, 11)", "t, :")

    def _category(self, reader: Reader, known: tuple[str, ...], given: str) -> str:
        sql, name = self.sql, reader.name
        text = sql.cast(given, "TEXT")
        spellings = Counter(map(fold, known))
        wants_booleans = spellings.keys() & {"true", "false"} and not spellings.keys() & {"0", "1"}
        if wants_booleans and sql.as_flag:
            text = case([("1", "'true'"), ("0", "'false'")], text, of=sql.as_flag.format(x=given))
        # A database that loads a CSV file may make booleans of yes and no, however tidy the file.
        if self.clean and (wants_booleans or not reader.domain.aliases):
            return text
        if reader.domain.verbatim and sql.is_text:  # whole codes with a blank among them are often floats
            is_whole = f"NOT {sql.is_text.format(x=given)} AND {text} LIKE '%.0'"
            text = case([(is_whole, f"REPLACE({text}, '.0', '')")], text)
        text = self.steps.define(name, text)
        word = self._unknown_word(name, text, known)
        forgiven = {fold(category): category for category in known if spellings[fold(category)] == 1}
        forgiven |= reader.domain.aliases
        whens = [(sql.text(_one_sigma(folded)), sql.text(category)) for folded, category in forgiven.items()]
        whens += [(sql.text(blank), "NULL") for blank in sorted(BLANKS - forgiven.keys())]
        by_number = self._category_by_number(reader, given, word, otherwise=text)
        as_it_stands = [(f"{word} IS NULL", text)]
        if sql.empty_is_null:  # the word of a cell with only spaces is NULL too
            as_it_stands.insert(0, (f"{self._folded(text)} IS NULL", "NULL"))
        return case(as_it_stands, case(whens, by_number, of=word))

    def _category_by_number(self, reader: Reader, given: str, word: str, otherwise: str) -> str:
        """The text 3.00 is the category 3, and the code 03 is not. The number 1.1 is the category 1.10."""
        sql, name = self.sql, reader.name
        categories = {
            number: spellings[0]
            for number, spellings in reader.numerals.items()
            if len(spellings) == 1 and abs(number) < LONG
        }
        integers = [number for number, category in categories.items() if category == str(int(number))]
        if not categories or sql.read_number is None:
            as_floats = [(sql.text(repr(number)), sql.text(categories[number])) for number in integers]
            return case(as_floats, otherwise, of=word)
        first_digits = f"SUBSTR(REPLACE(REPLACE({word}, '+', ''), '-', ''), 1, 2)"
        is_code = self._among(first_digits, [f"0{digit}" for digit in range(10)])
        read = self.steps.define(name, case([(f"NOT {is_code}", sql.read_number.format(x=word))]))
        is_forgiven = f"NOT {sql.is_text.format(x=given)}"
        if integers:
            is_forgiven += (
                f" OR ({word} NOT LIKE '%e%' AND {read} IN ({', '.join(map(sql.number, integers))}))"
            )
        by_value = [(sql.number(number), sql.text(category)) for number, category in categories.items()]
        return case([(is_forgiven, case(by_value, otherwise, of=read))], otherwise)

    def _unknown_word(self, name: str, text: str, known: tuple[str, ...]) -> str:
        """A column with the word, or NULL where the text is known as it stands."""
        word = case([(f"NOT {self._among(text, known)}", text)]) if known else text
        # LOWER may know only ASCII, and not every database can compose accents.
        for count, (variant, letter) in enumerate(_letter_variants(known), 1):
            word = f"REPLACE({word}, {self.sql.text(variant)}, {self.sql.text(letter)})"
            if count % _REPLACEMENTS_PER_COLUMN == 0:
                word = self.steps.define(name, word)
        return self.steps.define(name, self._folded(word))

    def _among(self, text: str, words: Iterable[str]) -> str:
        listed = [self.sql.text(word) for word in words if word or not self.sql.empty_is_null]
        return f"{text} IN ({', '.join(listed)})"

    def _is_not_blank(self, word: str) -> str:
        return f"NOT {self._among(word, sorted(BLANKS))}"

    def _folded(self, text: str) -> str:
        return f"LOWER({self.sql.strip.format(x=text)})"

    def _or_fail(self, value: str, sql_type: str, complaint: str, word: str) -> str:
        """The value; if it is NULL, the query stops with the complaint and the word."""
        return f"COALESCE({value}, {self._failure(sql_type, complaint, word)})"

    def _failure(self, sql_type: str, complaint: str, word: str) -> str:
        message = self.sql.concatenated([self.sql.text(complaint), word])
        return self.sql.cast(self.sql.fail.format(message=message), sql_type)


def _has_day(word: str) -> str:
    return f"{word} LIKE '____-__-__%'"


def _one_sigma(text: str) -> str:
    """Python lowers a Greek sigma by its place in the word, and databases do not."""
    return text.replace("ς", "σ")


def _letter_variants(words: Iterable[str]) -> list[tuple[str, str]]:
    """Each other way to write a letter outside ASCII that the words hold, and the letter; longest first."""
    variants: dict[str, str] = {}
    for letter in sorted({letter for word in words for letter in fold(word) if not letter.isascii()}):
        forms = [letter]
        if len(capital := letter.upper()) == 1 and not capital.isascii():
            forms.append(capital)
        if letter == _DOT_ABOVE:
            forms.append("İ")
        for form in forms:
            lowered = _one_sigma(form.lower())
            for variant in (form, unicodedata.normalize("NFD", form)):
                if variant != lowered:
                    variants[variant] = lowered
    return sorted(variants.items(), key=lambda pair: -len(pair[0]))
