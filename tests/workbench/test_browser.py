"""Whole jobs, and the ways to lose work, in Chromium."""

import re
import shutil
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


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One workbench of examples serves most tests, since its processes are slow to start."""
    home = tmp_path_factory.mktemp("served")
    with serving(home) as address:
        yield address, home / "rulewright-examples"


@pytest.fixture
def copies(served, folder):
    """The folder of the examples, made afresh. A file that a test puts there stands in for the example."""
    shutil.rmtree(served[1], ignore_errors=True)
    return shutil.copytree(folder, served[1])


@pytest.fixture
def example(served, copies):
    """Gives the address of an example."""
    return lambda name: served[0].replace("#", f"?example={name}#")


def opened_tab(page, address):
    other = page.context.new_page()
    other.goto(address)
    expect(other.locator(".cm-content")).to_be_visible()
    return other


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


def test_an_edit_is_measured_proved_traced_to_a_row_and_saved(page, example, copies):
    file, table = copies / "policy.rules", kb.read_table(copies / "loans.csv")
    wanted = file.read_text().replace("late_payments >= 4 THEN", "late_payments >= 3 THEN")
    after, flipped = kb.evaluate(kb.parse(wanted), table), kb.diff(file, kb.parse(wanted), table)
    page.goto(example("policy"))
    expect(tile(page, "Rows that flip")).to_have_text("0")
    retype(page, "often_late: IF", "4", "")
    expect(page.locator(".verdict")).to_contain_text("last good figures. Line 12")
    expect(tile(page, "Correct")).to_have_text(percent(kb.evaluate(file, table).accuracy))
    page.keyboard.type("3")
    expect(tile(page, "Correct")).to_have_text(percent(after.accuracy))
    expect(tile(page, "Rows that flip")).to_have_text(str(flipped.effects["loan"].flipped))
    expect(page.locator(".rule-figures span").first).to_have_text(f"{after.rules[0].decides:.0f}")
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile(r"when (3 <= )?late_payments (< 4|= 3)"))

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


def test_from_a_table_to_a_saved_tree(page, example, copies):
    page.goto(example("learned"))
    expect(page.get_by_role("row", name="application")).to_contain_text("an identifier")
    page.get_by_label("Method").select_option("c45")
    expect(page.get_by_label("Method").locator(":checked")).to_have_text(re.compile("^c45: "))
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
    saved = kb.load(copies / "learned.rules")
    assert "late_payments <= 1" in saved.text
    assert saved.to_frame().rows.sum() == pytest.approx(750, abs=0.2)
    assert saved.to_frame().rows.iloc[-1] > 120  # it now has those with two late payments too


def test_an_example_takes_a_suggestion_and_another_a_cutoff(page, served, copies):
    page.goto(served[0])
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
    expect(page.locator("#figures")).to_contain_text("at the cut-off in action")
    expect(page.locator("#status")).to_have_text("Unsaved edits")
    save(page)
    assert (kb.load(copies / "scorecard.rules").predict(copies / "loans.csv") == "refuse").sum() == shown


def test_the_keyboard_completes_fixes_and_opens_a_finding(page, example, copies):
    file, keys = copies / "parcels.rules", page.keyboard
    file.write_text(
        "INPUT weight: NUMBER FROM 0\nDECIDE gate: {open, shut}\n  IF weight < 5 THEN gate = open"
    )
    page.goto(example("parcels"))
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


def test_unsaved_text_outlasts_a_restart(page, folder):
    arguments = "policy.rules", "--data", "loans.csv"
    with serving(folder, *arguments) as address:
        page.goto(address)
        expect(tile(page, "Rows that flip")).to_have_text("0")
    port = urlsplit(address).port
    retype(page, "young:", "21", "26")
    page.keyboard.press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(page.get_by_role("alert")).to_contain_text(f"--port {port}")
    with serving(folder, "policy.rules", port=port) as address:
        fresh = opened_tab(page, address)
        expect(page.get_by_role("alert")).to_contain_text("no valid token")
        expect(fresh.get_by_role("alert")).to_contain_text("Your unsaved edits are back")
        save(fresh)
        assert fresh.evaluate("localStorage.length") == 0  # or the old tab's draft would come back
    assert "age < 26" in (folder / "policy.rules").read_text()


def test_the_unsaved_text_of_each_tab_outlasts_a_reload_and_its_closing(page, example):
    address = example("policy")
    first, second = opened_tab(page, address), opened_tab(page, address)
    for each, age in ((first, "19"), (second, "25")):
        retype(each, "young:", "21", age)
    first.reload()
    expect(first.locator(".cm-content")).to_contain_text("age < 19")
    for each in (first, second):
        each.close()
    page.goto(address)
    for age in ("19", "25"):  # the latest first
        expect(page.locator(".cm-content")).to_contain_text(f"age < {age}")
        button(page, "Drop them").click()
        page.reload()
    expect(page.locator("#status")).to_have_text("Saved")


def test_dropping_edits_in_one_tab_leaves_those_of_another(page, example):
    first = opened_tab(page, example("policy"))
    retype(first, "young:", "21", "19")
    page.goto(example("policy"))
    button(page, "Drop them").click()
    expect(page.locator("#status")).to_have_text("Saved")
    first.close()
    page.reload()
    expect(page.locator(".cm-content")).to_contain_text("age < 19")


def test_a_change_on_disk_is_never_overwritten(page, example, copies):
    file, text, alert = copies / "policy.rules", page.locator(".cm-content"), page.get_by_role("alert")

    def change_on_disk(old, new):
        (copies / "next").write_text(changed := file.read_text().replace(old, new))
        (copies / "next").replace(file)
        return changed

    page.goto(example("policy"))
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


def test_a_grouped_change_does_not_claim_that_all_its_inputs_change(page, example, copies):
    inputs = "".join(f"INPUT {name}: {{no, yes}}\n" for name in "abcdef")
    rules = "".join(f"  IF {name} = yes THEN y = {'low' if name in 'ace' else 'mid'}\n" for name in "bcdef")
    (copies / "parcels.rules").write_text(
        f"{inputs}DECIDE y: {{low, mid, top}} BY ORDER\n  IF a = yes AND b = yes THEN y = top\n"
        f"{rules}  DEFAULT y = top\n"
    )
    page.goto(example("parcels"))
    retype(page, "IF a = yes AND", "AND b = yes ", " ")
    expect(page.get_by_role("tabpanel")).to_contain_text(
        re.compile("Now always top where some got (low|mid)")
    )


def test_markup_in_a_file_or_a_table_stays_text(page, example, copies):
    word = "<img src=x>"
    rules = f'DECIDE y: {{"{word}", b}}\n  IF "{word}" = "{word}" THEN y = "{word}"\n  DEFAULT y = b\n'
    (copies / "scorecard.rules").write_text(rules)
    (copies / "loans.csv").write_text(f"{word},y\n{word},{word}\nother,b\n")
    page.goto(example("scorecard"))
    for name in ("Changes", "Rules", "Rows", "Case", "Diagram"):
        expect(tab(page, name)).to_contain_text(word)
    expect(page.locator("main img")).to_have_count(0)
