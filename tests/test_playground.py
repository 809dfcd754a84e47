"""The page, in headless Chromium at a phone's width."""

import contextlib
import functools
import itertools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browsing import chromium, compose, tab
from tests.conftest import serving

MANUAL = Path(__file__).parent.parent / "docs" / "playground.md"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def playground(browser, address):
    with tab(browser, address) as page:
        page.goto(address)
        expect(page.locator("#board .opened")).not_to_have_count(0)
        yield page


@pytest.fixture
def page(browser, server):
    with playground(browser, server) as page:
        yield page
        expect(page.locator("#problem")).to_be_hidden()


def send(page, text):
    count = page.locator(".message").count()
    page.fill("#draft", text)
    page.keyboard.press("Enter")
    expect(page.locator(".message")).to_have_count(count + 2)
    return page.locator(".message").last


def forget_button(page, words):
    return page.locator("#facts li", has_text=words).get_by_role("button")


def expect_values(page, *values):
    expect(page.locator("#facts b")).to_have_text(values)


def stored(page):
    return page.evaluate("JSON.stringify([sessionStorage, localStorage, document.cookie])")


def offer(page, completion, *words):
    """Answer for the model, where a test needs certain words."""

    def answer(route):
        start = route.request.post_data_json["text"].rfind(" ") + 1
        rest = {"start": start, "probability": 0.3, "cell": 0, "votes": {"contexts": 1}}
        suggestions = [{"text": word, **rest} for word in words]
        route.fulfill(json={"completion": completion, "suggestions": suggestions, "cells": [0]})

    page.route("**/v1/suggest", answer)


def test_a_fact_is_typed_suggested_asked_for_and_forgotten(page):
    send(page, "😀 Ana's locker is 47 and Ben's is 52.")
    expect_values(page, "47", "52")

    page.keyboard.type("Ana's locker is ")
    expect(page.locator(".ghost")).to_have_text("47")
    expect(page.locator("mark.slot")).to_have_text("47")
    expect(page.locator("#board .opened")).to_have_count(8)
    page.keyboard.press("Tab")
    expect(page.locator("#draft")).to_have_value("Ana's locker is 47 ")
    expect(page.locator("#saved")).to_contain_text("2 keystrokes saved")

    expect(send(page, "Which locker is Ben's?")).to_have_text("52")
    forget_button(page, "52").press("Enter")
    expect(page.locator("#messages")).not_to_contain_text("52")
    expect(send(page, "Which locker is Ben's?")).to_have_text("I don't know.")


def test_forget_takes_that_fact_alone_after_a_restart(browser, model_path):
    with contextlib.ExitStack() as first:
        address, _ = first.enter_context(serving(model_path))
        with playground(browser, address) as page:
            send(page, "My locker is 12.")
            forget_button(page, "12").click()
            expect_values(page)
            for text in ("Ana's room is 47.", "Ben's room is 47.", "My seat is 83."):
                send(page, text)
            first.close()
            with serving(model_path, "--port", address.rpartition(":")[2]):
                forget_button(page, "Ben").click()
                expect_values(page, "47", "83")
                expect(page.locator("#facts li").first).to_contain_text("Ana")
                expect(page.locator("#problem")).to_be_hidden()
                assert "Ben's" not in stored(page)


def test_a_double_click_forgets_one_fact(page):
    send(page, "My locker is 12. My seat is 83.")
    forget_button(page, "12").hover()
    for count in (1, 2):  # the second lands when the next row has moved up
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect_values(page, "83")
    expect(send(page, "What is my seat?")).to_have_text("83")


@pytest.mark.parametrize("answered", [1, 2], ids=["before the deletion", "after it"])
def test_a_forget_that_is_cut_short_is_finished_after_a_reload(page, answered):
    send(page, "My locker is 4711. My seat is 83.")
    requests = itertools.count()

    def cut(route):
        route.continue_() if next(requests) < answered else route.abort()

    page.route("**/v1/sessions/**", cut)
    forget_button(page, "4711").click()
    expect(page.locator("#problem")).to_have_text("The server cannot be reached.")
    page.unroute("**/v1/sessions/**")
    page.reload()
    expect_values(page, "83")
    assert "4711" not in stored(page) + page.inner_text("#chat")


def test_the_conversation_lasts_until_it_is_cleared_and_leaves_no_session(page, server):
    opened = set()
    page.on("request", lambda each: each.method == "GET" and opened.add(each.url))
    send(page, "My locker is 4711. My seat is 83.")
    page.reload()
    expect_values(page, "4711", "83")
    page.get_by_role("link", name="API").click()
    page.wait_for_url("**/docs")
    page.go_back()
    expect_values(page, "4711", "83")
    expect(send(page, "What is my locker?")).to_have_text("4711")

    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#invitation")).to_be_visible()
    expect_values(page)
    assert "4711" not in stored(page)
    sessions = [url for url in opened if url.startswith(f"{server}/v1/sessions/")]
    assert len(sessions) == 3
    for url in sessions:  # a page closes its session without waiting for the answer
        assert any(page.request.get(url).status == 404 for _ in range(500))


def test_an_answer_is_forgotten_with_its_fact_after_a_reload(page):
    send(page, "My address is 14 Larkspur Lane.")
    send(page, "My seat is 83.")
    for question in ("Where do I live?", "What is my address?"):
        expect(send(page, question)).to_have_text("14 Larkspur Lane")
    page.reload()
    forget_button(page, "Larkspur").click()
    expect_values(page, "83")
    assert "Larkspur" not in stored(page) + page.inner_text("#chat")


def test_the_page_says_when_it_cannot_keep_the_conversation(page):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    send(page, "My locker is 12.")
    expect(page.locator("#kept")).to_contain_text("A reload will lose it")


def test_facts_are_in_words_and_forgotten_text_has_a_label(page):
    send(page, "😀 My favourite   colour is green. My delivery address is 14 Larkspur Lane.")
    expect(page.locator("#facts li")).to_contain_text(["favourite", "delivery address"])
    expect(page.locator(".forgotten")).to_have_count(0)
    forget_button(page, "Larkspur").click()
    expect_values(page, "green")
    page.reload()
    expect_values(page, "green")
    expect(page.locator(".message").first).to_have_text(
        "😀 My favourite colour is green. forgotten"
    )
    assert "Larkspur" not in stored(page)
    page.press("#draft", "Control+z")
    expect(page.locator("#draft")).to_have_value("")


def test_typed_spaces_are_sent_as_typed(page):
    page.keyboard.type("I use .NET, a != b. Ça va ?\n")
    expect(page.locator(".message").first).to_have_text("I use .NET, a != b. Ça va ?")


@pytest.mark.parametrize("ending", [".", ".\n", "\n"])
def test_keys_saved_are_shown(page, ending):
    offer(page, "ke to")
    page.keyboard.type("I would li")
    page.keyboard.press("Tab")
    expect(page.locator("#draft")).to_have_value("I would like to ")
    page.keyboard.type(ending)
    expect(page.locator("#saved")).to_contain_text("4 keystrokes saved")


def test_three_long_words_can_be_read_on_a_phone(page):
    words = ["international", "interesting", "interchangeability"]
    offer(page, "", *words)
    page.keyboard.type("inter")
    expect(page.locator(".suggestion b")).to_have_text(words)
    for word in page.locator(".suggestion b").all():
        expect(word).to_be_in_viewport(ratio=1)
        assert word.evaluate("b => b.scrollWidth <= b.clientWidth && b.clientHeight < 30")


def test_a_long_paste_scrolls_inside_the_box(page):
    page.keyboard.insert_text("I would like to return the kettle. " * 200)
    page.keyboard.type("I would")
    assert page.evaluate("draft.scrollTop") > 0
    expect(page.locator("#send")).to_be_in_viewport()


def test_the_enter_that_ends_a_composition_sends_nothing(page):
    compose(page, "とうきょう")
    page.dispatch_event("#draft", "keydown", {"key": "Enter", "isComposing": True})
    expect(page.locator("#draft")).to_have_value("とうきょう")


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


@pytest.fixture
def own_site(tmp_path):
    """The address at which `tmp_path` is served."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_the_manuals_script_works_on_another_origin(browser, model_path, own_site, tmp_path):
    [script] = re.findall(r"(?s)```js\n(.*?)```", MANUAL.read_text("utf-8"))
    with (
        serving(model_path, "--allow-origin", own_site) as (address, _),
        tab(browser, own_site, address) as page,
    ):
        script = script.replace("http://127.0.0.1:8000", address)
        html = f'<!doctype html><textarea></textarea><script type="module">{script}</script>'
        (tmp_path / "index.html").write_text(html)
        page.goto(own_site)
        page.fill("textarea", "I would li")
        page.get_by_role("button", name="like", exact=True).click()
        expect(page.locator("textarea")).to_have_value("I would like ")


def test_with_no_profile_there_is_no_panel(page):
    send(page, "Ask Zorblax")
    expect(page.locator("#profile-card")).to_be_hidden()
    expect(page.locator("#learning")).to_be_hidden()


def test_a_profile_is_taught_shown_and_managed(browser, model_path, tmp_path):
    path = tmp_path / "ana.db"
    with (
        serving(model_path, "--profile", path) as (address, _),
        playground(browser, address) as page,
    ):
        learned, first = page.locator("#learned span"), page.locator(".suggestion b").first
        expect(page.locator("#learning")).to_be_visible()
        said = ["Ask Zorblax", "Tell Zorblax", "<b>bold</b> move", "My dog is called Pickles."]
        for text in said:
            send(page, text)
        expect(learned).to_have_text(said[::-1])
        forget_button(page, "Pickles").click()
        expect(learned).to_have_count(3)
        assert b"Pickles" not in path.read_bytes()

        page.click("#clear")
        expect(page.locator(".message")).to_have_count(0)
        page.fill("#draft", "Ask Zo")
        expect(first).to_have_text("Zorblax")
        page.get_by_label("Block Zorblax").click()
        expect(page.locator("#blocked span")).to_have_text("Zorblax")
        expect(page.locator("#suggestions")).not_to_contain_text("Zorblax")

        page.fill("#phrase", "Kind regards, <i>Ana</i>")
        page.click("[value=approve]")
        expect(page.locator("#approved span")).to_have_text("Kind regards, <i>Ana</i>")
        page.fill("#draft", "Kind rega")
        expect(page.locator(".ghost")).to_have_text("rds, <i>Ana</i>")

        page.fill("#phrase", "Zorblax")
        page.click("[value=forget]")
        expect(page.locator("#outcome")).to_have_text("Forgotten in 3 places.")
        page.get_by_label("Forget Tell …").click()
        expect(learned).to_have_text(["<b>bold</b> move", "Ask …"])
        expect(page.locator("#problem")).to_be_hidden()
