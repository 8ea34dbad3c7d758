"""Checks the site in Chromium: python browser.py SITE [FOLDER FOR SCREENSHOTS]"""

import shutil
import sys
from pathlib import Path
from typing import Literal

from playwright.sync_api import Page, expect, sync_playwright

ARTIFACT = "problems/pumps/artifacts/2026-03-01-m1-cost.html"
VIEWS: list[tuple[int, Literal["light", "dark"]]] = [(1100, "light"), (390, "dark")]


def visit_all(page: Page, site: Path, shots: Path | None, width: int) -> int:
    """No page runs foreign code, loads anything from outside, or is wider than the screen."""
    trouble: list[str] = []
    page.on(
        "request",
        lambda it: trouble.extend(
            [] if it.url.startswith(("file:", "data:")) else [it.url]
        ),
    )
    page.on("console", lambda it: trouble.append(it.text))
    page.on("pageerror", lambda it: trouble.append(it.message))
    paths = sorted(site.rglob("*.html"))
    for path in paths:
        page.goto(path.as_uri())
        assert page.title() != "owned", path
        foreign = "img:not([src^='data:']), iframe, script[src]:not([src$='site.js']), [href^='javascript' i], [onerror], [onclick]"
        assert page.locator(foreign).count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        if shots:
            name = "-".join(path.relative_to(site).with_suffix("").parts)
            page.screenshot(path=shots / f"{name}-{width}.png", full_page=True)
    assert not trouble, trouble
    return len(paths)


def open_claim_by_keyboard(page: Page, site: Path) -> None:
    page.goto((site / ARTIFACT).as_uri())
    figure = page.locator("mark", has_text="$1,200").first
    expect(figure).to_be_hidden()
    for _ in range(10):
        page.keyboard.press("Tab")
        if page.locator("button.supported:focus").count():
            break
    page.keyboard.press("Enter")
    expect(figure).to_be_visible()
    expect(page.locator(":popover-open")).to_contain_text("document.title='owned'")
    for key in ["Tab"] * 4 + ["Shift+Tab"] * 4:
        page.keyboard.press(key)
        assert page.locator(":popover-open:focus-within").count() == 1
    page.keyboard.press("Escape")
    expect(figure).to_be_hidden()
    expect(page.locator("button.supported:focus")).to_be_visible()


def read_table(page: Page, path: Path, width: int) -> None:
    """A table's marks are on the screen and open the source's row. Print has no button."""
    page.goto(path.as_uri())
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    mark = page.locator("td button.badge").first
    box = mark.bounding_box()
    assert box and box["x"] + box["width"] <= width, box
    mark.click()
    expect(page.locator(":popover-open mark")).to_have_text(["27.44", "3.12"])
    expect(page.locator(":popover-open:focus-within")).to_be_visible()
    page.keyboard.press("Escape")
    page.emulate_media(media="print")
    expect(page.locator("button:visible, .posts:visible")).to_have_count(0)
    page.emulate_media(media="screen")


def copy_post(page: Page, site: Path) -> None:
    page.goto((site / "problems/pumps/report.html").as_uri())
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "It costs little."


def main() -> None:
    site, shots = (
        Path(sys.argv[1]).resolve(),
        Path(sys.argv[2]) if sys.argv[2:] else None,
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        backgrounds = set()
        for width, scheme in VIEWS:
            page = browser.new_page(
                viewport={"width": width, "height": 760},
                color_scheme=scheme,
                permissions=["clipboard-read", "clipboard-write"],
            )
            pages = visit_all(page, site, shots, width)
            open_claim_by_keyboard(page, site)
            copy_post(page, site)
            read_table(page, site / "memo/problems/p/report.html", width)
            read_table(page, site / "exported.html", width)
            backgrounds.add(
                page.evaluate("getComputedStyle(document.body).backgroundColor")
            )
            print(f"{pages} pages pass at {width} pixels, {scheme}")
        assert len(backgrounds) == len(VIEWS), backgrounds


if __name__ == "__main__":
    main()
