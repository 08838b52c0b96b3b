"""Decide one case by asking you questions.

It asks only for the inputs that can still change the decision. Answer `why` to
hear why a question matters, and `?` if you do not know the value.
"""

import argparse

from kb.cli.records import typed_values
from kb.engine.record import Engine, Facts
from kb.explain.consultation import Question, next_step
from kb.explain.goals import goal_named
from kb.explain.sentences import purpose_sentences, reason_sentence, verdict_sentence
from kb.language.printer import print_domain, print_word
from kb.loading import load_rules
from kb.model import DataError, Domain, KbError, Value
from kb.model.spelling import did_you_mean, fold, listed, printable

EXAMPLES = {
    "Give what you know, and be asked for the rest": "kb ask loans.rules income=1900",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a rule file")
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE", help="what is known already")
    parser.add_argument(
        "--decision",
        metavar="NAME",
        help="the decision or LET to work out (default: those after OUTPUT, or else the last decision)",
    )


def run(args: argparse.Namespace) -> int:
    engine = load_rules(args.file).engine
    goals = _goals(engine, args.decision)
    typed = typed_values(args.values, list(engine.file.inputs))
    known: Facts = {name: _read(engine, name, text) for name, text in typed.items()}
    aims = listed(list(map(print_word, goals)))
    print(f"Deciding {aims}. Answer `why` to hear why a question matters, or `?` if unknown.")
    results = []
    for goal in goals:
        while isinstance(step := next_step(engine, goal, known), Question):
            known[step.name] = _ask(engine, goal, step)
        results.append(step)
    print()
    for goal, result in zip(goals, results, strict=True):
        print(printable(verdict_sentence(engine, goal, result.value)))
    if len(goals) == 1 and goals[0] in engine.file.decisions:
        print(reason_sentence(engine, goals[0], results[0].value, results[0].reason))
    return 0


def _goals(engine: Engine, named: str | None) -> list[str]:
    """The one named, or else what OUTPUT lists, or else the last decision."""
    if named is None and engine.file.lists_outputs:
        return list(engine.file.outputs)
    return [goal_named(engine, named)]


def _ask(engine: Engine, goal: str, question: Question) -> Value | None:
    name, domain = question.name, engine.file.domains[question.name]
    prompt = f"{print_word(name)} ({_hint(domain)})? "
    while True:
        try:
            text = input(prompt)
        except EOFError:
            raise KbError(f"the answers ended before {name!r} was given") from None
        if fold(text) in ("why", "why?") and text not in domain.values:
            print("\n".join(f"  {line}" for line in purpose_sentences(engine, goal, question)))
        elif not text.strip() and not domain.optional:
            print("  Give a value, or ? if it is not known.")
        else:
            try:
                return _read(engine, name, text)
            except DataError as error:
                print(f"  {error}")


def _hint(domain: Domain) -> str:
    """What may be answered. A date or a time has an example, or bounds that serve as one."""
    printed = print_domain(domain)
    if domain.values:
        return printed[1:-1]
    if domain.numeric and not domain.quantity and printed == domain.kind:
        return domain.scale.wanted
    return " ".join(word.lower() if word.isalpha() else word for word in printed.split())


def _read(engine: Engine, name: str, text: str) -> Value | None:
    """Unlike a batch, a consultation can ask again, so a value outside the domain is refused."""
    reader = engine.readers[name]
    quoted = len(text) > 1 and text[0] == text[-1] == '"'
    value = reader.read(text[1:-1] if quoted else text)
    note = None if value is None else reader.note(value)
    if note:
        advice = did_you_mean(text, reader.domain.values) or ", which the file does not allow"
        raise DataError(note + advice)
    return value
