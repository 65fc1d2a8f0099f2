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

with tempfile.TemporaryDirectory() as scratch:
    demo, shot = run_demo(Path(scratch)), Path(scratch) / "page.png"
    with server(str(demo.db)) as (port, _), sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 716})
        page.goto(f"http://127.0.0.1:{port}/", wait_until="networkidle")
        page.get_by_role("radio", name="Colors").check()
        for color in ("rust", "tan", "maroon"):
            page.get_by_role("button", name=color, exact=True).click()
        page.mouse.move(0, 0)
        page.wait_for_selector("[aria-busy=false] .card:nth-child(12) .number")
        page.wait_for_selector(".card:nth-child(12) img[src]")
        page.wait_for_timeout(1000)
        page.screenshot(path=shot)
    for source, name in ((shot, "page.png"), (demo.sheet, "demo.png")):
        coarse = Image.open(source).convert("RGB").point(lambda level: 5 * round(level / 5))
        coarse.save(HERE / name, optimize=True)  # fewer levels make a smaller file
