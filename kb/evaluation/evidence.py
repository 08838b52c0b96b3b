"""Weight of evidence and information value, in the bins that a decision's own rules make."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from kb.analysis.regions.to_condition import mask_condition
from kb.display import Readable, decimal, grid, percent
from kb.engine.bitsets import Mask, bits_of
from kb.engine.cells import Cells
from kb.engine.columns import Integers
from kb.engine.table import Batch
from kb.evaluation.events import Events
from kb.evaluation.wording import class_words, count
from kb.explain.partition import parted, tested_masks
from kb.language.printer import print_condition
from kb.model import FALSE, TRUE, Decision

_SMOOTHING = 0.5  # rows, added to both sides of a bin that lacks one
_MOST_BINS = 30  # printed for one input
_WIDEST_BIN = 60  # characters


@dataclass(frozen=True)
class Bin:
    """The values of an input that no rule of the decision tells apart.

    Attributes:
        condition: Which they are.
        rows: How many rows have one.
        positives: How many of those have the positive class.
        rate: Those as a share; None without rows.
        woe: The weight of evidence: ln(its share of the other rows / its share of the positive rows).
        iv: Its part of the information value.
    """

    condition: str
    rows: float
    positives: float
    rate: float | None
    woe: float | None
    iv: float


@dataclass(frozen=True)
class BinnedInput:
    """An input, a LET, a formula or an earlier decision that the rules test.

    Attributes:
        name: Its name.
        iv: Its information value.
        bins: In the order of their values.
    """

    name: str
    iv: float
    bins: tuple[Bin, ...]


@dataclass(frozen=True, repr=False)
class Evidence(Readable):
    """What each tested input tells of the positive class, taken alone.

    Attributes:
        positive: That class.
        inputs: The highest information value first.
    """

    positive: str
    inputs: tuple[BinnedInput, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each bin."""
        return pd.DataFrame({"input": each.name} | asdict(bin) for each in self.inputs for bin in each.bins)

    def __str__(self) -> str:
        lines = [["bin", "rows", class_words(self.positive), "rate", "WoE", "IV"]]
        for each in self.inputs:
            lines.append([each.name, "", "", "", "", f"{each.iv:.3f}"])
            for bin in each.bins[:_MOST_BINS]:
                text = bin.condition
                if len(text) > _WIDEST_BIN:
                    text = f"{text[: _WIDEST_BIN - 3]}..."
                counts = [count(bin.rows), count(bin.positives), percent(bin.rate)]
                lines.append([f"  {text}", *counts, decimal(bin.woe and round(bin.woe, 3)), f"{bin.iv:.3f}"])
            if len(each.bins) > _MOST_BINS:
                lines.append([f"  and {len(each.bins) - _MOST_BINS:,} more, which are in --json", *[""] * 5])
        meaning = f"A WoE below 0 speaks for {class_words(self.positive)}."
        return f"Weight of evidence and information value, in the rules' own bins\n{grid(lines)}\n{meaning}"


def evidence(batch: Batch, decision: Decision, events: Events) -> Evidence:
    space = batch.engine.space
    inputs = []
    for name, tested in tested_masks(space, decision.conditions).items():
        cells = space.cells[name]
        bins = tuple(_bins(name, cells, _partition(cells, tested), batch.columns[name].cells(cells), events))
        inputs.append(BinnedInput(str(name), sum(bin.iv for bin in bins), bins))
    return Evidence(events.name, tuple(sorted(inputs, key=lambda each: -each.iv)))


def _partition(cells: Cells, tested: set[Mask]) -> list[Mask]:
    """The largest sets of cells that no mask parts. A blank stands alone unless a rule names it."""
    blank_is_named = any(mask & cells.blank for mask in tested)
    return parted([cells.everything] if blank_is_named else [cells.present, cells.blank], tested)


def _bins(name: str, cells: Cells, parts: list[Mask], row_cells: Integers, events: Events) -> Iterator[Bin]:
    """A bin without rows is listed only if the declarations allow it some."""
    keys = 2 * row_cells.astype(np.intp) + events.positive
    by_cell = np.bincount(keys, events.weights, 2 * (cells.missing + 1)).reshape(-1, 2)
    totals = by_cell.sum(axis=0)
    domain = replace(cells.domain, optional=bool(by_cell[cells.missing].any()))
    for part in parts:
        condition = mask_condition(name, cells, part, domain)
        sides = by_cell[list(bits_of(part))].sum(axis=0)
        if condition == FALSE:
            text = "(outside the declared values)"
        else:
            text = "(any value)" if condition == TRUE else print_condition(condition, {name: domain})
        rows, positives = float(sides.sum()), float(sides[1])
        if rows:
            of_others, of_positives = (sides if sides.all() else sides + _SMOOTHING) / totals
            woe = float(np.log(of_others / of_positives))
            yield Bin(text, rows, positives, positives / rows, woe, float(of_others - of_positives) * woe)
        elif condition != FALSE:
            yield Bin(text, 0.0, 0.0, None, None, 0.0)
