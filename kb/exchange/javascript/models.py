"""A scoring model as an object for `runtime/models.js`."""

from typing import assert_never

from kb.exchange.javascript.syntax import array, double, doubles, fact, record, text
from kb.exchange.lowering.models import Bell, Effects, Slope, Sums, Term, lower_model
from kb.model import NamedModel


def model_object(model: NamedModel) -> str:
    scores, vetoes = lower_model(model, "JavaScript")
    return record({"name": text(model.name), "scores": _sums(scores), "vetoes": vetoes and _sums(vetoes)})


def _sums(sums: Sums) -> str:
    return record({"start": doubles(sums.start), "terms": array(map(_term, sums.terms))})


def _term(term: Term) -> str:
    match term:
        case Slope(name, mean, per_unit, blank):
            return f"(f) => slope({fact(name)}, {double(mean)}, {doubles(per_unit)}, {doubles(blank)})"
        case Effects(name, by_word, unknown):
            rows = array(f"[{text(word)}, {doubles(amounts)}]" for word, amounts in by_word.items())
            return f"effects((f) => {fact(name)}, {rows}, {doubles(unknown)})"
        case Bell(name, means, deviations, farthest):
            return f"(f) => bell({fact(name)}, {doubles(means)}, {doubles(deviations)}, {double(farthest)})"
        case _:
            assert_never(term)
