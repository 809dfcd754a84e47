"""Suggestions allow for a slip of the finger, and for marks that are hard to type."""

import random

import pytest

import cubbylm
from tests.chats import GOODS, TOWNS
from tests.offered import accepted, taught, words

SENTENCES = [
    "There's a problem because we don't know the people",
    "C'est déjà le répertoire du système, et ça peut être utile",
    "Wir können zum Beispiel die Übersetzung für Straßen prüfen",
    "Пользователь ещё настраивает систему и пакеты",
]


@pytest.fixture(scope="module")
def polyglot():
    dice, vocabulary = random.Random(0), " ".join(SENTENCES).split()
    return cubbylm.train([" ".join(dice.choices(vocabulary, k=12)) for _ in range(150)]).session()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("becua", "because"), ("ebcau", "because"), ("sytsè", "système"), ("ситсе", "систему")],
        *[("prbl", "problem"), ("Beipi", "Beispiel"), ("Пользва", "Пользователь")],
        *[("peoop", "people"), ("uttil", "utile"), ("паккет", "пакеты")],
        *[("peipl", "people"), ("Übersetu", "Übersetzung"), ("пакнт", "пакеты")],
        *[("deja", "déjà"), ("etre", "être"), ("konn", "können"), ("Ubers", "Übersetzung")],
        *[("еще", "ещё"), ("Strase", "Straßen"), ("reeprt", "répertoire")],
        *[("dont", "don't"), ("Theres", "There's"), ("Cest", "C'est"), ("beisp", "Beispiel")],
    ],
)
def test_the_word_that_was_meant_comes_first(polyglot, typed, meant):
    assert accepted(polyglot, f"the {typed}")[0] == f"the {meant}"


def test_two_of_five_letters_swapped_seldom_lose_the_word(model):
    session = model.session()
    found = [
        word in words(session, f"{lead} {word[:at]}{word[at + 1]}{word[at]}{word[at + 2 : 5]}")
        for lead, each in (("Where is my", GOODS), ("Can you send the lamp to", TOWNS))
        for word in each
        for at in range(min(len(word), 5) - 1)
    ]
    assert sum(found) >= 0.9 * len(found)


def test_correct_typing_keeps_its_word_first(polyglot):
    for word in " ".join(SENTENCES).replace(",", "").split():
        for typed in range(4, len(word) + 1):
            assert words(polyglot, f"the {word[:typed]}")[0] == word


def test_two_slips_are_too_many(polyglot):
    assert "because" not in words(polyglot, "the ebcuas", 10)


def test_a_learned_name_is_mended_too(model):
    session = model.session(profile=taught("Ask Siobhán", "Siobhán knows"))
    for typed in ("Siobhan", "Soibh", "siob", "Sibh"):
        assert words(session, f"Ask {typed}")[0] == "Siobhán"


def test_a_mended_word_has_the_typists_apostrophe(polyglot):
    assert words(polyglot, "There’s a problem we dont")[0] == "don’t"


def test_ghost_text_only_adds_to_what_was_typed(polyglot):
    assert polyglot.complete("the becau").startswith("se")
    assert polyglot.complete("the becua") == ""
