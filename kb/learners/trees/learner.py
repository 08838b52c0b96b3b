"""From a table to a tree's decision: the steps that id3, c45 and cart have in common."""

from kb.learners.dataset import Dataset
from kb.learners.options import TreeOptions
from kb.learners.sampling import as_frequencies
from kb.learners.steps.recorder import claim_recorder
from kb.learners.trees.guards import Guards
from kb.learners.trees.leaves import labelled_by_cost, with_row_counts
from kb.learners.trees.limits import within_conditions, within_rules
from kb.learners.trees.pruning import pruned_tree
from kb.learners.trees.steps.cutting import TreeSteps
from kb.learners.trees.writing import flat_body, nested_body
from kb.model import Decision, OptionError, Policy


def learn_tree(data: Dataset, options: TreeOptions, guards: Guards) -> Decision:
    data = as_frequencies(data)
    recorder = claim_recorder(data)
    steps = TreeSteps(recorder, options) if recorder else None
    tree = pruned_tree(data, options, guards, steps)
    limits = (
        ("max_conditions", options.max_conditions, within_conditions),
        ("max_rules", options.max_rules, within_rules),
    )
    for name, limit, within in limits:
        if limit is not None:
            whole, tree = tree, within(data, tree, limit)
            if steps:
                steps.limited(name, limit, whole, tree)
    tree = with_row_counts(data, labelled_by_cost(data, tree))
    body = flat_body(data, tree) if options.flat else nested_body(data, tree)
    return data.decision(body, Policy.TREE)


def require_classes(data: Dataset, method: str) -> None:
    if data.domain.numeric:
        raise OptionError(f"{method} predicts classes, and {data.target!r} is a number; use the method cart")
