"""Learn rules, a tree or a scoring model from a table.

The table needs a column with the right answer for each row: the target.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kb.api.learning import known_domains, learn
from kb.api.steps import Steps, check_request
from kb.cli.data_options import add_data_options, data_options
from kb.cli.method_options import add_method_options, method_options
from kb.cli.output import print_result, print_rules
from kb.cli.table_options import add_table_options, table_from
from kb.display import percent
from kb.engine.columns import bound_columns
from kb.engine.counting import actual_numbers
from kb.evaluation.answers import actual_labels, answers
from kb.evaluation.statistics import rarest_if_rare
from kb.evaluation.wording import class_words
from kb.files import refuse_overwrite, require_folder
from kb.loading import all_inputs, is_model_file, load_any, load_rules
from kb.methods import DEFAULT_METHOD, METHODS, method_named
from kb.model import OptionError
from kb.model.spelling import Vocabulary, plural
from kb.progress import log
from kb.rulebase import RuleBase
from kb.tables.describing import describe_types
from kb.tables.weighting import Weighting, repeats_in
from kb.training import prepare

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel

_MOST_SCORED = 5_000  # rows on which a model's fit is measured; some models take time for each pair of rows
_LONGEST_BAR = 40  # characters
_ON_NEW_ROWS = "`kb compare` estimates it for new rows."

EXAMPLES = {
    "Learn a short list of rules, and save it": "kb learn loans.csv --target loan -o learned.rules",
    "Print a small tree that does not use age": (
        "kb learn loans.csv --target loan --method c45 --max-depth 2 --ignore age"
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="CSV, TSV, Excel, Parquet, ARFF or JSON Lines; - is standard input")
    add("-t", "--target", metavar="COL", help="the column to decide")
    add("-m", "--method", default=DEFAULT_METHOD, metavar="M", help="see below (default: %(default)s)")
    add(
        "-o",
        "--output",
        metavar="FILE",
        help="a .rules file, or .model.json for a scoring model (default: print it)",
    )
    add("--force", action="store_true", help="replace FILE if it exists")
    add(
        "--keep",
        metavar="FILE",
        help="keep these rules, and learn more for the rows that they leave undecided",
    )
    add("--mimic", metavar="MODEL", help="learn rules that imitate this scoring model")
    add("--curve", action="store_true", help="with points: show accuracy against size, and write no file")
    add("--steps", action="store_true", help="show the working: the candidates, their scores and each choice")
    add("--max-steps", type=int, metavar="N", help="with --steps: how many nodes, rules or lines to show")
    add("--json", action="store_true", help="with --steps: write them as JSON")
    add_data_options(parser)
    add_table_options(parser)
    listing = "\n".join(f"  {name:<15}{method.summary}" for name, method in METHODS.items())
    parser.epilog = f"methods:\n{listing}"


def configure_further(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    add_method_options(parser, argv)


def run(args: argparse.Namespace) -> int:
    _check_output(args)
    keep = load_rules(args.keep) if args.keep else None
    teacher = load_any(args.mimic) if args.mimic else None
    table = table_from(args, args.data, known_domains(keep, teacher))
    if args.target is None and not (keep or teacher):
        raise OptionError(f"choose the column to decide with --target: {', '.join(map(str, table.columns))}")
    options = data_options(args, table.columns) | method_options(args)
    if args.curve:
        _show_curve(table, args.target, options)
        return 0
    origin = None if args.data == "-" else Path(args.data).name
    options |= {"keep": keep, "mimic": teacher, "origin": origin}
    result = learn(table, args.target, args.method, steps=args.steps, max_steps=args.max_steps, **options)
    learned = result.learned if isinstance(result, Steps) else result
    log.info(describe_types(all_inputs(learned)))
    if isinstance(result, Steps):
        _show_steps(result, args)
    _write(learned, args)
    if teacher is None:
        _log_fit(learned, table, args)
    return 0


def _show_steps(steps: Steps, args: argparse.Namespace) -> None:
    print_result(steps, args.json)
    if isinstance(steps.learned, RuleBase) and not (args.json or args.output):
        print("\nResult\n======\n")
    sys.stdout.flush()


def _write(learned: RuleBase | ScoringModel, args: argparse.Namespace) -> None:
    summary = f"{learned.summary().rstrip('.')}."
    if args.output:
        refuse_overwrite(args.output, args.force)  # again, since learning may have taken long
        learned.save(args.output)
        log.info(f"Wrote {args.output}: {summary}")
        return
    if args.json or (args.steps and not isinstance(learned, RuleBase)):  # the steps have shown all of it
        summary += " Save it with -o FILE."
    elif isinstance(learned, RuleBase):
        print_rules(learned.text)
        sys.stdout.flush()
    else:
        print(learned, end="", flush=True)
        learned.warn_of_rows("This model")
    log.info(summary)


def _check_output(args: argparse.Namespace) -> None:
    """Refuses at once what would be refused after learning."""
    if args.curve and args.method != "points":
        raise OptionError("--curve needs --method points; `kb compare` measures other methods")
    if args.json and not args.steps:
        raise OptionError("--json needs --steps")
    check_request(args.method, args.steps, args.max_steps)
    if args.output is None:
        if method_named(args.method).companion:
            raise OptionError(f"{args.method} writes a model beside its rules, so it needs -o FILE")
        return
    refuse_overwrite(args.output, args.force)
    require_folder(args.output)
    if Path(args.output).resolve() == Path(args.data).resolve():
        raise OptionError(f"{args.output} is the table itself; choose another name")
    scoring = method_named(args.method).scoring
    if is_model_file(args.output) != scoring and not Path(args.output).is_char_device():
        ending = ".model.json" if scoring else ".rules"
        raise OptionError(f"{args.method} makes a {ending} file; name it {Path(args.output).stem}{ending}")


def _log_fit(learned: RuleBase | ScoringModel, table: pd.DataFrame, args: argparse.Namespace) -> None:
    """How well the result fits the rows that it was learned from."""
    name = learned.target
    if isinstance(learned, RuleBase):  # with --keep, the target may be an earlier decision
        name = Vocabulary(learned.file.decisions).find(args.target or "") or name
    labelled = bound_columns(table, [name])[name].notna().to_numpy()
    amounts = Weighting.of(table, args.weights, args.counts).amounts(labelled)
    rows = np.flatnonzero(amounts)
    if len(rows) > _MOST_SCORED and not isinstance(learned, RuleBase):
        rows = np.random.default_rng(0).choice(rows, _MOST_SCORED, replace=False)
    table, amounts = table.iloc[rows], amounts[rows]
    decided = answers(learned, table, name)
    decision = decided.decision
    if decision.domain.numeric:
        errors = np.asarray(decided.labels(), dtype=float) - actual_numbers(decision, table, decision.name)
        error = np.sqrt(np.nansum(amounts * errors**2) / amounts[~np.isnan(errors)].sum())
        log.info(f"Training error {error:.4g} (root mean square); {_ON_NEW_ROWS}")
        return
    actual, classes = actual_labels(decision, table, decision.name)
    amounts = np.where(actual >= 0, amounts, 0.0)
    right = decided.classes() == actual
    accuracy, total = percent(np.average(right, weights=amounts)), int(repeats_in(amounts).sum())
    log.info(f"Training accuracy {accuracy} on {plural(total, 'row')}; {_ON_NEW_ROWS}")
    # Where one of two classes is rare, a high accuracy may hide that it is seldom found.
    shares = np.bincount(np.maximum(actual, 0), amounts) / amounts.sum()
    if len(decision.classes) == 2 and (rare := rarest_if_rare(shares)) is not None:
        found = np.average(right, weights=amounts * (actual == rare))
        advice = "" if found == 1 or args.balanced or args.costs else "; --balanced may catch more"
        log.info(
            f"Always deciding {class_words(classes[shares.argmax()])} would score {percent(shares.max())}. "
            f"This catches {percent(found)} of {class_words(classes[rare])}{advice}."
        )


def _show_curve(table: pd.DataFrame, target: str, options: dict[str, Any]) -> None:
    from kb.learners.points import size_curve

    data, own = prepare(table, target, "points", options)
    curve = size_curve(data, **vars(own))
    accuracies = [accuracy for _, accuracy in curve]
    lowest = min(accuracies)
    spread = max(accuracies) - lowest or 1
    print("conditions  accuracy on unseen rows")
    for conditions, accuracy in curve:
        bar = "#" * round(1 + (_LONGEST_BAR - 1) * (accuracy - lowest) / spread)
        print(f"{conditions:>10.0f}  {accuracy:6.1%}  {bar}")
    log.info("Choose a size with --max-conditions N.")
