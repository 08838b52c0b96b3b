"""Runs a table of cases, and finds the rows that fail and the rules that none reaches."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kb.cases.columns import agree, expected_columns, expected_facts, unescaped, with_every_result
from kb.cases.result import Failure, TestResult
from kb.cases.suite import purpose_column
from kb.engine.facts import bind
from kb.engine.outputs import Part
from kb.engine.record import Engine
from kb.engine.table import Batch
from kb.language.printer import print_name
from kb.model import DataError, Role, RuleFile
from kb.model.spelling import listed, nearest


def run_cases(file: RuleFile, table: pd.DataFrame) -> TestResult:
    whole = with_every_result(file)
    columns = expected_columns(whole, list(table.columns))
    if not columns:
        spare = [str(key) for key in table.columns if key not in file.inputs]
        typo = nearest(file.goal.name, spare)
        advice = "" if typo is None else f", or rename {typo!r}"
        raise DataError(
            f"no column says what is expected; add one named {listed(file.outputs, joint='or')}{advice}"
        )
    if not len(table):
        raise DataError("the table holds no case")
    table, engine = unescaped(table, file), Engine(whole)
    try:
        bind(engine.plan(*columns).inputs, list(table.columns), whole.domains)
    except DataError as error:
        raise DataError(
            f"{error} (if an edit reads a new input, add its column and keep the answers)"
        ) from None
    batch = Batch(engine, table, *columns)
    title = bind([purpose_column(file)], list(table.columns), whole.domains, required=False)
    titles = [table[key].tolist() for key in title.values()]
    failures = []
    for name, key in columns.items():
        expected, found = expected_facts(whole, name, table, key), batch.columns[name].facts()
        wrong = [at for at, each in enumerate(expected) if not agree(each, found[at], whole.domains[name])]
        inputs = {
            n: batch.columns[n].take(np.array(wrong, np.intp)).facts() for n in engine.plan(name).inputs
        }
        for number, at in enumerate(wrong):
            record = {n: whole.domains[n].plain(facts[number]) for n, facts in inputs.items()}
            case = next((str(each[at]) for each in titles if not pd.isna(each[at])), "")
            failures.append(Failure(engine, at + 1, case, name, expected[at], found[at], record))
    used = {
        *columns.values(),
        *title.values(),
        *bind(file.inputs, list(table.columns), required=False).values(),
    }
    by_run = {part + name for name in file.decisions for part in Part if part is not Part.PREDICTED}
    return TestResult(
        cases=len(table),
        checked=tuple(map(str, columns)),
        ignored=tuple(str(key) for key in table.columns if key not in used and key not in by_run),
        failures=tuple(sorted(failures, key=lambda failure: failure.row)),
        unreached=tuple(_unreached(batch)),
    )


def _unreached(batch: Batch) -> Iterator[str]:
    """A rule is reached where it has a part in a decision that is made, and that some column rests on."""
    for name, decision in batch.engine.file.decisions.items():
        reached: set[int] = set()
        if name in batch.decided:
            groups = batch.decided[name].by_rules
            outcomes = (groups.outcomes[number] for number in np.unique(groups.numbers).tolist())
            reached = {place for outcome in outcomes if outcome.made for place, _ in outcome.parts}
        for place, rule in enumerate(decision.written_out):
            if place not in reached and rule.role is not Role.ALWAYS:
                yield f"{print_name(name)}, {rule.title}"
