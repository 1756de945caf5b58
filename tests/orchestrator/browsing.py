"""Chromium, kept to loopback."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def browser_page(width=1700, height=1000):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=QUIET).new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.set_default_timeout(120_000)
        yield page


def scroll_until(grid, wanted, most_turns=100):
    """Turns the wheel over a `grid` that holds only the rows near its view, until the `wanted` locator is there."""
    grid.hover()
    for _ in range(most_turns):
        if wanted.count():
            break
        grid.page.mouse.wheel(0, 100)
        grid.page.evaluate("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    wanted.wait_for()
