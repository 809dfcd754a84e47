"""The text box alone, on a page that is not ours, over a source whose answers are known."""

from importlib.resources import files

import pytest
from playwright.sync_api import expect

from tests.browsing import chromium, compose, tab

MODULE = files("cubbylm.export") / "web" / "textbox.js"
SITE = "http://localhost/"  # every request to it is answered from FILES
FILES = {
    "": '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    '<link rel="stylesheet" href="site.css"><script type="module" src="site.js"></script>'
    "<p>Write to us</p><form><textarea></textarea></form><a href=next>Next</a>",
    "site.css": "textarea { width: 300.6px; height: 90px; margin: 9px; padding: 7px 11px;"
    " border: 3px solid; font: 17px/24px serif; letter-spacing: 0.3px }",
    "textbox.js": MODULE.read_text("utf-8"),
    "site.js": """
        import { attach } from "./textbox.js";
        const words = ["like", "little", "use", "va", "Ana", "international", "47", "東京"];
        words.push("サーバー", "ສະບາຍ");
        const slips = { retrun: "return", retturn: "return", dont: "don't" };
        const phrases = { "would li": "ke to", "nice d": "ay!", "and so": " on".repeat(60) };
        window.area = document.querySelector("textarea");
        window.box = attach(area, async (before) => {
          await window.delay;
          const begun = before.match(/[\\p{L}\\d]*$/u)[0];
          const start = [...before].length - [...begun].length;
          const fitting = words.filter((word) => word.toLowerCase().startsWith(begun));
          if (slips[begun]) fitting.push(slips[begun]);
          return {
            completion: Object.entries(phrases).find(([end]) => before.endsWith(end))?.[1] ?? "",
            suggestions: fitting.slice(0, 3).map((text) => ({ text, start })),
          };
        });
        area.focus();
    """,
}
KINDS = {"": "text/html", "css": "text/css", "js": "text/javascript"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def answer(route):
    name = route.request.url.removeprefix(SITE)
    policy = {"Content-Security-Policy": "default-src 'self'"}
    route.fulfill(body=FILES[name], content_type=KINDS[name.partition(".")[2]], headers=policy)


@pytest.fixture(scope="module")
def phone(browser):
    with tab(browser, SITE, has_touch=True, is_mobile=True) as page:
        page.route("**/*", answer)
        yield page


@pytest.fixture
def page(phone):
    phone.goto(SITE)
    expect(phone.locator(".suggestion")).to_have_count(3)
    return phone


def keys(page, typing):
    """Types text, and presses the keys that are named between bars."""
    for place, part in enumerate(typing.split("|")):
        (page.keyboard.press if place % 2 else page.keyboard.type)(part)


def value(page):
    return page.input_value("textarea")


def savings(page):
    return tuple(page.evaluate("[box.savings.saved, box.savings.total]"))


def test_it_is_small():
    assert len(MODULE.read_bytes()) < 20_000


@pytest.mark.parametrize(
    ("typing", "text"),
    [
        ("I use .NET, a != b.  Ça va ?", "I use .NET, a != b.  Ça va ?"),
        ("I us|Tab|it", "I use it"),
        ("I us|Tab| it", "I use it"),
        ("I us|Tab|  it", "I use  it"),
        ("I us|Tab|. Yes", "I use. Yes"),
        ("I us|Tab|...", "I use..."),
        ("I us|Tab|?!", "I use?!"),
        ("I us|Tab||Enter|it", "I use\nit"),
        ("I us|Tab|.NET", "I use .NET"),
        ("I us|Tab| .NET", "I use .NET"),
        ("I us|Tab|!= b", "I use != b"),
        ("I us|Tab|:)", "I use :)"),
        ("I us|Tab||Backspace| .", "I use ."),
        ("I us|Tab||Home|.", ".I use "),
        ("Ça v|Tab| ?", "Ça va ?"),
        ("4|Tab|.5", "47.5"),
        ("A nice d|Tab|Bye", "A nice day! Bye"),
        ("😀 an|Tab|", "😀 Ana "),
        ("😀 I would li|Tab|", "😀 I would like to "),
        ("li|Alt+2|", "little "),
        ("東|Tab|", "東京"),
        ("サ|Tab|", "サーバー"),
        ("ສ|Tab|", "ສະບາຍ"),
        ("😀 retrun|Tab|it", "😀 return it"),
        ("retturn|Tab|.", "return."),
        ("retrun|Tab||Control+z|", "retrun"),
    ],
)
def test_only_its_own_space_gives_way(page, typing, text):
    keys(page, typing)
    assert value(page) == text


def test_french_keeps_its_space_before_a_question_mark(page):
    page.evaluate("document.documentElement.lang = 'fr'")
    keys(page, "Ça v|Tab|? Ça v|Tab|.")
    assert value(page) == "Ça va ? Ça va."


@pytest.mark.parametrize(
    ("typing", "saved", "total"),
    [
        ("I would li|Tab|.", 4, 16),
        ("I would li|Tab| go", 4, 18),
        ("I would li|Tab|go", 5, 18),
        ("I would lo|Backspace|i|Tab|.", 4, 16),
        ("I would li|Tab||Backspace||Backspace|", 1, 14),
        ("I would li|Tab||Control+z|", -2, 10),
        ("I would li|Tab||Control+z||Control+Shift+z|", 4, 16),
        ("I would li|Tab||Control+a||Delete|", 0, 0),
        ("I would li|Tab|.|Control+a||Control+c||End||Control+v|", 4, 16),
        ("😀 an|Tab|.", 0, 6),
        ("retrun|Tab|it", 0, 9),
        ("retturn|Tab|it", -1, 9),
        ("dont|Tab|go", 1, 8),
        ("サ|Tab|", 2, 4),
    ],
)
def test_keys_saved_are_counted_truly(page, typing, saved, total):
    keys(page, typing)
    assert savings(page) == (saved, total)


def test_undo_takes_back_the_accepted_text_alone(page):
    keys(page, "I would li|Tab|x|Control+z|")
    assert value(page) == "I would like to "
    keys(page, "|Control+z|")
    assert value(page) == "I would li"


def test_undo_takes_back_a_run_of_typing_at_once(page):
    keys(page, "I would li|Tab|xyz|Control+z|")
    assert value(page) in ("I would like to ", "I would like to x")  # "x" removed the buttons


def test_an_input_method_keeps_its_keys_and_is_counted_once(page):
    keys(page, "I would ")
    compose(page, "l", "li")
    expect(page.locator(".suggestion")).to_have_text(["like", "little"])
    expect(page.locator(".ghost")).to_be_hidden()
    tab_key = {"key": "Tab", "isComposing": True}
    page.dispatch_event("textarea", "keydown", tab_key)
    compose(page, commit="li")
    expect(page.locator(".ghost")).to_have_text("ke to")
    keys(page, "|Tab|")
    compose(page, "t", "と", "とうきょう", commit="東京")
    assert (value(page), savings(page)) == ("I would like to 東京", (5, 18))


def test_a_tap_accepts_and_keeps_the_keyboard_open(page):
    compose(page, "i", "int")  # as Android's keyboards type every word
    page.get_by_role("button", name="international").tap()
    keys(page, "would li")
    page.locator(".ghost").tap()
    assert value(page) == "international would like to "
    expect(page.locator("textarea")).to_be_focused()


@pytest.mark.parametrize(
    ("before", "after", "offered", "text"),
    [
        ("I would li", " tea", ["like", "little"], "I would like tea"),
        ("I us", ", too", ["use"], "I use, too"),
        ("I us", "tea", ["use"], "I use tea"),
        ("An inter", "national call", ["international"], "An international call"),
        ("I would li", "\nRegards", ["like", "little"], "I would like to \nRegards"),
    ],
)
def test_offers_follow_the_caret(page, before, after, offered, text):
    keys(page, before + after + "|ArrowLeft|" * len(after))
    expect(page.locator(".suggestion")).to_have_text(offered)
    keys(page, "|Tab|")
    assert value(page) == text


def test_ghost_text_stays_at_the_caret_after_a_long_paste(page):
    page.keyboard.insert_text("Some words that wrap around the box. " * 200 + "\n")
    keys(page, "I would li")
    expect(page.locator(".ghost")).to_have_text("ke to")
    box, ghost = (page.locator(each).bounding_box() for each in ("textarea", ".ghost"))
    line, typed = page.evaluate("""() => {
        const pen = document.createElement("canvas").getContext("2d");
        Object.assign(pen, { font: "17px serif", letterSpacing: "0.3px" });
        return [area.scrollHeight - area.scrollTop - 7 - 24, pen.measureText("I would li").width];
    }""")
    assert 0 < line < 90
    assert ghost["x"] == pytest.approx(box["x"] + 3 + 11 + typed, abs=1)
    assert ghost["y"] + ghost["height"] / 2 == pytest.approx(box["y"] + 3 + line + 12, abs=1.5)
    page.evaluate("area.scrollTop -= 10")
    moved = "y => document.querySelector('.ghost').getBoundingClientRect().y > y + 9"
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.evaluate(moved, ghost["y"])


def test_tab_takes_no_more_than_the_box_shows(page):
    keys(page, "and so")
    expect(page.locator(".ghost")).to_contain_text("on on")
    shown = page.locator(".ghost").text_content()
    keys(page, "|Tab|")
    assert value(page) == f"and so{shown} "
    assert shown.count("on") < 60


def test_a_late_answer_is_for_the_text_that_tab_was_pressed_on(page):
    hold = "void (window.delay = new Promise((go) => (window.go = go)))"
    page.evaluate(hold)
    keys(page, "I would li|Tab|")
    page.evaluate("go()")
    assert value(page) == "I would like to "
    page.evaluate(hold)
    keys(page, "us|Tab|x")
    page.evaluate("go()")
    assert value(page) == "I would like to usx"


@pytest.mark.parametrize("typing", ["xyz|Tab|", "li|Escape||Tab|", "|Tab|"])
def test_tab_leaves_when_there_is_nothing_to_accept(page, typing):
    keys(page, typing)
    expect(page.locator("textarea")).not_to_be_focused()


def test_an_empty_box_shows_no_ghost_over_its_placeholder(page):
    page.evaluate("""async () => {
        box.detach();
        const { attach } = await import("./textbox.js");
        attach(area, async () => ({ completion: "Hello", suggestions: [{ text: "Hi" }] }));
    }""")
    expect(page.locator(".suggestion")).to_have_text(["Hi"])
    expect(page.locator(".ghost")).to_be_hidden()


def test_a_screen_reader_hears_the_offer_and_not_the_copy(page):
    keys(page, "I would li")
    expect(page.get_by_role("status")).to_have_text("Tab: like to")
    assert page.locator("form").aria_snapshot().count("I would li") == 1


def test_detaching_leaves_the_page_as_it_was(page):
    page.evaluate("box.detach()")
    keys(page, "I would li|Tab|")
    assert (value(page), page.inner_html("form")) == ("I would li", "<textarea></textarea>")


def test_tab_leaves_a_full_box(page):
    page.evaluate("window.delay = new Promise(() => {}); area.maxLength = 4")
    keys(page, "I li|Tab|")
    expect(page.locator("textarea")).not_to_be_focused()
    expect(page.locator(".suggestion")).to_have_count(0)
    assert (value(page), savings(page)) == ("I li", (0, 4))


def test_only_what_fits_in_maxlength_is_offered(page):
    page.evaluate("area.maxLength = 13")
    keys(page, "I would li")
    expect(page.locator(".ghost")).to_have_text("ke")
    expect(page.locator(".suggestion")).to_have_text(["like"])
    keys(page, "|Tab|")
    expect(page.locator("textarea")).to_have_value("I would like")
    keys(page, ".")
    assert (value(page), savings(page)) == ("I would like.", (1, 13))


def test_a_reset_form_has_fresh_offers(page):
    keys(page, "I would li")
    expect(page.locator(".suggestion")).to_have_text(["like", "little"])
    page.evaluate("area.blur(); area.form.reset()")
    expect(page.locator(".suggestion")).to_have_text(["like", "little", "use"])
    assert savings(page) == (0, 0)


def test_a_wrapping_label_keeps_its_name(page):
    page.evaluate("""async () => {
        box.detach();
        area.form.appendChild(document.createElement("label")).append("Message", area);
        const { attach } = await import("./textbox.js");
        attach(area, async () => ({ completion: "llo", suggestions: [{ text: "Hi", start: 0 }] }));
        area.focus();
    }""")
    keys(page, "He")
    expect(page.get_by_role("status")).to_have_text("Tab: Hello")
    expect(page.locator("textarea")).to_have_accessible_name("Message")
