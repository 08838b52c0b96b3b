"""Kernels that send cases down a tree: a level at a time to build it, and depth first for C4.5's pruning.

A *case* is a row and the fraction of it that has come this far. One with a blank in the tested column takes
every branch, each with that branch's share of the known weight.

The two jobs share this file because they share the functions that sort cases by branch, and Numba's cache
watches one file. Indices are unsigned in the hottest loops, which spares the test for a negative index.
"""

import math
from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.dataset import Dataset
from kb.learners.jit import inner, lean_kernel, wide
from kb.learners.trees.tree import LEAF, NO_NODE, TIE, Indices, Records, Split, Table, Tree

# Sorting a node's cases by branch


class Sorter(NamedTuple):
    """Cases, and room to sort them into buckets: bucket 0 is for blanks, and bucket b + 1 for branch b."""

    rows: Codes
    fractions: Floats
    codes: Codes  # by case, in the column being tested
    buckets: Codes  # by case, after `_mark_buckets`
    spare_rows: Codes
    spare_fractions: Floats
    bucket_ends: Indices
    in_set: Codes  # by code + 1: whether it is in the set being tested; zero between uses


def sorter_for(table: Table, rows: Codes, fractions: Floats) -> Sorter:
    most_buckets = int(table.sizes.max(initial=2)) + 1
    return Sorter(
        rows=rows,
        fractions=fractions,
        codes=np.empty_like(rows),
        buckets=np.empty_like(rows),
        spare_rows=np.empty_like(rows),
        spare_fractions=np.empty_like(fractions),
        bucket_ends=np.empty(most_buckets, dtype=np.int64),
        in_set=np.zeros(most_buckets, dtype=np.int32),
    )


@inner
def _sort_by_branch(table: Table, node: np.void, members: Codes, cases: Sorter, low: int, high: int) -> int:
    """Sorts cases[low:high] by the node's test, sets `bucket_ends`, and returns the number of buckets."""
    codes, split, size = (
        table.codes[node["column"]],
        table.splits[node["column"]],
        table.sizes[node["column"]],
    )
    for case in range(np.uint64(low), np.uint64(high)):  # in a loop of their own, cache misses overlap
        cases.codes[case] = codes[np.uint32(cases.rows[case])]
    if split == Split.EACH:
        _sort_by_code(wide(size + 1), cases, low, high)
        return int(size + 1)
    for member in range(node["set_start"], node["set_stop"]):
        cases.in_set[members[member] + 1] = 1
    node["below"], node["above"] = _sort_two_ways(split == Split.CUT, node["cut"], size, cases, low, high)
    for member in range(node["set_start"], node["set_stop"]):
        cases.in_set[members[member] + 1] = 0
    return 3


@inner
def _sort_by_code(bucket_count: int, cases: Sorter, low: int, high: int) -> None:
    """A counting sort: each bucket's size becomes its start, which moves on to its end as it fills."""
    bucket_ends = cases.bucket_ends
    for bucket in range(bucket_count):
        bucket_ends[bucket] = 0
    for case in range(np.uint64(low), np.uint64(high)):
        bucket_ends[np.uint32(cases.codes[case] + 1)] += 1
        cases.spare_rows[case], cases.spare_fractions[case] = cases.rows[case], cases.fractions[case]
    start = low
    for bucket in range(bucket_count):
        bucket_ends[bucket], start = start, start + bucket_ends[bucket]
    for case in range(np.uint64(low), np.uint64(high)):
        own_bucket = np.uint32(cases.codes[case] + 1)
        slot = np.uint64(bucket_ends[own_bucket])
        cases.rows[slot], cases.fractions[slot] = cases.spare_rows[case], cases.spare_fractions[case]
        bucket_ends[own_bucket] += 1


@inner
def _sort_two_ways(is_cut: bool, cut: int, size: int, cases: Sorter, low: int, high: int) -> tuple[int, int]:
    """Sorts by a cut, or else by `in_set`. Returns the nearest codes below and above the cut."""
    rows, fractions = cases.rows, cases.fractions
    spare_rows, spare_fractions = cases.spare_rows, cases.spare_fractions
    # Blanks close up in place. The spare arrays take branch 0 from their start, and branch 1 from their end.
    # Which way a case goes is unpredictable, so it is written to all three, and only one place moves on.
    blank, first, second = low, low, high - 1
    below, above = 0, size
    for case in range(np.uint64(low), np.uint64(high)):
        row, fraction, code = rows[case], fractions[case], cases.codes[case]
        is_first = (code >= 0) & (code <= cut) if is_cut else cases.in_set[np.uint32(code + 1)] > 0
        if_below, if_above = code if code <= cut else 0, code if code > cut else size
        below = if_below if if_below > below else below
        above = if_above if if_above < above else above
        rows[np.uint64(blank)] = spare_rows[np.uint64(first)] = spare_rows[np.uint64(second)] = row
        fractions[np.uint64(blank)] = fraction
        spare_fractions[np.uint64(first)] = spare_fractions[np.uint64(second)] = fraction
        blank += code < 0
        first += is_first
        second -= (code >= 0) & (not is_first)
    middle = blank + first - low
    for case in range(np.uint64(blank), np.uint64(middle)):
        spare = case - np.uint64(blank - low)
        rows[case], fractions[case] = spare_rows[spare], spare_fractions[spare]
    for case in range(np.uint64(middle), np.uint64(high)):
        spare = np.uint64(high - 1 + middle) - case
        rows[case], fractions[case] = spare_rows[spare], spare_fractions[spare]
    cases.bucket_ends[0], cases.bucket_ends[1], cases.bucket_ends[2] = blank, middle, high
    return (below, above) if is_cut else (0, size)


@inner
def _weight(table: Table, cases: Sorter, low: int, high: int) -> float:
    weight = 0.0
    for case in range(np.uint64(low), np.uint64(high)):
        weight += cases.fractions[case] * table.weights[np.uint32(cases.rows[case])]
    return weight


@inner
def _child_on(nodes: Records, parent: int, branch: int) -> int:
    """The node on a branch, or NO_NODE if no case took it when the tree was built."""
    low = wide(nodes[parent]["first_child"])
    high = low + nodes[parent]["child_count"]
    while low < high:
        middle = (low + high) // 2
        if nodes[middle]["branch"] == branch:
            return int(middle)
        if nodes[middle]["branch"] < branch:
            low = middle + 1
        else:
            high = middle
    return NO_NODE


# Building a level. Node i has the cases from starts[i] to starts[i + 1].

# Where a new node's cases lie among those of the level above.
SPAN = np.dtype(
    [
        ("low", np.int64),  # the cases that take its branch
        ("high", np.int64),
        ("blank_low", np.int64),  # the parent's blanks
        ("blank_high", np.int64),
        ("parent", np.int64),
        ("share", np.float64),  # of each blank
    ]
)


@lean_kernel
def divide(
    table: Table,
    nodes: Records,
    starts: Indices,
    members: Codes,
    cases: Sorter,
    originals: Records,
    children: Records,
    spans: Records,
) -> int:
    """Fills in a child and its span for each branch that a case takes, and returns how many there are.

    When a tree is being copied, `originals` are its nodes, and each child notes which one it stands for.
    """
    made = 0
    for parent in range(len(nodes)):
        node, low, high = nodes[parent], starts[parent], starts[parent + 1]
        if node["column"] == LEAF:
            continue
        bucket_count = _sort_by_branch(table, node, members, cases, low, high)
        blanks_end = cases.bucket_ends[0]
        known = _weight(table, cases, blanks_end, high) if blanks_end > low else 0.0
        node["first_child"] = made
        for branch in range(bucket_count - 1):
            start, end = cases.bucket_ends[branch], cases.bucket_ends[branch + 1]
            if start == end:
                continue
            child, span = children[made], spans[made]
            child["column"], child["branch"], child["depth"] = LEAF, branch, node["depth"] + 1
            child["label"], child["mean"] = node["label"], node["mean"]  # these stay if it has no weight
            child["stake"] = node["stake"]
            if len(originals):
                child["origin"] = _child_on(originals, wide(node["origin"]), branch)
            span["low"], span["high"] = start, end
            span["blank_low"], span["blank_high"] = low, blanks_end
            span["parent"] = parent
            span["share"] = _weight(table, cases, start, end) / known if blanks_end > low else 0.0
            made += 1
        node["child_count"] = made - node["first_child"]
    return made


@lean_kernel
def gather(spans: Records, rows: Codes, fractions: Floats, new_rows: Codes, new_fractions: Floats) -> None:
    """Copies each span's own cases, and then its share of the blanks."""
    slot = np.uint64(0)
    for span in spans:
        for case in range(np.uint64(span["low"]), np.uint64(span["high"])):
            new_rows[slot], new_fractions[slot] = rows[case], fractions[case]
            slot += np.uint64(1)
        for case in range(np.uint64(span["blank_low"]), np.uint64(span["blank_high"])):
            new_rows[slot], new_fractions[slot] = rows[case], fractions[case] * span["share"]
            slot += np.uint64(1)


@lean_kernel
def tally(
    table: Table,
    nodes: Records,
    starts: Indices,
    rows: Codes,
    fractions: Floats,
    weights: Floats,
    labels: Codes,
    class_counts: Codes,
    class_weights: Records,
    local_label: Codes,
) -> int:
    """Sets each node's weight, errors and label. Returns the number of `class_weights` that it filled in.

    It also fills in a Level's `weights`, `labels` and `class_counts`. `local_label` is -1 for every class.
    """
    for case in range(np.uint64(len(rows))):  # in a loop of their own, cache misses overlap
        row = np.uint32(rows[case])
        labels[case], weights[case] = table.y[row], fractions[case] * table.weights[row]
    made = 0
    for index in range(len(nodes)):
        node, classes = nodes[index], 0
        for case in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
            label = np.uint32(labels[case])
            if local_label[label] < 0:
                record = class_weights[made + classes]
                record["node"], record["label"], record["weight"] = index, label, 0
                local_label[label] = classes
                classes += 1
            labels[case] = local_label[label]
            class_weights[np.uint64(made + local_label[label])]["weight"] += weights[case]
        weight = largest = 0.0
        for record in class_weights[made : made + classes]:
            local_label[record["label"]] = -1
            weight += record["weight"]
            wins_tie = record["weight"] > largest * (1 - TIE) and record["label"] < node["label"]
            if wins_tie or record["weight"] > largest * (1 + TIE):
                largest, node["label"] = record["weight"], record["label"]
        node["weight"], node["errors"] = weight, weight - largest
        class_counts[index] = classes
        made += classes
    return made


# C4.5's error-based pruning. It is a recursion, kept on a stack of frames so that it can pause for Ctrl-C.

SIMPLER_MARGIN = 0.1  # C4.5 takes the simpler tree even if it is estimated to make this many more errors
_HOPELESS_MARGIN = 0.1001  # just over that: a trial this much worse than the subtree cannot win
_NEARLY_ONE_ERROR = 0.9999  # below this, C4.5 interpolates between its estimates for 0 and 1
_MOSTLY_WRONG_SHARE = 0.67  # C4.5's extra errors for each right case, where its formula does not apply
_SAME_WEIGHT = 1e-11  # relative; sharing blanks out and taking them back leaves rounding errors
_CASES_PER_CALL = 1 << 23

_ENTER, _NEXT_BRANCH, _AFTER_BRANCH, _DECIDE = range(4)
_FRAME = np.dtype(
    [
        ("node", np.int64),
        ("stage", np.int64),  # one of the four above
        ("trial", np.int64),  # 1 to prune nothing, and only estimate a branch's errors in its parent's place
        ("low", np.int64),  # its cases
        ("high", np.int64),
        ("next", np.int64),  # where the next branch's cases start; the blanks lie just before
        ("blanks", np.int64),  # how many
        ("largest", np.int64),  # the child with the most weight so far
        ("largest_weight", np.float64),
        ("weight", np.float64),
        ("errors", np.float64),
        ("known", np.float64),  # the weight without the blanks
        ("share", np.float64),  # of each blank, for the branch being visited
        ("as_leaf", np.float64),  # the estimated errors if it became a leaf
        ("as_subtree", np.float64),  # those of the branches visited so far
        ("limit", np.float64),  # a trial gives up once `as_subtree` is past this
    ]
)
# What a node was last pruned for. It can only gain cases, so the same count and weight mean the same cases.
_MEMO = np.dtype([("cases", np.int64), ("weight", np.float64), ("estimate", np.float64)])

# For showing the steps: a node's branch has been estimated, or the node has been decided.
NO_EVENT, BRANCH_DONE, KEPT, MADE_LEAF, RAISED = range(5)
_NOTE = np.dtype(
    [
        ("event", np.int64),
        ("node", np.int64),
        ("column", np.int64),
        ("largest", np.int64),  # NO_NODE unless that branch has a test to raise
        ("weight", np.float64),
        ("errors", np.float64),
        ("as_leaf", np.float64),
        ("as_subtree", np.float64),
        ("estimate", np.float64),  # of the branch that is done, or of the largest with all of the cases
    ]
)


class Pruning(NamedTuple):
    """The state of `prune_by_errors`. `nodes` are changed in place."""

    nodes: Records
    members: Codes
    frames: Records
    memos: Records  # by node
    by_class: Floats  # zero between uses
    confidence: float
    z: float  # the normal deviate for that confidence
    notes: Records  # empty unless they are wanted; then a call ends soon after it has made some


def start_pruning(tree: Tree, data: Dataset, confidence: float, z: float, with_notes: bool) -> Pruning:
    frames = np.zeros(tree.nodes["depth"].max() + 2, dtype=_FRAME)
    frames["high"][0] = data.rows
    memos = np.zeros(len(tree.nodes), dtype=_MEMO)
    notes = np.zeros(2 * len(frames) if with_notes else 0, dtype=_NOTE)  # two for each frame that can end
    by_class = np.zeros(len(data.classes))
    return Pruning(tree.nodes.copy(), tree.members, frames, memos, by_class, confidence, z, notes)


@inner
def estimated_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """C4.5's pessimistic estimate for a leaf: its weight times an upper limit of its error rate."""
    at_least_one = errors if errors >= _NEARLY_ONE_ERROR else 1.0
    corrected = at_least_one + 0.5  # for continuity
    if corrected >= weight:
        extra = _MOSTLY_WRONG_SHARE * (weight - at_least_one)
    else:  # Wilson's score interval
        deviation = math.sqrt(corrected * (1 - corrected / weight) + z * z / 4)
        extra = weight * (corrected + z * z / 2 + z * deviation) / (weight + z * z) - at_least_one
    if errors < _NEARLY_ONE_ERROR:
        if_faultless = weight * (1 - math.exp(math.log(confidence) / weight))  # the exact binomial limit
        extra = if_faultless + errors * (extra - if_faultless)
    return errors + extra


@lean_kernel
def prune_by_errors(table: Table, cases: Sorter, pruning: Pruning, top: int) -> int:
    """Prunes for a short while from frames[top]. Returns the `top` to go on with, or -1 when it is done."""
    nodes, frames = pruning.nodes, pruning.frames
    estimate = 0.0  # of the errors: what the frame that was last left returns to the one below it
    effort = noted = 0
    while top >= 0:
        frame = frames[top]
        index, stage, low, high = frame["node"], frame["stage"], frame["low"], frame["high"]
        node, memo = nodes[index], pruning.memos[index]  # not to be read for NO_NODE

        if stage == _ENTER:
            if effort > _CASES_PER_CALL or noted:
                return top
            effort += high - low
            weight, errors = _weight_and_errors(table, cases, low, high, pruning.by_class)
            frame["as_leaf"] = estimated_errors(weight, errors, pruning.confidence, pruning.z)
            if index == NO_NODE or node["column"] == LEAF:
                estimate = frame["as_leaf"]
                top -= 1
            elif memo["cases"] == high - low and abs(memo["weight"] - weight) < _SAME_WEIGHT * weight:
                estimate = memo["estimate"]
                top -= 1
            else:
                bucket_count = _sort_by_branch(table, node, pruning.members, cases, low, high)
                _mark_buckets(cases, bucket_count)
                blanks_end = cases.bucket_ends[0]
                known = _weight(table, cases, blanks_end, high) if blanks_end > low else weight
                frame["next"], frame["blanks"] = blanks_end, blanks_end - low
                frame["weight"], frame["errors"], frame["known"] = weight, errors, known
                frame["as_subtree"] = frame["largest_weight"] = 0
                frame["stage"] = _NEXT_BRANCH

        elif stage == _NEXT_BRANCH:
            if frame["trial"] and (frame["next"] == high or frame["as_subtree"] > frame["limit"]):
                estimate = frame["as_subtree"]
                top -= 1
            elif frame["next"] < high:  # visit the branch, with its share of the blanks
                start = frame["next"]
                branch, end, weight = _branch_from(table, cases, start, high)
                child = _child_on(nodes, index, branch)
                if weight >= frame["largest_weight"] * (1 - TIE):
                    frame["largest"], frame["largest_weight"] = child, weight
                frame["next"], frame["share"], frame["stage"] = end, weight / frame["known"], _AFTER_BRANCH
                for case in range(start - frame["blanks"], start):
                    cases.fractions[case] *= frame["share"]
                top += 1
                limit = frame["limit"] - frame["as_subtree"]
                _enter(frames[top], child, start - frame["blanks"], end, frame["trial"], limit)
            else:  # every branch is pruned: try the largest with all of the cases
                largest, frame["stage"] = frame["largest"], _DECIDE
                if largest == NO_NODE or nodes[largest]["column"] == LEAF:
                    estimate = frame["as_leaf"]
                else:
                    top += 1
                    # A note needs the whole figure, even of a trial that has already lost.
                    limit = math.inf if len(pruning.notes) else frame["as_subtree"] + _HOPELESS_MARGIN
                    _enter(frames[top], largest, low, high, wide(True), limit)

        elif stage == _AFTER_BRANCH:
            frame["as_subtree"] += estimate
            if len(pruning.notes) and not frame["trial"]:
                _note(pruning.notes[noted], wide(BRANCH_DONE), frame, nodes, estimate)
                noted += 1
            _take_back_blanks(table.codes[node["column"]], cases, frame)
            frame["stage"] = _NEXT_BRANCH

        elif stage == _DECIDE:
            as_leaf, as_subtree, as_largest = frame["as_leaf"], frame["as_subtree"], estimate
            verdict = RAISED if as_largest <= as_subtree + SIMPLER_MARGIN else KEPT
            if as_leaf <= as_subtree + SIMPLER_MARGIN and as_leaf <= as_largest + SIMPLER_MARGIN:
                verdict = MADE_LEAF
            if len(pruning.notes):
                _note(pruning.notes[noted], wide(verdict), frame, nodes, estimate)
                noted += 1
            if verdict == MADE_LEAF:
                node["column"], node["child_count"] = LEAF, 0
                estimate = as_leaf
            elif verdict == RAISED:  # then it is pruned again
                raised = nodes[frame["largest"]]
                node["column"], node["cut"] = raised["column"], raised["cut"]
                node["set_start"], node["set_stop"] = raised["set_start"], raised["set_stop"]
                node["first_child"], node["child_count"] = raised["first_child"], raised["child_count"]
                frame["stage"], memo["cases"] = _ENTER, 0
                continue
            else:
                estimate = as_subtree
            memo["cases"], memo["weight"], memo["estimate"] = high - low, frame["weight"], estimate
            top -= 1
    return top


@inner
def _mark_buckets(cases: Sorter, bucket_count: int) -> None:
    """Notes each sorted case's bucket, since the next sort overwrites `bucket_ends`. Blanks need none."""
    for bucket in range(1, bucket_count):
        for case in range(np.uint64(cases.bucket_ends[bucket - 1]), np.uint64(cases.bucket_ends[bucket])):
            cases.buckets[case] = bucket


@inner
def _branch_from(table: Table, cases: Sorter, low: int, high: int) -> tuple[int, int, float]:
    """The branch that the marked case at `low` takes, where that branch's cases end, and their weight."""
    bucket, end = cases.buckets[low], low
    while end < high and cases.buckets[np.uint64(end)] == bucket:
        end += 1
    return bucket - 1, end, _weight(table, cases, low, end)


@inner
def _note(note: np.void, event: int, frame: np.void, nodes: Records, estimate: float) -> None:
    largest = frame["largest"]
    note["event"], note["node"], note["column"] = event, frame["node"], nodes[frame["node"]]["column"]
    note["largest"] = NO_NODE if largest == NO_NODE or nodes[largest]["column"] == LEAF else largest
    note["weight"], note["errors"], note["estimate"] = frame["weight"], frame["errors"], estimate
    note["as_leaf"], note["as_subtree"] = frame["as_leaf"], frame["as_subtree"]


@inner
def _enter(frame: np.void, node: int, low: int, high: int, trial: int, limit: float) -> None:
    frame["node"], frame["stage"] = node, _ENTER
    frame["low"], frame["high"] = low, high
    frame["trial"], frame["limit"] = trial, limit


@inner
def _weight_and_errors(
    table: Table, cases: Sorter, low: int, high: int, by_class: Floats
) -> tuple[float, float]:
    """The weight of cases[low:high], and of those among them that are outside their largest class."""
    for case in range(np.uint64(low), np.uint64(high)):
        row = np.uint32(cases.rows[case])
        by_class[np.uint32(table.y[row])] += cases.fractions[case] * table.weights[row]
    weight = largest = 0.0
    for label in range(len(by_class)):
        weight += by_class[label]
        if by_class[label] > largest:
            largest = by_class[label]
        by_class[label] = 0
    return weight, weight - largest


@inner
def _take_back_blanks(codes: Codes, cases: Sorter, frame: np.void) -> None:
    """Restores the fractions of the blanks that a branch has mixed in, and moves them to its end."""
    case = slot = frame["next"] - 1
    first_slot = frame["next"] - frame["blanks"]
    while slot >= first_slot:
        if codes[cases.rows[case]] < 0:
            row, fraction = cases.rows[case], cases.fractions[case] / frame["share"]
            cases.rows[case], cases.fractions[case] = cases.rows[slot], cases.fractions[slot]
            cases.rows[slot], cases.fractions[slot] = row, fraction
            slot -= 1
        case -= 1
