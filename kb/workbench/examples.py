"""The examples that `kb edit` offers. One is copied to the user's folder when it is chosen."""

from pathlib import Path
from typing import Any, NamedTuple

from kb.files import write_bytes
from kb.model import OptionError
from kb.model.spelling import unknown_choice
from kb.workbench.session import Setup

_FOLDER = "rulewright-examples"
_HERE = Path(__file__).parent
# A wheel carries the project's own examples beside this module. A checkout has them at the top level.
_PROJECT = _HERE / "bundled" if (_HERE / "bundled").exists() else _HERE.parents[1]
_LOANS = _PROJECT / "examples" / "loans.csv"


class _Example(NamedTuple):
    title: str
    summary: str
    home: Path | None  # the folder of NAME.rules; None if that is yet to be learned
    data: Path | None = None
    used: tuple[str, ...] = ()  # the files of its USE lines


_RULES = _PROJECT / "rules"
_EXAMPLES = {
    "policy": _Example(
        "Improve a loan policy",
        "Change a limit, and see which applications flip.",
        _HERE / "examples",
        _LOANS,
    ),
    "learned": _Example("Learn rules from a table", "Pick what to decide and a method.", None, _LOANS),
    "scorecard": _Example(
        "Set a scorecard's cut-off", "Drag it along the gains curve.", _HERE / "examples", _LOANS
    ),
    "loans": _Example("Screen loans", "Three decisions, with promises that are proved.", _RULES),
    "fraud": _Example("Flag card payments", "Warning signs from times, amounts and text.", _RULES),
    "motor": _Example(
        "Price motor insurance", "Formulas, dates and reasons.", _RULES, used=("parts/drivers.rules",)
    ),
    "irrigation": _Example("Water a field", "A tree that copes with a failed sensor.", _RULES),
    "tickets": _Example("Route support tickets", "Rules that vote.", _RULES),
    "parcels": _Example("Pick a carrier", "A tariff without gaps or overlaps.", _RULES),
}


def offer() -> dict[str, Any]:
    listed = [
        {"name": name, "title": each.title, "summary": each.summary, "has_table": each.data is not None}
        for name, each in _EXAMPLES.items()
    ]
    return {"examples": listed, "folder": str(Path(_FOLDER).absolute())}


def copied(name: str) -> Setup:
    """A copy that is there already stays as it is, since it may hold edits."""
    if name not in _EXAMPLES:
        raise OptionError(unknown_choice("example", name, _EXAMPLES))
    example, folder, file = _EXAMPLES[name], Path(_FOLDER).absolute(), f"{name}.rules"
    sources = {path: example.home / path for path in (file, *example.used)} if example.home else {}
    if example.data:
        sources[example.data.name] = example.data
    for path, source in sources.items():
        if not (copy := folder / path).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(copy, source.read_bytes())
    return Setup(str(folder / file), str(folder / example.data.name) if example.data else None)
