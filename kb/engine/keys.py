"""Names as keys of a record's facts and cells."""

import sys


def key(name: str) -> str:
    """The one plain string for a name. A dict finds that by identity, and a `Formula` only by comparing."""
    return sys.intern(str(name))
