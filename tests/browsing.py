"""Headless Chromium, for the tests of pages."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=30_000)  # only a failure waits this long


@contextlib.contextmanager
def chromium():
    if not CHROMIUM:
        pytest.skip("needs Chromium, which .ci/run installs")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@contextlib.contextmanager
def tab(browser, *origins, width=390, **options):
    """A page that must throw no error, and call nothing but `origins`."""
    page, problems = browser.new_page(viewport={"width": width, "height": 740}, **options), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda each: each.url.startswith(origins) or problems.append(each.url))
    with contextlib.closing(page):
        yield page
        assert problems == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def compose(page, *stages, commit=None):
    """Type as an input method does."""
    keyboard = page.context.new_cdp_session(page)
    for text in stages:
        caret = {"selectionStart": len(text), "selectionEnd": len(text)}
        keyboard.send("Input.imeSetComposition", {"text": text, **caret})
    if commit:
        keyboard.send("Input.insertText", {"text": commit})
