"""When the ids to come are known, find their rows early, so that no step waits for memory."""

from cubbylm.board.admission import SHELF
from cubbylm.compiled.jit import Array, inlined
from cubbylm.reader.contexts import CONTEXT_COUNT, advance
from cubbylm.reader.mixture import find_entries, mix, point, request_entries
from cubbylm.reader.rows import length_of, offset_of, prefetch_shelf
from cubbylm.reader.state import SCOUTED, Cursor, Reader


@inlined
def _scout(reader: Reader, cursor: Cursor, ids: Array, known: int) -> None:
    """Move each of the three steps after ids[:known] on by one fetch."""
    step = cursor.step
    if 0 <= known + 2 < len(ids):
        advance(step.scout, reader.traits, ids[known + 2], reader.registry.atoms[ids[known + 2]])
    request_entries(reader, step.scout, step.scouted[(known + 3) % SCOUTED])
    find_entries(reader, step.scouted[(known + 2) % SCOUTED])
    if 0 <= known + 1 < len(ids):
        shelf = reader.board.seats[ids[known + 1]] // SHELF
        for entry in step.scouted[(known + 1) % SCOUTED]:
            prefetch_shelf(reader.rows, offset_of(entry) * (length_of(entry) == 0), shelf)


@inlined
def send_scout(reader: Reader, cursor: Cursor, ids: Array) -> None:
    cursor.step.scout = cursor.step.past
    cursor.step.scouted[:] = 0
    for known in range(1 - SCOUTED, 0):
        _scout(reader, cursor, ids, known)


@inlined
def read_scouted(reader: Reader, cursor: Cursor, ids: Array, known: int) -> None:
    """As `read`, once ids[:known] are pushed. Call it for 0, 1, 2 and so on, after `send_scout`."""
    _scout(reader, cursor, ids, known)
    for context in range(CONTEXT_COUNT):
        cursor.step.entries[context] = cursor.step.scouted[known % SCOUTED, context]
    point(reader, cursor)
    mix(reader, cursor)
