"""Kernels that send cases down a tree: a level at a time for growing, depth first for C4.5's pruning.

A case is a row and the fraction of it that has come this far. One that lacks the tested value takes every
branch, each with that branch's share of the known weight.
"""

import math
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import inner, lean_kernel, wide
from kb.learners.trees.tree import CUT, EACH, LEAF, Positions, Records

# Where a new node's cases lie among its parent's: those with its value, and those with none.
SPAN = np.dtype(
    [
        *[(name, np.int64) for name in ("low", "high", "blank_low", "blank_high", "parent")],
        ("share", np.float64),
    ]
)


class Table(NamedTuple):
    codes: Codes
    sizes: Codes
    kinds: Codes
    y: Codes
    weights: Floats


class Sorter(NamedTuple):
    """Cases, each with the branch that it takes, and room to sort them by it."""

    rows: Codes
    fractions: Floats
    branches: Codes  # counted from 1, with 0 for a missing value
    spare_rows: Codes
    spare_fractions: Floats
    ends: Positions  # by branch
    chosen: Codes  # by code; zero between uses


def sorter(table: Table, rows: Codes, fractions: Floats) -> Sorter:
    branches, spare, size = np.empty_like(rows), np.empty_like(rows), int(table.sizes.max(initial=2)) + 3
    ends, chosen = np.empty(size, dtype=np.int64), np.zeros(size, dtype=np.int32)
    return Sorter(rows, fractions, branches, spare, np.empty_like(fractions), ends, chosen)


@inner
def _sort(
    table: Table, nodes: Records, at: int, members: Codes, cases: Sorter, low: int, high: int
) -> tuple[int, float]:
    """Orders a node's cases by branch, blanks first. Gives where the blanks end, and the others' weight."""
    node, ends, known = nodes[at], cases.ends, 0.0
    codes, kind, cut = table.codes[node["column"]], table.kinds[node["column"]], node["cut"]
    count = table.sizes[node["column"]] + 1 if kind == EACH else 3
    for branch in range(count):
        ends[branch] = 0
    for code in members[node["start"] : node["stop"]]:
        cases.chosen[code + 1] = 1
    below, above = 0, table.sizes[node["column"]]
    for i in range(np.uint64(low), np.uint64(high)):  # unsigned, to spare the test for a negative index
        row = np.uint32(cases.rows[i])
        code = codes[row]
        if kind == CUT:
            branch = 1 + (code > cut)
            lower, upper = code if code <= cut else 0, code if code > cut else above
            below, above = lower if lower > below else below, upper if upper < above else above
        else:
            branch = code + 1 if kind == EACH else 2 - cases.chosen[np.uint32(code + 1)]
        branch *= code >= 0
        cases.branches[i] = branch
        ends[np.uint32(branch)] += 1
        cases.spare_rows[i], cases.spare_fractions[i] = row, cases.fractions[i]
        known += (code >= 0) * cases.fractions[i] * table.weights[row]
    node["below"], node["above"] = below, above
    for code in members[node["start"] : node["stop"]]:
        cases.chosen[code + 1] = 0
    place = low
    for branch in range(count):
        ends[branch], place = place, place + ends[branch]
    for i in range(np.uint64(low), np.uint64(high)):
        taken = np.uint32(cases.branches[i])
        to = np.uint64(ends[taken])
        cases.rows[to], cases.fractions[to] = cases.spare_rows[i], cases.spare_fractions[i]
        ends[taken] += 1
    place = low
    for branch in range(count):
        for i in range(np.uint64(place), np.uint64(ends[branch])):
            cases.branches[i] = branch
        place = ends[branch]
    return ends[0], known


@inner
def _run(table: Table, cases: Sorter, low: int, high: int) -> tuple[int, float]:
    """Where the sorted cases of the branch at `low` end, and their weight."""
    end, weight = low, 0.0
    while end < high and cases.branches[np.uint64(end)] == cases.branches[low]:
        weight += cases.fractions[np.uint64(end)] * table.weights[np.uint32(cases.rows[np.uint64(end)])]
        end += 1
    return end, weight


@inner
def _child(nodes: Records, parent: int, branch: int) -> int:
    """The node of a branch, or LEAF if no case has taken it before."""
    low = np.int64(nodes[parent]["first"])
    high = low + nodes[parent]["count"]
    while low < high:
        middle = (low + high) // 2
        if nodes[middle]["branch"] == branch:
            return int(middle)
        low, high = (middle + 1, high) if nodes[middle]["branch"] < branch else (low, middle)
    return LEAF


@lean_kernel
def divide(
    table: Table,
    nodes: Records,
    starts: Positions,
    members: Codes,
    cases: Sorter,
    originals: Records,
    children: Records,
    spans: Records,
) -> int:
    """Fills in a child for each branch that a case takes, and counts them."""
    made = 0
    for at in range(len(nodes)):
        node, low, high = nodes[at], starts[at], starts[at + 1]
        if node["column"] == LEAF:
            continue
        blanks, known = _sort(table, nodes, at, members, cases, low, high)
        node["first"], start = made, blanks
        while start < high:
            child, span = children[made], spans[made]
            end, weight = _run(table, cases, start, high)
            child["column"], child["depth"], child["branch"] = (
                LEAF,
                node["depth"] + 1,
                cases.branches[start] - 1,
            )
            child["origin"] = (
                _child(originals, wide(node["origin"]), wide(child["branch"])) if len(originals) else 0
            )
            child["label"], child["mean"] = node["label"], node["mean"]
            span["low"], span["high"], span["blank_low"], span["blank_high"] = start, end, low, blanks
            span["parent"], span["share"] = at, weight / known
            start, made = end, made + 1
        node["count"] = made - node["first"]
    return made


@lean_kernel
def gather(rows: Codes, fractions: Floats, spans: Records, new_rows: Codes, new_fractions: Floats) -> None:
    to = np.uint64(0)
    for span in spans:
        for i in range(np.uint64(span["low"]), np.uint64(span["high"])):
            new_rows[to], new_fractions[to] = rows[i], fractions[i]
            to += np.uint64(1)
        for i in range(np.uint64(span["blank_low"]), np.uint64(span["blank_high"])):
            new_rows[to], new_fractions[to] = rows[i], fractions[i] * span["share"]
            to += np.uint64(1)


@lean_kernel
def tally(
    table: Table,
    nodes: Records,
    starts: Positions,
    rows: Codes,
    fractions: Floats,
    labels: Codes,
    weights: Floats,
    widths: Codes,
    totals: Records,
    slots: Codes,
) -> int:
    """Weighs each node's classes, and numbers them from 0 as they appear. `slots` is -1 for every class."""
    made = 0
    for at in range(len(nodes)):
        node, width = nodes[at], 0
        for i in range(np.uint64(starts[at]), np.uint64(starts[at + 1])):
            row = np.uint32(rows[i])
            label = np.uint32(table.y[row])
            if slots[label] < 0:
                total = totals[made + width]
                total["node"], total["label"], total["weight"], slots[label] = at, label, 0, width
                width += 1
            labels[i], weights[i] = slots[label], fractions[i] * table.weights[row]
            totals[np.uint64(made + slots[label])]["weight"] += weights[i]
        weight = largest = 0.0
        for total in totals[made : made + width]:
            slots[total["label"]] = -1
            weight += total["weight"]
            tied = total["weight"] > largest * (1 - 1e-12) and total["label"] < node["label"]
            if tied or total["weight"] > largest * (1 + 1e-12):
                largest, node["label"] = total["weight"], total["label"]
        node["weight"], node["errors"], widths[at] = weight, weight - largest, width
        made += width
    return made


# A node on the way down. A trial only asks what a subtree would be charged for these cases, and gives up
# once that is past its limit.
FRAME = np.dtype(
    [
        *[
            (name, np.int64)
            for name in ("node", "stage", "trial", "low", "high", "next", "blanks", "largest")
        ],
        *[(name, np.float64) for name in ("weight", "known", "share", "most", "as_leaf", "as_tree", "limit")],
    ]
)
ENTER, BRANCH, RETURN, DECIDE = range(4)
# The cases that a node was last pruned for. The same ones again need no second look.
VERDICT = np.dtype([("cases", np.int64), ("weight", np.float64), ("charge", np.float64)])


@inner
def charged_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """C4.5's pessimistic estimate of the errors that a leaf of this weight will make."""
    whole = errors if errors >= 0.9999 else 1.0
    if whole + 0.5 >= weight:
        extra = 0.67 * (weight - whole)
    else:
        h = whole + 0.5
        extra = (
            weight * (h + z * z / 2 + z * math.sqrt(h * (1 - h / weight) + z * z / 4)) / (weight + z * z)
            - whole
        )
    if errors < 0.9999:
        faultless = weight * (1 - math.exp(math.log(confidence) / weight))
        extra = faultless + errors * (extra - faultless)
    return errors + extra


@lean_kernel
def prune_by_errors(
    table: Table,
    nodes: Records,
    members: Codes,
    cases: Sorter,
    frames: Records,
    top: int,
    verdicts: Records,
    totals: Floats,
    confidence: float,
    z: float,
) -> int:
    """Works for a short while and gives the `top` to go on with; -1 when done. `totals` is zero by class."""
    charge, effort = 0.0, 0
    while top >= 0:
        frame = frames[top]
        at, low, high = frame["node"], frame["low"], frame["high"]
        if frame["stage"] == ENTER:
            if effort > 1 << 23:
                return top
            effort += high - low
            weight, errors = _weigh(table, cases, low, high, totals)
            charge = frame["as_leaf"] = charged_errors(weight, errors, confidence, z)
            if at == LEAF or nodes[at]["column"] == LEAF:
                top -= 1
            elif (
                verdicts[at]["cases"] == high - low and abs(verdicts[at]["weight"] - weight) < 1e-11 * weight
            ):
                charge, top = verdicts[at]["charge"], top - 1
            else:
                frame["next"], frame["known"] = _sort(table, nodes, at, members, cases, low, high)
                frame["blanks"], frame["weight"], frame["stage"] = frame["next"] - low, weight, BRANCH
                frame["as_tree"] = frame["most"] = 0
        elif (
            frame["stage"] == BRANCH
            and frame["trial"]
            and (frame["next"] == high or frame["as_tree"] > frame["limit"])
        ):
            charge, top = frame["as_tree"], top - 1
        elif frame["stage"] == BRANCH and frame["next"] < high:
            start = frame["next"]
            child = _child(nodes, at, cases.branches[start] - 1)
            frame["next"], weight = _run(table, cases, start, high)
            if weight >= frame["most"] * (1 - 1e-12):
                frame["most"], frame["largest"] = weight, child
            frame["share"], frame["stage"] = weight / frame["known"], RETURN
            for i in range(start - frame["blanks"], start):
                cases.fractions[i] *= frame["share"]
            top += 1
            _enter(frames, top, child, frame["trial"], start - frame["blanks"], frame["next"])
            frames[top]["limit"] = frame["limit"] - frame["as_tree"]
        elif frame["stage"] == RETURN:
            frame["as_tree"] += charge
            frame["stage"] = BRANCH
            _recall_blanks(
                table.codes[nodes[at]["column"]], cases, frame["next"], frame["blanks"], frame["share"]
            )
        elif frame["stage"] == BRANCH:
            frame["stage"], charge, largest = DECIDE, frame["as_leaf"], frame["largest"]
            if largest != LEAF and nodes[largest]["column"] != LEAF:
                top += 1
                _enter(frames, top, largest, wide(1), low, high)
                frames[top]["limit"] = frame["as_tree"] + 0.1001
        else:  # `charge` is that of the largest branch for all of the cases
            node, verdict = nodes[at], verdicts[at]
            if frame["as_leaf"] <= frame["as_tree"] + 0.1 and frame["as_leaf"] <= charge + 0.1:
                node["column"], node["count"], charge = LEAF, 0, frame["as_leaf"]
            elif charge <= frame["as_tree"] + 0.1:
                raised = nodes[frame["largest"]]
                node["column"], node["cut"], node["start"] = raised["column"], raised["cut"], raised["start"]
                node["stop"], node["first"], node["count"] = raised["stop"], raised["first"], raised["count"]
                frame["stage"], verdict["cases"] = ENTER, 0
                continue
            else:
                charge = frame["as_tree"]
            verdict["cases"], verdict["weight"], verdict["charge"] = high - low, frame["weight"], charge
            top -= 1
    return top


@inner
def _enter(frames: Records, top: int, node: int, trial: int, low: int, high: int) -> None:
    frame = frames[top]
    frame["node"], frame["stage"], frame["trial"], frame["low"], frame["high"] = node, ENTER, trial, low, high


@inner
def _weigh(table: Table, cases: Sorter, low: int, high: int, totals: Floats) -> tuple[float, float]:
    """The weight of the cases, and of those outside their largest class."""
    weight = largest = 0.0
    for i in range(np.uint64(low), np.uint64(high)):
        row = np.uint32(cases.rows[i])
        totals[np.uint32(table.y[row])] += cases.fractions[i] * table.weights[row]
    for label in range(len(totals)):
        weight += totals[label]
        largest = totals[label] if totals[label] > largest else largest
        totals[label] = 0
    return weight, weight - largest


@inner
def _recall_blanks(codes: Codes, cases: Sorter, end: int, blanks: int, share: float) -> None:
    """Moves the blanks that a branch has mixed in back to its end, next to the following branch."""
    i = place = end - 1
    while place >= end - blanks:
        if codes[cases.rows[i]] < 0:
            row, fraction = cases.rows[i], cases.fractions[i] / share
            cases.rows[i], cases.fractions[i] = cases.rows[place], cases.fractions[place]
            cases.rows[place], cases.fractions[place] = row, fraction
            place -= 1
        i -= 1
