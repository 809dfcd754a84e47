"""The chance of each next character."""

import math
import random
import sys
from collections import Counter

import pytest

from cubbylm.tokens.spelling import MARKS
from tests.offered import scanned, taught
from tests.scripts import mixed_text


def plain_letters(model, profile, draft):
    """Of the next byte, for a draft in ASCII: a sum over every place where its token may open."""
    vocabulary, text, chances = model.vocabulary, f" {draft}".encode(), Counter()
    for opening in range(text.rindex(b" "), len(text) + 1):
        session, chance, typed = model.session(profile=profile), 1.0, text[opening:]
        session.push(vocabulary.marks["user"])
        for token in vocabulary.encode_marked(text[:opening]).tolist():
            votes = session.votes()
            chance *= votes[token] / votes.sum()
            session.push(token)
        votes = session.votes()
        for token, share in enumerate((votes / votes.sum()).tolist()):
            spelled = vocabulary.tokens[token]
            if token < MARKS:
                chances[""] += chance * share * (not typed)
            elif spelled.startswith(typed) and spelled[len(typed) :][:1].isascii():
                chances[spelled[len(typed) :][:1].decode() or None] += chance * share
    del chances[None]  # tokens that end at the caret belong to the next opening
    return {letter: chance / chances.total() for letter, chance in chances.items()}


@pytest.mark.parametrize("has_profile", [False, True])
@pytest.mark.parametrize(
    "draft",
    [
        "",
        "W",
        "Where is my ",
        "Where is my b",
        "Is the ka",
        "Ask Wojc",
        "Thank you very much.",
        "Hello",
    ],
)
def test_letters_are_a_sum_over_the_votes(model, draft, has_profile):
    profile = taught("Ask Wojciech", "Where is my boat, Wojciech?") if has_profile else None
    letters = model.session(profile=profile).letters(draft)
    expected = plain_letters(model, profile, draft)
    assert sum(abs(letters[each] - chance) for each, chance in expected.items()) < 0.03


def test_every_character_has_a_chance_and_together_they_make_one(model):
    dice, session = random.Random(0), model.session()
    for _ in range(60):
        letters = session.letters(mixed_text(dice, dice.randint(0, 5)))
        chances = list(letters.values())
        assert chances == sorted(chances, reverse=True) and chances[-1] > 0
        assert all(letters[each] > 0 for each in ["", *mixed_text(dice, 5)])
        unlisted = (sys.maxunicode + 2 - len(letters)) * letters["\U000e0fff"]
        assert math.fsum(chances) + unlisted == pytest.approx(1)


def test_scanning_spells_a_message_and_ends_it(model):
    assert scanned(model.session(), "Thank y", 30) == "Thank you very much."


@pytest.mark.parametrize("name", ["Siobhán", "Людмила", "𐐀𐐨𐐩𐐪𐐫𐐬"])
def test_a_character_of_several_tokens_is_one_letter(model, name):
    session = model.session(profile=taught(*[f"Ask {name} now"] * 3))
    assert scanned(session, f"Ask {name[:2]}").startswith(f"Ask {name} now")


def test_the_apostrophe_is_the_typists(model):
    session = model.session()
    assert next(iter(session.letters("I don't see it. I don"))) == "'"
    assert next(iter(session.letters("I don’t see it. I don"))) == "’"


def test_asking_for_letters_changes_no_later_answer(model):
    dice, session = random.Random(1), model.session()
    for _ in range(30):
        draft = "Where is my " + mixed_text(dice, 2)
        assert session.letters(draft) == model.session().letters(draft)
        assert session.suggest(draft) == model.session().suggest(draft)


def test_only_a_character_has_a_chance(model):
    letters = model.session().letters("Th")
    assert letters.get("語") == letters["語"] and letters.get("ab") is None
    with pytest.raises(KeyError):
        letters["ab"]
