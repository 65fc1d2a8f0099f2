"""The search page in Chromium, on a small and a large collection.

python benchmarks/page.py SMALL_DB LARGE_DB    (needs playwright, and chromium on PATH)

Each time runs from the navigation or the click to the frame after the last answer, thumbnails
aside: those depend on the files, and not on the number of rows. The first round also loads the
kernels and whatever the store counts once, so it is shown apart.
"""

import argparse
import shutil
import statistics
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from common import print_table, warm
from serving import server

COLORS = ("red", "blue", "green", "orange", "purple", "teal")  # one for each round
SETTLED = """async (start) => {
  const frame = () => new Promise(requestAnimationFrame);
  while (!document.querySelector(".card") || !document.querySelector("aside .options button")
    || document.querySelector("[aria-busy=true]")) {
    const problem = document.querySelector(".problem");
    if (problem) throw new Error(problem.textContent);
    await frame();
  }
  await frame();
  return performance.now() - start;
}"""
CLICK = f"""async (selector) => {{
  const start = performance.now();
  document.querySelector(selector).click();
  await null;  // the page is drawn in a microtask
  return ({SETTLED})(start);
}}"""
SCROLL = """async (step) => {
  const times = [];
  for (let n = 0; n < 300; n++) {
    scrollBy(0, step);
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, n) => time - times[n]);
}"""


def opened(browser: Browser, address: str) -> tuple[Page, float]:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(address, wait_until="commit")
    return page, page.evaluate(SETTLED, 0)


def one_round(browser: Browser, address: str, number: int) -> dict[str, float]:
    page, first_screen = opened(browser, address)
    times = {"first screen, with facets": first_screen}
    for name, selector in (
        ("search by example", f".card:nth-child({number + 1}) .actions button"),
        (None, "h1 a"),
        ("search by color", f".picker [title={COLORS[number]}]"),
    ):
        page.wait_for_timeout(300)  # for the thumbnails
        times[name] = page.evaluate(CLICK, selector)
    page.context.close()
    return {name: time for name, time in times.items() if name}


def long_grid(browser: Browser, address: str) -> list[list[object]]:
    page, loading = opened(browser, f"{address}#color=blue&pages=50")
    rows = [[f"open a link to {page.locator('.card').count():,} hits", f"{loading:.0f}"]]
    for step in (40, 400):
        frames = np.percentile(page.evaluate(SCROLL, step), [50, 95])
        rows.append([f"a frame at {step} pixels a frame: median, 95%", frames.round(1).tolist()])
    rows.append(["Show more", f"{page.evaluate(CLICK, '#more'):.0f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dbs", nargs=2, metavar="DB")
    dbs = parser.parse_args().dbs
    with ExitStack() as stack:
        for db in dbs:
            warm(Path(db))
        addresses = [f"http://127.0.0.1:{stack.enter_context(server(db))[0]}/" for db in dbs]
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        first, *rounds = (
            [one_round(browser, address, number) for address in addresses]
            for number in range(len(COLORS))
        )
        rows = []
        for name in first[0]:
            small, large = (statistics.median(r[n][name] for r in rounds) for n in (0, 1))
            once = [f"{times[name]:.0f}" for times in first]
            rows.append([name, f"{small:.0f}", f"{large:.0f}", f"{large / small:.2f}", *once])
        print_table(["ms", "small", "large", "ratio", "small, first", "large, first"], rows)
        print_table(["in the large one", "ms"], long_grid(browser, addresses[1]))


if __name__ == "__main__":
    main()
