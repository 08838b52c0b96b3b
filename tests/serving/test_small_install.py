"""The install that docs/service.md gives for a program that only decides."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys
sys.path.insert(0, sys.argv[1])
from pathlib import Path
import kb
assert kb.__file__.startswith(sys.argv[1])
for path in Path("rules").glob("*.rules"):
    kb.load(path).decide({}).outputs
print(kb.parse("IF twice > 4 THEN y = a\\nLET twice = 2 * x").decide({"x": 3}).value)
"""


@pytest.mark.external
def test_it_is_under_20_mb_and_decides(tmp_path):
    [command] = re.findall(
        r"^(pip install --no-deps .*)", (ROOT / "docs/service.md").read_text(), re.MULTILINE
    )
    subprocess.run(
        [sys.executable, "-m", *shlex.split(command), "-q", "--target", tmp_path], cwd=ROOT, check=True
    )
    size = sum(each.stat().st_size for each in tmp_path.rglob("*") if each.is_file())
    print(f"{size / 1e6:.1f} MB")
    assert size < 20e6
    without_other_packages = [sys.executable, "-I", "-S", "-c", PROGRAM, tmp_path]
    assert subprocess.check_output(without_other_packages, cwd=ROOT, text=True) == "a\n"
