"""Share a memory budget between the counting and the model. The text is on disk."""

import math
from typing import NamedTuple

from cubbylm.cluster import usable_cores
from cubbylm.corpus.holders import BYTES_FOR_A_CHAT
from cubbylm.errors import CubbyError

_BASE = 650_000_000  # bytes for Python and the compiler; and for the privacy census, or the fitting
_PER_CHARACTER = 6  # of the document in hand
_PER_SIGHTING = 120  # of a task's usual size: it may get twice as many, and sorts and tallies them
_PER_MODEL_BYTE = 32  # tallies are alive while their rows are written
_LEAST_MODEL = 1_000_000
_LEAST_TASK = 1 << 18  # sightings; about as many as stay in the processor's cache
_PIECE = 4096  # sightings that a shard has for a partition, on average


class Limits(NamedTuple):
    characters: int  # in one document
    chats: int

    def check(self, characters: int, chats: int) -> None:
        if characters > self.characters:
            raise CubbyError(
                f"it is over {self.characters:,} characters, the most that fit the memory budget;"
                " split it, or raise --memory"
            )
        if chats > self.chats:
            raise CubbyError(
                f"the memory budget can tell {self.chats:,} chats from their copies, and no more;"
                " raise --memory"
            )


class Budget(NamedTuple):
    threads: int
    task_size: int  # tokens in a shard, and about as many sightings in a partition
    model_bytes: int


def limits(memory: int) -> Limits:
    spare = _spare(memory, 0)
    return Limits(spare // _PER_CHARACTER, spare // BYTES_FOR_A_CHAT)


def plan(memory: int, tokens: int) -> Budget:
    """Only the number of threads depends on the machine, and the model does not depend on that."""
    size = max(math.isqrt(_PIECE * tokens), _LEAST_TASK)
    task = _PER_SIGHTING * size
    spare = _spare(memory, task - _PER_SIGHTING * _LEAST_TASK)
    for_threads = min(spare // 5, spare - _PER_MODEL_BYTE * _LEAST_MODEL)
    threads = min(1 + for_threads // task, usable_cores())
    return Budget(threads, size, (spare - for_threads) // _PER_MODEL_BYTE)


def _spare(memory: int, taken: int) -> int:
    needed = _BASE + taken + _PER_MODEL_BYTE * _LEAST_MODEL
    if memory < needed:
        raise CubbyError(f"training needs a memory budget of at least {-(-needed // 10**6):,}MB")
    return memory - _BASE - taken
