"""Habits from other languages, each with our spelling or the reason why there is none."""

from kb.language.scanner import Mistake, Sentence
from kb.model.spelling import read_date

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
        return None
    return _hinted(sentence, at, hint)


def foreign_function(sentence: Sentence, at: int) -> Mistake | None:
    return _hinted(sentence, at, _FUNCTIONS.get(sentence.tokens[at].upper()))


def clock_habit(sentence: Sentence, at: int) -> Mistake | None:
    """For a word that names nothing."""
    return _hinted(sentence, at, _NO_CLOCK if sentence.tokens[at].upper() in _CLOCKS else None)


def _hinted(sentence: Sentence, at: int, hint: str | None) -> Mistake | None:
    return None if hint is None else sentence.error(at, "syntax", hint)
