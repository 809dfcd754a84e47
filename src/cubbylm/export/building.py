"""Write a folder that serves a model with no Python: a library for C, or a web page."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cubbylm.atomic import replace_file
from cubbylm.compiled.ahead import Interface, Target, object_file
from cubbylm.errors import CubbyError
from cubbylm.export import models, profiles, sessions
from cubbylm.export.calls import BAD_ARGUMENT
from cubbylm.export.secrets import LINKS, LOOSE, MINE, SURE
from cubbylm.model import Model

INTERFACE = Interface(
    __name__,
    "cubby_",
    (
        models.model_size, models.model_open, models.model_tokens,
        sessions.session_size, sessions.session_open, sessions.session_add, sessions.session_reset,
        sessions.session_attach, sessions.suggest, sessions.complete, sessions.letters,
        sessions.votes, sessions.score,
        profiles.profile_size, profiles.profile_open, profiles.profile_wants, profiles.learn,
        profiles.learn_chat, profiles.block, profiles.approve,
    ),
    BAD_ARGUMENT,
    SURE + LOOSE + LINKS + MINE,
)  # fmt: skip
_WEB = Target("wasm32-unknown-unknown", "mvp", "+simd128,+bulk-memory,+sign-ext,+mutable-globals")
_WEB_STACK = 1 << 18
_HERE = Path(__file__).parent


def export(model: Model, folder: Path, target: str, cpu: str = "") -> list[Path]:
    """Returns the files that it wrote. Others in the folder stay."""
    if model.borrowed is not None:
        raise CubbyError("this model drafts for an LLM; to export one, train it with no tokenizer")
    if target == "web" and cpu:
        raise CubbyError("the web has no processor to choose")
    files = _web_files() if target == "web" else _library_files(Target.of(target, cpu))
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        replace_file(folder / name, [content])
    model.save(folder / "model.cubby")
    return [folder / name for name in (*files, "model.cubby")]


def _web_files() -> dict[str, bytes]:
    exports = [f"--export={name}" for name in (*INTERFACE.names, "__heap_base")]
    options = ["--no-entry", "--strip-all", "--stack-first", "-z", f"stack-size={_WEB_STACK}"]
    wasm = _linked([*_linker("wasm-ld"), *options, *exports], object_file(INTERFACE, _WEB))
    page = {path.name: path.read_bytes() for path in sorted(_HERE.glob("web/*.*"))}
    return page | {"cubbylm.wasm": wasm}


def _library_files(target: Target) -> dict[str, bytes]:
    """Where ELF is not the format, the platform's own linker takes the object file."""
    linker = _linker("ld.lld") if target.is_elf else None
    files = {"cubbylm.h": (_HERE / "cubbylm.h").read_bytes()}
    files["cubbylm.o"] = object_file(INTERFACE, target)
    if linker:
        options = ["-shared", "-soname=libcubbylm.so", "--strip-all"]
        files["libcubbylm.so"] = _linked([*linker, *options], files["cubbylm.o"])
    return files


def _linker(name: str) -> list[str]:
    """LLD, under its own name or with Debian's version after it; or else the one inside Zig."""
    versions = (
        path.name for each in os.get_exec_path() for path in Path(each).glob(f"{name}-[0-9]*")
    )
    if found := next(filter(None, map(shutil.which, (name, *versions))), None):
        return [found]
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", name]
    raise CubbyError(
        'this needs a linker: install lld, or in the checkout run: pip install ".[web]"'
    )


def _linked(command: list[str], content: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "cubbylm.o"), Path(folder, "linked")
        source.write_bytes(content)
        run = subprocess.run([*command, source, "-o", output], capture_output=True, text=True)
        if run.returncode:
            raise CubbyError(f"the linker failed: {run.stderr.strip().partition(chr(10))[0]}")
        return output.read_bytes()
