"""The model that is being served, and taking up a new one when its file changes."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from cubbylm.model import Model, load
from cubbylm.profile import Profile
from cubbylm.serve.profiles import ServedProfile

_LOOK_EVERY = 0.25  # seconds


class Served:
    """A request reads `model` once, and keeps that one to its end."""

    def __init__(self, model: Model, name: str, profile: ServedProfile | None = None) -> None:
        self.name, self.profile = name, profile
        self.take_up(model)

    def take_up(self, model: Model) -> None:
        """Its kernels are loaded and the profile is read first, so that no request waits."""
        session = model.session([{"role": "user", "content": "Hello"}], profile=self.profile)
        session.explain("Hel")
        session.complete("Hel")
        session.letters("Hel")
        session.reply()
        session.reply(seed=0, temperature=0.5)
        model.score("Hello")
        self.model, self.since = model, int(time.time())

    def blocks(self) -> Profile | None:
        """For OpenAI's routes, which give the model's own text, short of what is blocked."""
        return self.profile.blocks_alone() if self.profile else None


class ServedFile(Served):
    def __init__(
        self, path: Path, note: Callable[[str], None], profile: ServedProfile | None = None
    ) -> None:
        self._path, self._note = path, note
        self._tried = self._seen = self._stamp()
        super().__init__(load(path), path.stem, profile)

    def follow(self) -> None:
        """Keep refreshing, for as long as the process lives."""

        def watch() -> None:
            while True:
                time.sleep(_LOOK_EVERY)
                self.refresh()

        threading.Thread(target=watch, daemon=True).start()

    def refresh(self) -> None:
        """Try a changed file once, when it has stayed the same since the last call."""
        before, self._seen = self._seen, self._stamp()
        if self._seen != before or self._seen == self._tried:
            return
        self._tried = self._seen
        try:
            self.take_up(load(self._path))
        except Exception as error:  # whatever is wrong with it, the next file may be sound
            self._note(f"keeping the old model: {self._cause(error)}")
        else:
            self._note(f"took up the new {self._path}")

    def _cause(self, error: Exception) -> str:
        if self._seen is None and isinstance(error, FileNotFoundError):
            return f"{self._path} is gone; a model that is put there will be taken up"
        if isinstance(error, OSError):
            return f"{self._path} cannot be read: {error.strerror or error}"
        return str(error)

    def _stamp(self) -> tuple[int, ...] | None:
        try:
            found = self._path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
