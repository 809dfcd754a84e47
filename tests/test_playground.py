"""The page, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium, which .ci/run installs")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def page(browser, server):
    page, problems = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda each: each.url.startswith(server) or problems.append(each.url))
    page.goto(server)
    expect(page.locator(".suggestion")).to_have_count(3)
    yield page
    assert problems == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def send(page, text):
    count = page.locator(".message").count()
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(page.locator(".message")).to_have_count(count + 2)
    return page.locator(".message").last


def test_a_fact_is_typed_suggested_asked_for_and_forgotten(page):
    send(page, "😀 Ana's locker is 47 and Ben's is 52.")
    expect(page.locator("#facts li")).to_contain_text(["ana × locker → 47", "ben × locker → 52"])

    page.keyboard.type("Ana's locker is ")
    expect(page.locator("#ghost")).to_have_text("47")
    expect(page.locator("mark.slot")).to_have_text("47")
    expect(page.locator("#board .opened")).to_have_count(8)
    page.keyboard.press("Tab")
    expect(page.locator("#draft")).to_have_value("Ana's locker is 47 ")
    expect(page.locator("#saved")).to_contain_text("2 keystrokes saved")

    page.fill("#draft", "")
    expect(send(page, "Which locker is Ben's?")).to_have_text("52")
    page.get_by_label("Forget ben × locker").press("Enter")
    expect(page.locator("#messages")).not_to_contain_text("52")
    page.focus("#draft")
    expect(send(page, "Which locker is Ben's?")).to_have_text("I don't know.")


def test_typed_markup_stays_text(page):
    send(page, f'The motto is "{MARKUP}"')
    expect(page.locator(".message").first).to_contain_text(MARKUP)
    expect(page.locator("#facts")).to_contain_text("onerror")
    page.click("#show-score")
    page.fill("#passage", MARKUP)
    expect(page.locator("#pieces")).to_have_text(MARKUP)
    expect(page.locator("main img, .message b, #pieces b")).to_have_count(0)


def test_the_keyboard_leaves_the_box_and_walks_the_board(page, model):
    page.keyboard.type("Thank")
    for key in ("Escape", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#send")).to_be_focused()
    page.locator("#board button").first.press("ArrowDown")
    expect(page.locator("#cell p")).to_contain_text("Cell 16")
    expect(page.locator("#cell code")).to_have_count(len(model.board()[16]))
