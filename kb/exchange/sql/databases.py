"""The dialect of each database. sqlglot translates a portable one for those that have none."""

from dataclasses import replace

from sqlglot import Dialects

from kb.exchange.sql.dialect import Carry, Dialect
from kb.exchange.sql.numerals import FROM_WHOLE_NUMBERS, WITH_CAST, WITH_SUFFIX
from kb.exchange.sql.syntax import ALWAYS
from kb.model import OptionError
from kb.model.spelling import unknown_choice

# Its exponent is at most 299, so that the cast does not overflow.
_NUMERAL = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?0*[12]?[0-9]?[0-9])?$"
# What Python strips from text, as code points and for three kinds of regular expression.
_SPACE_CODES = ",".join(str(code) for code in range(0x3001) if chr(code).isspace())
_SPACE = r"[\t-\r\x1c- \u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_SPACE_RE2 = r"[\t-\r\x1c-\x1f\x85\pZ]"
_SPACE_SPARK = _SPACE.replace("\\", "\\\\")
# SQLite lowers only ASCII, so other text is gone through a letter at a time.
_CAPITALS = "".join(
    letter
    for letter in map(chr, [*range(0x80, 0x590), *range(0x1E00, 0x1F00)])
    if letter != letter.lower() and len(letter.lower()) == 1
)
_SQLITE_LOWER = f"""CASE WHEN {{x}} GLOB '*[^ -~]*' THEN (
      WITH RECURSIVE kb_letters(done, rest) AS (
        SELECT '', LOWER({{x}}) UNION ALL
        SELECT done || SUBSTR(SUBSTR(rest, 1, 1) || '{"".join(map(str.lower, _CAPITALS))}',
          1 + INSTR('{_CAPITALS}', SUBSTR(rest, 1, 1)), 1), SUBSTR(rest, 2)
        FROM kb_letters WHERE rest <> ''
      ) SELECT done FROM kb_letters WHERE rest = ''
    ) ELSE LOWER({{x}}) END"""

_DAY_IN_UTC = "CAST(CAST(CAST({x} AS TEXT) AS TIMESTAMPTZ) AT TIME ZONE 'UTC' AS DATE)"

_DUCKDB = Dialect(
    name="duckdb",
    carry=Carry.STAR,
    fail="ERROR({message})",
    is_text="(TYPEOF({x}) = 'VARCHAR' OR TYPEOF({x}) LIKE 'ENUM%')",
    strip=f"REGEXP_REPLACE({{x}}, '^{_SPACE_RE2}+|{_SPACE_RE2}+$', '', 'g')",
    read_number=f"CASE WHEN REGEXP_MATCHES({{x}}, '{_NUMERAL}') THEN CAST({{x}} AS DOUBLE) END",
    is_float32="TYPEOF({x}) = 'FLOAT'",
    lower="LOWER(NFC_NORMALIZE({x}))",
    typed_dates=(
        ("TYPEOF({x}) IN ('DATE', 'TIMESTAMP', 'TIMESTAMP_NS')", "CAST({x} AS DATE)"),
        ("TYPEOF({x}) = 'TIMESTAMP WITH TIME ZONE'", _DAY_IN_UTC),
    ),
    typed_seconds=(
        # Without the cast, the planner misjudges the range of a TIMESTAMP_S, and drops tests that can hold.
        (
            "TYPEOF({x}) IN ('DATE', 'TIMESTAMP', 'TIMESTAMP_S', 'TIMESTAMP_MS', 'TIMESTAMP_NS')",
            "FLOOR(EPOCH(CAST({x} AS TIMESTAMP)))",
        ),
        ("TYPEOF({x}) = 'TIMESTAMP WITH TIME ZONE'", "FLOOR(EPOCH(CAST({x} AS TIMESTAMPTZ)))"),
    ),
    from_seconds="MAKE_TIMESTAMP(CAST({x} AS BIGINT) * 1000000)",
)
_SQLITE = Dialect(
    name="sqlite",
    carry=Carry.JSON,
    fence="LIMIT -1 OFFSET 0",
    nesting=5,
    most_columns=2000,
    fail="JSON_EXTRACT('0', {message})",  # a SELECT cannot raise an error, but a bad path gets quoted
    is_text="TYPEOF({x}) = 'text'",
    strip=f"TRIM({{x}}, CHAR({_SPACE_CODES}))",
    case_sensitive="{x} COLLATE BINARY",
    as_flag="+{x}",
    numerals=FROM_WHOLE_NUMBERS,
    read_number="CASE WHEN CAST({x} AS NUMERIC) = +{x} THEN CAST({x} AS REAL) END",
    read_whole="CAST(CAST({x} AS NUMERIC) AS INTEGER)",
    longest_whole=9 * 10**18,
    has_decimals=False,
    has_nan=False,
    is_finite="ABS({x}) < 9e999",
    greatest="MAX",
    date_constant="'{x}'",
    to_date="DATE({x})",
    read_date="CASE WHEN DATE({x}, '+0 days') = {x} THEN {x} END",
    days="(JULIANDAY({x}) - 2440587.5)",
    from_days="DATE({x} + 2440587.5)",
    date_parts=tuple(f"CAST(STRFTIME('%{part}', {{x}}) AS INTEGER)" for part in "Ymd"),
    seconds="STRFTIME('%s', {x})",
    from_seconds="DATETIME({x}, 'unixepoch')",
    time_of="TIME({x})",
    lower=_SQLITE_LOWER,
    least="MIN",
)
_POSTGRES = Dialect(
    name="postgres",
    carry=Carry.ROW,
    fence="OFFSET 0",
    most_columns=1600,
    ignores_case=False,
    fail="CAST(CAST({message} AS INTEGER) AS TEXT)",
    is_text="CAST(PG_TYPEOF({x}) AS TEXT) IN ('text', 'character varying', 'character')",
    strip=f"REGEXP_REPLACE({{x}}, '^{_SPACE}+|{_SPACE}+$', '', 'g')",
    numerals=WITH_CAST,
    read_number=f"CASE WHEN {{x}} ~ '{_NUMERAL}' THEN CAST({{x}} AS DOUBLE PRECISION) END",
    is_float32="CAST(PG_TYPEOF({x}) AS TEXT) = 'real'",
    typed_dates=(("CAST(PG_TYPEOF({x}) AS TEXT) = 'timestamp with time zone'", _DAY_IN_UTC),),
    lower='LOWER(NORMALIZE({x}) COLLATE "und-x-icu") COLLATE "default"',
)
_SPARK = Dialect(
    name="spark",
    carry=Carry.STAR,
    exclude="EXCEPT",
    uncounted="SELECT kb_cases.* FROM ({x}) kb_cases LATERAL VIEW EXPLODE(ARRAY(1)) kb_once",
    nesting=10,
    expands_variables=True,
    # At a bare bracket Spark's parser looks ahead to its end, which fills the memory when they nest.
    bracket="POSITIVE(",
    concat="CONCAT",
    fail="RAISE_ERROR({message})",
    is_text="TYPEOF({x}) = 'string'",
    strip=f"REGEXP_REPLACE({{x}}, '^{_SPACE_SPARK}+|{_SPACE_SPARK}+$', '')",
    read_number=f"CASE WHEN {{x}} RLIKE '{_NUMERAL}' THEN CAST({{x}} AS DOUBLE) END",
    is_float32="TYPEOF({x}) = 'float'",
    typed_dates=(
        (
            "TYPEOF({x}) = 'timestamp'",
            "DATE_FROM_UNIX_DATE(CAST(FLOOR(UNIX_SECONDS(CAST({x} AS TIMESTAMP)) / 86400) AS INT))",
        ),
    ),
    days="DATEDIFF({x}, DATE '1970-01-01')",
    from_days="DATE_FROM_UNIX_DATE({x})",
    seconds=None,
    typed_seconds=(("TYPEOF({x}) = 'timestamp'", "UNIX_SECONDS(CAST({x} AS TIMESTAMP))"),),
    from_seconds="(TIMESTAMP_NTZ '1970-01-01 00:00:00' + MAKE_DT_INTERVAL(0, 0, 0, {x}))",
    time_of="DATE_FORMAT({x}, 'HH:mm:ss')",
    trim_leading="TRIM(LEADING {characters} FROM {x})",
    floor="CASE WHEN ABS({x}) < 1e18 THEN FLOOR({x}) ELSE {x} END",  # FLOOR gives a 64-bit integer
    nearest="RINT({x})",
)
# It minds case, accents and final spaces. MySQL and MariaDB each read one of the two comments.
_EXACT = "CAST({x} AS CHAR CHARSET utf8mb4) COLLATE /*!80017 utf8mb4_0900_bin */ /*M! utf8mb4_nopad_bin */"
_MYSQL = Dialect(
    name="mysql",
    carry=Carry.HASH,
    fence="LIMIT 18446744073709551615",
    nesting=10,
    most_columns=1000,
    most_steps=60,
    casts=(("TEXT", _EXACT), ("INT", "CAST({x} AS SIGNED)"), ("BIGINT", "CAST({x} AS SIGNED)")),
    concat="CONCAT",
    fail="~0 + LENGTH({message})",  # a SELECT cannot raise an error, but a sum that overflows gets quoted
    is_text="COERCIBILITY({x}) < 5",
    strip="REGEXP_REPLACE({x}, '^[[:space:]]+|[[:space:]]+$', '')",
    trim_leading="REGEXP_REPLACE({x}, CONCAT('^[', {characters}, ']+'), '')",
    exact_text=_EXACT,
    # A number, or a BIT.
    as_flag="CASE WHEN COERCIBILITY({x}) >= 5 OR HEX({x}) IN ('0', '1', '00', '01') THEN {x} + 0 END",
    read_number=f"CASE WHEN {{x}} REGEXP '{_NUMERAL}' THEN CAST({{x}} AS DOUBLE) END",
    has_nan=False,
    is_float32=ALWAYS,  # a query cannot ask for a column's type
    floor="CAST(FLOOR({x}) AS DOUBLE)",
    nearest="CAST(ROUND({x}) AS DOUBLE)",
    read_date="CAST({x} AS DATE) + INTERVAL 0 DAY",  # NULL for a month or a day of 0
    days="DATEDIFF({x}, DATE '1970-01-01')",
    from_days="(DATE '1970-01-01' + INTERVAL {x} DAY)",
    seconds=None,
    from_seconds="(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL CAST({x} AS SIGNED) SECOND)",
)
_ORACLE = Dialect(
    name="oracle",
    carry=Carry.JOIN,
    nesting=4,
    most_columns=1000,
    same="DECODE({x}, {y}, 1, 0) = 1",
    limit="FETCH FIRST {x} ROWS ONLY",
    no_table=" FROM dual",
    casts=(
        ("TEXT", "CAST({x} AS VARCHAR2(4000))"),
        ("DOUBLE", "CAST({x} AS BINARY_DOUBLE)"),
        ("BIGINT", "CAST({x} AS NUMBER(19))"),
    ),
    capitalises_names=True,
    fail="{message}",  # the cast around it fails
    is_text="",
    strip="TRIM({x})",
    empty_is_null=True,
    numerals=WITH_SUFFIX,
    read_number=None,
    is_finite="ABS({x}) < BINARY_DOUBLE_INFINITY",
    log10="LOG(10, {x})",
    to_date="TRUNC(CAST({x} AS DATE))",
    read_date="TO_DATE({x}, 'YYYY-MM-DD')",
    seconds=None,
    from_seconds="(TIMESTAMP '1970-01-01 00:00:00' + NUMTODSINTERVAL({x}, 'SECOND'))",
    time_of="TO_CHAR({x}, 'HH24:MI:SS')",
)
# Only what sqlglot can translate for any database.
_PORTABLE = Dialect(
    name="duckdb",
    carry=Carry.JOIN,
    nesting=4,
    most_columns=1000,
    fail="{message}",  # the cast around it fails
    is_text="",  # it is asked only where there is a `read_number`
    strip="TRIM({x})",
    read_number=None,
    has_nan=False,
    days="DATE_DIFF('day', DATE '1970-01-01', {x})",
    from_days="CAST(DATE '1970-01-01' + INTERVAL ({x}) DAY AS DATE)",
    seconds=None,
    from_seconds="(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL (CAST({x} AS BIGINT)) SECOND)",
)

TESTED = {dialect.name: dialect for dialect in (_DUCKDB, _SQLITE, _POSTGRES, _MYSQL, _SPARK)}
_WRITTEN = TESTED | {"oracle": _ORACLE}  # not translated
# What the others are translated from, where that is not `_PORTABLE`.
_TRANSLATED_FROM = {
    "databricks": _SPARK,
    "bigquery": replace(_PORTABLE, carry=Carry.STAR),
    "clickhouse": replace(
        _PORTABLE,
        carry=Carry.STAR,
        has_unsigned_constants=True,
        wider_types=(("DATE", "DATE32"), ("TIMESTAMPNTZ", "DATETIME64")),
    ),
    "snowflake": replace(_PORTABLE, carry=Carry.STAR, capitalises_names=True),
}
_ALIASES = {"postgresql": "postgres", "mariadb": "mysql"}
_NOT_SQL = ("", "dax", "prql", "tableau", "solr")  # of sqlglot's dialects


def dialect_names() -> list[str]:
    others = [dialect.value for dialect in Dialects if dialect.value not in (*TESTED, *_NOT_SQL)]
    return [*TESTED, *others]


def find_dialect(name: str) -> Dialect:
    name = _ALIASES.get(name.lower(), name.lower())
    if name in _WRITTEN:
        return _WRITTEN[name]
    if name not in dialect_names():
        raise OptionError(unknown_choice("SQL dialect", name, dialect_names()))
    return replace(_TRANSLATED_FROM.get(name, _PORTABLE), translate_to=name)
