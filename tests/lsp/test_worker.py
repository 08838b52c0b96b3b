import random
from pathlib import Path

import kb
from kb.lsp.proofs import proofs
from tests.reference.generate import random_text

DEAD = ("impossible", "unreachable")


def dead_lines(findings):
    return {each["line"] for each in findings if each["code"] in DEAD}


def test_a_rule_called_dead_beside_a_broken_line_is_dead_once_the_line_is_mended():
    reported = 0
    for seed in range(150):
        text = random_text(seed, chain=seed % 2, rules=6)
        lines, rng = text.split("\n"), random.Random(seed)
        at = rng.randrange(len(lines) - 1)
        lines[at] = lines[at].replace(rng.choice(lines[at].split()[1:] or [":"]), "@", 1)
        dead = dead_lines(proofs("\n".join(lines), Path())["findings"])
        assert dead <= dead_lines(kb.parse(text).check().to_json()["findings"]), "\n".join(lines)
        reported += len(dead)
    assert reported > 10
