"""The profile that a server's clients share."""

import os

from cubbylm.profile import Profile
from cubbylm.serve.turns import finishing
from cubbylm.writing.typist import Typist


class ServedProfile(Profile):
    """The event loop never touches it: a thread that awaits its turn may have locked it."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__(path)
        self._blocking: tuple[list[str], ServedProfile | None] = [], None

    def inform(self, typist: Typist) -> None:
        """Every session shares what this reads in, so a client that leaves must not stop it."""
        with finishing():
            super().inform(typist)

    def blocks_alone(self) -> Profile | None:
        """A profile that blocks the same phrases, and has learned nothing."""
        phrases, (known, blocking) = self.blocked(), self._blocking
        if phrases != known:
            blocking = ServedProfile()
            blocking.block(*phrases)
            self._blocking = phrases, blocking
        return blocking if phrases else None
