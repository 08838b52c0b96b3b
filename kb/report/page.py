"""Puts together the report on a rule file or a scoring model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kb.analysis.prover.budget import WORK_LIMIT
from kb.calls import public
from kb.files import StrPath
from kb.language.opening_comment import head_text
from kb.loading import as_rules_or_model, labelled_domains
from kb.model import OptionError
from kb.report.case_form import case_form
from kb.report.document import Page, file_title, filled
from kb.report.figures import model_figures, rule_figures
from kb.report.names import formulas, inputs, results
from kb.report.proofs import Proofs
from kb.report.sections import MOST_RULES, Section, decision_section
from kb.report.sources import Sources
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    import pandas as pd

    from kb.scoring.base import ScoringModel
    from kb.tables.frames import Table


@public
def report(
    base: RuleBase | ScoringModel | StrPath,
    data: Table | None = None,
    *,
    target: str | None = None,
    rows: bool = False,
    work_limit: int = WORK_LIMIT,
) -> Page:
    """Makes a web page that describes the rules to a reviewer, with their diagrams and what `check` finds.

    With `data`, it also shows how well each rule does, and which rows are decided wrongly.

    >>> from kb.report.page import report
    >>> report("rules/loans.rules").save("review.html")

    Args:
        base: A rule base or a scoring model, or the path of one.
        data: A pandas, Polars or Arrow table, or the path of a table file.
        target: The column that holds the true value of the last decision, if it has another name.
        rows: Shows cells of the wrong rows. Without it, the page holds no cell of the table.
        work_limit: The number of solver steps after which a proof is left undecided.

    Returns:
        A `Page`.
    """
    base = as_rules_or_model(base)
    table = None
    if data is not None:
        from kb.learners.targets import with_target
        from kb.tables.frames import as_pandas
        from kb.tables.names import FILE_NAME

        data, target = with_target(as_pandas(data, labelled_domains(base, target)), target)
        table = {"name": data.attrs.get(FILE_NAME), "rows": len(data)}
    elif target is not None or rows:
        raise OptionError(f"{'rows' if rows else 'target'} needs a table; give one with data (--data)")
    if isinstance(base, RuleBase):
        contents = _about_rules(base, data, target, rows, work_limit)
    else:
        contents = _about_model(base, data, target, rows)
    return filled("report.html", table=table, summary=base.summary(), most_rules=MOST_RULES, **contents)


# A page without a table needs neither NumPy nor pandas, so what measures is imported where it is used.
def _about_rules(
    base: RuleBase, data: pd.DataFrame | None, target: str | None, quote_cells: bool, work_limit: int
) -> dict[str, object]:
    file, sources, figures = base.file, Sources(base), rule_figures(base.engine)
    sections = [
        decision_section(file, decision, f"decision-{number}", figures[name])
        for number, (name, decision) in enumerate(file.decisions.items(), 1)
    ]
    spreads = {}
    if data is not None:
        from kb.report.measures import measure_rules

        spreads = measure_rules(base, sections, data, target, quote_cells)
    return {
        "title": file_title(base),
        "head": head_text(file),
        "results": results(file, sections),
        "inputs": inputs(file.inputs.values(), file.needs(*file.decisions, *file.outputs)),
        "formulas": formulas(file),
        "sections": sections,
        "spreads": spreads,
        "form": case_form(base, sections),
        "proofs": Proofs(base.check(data, work_limit=work_limit), sections, quote_cells),
        "sources": sources,
        "dependencies": figures[None],
    }


def _about_model(
    model: ScoringModel, data: pd.DataFrame | None, target: str | None, quote_cells: bool
) -> dict[str, object]:
    section = Section(model.decision, "decision-1", model_figures(model))
    if data is not None:
        from kb.report.measures import measure_model

        measure_model(model, section, data, target, quote_cells)
    return {
        "title": model.target,
        "head": "",
        "results": [section.result],
        "inputs": inputs(model.inputs, {each.name for each in model.inputs}),
        "formulas": [],
        "sections": [section],
        "spreads": {},
        "form": None,
        "proofs": None,
        "sources": None,
        "dependencies": [],
    }
