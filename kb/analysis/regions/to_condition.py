"""Masks and terms written back as conditions of the language."""

from kb.analysis.regions.boxes import Inhabited
from kb.engine.bitsets import Mask, bit_range, bits_of, has_bit, highest_bit, lowest_bit
from kb.engine.cells import Cells
from kb.engine.spans import cell_span, clip, inhabited
from kb.engine.terms import Term
from kb.model import FALSE, TRUE, Compare, Condition, Domain, Missing, all_of, any_of, negate, one_of

_SHORT_LIST = 3  # categories; so few are named even if it would be shorter to name the others


def mask_condition(
    name: str, cells: Cells, mask: Mask, domain: Domain | None = None, possible: Mask | None = None
) -> Condition:
    """A condition that is true of exactly the values of `domain` in the mask; by default, the declared one.

    `possible` saves working out `inhabited(cells, domain)` again.
    """
    domain = domain or cells.domain
    possible = inhabited(cells, domain) if possible is None else possible
    mask &= possible
    if mask == possible:
        return TRUE
    values, all_values = mask & cells.present, possible & cells.present
    parts: list[Condition] = []
    if values == all_values:
        parts.append(Missing(name, negated=True))
    elif values and domain.numeric:
        parts += _ranges(name, cells, values, all_values, domain)
    elif values:
        parts.append(_members(name, cells, values, all_values))
    if mask & cells.blank:
        parts.append(Missing(name))
    return any_of(parts)


def term_condition(term: Term, possible: Inhabited) -> Condition:
    """A term within the declared domains, with its names in file order."""
    cells = possible.space.cells
    names = term.box if len(term.box) < 2 else [name for name in cells if name in term.box]
    parts = [mask_condition(name, cells[name], term.box[name], possible=possible[name]) for name in names]
    for choice in term.choices:
        alternatives = [
            term_condition(alternative, possible)
            for alternative in choice
            if all(mask & possible[name] for name, mask in alternative.box.items())
        ]
        if TRUE not in alternatives:
            parts.append(any_of(alternative for alternative in alternatives if alternative != FALSE))
    return FALSE if FALSE in parts else all_of(dict.fromkeys(parts))


def runs(mask: Mask, possible: Mask) -> list[tuple[int, int]]:
    """The first and last cell of each run of a mask. Cells that hold no value do not break a run."""
    found = []
    mask &= possible
    while mask:
        first = lowest_bit(mask)
        breaks = possible & ~mask & ~bit_range(0, first)
        run = mask & bit_range(first, lowest_bit(breaks)) if breaks else mask
        found.append((first, highest_bit(run)))
        mask ^= run
    return found


def _ranges(name: str, cells: Cells, mask: Mask, all_values: Mask, domain: Domain) -> list[Condition]:
    """Alternatives for a number: a range for each run, or one list of the values that are in or out."""

    def only_value(first: int, last: int) -> float | None:
        span = clip(cell_span(cells, first, last), domain)
        return span[0] if span and span[0] == span[1] else None

    own_runs = runs(mask, all_values)
    if len(own_runs) > 1:
        for negated, listed_runs in ((False, own_runs), (True, runs(~mask, all_values))):
            values = [value for run in listed_runs if (value := only_value(*run)) is not None]
            if len(values) == len(listed_runs):
                return [one_of(name, values, negated)]
    ranges: list[Condition] = []
    for first, last in own_runs:
        if (value := only_value(first, last)) is not None:
            ranges.append(Compare(name, "=", value))
            continue
        bounds: list[Condition] = []
        if first > lowest_bit(all_values):
            bounds.append(Compare(name, *cells.bounds[cells.cuts[first - 1]]))
        if last < highest_bit(all_values):
            bounds.append(negate(Compare(name, *cells.bounds[cells.cuts[last]])))
        ranges.append(all_of(bounds))
    return ranges


def _members(name: str, cells: Cells, mask: Mask, all_values: Mask) -> Condition:
    """A test of categories. The cell `other` has no name, so the side that holds it cannot be listed."""
    rest, size = all_values & ~mask, mask.bit_count()
    rest_is_shorter = size > max(_SHORT_LIST, rest.bit_count()) and not has_bit(rest, cells.other)
    if has_bit(mask, cells.other) or rest_is_shorter:
        return one_of(name, [cells.values[cell] for cell in bits_of(rest)], negated=True)
    values = tuple([cells.values[cell] for cell in bits_of(mask)])
    if cells.domain.ordered and size > 1:
        if values == cells.domain.values[:size]:
            return Compare(name, "<=", values[-1])
        if values == cells.domain.values[-size:]:
            return Compare(name, ">=", values[0])
    return one_of(name, values)
