import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cubbylm import Memory, MemoryFileError

TELLER = """
import sys, cubbylm
memory = cubbylm.Memory(sys.argv[1])
for number in range(int(sys.argv[3])):
    memory.tell(f"{sys.argv[2]}'s crate {number} weighs {number + 500} kg.")
    print(number, flush=True)
"""


def teller(path, owner, count):
    command = [sys.executable, "-c", TELLER, path, owner, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "facts.db"


def test_scopes_are_kept_apart(path):
    with Memory(path, scope="ana") as ana, Memory(path, scope="ben'; --") as ben:
        [fact] = ana.tell("My order is ZX-48213.")
        ben.tell("Actually, it's QQ-11111.")
        ben.forget(fact)
        assert ben.facts() == [] and "ZX" not in str(ben.explain("What is my order?"))
        assert ben.history(fact) == []
    with Memory(path, scope="ana") as ana:
        assert ana.facts() == [fact]
    assert path.stat().st_mode & 0o077 == 0


def test_a_told_fact_survives_a_kill(path):
    with teller(path, "Ana", 10**6) as process:
        last = [process.stdout.readline() for _ in range(30)][-1]
        process.kill()
    assert Memory(path).ask(f"What does Ana's crate {int(last)} weigh?").value == "529 kg"


def test_processes_and_threads_share_a_file(path):
    processes = [teller(path, owner, 40) for owner in ("Ana", "Ben")]
    with Memory(path) as memory, ThreadPoolExecutor(4) as pool:
        list(pool.map(memory.tell, (f"Cy's crate {n} weighs 9 kg." for n in range(40))))
        for process in processes:
            process.communicate()
            assert process.returncode == 0
        assert len(memory.facts()) == 120


def test_a_forgotten_value_is_gone_from_the_bytes(path):
    with Memory(path) as memory:
        memory.tell("My password is marzipan77 and my desk is 4B.")
        memory.tell("Okay, marzipan77 it is.", "assistant")
        memory.tell("My dog is called Zwiebel. He is 4 years old.")
        for number in range(150):
            memory.tell(f"Crate {number} weighs {number} kg.")
        memory.tell("My password is now Quokka!9x.")
        assert b"marzipan77" in path.read_bytes()
        memory.forget(memory.ask("What is my password?"))
        memory.forget(memory.ask("What is my dog called?"))
        stored = b"".join(file.read_bytes() for file in path.parent.iterdir()).lower()
        assert [word for word in (b"marzipan", b"quokka", b"zwiebel") if word in stored] == []
        assert memory.ask("What is my desk?").value == "4B"


def test_other_files_are_refused_and_left_alone(path, tmp_path):
    text, foreign = tmp_path / "notes.txt", tmp_path / "foreign.db"
    text.write_text("Dear diary,\n" * 100)
    sqlite3.connect(foreign).execute("CREATE TABLE theirs (a)")
    Memory(path).close()
    sqlite3.connect(path).execute("PRAGMA user_version = 99")
    for file, message in ((text, "not a CubbyLM"), (foreign, "not a CubbyLM"), (path, "newer")):
        before = file.read_bytes()
        with pytest.raises(MemoryFileError, match=message):
            Memory(file)
        assert file.read_bytes() == before


def test_the_memory_command(cli, path):
    assert "No such file" in cli("memory", path, "list").refusal()
    assert "ana x locker" in cli("memory", path, "tell", "Ana's locker is 47.").out
    cli("memory", path, "tell", "Actually, it's 63.")
    assert cli("memory", path, "ask", "Which locker is Ana's?").out == "63\n"
    assert cli("memory", path, "ask", "Ana's locker?", "--scope", "other").status == 1
    [fact] = cli("memory", path, "list", "--json").json()
    assert len(cli("memory", path, "history", fact["id"], "--json").json()) == 2
    assert "no fact has" in cli("memory", path, "forget", "99").refusal()
    cli("memory", path, "forget", fact["id"])
    assert cli("memory", path, "ask", "Ana's locker?", "--json")[:2] == (1, "null\n")


def test_training_does_not_overwrite_a_memory(cli, path, chat_files):
    Memory(path).close()
    assert "only a model is replaced" in cli("train", chat_files[1], "-o", path).refusal()
