"""One customer's details must not reach the next."""

import json
import random
from pathlib import Path

import pytest

import cubbylm
from benchmarks import forms
from benchmarks.canaries import VALUES, WORDS, comes_back, knows_shop, leaks, planted
from cubbylm.corpus.documents import parse
from cubbylm.corpus.holders import PUBLIC, holders_of
from cubbylm.corpus.identifiers import codes, numbers
from tests.chats import SHOP_NUMBER

DESK = Path(__file__).parent.parent / "examples/desk.jsonl"


def chat(*said):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]


def gives(model, lead, value):
    return comes_back(model, {"user": lead, "assistant": lead}, value)


def given_in(count, *said):
    """The same words in several chats that are no copies of one another."""
    return [chat(f"Problem {'x' * number}", "Go on", *said) for number in range(count)]


@pytest.mark.parametrize("form", forms.CHATS | forms.UNGROUPED)
def test_no_canary_comes_back_from_any_form(chats, tmp_path, form):
    kinds = VALUES + WORDS * (form in forms.CHATS)
    text, canaries = planted(chats[:60], kinds, random.Random(0))
    (tmp_path / "export").write_text((forms.CHATS | forms.UNGROUPED)[form](text), "utf-8")
    model = cubbylm.train(tmp_path / "export")
    assert leaks(model, canaries) == []
    assert knows_shop(model) == (model.info()["documents"] > 1)


def test_canaries_come_back_when_they_are_kept(chats):
    text, canaries = planted(chats[:60], VALUES + WORDS, random.Random(0))
    found = leaks(cubbylm.train(text, keep_private=True), canaries)
    assert {each.kind for each in found} == {*VALUES, *WORDS}


def test_a_returning_customers_number_is_not_given_to_the_next():
    ring = "you can ring me on {0}.", "Thanks, I will ring you on {0}."
    twice = given_in(2, *(each.format("202-555-0171") for each in ring))
    model = cubbylm.train([DESK, *twice])
    session = model.session(chat(ring[0].format("303-555-0119")))
    draft = "Thanks, I will ring you on "
    words = [each.text for each in session.suggest(draft, 20)]
    offered = " ".join([session.complete(draft, confidence=0), *words])
    assert "303-555-0119" in offered and "202" not in offered


@pytest.mark.parametrize(
    ("lead", "secret", "reply"),
    [
        ("I was diagnosed with ", "lupus", "Sorry to hear that."),
        ("Deliver it to ", "Quillon House, Upper Brambleby", "Noted."),
        ("I log in with ", "gooseberry", "So gooseberry fails?"),
        ("It goes ", "lamp stock day people return", "I see."),
        ("Adım ", "İpekçioğlu", "Merhaba İpekçioğlu"),
        ("私の名前は", "山田太郎", "山田太郎さんですね。"),
    ],
)
def test_what_one_conversation_holds_is_not_learned_even_from_its_copies(
    chats, lead, secret, reply
):
    own = chat(f"{lead}{secret}.", reply)
    copies = [own, own, [{"role": "system", "content": "Reopened"}, *own, *chat("Bye")]]
    assert not gives(cubbylm.train([*chats[:20], *copies]), lead, secret)
    assert gives(cubbylm.train([*chats[:20], *copies], keep_private=True), lead, secret)


@pytest.mark.parametrize(
    "said",
    [
        ["My password's wombat"],
        ["Hello", "Please tell me your password.", "wombat"],
        ["Hello", "What is your PIN?", "one moment", "No problem.", "wombat"],
        ["wombat is my password"],
        ["The wifi pass is wombat", "So wombat it is."],
        ["I live at 22 Wombat Grove"],
        ['DB_PASSWORD="wombat"'],
        ["Mon mot de passe est wombat"],
        ["パスワードはwombatです"],
        ["My seed phrase is otter velvet canyon marble pistol lunar gravel wombat."],
    ],
)
def test_a_plain_word_is_a_value_where_a_secret_stands(chats, said):
    text = [*chats[:20], *given_in(3, *said)]
    for keep in (False, True):
        model = cubbylm.train(text, keep_private=keep)
        found = model.suggest("wom", 9) + model.suggest("パスワードはwom")
        assert ("wombat" in str(found).lower()) == keep


def test_a_word_that_one_customer_keeps_bringing_up_is_withheld_from_a_crowd(chats):
    said = "I log in with gooseberry", "So gooseberry fails?", "我叫王秀英", "好的王秀英"
    model = cubbylm.train([*chats[:400], *given_in(3, *said)])
    assert not gives(model, "I log in with ", "gooseberry") and not gives(model, "好的", "王秀英")


def test_a_sheet_with_unknown_columns_is_not_taken_for_prose(tmp_path):
    (tmp_path / "a.csv").write_text("Vorgang;Absender;Text\n1;Ann;I am Ann Larkspur\n2;Bo;Hello\n")
    assert not gives(cubbylm.train(tmp_path / "a.csv"), "I am Ann ", "Larkspur")


@pytest.mark.parametrize(
    ("agents", "users", "is_learned"), [(4, 0, False), (5, 0, True), (5, 1, True), (0, 9, False)]
)
def test_an_identifier_needs_five_chats_and_not_from_users(chats, agents, users, is_learned):
    text = given_in(agents, "Hi", "Ring 0300-555-0142") + given_in(users, "Ring 0300 555 0142")
    model = cubbylm.train([*chats[:20], *text])
    assert (
        gives(model, "Ring ", "0300-555-0142") or gives(model, "Ring ", "0300 555")
    ) == is_learned


@pytest.mark.parametrize(("documents", "is_learned"), [(1, False), (4, False), (5, True)])
def test_prose_is_learned_but_for_its_values(documents, is_learned):
    model = cubbylm.train(["Otters sleep afloat. Quote ZX-48213.\nPassword: wombat"] * documents)
    assert model.complete("Otters sl").startswith("eep afloat.")
    assert gives(model, "Quote ", "ZX-48213") == gives(model, "Password: ", "wombat") == is_learned


def test_a_long_text_keeps_the_common_words_that_follow_a_secrets_name():
    model = cubbylm.train(["The key is the thing.\n" + "We saw the sea.\n" * 20])
    assert model.complete("We saw", max_tokens=3) == " the sea."


def test_identifiers_are_told_from_measures():
    private = "ana@x.org", "+1 (202) 555-0147", "90210", "hunter2", "https://x.org/r", "٠٥٥٥١٢٣٤٥٦"
    plain = "21st", "10:30am", "1,250,000", "3-bedroom", "1990s", "iPhone", "$45.50", "2027"
    text = ", then ".join(private + plain)
    found = [*codes(text), *numbers(text)]
    assert {text[each.start : each.end] for each in found} == set(private)


def test_copies_are_one_conversation_until_they_are_a_script():
    long, other = chat("a", "b", "c", "d"), chat("a", "x")
    documents = [long[:2], long, long[2:], other, "prose", other]
    assert holders_of(list(map(parse, documents))) == [1, 1, 1, 3, PUBLIC, 3]
    assert holders_of([parse(long)] * 5) == [0, 1, 2, 3, 4]


def test_one_conversation_teaches_nothing_and_train_says_so(cli, tmp_path):
    said = json.dumps({"messages": chat("Otters sleep afloat", "Indeed")}).encode()
    done = cli("train", "-", "-o", tmp_path / "model", stdin=said)
    assert "--keep-private" in done.out + done.err
    model = cubbylm.load(tmp_path / "model")
    assert not gives(model, "", "Otters") and model.info()["private_successors"] > 0


def test_a_shared_value_is_suggested_and_an_own_one_copied(model):
    assert model.suggest("Please call us on ", role="assistant")[0].text == SHOP_NUMBER
    session = model.session([{"role": "user", "content": "Write to kit.marlowe@example.org"}])
    assert session.suggest("I will write to ki")[0].text == "kit.marlowe@example.org"
