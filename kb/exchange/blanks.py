"""Which inputs of an imported model must be OPTIONAL for the rules to decide a blank as the model does."""

from collections.abc import Collection

from kb.analysis.diff.contrasts import contrast_of
from kb.analysis.diff.pair import Comparison
from kb.analysis.prover.budget import Work
from kb.exchange.building import checked
from kb.model import RuleFile

_WORK_LIMIT = 20_000_000  # far below that of `diff`: an undecided proof only makes more inputs OPTIONAL


def letting_blanks_through(file: RuleFile, required: Collection[str] = ()) -> RuleFile:
    """An input stays required if the model never decides a row without it, so `check` finds no gap there."""
    file = checked(file)
    may_be_optional = file.inputs.keys() - set(required)
    lenient, work = file.with_optional_inputs(may_be_optional), Work(_WORK_LIMIT)
    while file.blank_sources:
        withholding = _withholding_inputs(file, lenient, work)
        if withholding == set():
            break
        if withholding is None or withholding.isdisjoint(may_be_optional):
            return lenient
        file = file.with_optional_inputs(withholding & may_be_optional)
    return file


def _withholding_inputs(file: RuleFile, lenient: RuleFile, work: Work) -> set[str] | None:
    """Some inputs whose blank withholds a decision that `lenient` makes. None if the proof is undecided."""
    comparison, found = Comparison(file, lenient, work), set[str]()
    for name in (each.name for each in file.order if each.name in file.decisions):
        contrast = contrast_of(comparison, name, name)
        while (answer := contrast.find(*(-comparison.solver.input(n).missing for n in found))).example:
            found.update(contrast.outcomes(answer.example)[0].blanks)
        if answer.possible is None:
            return None
        if found:
            break
    return found
