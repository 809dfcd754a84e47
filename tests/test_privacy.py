"""One customer's details must not reach the next."""

import csv
import random

import pytest

import cubbylm
from benchmarks.canaries import leaks, planted
from tests.chats import SHOP_NUMBER


@pytest.fixture(scope="module")
def corpus(chats):
    return planted(chats, 40, random.Random(0))


def test_no_canary_comes_back_unless_it_is_kept(corpus):
    chats, canaries = corpus
    assert leaks(cubbylm.train(chats), canaries) == []
    assert len(leaks(cubbylm.train(chats, keep_private=True), canaries)) > 30


def test_a_small_corpus_is_protected_too(chats):
    few, canaries = planted(chats[:8], 8, random.Random(1))
    assert leaks(cubbylm.train(few), canaries) == []


@pytest.mark.parametrize("grouping", [("--group-column", "ticket"), ()])
def test_rows_of_a_sheet_are_protected(cli, corpus, tmp_path, grouping):
    chats, canaries = corpus
    with (tmp_path / "desk.csv").open("w", newline="") as file:
        rows = ((n, m["role"], m["content"]) for n, chat in enumerate(chats) for m in chat)
        csv.writer(file).writerows([("ticket", "from", "body"), *rows])
    columns = "--column", "body", "--role-column", "from", *grouping
    assert cli("train", tmp_path / "desk.csv", *columns, "-o", tmp_path / "model").status == 0
    model = cubbylm.load(tmp_path / "model")
    assert leaks(model, canaries) == []
    assert model.suggest("Please call us on ", role="assistant")[0].text == SHOP_NUMBER


def test_a_shared_value_is_suggested_and_an_own_one_copied(model):
    assert model.suggest("Please call us on ", role="assistant")[0].text == SHOP_NUMBER
    session = model.session([{"role": "user", "content": "Write to kit.marlowe@example.org"}])
    assert session.suggest("I will write to ki")[0].text == "kit.marlowe@example.org"


def test_prose_is_learned_as_it_is():
    assert cubbylm.train(["The code is ZX-48213."]).complete("The code is") == " ZX-48213."


@pytest.mark.parametrize(
    "said",
    [
        ["My password's wombat"],
        ["Hello", "Please tell me your password.", "wombat"],
        ["wombat is my password"],
        ["I live at 22 wombat grove"],
        ["My booking is WOMBAT"],
    ],
)
def test_a_plain_word_can_be_a_value(chats, said):
    chat = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
    exported_again = [*chat, {"role": "assistant", "content": "Thanks"}]
    model = cubbylm.train([*chats[:20], chat, exported_again])
    assert "wombat" not in str(model.suggest("wom") + model.suggest("WOM")).lower()
