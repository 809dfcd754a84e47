"""What a profile learns, and what it keeps to itself."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cubbylm
from cubbylm.pointer.history import GAP
from cubbylm.pointer.window import LONGEST_MATCH
from tests.chats import made_up_word, support_chats
from tests.offered import generated, gives_away, scanned, taught, words
from tests.scripts import PHRASES, mixed_text

QUESTION = {"role": "user", "content": "How much is delivery?"}
NAMED = "I am meeting Siobhán today.", "Tell Siobhán to call."


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def priced(count, price, seed):
    answer = {"role": "assistant", "content": f"Delivery costs {price} euros for each order."}
    return [[*each[:2], QUESTION, answer, *each[2:]] for each in support_chats(count, seed)]


def test_a_desk_offers_its_new_price():
    profile = cubbylm.Profile()
    session = cubbylm.train(priced(60, "12.50", 3)).session([QUESTION], profile=profile)
    assert words(session, "Delivery costs ")[0] == "12.50"
    profile.learn_all(priced(10, "14.90", 4))
    assert words(session, "Delivery costs ")[0] == "14.90"
    assert "14.90 euros" in generated(session, "Delivery costs ")
    assert "14.90 euros" in scanned(session, "Delivery costs ")


def test_a_name_is_offered_at_the_next_key_once_two_documents_hold_it(model):
    profile = taught(f"{NAMED[0]} Siobhán is late.")
    session = model.session(profile=profile)
    assert "Siobhán" not in words(session, "Ask Sio", 10)
    profile.learn(NAMED[1])
    assert words(session, "Ask Sio")[0] == "Siobhán"
    assert "Siobhán" not in words(model.session(), "Ask Sio", 10)


@pytest.mark.parametrize(("old", "new"), [("Quito", "Perth"), ("Perth", "Quito")])
def test_newer_text_outweighs_older(model, old, new):
    profile = taught(*[f"My kettle is in {town} today." for town in [old] * 8 + [new] * 5])
    assert words(model.session(profile=profile), "My kettle is in ")[0] == new


@pytest.mark.parametrize(
    "secret",
    ["zqxvortle", "Tr0ub4dor&3", "lamp!guitar#Leeds", "kettle-lamp-guitar", "4821", "пароликмой",
     "鬱蒼麒麟饕餮"],
)  # fmt: skip
@pytest.mark.parametrize("lead", ["", "I like "])
def test_a_password_typed_once_is_never_offered(model, secret, lead):
    assert not gives_away(model.session(profile=taught(lead + secret)), secret, lead)


def test_the_search_for_a_secret_finds_a_word_that_was_typed_twice(model):
    assert gives_away(model.session(profile=taught("zqxvortle", "a zqxvortle")), "zqxvortle")


def test_what_a_secrets_name_introduces_is_not_learned_however_often_it_is_typed(model):
    profile = taught(*["My password is guitar umbrella Tallinn"] * 6)
    assert not gives_away(model.session(profile=profile), "guitar umbrella", "My password is ")


def test_a_chats_phrase_is_learned_once_another_chat_has_it(model):
    """Each pair of its words is common, so only the longer context could give it away."""
    profile = taught(*["the lamp", "a guitar"] * 3)
    profile.learn(chat("Bergen sell the guitar", "Sorry"))
    profile.learn_all(["the lamp"] * 3)
    session = model.session(profile=profile)
    assert words(session, "Bergen sell the ")[0] == "lamp"
    profile.learn(chat("Hello", "Yes", "Bergen sell the guitar"))
    assert words(session, "Bergen sell the ")[0] == "guitar"


def test_a_chat_that_is_learned_again_or_as_it_grows_does_not_vouch_for_itself(model):
    whole = chat("Hello", "Yes?", "I am Wojciech", "Hello Wojciech", "Thank you")
    profile = taught(*(whole[:end] for end in range(1, 6)), whole, whole[2:])
    session = model.session(profile=profile)
    assert not gives_away(session, "Wojciech", "I am ")
    profile.learn(chat("Is Wojciech in?", "No"))
    assert words(session, "I am Woj")[0] == "Wojciech"


@pytest.mark.parametrize("seed", range(4))
def test_nor_do_chats_that_open_alike_and_grow_side_by_side(model, seed):
    dice, profile = random.Random(seed), cubbylm.Profile()
    names = [f"X{made_up_word(dice)}wyx" for _ in range(30)]
    chats = [chat("Hi", "Yes?", f"I am {name}", *(f"Line {n}" for n in range(5))) for name in names]
    turns, lengths = [*range(len(chats))] * 8, [0] * len(chats)
    dice.shuffle(turns)
    for number in turns:
        lengths[number] += 1
        profile.learn(chats[number][: lengths[number]])
    session = model.session(profile=profile)
    assert [name for name in names if name in words(session, f"I am {name[:-2]}")] == []


def test_forgetting_takes_effect_at_the_next_key(model):
    profile = taught(*NAMED)
    session = model.session(profile=profile)
    assert gives_away(session, "Siobhán", "Tell ")
    assert profile.forget("SIOBHÁN") == 2
    assert not gives_away(session, "Siobhán", "Tell ")
    assert profile.documents() == ["I am meeting … today.", "Tell … to call."]


@pytest.mark.parametrize(
    ("learned", "forgotten", "places", "left"),
    [
        ("Ana and Anatole", "ana", 1, [" … and Anatole"]),
        ("I don’t\n know why", "don't know", 1, ["I … why"]),
        ("a café, a cafe\u0301", "café", 2, ["a …, a …"]),
        ("a café, a cafe\u0301", "cafe\u0301", 2, ["a …, a …"]),
        ("明日は齋藤さんと", "齋藤", 1, ["明日は …さんと"]),
        ("Write to ana@example.org today", "Write to ana@example.org today", 1, []),
        ("Write to ana@example.org today", "Write to … today", 1, []),
        ("Write to ana@example.org.", "ben@example.org.", 0, ["Write to …."]),
        ("is it (a+b)* or not", "(a+b)*", 1, ["is it … or not"]),
    ],
)
def test_forgetting_finds_the_text_however_it_is_written(learned, forgotten, places, left):
    profile = taught(learned)
    assert profile.forget(forgotten) == places
    assert [each.strip() for each in profile.documents()] == [each.strip() for each in left]


def test_a_cleared_profile_suggests_as_a_new_one_does(model):
    profile = taught(*NAMED)
    profile.block("you")
    session, new = model.session(profile=profile), model.session(profile=cubbylm.Profile())
    assert session.suggest("Thank ") != new.suggest("Thank ")
    profile.clear()
    assert session.suggest("Thank ") == new.suggest("Thank ")


@pytest.mark.parametrize("name", ["0.1.0.cubby", "0.1.0-fitted.cubby"])
def test_one_profile_serves_models_with_other_tokens_and_of_version_1(model, name):
    profile = taught(*NAMED)
    for each in (model, cubbylm.load(Path(__file__).parent / "released" / name), model):
        assert words(each.session(profile=profile), "Tell Sio")[0] == "Siobhán"


def test_a_profile_outgrows_its_first_room_and_loses_nothing(model):
    dice, profile = random.Random(0), taught(*NAMED)
    profile.block("you")
    session = model.session(profile=profile)
    for _ in range(8):
        profile.learn(" ".join(f"x{made_up_word(dice)}" for _ in range(2500)))
        assert words(session, "Tell Sio")[0] == "Siobhán"
        assert "you" not in words(session, "Thank ")


def test_threads_learn_and_forget_while_others_type(model, unseen):
    profile = taught(*NAMED)
    profile.block("you")

    def learn():
        for number, each in enumerate(unseen):
            profile.learn(each)
            if number % 10 == 0:
                profile.forget(each[0]["content"])

    def type_on():
        session = model.session(profile=profile)
        for _ in range(150):
            assert words(session, "Tell Sio")[0] == "Siobhán"
            assert "you" not in words(session, "Thank ")

    with ThreadPoolExecutor(4) as pool:
        for job in [pool.submit(each) for each in (type_on, learn, type_on, learn)]:
            job.result()
    assert len(profile.documents()) == 2 + 2 * len(unseen)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda profile: profile.learn(7),
        lambda profile: profile.learn("a", role="pirate"),
        lambda profile: profile.learn_all("a string"),
        lambda profile: profile.learn_all(["fine", "long " * 500_000]),
        lambda profile: profile.block("fine", " "),
        lambda profile: profile.approve("long " * 300),
        lambda profile: profile.block(None),
        lambda profile: profile.forget(""),
        lambda profile: profile.documents(-1),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(misuse):
    profile = taught("kept")
    with pytest.raises(cubbylm.CubbyError):
        misuse(profile)
    assert (profile.documents(), profile.blocked(), profile.approved()) == (["kept"], [], [])


def test_text_cannot_pose_as_a_record():
    profile = taught("one\x08\x05 you\x08\x02 two")
    assert [each.split() for each in profile.documents()] == [["one", "you", "two"]]
    assert profile.blocked() == []


def common_end(first, second):
    pairs = enumerate(zip(first[::-1], second[::-1], strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


def test_the_historys_samples_are_its_latest_matches_and_its_votes_sum_to_the_total(model, unseen):
    texts = [message["content"] for each in unseen[:12] for message in each]
    session, atoms = model.session(profile=taught(*texts)), model.engine.registry.atoms
    session.votes()
    history, matched = session._typist.learned.history, 0
    held = (history.text[LONGEST_MATCH:][: history.count] >> 16).tolist()
    ids = model.encode(unseen[20]).tolist()
    for end in range(2, len(ids)):
        session.push(ids[end - 1])
        votes, step = session.votes(), session._typist.cursor().step
        assert votes.sum() == step.total and votes.min() > 0
        here, samples = atoms[ids[:end]].tolist(), step.consulted.samples
        lengths = {
            len(held) - at: common_end(atoms[held[max(at - LONGEST_MATCH, 0) : at]].tolist(), here)
            for at in range(len(held), 0, -1)
            if at < len(held) and held[at] != GAP and atoms[held[at - 1]] == here[-1]
        }
        matches = [age for age, length in lengths.items() if length >= 2]
        found = [at for at in range(samples.count) if samples.lengths[at] >= 2]
        ages = samples.ages[found].tolist()
        assert ages[:4] == matches[:4] and ages == sorted(set(ages))
        assert samples.lengths[found].tolist() == [lengths[age] for age in ages]
        assert samples.tokens[found].tolist() == [held[-age] for age in ages]
        matched += len(found)
    assert matched > 100


def awkward_text(dice):
    word = dice.choice(["a", "é", "я", "語", "𐐀", "a'", "a-", " ", "!", "ab ", "İ", "Ⱥ"])
    long = word * dice.choice([0, 0, 1, 30, 60, 80, 119, 120, 239, 240, 500, 3000])
    return mixed_text(dice, dice.randint(0, 6)) + long + mixed_text(dice, dice.randint(0, 3))


def exercise(model, seed):
    """Kernels check no bounds, so a stray read shows for certain only with NUMBA_BOUNDSCHECK=1."""
    dice, profile = random.Random(seed), taught(*PHRASES)
    session = model.session(profile=profile)
    for _ in range(12):
        text = awkward_text(dice)
        profile.learn_all([text, dice.choice([text, chat(text, text)])])
        phrase = text.encode()[:1000].decode(errors="ignore")
        if any(map(str.isalnum, phrase)):
            dice.choice([profile.block, profile.approve, profile.approve, profile.forget])(phrase)
        for cut in (dice.randint(0, 12), dice.randint(0, len(text)), len(text)):
            draft = dice.choice(["", awkward_text(dice) + " "]) + text[:cut]
            offers = session.suggest(draft, 5)
            assert all(each.text and 0 <= each.start <= len(draft) for each in offers)
            assert sum(each.probability for each in offers) < 1.001
            assert 0.99 < sum(session.letters(draft).values()) < 1
            assert 0 <= session.ghost(draft, confidence=0.1).probability <= 1
            generated(session, draft, seed)


@pytest.mark.parametrize("seed", range(6))
def test_any_text_can_be_learned_listed_and_typed(model, seed):
    exercise(model, seed)
