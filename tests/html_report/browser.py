"""Headless Chromium from PATH, for the page's tests, its benchmark and its screenshot."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    if CHROMIUM is None:
        raise SystemExit("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*_OFFLINE, "--disable-sync"])
        try:
            yield browser
        finally:
            browser.close()


def settle(page):
    """Waits until the page shows what its address asks for, and has painted it."""
    page.wait_for_selector('#trials[aria-busy="false"]', state="attached")
    page.evaluate("new Promise((painted) => requestAnimationFrame(() => requestAnimationFrame(painted)))")
