"""From a table to a scorecard."""

import math

from kb.learners.dataset import Dataset
from kb.learners.options import PointsOptions
from kb.learners.points.fitting import MOST_RULE_CONDITIONS, Fitter, Limits
from kb.learners.points.objective import as_observations, make_objective
from kb.learners.points.sizing import meet_limits
from kb.learners.points.writing import to_decision
from kb.model import Decision, OptionError
from kb.progress import progress


def learn(data: Dataset, options: PointsOptions) -> Decision:
    """Without `max_conditions` the size is chosen too; with it, the card uses as much of it as helps."""
    require_classes(data)
    data = as_observations(data)
    with progress("Learning points", unit="searches") as advance:
        fitter = Fitter(limits_of(options), advance)
        card = fitter.fit(make_objective(data, options.seed, advance))
        return to_decision(meet_limits(fitter, card), data)


def require_classes(data: Dataset) -> None:
    if data.domain.numeric:
        raise OptionError(f"points predicts classes, and {data.target!r} is a number")


def limits_of(options: PointsOptions) -> Limits:
    return Limits(
        conditions=math.inf if options.max_conditions is None else options.max_conditions,
        rules=math.inf if options.max_rules is None else options.max_rules,
        rule_conditions=options.max_rule_conditions or MOST_RULE_CONDITIONS,
    )
