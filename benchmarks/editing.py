"""How quick editing feels: from an edit to its errors, and the start-up of small commands.

python -m benchmarks.editing [--rules 1000]
"""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.timing import fastest, header, row

SMALL = """\
INPUT age: INTEGER FROM 18 TO 120
INPUT income: NUMBER OPTIONAL
INPUT housing: {own, rent, "for free"}

DECIDE risk: {good, bad} BY ORDER
  IF age < 25 AND housing = rent THEN risk = bad
  IF income IS MISSING           THEN risk = bad
  IF income < 1200 AND age > 60  THEN risk = bad
  DEFAULT risk = good

EXPECT risk = bad WHEN age < 21 AND housing = rent
"""
EDITS = 30


def synthetic_lines(rules):
    """Ordered rules of four tests each, over 12 numbers and 8 sets, with names and counts."""
    rng = random.Random(0)
    lines = [f"INPUT x{n}: NUMBER" for n in range(12)] + [f"INPUT c{n}: {{p, q, r, s, t}}" for n in range(8)]
    lines.append("DECIDE y: {a, b, c} BY ORDER")
    for number in range(rules):
        tests = [
            f"x{n} {rng.choice(['<=', '>'])} {rng.randrange(1000) / 10}" for n in rng.sample(range(12), 2)
        ]
        tests += [f"c{n} = {rng.choice('pqrst')}" for n in rng.sample(range(8), 2)]
        label = rng.choice("abc")
        lines.append(
            f"  r{number}: IF {' AND '.join(tests)} THEN y = {label}  [{label}: {rng.randrange(1, 99)}]"
        )
    return [*lines, "  DEFAULT y = a"]


async def latencies(rules):
    """Seconds from sending an edit to holding its errors, its completions, and the proofs of a sound text."""
    client, published = LanguageClient("benchmark", "1"), asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(sys.executable, "-m", "kb", "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    uri, lines = "untitled:benchmark.rules", synthetic_lines(rules)
    item = types.TextDocumentItem(uri, "rulewright", 0, "\n".join(lines))
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    async def answer(version):
        while (found := await published.get()).version != version:
            pass
        return found.diagnostics

    def send(version, edited):
        file = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
        whole = types.TextDocumentContentChangeWholeDocument("\n".join(edited))
        client.text_document_did_change(types.DidChangeTextDocumentParams(file, [whole]))

    await answer(0)
    await answer(0)  # its proofs
    rng, errors, completions = random.Random(1), [], []
    for version in range(1, EDITS + 1):
        at = rng.randrange(len(lines) - rules, len(lines) - 1)
        start = time.perf_counter()
        send(version, [*lines[:at], lines[at].replace("IF x", "IF z"), *lines[at + 1 :]])
        found = await answer(version)
        errors.append(time.perf_counter() - start)
        assert [each.range.start.line for each in found if each.code == "unknown-input"] == [at]
        start = time.perf_counter()
        place = types.Position(at, lines[at].index("IF x") + 4)
        assert await client.text_document_completion_async(
            types.CompletionParams(types.TextDocumentIdentifier(uri), place)
        )
        completions.append(time.perf_counter() - start)
        await asyncio.sleep(rng.choice([0.05, 0.3]))  # some edits land while a proof runs
    await answer(EDITS)
    start = time.perf_counter()
    send(EDITS + 1, lines)
    await answer(EDITS + 1)
    await answer(EDITS + 1)
    proofs = time.perf_counter() - start
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return {"errors": errors, "completions": completions, "proof findings": [proofs]}


def wall_time(*arguments):
    return fastest(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), 7)[
        0
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=1000)
    args = parser.parse_args()
    rules = args.rules
    header(f"After an edit to {rules:,} synthetic rules", "edits", "median ms", "slowest ms")
    for name, seconds in asyncio.run(latencies(rules)).items():
        row(name, len(seconds), f"{1000 * statistics.median(seconds):.0f}", f"{1000 * max(seconds):.0f}")
    print()
    header("Command, on a small file", "fastest of 7, ms", "share of importing pandas")
    pandas = wall_time("-c", "import pandas")
    row('`python -c "import pandas"`', f"{1000 * pandas:.0f}", "1.00")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "small.rules")
        path.write_text(SMALL)
        for command, *rest in (["fmt"], ["check"], ["explain", "age=22", "income=900", "housing=rent"]):
            seconds = wall_time("-m", "kb", command, str(path), *rest)
            row(f"`kb {command}`", f"{1000 * seconds:.0f}", f"{seconds / pandas:.2f}")


if __name__ == "__main__":
    main()
