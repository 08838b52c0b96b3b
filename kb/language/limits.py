"""The largest rule file that is read. Each limit is far above real use; docs/language.md lists them."""

MAX_CHARACTERS = 50_000_000
MAX_BRACKETS = 50
MAX_BLOCKS = 100
MAX_ARITHMETIC = 200
MAX_ROUNDING = 15  # digits, on either side of the point
MAX_USE_DEPTH = 20  # files that USE each other in a line
MAX_CONDITIONS = 5_000_000  # with blocks and ELSE written out
MAX_WEIGHT_DIGITS = 18  # on each side of the decimal point
MAX_COUNT = 1e100  # so that no sum of counts overflows
