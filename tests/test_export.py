"""`cubbylm export`, what it writes, and that each target agrees with Python."""

import inspect
import re
import subprocess
import typing
from pathlib import Path

import pytest

import cubbylm
from benchmarks import parity
from cubbylm.compiled.addresses import Address
from cubbylm.compiled.structs import Struct
from cubbylm.corpus.documents import ROLES, parse
from cubbylm.export import building, calls
from cubbylm.profile import LONGEST_DOCUMENT
from cubbylm.writing.letters import END_OF_MESSAGE
from cubbylm.writing.records import LONGEST_LISTED
from cubbylm.writing.state import MOST_WORDS
from tests.library import CONSTANTS, HEADER, STATUSES, Library, Opened

ROOT = Path(__file__).parent.parent


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def test_the_header_declares_the_kernels():
    def in_c(kind):
        is_pointer = kind is Address or (not typing.get_args(kind) and issubclass(kind, Struct))
        return "*" if is_pointer else "i" if kind is int else "*i"

    declared = {
        name: "".join("*" if "*" in each else "i" for each in listed.split(",") if each != "void")
        for name, listed in re.findall(r"int32_t (cubby_\w+)\(([^)]*)\);", HEADER)
    }
    assert declared == {
        name: "".join(in_c(each.annotation) for each in inspect.signature(call).parameters.values())
        for name, call in zip(building.INTERFACE.names, building.INTERFACE.functions, strict=True)
    }


def test_the_header_has_the_kernels_constants(model):
    writer = model.typist()._writer
    assert {getattr(calls, name): name for name in STATUSES.values()} == STATUSES
    assert CONSTANTS.items() >= {
        *((role.upper(), number) for number, role in enumerate(ROLES)),
        ("MOST_OFFERS", MOST_WORDS),
        ("TEXT_ROOM", len(writer.words)),
        ("MOST_LETTERS", len(writer.letters.codes)),
        ("END_OF_MESSAGE", END_OF_MESSAGE),
        ("LONGEST_DOCUMENT", LONGEST_DOCUMENT),
        ("LONGEST_PHRASE", LONGEST_LISTED),
    }


def test_mistakes_get_one_line_and_cost_no_file(cli, model_path, tmp_path, monkeypatch):
    def refusal(*words, output=tmp_path / "new"):
        return cli("export", model_path, "-o", output, *words).refusal()

    (tmp_path / "index.html").write_text("mine")
    assert "index.html" in refusal(output=tmp_path)
    assert "not a folder" in refusal(output=tmp_path / "index.html")
    assert "triple" in refusal("--target", "phone")
    assert "little-endian" in refusal("--target", "aarch64_be-linux-gnu")
    assert "no processor" in refusal("--cpu", "native")
    assert "processor" in refusal("--target", "native", "--cpu", "abacus")
    assert "processor" in refusal("--target", "riscv64-linux-gnu", "--cpu", "native")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(building.importlib.util, "find_spec", lambda _: None)
    assert "[web]" in refusal()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def typist_after(model, *messages):
    typist = model.typist()
    for text in messages:
        typist.append(model.vocabulary.encode_message("user", text))
    return typist


RECEIPT = "I will send the receipt to "
OLD_AND_NEW = "My email is ana@old.org.", f"{RECEIPT}ana@old.org.", "No, my email is ana@new.org."
LOCKERS = ("Ana's locker is 47 and Ben's is 52.",)


@pytest.mark.parametrize(
    ("messages", "draft", "value", "is_offered"),
    [
        (LOCKERS, "Cara's locker is ", "47", False),
        (LOCKERS, "Ben's is ", "52", False),
        (LOCKERS, "Ana's locker is 4", "47", True),
        (["Ana's locker is 47. It is 47, from 10:30."], "Ana's locker is ", "47", True),
        (OLD_AND_NEW, RECEIPT, "ana@old.org", False),
        (OLD_AND_NEW, RECEIPT + "ana", "ana@old.org", False),
        (OLD_AND_NEW, RECEIPT + "ana@n", "ana@new.org", True),
        (OLD_AND_NEW[:2], RECEIPT, "ana@old.org", True),
        (["I live in Oslo.", "No, I live in Rome."], "I live in ", "Rome", False),
        (["I live in Oslo.", "No, I live in Rome."], "I live in r", "Rome", True),
        (["I fly from Oslo to Rome."], "I fly from ", "Oslo", True),
    ],
)
def test_without_recall_neither_of_two_values_is_offered(model, messages, draft, value, is_offered):
    typist = typist_after(model, *messages)
    assert value in typist.words(draft, "user", 20)[0]
    typist.leave_out_recall()
    assert (value in typist.words(draft, "user", 20)[0]) == is_offered
    assert is_offered or value not in draft + typist.ghost(draft, "user", 1)[0]


@pytest.mark.export
def test_the_web_module_is_small_and_imports_nothing(cli, model_path, tmp_path):
    assert cli("export", model_path, "-o", tmp_path, "--target", "web").status == 0
    assert (tmp_path / "cubbylm.wasm").stat().st_size <= 400_000
    assert (tmp_path / "model.cubby").read_bytes() == model_path.read_bytes()
    module = "new WebAssembly.Module(fs.readFileSync('cubbylm.wasm'))"
    assert output_of("node", "-p", f"WebAssembly.Module.imports({module})", cwd=tmp_path) == "[]\n"


@pytest.mark.export
def test_the_example_suggests_as_one_types_with_libc_alone(cli, model_path, tmp_path):
    assert cli("export", model_path, "-o", tmp_path, "--target", "native").status == 0
    needed = output_of("nm", "-Duj", tmp_path / "libcubbylm.so").split()
    assert {"memset"} <= set(needed) <= {"memset", "memcpy", "memmove"}
    build = "-Wall -Wextra -Werror -I. -L. -lcubbylm -Wl,-rpath,$ORIGIN -o suggest".split()
    output_of("cc", ROOT / "examples/suggest.c", *build, cwd=tmp_path)
    shown = output_of("./suggest", "model.cubby", input="é\x7fI wo\t\t\nThank y\t", cwd=tmp_path)
    assert "I would like " in shown and "Thank you " in shown


@pytest.mark.export
def test_a_version_1_file_is_converted(cli, tmp_path):
    old = ROOT / "tests/released/0.1.0.cubby"
    assert cli("export", old, "-o", tmp_path, "--target", "native").status == 0
    opened = Opened(Library(tmp_path), (tmp_path / "model.cubby").read_bytes())
    assert opened.suggest("I would like t")[0] == "to"


@pytest.fixture(scope="module")
def script(chats, unseen):
    model = cubbylm.train(parity.with_scripts(list(map(parse, chats))))
    return parity.script_of(model, list(map(parse, unseen)), 1000)


@pytest.mark.export
@pytest.mark.parametrize("side", parity.SIDES)
def test_each_target_agrees_with_python(script, side, tmp_path):
    assert parity.differences(script, parity.SIDES[side](script.model, tmp_path)) == []
