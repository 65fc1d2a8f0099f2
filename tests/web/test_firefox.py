"""The page's main paths in Firefox, through geckodriver. test_page.py has all of them."""

import shutil
from urllib.parse import quote

import pytest

from web.library import PATIENCE_MS, TOKEN

webdriver = pytest.importorskip("selenium.webdriver", reason="needs the 'ci' extra")
WebDriverWait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait

# Selenium cannot hold a request back, so the tests put this between the page and the network.
LINK = """
  const realFetch = fetch;
  window.link = {isDown: false, held: null};
  window.fetch = async (...request) => {
    if (link.isDown) throw new TypeError("the link is down");
    if (link.held) await new Promise((release) => link.held.push(release));
    return realFetch(...request);
  };
  window.errors = [];
  addEventListener("error", ({message}) => errors.push(message));
"""


class Window:
    def __init__(self, driver, is_phone):
        self.driver, self.is_phone, self.run = driver, is_phone, driver.execute_script

    def wait(self, condition, *arguments):
        patient = WebDriverWait(self.driver, PATIENCE_MS / 1000, 0.02)
        return patient.until(lambda _: self.run(f"return {condition}", *arguments), condition)

    def find(self, selector):
        return self.wait("document.querySelector(arguments[0])", selector)

    def press(self, label):
        """Not under the top bar or the sheet, where the driver's own scrolling would put it."""
        named = "(b.ariaLabel ?? b.textContent) === arguments[0]"
        found = self.wait(f"[...document.querySelectorAll('button, a')].find(b => {named})", label)
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        found.click()

    def panel(self, name):
        if self.is_phone:
            self.press(name)

    def reads(self, selector, text):
        self.wait(
            "document.querySelector(arguments[0])?.textContent.includes(arguments[1])",
            selector,
            text,
        )

    def shows(self, title, first):
        self.reads("[aria-busy=false] #title", title)
        self.reads(".card .name", first)


@pytest.fixture(scope="module")
def firefox():
    program, gecko = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (program and gecko):
        pytest.skip("needs firefox-esr and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    for background in ("captive-portal-service", "connectivity-service"):
        options.set_preference(f"network.{background}.enabled", False)
    options.set_preference("network.dns.disabled", True)  # so that it can only reach loopback
    # Given both programs, Selenium looks for no download.
    with webdriver.Firefox(options, webdriver.FirefoxService(gecko)) as driver:
        yield driver


@pytest.fixture
def visit(firefox, url, screen):
    def open_page(fragment):
        firefox.set_window_size(*((450, 820) if screen == "phone" else (1280, 880)))
        firefox.get("about:blank")
        firefox.get(f"{url}#{fragment}&token={quote(TOKEN)}")
        firefox.execute_script(LINK)
        return Window(firefox, screen == "phone")

    yield open_page
    assert firefox.execute_script("return window.errors ?? []") == []


def test_links_dialogs_and_an_upload(visit, library):
    window = visit("color=red")
    window.shows("Pictures with red", "red.png")
    window.press("Show more")
    window.wait("document.querySelectorAll('.card').length === 120")
    place = window.run("scrollTo(0, 3000); return scrollY")
    assert place == 3000
    window.driver.refresh()
    window.wait("document.querySelectorAll('.card').length === 120 && scrollY === 3000")

    window.find("#file").send_keys(str(library / "flags/red-blue.png"))
    window.shows("Like red-blue.png", "red")
    window.press("Why red.png?")
    window.find("dialog[open] .flow path")
    window.driver.back()
    window.find("dialog:not([open])")
    window.driver.back()
    window.reads("#title", "Pictures with red")
    window.wait("scrollY === 3000")


def test_an_outage_and_a_slow_link(visit):
    window = visit("color=red")
    window.shows("Pictures with red", "red.png")
    window.run("link.isDown = true")
    window.press("Show more")
    window.reads(".end .problem", "The server cannot be reached.")
    window.run("link.isDown = false")
    window.run("arguments[0].click()", window.find(".end .problem button"))
    window.wait("document.querySelectorAll('.card').length === 120")

    window.panel("Colors")
    window.run("link.held = []")
    window.press("blue")
    window.press("red")
    window.reads("[aria-busy=true] #title", "Pictures with red")
    window.run("link.held.reverse().forEach(release => release()); link.held = null")
    window.shows("Pictures with blue", "blue.png")


def test_a_sketch_and_a_review(visit):
    window = visit("view=sketch&where=" + quote('{"kind":["flag","cat"]}'))
    window.press("Paint sand")
    canvas = window.find("#canvas")
    across, down = (int(canvas.size[side] * 0.4) for side in ("width", "height"))
    stroke = webdriver.ActionChains(window.driver, 10)
    stroke.move_to_element_with_offset(canvas, -across, -down).click_and_hold()
    stroke.move_by_offset(2 * across, 0).release().perform()
    window.shows("Like your sketch", "dune.png")

    window.press("Duplicates")
    window.press("Find")
    window.reads(".group h3", "2 copies of cat.png")
    window.press("Look closely at small.jpg")
    window.wait("document.querySelectorAll('dialog[open] [shows=picture]').length === 2")
