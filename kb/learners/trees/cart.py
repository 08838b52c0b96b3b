"""CART: a binary tree for classes or for a number, pruned by cross-validated cost and complexity.

Breiman, Friedman, Olshen and Stone, "Classification and Regression Trees", Wadsworth, 1984.

    Split where the Gini index falls most              splits._walk, grower._Grower._best_columns
    For a number, where the variance does              grower._as_two_classes
    Part a category's values into two groups           splits._plan_all, splits._plan_ordered
    Find the smallest best subtree for an alpha        pruning._cost_complexity
    Choose alpha by cross-validation                   pruning._cross_validated_alpha
    Grow only what that alpha may keep                 grower._Grower.choose_tests, with a `price`
    Give a leaf the class of least cost                leaves.labelled_by_cost

Unlike the book, it tries a fixed range of alphas in place of the weakest-link sequence, and takes the best
without the one-standard-error rule. A blank takes every branch, as in C4.5: there are no surrogate splits.
"""

from kb.learners.dataset import Dataset
from kb.learners.options import CartOptions
from kb.learners.trees.guards import Guards
from kb.learners.trees.learner import learn_tree
from kb.model import Decision, OptionError


def learn(data: Dataset, options: CartOptions) -> Decision:
    if data.domain.numeric and (setting := _setting_for_classes(options)):
        raise OptionError(f"{setting} is for classes, and {data.target!r} is a number")
    return learn_tree(data, options, Guards())


def _setting_for_classes(options: CartOptions) -> str | None:
    """The first setting that a numeric target cannot have."""
    if options.criterion != "gini":
        return f"criterion {options.criterion}"
    if options.prune not in ("reduced-error", "cost-complexity", "none"):
        return f"prune {options.prune}"
    if options.min_confidence != 1:
        return "min_confidence"
    return None
