"""Presage 0.9.1, through its C library. It needs Debian's `presage`."""

import ctypes
import itertools
import sqlite3
import string
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import regex

from cubbylm.evaluation.keystrokes import SHOWN
from cubbylm.tokens.words import OPEN_WORD

# What this leaves out, Presage takes from /etc/presage.xml.
_CONFIG = """<?xml version="1.0"?><Presage>
<PredictorRegistry><PREDICTORS>{predictors}</PREDICTORS></PredictorRegistry>
<ContextTracker><LOWERCASE_MODE>{lower}</LOWERCASE_MODE>
<ONLINE_LEARNING>yes</ONLINE_LEARNING></ContextTracker>
<Selector><SUGGESTIONS>{shown}</SUGGESTIONS>
<REPEAT_SUGGESTIONS>{repeat}</REPEAT_SUGGESTIONS></Selector>
<Predictors>
<DefaultSmoothedNgramPredictor><DBFILENAME>{trained}</DBFILENAME></DefaultSmoothedNgramPredictor>
<UserSmoothedNgramPredictor><DBFILENAME>{learned}</DBFILENAME>
<DELTAS>{deltas}</DELTAS></UserSmoothedNgramPredictor>
</Predictors></Presage>"""
_DELTAS = 0.01, 0.1, 0.89  # Presage's own weights for unigrams, bigrams and trigrams
_IN_TOKEN = f"[^{regex.escape(string.whitespace + string.punctuation)}]"
_TOKEN, _LAST_TOKEN = regex.compile(f"{_IN_TOKEN}+"), regex.compile(f"{_IN_TOKEN}*$")
_Stream = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


class Settings(NamedTuple):
    lower: bool = True  # capitals are free: the text is typed in lower case
    repeat: bool = False  # a suggestion that was passed over may show again
    learning: float = 0  # the weight of the n-grams that it learns, where the trained ones have 1
    recency: bool = False  # offer the last 20 words again


def count(database: Path, messages: Iterable[str]) -> Path:
    """Write the tables of Presage's `text2ngram`, which itself takes minutes on a corpus."""
    tokens = _TOKEN.findall("\n".join(messages))
    with closing(sqlite3.connect(database)) as connection, connection:
        for order in (1, 2, 3):
            words = ["word_2", "word_1", "word"][-order:]
            columns = " TEXT, ".join([*words, f"count INTEGER, UNIQUE({', '.join(words)})"])
            counts = Counter(zip(*(tokens[at:] for at in range(order)), strict=False))
            connection.execute(f"CREATE TABLE _{order}_gram ({columns})")
            connection.executemany(
                f"INSERT INTO _{order}_gram VALUES ({'?, ' * order}?)",
                ((*ngram, times) for ngram, times in sorted(counts.items())),
            )
        connection.execute("ANALYZE")
    return database


class Presage:
    """Starts from the `trained` counts, and keeps what it learns in a database beside them."""

    def __init__(self, trained: Path, settings: Settings) -> None:
        predictors = ["DefaultSmoothedNgramPredictor"]
        predictors += ["UserSmoothedNgramPredictor"] * bool(settings.learning)
        predictors += ["DefaultRecencyPredictor"] * settings.recency
        config = trained.with_name("presage.xml")
        config.write_text(
            _CONFIG.format(
                predictors=" ".join(predictors),
                lower="yes" if settings.lower else "no",
                repeat="yes" if settings.repeat else "no",
                shown=SHOWN,
                trained=trained,
                learned=trained.with_name("learned.db"),
                deltas=" ".join(f"{settings.learning * delta:f}" for delta in _DELTAS),
            )
        )
        self._library = ctypes.CDLL("libpresage.so.1")
        self._earlier = ""
        self._past = self._future = ctypes.create_string_buffer(b"")
        self._streams = (
            _Stream(lambda _: ctypes.addressof(self._past)),
            _Stream(lambda _: ctypes.addressof(self._future)),
        )
        self._handle = ctypes.c_void_p()
        past, future = self._streams
        if self._library.presage_new_with_config(
            past, None, future, None, bytes(config), ctypes.byref(self._handle)
        ):
            raise RuntimeError("Presage did not start")

    def follow(self, messages: Iterable[str]) -> None:
        """Put these before the draft. It learns the text that is new, but only after predicting."""
        self._earlier = "".join(f"{message}\n" for message in messages)
        self.suggest("")

    def suggest(self, draft: str) -> list[str]:
        self._past = ctypes.create_string_buffer((self._earlier + draft).encode())
        found = ctypes.POINTER(ctypes.c_char_p)()
        if self._library.presage_predict(self._handle, ctypes.byref(found)):
            raise RuntimeError("Presage could not predict")
        tokens = [token.decode(errors="replace") for token in itertools.takewhile(bool, found)]
        self._library.presage_free_string_array(found)
        # It cuts words at all punctuation, so after "we'" its "ll" stands for "we'll".
        word = OPEN_WORD.match(draft)
        stem = _LAST_TOKEN.sub("", word[0]) if word else ""
        return [stem + token for token in tokens]
