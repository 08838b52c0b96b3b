"""CART: a binary tree for classes or for a number, pruned by cross-validated cost and complexity."""

from kb.learners.dataset import Dataset
from kb.learners.trees import options as shared
from kb.learners.trees.learner import learn_tree
from kb.model import Decision, OptionError


def learn(
    data: Dataset,
    *,
    criterion: shared.Criterion = "gini",
    categories: shared.Categories = "groups",
    bins: shared.Bins = None,
    few_values: shared.FewValues = None,
    min_leaf: shared.MinLeaf = 1,
    min_confidence: shared.MinConfidence = 1.0,
    max_depth: shared.MaxDepth = None,
    prune: shared.Prune = "cost-complexity",
    confidence_factor: shared.ConfidenceFactor = None,
    validation: shared.Validation = None,
    alpha: shared.Alpha = None,
    max_rules: shared.MaxRules = None,
    max_rule_conditions: shared.MaxRuleConditions = None,
    max_conditions: shared.MaxConditions = None,
    flat: shared.Flat = False,
    seed: shared.Seed = 0,
) -> Decision:
    options = shared.Options.among(locals())
    if data.domain.numeric:
        for setting, needs_classes in (
            (f"criterion {criterion}", criterion != "gini"),
            (f"prune {prune}", prune in ("error-based", "mdl")),
            ("min_confidence", min_confidence != 1),
        ):
            if needs_classes:
                raise OptionError(f"{setting} is for classes, and {data.target!r} is a number")
    return learn_tree(data, options)
