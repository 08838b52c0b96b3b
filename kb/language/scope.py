"""What the words of a file refer to: names with their domains, and constants read by a domain."""

from dataclasses import dataclass, field
from types import TracebackType
from typing import Literal, NamedTuple

from kb.language.grammar import Node
from kb.language.habits import clock_habit
from kb.language.printer import print_name, print_value, print_word
from kb.language.scanner import Mistake, Sentence
from kb.model import Decision, Definition, Domain, Formula, Kind, Value
from kb.model.condition import written_text
from kb.model.definition import dotted_names, facet, formula
from kb.model.number import as_written
from kb.model.spelling import did_you_mean, nearest, read_amount, read_number, read_time


class Mention(NamedTuple):
    """One occurrence of a name, or of a category that belongs to a name. Editors navigate by these."""

    sentence: Sentence
    at: int
    name: str
    value: str | None = None
    role: Literal["declaration", "use"] = "use"


@dataclass
class Scope:
    """Used as a context manager, it records a Mistake and lets the work go on."""

    domains: dict[str, Domain] = field(default_factory=dict)
    broken_names: set[str] = field(default_factory=set)  # names whose declaration has an error
    mistakes: list[Mistake] = field(default_factory=list)
    mentions: list[Mention] | None = None
    decisions: dict[str, Decision] = field(default_factory=dict)  # without their rules
    inputs: set[str] = field(default_factory=set)
    lets: set[str] = field(default_factory=set)
    constants: dict[str, Value] = field(default_factory=dict)  # the LETs that are constants
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)  # and those that are lists, as words
    list_tokens: dict[str, tuple[Sentence, tuple[int, ...]]] = field(default_factory=dict)  # in this file
    _formulas: dict[str, Formula] = field(default_factory=dict)
    _members: dict[str, frozenset[str]] = field(default_factory=dict)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if isinstance(error, Mistake):
            self.mistakes.append(error.with_traceback(None))
        return isinstance(error, Mistake)

    def mention(
        self, sentence: Sentence, at: int, name: str, value: str | None = None, declares: bool = False
    ) -> None:
        if self.mentions is not None:
            self.mentions.append(Mention(sentence, at, name, value, "declaration" if declares else "use"))

    def hidden(self, text: str, definition: Definition, domain: Domain, denial: str | None = None) -> Formula:
        """The name for a formula in a rule."""
        while text in self.domains and text not in self._formulas:  # a column can be called "a + b"
            text = f"({text})"
        if text not in self._formulas:
            self._formulas[text] = formula(text, definition, domain, denial)
            self.domains[text] = domain
        return self._formulas[text]

    def knows(self, word: str) -> bool:
        """Whether a word is a name, though perhaps one whose declaration has an error."""
        return word in self.domains or word in self.broken_names or facet(word, self.decisions) is not None

    def name(self, sentence: Sentence, at: int) -> str:
        name = sentence.word(at)
        if name in self.domains and name not in self._formulas:
            self.mention(sentence, at, name)
            return name
        if found := facet(name, self.decisions):
            self.mention(sentence, at, name)
            return self.hidden(name, *found)
        owner = name.partition(".")[0]
        if name in self.broken_names or owner in self.broken_names:
            raise Mistake
        known = [each for each in self.domains if each not in self._formulas]
        advice = "declare it with an INPUT line"
        if sentence.kinds[0] == "LET" and len(sentence.tokens) == at + 1 == 4:
            advice += ", or for text use quotes"
        if owner in self.decisions:
            known = dotted_names(self.decisions[owner])
            advice = f"use one of {', '.join(known)}"
        raise self._slip(sentence, at) or unknown(sentence, at, "input", known, advice)

    def is_constant(self, sentence: Sentence, at: int, name: str) -> bool:
        """Whether a token beside `name` in a test is a constant, and not another name."""
        domain, text = self.domains[name], sentence.word(at)
        if domain.numeric:
            return not self.knows(text) or text in self.constants or self._number(text, name) is not None
        if sentence.quoted(at):  # in brackets, it is a name that needs its quotes
            return sentence.kinds[at - 1] != "(" or text not in self.domains
        return text not in self.domains or text in self.constants or text in self._members_of(name)

    def constant(self, sentence: Sentence, at: int, name: str, noun: str = "value") -> Value:
        """The constant that a token spells or names, read by the domain of `name`."""
        domain, text = self.domains[name], sentence.word(at)
        if domain.numeric and (number := self._number(text, name)) is not None:
            return number
        is_word = text in self._members_of(name) or (sentence.quoted(at) and not domain.numeric)
        if not is_word and text in self.constants:
            return self._named_constant(sentence, at, name, noun)
        if not is_word and text in self.broken_names:
            raise Mistake
        if not is_word and text in self.domains and noun == "value":
            message = f"{text!r} is a name, and a constant is needed here; for text, use quotes"
            raise sentence.error(at, "not-a-constant", message)
        value = self.read_word(sentence, at, text, name, noun)
        self.mention(sentence, at, name, text)
        # Quotes tell text from a column that the file does not otherwise name.
        keeps_quotes = domain.kind is Kind.TEXT and sentence.quoted(at) and print_word(text) == text
        return written_text(text, f'"{text}"') if keeps_quotes else value

    def read_word(self, sentence: Sentence, at: int, text: str, name: str, noun: str = "value") -> Value:
        """A word by the domain of `name`. The token, which gets any error, may name a list that holds it."""
        domain = self.domains[name]
        if domain.kind is Kind.TEXT or text in self._members_of(name):
            return text
        if domain.kind is Kind.SET:
            raise unknown(sentence, at, noun, list(domain.values), of=name, word=text)
        if (number := self._number(text, name)) is not None:
            return number
        names = [each for each, other in self.domains.items() if other.numeric and each not in self._formulas]
        message = f"{name!r} needs {domain.scale.wanted}, not {text!r}{did_you_mean(text, names)}"
        if domain.kind is Kind.DATETIME and read_time(text) is not None:
            message += f"; for the time of day, test time({print_name(name)})"
        raise self._slip(sentence, at) or sentence.error(at, "type", message)

    def refuse_numeral_classes(self, sentence: Sentence, at: int, name: str) -> None:
        """For a name that is used as a number. Undeclared, `fee = 0` and `fee = 5` make two classes."""
        decision = self.decisions.get(name)
        classes = decision.classes if decision and not decision.declared else ()
        if classes and all(read_amount(each) is not None for each in classes):
            message = f"{name!r} is used as a number; write DECIDE {print_name(name)}: NUMBER above its rules"
            raise sentence.error(at, "type", message)

    def is_subtraction(self, token: str) -> bool:
        """Whether a word such as `income-debt` is made of known names, and perhaps numbers."""
        names = [part for part in token.removeprefix("-").split("-") if read_number(part) is None]
        return "-" in token and bool(names) and all(name in self.domains for name in names)

    def _slip(self, sentence: Sentence, at: int) -> Mistake | None:
        """What a word that names nothing was surely meant for."""
        if not self.is_subtraction(sentence.tokens[at]):
            return clock_habit(sentence, at)
        spaced = " - ".join(sentence.tokens[at].split("-")).strip()
        return sentence.error(at, "syntax", f"minus needs spaces around it: {spaced}", spaced)

    def _named_constant(self, sentence: Sentence, at: int, name: str, noun: str) -> Value:
        let, domain = self.name(sentence, at), self.domains[name]
        value, own = self.constants[let], self.domains[let]
        if isinstance(value, str) or not domain.numeric:
            value = self.read_word(
                sentence, at, print_value(value, own) if own.numeric else str(value), name, noun
            )
        elif not comparable(own, domain):
            raise sentence.error(at, "type", f"{name!r} needs {domain.scale.wanted}, and {let!r} is not one")
        text = print_name(let)
        return (
            written_text(value, text, (let,)) if isinstance(value, str) else as_written(value, text, (let,))
        )

    def _number(self, text: str, name: str) -> float | None:
        domain = self.domains[name]
        number = domain.scale.read_constant(text)
        if number is None and name in self.lets and domain.kind is Kind.DATE:
            number = read_number(text)  # a date in a LET is also its days since 1970
        return None if number is None else as_typed(number, text, domain)

    def _members_of(self, name: str) -> frozenset[str]:
        if name not in self._members:
            self._members[name] = frozenset(self.domains[name].values)
        return self._members[name]


def comparable(first: Domain, second: Domain) -> bool:
    """For numeric domains."""
    return first.kind is second.kind or (first.quantity and second.quantity)


def as_typed(number: float, text: str, domain: Domain) -> float:
    """The constant, holding on to its text if printing it would give other digits."""
    return number if domain.spell(number) == text else as_written(number, text)


def unknown(
    sentence: Sentence,
    at: int,
    noun: str,
    known: list[str],
    advice: str = "",
    of: str | None = None,
    word: str | None = None,
) -> Mistake:
    word = sentence.word(at) if word is None else word
    match = nearest(word, known)
    choices = ", ".join(map(print_word, known[:8])) + (", ..." if len(known) > 8 else "")
    advice = f"did you mean {match!r}?" if match is not None else advice or f"use one of {choices}"
    owner = "" if of is None else f" of {of!r}"
    replacement = None if match is None else print_word(match)
    return sentence.error(at, f"unknown-{noun}", f"unknown {noun} {word!r}{owner}; {advice}", replacement)


def expect_equals(sentence: Sentence, at: int) -> None:
    if sentence.tokens[at] not in ("=", "=="):
        raise sentence.error(at, "syntax", f"expected '=', not {sentence.tokens[at]!r}", "=")


def first_token(tree: Node | int) -> int:
    """Where a tree starts, but for brackets and NOT."""
    return tree if isinstance(tree, int) else first_token(tree[1])
