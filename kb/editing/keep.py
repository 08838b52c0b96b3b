"""Learning that starts from an expert's rules."""

from typing import Any

import pandas as pd

from kb.editing.limits import why_not_editable
from kb.editing.refit import Extension, refit_decision
from kb.model import OptionError
from kb.model.spelling import Vocabulary
from kb.rulebase import RuleBase
from kb.tables.names import quoted
from kb.tables.weighting import Weighting


def learn_around(
    base: RuleBase, table: pd.DataFrame, *, target: str, method: str, **options: Any
) -> RuleBase:
    """The rules as written, then learned ones for the rows that they leave, all with fresh counts."""
    name = Vocabulary(base.file.decisions).find(target)
    if name is None:
        raise OptionError(f"the rules to keep decide {quoted(list(base.file.decisions))}, not {target!r}")
    if reason := why_not_editable(base.file.decisions[name]):
        raise OptionError(f"no rules can be learned for {name}: {reason}")
    weighting = Weighting.of(table, options.pop("weights", None), options.pop("counts", None))
    return refit_decision(base, table, name, target, weighting, extension=Extension(method, options))
