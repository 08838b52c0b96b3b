"""Model files: old ones open, and no file gets out anything but a KbError."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kb
from kb.scoring.bif import parse_bif
from kb.scoring.saved import KINDS, load_model, parse_model
from tests.scoring.samples import EXAMPLES, SAVED

# Written by version 1 of the format, with what they gave then. Never regenerate them.
TEXTS = {kind: (SAVED / f"{kind}.model.json").read_text() for kind in KINDS}
EXPECTED = json.loads((SAVED / "expected.json").read_text())
ROWS = kb.read_table(SAVED / "rows.csv")

fuzzing = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_the_first_version_still_give_the_same_results(kind):
    model = load_model(SAVED / f"{kind}.model.json")
    assert model.kind == kind
    assert np.allclose(model.scored(ROWS).scores, EXPECTED[kind], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "has version 2; this release reads 1"),
        ('"rulewright model"', '"other"', 'lacks "format"'),
        ('"bayes"', '"bayse"', "no kind 'bayse'; did you mean 'bayes'"),
        ('"smoothing": 1.0', '"smoothing": -1', r">= 0.0 - at `\$.parameters.smoothing`"),
        ('"smoothing": 1.0', '"smoothing": NaN', "malformed"),
        ('"smoothing": 1.0', '"smoothing": 1, "smothing": 0', "unknown field `smothing`"),
        ('"counts": [', '"counts": [1, ', "counts must hold 3 numbers"),
        ('"name": "soil"', '"name": "size"', "two columns have one name"),
        ('"name": "soil"', '"name": "earth"', "each input needs one factor"),
    ],
)
def test_faults_are_named(old, new, message):
    assert old in TEXTS["bayes"]
    with pytest.raises(kb.KbError, match=f"m.json is not a usable model: .*{message}"):
        parse_model(TEXTS["bayes"].replace(old, new), "m.json")


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"\x80\x04pickle", b'{"a":' * 100_000, b'{"format": "\\ud800"}']
)
def test_other_files_are_refused(content):
    with pytest.raises(kb.KbError, match="not a usable model"):
        parse_model(content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_a_windows_shell_wrote(encoding):
    assert str(parse_model(TEXTS["bayes"].replace("\n", "\r\n").encode(encoding))) == TEXTS["bayes"]


def test_numbers_that_overflow_give_an_error_and_no_result():
    content = json.loads(TEXTS["logistic"])
    content["parameters"]["terms"]["size"]["per_unit"] = [1e308, -1e308, 1e308]
    with pytest.raises(kb.KbError, match="row 1: the model's numbers are too large"):
        parse_model(json.dumps(content)).decide({"size": 1000})


def places(item):
    for key in item if isinstance(item, dict) else range(min(len(item), 3)) if isinstance(item, list) else ():
        yield item, key
        yield from places(item[key])


NUMBERS = st.sampled_from([0, 1, -1, 2, 0.5, 7, 1e308, -1e308, 5e-324, 1e30, 2**31 - 1, 2**64])
WORDS = st.sampled_from(
    ["", "y", "size", "soil", "clay", "SET", "DATE", "NUMBER", "mahalanobis", "1/d", *KINDS]
)
VALUES = st.recursive(NUMBERS | WORDS | st.none() | st.booleans(), st.lists, max_leaves=3)


def use(model):
    """Whatever loads must also work, or refuse in the same way."""
    record = ROWS.iloc[0].to_dict()
    for job in (
        lambda: str(model) + model.summary(),
        lambda: model.run(ROWS),
        lambda: json.dumps(model.explain(record).to_json(), allow_nan=False) + str(model.explain({})),
        lambda: model.draw().source,
    ):
        with contextlib.suppress(kb.KbError):
            job()
    if not model.numeric:
        shares = model.probabilities(ROWS)
        assert (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize("kind", KINDS)
@settings(fuzzing, max_examples=80)
@given(st.data())
def test_changed_values_raise_only_our_errors(kind, data):
    content = json.loads(TEXTS[kind])
    for _ in range(data.draw(st.integers(1, 2))):
        found = [*places(content["header"]), *places(content["parameters"])]
        holder, key = found[data.draw(st.integers(0, len(found) - 1))]
        if data.draw(st.integers(0, 7)) == 7:
            del holder[key]
        else:
            alike = {int: NUMBERS, float: NUMBERS, str: WORDS}.get(type(holder[key]), VALUES)
            holder[key] = data.draw(alike | alike | VALUES)
    with contextlib.suppress(kb.KbError):
        use(parse_model(json.dumps(content)))


@settings(fuzzing, max_examples=300)
@given(
    st.booleans(),
    st.integers(0, 1500),
    st.integers(0, 12),
    st.text('{}[](),;:|"\\/*-.e019 \nnoyes', max_size=6),
)
def test_changed_text_raises_only_our_errors(bif, start, length, insert):
    text = (EXAMPLES / "lung_cancer.bif").read_text() if bif else TEXTS["bayes"]
    with contextlib.suppress(kb.KbError):
        use((parse_bif if bif else parse_model)(text[:start] + insert + text[start + length :]))
