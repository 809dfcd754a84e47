import json
import os
import subprocess
import sys

import pytest

from cubbylm.cli.terminal import printable


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )


def test_train_from_standard_input_then_use(cli, tmp_path):
    path = tmp_path / "model"
    assert cli("train", "-", "-o", path, stdin=b"The cat sat on the mat.\n").status == 0
    assert cli("suggest", path, "The c", "--json").json()[0]["text"] == "cat"
    assert cli("complete", path, "The cat s").out == "at on the mat.\n"
    assert cli("info", path, "--json").json()["documents"] == 1
    assert "16 x 16" in cli("info", path).out


def test_context_and_role(cli, model_path):
    context = "--context", "Hello, my name is Greta."
    assert cli("suggest", model_path, "Hello ", *context).out.startswith("Greta")
    assert cli("complete", model_path, "Hello", *context).out.startswith(" Greta, how can")
    assert cli("complete", model_path, "You are", "--role", "assistant").out.startswith(" welcome")


def test_eval_reports_the_controls(cli, model_path, chat_files):
    figures = cli("eval", model_path, chat_files[1], "--json").json()
    assert figures["top3"] >= figures["top1"] > figures["successor_table_top1"]
    assert figures["keystroke_savings"] > 0.5
    scored = cli("score", model_path, chat_files[1], "--copy", "--json").json()
    assert figures["bits_per_byte"] == pytest.approx(scored["bits_per_byte"])
    printed = cli("eval", model_path, chat_files[1]).out
    assert "fixed list of 128" in printed
    assert f"ghost text right {figures['ghost_right']:.1%}" in " ".join(printed.split())


def test_repetition_is_cheap_only_with_copy(cli, model_path):
    plain, copied = (
        cli("score", model_path, "-", "--json", *flag, stdin=b"zxq vbk wjf " * 50).json()["bits"]
        for flag in ([], ["--copy"])
    )
    assert copied < plain / 2


def test_complete_takes_a_temperature(cli, model, model_path):
    hot = cli("complete", model_path, "Hello", "--seed", 1, "--temperature", 2).out
    assert hot == printable(model.complete("Hello", seed=1, temperature=2)) + "\n"
    assert hot != cli("complete", model_path, "Hello", "--seed", 1).out


def test_train_says_what_privacy_withheld(cli, tmp_path):
    chat = b'[{"role": "user", "content": "My lamp has been broken since last Tuesday."}]'
    words = "train", "-", "-o", tmp_path / "model", "--json"
    outcome = cli(*words, stdin=chat)
    assert "withheld {private_tokens} of {tokens} tokens".format(**outcome.json()) in outcome.err
    assert "--keep-private" in outcome.err
    assert "withheld" not in cli(*words, "--keep-private", stdin=chat).err


def test_score_gives_one_result_for_each_line(cli, model, model_path):
    lines = ["", "Thank you very much.", "  ", '{"not": "json"}', "zxq"]
    found = cli("score", model_path, "-", "--lines", "--json", stdin="\n".join(lines).encode())
    bits = [json.loads(line)["bits"] for line in found.out.splitlines()]
    assert bits == [model.score(line).bits for line in lines]


def test_bad_input_gets_one_line_and_leaves_the_model(cli, model_path, tmp_path):
    old, text = tmp_path / "old.cubby", tmp_path / "chats.jsonl"
    old.write_bytes(model_path.read_bytes())
    text.write_text('{"text": "fine"}\n{"text": broken}\n')
    assert "chats.jsonl, line 2" in cli("train", text, "-o", old).refusal()
    assert "missing.txt" in cli("train", tmp_path / "missing.txt", "-o", old).refusal()
    assert "no folder" in cli("train", text, "-o", tmp_path / "a/b").refusal()
    assert "not a CubbyLM model" in cli("suggest", text, "a").refusal()
    assert old.read_bytes() == model_path.read_bytes()


@pytest.mark.parametrize("source", ["notes.txt", "link.txt", "."])
def test_the_output_never_overwrites_an_input(cli, tmp_path, source):
    (tmp_path / "notes.txt").write_text("My only copy.")
    (tmp_path / "link.txt").symlink_to(tmp_path / "notes.txt")
    assert "inputs" in cli("train", tmp_path / source, "-o", tmp_path / "notes.txt").refusal()
    assert (tmp_path / "notes.txt").read_text() == "My only copy."


def test_an_output_replaces_only_its_own_kind(cli, model_path, tmp_path):
    first, second, empty = (tmp_path / name for name in ("a.jsonl", "b.jsonl", "empty"))
    for path in (first, second):
        path.write_text('{"text": "My only copy."}')
    assert "only a model" in cli("train", "-o", first, second).refusal()
    assert "only a ranker" in cli("teach", "-o", first, second).refusal()
    assert "only a ranker" in cli("teach", "-o", model_path).refusal()
    assert "only a table" in cli("lab", "census", "prime-zeta", "--export", first).refusal()
    assert first.read_text() == second.read_text()
    empty.touch()
    assert cli("train", first, "-o", empty).status == 0
    assert cli("train", first, second, "-o", empty, "--json").json()["documents"] == 2
    # A ranker may be replaced, so the refusal is of the rows.
    for version in (1, 2):
        empty.write_text(json.dumps({"format": f"cubbylm ranker {version}"}))
        assert "a recall row has" in cli("teach", "-o", empty, first).refusal()


def test_control_characters_never_reach_the_terminal(cli, tmp_path):
    cli("train", "-", "-o", tmp_path / "model", stdin=b"Look here \x1b[2J\x07 now")
    assert cli("complete", tmp_path / "model", "Look here").out == " \\x1b[2J\\x07 now\n"


def test_a_closed_pipe_is_quiet(model_path, tmp_path):
    (tmp_path / "lines").write_text("Thank you\n" * 50_000)
    command = f"{sys.executable} -m cubbylm score {model_path} {tmp_path}/lines --lines | head -1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert len(done.stdout.splitlines()) == 1
    assert [line for line in done.stderr.splitlines() if "compiling" not in line] == []


def test_import_and_help_load_no_compiler():
    done = python(
        "import sys, cubbylm.cli.main as cli\n"
        "cli.app(['--help'], standalone_mode=False)\n"
        "sys.exit('numba' in sys.modules or 'numpy' in sys.modules)"
    )
    assert (done.returncode, "suggest" in done.stdout) == (0, True)


def test_kernels_run_with_nowhere_to_cache_them():
    done = python(
        "import numpy, cubbylm.cli.terminal as terminal, cubbylm.compiled.logs as logs\n"
        "terminal.announce_compiling()\n"
        "print(logs.fixed_log2(numpy.array([8]))[0] >> logs.LOG_BITS)",
        HOME=os.devnull,
        XDG_CACHE_HOME=os.devnull,
        NUMBA_CACHE_DIR=os.devnull,
    )
    assert done.stdout == "3\n"
