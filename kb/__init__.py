"""rulewright: learn IF-THEN rules from a table, edit them by hand, prove, run, explain and draw them."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.4.0"

# Each name loads on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "kb.analysis.check.report": ("Report",),
    "kb.analysis.diff.result": ("Change", "Diff"),
    "kb.api.learning": ("learn", "refit"),
    "kb.api.measuring": ("compare", "evaluate", "select"),
    "kb.api.monitoring": ("drift",),
    "kb.api.opening": ("import_rules", "load", "load_model", "parse"),
    "kb.api.proving": ("diff",),
    "kb.api.suggesting": ("suggest",),
    "kb.editing.suggest.result": ("Suggestion", "Suggestions"),
    "kb.api.serving": ("service",),
    "kb.api.testing": ("make_cases", "test"),
    "kb.cases.result": ("TestResult",),
    "kb.cases.suite": ("Case", "Cases"),
    "kb.api.steps": ("Steps",),
    "kb.engine.answer": ("Answer",),
    "kb.engine.outcome": ("Outcome",),
    "kb.evaluation.evaluation": ("ClassScore", "Evaluation", "RuleScore"),
    "kb.evaluation.selection": ("Selection",),
    "kb.evaluation.standings": ("Comparison", "Standing"),
    "kb.explain.explanation": ("Explanation",),
    "kb.model": ("DataError", "Finding", "KbError", "OptionError", "RuleError", "Size"),
    "kb.monitoring.result": ("Drift",),
    "kb.rulebase": ("RuleBase",),
    "kb.scoring.base": ("ModelExplanation", "ScoringModel"),
    "kb.tables.reading": ("read_table",),
    "kb.views.picture": ("Picture",),
}

if TYPE_CHECKING:  # the same names; a type checker that saw `__getattr__` would accept any name
    from kb import estimators as estimators
    from kb.analysis.check.report import Report as Report
    from kb.analysis.diff.result import Change as Change
    from kb.analysis.diff.result import Diff as Diff
    from kb.api.learning import learn as learn
    from kb.api.learning import refit as refit
    from kb.api.measuring import compare as compare
    from kb.api.measuring import evaluate as evaluate
    from kb.api.measuring import select as select
    from kb.api.monitoring import drift as drift
    from kb.api.opening import import_rules as import_rules
    from kb.api.opening import load as load
    from kb.api.opening import load_model as load_model
    from kb.api.opening import parse as parse
    from kb.api.proving import diff as diff
    from kb.api.serving import service as service
    from kb.api.steps import Steps as Steps
    from kb.api.suggesting import suggest as suggest
    from kb.api.testing import make_cases as make_cases
    from kb.api.testing import test as test
    from kb.cases.result import TestResult as TestResult
    from kb.cases.suite import Case as Case
    from kb.cases.suite import Cases as Cases
    from kb.editing.suggest.result import Suggestion as Suggestion
    from kb.editing.suggest.result import Suggestions as Suggestions
    from kb.engine.answer import Answer as Answer
    from kb.engine.outcome import Outcome as Outcome
    from kb.evaluation.evaluation import ClassScore as ClassScore
    from kb.evaluation.evaluation import Evaluation as Evaluation
    from kb.evaluation.evaluation import RuleScore as RuleScore
    from kb.evaluation.selection import Selection as Selection
    from kb.evaluation.standings import Comparison as Comparison
    from kb.evaluation.standings import Standing as Standing
    from kb.explain.explanation import Explanation as Explanation
    from kb.model import DataError as DataError
    from kb.model import Finding as Finding
    from kb.model import KbError as KbError
    from kb.model import OptionError as OptionError
    from kb.model import RuleError as RuleError
    from kb.model import Size as Size
    from kb.monitoring.result import Drift as Drift
    from kb.rulebase import RuleBase as RuleBase
    from kb.scoring.base import ModelExplanation as ModelExplanation
    from kb.scoring.base import ScoringModel as ScoringModel
    from kb.tables.reading import read_table as read_table
    from kb.views.picture import Picture as Picture
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        if name == "estimators":
            return import_module("kb.estimators")
        raise AttributeError(f"module 'kb' has no attribute {name!r}")

    def __dir__():
        return list(__all__)
