"""A `{yes, no}` input takes the other spellings of a truth, wherever the rules run."""

import json
import sqlite3
import subprocess

import duckdb
import pandas as pd
import pytest

import kb

RULES = "INPUT receipt: {Yes, No}\nIF receipt = No THEN claim = reject\nDEFAULT claim = pay"
COLUMNS = [[False, True], [0, 1], [0.0, 1.0], ["N", "y"], ["FALSE", " true"], ["no", "never"]]
DECIDED = ["reject", "pay"]


@pytest.mark.parametrize("cells", COLUMNS, ids=str)
def test_in_python_and_sql(cells):
    base, table = kb.parse(RULES), pd.DataFrame({"receipt": cells})
    assert [base.decide({"receipt": cell}).value for cell in cells] == DECIDED
    assert base.predict(table).tolist() == DECIDED
    assert duckdb.from_df(table).query("t", base.to_sql("t")).df().predicted_claim.tolist() == DECIDED
    database = sqlite3.connect(":memory:")
    table.to_sql("t", database)
    assert pd.read_sql(base.to_sql("t", dialect="sqlite"), database).predicted_claim.tolist() == DECIDED
    database.close()


@pytest.mark.external
def test_in_javascript(cli, tmp_path):
    (tmp_path / "r.rules").write_text(RULES)
    cli("export", tmp_path / "r.rules", "-o", tmp_path / "r.mjs")
    script = f"""import {{ decide }} from "./r.mjs";
        console.log({json.dumps(COLUMNS)}.flat()
            .map((receipt) => decide({{ receipt }}).outputs.claim).join())"""
    printed = subprocess.check_output(["node", "--input-type=module", "-e", script], cwd=tmp_path, text=True)
    assert printed.strip().split(",") == DECIDED * len(COLUMNS)


@pytest.mark.parametrize(("true", "false"), [("yes", "no"), ("Y", "N"), ("t", "f")])
@pytest.mark.parametrize("clean", [False, True])
def test_a_file_that_the_database_loads_with_booleans(tmp_path, true, false, clean):
    base = kb.parse(RULES.replace("Yes", true).replace("No", false))
    (tmp_path / "t.csv").write_text(f"receipt\n{false}\n{true}\n")
    table = duckdb.read_csv(str(tmp_path / "t.csv"), dtype={"receipt": "BOOLEAN"})
    assert table.query("t", base.to_sql("t", clean=clean)).df().predicted_claim.tolist() == DECIDED
