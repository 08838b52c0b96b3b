import json
import random
import shutil

import pandas as pd
import pytest

import kb
from kb.engine.reply import reply
from kb.report.page import report
from tests.report.test_case_form import EXAMPLES
from tests.report.test_change import NEW, OLD, ROWS
from tests.report.test_page import RULES, SCRIPT, TABLE

pytestmark = pytest.mark.external

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
A4_WIDTH = 695  # CSS pixels between the margins


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "this test needs Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must load nothing else and log nothing."""
    tab, events, path = browser.new_page(), [], tmp_path / "page.html"
    tab.set_default_timeout(10_000)
    tab.on("request", lambda request: events.append(request.url))
    tab.on("console", lambda message: events.append(message.text))
    tab.on("pageerror", lambda error: events.append(error))

    def opened(page):
        page.save(path)
        tab.goto(path.as_uri())
        return tab

    yield opened
    tab.close()
    assert events == [path.as_uri()]


@pytest.fixture(scope="module")
def long_page():
    """Rule n covers n synthetic rows. Eight more can never fire."""
    rules = [f"r{n}: IF x = {n} THEN y = {'ab'[n % 2]}" for n in range(1, 41)]
    dead = [f"dead{n}: IF x = {n} THEN y = a" for n in range(1, 9)]
    table = pd.DataFrame({"x": [n for n in range(1, 41) for _ in range(n)], "y": "a"})
    return report(kb.parse("\n".join(["INPUT x: NUMBER", *rules, *dead, "DEFAULT y = a"])), table)


def titles(tab):
    return tab.locator(".rule:visible > th").all_inner_texts()


def overflows(tab):
    """Whether the page or a table of rules is wider than its frame."""
    frames = "[document.documentElement, ...document.querySelectorAll('.scroll[role=region]')]"
    return tab.evaluate(f"{frames}.some((each) => each.scrollWidth > each.clientWidth + 1)")


def test_text_stays_text_on_a_page_and_in_a_notebook(show):
    page = report(kb.parse(RULES, name="load.rules"), TABLE, rows=True)
    tab = show(page)
    assert tab.title() == "load.rules: report"
    wrong = tab.locator("table.rows").first
    assert not wrong.is_visible()
    tab.get_by_title("Show these rows").first.press("Enter")
    assert SCRIPT in wrong.inner_text()
    tab.get_by_role("link", name="heavy", exact=True).click()
    assert "heavy: IF" in tab.locator(":focus").inner_text()
    assert tab.locator(".source").text_content().strip() == RULES.strip()

    tab.set_content(page._repr_html_())
    frame = tab.frame_locator("iframe")
    frame.get_by_role("link", name="The file", exact=True).click()
    assert frame.locator("h1").inner_text() == "load.rules"


def test_rules_sort_and_filter_under_a_fixed_heading(show, long_page):
    tab = show(long_page)
    by_rows = tab.get_by_role("button", name="Rows")
    by_rows.press("Enter")
    assert titles(tab)[:3] == ["r40", "r39", "r38"]
    by_rows.press("Enter")
    assert titles(tab)[:2] == ["DEFAULT", "r1"]
    frame = tab.get_by_role("region", name="The rules of y")
    frame.evaluate("(frame) => frame.scrollBy(0, 600)")
    assert by_rows.bounding_box()["y"] == pytest.approx(frame.bounding_box()["y"], abs=15)
    tab.get_by_role("searchbox").fill("R3 b")
    assert titles(tab) == ["r3", "r31", "r33", "r35", "r37", "r39"]
    assert tab.get_by_role("status").inner_text() == "6 of 49 match"


def test_findings_and_rules_lead_to_each_other_though_hidden(show, long_page):
    tab = show(long_page)
    tab.locator(".rule", has_text="dead8").get_by_role("link", name="finding").press("Enter")
    assert "dead8" in tab.locator("li:focus").inner_text()
    tab.get_by_role("searchbox").fill("r1")
    tab.get_by_role("link", name="Rule dead8").first.press("Enter")
    rule = tab.locator("tbody:focus")
    assert "dead8" in rule.inner_text()
    assert 0 < rule.bounding_box()["y"] < tab.viewport_size["height"]


def test_a_diagram_keeps_its_place_when_zoomed(show, long_page):
    tab = show(long_page)
    view = tab.locator(".diagrams").first
    for title in ("Overlaps", "As a tree: whole"):
        view.get_by_role("button", name=title).click()
    canvas = view.locator(".canvas:visible")

    def place():
        """The picture's width, the point of it that is in the middle of the frame, and the page's height."""
        frame, picture = canvas.bounding_box(), canvas.locator("svg").bounding_box()
        sides = (("x", "width"), ("y", "height"))
        middle = [(frame[start] + frame[size] / 2 - picture[start]) / picture[size] for start, size in sides]
        return picture["width"], middle, tab.evaluate("document.body.scrollHeight")

    fitted = place()
    for _ in range(2):
        view.get_by_label("Zoom in").click()
    canvas.evaluate("(canvas) => canvas.scrollBy(90, 90)")
    width, middle, height = place()
    canvas.press("+")
    assert place() == (pytest.approx(1.5 * width, rel=0.01), pytest.approx(middle, abs=0.01), height)
    assert height == fitted[2] and middle != pytest.approx(fitted[1], abs=0.01)
    view.get_by_role("button", name="Fit").click()
    assert place()[0] == pytest.approx(fitted[0])


@pytest.mark.parametrize("kind", ["report", "change"])
def test_a_page_fits_a_phone_and_prints_whole(show, long_page, kind):
    tab = show(long_page if kind == "report" else kb.diff(kb.parse(OLD), kb.parse(NEW), ROWS).report())
    tab.set_viewport_size({"width": 360, "height": 700})
    assert not overflows(tab)
    if kind == "report":
        tab.get_by_role("searchbox").fill("r1")
    tab.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    tab.emulate_media(media="print")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert not overflows(tab)
    parts = ".rule > *, .items > li, figure, .source, .flips td"
    assert tab.locator(parts).count() == tab.locator(f":is({parts}):visible").count() > 0
    assert tab.evaluate("[...document.querySelectorAll('main *')].every((each) => !each.scrollTop)")


TYPED = {
    "motor": {
        "born": ["2008-06-01", "1938-02-28", "1990-01-01", ""],
        "quoted": ["2028-06-30T03:00+02:00", "2028-06-20 14:00"],
        "value": ["8000", "120000.55", " 4.5e4 ", "100"],
        "claims": ["0", "2", "4", "1.5"],
        "postcode": ["e1 6an", "TR1 2AB", SCRIPT],
        "email": ["a@YOPMAIL.com", "a@example.com"],
        "use": ["social", "business", "courier", "(blank)"],
    },
    "loans": {
        "age": ["17", "24", "25", ""],
        "income": ["", "0", "2000", "5000"],
        "missed_payments": ["0", "1", "3"],
        "employment": ["permanent", "none", "temporary"],
        "housing": ["own", "with family"],
    },
}
READ_THE_PAGE = """() => ({
  record: Object.fromEntries(all(".field label").map((each) => [each.textContent, each.control.value])),
  outputs: Object.fromEntries(all(".answer dt").map((name) =>
    [name.textContent, all("span", name.nextElementSibling).map((each) => each.textContent)])),
  notes: all(".outputs p").map((each) => each.textContent),
  rules: all(".deciding a").map(({ hash, textContent }) => [
    document.querySelector(hash).closest("section").querySelector("h2").lastChild.data.trim(),
    document.querySelector(`${hash} th`).textContent,
    textContent,
  ]),
})"""


def in_words(name, value, base):
    if value is None:
        return ["no decision" if name in base.file.decisions else "blank"]
    return (value or ["none"]) if isinstance(value, list) else [json.dumps(value).strip('"')]


@pytest.mark.parametrize(
    ("example", "more"),
    [("motor", "loading age novice lead on_street base"), ("loans", "risk.points burden")],
)
def test_a_typed_case_is_answered_as_in_python(show, example, more):
    base, chance, seen = kb.load(EXAMPLES / f"{example}.rules"), random.Random(1), set()
    tab = show(report(base, work_limit=1))
    engine = base.only([*base.file.outputs, *more.split()]).engine
    for name in list(TYPED[example]) * 4:
        control, value = tab.get_by_label(name, exact=True), chance.choice(TYPED[example][name])
        (control.select_option if base.file.domains[name].values else control.fill)(value)
        page = tab.evaluate(READ_THE_PAGE)
        record = {name: None if text == "(blank)" else text for name, text in page["record"].items()}
        expected = reply(engine.file, *engine.run(record), "")
        assert page["outputs"] == {k: in_words(k, each, base) for k, each in expected["outputs"].items()}
        assert page["notes"] == expected["notes"]
        fired = [[name, title, title] for name, titles in expected["rules"].items() for title in titles]
        if expected["outputs"].get("risk"):
            fired.append(["risk", *[base.file.decisions["risk"].always[0].title] * 2])
        assert sorted(page["rules"]) == sorted(fired)
        seen.add(expected["outputs"][base.target])
    assert len(seen) >= 3


def test_a_case_is_tried_by_keyboard_and_its_text_stays_text(show):
    tab = show(report(kb.parse(RULES)))
    answer, load = tab.locator(".answer"), tab.get_by_label("load", exact=True)
    first = answer.inner_text()
    load.fill("1,5")
    load.press("Enter")
    assert answer.inner_text().endswith("not '1,5'; write decimals with a point, and no separators")
    assert load.get_attribute("aria-invalid") == "true" and not answer.locator("dd, li").count()
    load.fill("50")
    for key in ("Tab", "ArrowDown", "Tab", "Enter"):
        tab.keyboard.press(key)
    assert answer.locator("dd").inner_text() == SCRIPT
    assert "heavy" in tab.locator("tbody:focus").inner_text()
    tab.get_by_role("button", name="Start again").press("Enter")
    answer.get_by_role("link", name="heavy").wait_for(state="detached")
    assert answer.inner_text() == first
