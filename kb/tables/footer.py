"""Taking the totals, and the footnotes under them, off the end of a table as it streams past."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import cache
from itertools import islice, takewhile

import pyarrow as pa

from kb.model import DataError, Domain
from kb.model.spelling import plural
from kb.progress import log
from kb.tables.blanks import NUMERAL
from kb.tables.cells import cell_text
from kb.tables.source import Options
from kb.tables.totals import SAMPLE, TOTAL_WORD, Sum, add_up, is_totals

Batches = Iterator[pa.Table]

_FOOTER = 12  # rows, in which totals are looked for above footnotes and averages


def without_totals(
    batches: Batches, options: Options, domains: Mapping[str, Domain], again: Callable[[], Batches] | None
) -> Batches:
    """The batches, less a last row of totals.

    Few tables have one, so the sums are taken from `again` once the last row calls for them. A pipe cannot be
    read again, and is added up as it passes.
    """
    last = next(batches)
    latest, passed, sums = deque([last]), 0, defaultdict[str, Sum](Sum)
    for number, batch in enumerate(batches, 1):
        if not len(batch):
            continue
        if len(last):
            if again is None and options.totals is not False:
                add_up(sums, last, options)
            yield last
        passed = number  # the batches before the last one with rows
        latest.append(last := batch)
        while sum(map(len, latest)) - len(latest[0]) > SAMPLE:
            latest.popleft()
    tail = pa.concat_tables(latest)
    tail = tail.slice(max(len(tail) - SAMPLE - 1, 0))

    @cache
    def sums_of_earlier_batches() -> dict[str, Sum]:
        for batch in islice(again(), passed) if again and passed else ():
            add_up(sums, batch, options)
        return sums

    def holds_totals(below: int) -> bool:
        """For the row that has so many below it."""

        def all_sums() -> Mapping[str, Sum]:
            whole = deepcopy(sums_of_earlier_batches())
            add_up(whole, _without_last(last, below + 1), options)
            return whole

        rows = _without_last(tail, below)
        return len(rows) > 2 and is_totals(rows, all_sums, options, domains)

    skipped = 0 if options.totals is False else _rows_to_skip(last, holds_totals, told=bool(options.totals))
    if skipped:
        under = f", and {plural(skipped - 1, 'row')} under it" if skipped > 1 else ""
        log.warning("skipped the last row, which holds totals%s", under)
    yield _without_last(last, skipped)


def _without_last(batch: pa.Table, rows: int) -> pa.Table:
    return batch.slice(0, max(len(batch) - rows, 0)) if rows else batch


def _rows_to_skip(batch: pa.Table, holds_totals: Callable[[int], bool], told: bool) -> int:
    """The totals and what is under them. Empty rows and footnotes go only with totals above them."""
    # A narrow table keeps its empty rows, and spreadsheets save many under the totals.
    last_rows = batch.slice(max(len(batch) - (SAMPLE if batch.num_columns <= 2 else _FOOTER), 0))
    rows = zip(*(column.to_pylist() for column in last_rows.columns), strict=True)
    upwards = [list(filter(None, map(str.strip, map(cell_text, row)))) for row in rows][::-1]
    empty = sum(1 for _ in takewhile(lambda cells: not cells, upwards[:-1]))
    notes = sum(1 for _ in takewhile(_is_footnote, upwards[:-1])) if batch.num_columns > 1 else empty
    if told:
        return (notes if notes > empty and _is_or_may_be(holds_totals, notes) else empty) + 1
    if holds_totals(notes):
        return notes + 1
    for below, cells in enumerate(upwards[: notes + _FOOTER]):
        if below > notes and any(map(TOTAL_WORD.fullmatch, cells)) and _is_or_may_be(holds_totals, below):
            raise DataError(
                f"a row of totals has {plural(below, 'more row')} under it; "
                "remove the rows that are no records, or give --no-totals if all of them are"
            )
    return 0


def _is_footnote(cells: list[str]) -> bool:
    """By the cells that are not empty."""
    return len(cells) <= 1 and not any(
        NUMERAL.fullmatch(cell) or TOTAL_WORD.fullmatch(cell) for cell in cells
    )


def _is_or_may_be(holds_totals: Callable[[int], bool], below: int) -> bool:
    try:
        return holds_totals(below)
    except DataError:
        return True
