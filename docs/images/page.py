"""Make page.png and demo.png from the demo's pictures. Needs playwright, and chromium on PATH."""

import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from proxhist_adapters.demo import run_demo

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "benchmarks"))
from serving import server  # noqa: E402

SEARCH = "color=rust:45&color=tan:35&color=maroon:20"

with tempfile.TemporaryDirectory() as scratch:
    demo, shot = run_demo(Path(scratch)), Path(scratch) / "page.png"
    with server(str(demo.db)) as (port, _), sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 780})
        page.goto(f"http://127.0.0.1:{port}/#{SEARCH}", wait_until="networkidle")
        page.locator(".card img").nth(15).wait_for()
        page.wait_for_timeout(1000)
        page.screenshot(path=shot)
    for source, name in ((shot, "page.png"), (demo.sheet, "demo.png")):
        coarse = Image.open(source).convert("RGB").point(lambda level: 5 * round(level / 5))
        coarse.save(HERE / name, optimize=True)  # fewer levels make a smaller file
