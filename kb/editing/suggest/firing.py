"""Where each statement of a decision holds, row by row, and where its rules would fire after an edit."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np

from kb.arrays import Flags
from kb.editing.limits import fixed_conditions
from kb.engine.bitsets import Mask
from kb.engine.table import Batch
from kb.engine.terms import Term
from kb.model import (
    Block,
    Body,
    Condition,
    Decision,
    Missing,
    Role,
    Rule,
    all_of,
    branches,
    conjuncts,
    negate,
)

Path = tuple[int, ...]  # to a statement: an index for each level of nesting


class Level(NamedTuple):
    """The statements of a block, or the outermost ones."""

    path: Path
    body: Body
    reach: Flags  # the rows for which the blocks around it hold
    kept: bool  # `# kb: keep` protects a block around it
    fixed: set[int]  # the statements whose conditions must stay


class Site(NamedTuple):
    """An IF or an ELSE."""

    level: Level
    at: int
    positions: range  # of its rules, in `Decision.rules`

    @property
    def path(self) -> Path:
        return (*self.level.path, self.at)

    @property
    def item(self) -> Rule | Block:
        return self.level.body[self.at]

    @property
    def kept(self) -> bool:
        return self.level.kept or self.item.source.kept

    @property
    def title(self) -> str:
        item = self.item
        return item.title if isinstance(item, Rule) else f"line {item.source.line}"


class Firing:
    def __init__(self, batch: Batch, decision: Decision) -> None:
        self._space, self.columns = batch.engine.space, batch.columns
        self._cells: dict[str, np.ndarray] = {}
        self._within: dict[tuple[str, Mask], Flags] = {}
        self._truths: dict[Condition, Flags] = {}
        self.everywhere: Flags = np.ones(batch.rows, np.bool_)
        self.any_blank = ~self.holds(all_of(Missing(name, negated=True) for name in decision.names))
        self.levels: list[Level] = []
        self.sites: dict[Path, Site] = {}
        self.fires: list[Flags] = []  # for each of `Decision.rules`
        self._survey((), decision.body, self.everywhere, kept=False)

    def _survey(self, path: Path, body: Body, reach: Flags, kept: bool) -> None:
        level = Level(path, body, reach, kept, set(range(len(body))) if kept else fixed_conditions(body))
        self.levels.append(level)
        indexes = (at for at, item in enumerate(body) if item.role in (Role.IF, Role.ELSE))
        for at, (condition, item) in zip(indexes, branches(body), strict=True):
            first, holds = len(self.fires), reach & self.holds(condition)
            if isinstance(item, Block):
                self._survey((*path, at), item.body, holds, kept or item.source.kept)
            else:
                self.fires.append(holds)
            self.sites[*path, at] = Site(level, at, range(first, len(self.fires)))

    def holds(self, condition: Condition) -> Flags:
        """Where a condition is true. It must be made of the file's own tests."""
        flags = self.everywhere
        for part in conjuncts(condition):
            if part not in self._truths:
                self._truths[part] = self._term_holds(self._space.term(part))
            flags = flags & self._truths[part]
        return flags

    def _term_holds(self, term: Term) -> Flags:
        flags = self.everywhere
        for name, mask in term.box.items():
            flags = flags & self._in_mask(name, mask)
        for choice in term.choices:
            flags = flags & np.any([~self.everywhere, *map(self._term_holds, choice)], axis=0)
        return flags

    def _in_mask(self, name: str, mask: Mask) -> Flags:
        if (name, mask) not in self._within:
            cells = self._space.cells[name]
            if name not in self._cells:
                self._cells[name] = self.columns[name].cells(cells).astype(np.intp)
            octets = np.frombuffer(mask.to_bytes(cells.missing // 8 + 1, "little"), np.uint8)
            accepted = np.unpackbits(octets, bitorder="little").view(np.bool_)
            self._within[name, mask] = accepted.take(self._cells[name])
        return self._within[name, mask]

    def gap(self, level: Level) -> Flags:
        """The rows that an ELSE added to this level would take."""
        flags = level.reach
        for condition, _ in branches(level.body):
            flags = flags & self.holds(negate(condition))
        return flags

    def changed(self, level: Level, conditions: Mapping[int, Condition]) -> dict[int, Flags]:
        """Where rules would fire, by position, if these IFs of one level had these conditions."""
        holding = {at: self.holds(condition) for at, condition in conditions.items()}
        for last in (at for at, item in enumerate(level.body) if item.role is Role.ELSE):
            holding[last] = self.everywhere
            for at, item in enumerate(level.body):
                if item.role is Role.IF:
                    holding[last] = holding[last] & self.holds(negate(conditions.get(at, item.condition)))
        fires: dict[int, Flags] = {}
        for at, flags in holding.items():
            site = self.sites[*level.path, at]
            fires.update(zip(count(site.positions.start), self._leaves(site.item, level.reach & flags)))
        return fires

    def _leaves(self, item: Rule | Block, reach: Flags) -> Iterator[Flags]:
        if isinstance(item, Rule):
            yield reach
            return
        for condition, inner in branches(item.body):
            yield from self._leaves(inner, reach & self.holds(condition))
