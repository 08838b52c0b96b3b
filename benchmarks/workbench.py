"""How soon the workbench shows new figures after a pause in typing, as timed in Chromium.

    python -m benchmarks.workbench [ROWS ...]

The rules and the tables are synthetic. Each edit moves a threshold, and the diagram is open.
"""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kb
from benchmarks.timing import header, row
from kb.workbench.jobs.figures import figures
from kb.workbench.jobs.measuring import Measure
from kb.workbench.session import Session, Setup
from tests.workbench.bench import launched, serving

EDITS = 9
NUMBERS, CATEGORIES = [f"x{n}" for n in range(8)], [f"c{n}" for n in range(4)]
# From the pause until the frame with the new figures is drawn, and the longest that a key press has to wait.
TIMERS = """
    window.shown = [];
    window.longestTask = 0;
    new PerformanceObserver((list) => {
        const [{ startTime }] = list.getEntries();
        requestAnimationFrame(() => setTimeout(() => shown.push(performance.now() - startTime)));
    }).observe({ type: "measure" });
    new PerformanceObserver((list) => {
        longestTask = Math.max(longestTask, ...list.getEntries().map((task) => task.duration));
    }).observe({ type: "longtask" });
"""


def table(rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(0, 1000, rows) for name in NUMBERS})
    frame[CATEGORIES] = rng.choice(list("abcdef"), (rows, len(CATEGORIES)))
    return frame.assign(y=np.where(frame.x0 + frame.x1 + rng.normal(0, 400, rows) > 1200, "bad", "good"))


def rules(policy):
    rng = np.random.default_rng(1)
    lines = [f"DECIDE y: {{good, bad}} BY {policy}"]
    for _ in range(100):
        first, second = rng.choice(NUMBERS, 2, replace=False)
        tests = f"{first} > {rng.integers(400, 900)} AND {second} <= {rng.integers(100, 600)}"
        weight = f" WEIGHT {rng.integers(1, 20)}" if policy == "POINTS" else ""
        category = f"{rng.choice(CATEGORIES)} = {rng.choice(list('abcdef'))}"
        lines.append(f"  IF {tests} AND {category} THEN y = {rng.choice(['good', 'bad'])}{weight}")
    return "\n".join(
        [*lines, "  ALWAYS y = good WEIGHT 5" if policy == "POINTS" else "  DEFAULT y = good", ""]
    )


def tree():
    return str(kb.learn(table(20_000), "y", "cart", max_rules=400, prune="none"))


def measure(page):
    """In ms: the median to the figures, and to the proofs and the diagram too; and the longest task."""
    page.get_by_role("tab", name="Diagram").click()
    page.wait_for_selector(".canvas :is(.tree, .picture)")
    page.locator(".cm-line", has_text=re.compile("IF x")).locator(".token-number").first.dblclick()
    page.evaluate("longestTask = 0")
    shown, everything = [], []
    for edit in range(EDITS):
        page.evaluate("shown.length = 0")
        with page.expect_response("**/api/findings*"), page.expect_response("**/api/diagram*"):
            page.keyboard.insert_text(str(311 + 37 * edit))
            page.wait_for_function("() => shown.length")
            start = time.perf_counter()
        shown.append(page.evaluate("shown[0]"))
        everything.append(shown[-1] + 1000 * (time.perf_counter() - start))
        assert not page.locator(".problem, .failure").count()
        page.keyboard.press("Control+Shift+ArrowLeft")
    return statistics.median(shown), statistics.median(everything), page.evaluate("longestTask")


def processor_time(folder, text):
    """The server's for the figures, in ms, reading the text included. Other programs do not lengthen it."""
    session = Session(Setup(str(Path(folder, "file.rules")), str(Path(folder, "table.csv"))))
    times = []
    for edit in range(EDITS):
        edited = re.sub(r"(IF x\d \S+) \d+", rf"\1 {311 + 37 * edit}", text, count=1)
        start = time.process_time()
        figures(session, Measure(edited, text))
        times.append(1000 * (time.process_time() - start))
    return statistics.median(times)


def main(sizes):
    files = {
        "100 rules in order": rules("ORDER"),
        "100 rules with points": rules("POINTS"),
        "400 leaves": tree(),
    }
    header(
        "File",
        "Rows",
        "Figures, ms",
        "Their CPU time, ms",
        "Proofs and diagram, ms",
        "Longest wait of a key, ms",
    )
    with tempfile.TemporaryDirectory() as folder, launched() as browser:
        for rows in sizes:
            table(rows).to_csv(Path(folder, "table.csv"), index=False)
            for name, text in files.items():
                Path(folder, "file.rules").write_text(text)
                with (
                    serving(folder, "file.rules", "--data", "table.csv") as address,
                    browser.new_page() as page,
                ):
                    page.set_default_timeout(120_000)
                    page.add_init_script(TIMERS)
                    page.goto(address)
                    shown, everything, longest = measure(page)
                row(
                    name,
                    f"{rows:,}",
                    f"{shown:,.0f}",
                    f"{processor_time(folder, text):,.0f}",
                    f"{everything:,.0f}",
                    f"{longest:.0f}" if longest else "< 50",
                )


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [50_000, 1_000_000])
