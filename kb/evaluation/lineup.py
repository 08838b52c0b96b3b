"""The methods and estimators that a call of `compare` names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import pandas as pd

from kb.evaluation.study import Candidate, Study, needs_number
from kb.model import OptionError
from kb.model.spelling import listed

if TYPE_CHECKING:  # it loads scikit-learn
    from kb.evaluation.challengers import Challenger


def lineup(methods: Sequence[object] | None) -> list[Candidate | Challenger]:
    """Without repeats of a method. Estimators of one name are numbered."""
    found: dict[str, Candidate | Challenger] = {}
    for choice in [methods] if isinstance(methods, str) or _is_estimator(methods) else methods or ():
        candidate = _candidate(choice)
        if not isinstance(candidate, Candidate):
            names = chain([candidate.name], (f"{candidate.name} ({number})" for number in count(2)))
            candidate = replace(candidate, name=next(name for name in names if name not in found))
        elif not isinstance(found.get(str(candidate), candidate), Candidate):
            raise OptionError(f"an estimator has the name of the method {candidate}; give it another")
        found[str(candidate)] = candidate
    return list(found.values())


def _candidate(choice: Any) -> Candidate | Challenger:
    name, estimator = choice if isinstance(choice, tuple | list) and len(choice) == 2 else (None, choice)
    if not _is_estimator(estimator):
        return Candidate.of(choice)
    from kb.evaluation.challengers import Challenger

    return Challenger.of(estimator, name and str(name))


def _is_estimator(thing: object) -> bool:
    return hasattr(thing, "fit")


def study_for(
    table: pd.DataFrame, target: str, candidates: Sequence[Candidate | Challenger], options: Mapping[str, Any]
) -> Study:
    """An estimator says whether the target is a number, unless a method or an option does."""
    methods = [each.method for each in candidates if isinstance(each, Candidate)]
    challengers = [each for each in candidates if not isinstance(each, Candidate)]
    if challengers and options.get("numeric_target") is None and needs_number(methods) is None:
        options = {**options, "numeric_target": challengers[0].numeric}
    study = Study.of(table, target, methods, options)
    for challenger in challengers:
        if challenger.numeric != study.numeric:
            kinds = ("a number", "classes") if challenger.numeric else ("classes", "a number")
            raise OptionError(f"{challenger} predicts {kinds[0]} and the others {kinds[1]}; choose one kind")
    return study


def challenger_notes(challengers: Sequence[Challenger]) -> list[str]:
    notes = []
    if encoded := [each.name for each in challengers if each.encoded]:
        notes.append(f"For {listed(encoded)}, categories are one-hot, numbers scaled and blanks filled.")
    if ready_made := [each.name for each in challengers if each.is_ready_made]:
        notes.append(
            f"Not learned again, and so flattered by rows that it was made from: {listed(ready_made)}."
        )
    return notes
