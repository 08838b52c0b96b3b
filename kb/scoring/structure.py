"""The arrows of a Bayesian network: given, or learned.

`tree_augmented` is TAN: Friedman, Geiger and Goldszmidt (1997). Bayesian network classifiers. Machine
Learning 29. `pairing` weighs each pair of inputs by their conditional mutual information, and a maximum
spanning forest is then directed away from its roots.
"""

import re
import tempfile
from collections.abc import Sequence
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np

from kb.arrays import Floats
from kb.model import OptionError
from kb.model.spelling import Vocabulary, did_you_mean
from kb.scoring.inference import States

Arrows = list[tuple[int, int]]  # parent, child
TARGET = 0  # its node; the inputs follow
MAX_TABLE = 1_000_000  # cells
_MOST_SEARCHED_CELLS = 10_000  # the search joins no two nodes whose table alone would be larger


def joint_counts(states: States, sizes: Sequence[int], nodes: Sequence[int], weights: Floats) -> Floats:
    """An axis for each of `nodes`, counting the rows in which all of them are known."""
    cells = np.zeros(states.shape[1], np.intp)
    for node in nodes:
        cells = cells * (sizes[node] + 1) + states[node] + 1  # UNKNOWN becomes 0, and is cut off below
    shape = [sizes[node] + 1 for node in nodes]
    counts = np.bincount(cells, weights, int(np.prod(shape))).reshape(shape)
    return np.asarray(counts[(slice(1, None),) * len(nodes)], dtype=np.float64)


def given_arrows(text: str, names: Sequence[str]) -> Arrows:
    """From text such as `a -> b, c -> b -> d`."""
    vocabulary = Vocabulary(names)
    arrows: Arrows = []
    for chain in filter(str.strip, re.split(r"[,;\n]", text)):
        words = [word.strip() for word in re.split("->|→", chain)]
        if len(words) < 2:
            raise OptionError(f"write edges as 'PARENT -> CHILD, ...', not {chain.strip()!r}")
        found = [vocabulary.find(word) for word in words]
        if None in found:
            word = words[found.index(None)]
            raise OptionError(f"edges: there is no column {word!r} in use{did_you_mean(word, names)}")
        arrows += pairwise(names.index(str(name)) for name in found)
    return list(dict.fromkeys(arrows))


def naive_arrows(nodes: int) -> Arrows:
    return [(TARGET, node) for node in range(1, nodes)]


def tree_augmented(states: States, sizes: Sequence[int], weights: Floats) -> Arrows:
    """Naive Bayes, plus a forest over the inputs that tell most about each other within a class.

    An arrow must gain more likelihood than it adds parameters (AIC), so a small table gets few.
    """
    from kb.scoring.pairing import dependences

    gains = dependences(states[TARGET], states[1:], sizes[1:], weights, MAX_TABLE // sizes[TARGET])
    return naive_arrows(len(sizes)) + [(parent + 1, child + 1) for parent, child in _best_forest(gains)]


def _best_forest(gains: Floats) -> Arrows:
    """The forest of the highest total gain, by Prim's algorithm. Each tree's root is its first node."""
    best, parents = np.zeros(len(gains)), np.zeros(len(gains), dtype=np.intp)  # of the nodes yet to join
    arrows = []
    for _ in gains:
        node = int(best.argmax())
        if best[node] > 0:
            arrows.append((int(parents[node]), node))
        best[node] = -1
        better = (gains[node] > best) & (best >= 0)
        best[better], parents[better] = gains[node, better], node
    return arrows


def hill_climbed(states: States, sizes: Sequence[int], weights: Floats, max_parents: int) -> Arrows:
    """Hill climbing on the BIC score, by pyAgrum. A blank counts as one more state."""
    import pandas as pd
    import pyagrum

    varied = [node for node, row in enumerate(states) if row.min() < row.max()]
    if len(varied) < 2:
        return []
    template, columns = pyagrum.BayesNet(), {}
    for node in varied:
        codes, uniques = pd.factorize(states[node], sort=True)
        template.add(pyagrum.RangeVariable(f"n{node}", "", 0, len(uniques) - 1))
        columns[f"n{node}"] = codes
    with tempfile.TemporaryDirectory() as folder:  # the library reads tables only from files
        pd.DataFrame(columns).to_csv(Path(folder) / "rows.csv", index=False)
        learner = pyagrum.BNLearner(str(Path(folder) / "rows.csv"), template)
    if (weights != 1).any():
        for row, weight in enumerate(weights.tolist()):
            learner.setRecordWeight(row, weight)
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior().setMaxIndegree(max_parents)
    for a, b in combinations(varied, 2):
        if sizes[a] * sizes[b] > _MOST_SEARCHED_CELLS:
            learner.addForbiddenArc(f"n{a}", f"n{b}").addForbiddenArc(f"n{b}", f"n{a}")
    arcs = learner.learnDAG().arcs()
    return sorted((int(learner.nameFromId(a)[1:]), int(learner.nameFromId(b)[1:])) for a, b in arcs)
