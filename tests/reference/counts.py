"""What the engine counts for each rule, to hold a learner's own counts against."""

from dataclasses import replace

from kb.engine.counting import actual_classes, fresh_counts
from kb.engine.table import decide_table
from kb.model import Role, map_rules


def recount(engine, table, name=None, weights=None):
    """The decision with counts from this table. ALWAYS and a model's default carry none."""
    decided = decide_table(engine, table, name)
    counts = iter(fresh_counts(decided, actual_classes(decided.decision, table), weights))

    def counted(rule):
        fresh = next(counts)
        return rule if rule.role is Role.ALWAYS or rule.from_model else replace(rule, counts=fresh)

    return replace(decided.decision, body=map_rules(decided.decision.body, counted))
