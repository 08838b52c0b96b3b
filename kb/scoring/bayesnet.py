"""A Bayesian network: each column has a table of probabilities given its parents.

Pearl (1988). Probabilistic Reasoning in Intelligent Systems.
`structure` finds the arrows, and `inference` the probabilities.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise, product
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Floats
from kb.display import decimal, grid
from kb.engine.facts import Reader, bind
from kb.learners.dataset import Dataset
from kb.model import DataError, Input, KbError, OptionError
from kb.model.spelling import plural
from kb.scoring import structure
from kb.scoring.base import ScoringModel
from kb.scoring.explanation import Reasons, spelled
from kb.scoring.header import Amount, Header, Part, require, shaped
from kb.scoring.inference import UNKNOWN, Factor, Network, States
from kb.scoring.options import MAX_PARENTS, BayesNetOptions
from kb.scoring.structure import TARGET, Arrows
from kb.scoring.values import fact_values, positions, training_values, training_weights

if TYPE_CHECKING:
    from kb.views.picture import Picture

_SEARCHED_PARENTS = 3  # at most, unless the user says
_MOST_COUNTED_CELLS = 10 * structure.MAX_TABLE  # of a node with several parents, counting unknown as a state
_SUM_TOLERANCE = 0.0101  # published tables are often rounded, as in 0.33, 0.33, 0.33
_MOST_SHOWN = 40  # unknown variables in an explanation


class Node(Part, frozen=True):
    parents: tuple[str, ...]
    table: list[list[Amount]]  # a row for each combination of the parents' states, the last changing fastest
    cuts: tuple[float, ...] = ()  # a number's states are the ranges between these; a cut belongs below


class Parameters(Part, frozen=True):
    nodes: dict[str, Node]


def learn(data: Dataset, options: BayesNetOptions) -> BayesianNetwork:
    variables, weights = [Input(data.target, data.domain), *data.inputs], training_weights(data)
    names = [variable.name for variable in variables]
    input_cuts = [_cuts(data, column, options.bins) for column in range(len(data.inputs))]
    states = np.array([data.y, *map(_states, data.inputs, input_cuts, training_values(data))], dtype=np.intp)
    cuts = [(), *input_cuts]
    sizes = [
        len(variable.domain.values) or len(own) + 1 for variable, own in zip(variables, cuts, strict=True)
    ]
    parents_of: list[list[int]] = [[] for _ in names]
    for parent, child in _arrows(options, names, states, sizes, weights):
        parents_of[child].append(parent)
    nodes = {}
    for node, (name, parents) in enumerate(zip(names, parents_of, strict=True)):
        family = [*parents, node]
        if len(parents) > 1 and math.prod(sizes[member] + 1 for member in family) > _MOST_COUNTED_CELLS:
            raise OptionError(f"the table of {name!r} would be too large; give it fewer parents")
        counts = structure.joint_counts(states, sizes, family, weights).reshape(-1, sizes[node])
        counts = counts + options.smoothing
        counts[~counts.any(axis=1)] = 1  # in a case never seen, no state is likelier
        table = counts / counts.sum(axis=1, keepdims=True)
        nodes[name] = Node(tuple(names[parent] for parent in parents), table.tolist(), cuts[node])
    return BayesianNetwork(Header.of(data), Parameters(nodes))


def _arrows(
    options: BayesNetOptions, names: list[str], states: States, sizes: list[int], weights: Floats
) -> Arrows:
    if options.edges is not None:
        return structure.given_arrows(options.edges, names)
    match options.structure:
        case "tan" | None:
            return structure.tree_augmented(states, sizes, weights)
        case "search":
            return structure.hill_climbed(states, sizes, weights, options.max_parents or _SEARCHED_PARENTS)
        case "naive":
            return structure.naive_arrows(len(names))
        case _:
            assert_never(options.structure)


def _cuts(data: Dataset, column: int, bins: int) -> tuple[float, ...]:
    """Short thresholds between ranges that hold about as many rows each."""
    levels = len(data.levels[column])
    if levels <= bins:
        ranks = list(range(levels - 1))
    else:
        below = np.cumsum(np.bincount(data.codes[column] + 1, data.row_weights, levels + 1)[1:])
        wanted = below[-1] * np.arange(1, bins) / bins
        ranks = np.unique(np.minimum(np.searchsorted(below, wanted), levels - 2)).tolist()
    return tuple(float(data.bound(column, rank, rank + 1).value) for rank in ranks)


def _states(variable: Input, cuts: tuple[float, ...], values: Floats) -> NDArray[np.intp]:
    if variable.domain.numeric:
        return np.where(np.isnan(values), UNKNOWN, np.searchsorted(cuts, values))
    return positions(values, blank=UNKNOWN)


def _state_names(variable: Input, cuts: tuple[float, ...]) -> tuple[str, ...]:
    domain = variable.domain
    if not domain.numeric:
        require(not cuts, f"{variable.name!r} is no number, and cannot have cuts")
        return domain.values
    if not cuts:
        return ("any",)
    in_range = domain.scale.least <= cuts[0] and cuts[-1] <= domain.scale.most
    require(in_range and all(a < b for a, b in pairwise(cuts)), f"the cuts of {variable.name!r} must rise")
    words = [domain.spell(cut) for cut in cuts]
    return (f"<= {words[0]}", *(f"({a}, {b}]" for a, b in pairwise(words)), f"> {words[-1]}")


class BayesianNetwork(ScoringModel):
    kind = "bayesnet"
    title = "Bayesian network"
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        self.variables = [Input(self.target, self.decision.domain), *self.inputs]
        nodes = self.parameters.nodes
        number_of = {variable.name: number for number, variable in enumerate(self.variables)}
        require(set(nodes) == set(number_of), "the target and each input need one node")
        self.states = {
            variable.name: _state_names(variable, nodes[variable.name].cuts) for variable in self.variables
        }
        factors = [self._factor(name, number_of) for name in number_of]
        try:
            TopologicalSorter({name: node.parents for name, node in nodes.items()}).prepare()
        except CycleError as error:
            raise KbError(f"the arrows form a cycle: {' -> '.join(error.args[1])}") from None
        self._network = Network(factors)

    def _factor(self, name: str, number_of: dict[str, int]) -> Factor:
        node = self.parameters.nodes[name]
        family = (*node.parents, name)
        distinct_nodes = set(family) & number_of.keys()
        proper = len(distinct_nodes) == len(family) and len(node.parents) <= MAX_PARENTS
        require(proper, f"the parents of {name!r} must be other nodes, {MAX_PARENTS} at most")
        shape = [len(self.states[member]) for member in family]
        table = shaped(node.table, f"the table of {name!r}", math.prod(shape[:-1]), shape[-1])
        sums = table.sum(axis=1, keepdims=True)
        require(
            (np.abs(sums - 1) <= _SUM_TOLERANCE).all(), f"a row in the table of {name!r} does not sum to 1"
        )
        return Factor(tuple(number_of[member] for member in family), (table / sums).reshape(shape))

    @cached_property
    def _lenient(self) -> Network:
        """For evidence that the network rules out: here nothing is quite impossible."""
        return Network([Factor(nodes, table + 1e-12) for nodes, table in self._network.factors])

    def _evidence(self, values: Floats) -> States:
        cuts = [self.parameters.nodes[variable.name].cuts for variable in self.inputs]
        return np.array([np.full(values.shape[1], UNKNOWN), *map(_states, self.inputs, cuts, values)])

    def _posterior(self, node: int, states: States) -> Floats:
        shares = self._network.posterior(node, states)
        if (impossible := ~shares.any(axis=1)).any():
            shares[impossible] = self._lenient.posterior(node, states[:, impossible])
        return shares

    def score(self, values: Floats) -> Floats:
        return self._posterior(TARGET, self._evidence(values))

    def impossible(self, values: Floats) -> NDArray[np.bool_]:
        if all(factor.table.all() for factor in self._network.factors):
            return super().impossible(values)
        return np.asarray(~self._network.posterior(TARGET, self._evidence(values)).any(axis=1))

    def posteriors(self, evidence: Mapping[str, Any]) -> dict[str, dict[str, float]]:
        """The probabilities of every variable that the evidence leaves unknown. It may name the target."""
        states = self._evidence(self.read(evidence)[:, None])
        for key in bind([self.target], list(evidence), self.states, required=False).values():
            label = Reader(self.target, self.decision.domain).read(evidence[key])
            states[TARGET] = positions(fact_values([label], self.decision.domain), blank=UNKNOWN)
        [target_shares], target_state = self._network.posterior(TARGET, states), states[TARGET, 0]
        possible = target_shares.any() if target_state == UNKNOWN else target_shares[target_state] > 0
        if not possible:
            raise DataError("the network gives this evidence a probability of 0")
        return self._marginals(states, np.flatnonzero(states == UNKNOWN).tolist())

    def _marginals(self, states: States, nodes: list[int]) -> dict[str, dict[str, float]]:
        marginals = {}
        for node in nodes:
            name, [shares] = self.variables[node].name, self._posterior(node, states).tolist()
            marginals[name] = dict(zip(self.states[name], shares, strict=True))
        return marginals

    def reasons(self, values: Floats) -> Reasons:
        states = self._evidence(values[:, None])
        known = np.flatnonzero(states != UNKNOWN).tolist()
        cases = np.repeat(states, len(known) + 2, axis=1)  # no evidence, all of it, then all but one piece
        cases[:, 0] = cases[known, 2 + np.arange(len(known))] = UNKNOWN
        prior, posterior, *without = self._posterior(TARGET, cases)
        by_effect = sorted(
            zip(known, without, strict=True), key=lambda pair: -np.abs(pair[1] - posterior).sum()
        )
        rows = [
            ["", *self.classes],
            ["no evidence", *map(decimal, prior)],
            ["all the evidence", *map(decimal, posterior)],
        ]
        for node, shares in by_effect:
            variable = self.variables[node]
            rows.append(
                [f"all but {variable.name} = {spelled(variable, values[node - 1])}", *map(decimal, shares)]
            )
        lines = ["The probabilities, and what they would be without each piece of evidence:", grid(rows)]

        unknown = [node for node in np.flatnonzero(states == UNKNOWN).tolist() if node != TARGET]
        others = self._marginals(states, unknown[:_MOST_SHOWN])
        if others:
            listed = [[name, _likeliest(shares)] for name, shares in others.items()]
            if len(unknown) > len(others):
                listed.append([f"and {len(unknown) - len(others):,} more", ""])
            lines += ["", "The other unknowns, given the evidence:", grid(listed, (0, 1))]
        facts = {
            "priors": self.by_class(prior),
            "without": {self.variables[node].name: self.by_class(shares) for node, shares in by_effect},
            "posteriors": others,
        }
        return Reasons("\n".join(lines), facts)

    def details(self) -> str:
        return plural(sum(len(node.parents) for node in self.parameters.nodes.values()), "arrow")

    def draw(self) -> Picture:
        from kb.scoring.drawing import MOST_ROWS, Card, draw_cards

        cards = []
        for node, (family, table) in enumerate(self._network.factors):
            name = self.variables[node].name
            parents, states = self.parameters.nodes[name].parents, self.states[name]
            cases = product(*(self.states[parent] for parent in parents))
            shown = islice(zip(cases, table.reshape(-1, len(states)), strict=True), MOST_ROWS + 1)
            rows = [[*parents, *states], *([*case, *map(decimal, shares)] for case, shares in shown)]
            cards.append(Card(name, rows, labels=len(parents), parents=family[:-1], marked=node == TARGET))
        note = "Each table gives a variable's probabilities for each case of its parents."
        return draw_cards(cards, f"{self.target}: {self.title}", note)


def _likeliest(shares: Mapping[str, float], most: int = 5) -> str:
    kept = sorted(shares, key=lambda state: -shares[state])[:most]
    parts = [f"{state} {decimal(share)}" for state, share in shares.items() if state in kept]
    if len(shares) > most:
        parts.append("...")
    return ", ".join(parts)
