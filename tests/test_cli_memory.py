"""The `memory` command."""

import json
import re
import shlex
from pathlib import Path

import pytest

from cubbylm import Fact, Memory
from cubbylm.cli import recall, terminal
from tests.test_cli import python

OSLO, ROME = "I live in Oslo.", "I live in Rome."
NINE, UNIX = "2026-03-21T09:00:00", 1_774_083_600
UTC = f"{NINE}+00:00"


def both(make):
    return [make("Alice", OSLO), make("Bob", ROME)]


EXPORTS = {
    "openai": (
        [{"messages": both(lambda n, t: {"role": "user", "name": n, "content": t, "at": NINE})}],
        NINE,
    ),
    "rows": (
        both(lambda n, t: {"author": {"id": len(n), "name": n}, "text": t, "ts": UNIX * 1000}),
        UTC,
    ),
    "sheet": (f"Chat ID,From,Sent At,Body\n1,Alice,{NINE},{OSLO}\n1,Bob,,{ROME}\n", NINE),
    "whatsapp": (f"21/03/26, 09:00 - Alice: {OSLO}\n21/03/26, 09:01 - Bob: {ROME}\n", NINE),
    "slack": (
        both(
            lambda n, t: (
                {"type": "message", "ts": f"{UNIX}.0", "user": f"U{len(n)}", "text": t}
                | {"user_profile": {"real_name": n}}
            )
        ),
        UTC,
    ),
    "telegram": (
        {
            "messages": both(
                lambda n, t: (
                    {"type": "message", "date": NINE, "date_unixtime": str(UNIX)}
                    | {"from": n, "from_id": f"user{len(n)}", "text": t}
                )
            )
        },
        UTC,
    ),
    "mail": (
        "".join(
            f"From a@example.org Sat Mar 21 09:00:00 2026\nFrom: {sender}\n"
            f"Date: Sat, 21 Mar 2026 09:00:00 +0000\n\n{text}\n\n"
            for sender, text in [
                ("=?utf-8?q?Alice?= <a@example.org>", OSLO),
                ('"Bob" <b@example.org>', ROME),
            ]
        ),
        UTC,
    ),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def memory(cli, path):
    return lambda *words, **more: cli("memory", path, *words, **more)


@pytest.mark.parametrize("kind", EXPORTS)
def test_a_chat_file_keeps_its_names_and_times(memory, tmp_path, kind):
    content, at = EXPORTS[kind]
    (tmp_path / "chat").write_text(content if isinstance(content, str) else json.dumps(content))
    told = [memory("tell", "--from", tmp_path / "chat").out for _ in range(2)]
    assert told == [
        "Read 2 messages: 2 new, with 2 facts.\n",
        "Read 2 messages: 0 new, with 0 facts.\n",
    ]
    assert memory("ask", "Where do I live?", "--speaker", "Bob").out == "Rome\n"
    [hit] = memory("search", "Oslo", "-k", 1, "--json").json()
    assert (hit["text"], hit["speaker"], hit["at"]) == (OSLO, "Alice", at)


def test_a_chatgpt_export_keeps_its_times(memory):
    content = {"content_type": "text", "parts": [OSLO]}
    message = {"author": {"role": "user"}, "content": content, "create_time": UNIX}
    export = [{"current_node": "a", "mapping": {"a": {"message": message}}}]
    memory("tell", "-", stdin=json.dumps(export).encode())
    assert memory("search", "Oslo", "--json").json()[0]["at"] == UTC


@pytest.mark.parametrize("dash", [[], ["-"]])
def test_piped_lines_are_messages(memory, dash):
    lines = f"{OSLO}\n\nMy seat is 9C.\n".encode()
    told = memory("tell", *dash, "--speaker", "Alice", "--at", UNIX, "--json", stdin=lines)
    assert told.json()["new"] == 2
    assert memory("search", "Oslo", "-k", 1).out == f"2026-03-21 09:00  Alice  {OSLO}\n"


def test_mistakes_are_named_and_make_no_file(memory, path, tmp_path):
    (chat := tmp_path / "chat.jsonl").write_text('{"text": "fine"}\n{"text": broken}\n')
    assert "line 2" in memory("tell", "--from", chat).refusal()
    assert "--from" in memory("tell", chat).refusal()
    assert "an attribute" in memory("put", "Ana", "9C").refusal()
    assert not path.exists()
    assert "ISO 8601" in memory("tell", OSLO, "--at", "soon").refusal()


def test_put_ask_and_forget(memory):
    memory("put", "Ana", "locker", "4711")
    memory("tell", *"Ben's seat is 9C.".split())
    assert memory("ask", "What is Ana's locker?").out == "4711\n"
    assert memory("forget", "What is Ana's locker?").out == "Forgot ana x locker, in 1 message.\n"
    assert memory("ask", "What is Ana's locker?", "--json")[:2] == (1, "null\n")
    assert memory("search", "4711", "--json")[:2] == (1, "[]\n")


def test_forget_takes_any_kind_of_answer_and_shows_no_value(monkeypatch, capsys):
    with Memory() as memory:
        said = "Thanks, Marta!", "My seat is 9C.", "My locker is 4711."
        _, [seat], [locker] = map(memory.tell, said)
        loose = Fact("Marta", "user", said[0], (8, 13), (0, 14), ("marta",), 1, id=0, message=1)
        for answer in (Fact.joining([seat, locker]), loose):
            monkeypatch.setattr(memory, "ask", lambda *_, answer=answer: answer)
            recall.forget(memory, "What is it?")
        assert memory.facts() == [] and "Marta" not in memory.text_of(1)
    assert capsys.readouterr().out.splitlines() == [
        "Forgot @user x seat, @user x locker, in 2 messages.",
        "Forgot the answer, in 1 message.",
    ]


def test_clear_must_be_confirmed_and_takes_one_scope(memory, monkeypatch):
    for scope in ("", "ana"):
        memory("tell", OSLO, "--scope", scope)
    assert "--yes" in memory("clear").refusal()
    assert "--scope" in memory("clear", "ana", "--yes").refusal()
    assert memory("clear", "--scope", "ana", "--yes").status == 0
    assert not memory("list", "--scope", "ana").out
    monkeypatch.setattr(terminal, "is_piped", lambda: False)
    for typed, is_kept in ((b"\n", True), (b"y\n", False)):
        memory("clear", stdin=typed)
        assert bool(memory("list").out) == is_kept


def test_ask_loads_nothing_that_it_does_not_need(memory, path):
    memory("tell", OSLO)
    done = python(
        "import sys, cubbylm.cli.main as cli\n"
        f"cli.app(['memory', {str(path)!r}, 'ask', 'Where do I live?'], standalone_mode=False)\n"
        "print(*{'numba', 'chardet', 'fastapi', 'mcp'} & sys.modules.keys(), end='')"
    )
    assert done.stdout == "Oslo\n"


def test_the_manuals_commands_run_as_shown(cli, tmp_path, monkeypatch):
    manual = (Path(__file__).parent.parent / "docs/memory-service.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"(?m)^\$ cubbylm (.*)\n((?:[^$`].*\n)*)", manual)
    assert commands
    for command, shown in commands:
        outcome = cli(*shlex.split(command))
        assert outcome.status == 0 and shown in ("", outcome.out)


def test_teach_with_no_rows_writes_a_ranker(cli, memory, tmp_path):
    ranker = tmp_path / "ranker"
    assert "unchanged" in cli("teach", "-o", ranker).out
    memory("tell", OSLO)
    assert memory("ask", "Where do I live?", "--ranker", ranker).out == "Oslo\n"
