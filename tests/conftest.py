import contextlib
import io
import json
import subprocess
import sys
from typing import NamedTuple

import pytest
from fastapi.testclient import TestClient

import cubbylm
from cubbylm.cli.main import main
from cubbylm.compiled import kernels
from cubbylm.serve.app import create_app
from tests.chats import support_chats


@pytest.fixture(scope="session")
def chats():
    return support_chats(900)


@pytest.fixture(scope="session")
def unseen():
    return support_chats(40, seed=1)


@pytest.fixture(scope="session")
def model(chats):
    return cubbylm.train(chats)


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "desk.cubby"
    model.save(path)
    return path


@pytest.fixture
def uncached(monkeypatch):
    """For a test's own kernel, as the cache would miss a change to the parts that it calls."""
    monkeypatch.setattr(kernels, "cached", lambda dispatcher: dispatcher)


@pytest.fixture(scope="session")
def chat_files(chats, unseen, tmp_path_factory):
    """The training chats and the unseen ones, as JSON Lines."""
    folder = tmp_path_factory.mktemp("chats")
    for name, each in (("train", chats), ("dev", unseen)):
        (folder / name).write_text("".join(json.dumps({"messages": c}) + "\n" for c in each))
    return folder / "train", folder / "dev"


@contextlib.contextmanager
def serving(*words):
    """A real `cubbylm serve`. Yields its address and its process."""
    command = [sys.executable, "-m", "cubbylm", "serve", "--port", "0", *map(str, words)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            yield next(line for line in process.stdout if "serving on" in line).split()[-1], process
        finally:
            process.terminate()


def in_process(served, **options):
    """A client of an application in this process, where a test can reach its parts."""
    app = create_app(served, **options)
    return TestClient(app, base_url="http://localhost", raise_server_exceptions=False)


@pytest.fixture(scope="session")
def server(model_path):
    with serving(model_path) as (address, _):
        yield address


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refusal(self):
        """The one line of a clean failure."""
        assert (self.status, self.out) == (1, "")
        [line] = [line for line in self.err.splitlines() if "compiling" not in line]
        return line


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["cubbylm", *map(str, words)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as exit:
            main()
        return Outcome(exit.value.code, *capsys.readouterr())

    return run
