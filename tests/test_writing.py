"""Suggestions, completions and scores, as a user calls them."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import cubbylm
from cubbylm import CubbyError
from cubbylm.evaluation.keystrokes import keys_to_type


def texts(suggestions):
    return [suggestion.text for suggestion in suggestions]


def test_a_partly_typed_word_is_completed(model):
    best = model.suggest("I would like t")[0]
    assert (best.text, best.start) == ("to", 13)
    assert 0.5 < best.probability <= 1
    assert texts(model.suggest("Where is my lamp? I do", 1)) == ["don't"]


def test_a_final_space_asks_for_the_next_word(model):
    found = model.suggest("I would like to ", 5)
    assert set(texts(found)[:2]) == {"return", "talk"}
    assert {suggestion.start for suggestion in found} == {16}
    assert len(set(texts(found))) == 5
    assert sum(suggestion.probability for suggestion in found) <= 1


@pytest.mark.parametrize("word", ["Okonkwo", "ZX-48213", "thess.k@example.org", "Zoë"])
def test_a_word_of_this_conversation_alone_is_completed(model, word):
    session = model.session([{"role": "user", "content": f"Please ask for {word}, thanks."}])
    assert word in texts(session.suggest(f"I found {word[:2]}"))
    assert word not in texts(model.suggest(f"I found {word[:2]}"))


def test_the_speaker_is_whoever_has_the_turn(model):
    session = model.session()
    session.add("user", "Hello, my name is Greta.")
    assert session.suggest("Hello ") == session.suggest("Hello ", role="assistant")
    assert session.suggest("Hello ") != session.suggest("Hello ", role="user")
    assert texts(session.suggest("Hello ", 1)) == ["Greta"]


def test_typing_key_by_key_gives_what_a_fresh_session_gives(model, unseen):
    dice, session, draft = random.Random(0), model.session(unseen[0]), ""
    for _ in range(300):
        draft = draft[:-1] if dice.random() < 0.2 else draft + dice.choice("the lamp  \n.,-'(é1")
        assert session.suggest(draft) == model.session(unseen[0]).suggest(draft)


def test_completion_stops_at_the_end_of_the_message(model):
    assert model.complete("Thank you v", max_tokens=500) == "ery much."
    assert model.complete("Thank you", max_tokens=1) == " very"
    assert model.complete("Thank you", max_tokens=0) == ""


def test_a_copy_stops_at_the_end_of_its_message(model):
    session = model.session()
    for _ in range(2):
        session.add("user", "jorum quaff wassail zebu")
        session.add("assistant", "Sorry, we have no lamp in stock.")
    assert "".join(token.text for token in session.generate("jorum quaff ")) == "wassail zebu"


def test_a_seed_samples_and_repeats(model):
    samples = [model.complete("Hello, my name is", seed=seed) for seed in range(12)]
    assert len(set(samples)) > 3
    assert samples[5] == model.complete("Hello, my name is", seed=5)


def test_score_counts_bytes_and_tokens(model):
    chat = [{"role": "user", "content": "é"}, {"role": "assistant", "content": ""}]
    score = model.score(chat)
    assert (score.bytes, score.tokens) == (4, len(model.encode(chat)) - 1)
    assert score.bits_per_byte == score.bits / 4
    assert model.score("Thank you very much.").bits < model.score("Much very you thank.").bits


def test_a_stream_scores_as_the_whole_does(model, monkeypatch):
    monkeypatch.setattr("cubbylm.model._BATCH", 5)
    lines = ["Hello, my name is Ana.", "\n\n  I would like", "\nthe lamp. \n"] * 3
    assert model.score_lines(lines) == pytest.approx(tuple(model.score("".join(lines))))


def test_threads_share_one_model(model, unseen):
    def work(chat):
        return model.score(chat), model.session(chat).suggest("I would like to ")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, unseen)) == list(map(work, unseen))


def test_the_keystroke_protocol():
    def suggest(typed):
        return {"": ["good"], "good mo": ["morning"]}.get(typed, [])

    assert keys_to_type("good morning!", suggest) == len(["good ", "m", "o", "rning", "!"])


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict([0, 10**6]),
        lambda model: model.predict([-1]),
        lambda model: model.predict([0.5]),
        lambda model: model.predict([[0], [1, 2]]),
        lambda model: model.predict([0], k=0),
        lambda model: model.predict([0], cells=0),
        lambda model: model.predict([0], cells=257),
        lambda model: model.decode([10**6]),
        lambda model: model.suggest("a", k=-1),
        lambda model: model.suggest("a", k=2.0),
        lambda model: model.suggest(None),
        lambda model: model.suggest("\ud800"),
        lambda model: model.suggest("a", role="narrator"),
        lambda model: model.complete("a", max_tokens=-1),
        lambda model: model.score(7),
        lambda model: model.session().push(10**6),
        lambda model: model.session().admitted(cells=-3),
        lambda _: cubbylm.train([]),
        lambda _: cubbylm.train(["a"], board=(5, 5)),
        lambda _: cubbylm.train(["a"], routes=["psychic"]),
        lambda _: cubbylm.train(["a"], max_size="1KB"),
        lambda _: cubbylm.train(["a"], memory="lots"),
    ],
)
def test_bad_arguments_are_refused(model, call):
    with pytest.raises(CubbyError):
        call(model)


def test_a_word_that_nothing_holds_is_not_finished(model):
    assert [each.text for each in model.suggest("My order is QV-4")] == ["QV-4"]
