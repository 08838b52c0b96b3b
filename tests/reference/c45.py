"""C4.5 release 8 as the book tells it: slow, recursive, and on plain values.

A case is (values, label, weight), with None for a missing value. `sets` gives each column's declared values,
or None for a number.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

Z = 0.6925  # for a confidence factor of 0.25


@dataclass
class Node:
    column: int | None = None
    threshold: float | None = None
    children: list = field(default_factory=list)


def weight(cases):
    return sum(case[2] for case in cases)


def by_class(cases):
    totals = Counter()
    for _, label, each in cases:
        totals[label] += each
    return totals


def errors(cases):
    return weight(cases) - max(by_class(cases).values(), default=0)


def entropy(parts):
    parts = [part for part in parts if part > 1e-12]
    return -sum(part / sum(parts) * math.log2(part / sum(parts)) for part in parts)


def charge(cases):
    n, e = weight(cases), errors(cases)
    return e + extra_errors(n, e) if cases else 0


def extra_errors(n, e):
    if e < 1e-6:
        return n * (1 - 0.25 ** (1 / n))
    if e < 0.9999:
        return extra_errors(n, 0) + e * (extra_errors(n, 1) - extra_errors(n, 0))
    if e + 0.5 >= n:
        return 0.67 * (n - e)
    h = e + 0.5
    return n * (h + Z * Z / 2 + Z * math.sqrt(h * (1 - h / n) + Z * Z / 4)) / (n + Z * Z) - e


class C45:
    def __init__(self, cases, sets, least=2):
        self.cases, self.sets, self.least = cases, sets, least - 1e-9
        self.classes = len(by_class(cases))

    def outcomes(self, node, cases):
        known = [case for case in cases if case[0][node.column] is not None]
        if node.threshold is None:
            return [[case for case in known if case[0][node.column] == v] for v in self.sets[node.column]]
        return [[c for c in known if (c[0][node.column] > node.threshold) == side] for side in (False, True)]

    def divide(self, node, cases):
        parts = self.outcomes(node, cases)
        known = sum(map(weight, parts))
        blanks = [case for case in cases if case[0][node.column] is None]
        return [part and part + [(x, y, w * weight(part) / known) for x, y, w in blanks] for part in parts]

    def gain(self, parts, total):
        known = [case for part in parts for case in part]
        left = sum(weight(part) * entropy(by_class(part).values()) for part in parts)
        return (weight(known) * entropy(by_class(known).values()) - left) / total

    def best_test(self, column, cases):
        """The test and its gain, or None."""
        total = weight(cases)
        if self.sets[column] is not None:
            parts = self.outcomes(Node(column), cases)
            admissible = sum(weight(part) >= self.least for part in parts) >= 2
            return (Node(column), self.gain(parts, total)) if admissible else None
        known = [case for case in cases if case[0][column] is not None]
        side = max(self.least, min(0.1 * weight(known) / self.classes, 25) - 1e-9)
        values, cuts = sorted({case[0][column] for case in known}), []
        for below, above in pairwise(values):
            node = Node(column, (below + above) / 2)
            parts = self.outcomes(node, cases)
            if min(map(weight, parts)) >= side:
                cuts.append((node, self.gain(parts, total)))
        if not cuts:
            return None
        node, gain = max(cuts, key=lambda cut: round(cut[1], 11))
        gain -= math.log2(len(cuts)) / total
        return (node, gain) if gain > 1e-12 else None

    def grow(self, cases):
        if errors(cases) < 1e-9 or weight(cases) < 2 * self.least:
            return Node()
        tests = [test for column in range(len(self.sets)) if (test := self.best_test(column, cases))]
        many = [values is not None and len(values) >= 0.3 * len(self.cases) for values in self.sets]
        gains = [gain for node, gain in tests if all(many) or not many[node.column]]
        ratios = []
        for node, gain in tests if gains else []:
            sizes = [weight(part) for part in self.outcomes(node, cases)]
            information = entropy([*sizes, weight(cases) - sum(sizes)])
            if gain >= sum(gains) / len(gains) - 0.001 and information > 0.001:
                ratios.append((node, gain / information))
        if not ratios:
            return Node()
        node = max(ratios, key=lambda pair: round(pair[1], 11))[0]
        node.children = [self.grow(part) for part in self.divide(node, cases)]
        return Node() if sum(map(errors, self.leaves(node, cases))) >= errors(cases) - 0.001 else node

    def leaves(self, node, cases):
        """The cases at each leaf that has any, from left to right."""
        if not node.children or not cases:
            return [cases] if cases else []
        pairs = zip(node.children, self.divide(node, cases), strict=True)
        return [leaf for child, part in pairs for leaf in self.leaves(child, part)]

    def prune(self, node, cases):
        if not node.children:
            return node
        pairs = zip(node.children, self.divide(node, cases), strict=True)
        node.children = [self.prune(child, part) for child, part in pairs]
        sizes = [round(weight(part), 9) for part in self.outcomes(node, cases)]
        largest = node.children[max(range(len(sizes)), key=lambda branch: (sizes[branch], branch))]
        as_leaf, as_tree, as_branch = (
            sum(map(charge, self.leaves(n, cases))) for n in (Node(), node, largest)
        )
        if as_leaf <= as_tree + 0.1 and as_leaf <= as_branch + 0.1:
            return Node()
        return self.prune(largest, cases) if as_branch <= as_tree + 0.1 else node
