"""A smaller file that provably makes the same decisions on every row that `run` accepts."""

from collections.abc import Hashable, Sequence

from kb.analysis.diff.contrasts import contrast_of
from kb.analysis.diff.pair import Comparison
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.analysis.regions.vocabulary import words_in, words_that_change_reading
from kb.analysis.simplify.declarations import with_types_of
from kb.analysis.simplify.edits import Edits, Item, edited
from kb.analysis.simplify.pruning import prune
from kb.analysis.simplify.rewrites import Rewrite, Rewriter, Safety
from kb.engine.record import Engine
from kb.model import Block, Body, Decision, Points, Reasons, Role, RuleFile, Share, tests, walk
from kb.model.decision import PLAIN_SCALE
from kb.model.definition import facet, formula
from kb.progress import log, progress

# Shares of the work limit.
_EDIT_SHARE = 0.002  # for proving one edit; a group gets this times the square root of its size
_UNLIKELY_SHARE = 0.15  # for all the unlikely edits of a decision
_STEPS_PER_CONDITION = 3_000  # the price of encoding one


def simplify(file: RuleFile, *, work_limit: int = WORK_LIMIT) -> RuleFile:
    """Comments are kept, and so is all that `# kb: keep` protects.

    Confidences may change, but not a probability that the file uses, the points on a SCALE, or reasons.
    """
    work, smaller = Work(work_limit), file
    for name, decision in file.decisions.items():
        if not decision.source.file:
            smaller = _Simplifier(smaller, name, work).simplified()
    if work.exhausted or work.left_open:
        log.warning("Some proofs were left undecided, so the file may not be as small as it could be.")
    return file if smaller.size == file.size else with_types_of(file, smaller)


class _Simplifier:
    """Simplifies one decision."""

    def __init__(self, file: RuleFile, name: str, work: Work) -> None:
        self.engine = Engine(file)  # of the file as it is so far
        self.name = name
        self.work = work
        self._refuted: set[Hashable] = set()  # the keys of rewrites
        self._unlikely_deadline: int | None = None
        self._fixed_words = set(words_that_change_reading(self.engine))
        self._kept_lines = _kept_lines(self.decision)
        self._is_used = any(name in names for names in file.uses.values())  # by a later step
        self._facets = _facets_to_keep(file, self.decision)
        # Pruning and masks know only which constant wins. For more than that, each edit is proved in full.
        self._in_full = bool(self._facets or self.decision.computed or self.decision.traits.collects)
        # A blocked override withholds later decisions for any required blank that it so much as names.
        named = (test.name for rule in self.decision.overrides for test in tests(rule.condition))
        self._overrides_stay = self._is_used and bool(self.engine.space.blank_sources_of(named))

    @property
    def file(self) -> RuleFile:
        return self.engine.file

    @property
    def decision(self) -> Decision:
        return self.file.decisions[self.name]

    def simplified(self) -> RuleFile:
        while not self.work.exhausted:
            before = self.file
            if not self._in_full:
                self._apply(prune(self.engine, self.name, self.work, self._is_fixed))
            while self._rewrite():
                pass
            # Rewriting and pruning make room for each other, but a tree is not pruned.
            if self.file is before or self.decision.traits.shares_rows or self._in_full:
                break
        return self.file

    def _rewrite(self) -> bool:
        """One round of the safest edits. Says whether another round may find more."""
        rewriter = Rewriter(self.decision, self.engine.space, self._is_fixed, self._in_full)
        untried = [rewrite for rewrite in rewriter.rewrites() if rewrite.key not in self._refuted]
        if not untried:
            return False
        safety = min(rewrite.safety for rewrite in untried)
        chosen = _independent([rewrite for rewrite in untried if rewrite.safety is safety])
        if safety is Safety.SURE:
            self._apply(_edits_of(chosen))
            return True
        if safety is Safety.LIKELY:
            return self._apply_proved([chosen], deadline=self.work.limit)
        if self._unlikely_deadline is None:
            self._unlikely_deadline = self.work.deadline(_UNLIKELY_SHARE)
        return self._apply_proved([[rewrite] for rewrite in reversed(chosen)], self._unlikely_deadline)

    def _apply_proved(self, waiting: list[list[Rewrite]], deadline: int) -> bool:
        """Makes the edits that keep the decisions. Says whether it got through the whole stack of groups.

        A group is proved at once, and halved if that fails.
        """
        proved: dict[int, Item | None] = {}
        with progress(f"Simplifying {self.name}", sum(map(len, waiting)), "edits") as advance:
            while waiting and self.work.spent < deadline:
                group = waiting.pop()
                if self._keeps_decisions(proved | _edits_of(group), len(group)):
                    proved |= _edits_of(group)
                    advance(len(group))
                elif half := len(group) // 2:
                    waiting += [group[half:], group[:half]]
                else:
                    self._refuted.add(group[0].key)
                    advance(1)
        self._apply(proved)
        self.work.left_open += len(waiting)
        return not waiting

    def _keeps_decisions(self, edits: Edits, group_size: int) -> bool:
        new = edited(self.decision, edits)
        if not _well_formed(new.body):
            return False
        self.work.spent += _STEPS_PER_CONDITION * len(self.decision.conditions)
        names = [self.name, *self._facets]
        old = self.file.with_outputs(names) if self._facets else self.file
        comparison = Comparison(old, old.with_decision(new), self.work)
        contrast, solver = contrast_of(comparison, self.name, self.name), comparison.solver
        share = _EDIT_SHARE * group_size**0.5
        differs = contrast.find(share=share).possible
        for name in self._facets:
            if differs is False:
                differs = contrast_of(comparison, name, name).find(share=share).possible
        if differs is False and self._in_full and self.decision.traits.exclusive:
            # Where rules promise to be exclusive, a new overlap is an error even if it changes no decision.
            before, after = (
                solver.circuit.several(each.verdict(self.name).fires) for each in solver.encodings
            )
            differs = solver.possible(after, -before, share=share).possible
        if differs is False and self._is_used:
            # It matters to a later decision why this one is not made.
            differs = solver.possible(solver.circuit.differ(*contrast.withheld), share=share).possible
        if differs is None and group_size == 1:
            self.work.left_open += 1
        return differs is False

    def _apply(self, edits: Edits) -> None:
        if edits:
            self.engine = Engine(self.file.with_decision(edited(self.decision, edits)))

    def _is_fixed(self, item: Item) -> bool:
        """Whether a statement must stay as it is."""
        if item.source.line in self._kept_lines or (self._overrides_stay and item.role is Role.OVERRIDE):
            return True
        if isinstance(item, Block) and any(map(self._is_fixed, item.body)):
            return True
        return bool(self._fixed_words) and not self._fixed_words.isdisjoint(words_in([item.condition]))


def _facets_to_keep(file: RuleFile, decision: Decision) -> list[str]:
    """The dotted names that the file uses, and those that a file which uses this one surely would."""
    lets = (let for let in file.lets.values() if isinstance(let.definition, Share | Points | Reasons))
    names = [let.name for let in lets if decision.name in file.uses[let.name]]
    worded = any(item.because is not None for item in walk(decision.body))
    for part, wanted in (("points", decision.scale != PLAIN_SCALE), ("reasons", worded)):
        name = f"{decision.name}.{part}"
        if wanted and name not in file.domains and (found := facet(name, file.decisions)):
            names.append(formula(name, *found))
    return names


def _kept_lines(decision: Decision) -> set[int]:
    """The lines of the statements that `# kb: keep` protects."""
    marked = decision.body
    if not decision.source.kept:
        marked = tuple(item for item in walk(decision.body) if item.source.kept)
    return {item.source.line for item in walk(marked)}


def _edits_of(rewrites: Sequence[Rewrite]) -> dict[int, Item | None]:
    return {old: new for rewrite in rewrites for old, new in rewrite.edits.items()}


def _independent(rewrites: Sequence[Rewrite]) -> list[Rewrite]:
    """Those that touch no statement which an earlier one does."""
    chosen, touched = [], set[int]()
    for rewrite in rewrites:
        ids = set(map(id, walk(rewrite.touched)))
        if touched.isdisjoint(ids):
            touched |= ids
            chosen.append(rewrite)
    return chosen


def _well_formed(body: Body) -> bool:
    """No level is empty or starts with ELSE."""
    roles = [item.role for item in body if item.role in (Role.IF, Role.ELSE)]
    if not body or roles[:1] == [Role.ELSE]:
        return False
    return all(_well_formed(item.body) for item in body if isinstance(item, Block))
