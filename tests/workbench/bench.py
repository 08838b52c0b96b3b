"""Runs `kb edit` and a browser, for the tests and the benchmark."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def launched():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "this needs Chromium on the PATH"
    expect.set_options(timeout=40_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@contextmanager
def serving(folder, *arguments, port=0):
    """The address of a workbench started in the folder. It must end cleanly on Ctrl-C."""
    command = [sys.executable, "-m", "kb", "edit", *map(str, arguments), "--no-browser", "--port", str(port)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address
        finally:
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (0, "The workbench is at this address. Ctrl-C ends it.\n")


def retype(page, line, old, new):
    """Replaces words on the line that holds `line`, from the keyboard."""
    found = page.locator(".cm-line", has_text=line).first
    found.click()
    select = """(line, old) => {
        const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT), places = [];
        while (walker.nextNode()) for (let at = 0; at < walker.currentNode.length; at++)
            places.push([walker.currentNode, at]);
        const start = line.textContent.indexOf(old), [node, at] = places[start + old.length - 1];
        getSelection().setBaseAndExtent(...places[start], node, at + 1);
        return new Promise(requestAnimationFrame);
    }"""
    found.evaluate(select, old)
    page.keyboard.insert_text(new)
