"""Find out which learning method suits a table.

Each method learns from some of the rows and is tested on the others. All
methods get the same rows.
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from pkgutil import resolve_name
from typing import Any

from kb.api.measuring import compare
from kb.cli.data_options import add_data_options, data_options
from kb.cli.method_options import method_with_options
from kb.cli.output import print_result, require_plot_name, write_plot
from kb.cli.table_options import add_table_options, table_from
from kb.evaluation.column_choice import WAYS
from kb.evaluation.comparison import USUAL
from kb.evaluation.measures import MEASURES
from kb.loading import is_model_file, load_rules
from kb.methods import METHODS
from kb.model import OptionError
from kb.tables.names import find_columns

_EPILOG = """besides the methods, -m takes:
  card.rules     a rule file, as it is
  sklearn.ensemble.RandomForestClassifier:max_depth=8
                 any installed scikit-learn estimator, with its parameters

ways to split the rows (--estimate):
  stratified     cross-validation, classes spread evenly over folds (default)
  kfold          cross-validation, with folds drawn at random
  holdout        learn on one part, tune on a second, learn again on both, and
                 test on the third
  loo            leave-one-out: test each row on a model learned from the rest
  bootstrap      learn from samples drawn with replacement, and test on all
                 rows (optimistic)
  loo-bootstrap  the same, but test on the rows outside each sample
                 (pessimistic)
  632            0.632 x loo-bootstrap + 0.368 x the result on the training
                 rows (flatters methods that memorise)"""

EXAMPLES = {
    "Compare three methods by cross-validation": "kb compare loans.csv --target loan -m ripper,c45,bayes",
    "Compare two settings of one method": "kb compare loans.csv --target loan -m c45,c45:max_depth=2",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a table with the right answers; - is standard input")
    add("-t", "--target", metavar="COL", required=True, help="the column to decide")
    text = f"methods, with any options, as in c45,knn:k=3; or all (default: {', '.join(USUAL)})"
    add("-m", "--methods", "--method", action="append", metavar="M,...", help=text)
    text = f"{', '.join(MEASURES).replace('_', '-')} (default: accuracy, or auc if a class is rare)"
    add("--rank-by", metavar="MEASURE", help=text)
    add("--estimate", default="stratified", metavar="WAY", help="how to split the rows; see below")
    add("--folds", type=int, metavar="N", help="the number of folds in cross-validation (default: 10)")
    add(
        "--repeats",
        type=int,
        metavar="N",
        help="how often to split afresh (default: 1; 50 bootstrap samples)",
    )
    add(
        "--parts",
        type=_parts,
        metavar="T,V,T",
        help="with holdout: the shares for training, validation and testing (default: 50,25,25)",
    )
    text = "tune each method's main option within each training part (default: only with holdout)"
    add("--tune", action=argparse.BooleanOptionalAction, help=text)
    add("--select", metavar="WAY", help=f"choose columns within each training part: {', '.join(WAYS)}")
    add("--top", type=int, metavar="N", help="with --select: how many to keep (default: by validation)")
    add("--seed", type=int, default=0, metavar="N", help="seed of the splits (default: 0)")
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="how many processes to use (default: every core, if the work is long)",
    )
    add("-o", "--plot", metavar="FILE", help="plot each method's result against its size: .svg, .png or .pdf")
    add("--json", action="store_true", help="print JSON")
    add_data_options(parser)
    add_table_options(parser)
    parser.epilog = _EPILOG


def configure_further(parser: argparse.ArgumentParser, argv: Sequence[str]) -> None:
    if argv and argv[0].lower().endswith(".rules") and not argv[0].startswith("-"):
        raise OptionError(
            "compare tries learning methods on a table; "
            "`kb diff` compares two rule files, and `kb evaluate` measures one"
        )


def run(args: argparse.Namespace) -> int:
    require_plot_name(args.plot)
    table = table_from(args, args.data)
    binary = table[find_columns([args.target], list(table.columns))[0]].nunique() == 2
    methods = [_method(word) for word in _method_words(args.methods or (), binary)]
    result = compare(
        table,
        args.target,
        methods,
        rank_by=args.rank_by,
        estimate=args.estimate,
        folds=args.folds,
        repeats=args.repeats,
        parts=args.parts,
        tune=args.tune,
        select=args.select,
        top=args.top,
        seed=args.seed,
        jobs=args.jobs,
        **data_options(args, table.columns),
    )
    print_result(result, args.json)
    write_plot(result, args.plot)
    return 0


def _parts(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError("write three shares, such as 50,25,25") from None


def _method(word: str) -> Any:
    if word.lower().endswith(".rules"):
        from kb.estimators.rule_files import RuleFileClassifier, RuleFileRegressor

        base = load_rules(word)
        return word, (RuleFileRegressor if base.file.goal.domain.numeric else RuleFileClassifier)(base)
    if is_model_file(word):
        raise OptionError(f"{word} is a saved model; name its method here, or measure it with kb evaluate")
    module, dot, _ = word.partition(":")[0].rpartition(".")
    return (word.removeprefix(module + dot), _estimator(word)) if dot else method_with_options(word)


def _estimator(word: str) -> object:
    """Reads MODULE.CLASS:PARAMETER=VALUE:..."""
    path, *settings = word.split(":")
    try:
        kind = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise OptionError(f"cannot load the estimator {path}: {error}") from None
    if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "get_params")):
        raise OptionError(f"{path} is no scikit-learn estimator")
    pairs = (setting.partition("=") for setting in settings)
    try:
        return kind(**{name.replace("-", "_"): _parameter(text) for name, _, text in pairs})
    except TypeError as error:
        raise OptionError(str(error)) from None


def _parameter(text: str) -> object:
    """A number, true, false or none; or else the text."""
    try:
        return json.loads(text.lower().replace("none", "null") or "true")
    except ValueError:
        return text


def _method_words(lists: Iterable[str], binary: bool) -> Iterator[str]:
    """The entries of comma-separated lists. `all` stands for every method that can predict these classes."""
    for word in map(str.strip, ",".join(lists).split(",")):
        if word == "all":
            for name, method in METHODS.items():
                if not method.numeric_target and (binary or not method.two_classes):
                    yield name
        elif word:
            yield word
