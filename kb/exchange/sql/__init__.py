"""A rule file as one SELECT."""

from kb.exchange.sql.query import to_sql

__all__ = ["to_sql"]
