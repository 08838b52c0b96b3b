"""Habits from other languages and from speech, each with our spelling or the reason why there is none."""

import re
import unicodedata

from kb.language.scanner import Mistake, Sentence
from kb.model.spelling import nearest, read_amount, read_date, read_time

_PATTERNS = 'write STARTS WITH, ENDS WITH or CONTAINS, as in postcode STARTS WITH "E1"'
_NO_REGEX = f"there are no regular expressions; {_PATTERNS}"
_NO_LOOPS = "there are no loops; BY ALL, SUM, MIN and MAX collect from every rule that fires"
_NO_FUNCTIONS = "a file cannot define functions; name a formula or a condition with LET"
_NO_CLOCK = (
    "a file cannot read the clock, or its answers would change; pass the date in, as INPUT today: DATE"
)
_NO_CHOICE = "a formula cannot choose; write DECIDE name: NUMBER, with a rule for each case"
_NO_POWER = "there are no powers; multiply, as in x * x"
_NO_REMAINDER = "there is no remainder; write x - n * floor(x / n). A percentage has no space, as in 12%"
_BLANKS = "write IS MISSING or IS NOT MISSING"
_PLAIN_NUMBER = "write a number in full, with no unit or currency sign"
_WITH_UNIT = re.compile(r"-?[\d.]+([^\W\d_]+)")
# With a year of two digits, only a leading zero tells a date from a division.
_SLASHED_DATE = re.compile(
    r"[0-3]?\d/[0-3]?\d/(?:19|20)\d\d|(?:19|20)\d\d/[01]\d/[0-3]\d|(?:0\d/\d\d|\d\d/0\d)/\d\d"
)
_CLOCKS = frozenset({"TODAY", "NOW", "CURRENT_DATE", "CURRENT_TIMESTAMP", "GETDATE", "SYSDATE"})

_SIGNS = {"&": "AND", "&&": "AND", "|": "OR", "||": "OR"}
_STATEMENTS = {
    **dict.fromkeys(["INCLUDE", "IMPORT", "REQUIRE", "LOAD"], 'write USE "file.rules"'),
    **dict.fromkeys(["FOR", "FOREACH", "WHILE", "LOOP"], _NO_LOOPS),
    **dict.fromkeys(["DEF", "FUNCTION", "FUNC", "MACRO"], _NO_FUNCTIONS),
    **dict.fromkeys(["CONST", "VAR", "SET", "DEFINE"], "write LET name = value"),
    **dict.fromkeys(["RETURN", "SELECT"], "write OUTPUT and the names to return"),
    **dict.fromkeys(
        ["ELIF", "ELSEIF", "ELSIF"], "write IF; under BY ORDER the first rule that fires decides"
    ),
    "OTHERWISE": "write DEFAULT, for the records that no rule takes",
}
_TYPES = {
    **dict.fromkeys(["BOOL", "BOOLEAN"], "write {true, false}"),
    **dict.fromkeys(["MONEY", "CURRENCY", "DECIMAL", "FLOAT", "DOUBLE", "REAL", "PERCENT"], "write NUMBER"),
    **dict.fromkeys(["STRING", "STR", "VARCHAR"], "write TEXT"),
    **dict.fromkeys(["CATEGORY", "ENUM"], "list its values, as in {own, rent}"),
    "INT": "write INTEGER",
    "TIMESTAMP": "write DATETIME",
}
_TESTS = {
    **dict.fromkeys(
        ["LIKE", "ILIKE", "STARTSWITH", "ENDSWITH", "STARTS_WITH", "ENDS_WITH", "BEGINS"], _PATTERNS
    ),
    **dict.fromkeys(["MATCHES", "REGEXP", "REGEX", "RLIKE"], _NO_REGEX),
    **dict.fromkeys(["NULL", "BLANK", "EMPTY", "NONE"], _BLANKS),
    "BETWEEN": "write a range as 18 <= age <= 65",
    "INCLUDES": "write HAS for a list, and CONTAINS for text",
    "MOD": _NO_REMAINDER,
}
_FUNCTIONS = {
    **dict.fromkeys(_CLOCKS, _NO_CLOCK),
    **dict.fromkeys(["IIF", "IFS", "CASE", "SWITCH"], _NO_CHOICE),
    **dict.fromkeys(["IFNULL", "NVL", "FILLNA"], "write coalesce(x, 0)"),
    **dict.fromkeys(["ISNULL", "ISBLANK", "ISNA"], _BLANKS),
    **dict.fromkeys(
        ["DATEDIFF", "DATEDIF", "DATE_DIFF", "AGE"], "write years(from, to), months, days, hours or minutes"
    ),
    **dict.fromkeys(
        ["LEFT", "RIGHT", "SUBSTR", "SUBSTRING", "STARTSWITH", "ENDSWITH", "CONTAINS"], _PATTERNS
    ),
    **dict.fromkeys(["MATCHES", "MATCH", "REGEX", "REGEXP"], _NO_REGEX),
    **dict.fromkeys(["LOWER", "UPPER", "TRIM"], "leave it out; tests forgive letter case and outer spaces"),
    **dict.fromkeys(
        ["POW", "POWER", "SQRT", "EXP", "LOG"],
        "there are no powers, roots or logarithms, which could not be exact",
    ),
    **dict.fromkeys(["LEN", "LENGTH", "SIZE"], "write count(name) for a decision BY ALL"),
    "MINUTE": "test the time of day, as in time(t) > 14:30",
    "DAY": "there is no day of the month; there are weekday(d), month(d) and days(from, to)",
    "LEAST": "write min",
    "GREATEST": "write max",
    "CEILING": "write ceil",
    "SUM": "add with +, or write DECIDE name: NUMBER BY SUM",
    "MOD": _NO_REMAINDER,
    "DATE": "write a date as it is, such as 2026-03-01",
}


def foreign_sign(sentence: Sentence, at: int) -> Mistake | None:
    """For a token that is no word of the language."""
    token = sentence.tokens[at]
    if token in _SIGNS:
        return sentence.error(at, "syntax", f"write {_SIGNS[token]} for {token}", _SIGNS[token])
    if sign := next((each for each in ("&&", "||") if each in token), None):
        return sentence.error(
            at, "syntax", f"write {_SIGNS[sign]} for {sign}", token.replace(sign, f" {_SIGNS[sign]} ")
        )
    if re.fullmatch(r"-?[\d.]+", "".join(each for each in token if unicodedata.category(each) != "Sc")):
        return _hinted(sentence, at, _PLAIN_NUMBER)
    before = sentence.tokens[at - 1].upper()
    hints = {
        "%": _NO_REMAINDER,
        "~": _NO_REGEX,
        "?": _NO_CHOICE if sentence.kinds[at - 1] != "compare" else _BLANKS,
    }
    hint = _STATEMENTS.get(sentence.tokens[0].upper()) or _TESTS.get(before) or hints.get(token)
    return _hinted(sentence, at, hint or (_NO_POWER if "^" in token else None))


def foreign_syntax(sentence: Sentence, at: int) -> Mistake | None:
    """For a statement that stops making sense at a token."""
    kinds, words = [*sentence.kinds, ""], [*(token.upper() for token in sentence.tokens), ""]
    if words[0] in _STATEMENTS and kinds[1] != ":":
        return _hinted(sentence, 0, _STATEMENTS[words[0]])
    if words[at] in _TESTS:
        return _hinted(sentence, at, _TESTS[words[at]])
    if kinds[at] in ("AND", ",") and "THEN" in kinds[:at] and "compare" in kinds[at:]:
        hint = "a rule has one conclusion; decide a tier, and then decide each value from it"
    elif kinds[0] == "LET" and at == 2 and kinds[at] == "(":
        hint = _NO_FUNCTIONS
    elif (
        at > 1 and kinds[at - 1] in ("compare", "(") and (kinds[at] == "IF" or words[at - 1] == "CASE")
    ) or (kinds[at] in ("WHEN", "IF") and kinds[0] == "LET"):
        hint = _NO_CHOICE
    elif words[at] == "!":
        hint = "write NOT for !"
    elif ":" in words[at][1:] and kinds[at] == "word" and read_date(words[at - 1]) is not None:
        hint = f"join a date and a time with T, as in {words[at - 1]}T{words[at]}"
    elif kinds[at - 1 : at + 1] == ["*", "*"]:
        hint = _NO_POWER
    elif (kinds[at] == "[" and kinds[at - 1] in ("IN", "compare")) or (
        kinds[at] == "," and kinds[max(at - 3, 0) : at - 1] == ["IN", "("]
    ):
        hint = "a list goes in braces, as in {a, b}"
    else:
        return _hinted(sentence, at, _everyday_wording(sentence, at))
    return _hinted(sentence, at, hint)


def _everyday_wording(sentence: Sentence, at: int) -> str | None:
    """The advice for a statement that is worded as one would say it."""
    kinds, tokens = [*sentence.kinds, ""], [*sentence.tokens, ""]
    if at < 2:
        return None
    match kinds[at - 2 : at + 1]:
        case [_, "IS", "word"] | ["IS", "NOT", "word"] if not nearest(tokens[at], ["MISSING", "NOT"]):
            sign = "=" if kinds[at - 1] == "IS" else "!="
            return f"IS goes with MISSING; for a value, write {sign} {tokens[at]}"
        case ["THEN" | "ELSE" | "DEFAULT" as keyword, "word", ""]:
            return f"name what is decided, as in {keyword} result = {tokens[at - 1]}"
        case ["BECAUSE", "word", kind] if kind not in ("[", ":", "") and not sentence.quoted(at - 1):
            return "the wording after BECAUSE goes in double quotes"
        case [_, _, "ELSE"] if "THEN" in kinds[:at]:
            return "ELSE starts a line of its own"
        case [_, "word", "IF"] if kinds[0] == "EXPECT":
            return "write WHEN for IF in an EXPECT"
        case [_, "AND" | "OR", "compare"]:
            return "each test names its input, as in age >= 18 AND age < 65"
        case [":", "word", "compare"] if kinds[0] == "INPUT":
            return "write its limits with FROM and TO, as in NUMBER FROM 0 TO 100"
        case [_, "word", "word"] if tokens[at - 1].endswith("%") and tokens[at].lower() == "of":
            return "multiply by a percentage, as in 10% * price"
        case ["INPUT", "word", "word" | "{"] if ":" not in kinds:
            return f"a colon goes before the type, as in INPUT {tokens[1]}: NUMBER"
        case _:
            return None


def slashed_date(sentence: Sentence) -> Mistake | None:
    """`01/04/2020` would be read as two divisions."""
    tokens = sentence.tokens
    for at in range(len(tokens) - 4):
        if tokens[at + 1] == "/" and _SLASHED_DATE.fullmatch(text := "".join(tokens[at : at + 5])):
            first, last = sentence.place(at), sentence.place(at + 4)
            if (last.line, last.column + last.length) == (first.line, first.column + len(text)):
                hint = f"write the date {text} as year-month-day, such as 2020-01-31; to divide, add spaces"
                return _hinted(sentence, at, hint)
    return None


def dressed_constant(sentence: Sentence, at: int) -> Mistake | None:
    """For text that is compared by order, such as `10k`, `2pm` or a date in quotes."""
    word, hint = sentence.word(at), None
    if sentence.quoted(at) and any(read(word) is not None for read in (read_amount, read_date, read_time)):
        hint = f"quotes make it text, which has no order; write {word}"
    elif found := _WITH_UNIT.fullmatch(word):
        is_time = found[1].lower() in ("am", "pm")
        advice = "write a time as 14:30" if is_time else _PLAIN_NUMBER
        hint = f"{word!r} is text, which has no order; {advice}"
    return None if hint is None else sentence.error(at, "type", hint)


def foreign_type(sentence: Sentence, at: int) -> Mistake | None:
    word = sentence.word(at)
    hint = _TYPES.get(word.upper())
    return None if hint is None else sentence.error(at, "unknown-type", f"unknown type {word!r}; {hint}")


def foreign_function(sentence: Sentence, at: int) -> Mistake | None:
    return _hinted(sentence, at, _FUNCTIONS.get(sentence.tokens[at].upper()))


def clock_habit(sentence: Sentence, at: int) -> Mistake | None:
    """For a word that names nothing."""
    return _hinted(sentence, at, _NO_CLOCK if sentence.tokens[at].upper() in _CLOCKS else None)


def _hinted(sentence: Sentence, at: int, hint: str | None) -> Mistake | None:
    return None if hint is None else sentence.error(at, "syntax", hint)
