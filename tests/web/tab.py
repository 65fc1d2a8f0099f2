"""What a user does in a tab and sees there, the same on a desktop and on a phone."""

from contextlib import contextmanager

import pytest

expect = pytest.importorskip("playwright.sync_api", reason="needs the 'ci' extra").expect


class Tab:
    def __init__(self, page, is_phone):
        self.page, self.is_phone = page, is_phone
        self.cards, self.title = page.locator(".card"), page.locator("#title")
        self.dialog = page.locator("dialog[open]")

    def __call__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()

    def choose(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def panel(self, name):
        """A phone shows one panel at a time."""
        tab = self(".panel-tabs").get_by_text(name, exact=True)
        if self.is_phone and tab.get_attribute("aria-expanded") == "false":
            tab.click()
        return self(f"section[aria-label={name}]")

    def unfold(self, name):
        summary = self("summary").filter(has_text=name)
        if summary.locator("..").get_attribute("open") is None:
            summary.click()

    def drag(self, selector, *points):
        """Through points given as shares of the element: by finger on a phone, else by mouse."""
        self(selector).scroll_into_view_if_needed()
        box = self(selector).bounding_box()
        places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]
        if self.is_phone:
            finger = self.page.context.new_cdp_session(self.page)
            for n, (x, y) in enumerate(places):
                touch = {"type": "touchMove" if n else "touchStart"}
                finger.send("Input.dispatchTouchEvent", touch | {"touchPoints": [{"x": x, "y": y}]})
            finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            return
        self.page.mouse.move(*places[0])
        self.page.mouse.down()
        for place in places[1:]:
            self.page.mouse.move(*place)
        self.page.mouse.up()

    def shows(self, title=None, *, first=None, count=None):
        if title:
            expect(self.title).to_have_text(title)
        expect(self("main")).to_have_attribute("aria-busy", "false")
        if first:
            expect(self(".card .name").first).to_have_text(first)
        if count is not None:
            expect(self.cards).to_have_count(count)

    def names(self):
        return self(".card .name").all_text_contents()

    def scrolled(self):
        return self.page.evaluate("Math.round(scrollY)")

    def is_in_view(self, locator):
        """On the screen, and under no other part of the page."""
        return locator.evaluate(
            """element => {
              const {x, y, width, height} = element.getBoundingClientRect();
              return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
            }"""
        )

    @contextmanager
    def outage(self, route="**"):
        self.page.route(f"**/api/{route}", lambda request: request.abort())
        yield
        self.page.unroute(f"**/api/{route}")

    @contextmanager
    def slow_link(self, route):
        """Hold the requests that the block makes, at least one, and let them go at its end."""
        held = []
        self.page.route(f"**/api/{route}", lambda request: held.append(request))
        with self.page.expect_request(f"**/api/{route}"):
            yield
        self.page.unroute(f"**/api/{route}")  # which lets the held ones go on
