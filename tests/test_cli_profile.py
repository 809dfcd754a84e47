"""`cubbylm profile`, `--profile`, and what Tab does in the terminal."""

import json

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import cubbylm
from cubbylm.cli.prompt import prompt_for
from tests.test_cli import python

CHAT = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Ask Zorblax"}]


@pytest.fixture
def profile(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Ask Zorblax\n\nTell Zorblax\n")
    (tmp_path / "chats").mkdir()
    (tmp_path / "chats" / "a.jsonl").write_text(json.dumps({"messages": CHAT}))
    (tmp_path / "sheet.csv").write_bytes("id,note\n1,Dobrý večer\n".encode("cp1250"))
    return lambda *words, **options: cli("profile", "ana.db", *words, **options)


@pytest.mark.parametrize(
    ("words", "documents"),
    [
        (["Ask Zorblax"], ["Ask Zorblax"]),
        (["Ask", "Zorblax"], ["Ask Zorblax"]),
        (["Ask " * 2000], ["Ask " * 2000]),
        (["notes.txt"], ["Ask Zorblax\n\nTell Zorblax"]),
        (["--from", "notes.txt", "--lines"], ["Ask Zorblax", "Tell Zorblax"]),
        (["notes.txt", "--text"], ["notes.txt"]),
        (["chats"], [CHAT]),
        (["sheet.csv", "--column", "note", "--encoding", "cp1250"], ["Dobrý večer"]),
        (["-"], ["Piped in"]),
        ([], ["Piped in"]),
    ],
)
def test_learn_takes_text_or_files(profile, words, documents):
    learned = profile("learn", *words, "--json", stdin=b"Piped in\n").json()
    assert learned == {"learned": len(documents)}
    assert profile("list", "--json").json()["documents"] == documents


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["list"], "No such file"),
        (["forget", "Zorblax"], "No such file"),
        (["clear", "--yes"], "No such file"),
        (["learn", "ntoes.txt"], "no file ntoes.txt"),
        (["block", "ntoes.txt"], "no file ntoes.txt"),
        (["block", r"C:\My Files\words.txt"], "no file C:"),
        (["approve", "sheet.csv", "--column", "nope"], "nope"),
        (["learn", "See", "notes.txt"], "not both"),
        (["learn", "notes.txt", "--role", "wizard"], "a role is one of"),
        (["learn", "notes.txt", "sheet.csv", "--column", "nope"], "nope"),
        (["block", " "], "needs some text"),
        (["clear", "Zorblax"], "takes no text"),
    ],
)
def test_a_refusal_makes_no_file(profile, tmp_path, words, cause):
    assert cause in profile(*words).refusal()
    assert not (tmp_path / "ana.db").exists()


def test_role_is_for_prose_in_files_too(profile, tmp_path):
    profile("learn", "notes.txt", "chats", "--role", "assistant")
    assert b"\x02 Ask Zorblax\n" in (tmp_path / "ana.db").read_bytes()
    assert profile("list", "--last", 1, "--json").json()["documents"] == [CHAT]


def test_phrases_are_listed_forgotten_and_cleared(profile, tmp_path):
    profile("learn", "chats")
    assert profile("block", "chats", "example.com", "notes.txt").out == "Blocked 4 phrases.\n"
    assert profile("approve", stdin=b"Kind \x1b[2Jregards\n").out == "Approved 1 phrase.\n"
    assert profile("forget", "Zorblax", "--json").json() == {"places": 3}
    assert b"Zorblax" not in (tmp_path / "ana.db").read_bytes()
    assert "does not hold" in profile("forget", "Zorblax").refusal()
    assert profile("list").out.splitlines() == [
        "learned   user: Hello",
        "          assistant: Ask …",
        "blocked   chats",
        "blocked   example.com",
        "approved  Kind \\x1b[2Jregards",
    ]
    assert "--yes" in profile("clear").refusal() and profile("list").out
    assert profile("clear", "--yes").status == 0 and not profile("list").out


@pytest.mark.parametrize(
    ("sheet", "flags"),
    [
        ('"Hello, Zoë"\n"Say ""hi"""\n', []),
        ('Text\nHello, Zoë\n"Say ""hi"""\n', []),
        ('id;Phrase\n1;Hello, Zoë\n2;"Say ""hi"""\n;\n', ["--column", "Phrase"]),
    ],
)
def test_a_sheet_gives_its_cells_as_phrases(profile, tmp_path, sheet, flags):
    (tmp_path / "list.csv").write_text(sheet, "utf-8-sig", newline="\r\n")
    profile("approve", "list.csv", *flags)
    assert profile("list", "--json").json()["approved"] == ["Hello, Zoë", 'Say "hi"']


def test_it_starts_without_the_compiler(tmp_path):
    (tmp_path / "notes.txt").write_text("Ask Zorblax")
    words = ["profile", str(tmp_path / "ana.db"), "learn", str(tmp_path / "notes.txt"), "--json"]
    done = python(
        "import sys, cubbylm.cli.main as cli\n"
        f"cli.app({words}, standalone_mode=False)\n"
        "print('numba' in sys.modules)"
    )
    assert done.stdout == '{"learned": 1}\nFalse\n'


def test_chat_teaches_what_suggest_and_complete_draw_on(cli, profile, model_path):
    def run(command, *words, **options):
        return cli(command, model_path, *words, "--profile", "ana.db", **options)

    assert "No such file" in run("suggest", "Ask Zo").refusal()
    said = b"Ask Zorblax\nTell Zorblax\nMy dog is called Pickles.\n/forget What is my dog called?\n"
    assert "what you type is learned" in run("chat", stdin=said).err
    documents = profile("list", "--json").json()["documents"]
    assert documents == ["Ask Zorblax", "Tell Zorblax", "My dog is called …."]
    assert run("suggest", "Ask Zo", "--json").json()[0]["text"] == "Zorblax"
    assert run("complete", "Ask Zo").out.startswith("rblax")


def typed(model, keys):
    with create_pipe_input() as pipe, create_app_session(pipe, DummyOutput()):
        pipe.send_text(f"{keys}\r")
        return prompt_for(model.session()).prompt()


def test_tab_replaces_a_slip(model):
    assert typed(model, "I would like to retrun\tit") == "I would like to return it"


def test_tab_adds_no_space_in_a_script_without_them():
    model = cubbylm.train(["設定ファイルを開きます。"] * 20)
    text = typed(model, "設定フ\t")
    assert len(text) > 3 and "設定ファイルを開きます。".startswith(text)
