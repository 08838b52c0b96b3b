"""ID3: a tree grown by information gain, with a branch for each category, until its leaves are pure.

Quinlan, "Induction of decision trees", Machine Learning 1, 1986.

    Stop where the cases are of one class              grower._Grower.reasons_to_stop
    Work out each attribute's information gain         splits.search, splits._score_each_value
    Test the attribute that gains most                 grower._Grower._best_columns
    Divide the cases by its values, and repeat         levels.build, routing.divide
    Give a value without cases its parent's class      writing._Writer._absent_rule

Numbers and blanks are treated as in C4.5. The paper's windowing and chi-square test are left out.
"""

from kb.learners.dataset import Dataset
from kb.learners.options import ID3Options
from kb.learners.trees.guards import Guards
from kb.learners.trees.learner import learn_tree, require_classes
from kb.model import Decision


def learn(data: Dataset, options: ID3Options) -> Decision:
    require_classes(data, options.method)
    return learn_tree(data, options, Guards())
