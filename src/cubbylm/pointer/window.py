"""The pointer's memory of a text. A token enters, or is taken back, in fixed time."""

from cubbylm.compiled.arrays import I32, U16
from cubbylm.compiled.lanes import bit_length
from cubbylm.compiled.parts import called, inlined
from cubbylm.compiled.structs import Struct, reserved
from cubbylm.format.schema import Engine, Registry

LONGEST_MATCH = 32
FIRST = LONGEST_MATCH
"""The position of a text's first token. Before it stands atom 0, so a match may read back."""
CHAINS = 3
"""Postings link each position to the last that ends in the same 1, 2 and 4 atoms."""
_SLIDE = 8192


class Window(Struct):
    position: int  # of the last token
    reach: int  # how far back a source may lie
    hash_bits: int
    latest: I32  # each chain's last position: by hash for the longer two, and then by atom
    # The rest is by position.
    tokens: I32
    atoms: U16
    log_sums: I32  # of ln p up to here; it wraps, but differences hold
    gaps: I32  # (position, chain): how far back the chain's last posting lies


@inlined
def reserve_window(head: Struct, window: Window, engine: Engine, undone: int) -> None:
    """With room to take back `undone` tokens."""
    room, registry = FIRST + engine.reach + undone + _SLIDE, engine.registry
    window.reach, window.hash_bits = engine.reach, bit_length(engine.reach) - 1
    window.latest = reserved(head, window.latest, (2 << window.hash_bits) + len(registry.logs))
    window.tokens = reserved(head, window.tokens, room)
    window.atoms = reserved(head, window.atoms, room)
    window.log_sums = reserved(head, window.log_sums, room)
    window.gaps = reserved(head, window.gaps, CHAINS * room)


@inlined
def clear_window(window: Window) -> None:
    window.position = FIRST - 1
    window.latest[:] = window.atoms[:FIRST] = window.log_sums[:FIRST] = 0


@called
def copy_window(source: Window, start: int, copy: Window) -> None:
    """Its positions from `start` on become those from 0 on. The two may be the same."""
    end = source.position + 1 - start
    copy.tokens[:end] = source.tokens[start:]
    copy.atoms[:end] = source.atoms[start:]
    copy.log_sums[:end] = source.log_sums[start:]
    copy.gaps[: CHAINS * end] = source.gaps[CHAINS * start :]
    for at in range(len(copy.latest)):
        copy.latest[at] = max(source.latest[at] - start, 0)
    copy.position = end - 1


@inlined
def last_position(window: Window, atom: int) -> int:
    """Below FIRST if it has none."""
    return window.latest[(2 << window.hash_bits) + atom]


@inlined
def horizon(window: Window) -> int:
    """The furthest distance at which a source may lie."""
    return min(window.reach, window.position - FIRST)


@inlined
def gap(window: Window, distance: int, chain: int) -> int:
    """From the position `distance` back, to its chain's posting before that."""
    return window.gaps[CHAINS * (window.position - distance) + chain]


@inlined
def _chain_heads(window: Window, atom: int) -> tuple[int, int, int]:
    """Where `latest` keeps each chain that runs through the last position."""
    atoms, at = window.atoms, window.position
    two = (atom << 16 | atoms[at - 1]) * -0x61C8864680B583EB
    four = (two ^ (atoms[at - 2] << 16 | atoms[at - 3])) * -0x61C8864680B583EB
    shift, size = 64 - window.hash_bits, 1 << window.hash_bits
    return 2 * size + atom, two >> shift & size - 1, size + (four >> shift & size - 1)


@inlined
def enter(window: Window, registry: Registry, token: int) -> None:
    if window.position + 1 == len(window.tokens):
        copy_window(window, _SLIDE, window)
    at, atom = window.position + 1, registry.atoms[token]
    window.position, window.tokens[at], window.atoms[at] = at, token, atom
    window.log_sums[at] = window.log_sums[at - 1] + registry.logs[atom]
    heads = _chain_heads(window, atom)
    for chain in range(CHAINS):
        window.gaps[CHAINS * at + chain] = at - window.latest[heads[chain]]
        window.latest[heads[chain]] = at


@inlined
def leave(window: Window, registry: Registry) -> None:
    """Undo the last `enter`."""
    heads = _chain_heads(window, registry.atoms[window.tokens[window.position]])
    for chain in range(CHAINS):
        window.latest[heads[chain]] = window.position - gap(window, 0, chain)
    window.position -= 1
