"""Time to run synthetic ordered rules over adult's columns, beside DuckDB and GoRules ZEN, in one run."""

import argparse
import json
import random

import duckdb
import numpy as np
import pandas as pd

import kb
from benchmarks.peers import tables
from benchmarks.timing import fastest, header, row

CLASSES = ("a", "b", "c")


def random_rules(table, count, seed=0, lengths=(6, 8)):
    """Rules of several tests (column, operator, value), each true of a random row, and a class."""
    rng = random.Random(seed)
    rules = []
    for _ in range(count):
        anchor = table.iloc[rng.randrange(len(table))]
        tests = []
        for name in rng.sample(list(table.columns), rng.randint(*lengths)):
            if table[name].dtype == "category":
                value = anchor[name] if isinstance(anchor[name], str) else table[name].cat.categories[0]
                tests.append((name, "=", value))
            else:
                value = float(table[name].iloc[rng.randrange(len(table))])
                tests.append((name, "<=" if anchor[name] <= value else ">", value))
        rules.append((tests, rng.choice(CLASSES)))
    return rules


def as_text(rules, policy="ORDER"):
    lines = [f"DECIDE y: {{a, b, c}} BY {policy}"]
    for tests, label in rules:
        condition = " AND ".join(f"{name} {op} {json.dumps(value)}" for name, op, value in tests)
        lines.append(f"IF {condition} THEN y = {label}")
    return "\n".join([*lines, "DEFAULT y = a"])


def as_case(rules):
    whens = []
    for tests, label in rules:
        condition = " AND ".join(f'"{name}" {op} {value!r}' for name, op, value in tests)
        whens.append(f"WHEN {condition} THEN '{label}'")
    return f"CASE {' '.join(whens)} ELSE 'a' END"


def zen_graph(rules, columns):
    rows = []
    for number, (tests, label) in enumerate([*rules, ([], "a")]):
        cells = {name: json.dumps(value) if op == "=" else f"{op} {value}" for name, op, value in tests}
        rows.append({"_id": str(number), **dict.fromkeys(columns, ""), **cells, "y": json.dumps(label)})
    content = {
        "hitPolicy": "first",
        "inputs": [{"id": name, "name": name, "field": name} for name in columns],
        "outputs": [{"id": "y", "name": "y", "field": "y"}],
        "rules": rows,
    }
    nodes = [
        {"id": "in", "type": "inputNode", "name": "in"},
        {"id": "table", "type": "decisionTableNode", "name": "table", "content": content},
        {"id": "out", "type": "outputNode", "name": "out"},
    ]
    edges = [{"id": a, "sourceId": a, "targetId": b} for a, b in (("in", "table"), ("table", "out"))]
    return {"nodes": nodes, "edges": edges}


def as_zen(rules, columns):
    import zen

    return zen.ZenEngine().create_decision(json.dumps(zen_graph(rules, columns)))


def report(job, peer, ours, theirs, unit, scale):
    row(job, f"{ours * scale:.3g} {unit}", peer, f"{theirs * scale:.3g} {unit}", f"{theirs / ours:.1f}x")


def time_records(rules, records, title):
    base, table = kb.parse(as_text(rules)), as_zen(rules, list(records[0]))
    ours, decided = fastest(lambda: [base.decide(record).value for record in records])
    theirs, expected = fastest(lambda: [table.evaluate(record)["result"]["y"] for record in records])
    assert decided == expected
    report(f"`decide`, {title}", "GoRules ZEN", ours, theirs, "µs", 1e6 / len(records))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    [(_, adult)] = tables("speed", ["adult"])
    adult = adult.iloc[:, :-1].rename(columns=lambda name: name.replace("-", "_"))
    large = adult.iloc[np.random.default_rng(0).integers(len(adult), size=args.rows)].reset_index(drop=True)
    database = duckdb.connect()
    database.register("frame", large)
    database.execute("CREATE TABLE t AS SELECT * FROM frame")
    header("Job", "Time", "Peer", "Its time", "Speed ratio")
    for count in (30, 300):
        rules = random_rules(adult, count)
        base, query = kb.parse(as_text(rules)), f"SELECT {as_case(rules)} AS y FROM t"
        ours, predicted = fastest(lambda base=base: base.predict(large), 5)
        theirs, expected = fastest(lambda query=query: database.sql(query).to_arrow_table())
        assert predicted.tolist() == expected["y"].to_pylist()
        report(f"`predict`, {count} rules, {args.rows:,} rows", "DuckDB", ours, theirs, "ms", 1e3)
    records = json.loads(adult.dropna().head(2000).to_json(orient="records"))
    for lengths, words in ((6, 8), "6 to 8"), ((10, 10), "10"):
        time_records(random_rules(adult, 300, lengths=lengths), records, f"300 rules of {words} tests")
    for inputs in (20, 200):
        numbers = pd.DataFrame(np.random.default_rng(0).random((2000, inputs)).round(3)).add_prefix("x")
        rules = random_rules(numbers, 300, lengths=(10, 10))
        time_records(rules, numbers.to_dict("records"), f"300 rules of 10 tests on {inputs} numbers")


if __name__ == "__main__":
    main()
