"""Fitting all the points of a card at once. Rows on which the same rules fire are handled as one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import kernel

Offsets = NDArray[np.int64]


class Patterns(NamedTuple):
    """Term t, a rule or a class's start, adds to class `labels[t]` on `covers[ends[t]:ends[t + 1]]`."""

    of_row: Codes
    covers: Codes
    ends: Offsets
    labels: Offsets
    wanted: Floats  # [class, pattern]
    weights: Floats


class Fit(NamedTuple):
    points: Floats
    shares: Floats  # [class, pattern]
    loss: float


def patterns_of(covers: list[Codes], labels: list[int], wanted: Floats) -> Patterns:
    """The terms are the given rules, then each class's starting points."""
    classes = len(wanted)
    ends = np.cumsum([0, *map(len, covers)])
    of_row, kept, ends, sums = _grouped(np.concatenate([*covers, np.empty(0, np.int32)]), ends, wanted)
    return Patterns(of_row, kept, ends, np.array([*labels, *range(classes)]), sums, sums.sum(axis=0))


def evaluate(patterns: Patterns, points: Floats, ridges: Floats) -> Fit:
    scores = np.zeros_like(patterns.wanted)
    _add_terms(scores, patterns.covers, patterns.ends, patterns.labels, points)
    scores -= scores.max(axis=0)
    loss = (ridges * points**2).sum() / 2 - np.einsum("ij,ij", scores, patterns.wanted)
    shares = np.exp(scores, out=scores)
    totals = shares.sum(axis=0)
    shares *= 1 / totals
    return Fit(points, shares, float(loss + np.einsum("i,i", np.log(totals), patterns.weights)))


def minimise(patterns: Patterns, points: Floats, ridges: Floats, tolerance: float) -> tuple[Fit, Floats]:
    """Newton steps until about `tolerance` is left to save. Also returns the last Hessian."""
    fit, layout = evaluate(patterns, points, ridges), (patterns.covers, patterns.ends, patterns.labels)
    hessian, stale = np.empty((0, 0)), True
    for _ in range(20):
        slopes = _sums(patterns.wanted - fit.shares * patterns.weights, *layout) - ridges * fit.points
        if stale:
            hessian = _hessian(*layout, fit.shares, patterns.weights) + np.diag(ridges)
        # Rounding hides the last bits, in which linear algebra libraries and thread counts differ.
        step = np.linalg.solve(hessian, slopes).round(5)
        promised = float((step * slopes).sum()) / 2
        if promised < tolerance / 10:
            break
        step *= min(1, 4 / np.abs(step).max())
        tries = (evaluate(patterns, fit.points + step / 2**halved, ridges) for halved in range(8))
        better = next((each for each in tries if each.loss < fit.loss), None)
        if better is None:
            break
        # The Hessian is the dear part, and serves again while it foretells the saving well.
        stale, fit = not 0.7 < (fit.loss - better.loss) / promised < 1.3, better
        if promised < tolerance * 10:
            break
    return fit, hessian


@kernel
def _grouped(covers: Codes, ends: Offsets, wanted: Floats) -> tuple[Codes, Codes, Offsets, Floats]:
    """Each row's pattern, the covers and their ends by pattern with the starts added, and `wanted` summed."""
    classes, rows = wanted.shape
    rules = len(ends) - 1
    keys = np.zeros(rows, np.uint64)  # a 64-bit hash of the rules that fire
    key = np.uint64(88172645463325252)
    for rule in range(rules):
        key = (key ^ (key >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
        for row in covers[ends[rule] : ends[rule + 1]]:
            keys[np.uint32(row)] += key
    size = 2
    while size < 2 * rows:
        size *= 2
    table = np.zeros(size, np.int32)  # one more than the first row with a key
    of_row, first, count = np.empty(rows, np.int32), np.zeros(rows, np.uint8), 0
    for row in range(rows):
        slot = np.int64(keys[row] >> np.uint64(24)) & (size - 1)
        while table[slot] and keys[table[slot] - 1] != keys[row]:
            slot = (slot + 1) & (size - 1)
        if table[slot]:
            of_row[row] = of_row[table[slot] - 1]
        else:
            table[slot], of_row[row], first[row] = row + 1, count, 1
            count += 1
    kept, kept_ends = (
        np.empty(len(covers) + classes * count + 1, np.int32),
        np.zeros(rules + classes + 1, np.int64),
    )
    at = 0
    for rule in range(rules):
        for row in covers[ends[rule] : ends[rule + 1]]:
            kept[np.uint64(at)] = of_row[np.uint32(row)]
            at += first[np.uint32(row)]
        kept_ends[rule + 1] = at
    sums = np.zeros((classes, count))
    for label in range(classes):
        for pattern in range(count):
            kept[at + pattern] = pattern
        at += count
        kept_ends[rules + label + 1] = at
        for row in range(rows):
            if wanted[label, row]:
                sums[label, np.uint32(of_row[row])] += wanted[label, row]
    return of_row, kept, kept_ends, sums


@kernel
def _add_terms(scores: Floats, covers: Codes, ends: Offsets, labels: Offsets, points: Floats) -> None:
    for term in range(len(labels)):
        own, amount = scores[labels[term]], points[term]
        for pattern in covers[ends[term] : ends[term + 1]]:
            own[np.uint32(pattern)] += amount


@kernel
def _sums(values: Floats, covers: Codes, ends: Offsets, labels: Offsets) -> Floats:
    sums = np.zeros(len(labels))
    for term in range(len(labels)):
        own, total = values[labels[term]], 0.0
        for pattern in covers[ends[term] : ends[term + 1]]:
            total += own[np.uint32(pattern)]
        sums[term] = total
    return sums


@kernel
def _hessian(covers: Codes, ends: Offsets, labels: Offsets, shares: Floats, weights: Floats) -> Floats:
    """Second derivatives of the loss in the terms' points, from a sample of the patterns.

    A pattern is drawn by its largest part in any one term's curvature, so a narrow rule keeps all of its own.
    A term is passed over where its class is all but impossible or certain.
    """
    terms, count = len(labels), len(weights)
    chances = np.zeros(count)
    for term in range(terms):
        own, curvature = shares[labels[term]], 1e-3
        for signed in covers[ends[term] : ends[term + 1]]:
            at = np.uint32(signed)
            curvature += weights[at] * own[at] * (1 - own[at])
        wish = 300 / curvature
        for signed in covers[ends[term] : ends[term + 1]]:
            at = np.uint32(signed)
            chances[at] = max(chances[at], weights[at] * own[at] * (1 - own[at]) * wish)
    drawn = np.empty(count, np.uint8)
    for pattern in range(count):
        drawn[pattern] = ((pattern * 2654435769) & 0xFFFFFFFF) < chances[pattern] * 4294967296.0

    result, block = np.zeros((terms, terms)), 512
    fired, filled = np.empty((block, terms), np.uint32), np.zeros(block, np.int64)
    owners, theirs = np.empty(terms, np.int64), np.empty(terms)
    cursors = np.zeros(terms, np.int64)
    for first in range(0, count, block):
        for term in range(terms):
            own, passed = shares[labels[term]], 0
            for signed in covers[ends[term] + cursors[term] : ends[term + 1]]:
                if signed >= first + block:
                    break
                at, slot = np.uint32(signed), np.uint64(signed - first)
                fired[slot, np.uint64(filled[slot])] = term
                filled[slot] += drawn[at] & (
                    weights[at] * own[at] * (1 - own[at]) > 1e-4 * min(weights[at], 3)
                )
                passed += 1
            cursors[term] += passed
        for place in range(min(block, count - first)):
            weight = weights[first + place] / min(chances[first + place], 1.0)
            for a in range(filled[place]):
                one = fired[place, a]
                owners[a] = labels[one]
                theirs[a] = shares[np.uint64(owners[a]), first + place]
                mass = weight * theirs[a]
                for b in range(a + 1):
                    result[one, fired[place, b]] += mass * ((owners[a] == owners[b]) - theirs[b])
            filled[place] = 0
    for a in range(terms):
        for b in range(a):
            result[b, a] = result[a, b]
    return result
