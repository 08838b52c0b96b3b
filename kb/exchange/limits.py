"""The largest file that is imported, and the most that rules may grow. docs/pmml-dmn.md lists them."""

MAX_BYTES = 200_000_000
MAX_ELEMENTS = 2_000_000
MAX_DEPTH = 250  # of XML elements
MAX_PREDICATE_TESTS = 20_000  # in one PMML predicate, with surrogates and xor written out
MAX_CHILDREN = 20_000  # of one node of a tree
MAX_TESTS = 2_000_000  # in all the rules that one import writes
MAX_ROWS = 100_000  # of a decision table, with each OR written out as rows
