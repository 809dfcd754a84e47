"""A wrong offer costs more than none."""

import random

import numpy as np
import pytest

import cubbylm
from cubbylm.compiled.powers import FIRST_POWER, raise_all
from cubbylm.corpus.documents import parse
from cubbylm.evaluation.ghosts import ghost_figures, typed_with_ghosts


def told(model, *said):
    roles = ("user", "assistant") * len(said)
    return model.session([{"role": r, "content": t} for r, t in zip(roles, said, strict=False)])


def offers(session, draft):
    """Everything offered, however unlikely."""
    words = [each.text for each in session.suggest(draft, 20)]
    return " ".join([*words, draft.rpartition(" ")[2] + session.complete(draft, confidence=0)])


def test_ghost_text_is_as_long_as_its_confidence_allows(model):
    session = model.session()
    assert session.complete("You are wel", "assistant") == "come. Have a nice day!"
    assert session.complete("Hello, my n") == "ame is"
    assert session.ghost("Hello, my name is ") == ("", 0)
    ghosts = [session.ghost("Hello, my n", confidence=each) for each in (0.01, 0.8, 1)]
    assert len(ghosts[0].text) > len(ghosts[1].text) > len(ghosts[2].text) == 0
    assert 0.01 <= ghosts[0].probability < 0.8 <= ghosts[1].probability < 1


@pytest.mark.parametrize("characters", [1_000, 2_000, 3_000, 10_000])
def test_most_ghost_text_is_right(model, unseen, characters):
    figures = ghost_figures(model, list(map(parse, unseen[:10])), characters=characters)
    assert figures["ghost_right"] > 0.8 and figures["ghost_savings"] > 0.5


def test_the_ghost_text_protocol():
    counts = typed_with_ghosts("good day", lambda typed: {"g": "ame", "go": "od d"}.get(typed, ""))
    assert counts == {"characters": 8, "keys": 5, "shown": 2, "right": 1}


@pytest.mark.parametrize(
    ("said", "draft", "old", "new"),
    [
        (
            [
                "My email is ana@old.org.",
                "I will send the receipt to ana@old.org.",
                "No, my email is ana@new.org.",
            ],
            "I will send the receipt to ",
            "ana@old.org",
            "ana@new.org",
        ),
        (
            [
                "My address is 14 Larkspur Lane.",
                "It goes to 14 Larkspur Lane.",
                "Sorry, my address is 9 Quill Lane.",
            ],
            "It goes to 14 ",
            "Larkspur",
            "Quill",
        ),
        (
            ["My PIN is 4821.", "I noted 4821.", "My PIN is not 4821. It is 7730."],
            "I noted ",
            "4821",
            "7730",
        ),
    ],
)
def test_a_replaced_value_is_not_offered(model, said, draft, old, new):
    assert old in offers(told(model, *said[:2]), draft)
    session = told(model, *said)
    assert old not in offers(session, draft) + offers(session, draft + old[:2])
    assert new in offers(session, draft + new[:2])


@pytest.mark.parametrize(
    "draft", ["Cara's locker is ", "Cara's locker is 4", "Ana's seat is ", "My locker is"]
)
def test_another_slots_value_is_not_offered(model, draft):
    session = told(model, "Ana's locker is 47 and Ben's is 52.")
    assert "47" not in offers(session, draft) and "52" not in offers(session, draft)
    assert "52" in offers(session, "Ben's locker is ") and "47" not in offers(
        session, "Ben's locker is "
    )
    assert "47" in offers(session, "Did you say 4")


def test_a_number_is_never_a_guess():
    dice = random.Random(0)
    sums = [f"{dice.randrange(1000, 9999):,}.{dice.randrange(10, 99)}" for _ in range(200)]
    model = cubbylm.train([f"Your balance is ${each}. The fee is $2.50." for each in sums])
    session = model.session()
    for draft in ("Your balance is $", "Your balance is $4", "Your balance is $4,"):
        assert session.complete(draft) == ""
        numbers = [each.text for each in session.suggest(draft, 20) if "," in each.text]
        assert set(numbers) <= set(sums)
    assert session.complete("The fee is $", confidence=0.3).startswith("2.50")
    assert "7,777.77" in offers(told(model, "I owe 7,777.77"), "It was $7,")


def test_a_full_stop_glues_no_words_but_stays_in_an_address():
    text = "Have a great day.Thank you for the café.environment. The environment is on example.com"
    session = cubbylm.train([text] * 5).session()
    for draft in ("Have a great d", "Have a great day.", "for the caf", "for the café"):
        assert "y.T" not in offers(session, draft) and "é.e" not in offers(session, draft)
    assert session.suggest("for the caf")[0].text == "café"
    assert session.suggest("is on example.")[0].text == "example.com"


@pytest.mark.parametrize(("taught", "typed"), ["'’", "’'"])
def test_either_apostrophe_will_do(taught, typed):
    model = cubbylm.train([f"I don{taught}t know if it{taught}s late."] * 9)
    assert model.suggest(f"I don{typed}")[0].text == f"don{typed}t"
    assert (
        model.session().complete(f"I don{typed}t k", confidence=0.1) == f"now if it{typed}s late."
    )
    theirs = f"I don{typed}t know"
    assert model.score(theirs).bits == model.score(f"I don{taught}t know").bits
    assert "".join(piece for piece, _ in model.surprises(theirs)) == theirs
    assert told(model, f"Ask O{typed}Brien").suggest(f"O{typed}B")[0].text == f"O{typed}Brien"


@pytest.mark.parametrize("sentence", ["The zebu quaffed wassail. ", "ha ", "go on, "])
def test_a_completion_does_not_loop(model, sentence):
    assert model.complete(sentence * 6, max_tokens=500).count(sentence.strip()) <= 3


def test_a_number_that_repeats_itself_is_no_loop(model):
    session = told(model, "My card number is 4111 1111 1111 1111.", "Okay")
    assert "".join(t.text for t in session.generate("Use 4111 1111 1")).startswith("111 1111")


def test_repetition_earns_nothing_unless_copying_is_asked_for(model):
    real, junk = "People like the lamp very much.", "xq zzv kk9 "
    scores = [model.score(each).bits_per_byte for each in (real, junk * 2, junk * 99)]
    assert scores[0] < scores[2] == pytest.approx(scores[1], rel=0.15)
    copied = model.score(junk * 99, copy=True)
    assert copied.bits == model.bits(model.encode(junk * 99)).sum()
    assert copied.bits_per_byte < scores[2] / 2
    assert model.score_lines([junk * 99], copy=True).bits == pytest.approx(copied.bits)


@pytest.mark.parametrize("exponent", [8, 11, FIRST_POWER, 23, 80])
def test_integer_powers_match_real_ones(exponent):
    votes = np.sort(np.random.default_rng(0).integers(1, 2**37, 200))[::-1].copy()
    exact = (votes / votes[0]) ** (exponent / FIRST_POWER)
    raise_all(votes, exponent)
    assert np.abs(votes / votes[0] - exact).max() < 1e-5


@pytest.mark.parametrize("draft", ["We saw", "We saw "])
def test_temperature_sharpens_and_flattens(draft):
    model = cubbylm.train(["We saw cats."] * 6 + ["We saw dogs."] * 3)

    def commonest(temperature):
        return sum("cats" in model.complete(draft, 1, s, None, temperature) for s in range(200))

    assert 200 == commonest(0) >= commonest(0.2) > commonest(1) > commonest(2)


@pytest.mark.parametrize("value", [-0.1, 2.5, float("nan"), "1", True])
def test_a_bad_confidence_or_temperature_is_refused(model, value):
    with pytest.raises(cubbylm.CubbyError, match="confidence"):
        model.session().complete("Hel", confidence=value)
    with pytest.raises(cubbylm.CubbyError, match="temperature"):
        model.complete("Hel", temperature=value)
