"""ID3: a tree grown by information gain, with a branch for each category, until its leaves are pure."""

from kb.learners.dataset import Dataset
from kb.learners.trees import options as shared
from kb.learners.trees.learner import learn_tree, require_classes
from kb.model import Decision


def learn(
    data: Dataset,
    *,
    criterion: shared.Criterion = "gain",
    categories: shared.Categories = "each",
    bins: shared.Bins = None,
    few_values: shared.FewValues = None,
    min_leaf: shared.MinLeaf = 1,
    min_confidence: shared.MinConfidence = 1.0,
    max_depth: shared.MaxDepth = None,
    prune: shared.Prune = "none",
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
    require_classes(data, "id3")
    return learn_tree(data, options)
