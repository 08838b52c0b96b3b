"""RIPPER, CN2, AQ and RISE as the papers give them: slow, on plain lists, counting everything afresh.

A selector is (column, low, high, negated) on a Dataset's codes, and a rule is a tuple of selectors.
"""

import math
from itertools import pairwise
from random import Random

import numpy as np
import pandas as pd
from scipy.stats import chi2


class Table:
    def __init__(self, data):
        self.x, self.y, self.w = data.codes.T.tolist(), data.y.tolist(), data.weights.tolist()
        self.sizes, self.numeric = data.sizes.tolist(), data.numeric.tolist()
        self.levels, self.classes = data.levels, range(len(data.classes))
        self.rows = list(range(data.rows))

    def fires(self, rule, row):
        codes = self.x[row]
        return all(
            codes[column] >= 0 and not low <= codes[column] <= high
            if negated
            else low <= codes[column] <= high
            for column, low, high, negated in rule
        )

    def covered(self, rule, rows):
        return [row for row in rows if self.fires(rule, row)]

    def uncovered(self, rules, rows):
        return [row for row in rows if not any(self.fires(rule, row) for rule in rules)]

    def counts(self, rows):
        return [sum(self.w[row] for row in rows if self.y[row] == label) for label in self.classes]

    def weigh(self, rows, label):
        counts = self.counts(rows)
        return counts[label], sum(counts) - counts[label]

    def values(self, column, rows):
        return sorted({self.x[row][column] for row in rows} - {-1})

    def first_labels(self, rules):
        """What an ordered list of (rule, label) says of each row; the rest get their commonest class."""
        left = self.counts(self.uncovered([rule for rule, _ in rules], self.rows))
        default = {label for label in self.classes if left[label] == max(left)}
        return [
            next(({label} for rule, label in rules if self.fires(rule, row)), default) for row in self.rows
        ]


# RIPPER


def foil_selector(table, rows, label):
    positives, negatives = table.weigh(rows, label)
    before = math.log((positives + 1) / (positives + negatives + 1))
    best, most = None, 1e-9
    for column, size in enumerate(table.sizes):
        for code in table.values(column, [row for row in rows if table.y[row] == label]):
            for low, high in [(0, code), (code, size - 1)] if table.numeric[column] else [(code, code)]:
                p, n = table.weigh(table.covered([(column, low, high, False)], rows), label)
                gain = p * (math.log((p + 1) / (p + n + 1)) - before)
                if gain > most * (1 + 1e-9):
                    best, most = (column, low, high, False), gain
    return best


def subset_bits(size, chosen, chance):
    return sum(-n * math.log2(max(p, 1e-12)) for n, p in [(chosen, chance), (size - chosen, 1 - chance)] if n)


class Ripper:
    """`split(rows, label)` makes the grow and prune sets, so that the two learners draw the same ones."""

    def __init__(self, table, split):
        self.table, self.split = table, split
        self.selectors = sum(
            size * (1 + number) for size, number in zip(table.sizes, table.numeric, strict=True)
        )

    def learn(self):
        table, found = self.table, []
        self.rows, totals = table.rows, table.counts(table.rows)
        order = sorted(table.classes, key=totals.__getitem__)
        for place, self.label in enumerate(order[:-1]):
            self.share = totals[self.label] / sum(totals[label] for label in order[place:])
            rules = self.add_rules([])
            for _ in range(2):
                rules = self.add_rules(self.optimise(rules))
                rules = self.reduce(rules, 0)[0]
            found += [(rule, self.label) for rule in rules]
            self.rows = table.uncovered(rules, self.rows)
        return found

    def add_rules(self, rules):
        shortest = self.length([])
        while rows := self.table.uncovered(rules, self.rows):
            grow, prune = self.split(rows, self.label)
            rule = self.prune(self.grow((), grow), prune, whole_set=False)
            if not rule:
                break
            stats = self.stats([*rules, rule])
            shortest = min(shortest, self.length(stats))
            if self.length(stats) > shortest + 64 or stats[-1][1] >= stats[-1][0]:
                break
            rules = [*rules, rule]
        return rules

    def optimise(self, old):
        rules = []
        for place, rule in enumerate(old):
            rows, later = self.table.uncovered(rules, self.rows), old[place + 1 :]
            if self.table.covered(rule, rows):
                grow, prune = self.split(rows, self.label)
                prune = self.table.uncovered(later, prune)
                grown = [self.prune(self.grow(start, grow), prune, whole_set=True) for start in (rule, ())]
                variants = [each for each in (rule, *grown) if each]
                lengths = [self.reduce([*rules, each, *later], len(rules) + 1)[1] for each in variants]
                rules.append(
                    next(v for v, n in zip(variants, lengths, strict=True) if n < min(lengths) + 1e-9)
                )
        return rules

    def grow(self, rule, rows):
        while selector := foil_selector(self.table, self.table.covered(rule, rows), self.label):
            if self.table.weigh(self.table.covered((*rule, selector), rows), self.label)[0] < 2:
                break
            rule = (*rule, selector)
        return rule

    def prune(self, rule, rows, whole_set):
        positives, negatives = self.table.weigh(rows, self.label)

        def value(prefix):
            p, n = self.table.weigh(self.table.covered(prefix, rows), self.label)
            if whole_set and prefix and rows:
                return (p + negatives - n) / (positives + negatives)
            return (p + 1) / (p + n + 2)

        return max((rule[:length] for length in range(len(rule) + 1)), key=value)

    def stats(self, rules):
        decided = [
            self.table.covered(rule, self.table.uncovered(rules[:i], self.rows))
            for i, rule in enumerate(rules)
        ]
        return [
            (*self.table.weigh(rows, self.label), len(rule))
            for rows, rule in zip(decided, rules, strict=True)
        ]

    def length(self, stats):
        positives, negatives = self.table.weigh(self.rows, self.label)
        fp, fn = sum(n for _, n, _ in stats), positives - sum(p for p, _, _ in stats)
        inside = positives - fn + fp
        outside = positives + negatives - inside
        expected = (self.share * (fp + fn), fn) if inside > outside else (fp, (1 - self.share) * (fp + fn))
        bits = math.log2(inside + outside + 1)
        bits += subset_bits(inside, fp, expected[0] / inside) if inside else 0
        bits += subset_bits(outside, fn, expected[1] / outside) if outside else 0
        for _, _, k in stats:
            header = math.log2(k) + (2 * math.log2(math.log2(k)) if k > 1 else 0)
            bits += (header + subset_bits(self.selectors, k, k / self.selectors)) / 2
        return bits

    def reduce(self, rules, first):
        rules, stats = list(rules), self.stats(rules)
        for i in reversed(range(first, len(rules))):
            if self.length(stats[:i] + stats[i + 1 :]) <= self.length(stats) or stats[i][1] >= stats[i][0]:
                del rules[i], stats[i]
        return rules, self.length(stats)


# CN2


def entropy(counts):
    return -sum(n / sum(counts) * math.log2(n / sum(counts)) for n in counts if n)


def mdl_cuts(table, column, rows, force=True):
    """Fayyad and Irani. A cut is the lowest value above it."""
    cuts = boundaries(table, column, rows)
    if not cuts:
        return []

    def sides(cut):
        return [[row for row in rows if (table.x[row][column] >= cut) == upper] for upper in (False, True)]

    def bits(cut):
        return sum(sum(counts) * entropy(counts) for counts in map(table.counts, sides(cut)))

    cut = min(cuts, key=lambda each: round(bits(each), 9))
    whole, left, right = map(table.counts, [rows, *sides(cut)])
    k, k1, k2 = (sum(n > 0 for n in counts) for counts in (whole, left, right))
    delta = math.log2(3**k - 2) - (k * entropy(whole) - k1 * entropy(left) - k2 * entropy(right))
    if sum(whole) * entropy(whole) - bits(cut) <= math.log2(sum(whole) - 1) + delta:
        return [cut] if force else []
    lower, upper = (mdl_cuts(table, column, side, force=False) for side in sides(cut))
    return [*lower, cut, *upper]


def boundaries(table, column, rows):
    values = table.values(column, rows)
    return [
        high
        for low, high in pairwise(values)
        if len({table.y[row] for row in rows if table.x[row][column] in (low, high)}) > 1
    ]


def cn2_selectors(table, rows, cuts):
    for column, size in enumerate(table.sizes):
        known = [row for row in rows if table.x[row][column] >= 0]
        values = table.values(column, known)
        if table.numeric[column]:
            for cut in (mdl_cuts if cuts == "mdl" else boundaries)(table, column, known):
                yield column, 0, values[values.index(cut) - 1], False
                yield column, cut, size - 1, False
        else:
            yield from ((column, value, value, negated) for value in values for negated in (False, True))


def cn2(table, criterion, cuts, alpha, width=5, m=8):
    rules, rows = [], table.rows
    while found := cn2_best_rule(table, rows, criterion, cuts, alpha, width, m):
        rules.append(found)
        rows = table.uncovered([found[0]], rows)
    return rules


def cn2_best_rule(table, rows, criterion, cuts, alpha, width, m):
    left, whole = table.counts(rows), table.counts(table.rows)
    reference = left if criterion == "wracc" else whole
    prior = [n / sum(reference) for n in reference]

    def quality(counts):
        p, t, share = max(counts), sum(counts), prior[counts.index(max(counts))]
        measures = {
            "entropy": -entropy(counts),
            "laplace": (p + 1) / (t + len(counts)),
            "m-estimate": (p + m * share) / (t + m),
            "wracc": t / sum(left) * (p / t - share),
        }
        return round(measures[criterion], 11)

    def significant(counts):
        def ratio(totals):
            expected = [n * sum(counts) / sum(totals) for n in totals]
            return 2 * sum(n * math.log(n / e) for n, e in zip(counts, expected, strict=True) if n)

        return alpha == 1 or chi2.sf(min(ratio(whole), ratio(left)), len(whole) - 1) <= alpha

    def promising(counts, floor):
        pure = [[n * (each == label) for each in table.classes] for label, n in enumerate(counts) if n]
        return any(quality(each) > floor and significant(each) for each in pure)

    best, floor, star = None, quality(left), [()]
    while star:
        offers = []
        for parent in star:
            inside = table.covered(parent, rows)
            for selector in cn2_selectors(table, inside, cuts):
                if 0 < len(part := table.covered([selector], inside)) < len(inside):
                    counts = table.counts(part)
                    offers.append(((quality(counts), sum(counts)), (*parent, selector), counts))
        offers.sort(key=lambda offer: offer[0], reverse=True)
        beam = {}
        for rank, rule, counts in offers:
            if len(beam) < width and promising(counts, max(floor, rank[0])):
                beam.setdefault(rank, (rule, counts))
        for rank, rule, counts in offers:
            if rank[0] > floor and significant(counts):
                best, floor = (rule, counts.index(max(counts))), rank[0]
        star = [rule for rule, counts in beam.values() if promising(counts, floor)]
    return best


# AQ


def aq(table, width=5):
    rules, random = [], Random(0)
    for label in table.classes:
        positives = [row for row in table.rows if table.y[row] == label]
        while positives:
            seed = positives[int(random.random() * len(positives))]
            negatives = [row for row in table.rows if table.y[row] != label and table.x[row] != table.x[seed]]
            rule = aq_best_rule(table, seed, positives, negatives, width)
            rules.append((rule, label))
            positives = table.uncovered([rule], positives)
    return rules


def aq_best_rule(table, seed, positives, negatives, width):
    def distance(row):
        triples = zip(table.x[seed], table.x[row], range(len(table.sizes)), strict=True)
        return sum(
            abs(a - b) * (1 / table.sizes[c]) if table.numeric[c] and min(a, b) >= 0 else a != b
            for a, b, c in triples
        )

    def extension(negative):
        for column, (own, other) in enumerate(zip(table.x[seed], table.x[negative], strict=True)):
            if own != other and min(own, other) < 0:
                yield column, -1, -1, other < 0
            elif own != other and not table.numeric[column]:
                yield column, other, other, True
            elif own != other:
                yield (column, 0, other - 1, False) if own < other else (column, other + 1, math.inf, False)

    def weights(rule):
        return tuple(sum(table.counts(table.covered(rule, rows))) for rows in (positives, negatives))

    (all_p, all_n), star, best, most = weights(()), [()], (), 0
    while left := [row for row in negatives if any(table.fires(rule, row) for rule in star)]:
        negative, offers = min(left, key=distance), {}
        for member in star:
            longer = [(*member, selector) for selector in extension(negative)]
            for rule in longer if table.fires(member, negative) else [member]:
                p, n = weights(rule)
                if n:
                    offers.setdefault((p, n), rule)
                elif p > most:
                    best, most = rule, p
        ranked = sorted(
            (key for key in offers if key[0] > most), key=lambda key: key[1] / all_n - key[0] / all_p
        )
        star = [offers[key] for key in ranked[:width]]
    return best


# RISE. Here a rule is (label, {column: (low, high)}), on values for numbers and on codes for categories.


class Rise:
    def __init__(self, table):
        self.table, totals = table, table.counts(table.rows)
        self.shares = [n / sum(totals) for n in totals]

    def value(self, row, column):
        code = self.table.x[row][column]
        if not self.table.numeric[column]:
            return code
        return None if code < 0 else self.table.levels[column][code]

    def profile(self, column, code):
        counts = self.table.counts([row for row in self.table.rows if self.table.x[row][column] == code])
        return [n / sum(counts) for n in counts]

    def distance(self, rule, row):
        total = 0.0
        for column, (low, high) in rule[1].items():
            value, levels = self.value(row, column), self.table.levels[column]
            if value is None or low <= value <= high:
                continue
            if self.table.numeric[column]:
                total += (max(low - value, value - high) / (levels[-1] - levels[0])) ** 2
            else:
                pairs = zip(self.profile(column, low), self.profile(column, value), strict=True)
                total += sum(abs(a - b) for a, b in pairs) ** 2 + 1e-12
        return total

    def claims(self, number, rule, held, built_on):
        """For each row, (distance, -merit, number, label) of the rule that wins it once this one is in."""
        distances = [self.distance(rule, row) for row in self.table.rows]
        p, n = self.table.weigh([row for row in self.table.rows if distances[row] == 0], rule[0])
        merit = (-(p + 1) / (p + n + len(self.shares)), -self.shares[rule[0]])
        return [
            (d, merit, number, rule[0])
            if row not in built_on and ((d, merit) < old[:2] or old[2] == number)
            else old
            for row, (d, old) in enumerate(zip(distances, held, strict=True))
        ]

    def accuracy(self, held):
        return sum(self.table.w[row] for row in self.table.rows if held[row][3] == self.table.y[row])

    def widened(self, rule, row):
        spans = {}
        for column, (low, high) in rule[1].items():
            value = self.value(row, column)
            if value is None or low <= value <= high:
                spans[column] = (low, high)
            elif self.table.numeric[column]:
                spans[column] = (min(low, value), max(high, value))
        return rule[0], spans

    def learn(self):
        table, rules, built_on = self.table, {}, [[row] for row in self.table.rows]
        held = [(math.inf, (), None, None)] * len(table.rows)
        for row in table.rows:
            values = [self.value(row, column) for column in range(len(table.sizes))]
            rules[row] = (
                table.y[row],
                {c: (value, value) for c, value in enumerate(values) if value is not None},
            )
            held = self.claims(row, rules[row], held, built_on[row])
        before = -1
        while self.accuracy(held) > before:
            before = self.accuracy(held)
            for number, rule in list(rules.items()):
                others = [
                    row for row in table.rows if table.y[row] == rule[0] and self.distance(rule, row) > 0
                ]
                if not others:
                    continue
                nearest = min(others, key=lambda row: self.distance(rule, row))
                wider = self.widened(rule, nearest)
                trial = self.claims(number, wider, held, [*built_on[number], nearest])
                if self.accuracy(trial) >= self.accuracy(held):
                    built_on[number].append(nearest)
                    twin = next((other for other, each in rules.items() if each == wider), number)
                    held = [(d, merit, twin if by == number else by, label) for d, merit, by, label in trial]
                    rules[number] = wider
                    if twin != number:
                        del rules[number]
        kept = {each[2] for each in held}
        kept |= {row for row in table.rows if table.w[row] >= 2 and held[row][3] != table.y[row]}
        return [rule for number, rule in rules.items() if number in kept]


def synthetic(seed, rows=80, classes=3, noise=0.1, blanks=0.05):
    """A table of numbers and categories whose class, `y`, follows from them but for some noise."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "fine": random.normal(size=rows),
            "coarse": random.integers(0, 6, rows).astype(float),
            "colour": random.choice(["red", "green", "blue", "grey"], rows),
            "flag": random.choice(["on", "off"], rows),
            "other": random.random(rows),
        }
    )
    label = (table["fine"] > 0.3) * 1 + ((table["colour"] == "red") | (table["coarse"] > 4)) * 1
    label = np.where(random.random(rows) < noise, random.integers(0, classes, rows), label % classes)
    return table.mask(random.random(table.shape) < blanks).assign(y=[f"c{each}" for each in label])
