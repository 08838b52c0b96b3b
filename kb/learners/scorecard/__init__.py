"""The `scorecard` learner: for each input a few exclusive bins, each with whole points.

1. `cells` cuts each input finely, with blanks and special values apart.
2. `backfitting` takes the inputs in turn [1]. Given the others, `partition` joins an input's cells into the
   best bins, by dynamic programming [2] on a quadratic model of the log loss.
3. `writing` rounds the points on the scale [3].

The options, the binning and the layout of the file are shared with `kb.learners.points`.

[1] Hastie and Tibshirani (1986). Generalized additive models. Statistical Science 1(3).
[2] Fisher (1958). On grouping for maximum homogeneity. JASA 53(284).
[3] Siddiqi (2006). Credit Risk Scorecards. Wiley.
"""

from kb.learners.scorecard.learner import learn, trends

__all__ = ["learn", "trends"]
