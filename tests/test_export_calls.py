"""The C interface on bad input. With NUMBA_BOUNDSCHECK=1, a stray access stops the process."""

import random
from pathlib import Path

import numpy as np
import pytest

import cubbylm
from cubbylm.corpus.documents import Parsed, parse
from cubbylm.export.building import export
from cubbylm.writing.records import record_of
from tests import fuzzing
from tests.library import Library, Opened, Refusal, block
from tests.scripts import PHRASES, mixed_text

pytestmark = pytest.mark.export
NOT_UTF8 = b"\xff a\xf8b \xf9 caf\xc3 \x80 \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80".split()


@pytest.fixture(scope="module")
def c(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    export(model, folder, "native")
    return Library(folder)


@pytest.fixture
def opened(c, model_path):
    return Opened(c, model_path.read_bytes())


def status(call, *arguments):
    try:
        call(*arguments)
    except Refusal as refusal:
        return str(refusal)
    return "OK"


def test_each_kind_of_bad_file_has_its_status(c, model_path):
    whole, (tensors, metadata) = model_path.read_bytes(), fuzzing.contents(model_path)
    files = {
        "OK": [whole, fuzzing.signed(tensors, metadata | {"notes": '{"version":"9"}'})],
        "NOT_A_MODEL": [b"", b"cubby", whole[1:], b"Some text. " * 99],
        "CUT_OFF": [whole[:60], whole[:-1], whole[: len(whole) // 2], b"\xff" * 8 + whole[8:]],
        "DAMAGED": [
            whole + b" ",
            whole[:-1] + bytes([whole[-1] ^ 1]),
            whole.replace(b'"notes"', b'"nites"'),
            fuzzing.signed(tensors | {"more": np.zeros(0, np.uint8)}, metadata),
            fuzzing.signed(tensors | {"cells": np.zeros(1, np.int64)}, metadata),
        ],
        "TOO_NEW": [fuzzing.signed(tensors, metadata | {"version": "99"})],
        "TOO_OLD": [(Path(__file__).parent / "released/0.1.0.cubby").read_bytes()],
    }
    for wanted, each in files.items():
        assert {status(c.model_open, block(c.model_size()), file) for file in each} == {wanted}


def test_a_model_for_an_llm_is_refused(c, cli, model_path, tmp_path):
    path, (tensors, metadata) = tmp_path / "drafter.cubby", fuzzing.contents(model_path)
    tensors["borrowed.own_ids"] = np.array([99], np.uint16)
    tensors["borrowed.llm_ids"] = np.zeros_like(tensors["board.seats"])
    path.write_bytes(fuzzing.signed(tensors, metadata))
    assert status(c.model_open, block(c.model_size()), path.read_bytes()) == "NOT_FOR_TEXT"
    assert "LLM" in cli("export", path, "-o", tmp_path / "folder").refusal()


def test_a_damaged_header_is_refused(c, model_path):
    whole, dice = model_path.read_bytes(), random.Random(0)
    for _ in range(1500):
        at = dice.randrange(8 + int.from_bytes(whole[:8], "little"))
        byte = dice.choice([each for each in b'0189",[]\xff\0' if each != whole[at]])
        file = whole[:at] + bytes([byte]) + whole[at + 1 :]
        assert status(c.model_open, block(c.model_size()), file) != "OK"


def test_it_refuses_the_files_that_python_refuses_and_serves_the_rest(c, model_path, tmp_path):
    path, refusals = tmp_path / "damaged", []
    for is_refused in fuzzing.fuzz(model_path, path, range(300)):
        refusals.append(is_refused)
        assert (status(Opened, c, path.read_bytes()) != "OK") == is_refused
        if not is_refused:
            opened = Opened(c, path.read_bytes())
            opened.learn(parse(fuzzing.TEXT + " My password is x."))
            c.session_add([opened.session], 0, fuzzing.TEXT.encode())
            assert len(opened.suggest("i don’t s")) <= 3 and opened.score(fuzzing.TEXT).tokens
    assert 0 < sum(refusals) < len(refusals)


def test_bad_arguments_get_a_status(c, opened):
    model, session, profile = [opened.model], [opened.session], [opened.profile]
    offers, room, one = np.empty((101, 4), np.int64), block(2000), np.ones(1, np.int32)
    refused = {
        "NO_ROOM": [
            (c.model_open, block(c.model_size() - 1), opened.file),
            (c.session_open, block(0), model),
            (c.session_open, block(len(opened.session) - 1), model),
            (c.profile_open, block(len(opened.profile) - 1), model, b""),
            (c.suggest, session, 0, b"I wo", offers[:3], room[:5]),
            (c.complete, session, 0, b"I wo", 0, [offers], room[:0]),
            (c.votes, session, 0, b"", offers[:9]),
            (c.learn, profile, 0, b"Hello", room[:22]),
        ],
        "BAD_ARGUMENT": [
            (c.model_tokens, None),
            (c.session_add, session, 4, b"Hello"),
            (c.session_add, session, -2, b"Hello"),
            (c.session_add, session, 0, None, 1),
            (c.session_add, session, 0, [b"Hello"], -1),
            (c.suggest, session, 0, b"", offers, room),
            (c.suggest, session, 0, b"", offers[:0], room),
            (c.complete, session, 0, b"", 1_000_001, [offers], room),
            (c.score, session, 0, b"", None),
            (c.profile_size, model, -1),
            (c.learn, profile, 4, b"Hello", room),
            (c.learn, profile, 0, room[:5], room),
            (c.learn, profile, 0, b"a" * 2_000_001, block(2_100_000)),
            (c.learn_chat, profile, 0, [one], one, b"a", room),
            (c.learn_chat, profile, 1, None, one, b"a", room),
            (c.learn_chat, profile, 1, [one], -one, b"a", room),
            (c.learn_chat, profile, 1, [one], one, b"", room),
            (c.learn_chat, profile, 1, [one], one, b"ab", room),
            (c.block, profile, b" \n", room),
            (c.approve, profile, b"a" * 1001, room),
        ],
        "NOT_OPEN": [
            (c.session_size, session),
            (c.session_reset, profile),
            (c.session_attach, session, model),
            (c.profile_wants, [room]),
            (c.suggest, [opened.session.copy()], 0, b"", offers[:3], room),
        ],
        "DAMAGED": [(c.profile_open, opened.profile.copy(), model, b"\6 " + b"a" * 1001 + b"\b")],
        "BAD_TEXT": [
            (c.learn_chat, profile, 1, [one.repeat(2)], one.repeat(2), "é".encode(), room),
            *((c.session_add, session, 0, text) for text in NOT_UTF8),
            *((c.letters, session, 0, text, offers) for text in NOT_UTF8),
            *((c.learn, profile, 0, text, room) for text in NOT_UTF8),
            *((c.profile_open, opened.profile.copy(), model, text + b"\b") for text in NOT_UTF8),
        ],
    }
    before = opened.suggest("")
    for wanted, each in refused.items():
        assert [status(*call) for call in each] == [wanted] * len(each)
    assert opened.suggest("") == before


def test_a_session_stops_when_its_model_or_profile_is_replaced(c, opened, unseen, tmp_path):
    cubbylm.train(unseen).save(tmp_path / "other")
    other = Opened(c, (tmp_path / "other").read_bytes())
    assert status(c.session_attach, [opened.session], [other.profile]) == "BAD_ARGUMENT"
    assert status(c.profile_open, opened.profile, [opened.model], b"\xff\b") == "BAD_TEXT"
    assert status(opened.suggest, "") == "NOT_OPEN"
    c.session_attach([opened.session], None)
    assert opened.suggest("")
    c.model_open(opened.model, other.file)
    assert status(opened.suggest, "") == "NOT_OPEN"


def test_awkward_text_and_edited_records_are_harmless(c, opened):
    dice, scraps = (
        random.Random(0),
        [*map(chr, range(10)), "12", " my password is ", "?\n", "a" * 300],
    )

    def awkward():
        return "".join(dice.choice(scraps) + mixed_text(dice, 2) for _ in range(dice.randrange(9)))

    for _ in range(400):
        opened.load((awkward() + awkward()).encode()[:900].decode(errors="ignore").encode())
        text = awkward()
        record = opened.learn(Parsed([("user", text), ("tool", awkward())], is_chat=True))
        assert record.decode().count("\b") == bool(record)
        c.session_add([opened.session], dice.randrange(-1, 4), text.encode())
        draft = text[: dice.randint(0, len(text))] * dice.choice([1, 1, 1, 200])
        assert len(opened.suggest(draft, 20)) <= 20 and "\n" not in "".join(opened.suggest(draft))
        opened.complete(draft)


def test_the_turn_passes_and_a_reset_leaves_no_trace(c, opened):
    c.session_add([opened.session], -1, b"Hello, my name is Zbigniew.")
    assert opened.suggest("") == opened.suggest("", role=1) != opened.suggest("", role=0)
    assert opened.suggest("Hello Zb")[0] == "Zbigniew"
    opened.list("block", "would")
    c.session_reset([opened.session])
    assert b"bigniew" not in opened.session.tobytes()
    assert opened.suggest("") == opened.suggest("", role=0)
    assert "would" not in opened.suggest("I wo")


def test_a_long_text_is_read_whole(c, opened, model):
    text = " ".join(random.Random(0).choices(PHRASES, k=6000)) + " Zbigniew"
    assert opened.score(text) == pytest.approx(model.score(text), rel=1e-9)
    assert opened.score("") == pytest.approx(model.score(""))
    c.session_add([opened.session], 0, text.encode())
    votes, session = np.empty(len(model.vocabulary), np.int64), model.session()
    c.votes([opened.session], 1, b"", votes)
    for token in model.vocabulary.encode_marked(
        model.vocabulary.marked([("user", text), ("assistant", "")])
    ):
        session.push(token)
    assert (votes == session.votes()).all()


def test_records_load_what_was_taught_and_forget_what_is_dropped(opened):
    records = [opened.learn(parse(f"{each} to Zbigniew.")) for each in ("Write", "Talk")]
    records.append(opened.list("approve", "Kind  regards,\nthe desk"))
    opened.load(b"".join(records) + b"\1 cut sh\xc3")
    assert opened.suggest("Talk to Zb")[0] == "Zbigniew"
    assert opened.complete("Kind regards, ") == "the desk"
    opened.load(b"".join(records).replace(b" Zbigniew", b"\7"))
    assert "Zbigniew" not in opened.suggest("Talk to Zb")


def test_a_full_profile_says_what_it_wants(c, opened):
    text, records = " ".join(PHRASES * 20), b""
    while not c.profile_wants([opened.profile]):
        records += opened.learn(parse(text))
    larger = block(c.profile_wants([opened.profile]))
    c.profile_open(larger, [opened.model], records)
    assert len(larger) > len(opened.profile) and c.profile_wants([larger]) == 0


PRIVATE = [
    "Call me on +44 (20) 7946-0958 or ٠١٢٣٤٥٦٧٨ at 10:30am on the 3rd, for a 2-day stay at $50.",
    "Order ZX-48213, see https://example.org/a_b, www.example.org or write to <ana+1@example.org>.",
    "The key aBcDeFgHiJ opens locker 47; the zip is 90210.",
    "My password is marzipan. I do love Marzipan!",
    "marzipan is my password",
    "Try blue!horse or a+b, then. मेरे पासवर्डों में ये दो हैं गुलाब कमल",
    "The PIN for the side door is:\n  blue horse, I think.",
    "DB_PASSWORD=hunter and api key - open sesame",
    "Mein Passwort lautet Apfelbaum. Мой пароль: ромашка. 我的密码是芝麻开门。谢谢",
    "My username is bluejay, and my address's Rose Cottage.",
    "What is the password?\nIt was marzipan\nThanks",
    "I live at 14 Larkspur Lane, near 7 rue Victor Hugo and in Hauptstrasse 5.",
    "Nothing to hide, in a pinch: the keyboard is passable.",
]


def test_it_withholds_what_python_withholds(opened):
    asked = [
        ("assistant", "Your passcode, please."),
        ("user", "tulip"),
        ("assistant", "Tulip it is"),
    ]
    documents = [Parsed([("user", text)], is_chat) for text in PRIVATE for is_chat in (False, True)]
    documents += [Parsed([("assistant", text), ("user", "Well then")], True) for text in PRIVATE]
    for document in [*documents, Parsed(asked, True)]:
        assert opened.learn(document).decode().lstrip("1") == record_of(document) + "\b"


def test_no_word_of_scrambled_secrets_escapes_that_python_withholds(opened):
    dice, words = random.Random(0), " ".join(PRIVATE + PHRASES).split(" ")
    for _ in range(1500):
        starts = [dice.randrange(len(words)) for _ in range(4)]
        text = " ".join(word for start in starts for word in words[start : start + 4])
        document = Parsed([("user", text)], is_chat=dice.random() < 0.5)
        kept = opened.learn(document).decode().lstrip("1")[1:-1].replace("\7", " ")
        assert all(word in record_of(document) for word in kept.split()), text
