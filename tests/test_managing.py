"""What people see and manage: speakers, lists, search, and forgetting that lasts."""

import datetime
import sqlite3

import pytest

from cubbylm import CubbyError, Memory
from tests.test_memory import answer, told, values

ADDRESS = "My address is 14 Larkspur Lane.", "I live at 14 Larkspur Lane."


def stored(path):
    return b"".join(file.read_bytes() for file in path.parent.iterdir()).lower()


def test_each_speaker_keeps_their_own(model):
    memory = Memory()
    said = {"Alice": "I live in Oslo.", "Bob": "I live in Rome."}
    for name, text in said.items():
        memory.tell(text, name)
    named = [{"role": "user", "name": name, "content": text} for name, text in said.items()]
    session = model.session(named)
    for each in (memory, session.memory):
        assert answer(each, "Where do I live?", "Alice") == "Oslo"
        assert answer(each, "Where do I live?", "Bob") == "Rome"
        assert answer(each, "Where does Alice live?") == "Oslo"
    assert session.messages() == named
    session.add("user", "Where do I live?", name="Alice")
    assert session.reply().text == "Oslo"


def test_a_slot_can_hold_several_values():
    memory = told("I'm allergic to peanuts.", "I am also allergic to shellfish.")
    fact = memory.ask("What am I allergic to?")
    assert (fact.value, values(fact.parts)) == ("peanuts, shellfish", ["peanuts", "shellfish"])
    memory.tell("I'm not allergic to peanuts.")
    assert answer(memory, "What am I allergic to?") == "shellfish"


@pytest.mark.parametrize(
    "said",
    [
        ["Add milk and eggs to my shopping list.", "Remove milk from my shopping list."],
        ["Put milk on the shopping list", "add eggs too", "Take the milk off the list."],
        ["Shopping list: tea, milk and eggs", "Please cross off tea and milk."],
        [
            "Add eggs to my shopping list.",
            "Add socks to my packing list.",
            "Did I add jam to the list?",
        ],
    ],
)
def test_a_list_gains_and_loses_members(said):
    memory = told(*said)
    assert answer(memory, "What is on my shopping list?") == "eggs"
    memory.tell("Remove eggs from my shopping list.")
    assert answer(memory, "What is on my shopping list?") is None


def test_put_sets_a_value_exactly():
    memory, motto = told("Ana's locker is 47."), "it is what it is; no?"
    memory.put("user", "motto", motto)
    fact = memory.put("Ana", "locker", "top left")
    assert answer(memory, "What is my motto?") == motto
    assert answer(memory, "Which locker is Ana's?") == "top left"
    assert values(memory.history(fact)) == ["47", "top left"]
    with pytest.raises(CubbyError, match="value is empty"):
        memory.put("Ana", "locker", " ")


def test_search_gives_whole_messages_with_speaker_and_time():
    memory, at = Memory(), datetime.datetime(2026, 3, 1, 9, tzinfo=datetime.UTC)
    memory.tell("Why did you give up the violin?", "Ana")
    memory.tell("My wrist never healed, so it hurt too much.", "Ben", at)
    for number in range(200):
        memory.tell(f"The bus was late again, by {number} minutes.", "Ana")
    hits = memory.search("Why did Ben stop playing the violin?", 2)
    assert ("My wrist never healed, so it hurt too much.", "Ben", at) in [hit[:3] for hit in hits]
    assert len(memory.search("bus", 50)) == 50 and memory.search("zebras") == []
    with pytest.raises(CubbyError, match="a time is"):
        memory.tell("Hello", at="soon")


def test_an_answer_is_found_deep_in_a_long_message():
    filler = "The meeting went on and nobody decided anything. " * 400
    assert (
        answer(told(f"{filler}The safe's code is 0451. {filler}"), "What is the safe's code?")
        == "0451"
    )


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_forgetting_reaches_every_message_and_lasts(model, tmp_path, journal):
    path, chat = tmp_path / "facts", [{"role": "user", "content": each} for each in ADDRESS]
    Memory(path).close()
    other = sqlite3.connect(path)
    other.execute(f"PRAGMA journal_mode = {journal}")
    with Memory(path) as memory:
        model.session(chat, memory)
        removed = memory.forget(memory.ask("What is my address?"))
        assert (len(removed.facts), removed.messages) == (2, 2)
        assert b"larkspur" not in stored(path)
        session = model.session(chat, memory)
        assert b"larkspur" not in stored(path) and "Larkspur" not in str(session.messages())
        assert answer(memory, "Where do I live?") is None and memory.search("Larkspur") == []
        session.add("user", ADDRESS[0])  # said anew, it is meant
        assert answer(memory, "What is my address?") == "14 Larkspur Lane"


def test_forgetting_spares_what_only_shares_characters():
    memory = told("My locker is 12.", "A: Your appointment is on 12 March.", "Ben's locker is 12.")
    memory.forget(memory.ask("What is my locker?"))
    assert values(memory.facts()) == ["12 March", "12"]


def test_forgetting_spares_other_speakers():
    memory, oslo = Memory(), "I live in Oslo."
    chat = [("Ana", oslo), ("Ben", oslo), ("Cara", "My flight to Oslo is on Monday.")]
    memory.tell_all(chat)
    assert memory.forget(memory.facts()[0]).messages == 1
    again = memory.tell_all((speaker, text + "\n") for speaker, text in chat)
    assert [each.text.strip() for each in again] == ["", oslo, chat[2][1]]


def test_a_span_that_fills_no_slot_can_be_forgotten():
    memory = told("Can you book me a table at Nopa for 7pm?", "A: Is Nopa the one downtown?")
    fact = memory.ask("Where is my table?")
    assert (fact.value, fact.id, memory.history(fact)) == ("Nopa", 0, [fact])
    assert memory.forget(fact).messages == 2
    assert "Nopa" not in str(memory.search("table downtown"))


def test_clear_empties_one_scope(tmp_path):
    with Memory(tmp_path / "facts", "ana") as ana, Memory(tmp_path / "facts", "ben") as ben:
        ana.tell("My password is marzipan.")
        ben.tell("My locker is 4.")
        ana.clear()
        assert (ana.facts(), values(ben.facts())) == ([], ["4"])
        assert b"marzipan" not in stored(tmp_path / "facts")


@pytest.mark.parametrize("text", ["My PIN is 4821.", "My PIN is 4821. \0"])
def test_a_chat_told_again_undoes_no_correction(text):
    memory = Memory()
    assert memory.tell_all([("user", text)])[0].is_new
    memory.tell("My PIN is 9999.")
    assert not memory.tell_all([("user", text)])[0].is_new
    assert answer(memory, "What is my PIN?") == "9999"


def test_a_new_chat_that_opens_like_an_old_one_is_kept():
    memory, asked = Memory(), ("assistant", "What is your seat number?")
    memory.tell_all([asked, ("user", "12"), ("assistant", "And your gate number?"), ("user", "31")])
    assert [each.is_new for each in memory.tell_all([asked, ("user", "31")])] == [False, True]
    assert answer(memory, "What is my seat number?") == "31"
