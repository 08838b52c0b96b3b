"""Time for the exported module to decide a record in Node, beside GoRules ZEN, in one process.

It needs `npm install @gorules/zen-engine` in the folder that is named.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import kb
from benchmarks.peers import tables
from benchmarks.running import as_text, random_rules, report, zen_graph
from benchmarks.timing import header

# ZEN answers from threads of its own, so it gets all the records at once, and CPU time counts them all.
SCRIPT = """
import assert from "node:assert";
import { readFileSync } from "node:fs";
import { ZenEngine } from "@gorules/zen-engine";
import { decide } from "./rules.mjs";

const { graph, records } = JSON.parse(readFileSync(0, "utf8"));
const table = new ZenEngine().createDecision(graph);
async function fastest(job) {
  let [least, results] = [Infinity];
  for (let round = 0; round < 20; round++) {
    const start = process.cpuUsage();
    results = await job();
    const { user, system } = process.cpuUsage(start);
    least = Math.min(least, (user + system) / 1e6);
  }
  return [least, results];
}
const [ours, answers] = await fastest(() => records.map((record) => decide(record)));
const [theirs, expected] = await fastest(() => Promise.all(records.map((record) => table.evaluate(record))));
assert.deepEqual(answers.map((each) => each.outputs.y), expected.map((each) => each.result.y));
console.log(JSON.stringify([ours, theirs]));
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    [(_, adult)] = tables("speed", ["adult"])
    adult = adult.iloc[:, :-1].rename(columns=lambda name: name.replace("-", "_"))
    records = json.loads(adult.dropna().head(2000).to_json(orient="records"))
    header("Job", "CPU time", "Peer", "Its CPU time", "Speed ratio")
    for lengths, words in ((6, 8), "6 to 8"), ((10, 10), "10"):
        rules = random_rules(adult, 300, lengths=lengths)
        given = json.dumps({"graph": zen_graph(rules, list(adult)), "records": records})
        with tempfile.TemporaryDirectory(dir=args.folder) as folder:
            Path(folder, "rules.mjs").write_text(kb.parse(as_text(rules)).to_javascript(), encoding="utf-8")
            Path(folder, "run.mjs").write_text(SCRIPT)
            printed = subprocess.check_output(["node", "run.mjs"], input=given, cwd=folder, text=True)
        job = f"`decide` in Node, 300 rules of {words} tests"
        report(job, "GoRules ZEN", *json.loads(printed), "µs", 1e6 / len(records))


if __name__ == "__main__":
    main()
