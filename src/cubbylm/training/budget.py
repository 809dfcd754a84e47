"""Share a memory budget between the text, the counting and the model. All sizes are in bytes."""

from typing import NamedTuple

from cubbylm.errors import CubbyError

_BASE = 650_000_000  # Python, the compiler, and the fitting
_PER_TEXT_BYTE = 6
_PER_TOKEN = 14  # ids, flags, passages and chances
_PER_TOKEN_COUNTED = 9  # for each worker
_PER_MODEL_BYTE = 16  # tallies are alive while their rows are written
_LEAST_MODEL = 2_000_000


class Budget(NamedTuple):
    workers: int
    model_bytes: int


def most_text(memory: int) -> int:
    if memory < _BASE + _PER_MODEL_BYTE * _LEAST_MODEL:
        raise _too_little(_BASE + _PER_MODEL_BYTE * _LEAST_MODEL)
    return (memory - _BASE) // _PER_TEXT_BYTE


def plan(memory: int, tokens: int) -> Budget:
    counting = _PER_TOKEN_COUNTED * tokens
    spare = memory - _BASE - _PER_TOKEN * tokens - counting
    if spare < _PER_MODEL_BYTE * _LEAST_MODEL:
        raise _too_little(memory - spare + _PER_MODEL_BYTE * _LEAST_MODEL)
    workers = 2 if spare > 3 * counting else 1
    return Budget(workers, (spare - (workers - 1) * counting) // _PER_MODEL_BYTE)


def _too_little(needed: int) -> CubbyError:
    return CubbyError(f"training needs a memory budget of at least {-(-needed // 10**6):,}MB")
