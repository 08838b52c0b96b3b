"""The `points` learner: a card of short rules with whole-number points, fitted to the log loss.

The steps of docs/points.md, which `learner.learn` runs:

1. The objective: `objective.make_objective`, on a table binned by `binning`.
2. Smooth the labels with an `ensemble` [1], [2], [3]; a small table also gets `augmentation`.
3. Grow: `fitting.Fitter.grow`. `search.best_tests` finds a rule [4] on the parabolas of
   `likelihood.quadratic_model` [5], within the card's `shape`, and `newton.minimise` refits all the points.
4. Sweep and prune: `Fitter.sweep`, by `best_tests` again and `cuts.refine_cuts`; `Fitter.prune` [6].
5. Choose the size: `Fitter.fit` lowers the penalties by stages, and `sizing.meet_limits` raises them again.

`writing` then rounds the points. `requirements` and `layout` also serve `kb.learners.scorecard`.

The whole is no published algorithm, but its parts are:

[1] Buciluă, Caruana and Niculescu-Mizil (2006). Model compression. KDD.
[2] Friedman (2001). Greedy function approximation: a gradient boosting machine. Annals of Statistics 29(5).
[3] Geurts, Ernst and Wehenkel (2006). Extremely randomized trees. Machine Learning 63(1).
[4] Dembczyński, Kotłowski and Słowiński (2008). Maximum likelihood rule ensembles. ICML.
[5] Chen and Guestrin (2016). XGBoost: a scalable tree boosting system. KDD. For the second-order gain.
[6] Hassibi and Stork (1993). Second order derivatives for network pruning: Optimal Brain Surgeon. NIPS 5.

A constant marked *tuned* has no derivation: it was chosen on the benchmark tables (see Results there).
Measure a change to one with `python -m benchmarks.accuracy points` and `benchmarks.ranking`.

In the kernels, indices are cast to unsigned types, which spares Numba's check for negative ones, and hot
loops write every item and then add a truth value to the count, which spares a branch. Each kernel that reads
`binning.Pairs` unpacks them itself, since its cache would not see a change made in another file.
"""

from kb.learners.points.curve import size_curve
from kb.learners.points.learner import learn
from kb.learners.points.requirements import trends

__all__ = ["learn", "size_curve", "trends"]
