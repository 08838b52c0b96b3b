"""What each mistake costs, from a mapping by class name."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from kb.arrays import Floats
from kb.model import OptionError
from kb.model.spelling import Vocabulary, did_you_mean, spell_label
from kb.tables.names import quoted


def cost_matrix(costs: Mapping[str, Mapping[str, float]], classes: tuple[str, ...]) -> Floats:
    """[actual, predicted]. A mistake that is not listed costs 1."""
    vocabulary = Vocabulary(classes)

    def place(label: object) -> int:
        word = spell_label(label)
        found = vocabulary.find(word)
        if found is None:
            hint = did_you_mean(word, classes) or f"; the classes are {quoted(classes)}"
            raise OptionError(f"costs: there is no class {word!r}{hint}")
        return classes.index(found)

    if not isinstance(costs, Mapping) or not all(isinstance(row, Mapping) for row in costs.values()):
        raise OptionError("costs must have the form {actual: {predicted: cost}}")
    matrix = 1 - np.eye(len(classes))
    for actual, row in costs.items():
        for predicted, cost in row.items():
            if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
                raise OptionError(f"costs: {cost!r} is no cost; give a number, 0 or more")
            if cost and place(actual) == place(predicted):
                raise OptionError(f"costs: predicting {actual!r} rightly must cost 0")
            matrix[place(actual), place(predicted)] = cost
    return matrix


def with_undecided(costs: Floats) -> Floats:
    """Adds a last column for no decision, which costs as much as the worst mistake: silence must not pay."""
    return np.column_stack([costs, costs.max(axis=1)])
