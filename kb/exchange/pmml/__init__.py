"""The parts of PMML: `fields`, `rule_sets` and `trees` write it, and the `read_` modules read it."""
