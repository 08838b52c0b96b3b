"""Writing results to standard output."""

import json
import os
import sys
from typing import Any


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False))


def print_rules(text: str) -> None:
    """Rule text, in colour on a terminal."""
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        from kb.language.highlight import highlighted

        text = highlighted(text)
    sys.stdout.write(text)
