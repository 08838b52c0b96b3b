"""A rule file as JavaScript that answers as the decision service does."""

from kb.exchange.javascript.module import to_javascript, to_script
from kb.exchange.javascript.types import to_declarations

__all__ = ["to_declarations", "to_javascript", "to_script"]
