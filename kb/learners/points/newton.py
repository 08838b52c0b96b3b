"""Fitting all the points of a card at once: ridge logistic regression by Newton's method.

A *term* is a rule or a class's intercept. Rows on which the same rules fire form a *pattern*, and are
handled as one.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from kb.arrays import Codes, Floats
from kb.learners.jit import inlined, kernel
from kb.learners.points.binning import Offsets

# Tuned.
_MOST_STEPS = 20
_LONGEST_STEP = 4  # nats, in any one term
_MOST_HALVINGS = 8  # of a step that does not lower the loss
_TOLERANCE_SPAN = 10  # a step that promises this much less is not taken; up to this much more, it is the last
_TRUSTED_LOW, _TRUSTED_HIGH = 0.7, 1.3  # the Hessian is reused while saving / promise stays between these
_SAMPLES_PER_TERM = 300  # patterns, for the Hessian
_NEGLIGIBLE_CURVATURE = 1e-4  # for each row of a pattern,
_NEGLIGIBLE_ROWS = 3  # up to this many
_UNLIKELY = 0.02  # two classes with less probability than this are taken not to affect each other

_STEP_DECIMALS = 5  # rounding hides the last bits, in which linear algebra libraries differ
_BLOCK = 512  # patterns whose terms are listed at a time
_GOLDEN_RATIO = 2654435769  # as in likelihood.py; a kernel's cache would not see a change made there


class Terms(NamedTuple):
    """Term t adds to the score of class `labels[t]` on the patterns `covers[spans[t, 0] : spans[t, 1]]`.

    The kernels take these as three arguments, because Numba is slow to work out the type of a tuple.
    """

    covers: Codes
    spans: Offsets
    labels: Offsets


class Patterns(NamedTuple):
    of_row: Codes
    terms: Terms
    weighted_targets: Floats  # [class, pattern]
    weights: Floats

    def without(self, places: list[int]) -> "Patterns":
        """Some terms are dropped, and the rows stay grouped as they are."""
        covers, spans, labels = self.terms
        return self._replace(terms=Terms(covers, np.delete(spans, places, axis=0), np.delete(labels, places)))


class Fit(NamedTuple):
    points: Floats
    probabilities: Floats  # [class, pattern]
    loss: float


_libraries = cache(ThreadpoolController)  # finding them takes longer than learning from a small table


def one_blas_thread() -> AbstractContextManager[object]:
    """The systems here are small, and idle threads would spin between them on the cores that searches use."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1, user_api="blas")
    return limit


def find_patterns(covers: list[Codes], labels: list[int], weighted_targets: Floats) -> Patterns:
    """The terms are the rules that have these covers and classes, then each class's intercept."""
    rule_covers = np.concatenate([*covers, np.empty(0, np.int32)])
    rule_ends = np.cumsum([0, *map(len, covers)])
    of_row, term_covers, spans, sums = _group_rows(rule_covers, rule_ends, weighted_targets)
    terms = Terms(term_covers, spans, np.array([*labels, *range(len(weighted_targets))]))
    return Patterns(of_row, terms, sums, sums.sum(axis=0))


def minimise(
    patterns: Patterns, points: Floats, ridges: Floats, tolerance: float, hessian: Floats | None
) -> tuple[Fit, Floats]:
    """Newton steps from `points` until about `tolerance` is left to save. Also returns the last Hessian.

    The first step may use a Hessian that is already known.
    """
    fit, trusted = _evaluate(patterns, points, ridges), True
    for _ in range(_MOST_STEPS):
        residuals = patterns.weighted_targets - fit.probabilities * patterns.weights
        descent = _sum_by_term(*patterns.terms, residuals) - ridges * fit.points
        if hessian is None or not trusted:  # it is the dear part
            by_label = patterns.terms.labels.argsort(kind="stable")
            hessian = _hessian(*patterns.terms, by_label, fit.probabilities, patterns.weights)
            hessian += np.diag(ridges)
        step = np.asarray(np.linalg.solve(hessian, descent).round(_STEP_DECIMALS))
        promised = float((step * descent).sum()) / 2
        if promised < tolerance / _TOLERANCE_SPAN:
            break
        better = _backtrack(patterns, fit, step, ridges)
        if better is None:
            break
        trusted = _TRUSTED_LOW < (fit.loss - better.loss) / promised < _TRUSTED_HIGH
        fit = better
        if promised < tolerance * _TOLERANCE_SPAN:
            break
    assert hessian is not None
    return fit, hessian


def _backtrack(patterns: Patterns, fit: Fit, step: Floats, ridges: Floats) -> Fit | None:
    """Takes the step, or the first of its half, quarter and so on that lowers the loss."""
    step = step * min(1, _LONGEST_STEP / np.abs(step).max())
    for halvings in range(_MOST_HALVINGS):
        trial = _evaluate(patterns, fit.points + step / 2**halvings, ridges)
        if trial.loss < fit.loss:
            return trial
    return None


def _evaluate(patterns: Patterns, points: Floats, ridges: Floats) -> Fit:
    scores = np.zeros(patterns.weighted_targets.shape)
    _add_terms(*patterns.terms, points, scores)
    # The softmax is written out, in place, because the loss needs both its shifted scores and its totals.
    scores -= scores.max(axis=0)
    loss = (ridges * points**2).sum() / 2 - np.einsum("ij,ij", scores, patterns.weighted_targets)
    probabilities = np.exp(scores, out=scores)
    totals = probabilities.sum(axis=0)
    probabilities *= 1 / totals
    return Fit(points, probabilities, float(loss + np.einsum("i,i", np.log(totals), patterns.weights)))


@kernel
def _group_rows(
    covers: Codes, ends: Offsets, weighted_targets: Floats
) -> tuple[Codes, Codes, Offsets, Floats]:
    """From the rules' covers by row: each row's pattern, the terms' covers and spans, and summed targets."""
    classes, rows = weighted_targets.shape
    rules = len(ends) - 1
    # A row's fingerprint is the sum of a pseudo-random 64-bit key for each rule that fires.
    fingerprints = np.zeros(rows, np.uint64)
    key = np.uint64(88172645463325252)
    for rule in range(rules):
        key = (key ^ (key >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
        for row in covers[ends[rule] : ends[rule + 1]]:
            fingerprints[np.uint32(row)] += key

    # A hash table with linear probing numbers the fingerprints.
    size = 2
    while size < 2 * rows:
        size *= 2
    slots = np.zeros(size, np.int32)  # one more than the first row with a fingerprint; 0 if free
    of_row, is_first, patterns = np.empty(rows, np.int32), np.zeros(rows, np.uint8), 0
    for row in range(rows):
        slot = np.int64(fingerprints[row] >> np.uint64(24)) & (size - 1)
        while slots[slot] and fingerprints[slots[slot] - 1] != fingerprints[row]:
            slot = (slot + 1) & (size - 1)
        if slots[slot]:
            of_row[row] = of_row[slots[slot] - 1]
        else:
            slots[slot], of_row[row], is_first[row] = row + 1, patterns, 1
            patterns += 1

    # A rule covers the patterns whose first rows it covers, and an intercept covers them all.
    term_covers, spans = (
        np.empty(patterns + len(covers) + 1, np.int32),
        np.zeros((rules + classes, 2), np.int64),
    )
    for pattern in range(patterns):
        term_covers[pattern] = pattern
    filled = patterns
    for rule in range(rules):
        spans[rule, 0] = filled
        for row in covers[ends[rule] : ends[rule + 1]]:
            term_covers[np.uint64(filled)] = of_row[np.uint32(row)]
            filled += is_first[np.uint32(row)]
        spans[rule, 1] = filled
    for label in range(classes):
        spans[rules + label, 1] = patterns
    sums = np.zeros((classes, patterns))
    for row in range(rows):
        for label in range(classes):
            sums[label, np.uint32(of_row[row])] += weighted_targets[label, row]
    return of_row, term_covers, spans, sums


@kernel
def _add_terms(covers: Codes, spans: Offsets, labels: Offsets, points: Floats, scores: Floats) -> None:
    for term in range(len(labels)):
        class_scores, amount = scores[labels[term]], points[term]
        for pattern in covers[spans[term, 0] : spans[term, 1]]:
            class_scores[np.uint32(pattern)] += amount


@kernel
def _sum_by_term(covers: Codes, spans: Offsets, labels: Offsets, values: Floats) -> Floats:
    """For each term, the sum of `values[class, pattern]` over its own class and patterns."""
    sums = np.zeros(len(labels))
    for term in range(len(labels)):
        class_values, total = values[labels[term]], 0.0
        for pattern in covers[spans[term, 0] : spans[term, 1]]:
            total += class_values[np.uint32(pattern)]
        sums[term] = total
    return sums


@kernel
def _hessian(
    covers: Codes, spans: Offsets, labels: Offsets, by_label: Offsets, probabilities: Floats, weights: Floats
) -> Floats:
    """Second derivatives of the loss in the terms' points, estimated by importance sampling of patterns.

    `by_label` sorts the terms.
    """
    size, (classes, patterns) = len(labels), probabilities.shape
    curvatures = np.empty((classes, patterns))
    for label in range(classes):
        for pattern in range(patterns):
            p = probabilities[label, pattern]
            curvatures[label, pattern] = weights[pattern] * p * (1 - p)
    # A pattern is drawn by its largest part in any one term's curvature, so a narrow rule keeps all its own.
    chances = np.zeros(patterns)
    for term in by_label:
        cover, own, total = covers[spans[term, 0] : spans[term, 1]], curvatures[labels[term]], 1e-3  # never 0
        for pattern in cover:
            total += own[np.uint32(pattern)]
        for pattern in cover:
            at = np.uint32(pattern)
            chances[at] = max(chances[at], own[at] * (_SAMPLES_PER_TERM / total))
    counted = np.empty((classes, patterns), np.uint8)  # drawn, and neither all but impossible nor certain
    for label in range(classes):
        for pattern in range(patterns):
            drawn = ((pattern * _GOLDEN_RATIO) & 0xFFFFFFFF) < chances[pattern] * 4294967296.0
            negligible = _NEGLIGIBLE_CURVATURE * min(weights[pattern], _NEGLIGIBLE_ROWS)
            counted[label, pattern] = drawn & (curvatures[label, pattern] > negligible)

    hessian = np.zeros((size, size))  # each pair of terms goes into either half
    fired, fired_count = np.empty((_BLOCK, size), np.uint32), np.zeros(_BLOCK, np.int64)
    fired_p = np.empty(size)
    done = np.zeros(size, np.int64)  # how much of each term's cover lies in earlier blocks
    for first in range(0, patterns, _BLOCK):
        for term in by_label:
            counts, in_block = counted[labels[term]], 0
            for signed in covers[spans[term, 0] + done[term] : spans[term, 1]]:
                if signed >= first + _BLOCK:
                    break
                slot = np.uint64(signed - first)
                fired[slot, np.uint64(fired_count[slot])] = term
                fired_count[slot] += counts[np.uint32(signed)]
                in_block += 1
            done[term] += in_block
        for place in range(min(_BLOCK, patterns - first)):
            terms, weight = fired[place, : fired_count[place]], weights[first + place]
            for a in range(len(terms)):
                fired_p[a] = probabilities[np.uint64(labels[terms[a]]), first + place]
            _add_pattern(terms, labels, fired_p, weight / min(chances[first + place], 1.0), hessian)
            fired_count[place] = 0
    for a in range(size):
        for b in range(a):
            hessian[a, b] = hessian[b, a] = hessian[a, b] + hessian[b, a]
    return hessian


@inlined
def _add_pattern(
    terms: NDArray[np.uint32], labels: Offsets, p: Floats, weight: float, hessian: Floats
) -> None:
    """Two terms that fire together add p[a] * (1 - p[b]) if they share a class, or else -p[a] * p[b].

    Each term of a likely class meets all those before it, and the unlikely ones after it.
    """
    start = 0  # of the terms of this class
    for a in range(len(terms)):
        start = start if labels[terms[a]] == labels[terms[start]] else a
        into, expected = hessian[terms[a]], weight * p[a]
        for b in range(start, a + 1):
            into[terms[np.uint64(b)]] += expected * (1 - p[a])
        if p[a] >= _UNLIKELY:
            for b in range(start):
                into[terms[b]] -= expected * p[b]
            for b in range(a + 1, len(terms)):
                into[terms[np.uint64(b)]] -= expected * p[np.uint64(b)] * (p[np.uint64(b)] < _UNLIKELY)
