"""Which measure a comparison is ranked by."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kb.display import percent
from kb.evaluation.measures import MEASURES, Measure
from kb.evaluation.resampling import Plan
from kb.evaluation.statistics import rarest_if_rare
from kb.evaluation.study import Study
from kb.evaluation.wording import class_words
from kb.model import OptionError

if TYPE_CHECKING:  # it loads scikit-learn
    from kb.evaluation.challengers import Challenger


def rare_class(study: Study) -> str | None:
    """A few words on the rarest class, if it is rare."""
    if study.numeric or (rare := rarest_if_rare(study.class_shares)) is None:
        return None
    return f"{class_words(study.data.classes[rare])} has only {percent(study.class_shares[rare])} of the rows"


def _has_auc(study: Study, plan: Plan) -> bool:
    """It is worked out within each test part, because the models of two splits need not share a scale."""
    return any(len(np.unique(study.data.y[split.test])) > 1 for split in plan)


def ranking_measure(study: Study, plan: Plan) -> Measure:
    return "auc" if _has_auc(study, plan) else "log_loss"


def chosen_measure(
    study: Study, plan: Plan, asked: Measure | None, challengers: Sequence[Challenger]
) -> Measure:
    unscored = [each for each in challengers if not each.has_probabilities]
    if asked is None:
        if study.measure != "accuracy" or not rare_class(study):
            return study.measure
        measure = ranking_measure(study, plan)
        return "balanced_accuracy" if measure == "log_loss" and unscored else measure
    if (asked == "rmse") != study.numeric:
        kind = "is a number" if study.numeric else "has classes"
        raise OptionError(f"{study.data.target!r} {kind}, so methods cannot be ranked by {MEASURES[asked]}")
    if asked == "cost" and study.data.costs is None:
        raise OptionError("ranking by cost needs costs, such as --cost bad:good=5")
    if asked == "auc" and not _has_auc(study, plan):
        raise OptionError(
            "AUC needs test parts with rows of two classes; use fewer folds, or rank by log loss"
        )
    if asked == "log_loss" and unscored:
        raise OptionError(f"{unscored[0]} gives no probabilities, so it has no log loss to be ranked by")
    return asked
