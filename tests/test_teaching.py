"""What docs/teaching.md tells the reader to try. tests/test_docs.py runs what it shows."""

import re
from pathlib import Path

import kb

TABLE = Path(__file__).resolve().parents[1] / "examples" / "pocitac.csv"


def test_what_the_reader_is_told_to_try():
    def steps(method, **options):
        return kb.learn(TABLE, "kúpi počítač", method, steps=True, **options)

    assert "Of 5 leaves, it keeps 1." in str(steps("c45", confidence_factor=0.01))
    assert kb.evaluate(steps("cn2", alpha=1).learned, TABLE).accuracy == 1
    assert re.search(r"31\.\.40 +1/8 =", str(steps("bayes")))
