"""From a table to a card of rules."""

import math

from kb.learners.dataset import Dataset
from kb.learners.options import PointsOptions, scale_of
from kb.learners.points.fitting import MOST_RULE_CONDITIONS, Fitter, Limits
from kb.learners.points.newton import one_blas_thread
from kb.learners.points.objective import as_observations, make_objective
from kb.learners.points.requirements import directions_of, require_classes, with_positive_last
from kb.learners.points.sizing import meet_limits
from kb.learners.points.writing import to_decision
from kb.model import Decision, OptionError
from kb.model.spelling import plural
from kb.progress import progress


def learn(data: Dataset, options: PointsOptions) -> Decision:
    data = prepared(data, options)
    directions = directions_of(data, options)
    with one_blas_thread(), progress("Learning points", unit="searches") as advance:
        fitter = Fitter(limits_of(options), advance)
        card = fitter.fit(make_objective(data, directions, options.seed, advance))
        return to_decision(meet_limits(fitter, card), data, scale_of(options))


def prepared(data: Dataset, options: PointsOptions) -> Dataset:
    require_classes(data, options.method)
    if options.scale is not None and len(data.classes) != 2:
        classes = plural(len(data.classes), "class")
        raise OptionError(f"a scale needs two classes, and {data.target!r} has {classes}")
    if options.scale is not None or options.positive is not None:
        data = with_positive_last(data, options)
    return as_observations(data)


def limits_of(options: PointsOptions) -> Limits:
    return Limits(
        conditions=math.inf if options.max_conditions is None else options.max_conditions,
        rules=math.inf if options.max_rules is None else options.max_rules,
        rule_conditions=options.max_rule_conditions or MOST_RULE_CONDITIONS,
    )
