"""A rule file as one SELECT."""

from kb.exchange.sql.query import to_sql
from kb.exchange.sql.self_test import to_self_test

__all__ = ["to_self_test", "to_sql"]
