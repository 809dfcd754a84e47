import json
import re

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from cubbylm import CubbyError, Memory
from cubbylm.cli.prompt import prompt_for


@pytest.fixture
def session(model):
    session = model.session()
    session.add("user", "Ana's locker is 47 and Ben's is 52. Cy's locker is 90.")
    session.add("assistant", "Noted.")
    session.add("user", "My phone number is +1 (202) 555-0147, if you need it.")
    return session


def reply(session, message):
    session.add("user", message)
    return session.reply()


def test_the_slot_beats_the_latest_match(session):
    assert session.suggest("Ana's locker is ")[0][:2] == ("47", 16)
    assert session.suggest("So Ben's locker is 5")[0][:2] == ("52", 19)
    assert sum(each.probability for each in session.suggest("Ana's locker is ", 9)) <= 1


def test_a_slot_copies_its_whole_span_and_stops(session):
    assert session.complete("Your phone number is ") == "+1 (202) 555-0147"
    assert session.complete("Your phone number is") == " +1 (202) 555-0147"
    assert session.complete("Your phone number is +1 (20") == "2) 555-0147"
    assert session.suggest("Your phone number is +1 ")[0].text == "(202)"


def test_token_level_calls_leave_slots_out(model):
    bare = model.session()
    for token in model.encode([{"role": "user", "content": "Ana's locker is 47."}])[:-1]:
        bare.push(token)
    told = model.session([{"role": "user", "content": "Ana's locker is 47."}])
    assert (bare.votes() == told.votes()).all()


def test_a_reply_copies_declines_or_chats(session):
    assert reply(session, "Which locker is Ben's?").fact.value == "52"
    assert reply(session, "What is Dot's locker?") == ("I don't know.", None)
    assert reply(session, "Thank you very much.") == ("You are welcome.", None)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Actually, I live in Porto.", "Noted."),
        ("Did my payment go through?", "I don't know."),
        ("Is Paris the capital of Spain?", "I don't know."),
        ("Please erase my phone number.", "I can't do that."),
        ("Could you cancel my order?", "I can't do that."),
        ("Forget my phone number", "I can't do that."),
        ("Can you remind me of Ana's locker?", "47"),
    ],
)
def test_a_reply_claims_nothing_false(session, message, expected):
    session.add("user", "I live in Lisbon.")
    assert reply(session, message).text == expected


def test_small_talk_copies_no_earlier_reply(session):
    for _ in range(3):
        session.add("assistant", reply(session, "What is Dot's locker?").text)
        session.add("user", "Thanks")
        session.add("assistant", "I don't know.")
    assert reply(session, "Thanks").text in ("You are welcome.", "Okay.")


def test_a_reply_never_invents_a_value(model):
    session = model.session([{"role": "user", "content": "I would like to talk to someone."}])
    assert re.search(r"\d", "".join(token.text for token in session.generate()))
    assert not any(re.search(r"\d", session.reply(seed).text) for seed in (None, *range(20)))
    with pytest.raises(CubbyError):
        model.session().reply()


def test_a_forgotten_value_is_no_longer_suggested(model, tmp_path):
    session = model.session(memory=Memory(tmp_path / "facts"))
    session.add("user", "My order is ZX-48213 and my name is Okonkwo.")
    session.add("assistant", "I will look up ZX-48213.")
    assert session.suggest("It was Z")[0].text == "ZX-48213"
    elsewhere = Memory(tmp_path / "facts")
    elsewhere.forget(elsewhere.ask("What is my order?"))
    for draft in ("It was Z", "My order is ", "I will look up "):
        assert "ZX" not in str(session.suggest(draft, 20)) + session.complete(draft)
    assert session.suggest("Thanks, Oko")[0].text == "Okonkwo"


def test_facts_from_an_earlier_conversation_are_suggested(model):
    memory = Memory()
    memory.tell("My order is ZX-48213.")
    assert model.session(memory=memory).suggest("My order is ")[0].text == "ZX-48213"


def test_evidence_names_the_source_of_a_copy(model, session):
    recalled = session.explain("Ana's locker is ").supports[0]
    assert (recalled.slot > 0.5, recalled.source) == (True, (0, 16, 18))
    session.add("user", "Is Okonkwo in?")
    evidence = session.explain("I will ask for Ok")
    copied = evidence.supports[0]
    assert (copied.pointer > 0.5, copied.source, len(evidence.cells)) == (True, (3, 3, 10), 8)
    assert copied.contexts + copied.pointer + copied.slot == pytest.approx(1)
    assert model.session().explain("Thank you v").supports[0].contexts > 0.9


def test_chat(cli, model_path, tmp_path):
    memory = "--memory", tmp_path / "facts"
    cli("chat", model_path, *memory, stdin=b"Ana's locker is 47.\n")
    lines = "Which locker is Ana's?", "/why", "/facts", "/forget 1", "Which locker is Ana's?"
    out = cli("chat", model_path, *memory, stdin="\n".join(lines).encode()).out.splitlines()
    assert (out[0], out[-1]) == ("47", "I don't know.")
    assert re.search(r"47 +\d+ = ana \d+ x locker \d+", out[2])
    assert re.fullmatch(r"1 +ana x locker +47 +\(user\)", out[-3])


def test_tab_accepts_a_suggestion_in_chat(session):
    with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
        keys.send_text("Ana's lo\tis \t\r")
        assert prompt_for(session).prompt() == "Ana's locker is 47 "


def test_eval_grades_a_panel(cli, model_path, tmp_path):
    def row(kind, question, answer, *distractors):
        said = "Ana's locker is 47 and Ben's is B52.", question
        messages = [{"role": "user", "content": text} for text in said]
        return {"kind": kind, "messages": messages, "answer": answer, "distractors": distractors}

    rows = [
        row("a", "Ana's locker?", "47"),
        row("a", "Ben's locker?", "b52"),
        row("a", "Ben's locker?", "B52", "52"),
        row("b", "Cy's locker?", "3"),
        row("b", "Cy's locker?", None),
        row("b", "Ana's locker?", None),
    ]
    (tmp_path / "panel.jsonl").write_text("\n".join(map(json.dumps, rows)))
    counts = cli("eval", model_path, tmp_path / "panel.jsonl", "--json").json()
    assert counts.pop("kinds")["a"]["wrong"] == 1
    assert counts == {
        "answerable": 4, "right": 2, "exact": 2, "missed": 1,
        "unanswerable": 2, "abstained": 1, "wrong": 2,
    }  # fmt: skip


def test_reopening_a_conversation_keeps_later_corrections(model):
    memory, history = Memory(), [{"role": "user", "content": "My PIN is 4821."}]
    model.session(history, memory)
    memory.tell("My PIN is 9999.")
    assert reply(model.session(history, memory), "What is my PIN?").text == "9999"


def test_a_stranger_gets_no_one_elses_value(session):
    assert not re.search(r"\d", session.complete("Dora's locker is "))


@pytest.mark.parametrize(
    ("told", "read_back", "trace"),
    [
        ("My phone is 4155550134", "Your phone is 415-555-0134.", "0134"),
        ("My address is 14 Quill Street, Portland", "I'll ship to 14 Quill St.", "Quill"),
    ],
)
def test_a_read_back_in_another_form_is_forgotten_too(model, told, read_back, trace):
    session = model.session()
    session.add("user", told)
    session.add("assistant", read_back)
    session.memory.forget(session.memory.facts()[0])
    assert trace not in f"{session.messages()} {session.memory.facts(past=True)}"
