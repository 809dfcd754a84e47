"""The exported library, called as C calls it."""

import ctypes
import re
from pathlib import Path

import numpy as np

import cubbylm.export
from cubbylm.corpus.documents import ROLES

HEADER = (Path(cubbylm.export.__file__).parent / "cubbylm.h").read_text()
CONSTANTS = {
    name: int(value, 0) for name, value in re.findall(r"CUBBY_(\w+) (?:= )?(-?\d\w*)", HEADER)
}
STATUSES = {value: name for name, value in CONSTANTS.items() if value < 0 and name != "NEXT"}


class Refusal(Exception):
    """Its message is the status's name."""


def block(size):
    """Dirty, and at an odd address."""
    return np.full(size + 1, 0xA5, np.uint8)[1:]


class Library:
    """An array or bytes is passed as its address and its length; in a list, as its address."""

    def __init__(self, folder):
        self._c = ctypes.CDLL(str(folder / "libcubbylm.so"))

    def __getattr__(self, name):
        def call(*given):
            result = getattr(self._c, f"cubby_{name}")(
                *(part for each in given for part in _in_c(each))
            )
            if result < 0:
                raise Refusal(STATUSES[result])
            return result

        return call


def _in_c(argument):
    if isinstance(argument, list):
        return _in_c(argument[0])[:1]
    if isinstance(argument, np.ndarray):
        return [ctypes.c_void_p(argument.ctypes.data), len(argument)]
    return [argument, len(argument)] if isinstance(argument, bytes) else [argument]


class Opened:
    """A model, a session, and a profile that it draws on."""

    def __init__(self, c, file):
        self.c, self.file, self.model = c, file, block(c.model_size())
        c.model_open(self.model, file)
        self.session = block(c.session_size([self.model]))
        c.session_open(self.session, [self.model])
        self.load(b"")

    def load(self, records):
        self.profile = block(self.c.profile_size([self.model], len(records)))
        self.c.profile_open(self.profile, [self.model], records)
        self.c.session_attach([self.session], [self.profile])

    def suggest(self, draft, count=3, role=-1):
        offers, text = np.empty((count, 4), np.int64), block(CONSTANTS["TEXT_ROOM"])
        found = offers[: self.c.suggest([self.session], role, draft.encode(), offers, text)]
        return [text[at : at + size].tobytes().decode() for at, size, *_ in found]

    def complete(self, draft, confidence=100_000):
        ghost, text = np.empty(4, np.int64), block(CONSTANTS["TEXT_ROOM"])
        self.c.complete([self.session], -1, draft.encode(), confidence, [ghost], text)
        return text[: ghost[1]].tobytes().decode()

    def score(self, text):
        fit = np.empty(5, np.int64)
        self.c.score([self.session], -1, text.encode(), [fit])
        size, tokens, votes, total, halvings = fit.tolist()
        return cubbylm.Score.of(halvings + np.log2(total / votes), size, tokens)

    def learn(self, document, conversation=1):
        """Returns its record."""
        texts = [text.encode() for _, text in document.messages]
        roles = np.array([ROLES.index(role) for role, _ in document.messages], np.int32)
        sizes, whole = np.array(list(map(len, texts)), np.int32), b"".join(texts)
        record = block(len(whole) + 2 * len(texts) + 16)
        if document.is_chat:
            size = self.c.learn_chat([self.profile], conversation, [roles], sizes, whole, record)
        else:
            size = self.c.learn([self.profile], int(roles[0]), whole, record)
        return record[:size].tobytes()

    def list(self, call, phrase):
        record = block(len(phrase.encode()) + 18)
        return record[: getattr(self.c, call)([self.profile], phrase.encode(), record)].tobytes()
