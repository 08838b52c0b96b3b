"""Time to run rules/motor.rules on synthetic quotes, beside DuckDB and GoRules ZEN, in one run."""

import argparse
import json
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import kb
from benchmarks.running import report
from benchmarks.timing import fastest, header

RULES = Path(__file__).parent.parent / "rules" / "motor.rules"


def quotes(rows, seed=0):
    """Nearly every value, moment, postcode and address differs from the others."""
    rng = np.random.default_rng(seed)

    def days(low, high):
        return rng.integers(low, high, rows).astype("timedelta64[D]")

    def words(choices, shares=None):
        return pd.Series(pd.array(choices, dtype="str").take(rng.choice(len(choices), rows, p=shares)))

    def digits(high):
        return pd.Series(rng.integers(high, size=rows)).astype("str")

    start = np.datetime64("2026-03-01", "s") + days(0, 700)
    born = start - days(16 * 365, 88 * 365)
    value = np.round(np.clip(rng.lognormal(9.6, 0.8, rows), 700, 400_000), 2)
    claims = rng.poisson(0.5, rows)
    countries = ["GB", "IE", "FR"], [0.96, 0.02, 0.02]
    convictions = ["none", "SP30", "SP50", "CU80", "DR10", "DR20", "IN10", "DD40"]
    districts = ["E1", "E14", "B8", "BD3", "M8", "TR1", "IV2", "SW1", "N7", "LS6", "G12", "CF10"]
    return pd.DataFrame(
        {
            "born": born,
            "licensed": born + days(17 * 365, 22 * 365),
            "start": start,
            "last_claim": np.where(claims > 0, start - days(1, 1500), np.datetime64("NaT")),
            "claims": claims,
            "conviction": words(convictions, [0.86, 0.06, 0.02, 0.02, 0.01, 0.01, 0.01, 0.01]),
            "quoted": start - rng.integers(-100_000, 33 * 86_400, rows).astype("timedelta64[s]"),
            "value": value,
            "book_value": np.round(np.clip(value * rng.normal(1, 0.12, rows), 500, 500_000)),
            "group": rng.integers(1, 51, rows),
            "use": words(["social", "commute", "business", "courier"], [0.4, 0.45, 0.13, 0.02]),
            "miles": rng.integers(1000, 25_000, rows),
            "garaged": rng.random(rows) < 0.4,
            "postcode": words(districts) + " " + digits(10) + words([*"ABDEFGHJLN"]) + words([*"PQRSTUWXYZ"]),
            "email": "u" + digits(10**8) + words(["@example.com", "@Yopmail.com"], [0.97, 0.03]),
            "card_country": words(*countries),
            "home_country": words(*countries),
        }
    )


def as_records(table):
    """As they would come in JSON."""
    days = {name: table[name].dt.strftime("%Y-%m-%d") for name in ("born", "licensed", "start", "last_claim")}
    moments = table["quoted"].dt.strftime("%Y-%m-%dT%H:%M:%S")
    return json.loads(table.assign(**days, quoted=moments).to_json(orient="records"))


def _starts(districts):
    return " or ".join(f"startsWith($.code, '{each} ')" for each in districts.split())


def _years(since):
    """By the digits of the dates, which is quicker in ZEN than by its date type."""
    return f"trunc(($.day - number({since}[0:3] + {since}[5:6] + {since}[8:9])) / 10000)"


def _collected(pairs):
    return "filter([" + ", ".join(f"({test}) ? '{word}' : null" for test, word in pairs) + "], # != null)"


# The graph has as few nodes as it can, since ZEN pays for each: these expressions, and then one table.
ZEN_STEPS = {
    "day": "number(start[0:3] + start[5:6] + start[8:9])",
    "age": _years("born"),
    "novice": _years("licensed") + " < 1",
    "begins": "date(start)",
    "lead": "trunc(($.begins - date(quoted + 'Z')) / 86400)",
    "since": "last_claim == null ? 9999 : ($.begins - date(last_claim)) / 86400",
    "code": "lower(trim(postcode))",
    "mail": "lower(trim(email))",
    "inner": _starts("e1 e2 b8 bd3 l4 m8"),
    "street": "$.inner and not garaged",
    "loading": (
        "1 + ($.age < 21 ? 1.4 : 0) + ($.age in [21..25) ? 0.7 : 0) + ($.age >= 70 ? 0.3 : 0)"
        f" + ($.inner ? 0.45 : 0) + (({_starts('tr1 ex4 iv2')}) ? -0.15 : 0)"
        " + ((use in ['business', 'courier'] or miles > 20000) ? 0.25 : 0)"
        " + (claims == 0 ? -0.3 : min([claims, 3]) * 0.25)"
    ),
    "premium": "round(max([250, (180 + value * 0.018 + group * 6) * $.loading]) * 1.12, 2)",
    "excess": (
        "max([200, $.age < 21 ? 750 : 0, ($.age < 25 or $.novice) ? 450 : 0, $.street ? 400 : 0,"
        " value > 60000 ? round(value * 0.02 / 100) * 100 : 0])"
    ),
    "flags": _collected(
        [
            ("value > 1.3 * book_value", "overvalued"),
            ("endsWith($.mail, '@mailinator.com') or endsWith($.mail, '@yopmail.com')", "throwaway_mail"),
            ("$.lead < 1 and $.since < 30", "rushed"),
            ("lower(card_country) != lower(home_country)", "abroad"),
            ("number(quoted[11:12]) < 5", "night"),
        ]
    ),
}
ZEN_RULES = [
    ("age < 17", "decline", "The driver is under 17"),
    ("lead < 0", "decline", "Cover cannot start in the past"),
    ("date(licensed) > begins", "decline", "The driver has no licence yet"),
    ("conviction in ['DR10', 'DR20', 'DD40']", "decline", "A serious conviction"),
    ("claims >= 4", "decline", "Four or more claims"),
    ("use == 'courier'", "decline", "Couriers are not covered"),
    ("age < 21 and group > 30", "decline", "Too powerful a car for the age"),
    ("'overvalued' in flags and 'throwaway_mail' in flags", "decline", "The details could not be confirmed"),
    ("lead > 30", "refer", "Cover starts over 30 days ahead"),
    ("conviction == 'IN10'", "refer", "A conviction for driving uninsured"),
    ("value > 100000 or premium > 5000", "refer", "A large risk"),
    ("street and value > 40000", "refer", "A valuable car on the street"),
    ("age >= 85", "refer", "The driver is 85 or older"),
    ("since < 90", "refer", "A recent claim"),
    ("'overvalued' in flags or len(flags) >= 2", "refer", "The details need a second look"),
    ("novice and group > 20", "refer", "A powerful car for a new driver"),
    ("", "accept", None),
]


def in_zen():
    import zen

    steps = [{"id": key, "key": key, "value": value} for key, value in ZEN_STEPS.items()]
    kept = {name: name for name in ("premium", "excess", "flags")}
    rows = [
        {"_id": str(n), "if": test, "outcome": repr(outcome), "reasons": repr([why] if why else []), **kept}
        for n, (test, outcome, why) in enumerate(ZEN_RULES)
    ]
    table = {
        "hitPolicy": "first",
        "inputs": [{"id": "if", "name": "if"}],
        "outputs": [{"id": name, "name": name, "field": name} for name in ("outcome", "reasons", *kept)],
        "rules": rows,
    }
    nodes = [
        {"id": "in", "type": "inputNode"},
        {"id": "steps", "type": "expressionNode", "content": {"expressions": steps, "passThrough": True}},
        {"id": "table", "type": "decisionTableNode", "content": table},
        {"id": "out", "type": "outputNode"},
    ]
    edges = [{"id": a["id"], "sourceId": a["id"], "targetId": b["id"]} for a, b in pairwise(nodes)]
    graph = {"nodes": [{**node, "name": node["id"]} for node in nodes], "edges": edges}
    return zen.ZenEngine().create_decision(json.dumps(graph))


def time_records(base, records):
    graph = in_zen()
    ours, decided = fastest(lambda: [base.decide(record).outputs for record in records], 5)
    theirs, expected = fastest(lambda: [graph.evaluate(record)["result"] for record in records], 5)
    for outputs, result in zip(decided, expected, strict=True):
        result["outcome.reasons"] = result.pop("reasons")
        assert outputs == result, (outputs, result)
    report("`decide` with `.outputs`, one record", "GoRules ZEN", ours, theirs, "µs", 1e6 / len(records))


def time_table(base, table):
    database = duckdb.connect()
    database.register("frame", table.reset_index(names="id"))
    dates = ", ".join(f"{name}::DATE AS {name}" for name in ("born", "licensed", "start", "last_claim"))
    database.execute(f"CREATE TABLE t AS SELECT * REPLACE ({dates}, quoted::TIMESTAMP AS quoted) FROM frame")
    ours, ran = fastest(lambda: base.run(table))
    results = ", ".join(f'"{name}"' for name in ran if not name.startswith("note_"))
    for clean in (False, True):
        query = f"SELECT id, {results} FROM ({base.to_sql(clean=clean).rstrip().rstrip(';')})"
        theirs, expected = fastest(lambda query=query: database.sql(query).to_arrow_table())
        expected = expected.sort_by("id")  # a query keeps no order
        for name in ("predicted_outcome", "premium", "predicted_excess"):
            assert ran[name].tolist() == expected[name].to_pylist(), name
        report(f"`run`, {len(table):,} rows", "DuckDB" + ", `clean`" * clean, ours, theirs, "s", 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    base, table = kb.load(RULES), quotes(args.rows)
    header("Job", "Time", "Peer", "Its time", "Speed ratio")
    time_records(base, as_records(table.head(5000)))
    time_table(base, table)


if __name__ == "__main__":
    main()
