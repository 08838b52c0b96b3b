"""Whole jobs, and the ways to lose work, in Chromium."""

import re
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

import kb
from kb.display import percent
from tests.workbench.bench import launched, retype, serving

pytestmark = pytest.mark.external
expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def browser():
    with launched() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It must meet no error, and ask nothing of any other host."""
    with browser.new_context(viewport={"width": 1360, "height": 900}) as context:
        faults, hosts = [], set()
        context.set_default_timeout(40_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield context.new_page()
        assert (faults, hosts - {None}) == ([], {"127.0.0.1"})


@contextmanager
def editing(page, folder, *arguments, port=0):
    with serving(folder, *arguments, port=port) as address:
        page.goto(address)
        yield address


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel")


def tile(page, label):
    return page.locator("#figures .tile", has_text=label).locator(".value")


def save(page):
    page.keyboard.press("Control+s")
    expect(page.locator("#status")).to_have_text("Saved")


def test_an_edit_is_measured_proved_traced_to_a_row_and_saved(page, folder):
    file, table = folder / "policy.rules", kb.read_table(folder / "loans.csv")
    wanted = file.read_text().replace("late_payments >= 4 THEN", "late_payments >= 3 THEN")
    after, flipped = kb.evaluate(kb.parse(wanted), table), kb.diff(file, kb.parse(wanted), table)
    with editing(page, folder, "policy.rules", "--data", "loans.csv"):
        expect(tile(page, "Rows that flip")).to_have_text("0")
        retype(page, "often_late: IF", "4", "")
        expect(page.locator(".verdict")).to_contain_text("last good figures. Line 12")
        expect(tile(page, "Correct")).to_have_text(percent(kb.evaluate(file, table).accuracy))
        page.keyboard.type("3")
        expect(tile(page, "Correct")).to_have_text(percent(after.accuracy))
        expect(tile(page, "Rows that flip")).to_have_text(str(flipped.effects["loan"].flipped))
        expect(page.locator(".rule-figures span").first).to_have_text(f"{after.rules[0].decides:.0f}")
        expect(page.get_by_role("tabpanel")).to_contain_text(
            re.compile(r"when (3 <= )?late_payments (< 4|= 3)")
        )

        rules = tab(page, "Rules")
        button(rules, "Right").click()
        expect(rules.locator("tbody tr").last).to_contain_text("young")
        rules.get_by_label("Filter").fill("rent")
        expect(rules.locator("tbody tr")).to_contain_text(["unsettled"])

        tile(page, "Rows that flip").click()
        button(page.get_by_role("tabpanel"), str(flipped.effects["loan"].flips[0].rows[0])).click()
        expect(page.locator(".decision")).to_contain_text("loan refuse")
        button(page, "Show its path").click()
        page.locator(".picture .node", has_text="unsettled").click()
        expect(page.locator(".cm-activeLine")).to_contain_text("unsettled")
        for format, start in {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF", "dot": b"digraph"}.items():
            with page.expect_download() as download:
                page.get_by_label("Download").select_option(format)
            assert download.value.suggested_filename == f"policy.{format}"
            assert download.value.path().read_bytes().startswith(start)
        tab(page, "Case").get_by_label("late_payments").fill("0")
        expect(page.locator(".decision")).to_contain_text("loan approve")

        save(page)
        assert file.read_text() == wanted
        expect(tile(page, "Rows that flip")).to_have_text("0")


def test_from_a_table_to_a_saved_tree(page, folder):
    with editing(page, folder, "loans.csv"):
        expect(page.get_by_role("row", name="application")).to_contain_text("an identifier")
        page.get_by_label("Method").select_option("c45")
        button(page, "Learn rules").click()
        page.wait_for_selector(".tile", timeout=300_000)  # the first learning on a machine compiles
        expect(page.locator(".verdict")).to_have_text("The rules were not learned from these rows.")
        page.reload()  # nothing is on disk yet
        expect(page.locator(".scope")).to_contain_text("on 250")

        diagram = tab(page, "Diagram")
        leaf = diagram.locator(".leaf").first
        leaf.click()
        expect(page.locator(".cm-activeLine")).to_contain_text(leaf.locator("code").inner_text())
        diagram.get_by_label("Branches of late_payments <= 2").click()
        expect(diagram.locator(".leaf")).to_have_count(1)
        page.locator(".cm-line", has_text="IF housing = rent").first.click()
        expect(diagram.locator(".at-cursor")).to_be_visible()

        retype(page, "IF late_payments <= 2", "2", "1")
        page.get_by_label("Update counts").check()
        save(page)
    saved = kb.load(folder / "loans.rules")
    assert "late_payments <= 1" in saved.text
    assert saved.to_frame().rows.sum() == pytest.approx(750, abs=0.2)
    assert saved.to_frame().rows.iloc[-1] > 120  # it now has those with two late payments too


def test_an_example_takes_a_suggestion_and_another_a_cutoff(page, tmp_path):
    with editing(page, tmp_path):
        page.get_by_role("link", name="Improve a loan policy").click()
        page.locator(".cm-line", has_text="often_late: IF").click()
        button(tab(page, "Suggestions"), "Apply").click()
        expect(page.locator(".cm-content")).to_contain_text("often_late: IF late_payments >= 3")
        page.keyboard.press("Control+z")
        expect(page.locator("#status")).to_have_text("Saved")

        page.get_by_role("link", name="rulewright").click()
        page.get_by_role("link", name="cut-off").click()
        score = tab(page, "Score")
        taken, chart = score.get_by_title("Show these rows"), score.get_by_role("slider")
        at_first = taken.inner_text()
        chart.drag_to(chart, source_position={"x": 200, "y": 90}, target_position={"x": 400, "y": 90})
        chart.press("ArrowLeft")
        expect(taken).not_to_have_text(at_first)
        shown = int(taken.inner_text().split()[0])
        button(score, "Add this cut-off to the rules").click()
        expect(page.locator("#status")).to_have_text("Unsaved edits")
        save(page)
    copies = tmp_path / "rulewright-examples"
    assert (kb.load(copies / "scorecard.rules").predict(copies / "loans.csv") == "refuse").sum() == shown


def test_the_keyboard_completes_fixes_and_opens_a_finding(page, tmp_path):
    file, keys = tmp_path / "gate.rules", page.keyboard
    file.write_text(
        "INPUT weight: NUMBER FROM 0\nDECIDE gate: {open, shut}\n  IF weight < 5 THEN gate = open"
    )
    with editing(page, tmp_path, "gate.rules"):
        expect(page.locator(".cm-content")).to_be_focused()
        keys.press("Control+End")
        keys.type("\nIF wei")
        expect(page.get_by_role("option", name="weight")).to_be_visible()
        page.wait_for_timeout(100)  # CodeMirror takes no key just after the list opens
        keys.press("Enter")
        keys.insert_text(" > 9 THEN gate = shutt")
        expect(page.locator(".underline.error")).to_have_text("shutt")
        keys.press("Control+.")
        expect(button(page, "Change to shut")).to_be_focused()
        keys.press("Enter")
        keys.press("Control+i")
        expect(page.get_by_role("dialog")).to_contain_text("Rule on line 4")
        keys.press("Escape")

        for _ in range(2):  # past the divider
            keys.press("Tab")
        keys.press("ArrowRight")
        button(page.get_by_role("tabpanel"), "Try an example").press("Enter")
        expect(page.locator(".decision")).to_contain_text("no decision")
        assert 5 <= float(page.get_by_label("weight").input_value()) <= 9
        save(page)
    assert file.read_text().endswith("\n  IF weight > 9 THEN gate = shut")


def test_unsaved_text_outlasts_a_reload_a_second_tab_and_a_restart(page, folder):
    file, text = folder / "policy.rules", page.locator(".cm-content")
    with editing(page, folder, "policy.rules") as address:
        other = page.context.new_page()
        other.goto(address)
        retype(other, "young:", "21", "19")
        retype(page, "young:", "21", "25")
        other.reload()
        expect(other.locator(".cm-content")).to_contain_text("age < 19")
        other.close()
        page.reload()
        expect(text).to_contain_text("age < 25")
    retype(page, "young:", "25", "26")
    page.keyboard.press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    fresh = page.context.new_page()
    with editing(fresh, folder, "policy.rules", port=urlsplit(address).port):
        expect(page.get_by_role("alert")).to_contain_text("no valid token")
        expect(fresh.get_by_role("alert")).to_contain_text("Your unsaved edits are back")
        save(fresh)
    assert "age < 26" in file.read_text()


def test_a_change_on_disk_is_never_overwritten(page, folder):
    file, text, alert = folder / "policy.rules", page.locator(".cm-content"), page.get_by_role("alert")

    def change_on_disk(old, new):
        (folder / "next").write_text(changed := file.read_text().replace(old, new))
        (folder / "next").replace(file)
        return changed

    with editing(page, folder, "policy.rules"):
        expect(text).to_contain_text("9000")
        change_on_disk("9000", "9100")
        expect(text).to_contain_text("9100")

        retype(page, "young:", "21", "25")
        theirs = change_on_disk("9100", "9200")
        page.keyboard.press("Control+s")
        expect(alert).to_contain_text("Choose before you save")
        assert file.read_text() == theirs
        button(page, "Combine both").click()
        expect(text).to_contain_text("9200")
        save(page)
        assert file.read_text() == theirs.replace("21", "25")

        retype(page, "young:", "25", "30")
        change_on_disk("25", "40")
        button(page, "Drop my edits").click()
        expect(text).to_contain_text("age < 40")
        button(page, "Undo").click()
        expect(text).to_contain_text("age < 30")

        file.unlink()
        expect(alert).to_contain_text("no longer on disk")
        save(page)
        assert "age < 30" in file.read_text()


def test_markup_in_a_file_or_a_table_stays_text(page, tmp_path):
    word = "<img src=x>"
    rules = f'DECIDE y: {{"{word}", b}}\n  IF "{word}" = "{word}" THEN y = "{word}"\n  DEFAULT y = b\n'
    (tmp_path / "own.rules").write_text(rules)
    (tmp_path / "own.csv").write_text(f"{word},y\n{word},{word}\nother,b\n")
    with editing(page, tmp_path, "own.rules", "--data", "own.csv"):
        for name in ("Changes", "Rules", "Rows", "Case", "Diagram"):
            expect(tab(page, name)).to_contain_text(word)
        expect(page.locator("main img")).to_have_count(0)
