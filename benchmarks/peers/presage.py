"""Presage, through its C library: the smoothed trigram predictor alone, with no online learning."""

import ctypes
import itertools
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from benchmarks.peers.ngram import run

_CONFIG = """<?xml version="1.0"?><Presage>
<PredictorRegistry><PREDICTORS>DefaultSmoothedNgramPredictor</PREDICTORS></PredictorRegistry>
<ContextTracker><LOWERCASE_MODE>{lower}</LOWERCASE_MODE><ONLINE_LEARNING>no</ONLINE_LEARNING>
</ContextTracker>
<Selector><SUGGESTIONS>3</SUGGESTIONS><REPEAT_SUGGESTIONS>{repeat}</REPEAT_SUGGESTIONS></Selector>
<Predictors><DefaultSmoothedNgramPredictor><DBFILENAME>{database}</DBFILENAME>
</DefaultSmoothedNgramPredictor></Predictors></Presage>"""
_Stream = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


def count(folder: Path, messages: Iterable[str], lower: bool) -> Path:
    text, database = folder / "presage.txt", folder / f"presage-{lower}.db"
    text.write_text("\n".join(messages))
    for order in (1, 2, 3):
        run("text2ngram", "-n", order, *["-l"] * lower, "-f", "sqlite", "-a", "-o", database, text)
    with sqlite3.connect(database) as connection:
        connection.execute("ANALYZE")
    return database


class Presage:
    def __init__(self, database: Path, lower: bool, repeat: bool) -> None:
        config = database.with_suffix(".xml")
        switches = {"lower": "yes" if lower else "no", "repeat": "yes" if repeat else "no"}
        config.write_text(_CONFIG.format(database=database, **switches))
        self._library = ctypes.CDLL("libpresage.so.1")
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

    def suggest(self, text: str) -> list[str]:
        self._past = ctypes.create_string_buffer(text.encode())
        found = ctypes.POINTER(ctypes.c_char_p)()
        self._library.presage_predict(self._handle, ctypes.byref(found))
        words = [word.decode(errors="replace") for word in itertools.takewhile(bool, found)]
        self._library.presage_free_string_array(found)
        return words
