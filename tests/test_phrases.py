"""Blocked and approved text."""

import random

import pytest
import regex

import cubbylm
from cubbylm.corpus.identifiers import UNSPACED
from tests.offered import accepted, generated, taught, words

IN_WORD = rf"[\p{{L}}\p{{M}}\p{{N}}--[{UNSPACED}]]"
BOUNDARY = f"(?:(?<!{IN_WORD})|(?!{IN_WORD}))"
SCRAPS = ["a", "B", "ab", "é", "É", "я", "Я", "語", "の", "7", "'", "’", ",", "-", *"    ", "\n"]
GREETING = "Thank you for calling Zorblax Ltd, on 0800 123 4567."


def scraps(dice, most):
    return "".join(dice.choices(SCRAPS, k=dice.randint(1, most)))


def pattern(phrase):
    loose = {" ": r"\s+", "'": "['’]", "’": "['’]"}
    return "(?V1i)" + BOUNDARY + "".join(loose.get(each, regex.escape(each)) for each in phrase)


def offers(session, draft):
    ghost = draft + session.complete(draft, confidence=0.05)
    return [
        *accepted(session, draft, 10),
        ghost,
        *(generated(session, draft, s) for s in (None, 1)),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_blocked_phrases_are_found_where_a_regex_finds_them(model, seed):
    dice, profile = random.Random(seed), cubbylm.Profile()
    profile.block(*filter(str.strip, (scraps(dice, 3) + dice.choice("aя語") for _ in range(25))))
    patterns = [regex.compile(pattern(each) + BOUNDARY) for each in profile.blocked()]
    session, outcomes = model.session(profile=profile), set()
    session.suggest()
    for _ in range(400):
        before, text = scraps(dice, 6), scraps(dice, 6)
        found = (at for each in patterns for at in each.finditer(before + text, overlapped=True))
        expected = any(each.end() > len(before) for each in found)
        assert session._typist.is_blocked(before, text) == expected, (before, text)
        outcomes.add(expected)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("blocked", "lead", "rest"),
    [
        ("YOU", "Thank ", "you"),
        ("a  nice day", "You are welcome. Have ", "a nice day"),
        ("don’t", "Where is my lamp? I ", "don't"),
        ("xochitl", "My friend is ", "Xochitl"),  # the conversation's
        ("wojciech", "Ask ", "Wojciech"),  # the profile's
        ("zorblax", "Thank you for calling ", "Zorblax"),  # in an approved phrase
        ("齋藤", "明日は", "齋藤"),
    ],
)
def test_what_is_blocked_is_never_offered_whatever_holds_it(model, blocked, lead, rest):
    profile = taught(*["Ask Wojciech now", "明日は齋藤さんと"] * 3)
    profile.approve(GREETING)
    said = [{"role": "user", "content": "My friend is Xochitl."}]
    session, mention = model.session(said, profile=profile), regex.compile(pattern(rest) + BOUNDARY)

    def is_offered():
        drafts = [lead + rest[:typed] for typed in range(len(rest))]
        return any(mention.search(each) for draft in drafts for each in offers(session, draft))

    assert is_offered()
    profile.block(blocked)
    assert not is_offered()


def test_a_slip_is_not_mended_into_a_blocked_word(model):
    profile = cubbylm.Profile()
    session = model.session(profile=profile)
    assert "kettle" in words(session, "the ketlte")
    profile.block("kettle")
    assert "kettle" not in words(session, "the ketlte", 10)


def test_blocking_spares_longer_words_and_a_phrases_parts(model):
    profile = cubbylm.Profile()
    profile.block("to", "nice day")
    session = model.session(profile=profile)
    assert "toaster" in words(session, "Where is my to")
    assert "nice" in words(session, "Have a ")
    assert "day" in words(session, "Have a da")


@pytest.mark.parametrize("lead", ["", "Hello Ana. "])
def test_an_approved_phrase_is_offered_whole_and_beats_the_corpus(model, lead):
    profile = cubbylm.Profile()
    session = model.session(profile=profile)
    assert words(session, f"{lead}Thank you ")[0] == "very"
    profile.approve(GREETING)
    for typed in range(len("Thank you"), len(GREETING) - 1):  # one character is no ghost
        assert session.complete(lead + GREETING[:typed]) == GREETING[typed:]
        assert (lead + GREETING).startswith(accepted(session, lead + GREETING[:typed])[0])


def test_where_approved_phrases_part_the_ghost_stops_and_the_latest_comes_first(model):
    profile = cubbylm.Profile()
    profile.approve("We are sorry for the delay.", "We are sorry for the damage.")
    session = model.session(profile=profile)
    assert session.complete("We are ") == "sorry for the"
    assert words(session, "We are sorry for the ")[:2] == ["damage", "delay"]
    assert session.complete("We are sorry for the de") == "lay."


@pytest.mark.parametrize("seed", range(5))
def test_an_approved_phrase_goes_on_from_wherever_a_regex_finds_its_start(model, seed):
    dice, profile = random.Random(seed), cubbylm.Profile()
    session, outcomes = model.session(profile=profile), set()
    for _ in range(40):
        profile.clear()
        profile.approve(f"q{scraps(dice, 12)}ab ab ab{scraps(dice, 9)} finis")
        [phrase] = profile.approved()
        typed = dice.randint(9, len(phrase) - 6)
        start = phrase[:typed].swapcase().replace("'", "’").replace(" ", dice.choice([" ", " \n"]))
        draft = scraps(dice, 3) + start
        expected = bool(regex.search(pattern(phrase[:typed]) + r"\Z", draft))
        ghost = session.complete(draft).replace("’", "'")  # it has the typist's apostrophe
        assert (ghost == phrase[typed:].replace("’", "'")) == expected, (phrase, draft)
        outcomes.add(expected)
    assert outcomes == {False, True}


def test_the_last_word_on_a_phrase_stands():
    profile = cubbylm.Profile()
    profile.approve("We don't mind", "Kind regards")
    profile.block("we DON’T mind", "rude", "rude")
    assert (profile.approved(), profile.blocked()) == (["Kind regards"], ["we DON’T mind", "rude"])
    profile.forget("rude")
    assert profile.blocked() == ["we DON’T mind"]


def test_a_long_list_is_kept_whole_and_one_too_long_is_refused(model):
    profile = cubbylm.Profile()
    profile.block(*(f"{'word ' * 190}{number}" for number in range(500)), "you")
    with pytest.raises(cubbylm.CubbyError, match="at most"):
        profile.block(*(f"{'more ' * 190}{number}" for number in range(50)))
    assert len(profile.blocked()) == 501
    assert "you" not in words(model.session(profile=profile), "Thank ")
