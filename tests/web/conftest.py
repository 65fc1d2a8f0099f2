"""One server and one Chromium for all tests of the page, on a desktop's and a phone's screen."""

import shutil

import pytest

from proxhist_index import Collection, ColorQuery, Stored
from web.library import MARKUP, PATIENCE_MS, TOKEN, make_library, serving

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {
        "viewport": {"width": 360, "height": 740},
        "has_touch": True,
        "is_mobile": True,
        "color_scheme": "dark",
    },
}


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library").resolve()
    make_library(folder)
    return folder


@pytest.fixture(scope="session")
def url(library):
    with Collection.open(library / "db", read_only=True) as collection:
        for query in (Stored(MARKUP), ColorQuery("red")):  # compile before a page waits for it
            collection.search(query)
            collection.explain(query, MARKUP)
        with serving(collection) as address:
            yield address


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the 'ci' extra")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on PATH")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        arguments = ["--disable-gpu", "--disable-background-networking"]
        yield driver.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@pytest.fixture
def visit(browser, url, screen):
    """Open a tab. Afterward: no script error, no breach of the policy, no request elsewhere."""
    from web.tab import Tab

    errors, requests = [], []
    context = browser.new_context(**SCREENS[screen])
    context.set_default_timeout(PATIENCE_MS)
    context.on("console", lambda note: note.type == "error" and errors.append(note.text))
    context.on("weberror", lambda error: errors.append(error.error.stack))
    context.on("request", lambda request: requests.append(request.url))

    def open_tab(fragment="", *, token=TOKEN, server=url):
        page = context.new_page()
        parts = [fragment, token and f"token={token.replace('%', '%25')}"]
        page.goto(f"{server}#{'&'.join(filter(None, parts))}")
        return Tab(page, screen == "phone")

    yield open_tab
    context.close()
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []
    assert [r for r in requests if not r.startswith(("http://127.0.0.1:", "blob:", "data:"))] == []
