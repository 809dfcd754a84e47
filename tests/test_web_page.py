"""The exported page, and the drop-in on a page that is not ours. The browser is offline."""

import contextlib

import pytest
from playwright.sync_api import expect

from cubbylm.export.building import export
from tests.browsing import chromium, compose

pytestmark = pytest.mark.export

SITE = "http://localhost/"  # every request to it is answered from the folder
SCRIPT = '<script type="module" src="cubbylm/autocomplete.js"></script>'
FIELD = "<textarea data-cubbylm></textarea>"
POLICY = "default-src 'self' 'wasm-unsafe-eval'"
TAUGHT = ["Please ask Zorblax about it.", "Zorblax is away today."]


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    export(model, folder / "cubbylm", "web")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, folder):
    """Opens a tab on the exported page, or on this body. It may only fetch the folder's files."""
    context, problems = browser.new_context(offline=True, has_touch=True), []
    context.on("weberror", lambda each: problems.append(each.error))

    def answer(route):
        path = folder / route.request.url.removeprefix(SITE)
        if route.request.method != "GET" or not path.is_file():
            problems.append(route.request.url)
            return route.abort()
        headers = {"Content-Security-Policy": POLICY} if path.name == "own.html" else {}
        return route.fulfill(path=path, headers=headers)

    def opened(body=None, first=""):
        (folder / "own.html").write_text(f'<!doctype html><meta charset="utf-8">{body}{SCRIPT}')
        page = context.new_page()
        page.add_init_script(first + ';addEventListener("submit", (it) => it.preventDefault())')
        page.goto(SITE + ("own.html" if body else "cubbylm/index.html"))
        return ready(page)

    context.route("**/*", answer)
    with contextlib.closing(context):
        yield opened
    assert problems == []


def ready(page):
    page.evaluate(f"async () => {{ window.cubby = await import('{SITE}cubbylm/autocomplete.js') }}")
    page.focus("textarea")
    return page


def send(page, *texts):
    """As a form does that stays on its page."""
    for text in texts:
        page.focus("textarea")
        page.keyboard.type(text)
        page.evaluate("document.forms[0].requestSubmit(); document.forms[0].reset()")


def learned(page):
    return page.evaluate("cubby.profile.documents()")


def stored(page):
    return "".join(page.evaluate("Object.values(localStorage)"))


def test_the_page_completes_offline_and_remembers_a_name(visit, model):
    page, requests = visit(), []
    page.on("request", lambda each: requests.append(each.url))
    draft = "I would like to ret"
    rest = model.session().complete(draft)
    page.keyboard.type(draft)
    expect(page.locator(".ghost")).to_have_text(rest)
    page.keyboard.press("Tab")
    assert rest
    assert page.input_value("textarea") == f"{draft}{rest} "
    page.keyboard.type("\n" + "".join(f"{text}\n" for text in TAUGHT))
    assert requests == []

    page.reload()
    ready(page).keyboard.type("I will ask Zor")
    expect(page.locator(".suggestion").first).to_have_text("Zorblax")
    page.get_by_role("button", name="Clear all").click()
    expect(page.get_by_text("Zorblax")).to_have_count(0)
    assert page.evaluate("localStorage.length") == 0


def test_the_page_fits_a_phone_and_forgets_one_message(visit):
    page = visit()
    page.set_viewport_size({"width": 320, "height": 640})
    texts = ["<b>bold</b> " + "o" * 80, "Good morning"]
    send(page, *texts)
    expect(page.locator("#learned bdi")).to_have_text(texts[::-1])
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("button", name="Forget: Good morning").click()
    assert "morning" not in stored(page)
    assert learned(page) == texts[:1]


def test_the_page_says_why_it_cannot_load(browser, folder):
    with contextlib.closing(browser.new_page()) as page:
        page.goto((folder / "cubbylm/index.html").as_uri())
        expect(page.get_by_role("alert")).to_contain_text("http.server")


def test_two_lines_work_with_touch_an_input_method_and_undo(visit):
    page = visit(FIELD)
    page.keyboard.type("😀 I would ")
    compose(page, "l", "li")
    page.get_by_role("button", name="like", exact=True).tap()
    expect(page.locator("textarea")).to_have_value("😀 I would like ")
    page.keyboard.press("Control+z")
    assert page.input_value("textarea") == "😀 I would li"


def test_with_no_form_text_is_written_when_one_leaves_it(visit):
    page = visit(FIELD)
    page.keyboard.type("Ask Zorblax")
    assert learned(page) == []
    page.locator("textarea").blur()
    assert learned(page) == ["Ask Zorblax"]
    page.focus("textarea")
    page.keyboard.type(" soon")
    page.reload()
    assert learned(ready(page)) == ["Ask Zorblax soon"]


def test_a_form_teaches_what_the_user_wrote_and_sent_once(visit):
    page = visit("<form><textarea data-cubbylm>\n\nQuoted words</textarea></form>")
    page.keyboard.type("Ask Zorblax")
    page.locator("textarea").blur()
    assert learned(page) == []
    for more in ("", "", " soon"):
        page.focus("textarea")
        page.keyboard.type(more)
        page.evaluate("document.forms[0].requestSubmit()")
    assert learned(page) == ["Ask Zorblax soon"]


def test_a_message_that_begins_with_a_tap_is_a_new_one(visit):
    page = visit(f"<form>{FIELD}</form>")
    send(page, "Good morning")
    expect(page.locator(".suggestion")).to_have_count(3)
    page.locator(".suggestion").first.tap()
    send(page, "then")
    assert [text.split()[-1] for text in learned(page)] == ["morning", "then"]


@pytest.mark.parametrize(
    ("form", "field"),
    [
        ("autocomplete=off", ""),
        ("data-private", ""),
        ("", "autocomplete=OFF"),
        ("", "autocomplete=current-password"),
        ("", "spellcheck=false"),
    ],
)
def test_a_private_field_teaches_nothing(visit, form, field):
    page = visit(f"<form {form}><textarea data-cubbylm {field}></textarea></form>")
    send(page, *TAUGHT)
    assert (learned(page), stored(page)) == ([], "")


def test_a_masked_field_shows_nothing_either(visit):
    page = visit(f"<form>{FIELD}</form>")
    page.evaluate("document.forms[0][0].style.webkitTextSecurity = 'disc'")
    page.keyboard.type("I would li")
    expect(page.locator(".suggestion")).to_have_count(0)
    send(page, "ke")
    assert learned(page) == []


def test_two_tabs_share_what_they_learn_and_clear(visit):
    body = f"<form>{FIELD}</form><button data-cubbylm-clear>Clear</button>"
    one, other = visit(body), visit(body)
    send(one, TAUGHT[0])
    send(other, TAUGHT[1])
    one.keyboard.type("ask Zor")
    expect(one.locator(".suggestion").first).to_have_text("Zorblax")
    other.get_by_text("Clear").click()
    expect(one.get_by_role("button", name="Zorblax")).to_have_count(0)
    send(one, "a")
    assert learned(one) == ["ask Zora"]


def test_with_storage_denied_it_learns_for_the_visit_and_says_so(visit):
    page = visit(first="Object.defineProperty(window, 'localStorage', { get() { throw Error() }})")
    send(page, *TAUGHT)
    assert learned(page) == TAUGHT
    expect(page.locator("#kept")).to_contain_text("until you leave")


def test_a_full_storage_still_forgets(visit):
    page = visit()
    send(page, *TAUGHT)
    page.evaluate("""() => {
        for (let size = 1 << 23; size; size >>= 1)
          try { localStorage[size] = "x".repeat(size); } catch {}
    }""")
    send(page, "A message for which the storage has no room at all.")
    expect(page.locator("#kept")).to_contain_text("full")
    page.evaluate("cubby.teach((profile) => profile.forget('Zorblax'))")
    assert len(learned(page)) == 3
    assert "away today" in stored(page)
    assert "Zorblax" not in stored(page)


def test_a_field_that_is_added_later_is_served(visit):
    page = visit("<textarea></textarea>")
    expect(page.locator(".suggestion")).to_have_count(0)
    page.evaluate("html => document.body.innerHTML = html", FIELD)
    page.focus("textarea")
    expect(page.locator(".suggestion")).to_have_count(3)
