"""The page, in real Chromium, against a real `proxhist serve` on loopback."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api", reason="needs the 'ci' extra")
expect = playwright.expect
expect.set_options(timeout=60_000)  # a first search compiles

TOKEN = "open-sesame"
HAND_OVER = """([kind, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "mine.png"));
  const event = kind === "drop"
    ? new DragEvent(kind, {dataTransfer: data, bubbles: true})
    : new ClipboardEvent(kind, {clipboardData: data, bubbles: true});
  document.body.dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def url(browser, gallery):
    command = [sys.executable, "-m", "proxhist_adapters", "serve", "--db", gallery.db]
    command += ["--port", "0", "--token", TOKEN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture
def visit(browser, url):
    """Open the page. Afterward: no console error but those foreseen, and no request elsewhere."""
    errors, requests, foreseen = [], [], []

    def open_page(path=f"#token={TOKEN}", refusals=(), **options):
        foreseen.extend(refusals)
        page = browser.new_page(**options)
        page.set_default_timeout(60_000)
        page.on("console", lambda note: note.type == "error" and errors.append(note.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url + path)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert [error for error in errors if not any(str(code) in error for code in foreseen)] == []
    assert [asked for asked in requests if not asked.startswith((url, "blob:", "data:"))] == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_first(page, name):
    expect(page.locator(".card .name").first).to_have_text(name)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def add_filter(page, text):
    page.get_by_label("Filter on metadata").fill(text)
    page.keyboard.press("Enter")


def test_upload_explain_page_and_search_from_a_hit(visit, gallery):
    page = visit()
    expect(page.locator("#count")).to_have_text(f"{gallery.count} pictures")
    expect(page.locator("#overview button").first).to_be_visible()
    page.set_input_files("#file", gallery["red-blue"])
    expect_first(page, "red-blue.png")
    expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 144)
    button(page, "Show more").click()
    expect(page.locator(".card")).to_have_count(gallery.count)
    expect(button(page, "Show more")).to_be_hidden()

    button(page, "Why red.png?").click()
    expect(page.locator("#why .flow path")).to_contain_text("red matches red: 50%")
    expect(page.locator("#why .penalty")).to_have_count(3)
    page.keyboard.press("Escape")

    button(page, "Search from photo3.png").click()
    expect(page.locator("#title")).to_have_text("Like photo3.png")
    page.locator(".card .add").nth(2).click()
    expect(page.locator("#title")).to_have_text("Like these 2 pictures")
    page.go_back()
    page.go_back()
    page.reload()
    expect_first(page, "red-blue.png")


@pytest.mark.parametrize("kind", ["drop", "paste"])
def test_drop_or_paste_then_drag_a_box(visit, gallery, kind):
    page = visit()
    expect(page.locator("#title")).to_have_text("The collection")
    page.evaluate(HAND_OVER, [kind, list(Path(gallery["red-blue"]).read_bytes())])
    expect_first(page, "red-blue.png")
    frame = page.locator(".frame")
    frame.drag_to(frame, source_position={"x": 100, "y": 20}, target_position={"x": 140, "y": 70})
    expect_first(page, "blue.png")
    button(page, "Use all of it").click()
    expect_first(page, "red-blue.png")


def test_colors_shares_exclusion_and_arrangement(visit):
    page = visit()
    page.get_by_role("radio", name="Colors").check()
    button(page, "red").click()
    button(page, "blue").click()
    page.get_by_role("radio", name="Consists of").check()
    expect_first(page, "red-blue.png")
    page.get_by_role("slider").drag_to(page.locator("#shares"), target_position={"x": 1, "y": 20})
    expect(page.locator("#chosen .number")).to_have_text(["2%", "98%"])
    expect_first(page, "blue.png")
    button(page, "Exclude blue").click()
    expect_first(page, "red.png")

    button(page, "Remove blue").click()
    page.get_by_role("radio", name="Contains").check()
    button(page, "white").click()
    for relation, name in (("next to", "touching.png"), ("apart from", "parted.png")):
        page.get_by_label("Where it lies").select_option(label=relation)
        expect_first(page, name)


def test_by_keyboard_alone(visit):
    page = visit()
    expect(page.locator("#title")).to_have_text("The collection")

    def reach(control, key="Tab"):
        for _ in range(80):
            if control.evaluate("control => control === document.activeElement"):
                return
            page.keyboard.press(key)
        pytest.fail("Tab does not reach it")

    reach(page.get_by_role("radio", name="Picture"))
    page.keyboard.press("ArrowRight")
    reach(page.locator("#color-text"))
    for count, name in enumerate(("red", "#143cd2"), 1):
        page.keyboard.type(f"{name}\n")
        expect(page.locator("#chosen li")).to_have_count(count)
    reach(page.get_by_role("slider"))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "60")
    expect_first(page, "red-blue.png")
    reach(button(page, "Search from red-blue.png"))
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text("Like red-blue.png")
    reach(button(page, "Use a part"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_have_text("Like a part of red-blue.png")
    reach(page.locator(".box"), "Shift+Tab")
    for key in ["Shift+ArrowLeft"] * 4 + ["ArrowLeft"] * 4:
        page.keyboard.press(key)
    expect_first(page, "red.png")


def test_names_and_metadata_stay_text(visit, gallery):
    page = visit()
    add_filter(page, json.dumps({"note": gallery.markup}))
    expect_first(page, gallery.markup)
    expect(page.locator(".card img")).to_have_attribute("title", re.compile("No local file"))
    button(page, f"Info on {gallery.markup}").click()
    button(page, f"note: {gallery.markup}").click()
    expect(page.locator("#filters li")).to_have_count(2)
    expect_first(page, gallery.markup)
    assert page.locator("img[src=x]").count() == 0
    assert page.title() == "proxhist"


def test_a_file_name_that_is_not_utf8(visit):
    page = visit()
    add_filter(page, "price=43")
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 128)
    page.locator(".card .open").click()
    expect(page.locator(".card .number")).to_have_text("0.000")


def test_empty_loading_and_error_states(visit):
    page = visit(refusals=[400, "ERR_FAILED"])
    add_filter(page, "shop=none")
    expect(page.locator(".notice")).to_contain_text("No picture matches")
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"words"})
    expect(page.locator(".notice")).to_contain_text("a.png: ")
    held = []
    page.route("**/api/items", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/items"):
        button(page, "Remove the filter shop=none").click()
    expect(page.locator("main")).to_have_attribute("aria-busy", "true")
    held[0].abort()
    expect(page.locator(".notice")).to_contain_text("cannot be reached")
    button(page, "Try again").click()
    expect(page.locator(".card")).to_have_count(30)


def test_on_a_phone_with_a_token_to_type(visit):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    page = visit("", refusals=[401], color_scheme="dark", **phone)
    for token, hint in (("wrong", "Whoever started"), (TOKEN, "not accepted")):
        expect(page.locator("dialog.token")).to_contain_text(hint)
        page.get_by_label("Token", exact=True).fill(token)
        button(page, "Open").tap()
    page.get_by_role("radio", name="Duplicates").tap()
    button(page, "Find").tap()
    expect(page.locator(".group .card")).to_have_count(2)
    button(page, "Search from photo3.png").tap()
    button(page, "Why mirrored.png?").tap()
    expect(page.locator("#why .flow")).to_be_visible()
    for part in ("html", "#why"):
        assert page.locator(part).evaluate("part => part.scrollWidth <= part.clientWidth")


def test_the_api_page_tries_a_route(visit):
    page = visit(f"docs#token={TOKEN}")
    page.get_by_text("POST /api/search", exact=True).click()
    expect(page.locator("details[open]")).to_contain_text("max_distance")
    button(page, "Send").click()
    expect(page.locator("details[open] output")).to_contain_text('"distance"')
